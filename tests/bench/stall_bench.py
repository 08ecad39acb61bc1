"""The longest key echo while something large comes from an agent. The target is 100 ms for each input.

For each input, signoff starts on a PTY with the fake ACP agent and 2 GB of address space. Letters are typed 10 ms apart
from the prompt until its end or a card is drawn, and for 0.6 s more; and again while all steps are unfolded. A card is
opened whole and scrolled, and letters are typed while it is allowed. For the edits of a.json, the hunks and /diff are
opened and scrolled too. Three inputs come from the scripted model through OpenCode 2. Each figure is the longest wait
of any key, not a median.

The last row compares the CPU time of a command's output that comes line by line, at ten times the size.
"""

import asyncio
import json
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

from signoff.core.guard import TYPING_PAUSE
from tests.bench import agent_inputs as sent
from tests.bench.agent_inputs import COMBINING, LINE, MB, WIDE, text
from tests.bench.measure import Measure
from tests.bench.screens import after_one_turn, fake_agent, opencode_rig, signoff_on, signoff_with_fake_agent
from tests.bench.stalls import cap_memory, key_answered, letters_typed, longest
from tests.e2e.user import ALLOW, KITTY_ESC, TAB
from tests.fakes.fake_acp_agent import script
from tests.fakes.scripted_model import Step

END, FAILURE, CARD, QUESTION = "♠", "log is", "more lines", "Question"
TO_END, TO_TOP, F3 = "\x1b[F", "\x1b[H", "\x1bOR"
# Each input is a function of the project's folder, with the text that shows that it was taken.
INPUTS = {
    "12,000 lines of output, one for each update": (END, lambda _: sent.output_in_deltas(12_000)),
    "1,200 lines, sent anew with each": (END, lambda _: sent.output_sent_anew(1200)),
    "an output of 60 MB": (END, lambda _: sent.printed(text(60 * MB))),
    "an output of 9 MB, wide": (END, lambda _: sent.printed(text(9 * MB, WIDE))),
    "a progress bar of 9 MB": (END, lambda _: sent.printed(text(9 * MB, "\x1b[32m50%\x1b[0m |\b/\b\r"))),
    "30,000 coloured lines": (END, lambda _: sent.printed("\x1b[1;32mok\x1b[0m a test\x1b[K\r\n" * 30_000)),
    "2,000 calls": (END, lambda _: sent.calls(2000)),
    "200 requests at once": ("of 200", lambda _: sent.requests(200)),
    "an unasked edit of 90 KB, wide": (END, lambda _: [{"write": "a.js", "content": WIDE[:-1] * 3600, "ask": False}]),
    "an image of 40 MB": (END, lambda _: sent.image(40 * MB)),
    "an MCP result of 9 MB": (END, lambda _: sent.mcp_result(9 * MB)),
    "a message of 5 million values": (END, lambda _: [sent.call(rawOutput=[[1]] * 2_500_000)]),
    "a reply of 9 MB in one chunk": (END, lambda _: [{"say": text(9 * MB, "A sentence with `code`.\n\n")}]),
    "a reply of 3 MB on one line": (END, lambda _: [{"say": text(3 * MB, COMBINING)}]),
    "a reply of brackets and stars": (END, lambda _: [{"say": text(MB, "[a](*b _c <d `")}]),
    "a reply in 50,000 chunks": (END, lambda _: [{"say": text(MB), "chunk": 20}]),
    "a thought of 9 MB": (END, lambda _: [{"think": text(9 * MB)}]),
    "titles of 5 MB": (
        END,
        lambda _: [sent.update("session_info_update", title=(t := text(5 * MB))), sent.call(title=t)],
    ),
    "a plan of 20,000 steps": (END, lambda _: sent.plan(20_000)),
    "a plan's step of 5 MB": (END, lambda _: sent.plan(1, text(5 * MB))),
    "10,000 models": (END, lambda _: sent.models(10_000)),
    "10,000 slash commands": (END, lambda _: sent.slash_commands(10_000)),
    "20 MB on stderr": (END, lambda _: [{"stderr": text(10 * MB)}, {"stderr": text(10 * MB, "bearer token=")}]),
    "an error of 3 MB": (FAILURE, lambda _: sent.error(text(3 * MB))),
    "an error made to backtrack": (FAILURE, lambda _: sent.error(text(MB, "://a:") + text(MB, "-eyJ") + " " * MB)),
    "a question with 5,000 choices": (END, lambda _: sent.question(5000)),
    "a question with 500 choices": (QUESTION, lambda _: sent.question(500)),
    "an edit of 750 KB of like lines": (
        CARD,
        lambda project: sent.edit(project, "a.json", *map(sent.json_with_like_lines, (False, True))),
    ),
    "an edit of every line of 5 MB": (
        CARD,
        lambda project: sent.edit(project, "a.json", text(5 * MB), text(5 * MB, LINE.upper())),
    ),
    "a URL of 1 MB": (CARD, lambda _: sent.asked(kind="fetch", rawInput={"url": "https://a.test/" + "a" * MB})),
    "a path of 1 MB": (END, lambda _: sent.asked(kind="edit", locations=[{"path": "/" + "a" * MB}])),
    "a new file of 5 MB": (CARD, lambda _: [{"write": "a.py", "content": text(5 * MB)}]),
    "a new file of one wide line of 3 MB": (CARD, lambda _: [{"write": "a.js", "content": text(3 * MB, WIDE[:-1])}]),
    "a new file of 57 MB": (END, lambda _: [{"write": "a.py", "content": text(57 * MB)}]),
    "a patch of 5 MB": (CARD, lambda _: sent.patch_of_new_file(5 * MB)),
    "an edit of 2,000 files": (CARD, lambda project: sent.many_files(project, 2000)),
    "5 MB of arguments": (CARD, lambda _: sent.asked(kind="other", rawInput={"data": text(5 * MB)})),
    "10,000 arguments": (CARD, lambda _: sent.asked(rawInput={"rows": [{"a": n, "b": "c"} for n in range(3300)]})),
    "a here-document of 900 KB": (CARD, lambda _: sent.command(f"cat > a.py <<EOF\n{text(900_000)}EOF")),
    "a pipeline of 3,000 commands": (CARD, lambda _: sent.command("cat a | " * 3000 + "rm b")),
    "a command nested 5,000 deep": (CARD, lambda _: sent.command("echo $(" * 5000 + "rm b" + ")" * 5000)),
    "a proposed plan of 1 MB": (CARD, lambda _: sent.asked(kind="switch_mode", rawInput={"plan": text(MB)})),
}


@asynccontextmanager
async def about_to_take(make_steps):
    """Gives the screen and the project's folder. Enter sends the prompt."""
    with tempfile.TemporaryDirectory() as home, tempfile.NamedTemporaryFile("w") as file:
        (project := Path(home, "project")).mkdir()
        json.dump(make_steps(project), file)
        file.flush()
        async with signoff_with_fake_agent(Path(home), "--acp", fake_agent(Path(home)), project) as screen:
            cap_memory(screen)
            await screen.submit(script({"say": "♣"}))
            await screen.drawn("♣")
            screen.paste(script({"play_file": file.name}, {"say": f"\n\n{END}"}))
            await screen.quiet()
            yield screen, project


async def typed_from(screen, key, awaited):
    first = await key_answered(screen, key)
    async with letters_typed(screen) as echoes:
        await screen.drawn(awaited)
    return [first, *echoes]


async def scrolled(screen, key, awaited):
    """Opens a view of the whole screen, and jumps between its ends until it has been drawn for half a second."""
    waits, end = [await key_answered(screen, key)], float("inf")
    opened = asyncio.ensure_future(screen.drawn(awaited))
    while time.perf_counter() < end:
        for jump in (TO_END, TO_TOP):
            await asyncio.sleep(0.01)
            waits.append(await key_answered(screen, jump))
        end = min(end, time.perf_counter() + 0.5) if opened.done() else end
    await opened
    screen.type(KITTY_ESC)
    await screen.quiet()
    return waits


async def echoes_of(awaited, make_steps):
    """By what was going on."""
    async with about_to_take(make_steps) as (screen, project):
        echoes = {"arriving": await typed_from(screen, "\r", awaited)}
        if awaited == END:
            echoes["unfolded"] = await typed_from(screen, F3, "\x1b")
        if awaited != CARD:
            return echoes
        await screen.quiet(TYPING_PAUSE + 0.2)
        screen.type(TAB)
        await screen.quiet(0.6)
        echoes["whole"] = await scrolled(screen, "d", " above")
        await screen.quiet(0.6)
        if is_edit := (project / "a.json").exists():
            echoes["hunks"] = await scrolled(screen, "h", " above")
        screen.type(TAB)
        await screen.quiet(0.6)
        echoes["allowed"] = await typed_from(screen, ALLOW, END)
        if is_edit:
            screen.type("/diff")
            await screen.quiet()
            echoes["/diff"] = await scrolled(screen, "\r", "hunk 1 of")
    return echoes


async def echoes_with_opencode():
    """By the input. The model's words take OpenCode itself a while, and letters are typed all that time."""
    with opencode_rig() as rig:
        old, new = map(sent.json_with_like_lines, (False, True))
        (rig.project / "a.json").write_text(old)
        inputs = {
            "OpenCode 2 rewrites 750 KB of like lines": (CARD, rig.write(rig.project / "a.json", new)),
            "OpenCode 2 writes a file of 3 MB": (CARD, rig.write(rig.project / "a.py", text(3 * MB))),
            "OpenCode 2 replies with 3 MB": (END, Step(text(3 * MB) + END, chunk=MB)),
        }
        for name, (awaited, step) in inputs.items():
            async with after_one_turn(signoff_on(rig), rig) as screen:
                rig.model.script(step)
                screen.type("Go on")
                await screen.quiet()
                yield name, await typed_from(screen, "\r", awaited)


async def cpu_of_output(lines):
    async with about_to_take(lambda _: sent.output_in_deltas(lines)) as (screen, _):
        before = screen.cpu_seconds()
        await key_answered(screen, "\r", END)
        return (screen.cpu_seconds() - before) * 1000


async def run():
    measures = []
    for name, (awaited, make_steps) in INPUTS.items():
        echoes = await echoes_of(awaited, make_steps)
        measures.append(longest(name, [wait for waits in echoes.values() for wait in waits]))
    measures += [longest(name, echoes) async for name, echoes in echoes_with_opencode()]
    many, few = await cpu_of_output(12_000), await cpu_of_output(1200)
    return [*measures, Measure("CPU time of 12,000 lines of output", many, "ms", few, "for 1,200", at_most=10)]

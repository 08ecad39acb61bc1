"""The longest key echo while something large comes from an agent. The target is 100 ms for each input.

For each input, signoff starts on a PTY with the fake ACP agent and 2 GB of address space. Letters are typed 10 ms apart
from the prompt until its end is drawn, and for 0.6 s more; and again while all steps are unfolded. Each figure is the
longest wait of any key, not a median. `card_stall_bench.py` does the same for requests.

The last row compares the CPU time of a command's output that comes line by line, at ten times the size.
"""

import asyncio
import json
import tempfile
import time
from contextlib import asynccontextmanager
from itertools import chain
from pathlib import Path

from signoff.core.guard import TYPING_PAUSE
from tests.bench import agent_inputs as sent
from tests.bench.agent_inputs import COMBINING, MB, WIDE, text
from tests.bench.measure import Measure
from tests.bench.screens import fake_agent, signoff_with_fake_agent
from tests.bench.stalls import cap_memory, key_answered, letters_typed, longest
from tests.e2e.user import ALLOW, KITTY_ESC, TAB
from tests.fakes.fake_acp_agent import script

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


async def cpu_of_output(lines):
    async with about_to_take(lambda _: sent.output_in_deltas(lines)) as (screen, _):
        before = screen.cpu_seconds()
        await key_answered(screen, "\r", END)
        return (screen.cpu_seconds() - before) * 1000


async def longest_for_each(inputs):
    return [longest(name, chain(*(await echoes_of(*case)).values())) for name, case in inputs.items()]


async def run():
    many, few = await cpu_of_output(12_000), await cpu_of_output(1200)
    growth = Measure("CPU time of 12,000 lines of output", many, "ms", few, "for 1,200", at_most=10)
    return [*await longest_for_each(INPUTS), growth]

"""The longest key echo while an agent asks for something large. The target is 100 ms for each request.

The method is that of `stall_bench.py`. Each card is also opened whole and scrolled, and letters are typed while it is
allowed. For the edits of a.json, the hunks and /diff are opened and scrolled too. The last three inputs come from the
scripted model through OpenCode 2.
"""

from tests.bench import agent_inputs as sent
from tests.bench.agent_inputs import LINE, MB, WIDE, text
from tests.bench.screens import after_one_turn, opencode_rig, signoff_on
from tests.bench.stall_bench import CARD, END, longest_for_each, typed_from
from tests.bench.stalls import longest
from tests.fakes.scripted_model import Step

INPUTS = {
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


async def run():
    return [*await longest_for_each(INPUTS), *[longest(name, echoes) async for name, echoes in echoes_with_opencode()]]

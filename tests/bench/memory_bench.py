"""Memory after 3,000 tool calls and after 30,000, in the real program on a PTY, with the fake ACP agent.

Of every twenty calls, ten read a file of 2 to 10 KB, four search, four are commands with 40 lines of coloured output,
and two are edits that carry the whole file before and after. A thought stands before every fifth call, and a reply
before every tenth. Each call has its own text, and the project has 2,000 files. In every hundred, one command and one
edit are asked about and allowed by the mode. A turn has 1,000 calls, sent as fast as signoff takes them.

Memory is the sum of the resident sets of our processes, as in the idle benchmark. It is taken once the turn has ended
and the output is quiet, and again in a new process that has resumed the session and paged up twenty times.
"""

import json
import tempfile
from pathlib import Path

from tests.bench.measure import Measure
from tests.bench.replies import SECTION, coloured_output, repeated
from tests.bench.screens import ENDINGS, fake_agent, signoff_with_fake_agent
from tests.fakes.fake_acp_agent import script
from tests.store.samples import sql

COUNTS, CALLS_A_TURN, FILES = (3_000, 30_000), 1_000, 2_000
PAGE_UP = "\x1b[5~"


def source(number):
    return repeated(f"def total_{number}_{{0}}(net, tax):\n    return round(net + tax, {{0}})\n\n", 30 + number % 120)


def call(number, kind, arguments, **result):
    begun = {"toolCallId": f"call_{number:024}", "title": kind, "kind": kind, "rawInput": arguments}
    ended = {"toolCallId": begun["toolCallId"], "status": "completed", **result}
    yield {"update": {"sessionUpdate": "tool_call", "status": "in_progress", **begun}}
    yield {"update": {"sessionUpdate": "tool_call_update", **ended}}


def text(words):
    return [{"type": "content", "content": {"type": "text", "text": words}}]


def steps(project, number):
    path = str(project / f"src/shop/module_{number * 7 % FILES}.py")
    if number % 10 == 0:
        yield {"say": SECTION.format(number)}
    if number % 5 == 0:
        yield {"think": f"The total in step {number} may be rounded twice. " * 8}
    if number % 100 == 17:
        yield {"run": f"seq {number} {number + 200}"}
    elif number % 100 == 19:
        yield {"write": "cart.py", "content": source(0).replace("tax, 9)", f"tax, {number})")}
    elif number % 20 < 10:
        yield from call(number, "read", {"file_path": path}, content=text(source(number)))
    elif number % 20 < 14:
        found = repeated(f"{path}:{{0}}:def total_{number}_{{0}}(net, tax):\n", 15)
        yield from call(number, "search", {"pattern": f"total_{number}", "path": "src"}, content=text(found))
    elif number % 20 < 18:
        output = {"output": coloured_output(number), "exit_code": number % 2}
        yield from call(number, "execute", {"command": f"pytest -v tests/test_{number}.py"}, rawOutput=output)
    else:
        old = source(number)
        diff = {"type": "diff", "path": path, "oldText": old, "newText": old.replace("tax, 9)", "tax, 2)")}
        yield from call(number, "edit", {"file_path": path}, content=[diff])


async def turn(screen, home, first):
    ending, file = next(ENDINGS), home / "steps.json"
    played = [step for number in range(first, first + CALLS_A_TURN) for step in steps(home / "shop", number)]
    file.write_text(json.dumps([*played, {"say": ending}]))
    await screen.submit(script({"play_file": str(file)}))
    await screen.drawn(ending, 300)
    return ending


async def resumed(home, ending):
    ((session_id,),) = sql(home / ".local/share/signoff", "SELECT id FROM sessions")
    async with signoff_with_fake_agent(home, "--resume", session_id, "--mode", "auto") as screen:
        await screen.drawn(ending)
        for _ in range(20):
            screen.type(PAGE_UP)
            await screen.quiet(0.05)
        await screen.quiet(1)
        return screen.megabytes()


async def session(calls):
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (home / "shop/src").mkdir(parents=True)
        options = (str(home / "shop"), "--acp", fake_agent(home), "--mode", "auto")
        async with signoff_with_fake_agent(home, *options) as screen:
            for first in range(0, calls, CALLS_A_TURN):
                ending = await turn(screen, home, first)
            await screen.quiet(1)
            live = screen.megabytes()
        return live, await resumed(home, ending)


async def run():
    measures = []
    for calls in COUNTS:
        live, again = await session(calls)
        measures.append(Measure(f"Memory of our processes after {calls:,} tool calls", live, "MB", at_most=120))
        measures.append(Measure("  the same, resumed", again, "MB", at_most=120))
    return measures

"""What signoff adds to a command in a repository of 50,000 files, against `git status` there. Wall time.

The session is a real one, with a rule that allows the command. The agent is a stand-in that takes no time itself, and
each command changes one saved file and one ignored file. The project also has an ignored `dist` of 500 files and a
`node_modules` of 5,000.

- Added to a command: from its request to the allow, plus from the report of its end until the checkpoint after it is
  taken and the side column's totals are counted. That includes the policy and the decision's record. Each command
  takes turns with a `git status`.
- The first command's wait, in a project that was never saved: from Enter on the first prompt to the allow, with a model
  that answers at once. The first checkpoint starts when the agent is ready. In one row Enter comes three seconds
  later, the time that a few words take to type. In the other it comes at once, as with `signoff run`, and the
  figure is the median of five new data folders.
"""

import asyncio
import os
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.bench.large_project import fill
from tests.bench.measure import Measure
from tests.fakes.fake_agent import FakeAgents
from tests.session.harness import fake_bench, idle, notices, ready
from tests.workspace.project import commit_all, git, put

FILES = 50_000
ROUNDS, HASTY_USERS = 15, 5
TYPING_SECONDS = 3
CONFIG = '[permissions]\nallow = ["run(make)"]\n'


async def milliseconds(work):
    start = time.perf_counter()
    await work
    return 1000 * (time.perf_counter() - start)


async def allowed(session, agent, request_id):
    agent.ask_to_run(request_id, "make")
    await session.until(lambda: request_id in agent.allowed)


async def counted(session, agent, request_id):
    agent.tool(f"tool-{request_id}")
    await session.totals()


async def first_command(session, agents):
    await session.submit("go")
    while not (agents.made and agents.made[-1].prompts):
        await asyncio.sleep(0.002)
    await allowed(session, agents.made[-1], "first")


async def note_stalls(stalls):
    while True:
        stalls.append(await milliseconds(asyncio.sleep(0.005)) - 5)


async def first_wait(bench, agents, typing_seconds):
    """Returns the session too, in the middle of its turn."""
    await ready(session := await bench.new())
    await asyncio.sleep(typing_seconds)
    wait = await milliseconds(first_command(session, agents))
    await counted(session, agents.made[-1], "first")
    return session, wait


async def commands(session, agent, project, paths):
    """The times of ours, and of `git status`."""
    ours, status = [], []
    for number, path in enumerate(paths[:: FILES // ROUNDS][:ROUNDS]):
        status.append(await milliseconds(asyncio.to_thread(git, project, "status")))
        before = await milliseconds(allowed(session, agent, str(number)))
        put(project, {path: "changed\n", f"dist/{number}.js": "built\n"})
        ours.append(before + await milliseconds(counted(session, agent, str(number))))
    assert (len((await session.totals()).files), notices(session)) == (ROUNDS, "")
    agent.end()
    await idle(session)
    return median(ours), median(status)


def user(home, project, agents):
    return fake_bench({"HOME": str(home), "PATH": os.defpath}, project, agents, CONFIG)


async def run():
    with tempfile.TemporaryDirectory() as scratch:
        project, agents, stalls = Path(scratch, "project"), FakeAgents(), []
        paths = fill(project, FILES)
        put(project, {".gitignore": "dist/\nnode_modules/\n"} | {f"dist/{number}.js": "x" for number in range(500)})
        fill(project / "node_modules", 5000)
        commit_all(project)
        os.sync()
        at_once = []
        for number in range(HASTY_USERS):
            async with user(Path(scratch, f"hasty{number}"), project, agents) as bench:
                at_once.append((await first_wait(bench, agents, 0))[1])
        async with user(Path(scratch, "home"), project, agents) as bench:
            ticking = asyncio.create_task(note_stalls(stalls))
            session, typed = await first_wait(bench, agents, TYPING_SECONDS)
            ticking.cancel()
            added, status = await commands(session, agents.made[-1], project, paths)
            await bench.close(session)
            _, later = await first_wait(bench, agents, 0)
    against = status, "git status"
    return [
        Measure("Added to each allowed command, in 50,000 files", added, "ms", *against, at_most=0.25),
        Measure("The first command's wait on first use, after 3 s of typing", typed, "ms", *against, at_most=15),
        Measure("The same, with the prompt sent at once", median(at_once), "ms", *against, at_most=15),
        Measure("The same, in a later session", later, "ms", *against),
        Measure("The longest stall of the event loop in a first checkpoint", max(stalls), "ms", at_most=100),
    ]

"""A checkpoint after one changed file in a repository of 50,000 files, against `git status` there. Wall time.

The two take turns. A checkpoint is timed as a card waits for it: the whole of `before_allow`, with the ledger's writes.
"""

import asyncio
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.bench.large_project import fill
from tests.bench.measure import Measure
from tests.workspace.project import Player, command_request, commit_all, git

FILES = 50_000
ROUNDS = 15


async def milliseconds(work):
    start = time.perf_counter()
    await work
    return 1000 * (time.perf_counter() - start)


async def first_checkpoint(player):
    """Its time, and the longest that the event loop had to wait meanwhile."""
    player.history.begin_turn("1", "go")
    ready, stalls = asyncio.create_task(milliseconds(player.history.ready())), []
    while not ready.done():
        stalls.append(await milliseconds(asyncio.sleep(0.005)) - 5)
    return ready.result(), max(stalls)


async def run():
    with tempfile.TemporaryDirectory() as scratch:
        project, data = Path(scratch, "project"), Path(scratch, "data")
        paths = fill(project, FILES)
        commit_all(project)
        first, second = Player(project, data, "first"), Player(project, data, "second")
        cold, stall = await first_checkpoint(first)
        await first.history.close()
        warm, _ = await first_checkpoint(second)
        ours, status = [], []
        for path in paths[:: FILES // ROUNDS][:ROUNDS]:
            path.write_text("changed\n")
            status.append(await milliseconds(asyncio.to_thread(git, project, "status")))
            ours.append(await milliseconds(second.history.before_allow(command_request("make"))))
        await second.history.end_turn()
        assert (len(await second.rows()), first.notices + second.notices) == (ROUNDS, [])
        await second.history.close()
    return [
        Measure("Checkpoint, 1 of 50,000 files changed", median(ours), "ms", median(status), "git status", at_most=2),
        Measure("A project's first checkpoint, 50,000 files", cold, "ms"),
        Measure("The longest stall of the event loop in it", stall, "ms", at_most=100),
        Measure("A later session's first checkpoint", warm, "ms"),
    ]

"""Making a private copy of a packed repository of 50,000 files, against `git worktree add` there. Wall time.

The three take turns, each after a sync. The project has staged, unstaged and untracked changes. A copy is ready when
its files, its git folder and its store are all there, and `git status` has nothing left to refresh.
"""

import asyncio
import os
import tempfile
from pathlib import Path
from statistics import median

from signoff.session import copies
from signoff.store.records import SessionRecord
from tests.bench.checkpoint_bench import milliseconds
from tests.bench.large_project import fill
from tests.bench.measure import Measure
from tests.fakes.fake_agent import FakeAgents
from tests.session.harness import fake_bench
from tests.workspace.project import git, put

FILES = 50_000
ROUNDS = 3
KINDS = {"A worktree of 50,000 files is ready": False, "A sandbox's copy of them is ready": True}


def make_project(project):
    paths = fill(project, FILES)
    for command in (("init", "-q"), ("add", "-A"), ("-c", "gc.auto=0", "commit", "-qm", "All"), ("repack", "-adq")):
        git(project, *command)
    put(project, {paths[0]: "staged\n"})
    git(project, "add", str(paths[0]))
    put(project, {paths[1]: "unstaged\n", "untracked.txt": "new\n"})


async def run():
    with tempfile.TemporaryDirectory() as scratch:
        project, environment = Path(scratch, "project"), {"HOME": f"{scratch}/home", "PATH": os.environ["PATH"]}
        make_project(project)
        ours, theirs, stalls = {name: [] for name in KINDS}, [], []
        async with fake_bench(environment, project, FakeAgents()) as bench:
            for number in range(ROUNDS):
                os.sync()
                plain = asyncio.to_thread(git, project, "worktree", "add", "-q", f"{scratch}/plain{number}")
                theirs.append(await milliseconds(plain))
                for name, is_sandbox in KINDS.items():
                    os.sync()
                    record = SessionRecord(os.urandom(6).hex(), str(project), "opencode", sandboxed=is_sandbox)
                    making = asyncio.create_task(milliseconds(copies.make(bench.services, record, None, None)))
                    while not making.done():
                        stalls.append(await milliseconds(asyncio.sleep(0.005)) - 5)
                    ours[name].append(making.result())
    return [
        *(Measure(name, median(ours[name]), "ms", median(theirs), "git worktree add", at_most=1.5) for name in KINDS),
        Measure("The longest stall of the event loop in that", max(stalls), "ms", at_most=100),
    ]

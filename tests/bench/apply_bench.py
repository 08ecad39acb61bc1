"""Applying ten files of a private copy to a repository of 50,000 files, against `git status` there. Wall time.

The two take turns. An apply is the plan, the merge and the write, as `signoff apply --no-check` does them. In each
round the user has edited one of the ten files and one other, so that git really merges.
"""

import asyncio
import gc
import os
import sys
import tempfile
from pathlib import Path
from statistics import median

from tests.bench.checkpoint_bench import milliseconds
from tests.bench.large_project import fill
from tests.bench.measure import Measure
from tests.fakes.fake_agent import FakeAgents
from tests.session.applying import Work
from tests.session.harness import fake_bench
from tests.workspace.project import commit_all, git, numbered

FILES = 50_000
ROUNDS = 9


async def apply(work):
    plan = await work.session.plan_apply(merges_at_once=True)
    await work.session.apply(await work.session.merge_apply(plan, plan.ticked), is_checked=False)


async def run():
    sys.setswitchinterval(0.001)  # as on the screen
    with tempfile.TemporaryDirectory() as scratch:
        project, environment = Path(scratch, "project"), {"HOME": f"{scratch}/home", "PATH": os.environ["PATH"]}
        paths = [path.relative_to(project) for path in fill(project, FILES)]
        (project / paths[0]).write_text(numbered())
        commit_all(project)
        async with fake_bench(environment, project, FakeAgents()) as bench:
            work = await Work.begin(bench)
            ours, status, stalls = [], [], []
            gc.freeze()  # as the screen does after its launch, or the names of our 50,000 files would be scanned
            for number in range(1, ROUNDS + 1):
                changed = dict.fromkeys(paths[number :: FILES // 9][:9], f"round {number}\n")
                for path, text in changed.items():
                    (work.copy / path).write_text(text)
                (work.copy / paths[0]).write_text(numbered(l1=f"agent {number}"))
                (project / paths[0]).write_text((project / paths[0]).read_text() + f"user {number}\n")
                (project / paths[-number]).write_text("user\n")
                status.append(await milliseconds(asyncio.to_thread(git, project, "status")))
                applying = asyncio.create_task(milliseconds(apply(work)))
                while not applying.done():
                    stalls.append(await milliseconds(asyncio.sleep(0.005)) - 5)
                ours.append(applying.result())
                assert all((project / path).read_text() == text for path, text in changed.items())
                assert (project / paths[0]).read_text().startswith(f"agent {number}\n")
    return [
        Measure("Apply 10 of 50,000 files, no check", median(ours), "ms", median(status), "git status", at_most=3),
        Measure("The longest stall of the event loop in it", max(stalls), "ms", at_most=100),
    ]

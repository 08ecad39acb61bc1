"""A sandboxed session against one in place, in a repository of 2,000 files. Wall time, of the installed command.

Launch to the first reply: `signoff run` with real OpenCode 2 and the scripted model, until the reply is on stdout. For
the sandbox that includes the probe, the copy and a new database. The project has an ignored `node_modules` of 2,000
more files. A test run: `unittest` runs each of the 2,000 files ten times, and `git status` 100 times, started as a
check is, set-up included. Medians of five of each, in turn, after one that warms the caches.
"""

import asyncio
import subprocess
import sys
import time
from statistics import median

from tests.bench.large_project import fill
from tests.bench.measure import Measure
from tests.bench.screens import SIGNOFF, opencode_rig
from tests.sandbox.place import make_repository, put
from tests.session.harness import bench_for

FILES = 2000
ROUNDS = 6
TESTS = """
import pathlib, runpy, subprocess, unittest

class Project(unittest.TestCase):
    def test_modules(self):
        for _ in range(10):
            for path in pathlib.Path().glob("pkg*/**/*.*"):
                self.assertIn("value", runpy.run_path(str(path)))

    def test_programs(self):
        for _ in range(100):
            subprocess.run(["git", "status"], check=True, capture_output=True)
"""


def first_reply(rig, *options):
    command, started = [SIGNOFF, "run", "--agent", "opencode", *options, "Hello"], time.perf_counter()
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=rig.project, env=rig.environment, **pipes) as process:
        first, taken = process.stdout.read(1), time.perf_counter() - started
        said = process.communicate()[1]
    assert first == b"D", said
    return taken * 1000


async def run_tests(rig, session):
    started = time.perf_counter()
    child = await session.starter("the check").start(
        [sys.executable, "-B", "-m", "unittest", "test_project"],
        cwd=session.view.workspace.working,
        env=rig.environment,
        log=rig.root / "tests.log",
    )
    assert await child.wait() == 0, child.stderr_tail()
    taken = time.perf_counter() - started
    await child.close()
    return taken * 1000


def medians(rounds):
    return map(median, zip(*rounds[1:], strict=True))


async def run():
    with opencode_rig() as rig:
        fill(rig.project, FILES)
        fill(rig.project / "node_modules", FILES)
        put(rig.project / ".gitignore", "node_modules/\n")
        put(rig.project / "test_project.py", TESTS)
        make_repository(rig.project, rig.environment)
        sides = ((), ("--sandbox",))
        launches = [[await asyncio.to_thread(first_reply, rig, *side) for side in sides] for _ in range(ROUNDS)]
        async with bench_for(rig.environment, rig.project) as bench:
            sessions = await bench.new(), await bench.new(sandbox=True)
            runs = [[await run_tests(rig, session) for session in sessions] for _ in range(ROUNDS)]
    (free_launch, launch), (free_run, confined_run) = medians(launches), medians(runs)
    return [
        Measure("Launch to the first reply, in the sandbox", launch, "ms", free_launch, "in place", at_most=1.3),
        Measure("A test run in the sandbox", confined_run, "ms", free_run, "in place", at_most=1.1),
    ]

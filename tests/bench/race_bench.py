"""Key echo during a race of four, against the same signoff before it. The method is that of `echo_bench.py`.

Each attempt is a fake ACP agent in a worktree, which streams dense Markdown at 2 KB/s in 20-byte chunks. The keys are
typed in an attempt's tab, where its reply is being drawn. The overview takes no text, so its cost is given as CPU time.
"""

import asyncio
import json
import tempfile
import time
from pathlib import Path
from statistics import median

from signoff.store.paths import config_path
from tests.bench.echo_bench import KEYS, REPLY, ROUNDS, pooled, slow, while_streaming
from tests.bench.measure import Measure
from tests.bench.screens import SIGNOFF, Screen, reply_file
from tests.fakes import fake_acp_agent
from tests.workspace.project import commit_all, put

ATTEMPTS = 4


async def cpu_share(screen, seconds=3):
    cpu, wall = screen.cpu_seconds(), time.perf_counter()
    await asyncio.sleep(seconds)
    return 100 * (screen.cpu_seconds() - cpu) / (time.perf_counter() - wall)


async def one_race(home):
    (project := home / "project").mkdir()
    put(project, {"a.txt": "a\n"})
    commit_all(project)
    environment = {"HOME": str(home)}
    config_path(environment).parent.mkdir(parents=True)
    command = json.dumps(fake_acp_agent.command(home / "agent"))
    config_path(environment).write_text(f'agent = "fake"\n[agents.fake]\ncommand = {command}\n')
    step, _ = reply_file(home, REPLY)
    async with Screen([SIGNOFF], cwd=project, env=environment) as screen:
        await screen.wait_for("F1")
        await screen.quiet(1)
        screen.emulating = False
        idle = await screen.echoes(KEYS)
        screen.type(f"/race --worktree{' fake' * ATTEMPTS}\r")
        await screen.drawn("each in a worktree")
        await asyncio.sleep(1)  # or the next Enter passes for a held one
        await screen.submit(fake_acp_agent.script(step | {"delay": 0.01}))
        await screen.drawn(f"{ATTEMPTS} running")
        await asyncio.sleep(3)  # until all have started
        in_overview = await cpu_share(screen)
        screen.raw.clear()
        screen.type("\r")
        racing = await while_streaming(screen)
        assert len(screen.watchdogs()) == 1 + ATTEMPTS
        return idle, racing, [in_overview], [await cpu_share(screen)]


async def run():
    rounds = []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as folder:
            rounds.append(await one_race(Path(folder)))
    idle, racing, in_overview, in_tab = pooled(rounds)
    return [
        Measure("Key echo with 4 attempts streaming", median(racing), "ms", median(idle), "idle", at_most=2),
        Measure("  the 95th percentile", slow(racing), "ms", slow(idle), "idle"),
        Measure("CPU in the overview of that race", median(in_overview), "%", median(in_tab), "in an attempt's tab"),
    ]

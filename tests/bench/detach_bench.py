"""What the holder costs, and how quickly a detached signoff is back. Wall time, with OpenCode 2 as the agent.

"Without the holder" is the same program, entered after the point where it forks. Launches are timed as in `launch`:
medians of 41 of each, in turn. Key echo is idle, after one turn: 180 keys for each, in turns of 20.

An attach is timed from the start of `signoff -c`, on a terminal of another size than the last, until the end of a reply
that fills the screen and the status bar at its foot are both shown. Median of seven, against OpenCode's own launch.
Memory is as in `idle`, for the signoff that has been through those attaches, with its last client.
"""

import asyncio
import sys
import time
from statistics import median

import psutil

from tests.bench.launch_bench import launch
from tests.bench.measure import Measure
from tests.bench.replies import markdown
from tests.bench.screens import SIGNOFF, Screen, after_one_turn, opencode_on, opencode_rig, signoff_on
from tests.fakes.scripted_model import Step

WITHOUT_HOLDER = """
import gc, re, sys
from signoff.cli.main import parsed, run_command
gc.disable()
sys.exit(run_command(parsed(sys.argv[1:])))
"""
DETACH = "\x18D"
SIZES = ((160, 45), (120, 40))


def unheld_on(rig):
    return Screen([sys.executable, "-c", WITHOUT_HOLDER, "--agent", "opencode"], cwd=rig.project, env=rig.environment)


async def launch_time(screen, prompt):
    return (await launch(screen, prompt, go_on=False))[0]


async def launches(rig):
    rounds = [(await launch_time(signoff_on(rig), "›"), await launch_time(unheld_on(rig), "›")) for _ in range(42)]
    theirs = [await launch_time(opencode_on(rig), "Ask anything") for _ in range(6)]
    return *map(median, zip(*rounds[1:], strict=True)), median(theirs[1:])


async def echoes(rig):
    held, unheld = [], []
    async with after_one_turn(signoff_on(rig), rig) as ours, after_one_turn(unheld_on(rig), rig) as reference:
        for _ in range(9):
            held += await ours.echoes(20)
            unheld += await reference.echoes(20)
    return median(held), median(unheld)


async def attach(rig, columns, rows, others):
    started = time.perf_counter()
    async with Screen([SIGNOFF, "-c"], cwd=rig.project, env=rig.environment, columns=columns, rows=rows) as screen:
        screen.emulating = False
        # The last row is addressed only by a frame of the new size.
        shown = max([await screen.drawn(text) for text in ("♠", f"\x1b[{rows};")])
        await screen.quiet()
        screen.emulator.feed(bytes(screen.raw))
        assert "♠" in screen.text() and "F1" in screen.lines()[-1], screen.text()
        memory = sum(each.memory_info().rss for each in (psutil.Process(screen.pid), *others)) / 1e6
        screen.type(DETACH)
        await screen.wait()
    return (shown - started) * 1000, memory


async def attaches(rig):
    async with after_one_turn(signoff_on(rig), rig) as screen:
        rig.model.script(Step(f"{markdown(5)}\n♠"))
        await screen.submit("Go on")
        await screen.drawn("♠")
        await screen.quiet()
        others = [*screen.holder_and_app(), *screen.watchdogs()]
        screen.type(DETACH)
        await screen.wait()
    await asyncio.sleep(0.3)
    times, memory = zip(*[await attach(rig, *SIZES[number % 2], others) for number in range(7)], strict=True)
    return median(times), memory[-1]


async def run():
    with opencode_rig() as rig:
        held, unheld, theirs = await launches(rig)
        echo, unheld_echo = await echoes(rig)
        attached, memory = await attaches(rig)
    return [
        Measure("Launch with the holder", held, "ms", unheld, "without"),
        Measure("  the difference", held - unheld, "ms", at_most=30),
        Measure("Key echo with the holder", echo, "ms", unheld_echo, "without"),
        Measure("  the difference", echo - unheld_echo, "ms", at_most=1),
        Measure("Attach until the whole screen is shown", attached, "ms", theirs, "OpenCode 2's launch", at_most=0.2),
        Measure("Memory of our processes after a long reply and seven attaches", memory, "MB"),
    ]

"""Key echo: the wall time from writing a letter to the program's terminal until it is drawn.

Dense Markdown streams at 2 KB/s in 20-byte chunks, from the scripted model through OpenCode 2, to signoff and to
OpenCode's own screen in turn. Three rounds of 60 keys each, idle and then streaming; medians of all the keys.

For 8 sessions, each tab has a fake ACP agent that streams the same reply at that rate, and one of them is in view.
"""

import asyncio
import tempfile
from pathlib import Path
from statistics import median, quantiles

from tests.bench.measure import Measure
from tests.bench.replies import markdown
from tests.bench.screens import (
    after_one_turn,
    opencode_on,
    opencode_rig,
    reply_file,
    signoff_on,
    signoff_with_fake_agent,
)
from tests.fakes.fake_acp_agent import script
from tests.fakes.scripted_model import Step

ROUNDS, KEYS = 3, 60
REPLY = markdown(200)  # outlasts any round
NEW_TAB = "\x18n"


async def while_streaming(screen):
    await screen.drawn("Section")
    await asyncio.sleep(1)  # until the screen is full, and scrolls
    times = await screen.echoes(KEYS)
    screen.raw.clear()
    await screen.drawn("discount", 5)  # it still streams
    return times


async def one_session(screen, rig):
    async with after_one_turn(screen, rig):
        idle = await screen.echoes(KEYS)
        rig.model.script(Step(REPLY, chunk=20, delay=0.01))
        await screen.submit("Go on")
        return idle, await while_streaming(screen)


async def eight_sessions():
    with tempfile.TemporaryDirectory() as folder:
        async with signoff_with_fake_agent(Path(folder)) as screen:
            step, _ = reply_file(Path(folder), REPLY)
            await screen.quiet(1)
            screen.emulating = False
            idle = await screen.echoes(KEYS)
            for tab in range(8):
                screen.type(NEW_TAB * bool(tab))
                await screen.submit(script(step | {"delay": 0.01}))
                await screen.drawn("Section")
            assert len(screen.watchdogs()) == 8
            return idle, await while_streaming(screen)


def pooled(rounds):
    return [[time for times in side for time in times] for side in zip(*rounds, strict=True)]


def slow(times):
    return quantiles(times, n=20)[-1]


async def run():
    with opencode_rig() as rig:
        rounds = [
            (*await one_session(signoff_on(rig), rig), *await one_session(opencode_on(rig), rig)) for _ in range(ROUNDS)
        ]
    idle, ours, their_idle, theirs = pooled(rounds)
    alone, eight = pooled([await eight_sessions() for _ in range(ROUNDS)])
    return [
        Measure("Key echo, idle", median(idle), "ms", median(their_idle), "OpenCode 2"),
        Measure("Key echo while a reply streams at 2 KB/s", median(ours), "ms", at_most=16),
        Measure("  the same", median(ours), "ms", median(theirs), "OpenCode 2", at_most=0.5),
        Measure("  the 95th percentile", slow(ours), "ms", slow(theirs), "OpenCode 2"),
        Measure("Key echo with 8 sessions streaming", median(eight), "ms", median(alone), "idle", at_most=2),
        Measure("  the 95th percentile", slow(eight), "ms", slow(alone), "idle"),
    ]

"""At rest, after one turn with OpenCode 2 as the agent: CPU, output and memory, beside OpenCode's own screen.

Ours are the app, its holder, its client and the agent's watchdog; OpenCode's figure is its screen's process. Neither
counts the server.
Memory is the sum of the resident sets, so pages that they share count twice. Both rest for 3 s and are then watched
for 30 s, which takes in the server's heartbeats.
"""

import asyncio

from tests.bench.measure import Measure
from tests.bench.screens import after_one_turn, opencode_on, opencode_rig, signoff_on

SECONDS = 30


def cpu_seconds(screen):
    return screen.cpu_seconds() + sum(sum(each.cpu_times()[:2]) for each in screen.watchdogs())


async def at_rest(screen):
    await asyncio.sleep(3)
    screen.raw.clear()
    before = cpu_seconds(screen)
    await asyncio.sleep(SECONDS)
    return 100 * (cpu_seconds(screen) - before) / SECONDS, len(screen.raw), screen.megabytes()


async def run():
    with opencode_rig() as rig:
        async with after_one_turn(signoff_on(rig), rig) as ours, after_one_turn(opencode_on(rig), rig) as theirs:
            (cpu, output, memory), (their_cpu, _, their_memory) = await asyncio.gather(at_rest(ours), at_rest(theirs))
    return [
        Measure("Idle: CPU, of one core", cpu, "%", at_most=0.5),
        Measure("  the same", cpu, "%", their_cpu, "OpenCode 2"),
        Measure("Idle: output to the terminal", output, "bytes", at_most=0),
        Measure("Idle: memory of our processes", memory, "MB", at_most=95),
        Measure("  the same", memory, "MB", their_memory, "OpenCode 2"),
    ]

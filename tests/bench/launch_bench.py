"""Launch to the first echoed key: signoff on OpenCode 2, OpenCode 2's own screen, and a bare Textual app. Wall time.

The clock starts before the process does. From the moment the program has drawn its prompt, a letter is typed every 10
ms, and the clock stops when it has drawn one. (Keys typed any earlier hold up OpenCode's start.) For the next 3 s, in
which signoff starts its agent, each further letter follows 10 ms after the last was drawn, and the slowest is noted.
The bare app is one TextArea. Medians of seven launches of each, in turn, after one that warms the caches.
"""

import asyncio
import sys
import time
from statistics import median

from tests.bench.measure import Measure
from tests.bench.screens import Screen, opencode_on, opencode_rig, signoff_on

BARE_APP = """
from textual.app import App
from textual.widgets import TextArea

class Bare(App):
    def compose(self):
        yield TextArea()

Bare().run()
"""
LETTER = "λ"


def bare_app_on(rig):
    return Screen([sys.executable, "-c", BARE_APP], cwd=rig.project, env=rig.environment)


async def first_echo(screen, prompt):
    await screen.drawn(prompt)
    screen.emulating = False
    echoed = asyncio.create_task(screen.drawn(LETTER))
    while not echoed.done():
        screen.type(LETTER)
        await asyncio.wait([echoed], timeout=0.01)
    return echoed.result()


async def launch(screen, prompt, go_on=True):
    started = time.perf_counter()
    async with screen:
        echoed_at = await first_echo(screen, prompt)
        later = await screen.echoes_until(lambda: time.perf_counter() > echoed_at + 3) if go_on else [0]
    return (echoed_at - started) * 1000, max(later)


async def one_of_each(rig):
    return (
        await launch(signoff_on(rig), "›"),
        await launch(opencode_on(rig), "Ask anything"),
        await launch(bare_app_on(rig), "▔", go_on=False),
    )


async def run():
    with opencode_rig() as rig:
        rounds = [await one_of_each(rig) for _ in range(8)]
    ours, theirs, bare = ([*map(median, zip(*runs, strict=True))] for runs in zip(*rounds[1:], strict=True))
    return [
        Measure("Launch to the first echoed key", ours[0], "ms", theirs[0], "OpenCode 2", at_most=0.25),
        Measure("  the same", ours[0], "ms", bare[0], "bare Textual", at_most=1.4),
        Measure("  the slowest key of the next 3 s", ours[1], "ms", theirs[1], "OpenCode 2"),
    ]

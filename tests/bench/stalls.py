"""The longest key echo while signoff takes a large input, for every benchmark that has such an input.

async with signoff_with_fake_agent(home) as screen:
    cap_memory(screen)
    async with letters_typed(screen) as echoes:
        ...  # bring the input, and wait for its effect, with `screen.drawn` or `until`
measure = longest("A paste of 10 MB", echoes)
"""

import asyncio
import contextlib
import sys
import time

import psutil

from tests.bench.measure import Measure

TARGET_MS = 100
ADDRESS_SPACE = 2 * 2**30
AFTERMATH_SECONDS = 0.6
"""The store writes behind, so an input can cost something after its effect is drawn."""


def longest(name, echoes):
    return Measure(f"Longest key echo: {name}", max(echoes), "ms", at_most=TARGET_MS)


def cap_memory(screen, size=ADDRESS_SPACE):
    """Of the app, and of what it starts from now on. Only Linux can do that to a running process."""
    if sys.platform == "linux":
        screen.screen_processes[-1].rlimit(psutil.RLIMIT_AS, (size, size))


@contextlib.asynccontextmanager
async def letters_typed(screen):
    """Types letters 10 ms apart wherever the keys go, and gives the list of their echoes in ms, which is filled at the
    end. Each letter clears `screen.raw`, so call `screen.drawn` before what it waits for can have been drawn."""
    screen.emulating = False
    echoes, end = [], float("inf")
    typist = asyncio.ensure_future(screen.echoes_until(lambda: time.perf_counter() > end))
    try:
        yield echoes
        end = time.perf_counter() + AFTERMATH_SECONDS
        echoes += await typist
    finally:
        typist.cancel()


async def key_answered(screen, key, text=None):
    """For a screen that echoes no letters: the ms from a key until `text` is drawn, or else anything at all."""
    screen.emulating = False
    screen.raw.clear()
    started = time.perf_counter()
    screen.type(key)
    return (await screen.drawn(text or "\x1b") - started) * 1000

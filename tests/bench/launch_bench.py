"""Launch to the first echoed key and to the first reply: signoff on OpenCode 2, and OpenCode 2's own screen. Wall time.

The clock starts before the process does. From the moment the program has drawn its prompt, a letter is typed every 10
ms, and the clock stops when it has drawn one. (Keys typed any earlier hold up OpenCode's start.) From then on Enter is
pressed every 50 ms, since OpenCode drops one that comes too early, and so those letters are the first prompt. The
second clock stops when the scripted model's reply is drawn. Each program starts its own server, in an empty folder.

The server alone is the least that any client could take: `opencode serve` is started, given a prompt over HTTP, and
read until its events bring the reply.

The bare Textual app is one TextArea. Medians of seven launches of each, in turn, after one that warms the caches.

In three more launches, each letter of the next 3 s follows 10 ms after the last was drawn, and the slowest is noted.
"""

import asyncio
import sys
import time
from statistics import median

from tests.agents.opencode.users_server import users_server
from tests.bench.measure import Measure
from tests.bench.reply_bench import when_sent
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


async def press_until_drawn(screen, key, text, every):
    drawn = asyncio.create_task(screen.drawn(text))
    while not drawn.done():
        screen.type(key)
        await asyncio.wait([drawn], timeout=every)
    return drawn.result()


async def first_echo(screen, prompt):
    await screen.drawn(prompt)
    screen.emulating = False
    return await press_until_drawn(screen, LETTER, LETTER, 0.01)


async def launch(screen, prompt, go_on=True):
    """Milliseconds to the first echo, and the slowest of the next."""
    started = time.perf_counter()
    async with screen:
        echoed_at = await first_echo(screen, prompt)
        later = await screen.echoes_until(lambda: time.perf_counter() > echoed_at + 3) if go_on else [0]
    return (echoed_at - started) * 1000, max(later)


async def launch_and_ask(screen, prompt):
    """Milliseconds to the first echo, and to the reply."""
    started = time.perf_counter()
    async with screen:
        echoed_at = await first_echo(screen, prompt)
        replied_at = await press_until_drawn(screen, "\r", "Done.", 0.05)
    return (echoed_at - started) * 1000, (replied_at - started) * 1000


async def server_alone(rig):
    started = time.perf_counter()
    async with users_server(rig) as http, http.stream("GET", "/api/event") as events:
        session = (await http.post("/api/session", json={"location": {"directory": str(rig.project)}})).json()["data"]
        (await http.post(f"/api/session/{session['id']}/prompt", json={"text": LETTER})).raise_for_status()
        return ((await when_sent(events, "Done.") - started) * 1000,)


async def one_of_each(rig):
    return (
        await launch_and_ask(signoff_on(rig), "›"),
        await launch_and_ask(opencode_on(rig), "Ask anything"),
        await launch(bare_app_on(rig), "▔", go_on=False),
        await server_alone(rig),
    )


def medians(rounds):
    """Of each figure, for each program."""
    return [[*map(median, zip(*runs, strict=True))] for runs in zip(*rounds, strict=True)]


async def run():
    with opencode_rig() as rig:
        rounds = [await one_of_each(rig) for _ in range(8)]
        typing = [
            (await launch(signoff_on(rig), "›"), await launch(opencode_on(rig), "Ask anything")) for _ in range(3)
        ]
    ours, theirs, bare, server = medians(rounds[1:])
    (_, slowest), (_, their_slowest) = medians(typing)
    return [
        Measure("Launch to the first reply", ours[1], "ms", theirs[1], "OpenCode 2", at_most=0.5),
        Measure("  of OpenCode's server alone", server[0], "ms", theirs[1], "OpenCode 2"),
        Measure("Launch to the first echoed key", ours[0], "ms", theirs[0], "OpenCode 2", at_most=0.25),
        Measure("  the same", ours[0], "ms", bare[0], "bare Textual", at_most=1.4),
        Measure("  the slowest key of the next 3 s", slowest, "ms", their_slowest, "OpenCode 2"),
    ]

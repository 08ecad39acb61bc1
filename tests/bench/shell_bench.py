"""The shell pane under floods, in the real program on a PTY of 120x40, with bash and a fake agent.

The pane is zoomed, except for the echo in the prompt, which must be in view beside it. A latency runs from writing a
key to the program's terminal until the output that shows its effect has been read, by the wall clock. A flood is a
`cat` loop over seeded output; it runs 0.15 to 0.3 s before each of 15 interrupts, and throughout the 40 typed keys.

`cat` of a 10 MB log is timed from Enter until a marker after it is drawn, five times in turn with an attached tmux of
the same size. Memory is the growth of the resident sets of the app, its holder and its client, from the first prompt to
their peak, in a new signoff for each kind of output, over 20 s. Set SIGNOFF_BENCH_SECONDS=200 for the long run.
"""

import asyncio
import contextlib
import os
import random
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.bench.measure import Measure
from tests.bench.terminal_output import workload
from tests.e2e.outer_terminal import OuterTerminal
from tests.fakes import fake_acp_agent
from tests.terminal.shells import PROMPT, bash_environment

SECONDS = float(os.environ.get("SIGNOFF_BENCH_SECONDS", "20"))
SWITCH, ZOOM, INTERRUPT = "\x14", "\x18z", "\x03"
# Prompts take turns, so that the one waited for is never on the screen already.
MARKERS = ("▲▲▲▲", "▼▼▼▼")
jitter = random.Random(0)


def set_prompt(marker):
    """In escapes, so that the echo of the command does not show the marker."""
    return f"PS1=${marker + ' '!a}; clear"


def flood(home, kind):
    if kind == "yes":
        return "yes"
    path = home / kind.replace(" ", "-")
    path.write_bytes(workload(kind, 4 << 20))
    return f"sh -c 'while cat {path.name}; do :; done'"


@contextlib.asynccontextmanager
async def signoff(home, zoomed=True):
    agent = shlex.join(fake_acp_agent.command(home / "agent"))
    argv = [Path(sys.executable).with_name("signoff"), "--acp", agent]
    async with OuterTerminal(argv, cwd=home, env=bash_environment(home)) as terminal:
        await terminal.wait_for("F1")
        terminal.type(SWITCH)
        await terminal.wait_for(PROMPT)
        if zoomed:
            terminal.type(SWITCH + ZOOM)
        await asyncio.sleep(1)
        assert "● shell" in terminal.text(), terminal.text()
        yield terminal


async def milliseconds(terminal, keys, effect):
    terminal.emulating = False
    terminal.raw.clear()
    searched, wanted, started = 0, effect.encode(), time.perf_counter()
    terminal.type(keys)
    while terminal.raw.find(wanted, max(searched - len(wanted), 0)) < 0:
        searched = len(terminal.raw)
        assert time.perf_counter() - started < 60, f"{effect!r} was never drawn"
        await asyncio.sleep(0.001)
    return (terminal.last_output_at - started) * 1000


async def interrupts(terminal, command):
    times = []
    for number in range(15):
        marker = MARKERS[number % 2]
        terminal.type(f"{set_prompt(marker)}; {command}\r")
        await asyncio.sleep(jitter.uniform(0.15, 0.3))
        times.append(await milliseconds(terminal, INTERRUPT, marker))
    return times


async def echoes(terminal, command):
    terminal.type(f"{command}\r{SWITCH}")
    times = []
    for letter in map(chr, range(0x430, 0x430 + 40)):  # Cyrillic, which no flood has
        await asyncio.sleep(jitter.uniform(0.04, 0.08))
        times.append(await milliseconds(terminal, letter, letter))
    return times


async def latencies(home):
    for kind in ("yes", "no newline", "redraws"):
        command = flood(home, kind)
        async with signoff(home) as terminal:
            times = await interrupts(terminal, command)
        yield Measure(f"Shell: Ctrl+C to prompt under {kind}", median(times), "ms", at_most=50)
        yield Measure("  the worst of 15", max(times), "ms", at_most=500)
        async with signoff(home, zoomed=False) as terminal:
            yield Measure(
                f"Shell: echo in the prompt under {kind}", median(await echoes(terminal, command)), "ms", at_most=35
            )


async def cat_in_turn(folder, terminals, rounds):
    """For each terminal, the times that `cat` of a 10 MB log took."""
    (folder / "log").write_bytes(workload("plain lines", 10_000_000))
    times = [[] for _ in terminals]
    for number in range(rounds):
        marker = MARKERS[number % 2]
        for own, terminal in zip(times, terminals, strict=True):
            terminal.type(f"{set_prompt(marker)}; cat log")
            await asyncio.sleep(0.3)
            own.append(await milliseconds(terminal, "\r", marker))
    return times


async def cat_against_tmux(home):
    tmux = ["tmux", "-S", home / "socket", "-f", "/dev/null"]
    try:
        async with (
            signoff(home) as terminal,
            OuterTerminal([*tmux, "new", "bash"], cwd=home, env=bash_environment(home)) as reference,
        ):
            await reference.wait_for(PROMPT)
            ours, theirs = map(median, await cat_in_turn(home, (terminal, reference), 5))
    finally:
        subprocess.run([*tmux, "kill-server"], check=False)
    return Measure("Shell: cat of a 10 MB log", ours, "ms", theirs, "tmux", at_most=1)


async def growth(home, kind):
    command = flood(home, kind)
    async with signoff(home) as terminal:
        before = peak = terminal.resident_bytes()
        terminal.emulating = False
        terminal.type(f"{set_prompt(MARKERS[0])}; {command}\r")
        deadline = time.monotonic() + SECONDS
        while time.monotonic() < deadline:
            await asyncio.sleep(0.1)
            terminal.raw.clear()
            peak = max(peak, terminal.resident_bytes())
        await milliseconds(terminal, INTERRUPT, MARKERS[0])
    name = f"Shell: memory growth over {SECONDS:g} s of {kind}"
    return Measure(name, (peak - before) / 1e6, "MB", at_most=10 if kind == "yes" else 32)


async def run():
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        measures = [measure async for measure in latencies(home)]
        measures.append(await cat_against_tmux(home))
        return measures + [await growth(home, kind) for kind in ("yes", "no newline", "true colour", "accents")]

"""The programs that are compared, each on a PTY of 120x40, and what can be measured of them from outside."""

import asyncio
import contextlib
import functools
import itertools
import random
import shlex
import sys
import tempfile
import time
from pathlib import Path

import psutil

from tests.e2e.outer_terminal import OuterTerminal
from tests.fakes import fake_acp_agent
from tests.fakes.scripted_model import ScriptedModel
from tests.real_agents.opencode_rigs import OpenCode2
from tests.waiting import until

SIGNOFF = Path(sys.executable).with_name("signoff")
BACKSPACE = "\x7f"
# Cyrillic, which no reply has. Each differs from the last hundred, so its appearance in the output is its echo.
LETTERS = itertools.cycle(map(chr, range(0x400, 0x480)))
# Each reply ends in a glyph that the one before did not have, for the same reason.
ENDINGS = itertools.cycle("♠♣♥♦♪♫")
jitter = random.Random(0)


class Screen(OuterTerminal):
    async def drawn(self, text, timeout=60):
        """When the output that holds `text` was read, by `perf_counter`. Only output since `raw.clear()` counts."""
        if text.encode() in self.raw:
            return self.last_output_at
        self._awaited[text.encode()] = found = asyncio.get_running_loop().create_future()
        try:
            return await asyncio.wait_for(found, timeout)
        except TimeoutError:
            self.emulator.feed(b"" if self.emulating else bytes(self.raw))
            raise AssertionError(f"{text!r} was never drawn:\n{self.text()}") from None

    async def echo(self, before=""):
        """Milliseconds from writing a letter until it is drawn."""
        letter, started = next(LETTERS), time.perf_counter()
        self.raw.clear()
        self.type(before + letter)
        return (await self.drawn(letter) - started) * 1000

    async def echoes(self, count):
        """Typed at irregular times, about 17 keys a second, and then deleted."""
        times = []
        for _ in range(count):
            await asyncio.sleep(jitter.uniform(0.04, 0.08))
            times.append(await self.echo())
        self.type(BACKSPACE * count)
        return times

    async def echoes_until(self, done):
        """A letter replaces the last one 10 ms after that was drawn, so no stall goes unnoticed."""
        times = [await self.echo()]
        while not done():
            await asyncio.sleep(0.01)
            times.append(await self.echo(BACKSPACE))
        self.type(BACKSPACE)
        return times

    async def quiet(self, seconds=0.3):
        since = time.perf_counter()
        await until(lambda: time.perf_counter() - max(since, self.last_output_at) > seconds, 120)

    async def submit(self, prompt):
        """Returns the time of the Enter. The screen is no longer emulated, to keep that out of what follows."""
        self.emulating = False
        self.paste(prompt)
        await asyncio.sleep(0.2)
        self.raw.clear()
        self.type("\r")
        return time.perf_counter()

    @functools.cached_property
    def screen_processes(self):
        """signoff's client, holder and app, or another program's one process."""
        is_held = self._arguments[0][0] == str(SIGNOFF)
        return [psutil.Process(self.pid), *(self.holder_and_app() if is_held else ())]

    def cpu_seconds(self):
        """Of the screen's processes, with all their threads."""
        if sys.platform == "linux":  # clock_getcpuclockid, which is finer than /proc's 10 ms
            return sum(time.clock_gettime(~each.pid << 3 | 2) for each in self.screen_processes)
        return sum(sum(each.cpu_times()[:2]) for each in self.screen_processes)

    def watchdogs(self):
        return [each for each in self.descendants() if any(word.endswith("watchdog.py") for word in each.cmdline())]

    def megabytes(self):
        return sum(process.memory_info().rss for process in (*self.screen_processes, *self.watchdogs())) / 1e6

    def start(self):
        self._awaited = {}
        return super().start()

    def _read(self):
        known = len(self.raw)
        more = super()._read()
        for wanted in [each for each in self._awaited if self.raw.find(each, max(0, known - len(each))) >= 0]:
            if not (found := self._awaited.pop(wanted)).done():
                found.set_result(self.last_output_at)
        return more


@contextlib.contextmanager
def opencode_rig():
    sys.setswitchinterval(0.0005)  # the model's thread must not hold up the one that takes the times
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        rig = OpenCode2(Path(folder), model)
        try:
            yield rig
        finally:
            for process in rig.processes():
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()


def signoff_on(rig, *options):
    return Screen([SIGNOFF, *(options or ("--agent", "opencode"))], cwd=rig.project, env=rig.environment)


def opencode_on(rig):
    return Screen([rig.program, "--standalone"], cwd=rig.project, env=rig.environment)


@contextlib.asynccontextmanager
async def after_one_turn(screen, rig):
    """Its agent has started, and has answered a first prompt."""
    async with screen:
        await screen.wait_for("Model One", 90)
        await asyncio.sleep(0.5)
        await screen.submit("Hello")
        await screen.drawn("Done.")
        await screen.quiet()
        yield screen


def fake_agent(home):
    return shlex.join(fake_acp_agent.command(home / "agent"))


@contextlib.asynccontextmanager
async def signoff_with_fake_agent(home, *options):
    """An agent that costs next to nothing, and so streams much faster than a real one."""
    argv = [SIGNOFF, *(options or ("--acp", fake_agent(home)))]
    async with Screen(argv, cwd=home, env={"HOME": str(home)}) as screen:
        await screen.wait_for("F1")
        yield screen


def reply_file(home, text):
    """A step for the fake agent that says `text` in 20-byte chunks, and the glyph in which that ends."""
    ending = next(ENDINGS)
    (path := home / "reply.md").write_text(f"{text}\n{ending}")
    return {"say_file": str(path), "chunk": 20}, ending

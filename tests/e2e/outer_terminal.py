"""The user's terminal, for tests: runs a command on a real PTY and shows its output in our emulator.

async with OuterTerminal(["vim"], cwd=tmp_path, env={"HOME": str(tmp_path)}) as terminal:
    await terminal.wait_for("VIM")
    terminal.type(":q\\r")
    assert await terminal.wait() == 0
"""

import asyncio
import contextlib
import ctypes
import errno
import os
import re
import signal
import time

import psutil
from ptyprocess import PtyProcess

from signoff.processes.watchdog import restore_signals
from signoff.terminal import modes
from signoff.terminal.emulator import Emulator
from signoff.terminal.encoding import PASTE_END, PASTE_START
from signoff.terminal.writer import BoundedWriter
from tests.waiting import until

BASE_ENVIRONMENT = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "LANG": "C.UTF-8", "PATH": os.defpath}


class OuterTerminal:
    """There is no watchdog here, so a test can see for itself what outlives the command."""

    def __init__(self, argv, *, cwd, env=None, columns=120, rows=40):
        """`env` is added to `BASE_ENVIRONMENT`. Nothing comes from this process's own."""
        self.emulator = Emulator(columns, rows, reply=lambda data: self._writer.reply(data))
        self.raw = bytearray()
        """Every byte that the command has written."""
        self.last_output_at = 0.0
        """By `time.perf_counter`."""
        self.emulating = True
        """Off, output only goes to `raw`, which keeps the emulator's cost out of a measurement."""
        self._arguments = [str(part) for part in argv], str(cwd), BASE_ENVIRONMENT | dict(env or {})
        self._closed = False

    async def __aenter__(self):
        return self.start()

    async def __aexit__(self, *_):
        await self.close()

    def start(self):
        argv, cwd, env = self._arguments
        size = self.emulator.screen.lines, self.emulator.screen.columns
        self._process = PtyProcess.spawn(argv, cwd=cwd, env=env, dimensions=size, preexec_fn=restore_signals)
        self._process.delayafterclose = 0
        self.pid, self.fd = self._process.pid, self._process.fd
        os.set_blocking(self.fd, False)
        os.set_inheritable(self.fd, False)
        self._writer = BoundedWriter(self.fd)
        asyncio.get_running_loop().add_reader(self.fd, self._read)
        return self

    def send(self, data):
        self._writer.write(data)

    def type(self, text):
        """In one burst. Enter is "\\r"."""
        self.send(text.encode())

    def paste(self, text):
        """Unfiltered, as the least careful terminal would send it."""
        data = text.replace("\n", "\r").encode()
        self.send(PASTE_START + data + PASTE_END if modes.BRACKETED_PASTE in self.emulator.screen.mode else data)

    def click(self, x, y):
        self.type(f"\x1b[<0;{x + 1};{y + 1}M\x1b[<0;{x + 1};{y + 1}m")

    def resize(self, columns, rows):
        self.emulator.resize(columns, rows)
        self._process.setwinsize(rows, columns)

    def lines(self):
        return self.emulator.lines()

    def text(self):
        return self.emulator.text()

    async def wait_for(self, wanted, timeout=30.0):
        """Until the screen has this text, or a match of this compiled pattern, which is returned."""
        pattern = wanted if isinstance(wanted, re.Pattern) else re.compile(re.escape(wanted))
        return await until(lambda: pattern.search(self.text()), timeout, lambda: f"no {wanted!r} in\n{self.text()}")

    async def wait_until_gone(self, text, timeout=30.0):
        await until(lambda: text not in self.text(), timeout, lambda: f"{text!r} is still in\n{self.text()}")

    @property
    def exit_status(self):
        """None while it runs; negative for a signal."""
        if self._process.isalive():
            return None
        return -self._process.signalstatus if self._process.signalstatus else self._process.exitstatus

    async def wait(self, timeout=30.0):
        """The exit status, once the last output has been read."""
        await until(lambda: self.exit_status is not None, timeout, self.text)
        while not self._closed and self._read():
            pass
        return self.exit_status

    def open_other_end(self):
        """For writing, as the command has it. psutil knows only the terminals that existed when it was first asked."""
        ptsname = ctypes.CDLL(None).ptsname
        ptsname.restype = ctypes.c_char_p
        return open(os.open(ptsname(self.fd), os.O_WRONLY | os.O_NOCTTY), "wb")

    def descendants(self):
        return psutil.Process(self.pid).children(recursive=True) if self.exit_status is None else []

    def holder_and_app(self):
        """Of a signoff that was started here, once it has drawn something."""
        (holder,) = psutil.Process(self.pid).children()
        (app,) = holder.children()
        return holder, app

    def resident_bytes(self):
        """Of a signoff's client, holder and app."""
        return sum(each.memory_info().rss for each in (psutil.Process(self.pid), *self.holder_and_app()))

    def kill(self, number=signal.SIGKILL):
        """Signal the command alone."""
        if self.exit_status is None:
            os.kill(self.pid, number)

    async def close(self):
        """Kill the command and its descendants."""
        if self._closed:
            return
        descendants = self.descendants()
        self.kill()
        for process in descendants:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        await self.wait()
        self._closed = True
        asyncio.get_running_loop().remove_reader(self.fd)
        self._writer.close()
        self._process.close()

    def _read(self):
        try:
            data = os.read(self.fd, 1 << 16)
        except BlockingIOError:
            return False
        except OSError as error:
            if error.errno != errno.EIO:
                raise
            data = b""
        if not data:
            asyncio.get_running_loop().remove_reader(self.fd)
            return False
        self.last_output_at = time.perf_counter()
        self.raw += data
        if self.emulating:
            self.emulator.feed(data)
        return True

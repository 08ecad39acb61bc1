"""The user's shell on a PTY, with the emulator that shows it. It can be started again; the scrollback stays."""

import asyncio
import contextlib
import os
import termios
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import psutil

from signoff.core.failure import SignoffError
from signoff.core.text import one_line, printable
from signoff.core.value import Value
from signoff.processes.pty_child import OnTerminal
from signoff.processes.starter import Starter
from signoff.processes.tasks import Tasks
from signoff.terminal import modes
from signoff.terminal.emulator import Emulator
from signoff.terminal.encoding import encode_key, encode_paste
from signoff.terminal.prompts import is_line_editor, is_question
from signoff.terminal.reader import PacedReader
from signoff.terminal.writer import INTERRUPT, BoundedWriter

_OURS = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "TERM_PROGRAM": "signoff"}
_OF_THE_OUTER_TERMINAL = frozenset(
    {"COLUMNS", "LINES", "TERM_PROGRAM_VERSION", "LC_TERMINAL", "LC_TERMINAL_VERSION", "VTE_VERSION", "KITTY_WINDOW_ID"}
)
_WITH_LINE_EDITOR = frozenset({"bash", "zsh", "fish", "nu", "tcsh", "elvish", "xonsh"})
_STARTING_TIME = 120.0
"""Enough to answer a question of a start-up file, and for the update that it then installs."""
_SETTLING_TIME = 0.5
_QUIET = 0.05
_INTERRUPTS = 3


class _Link(Value):
    child: OnTerminal
    reader: PacedReader
    writer: BoundedWriter


class Shell:
    def __init__(
        self,
        directory: Path,
        environment: Mapping[str, str],
        scrollback: int,
        on_change: Callable[[], None] = lambda: None,
        starter: Starter | None = None,
    ) -> None:
        self._starter = starter or Starter()
        self.emulator = Emulator(80, 24, scrollback, self._reply)
        self.exit_status: int | None = None
        """Negative for a signal."""
        self.failure: SignoffError | None = None
        """Why it could not start."""
        self.closed = False
        self.link: _Link | None = None
        self._directory = directory
        self._environment = {k: v for k, v in environment.items() if k not in _OF_THE_OUTER_TERMINAL} | _OURS
        self._program = environment.get("SHELL") or "/bin/sh"
        self._has_editor = Path(self._program).name in _WITH_LINE_EDITOR
        self.on_change = on_change
        self._tasks = Tasks()
        self._life: asyncio.Task[None] | None = None
        self._changed = asyncio.Event()
        self._commands = asyncio.Lock()
        self._typed_ahead = bytearray()
        self._typed = self.is_half_typed = self._has_prompted = self._has_written = False

    @property
    def alive(self) -> bool:
        """Starting, or running."""
        return self._life is not None and self.exit_status is None and not (self.failure or self.closed)

    @property
    def running(self) -> str | None:
        return self.link.child.foreground() if self.link else None

    @property
    def directory(self) -> Path:
        if self.link:
            with contextlib.suppress(psutil.Error):  # it has just ended, or has become another user's
                return Path(psutil.Process(self.link.child.pid).cwd())
        return self._directory

    def start(self) -> None:
        if self.alive or self.closed:
            return
        if self._life:
            self.emulator.recover()
        self.exit_status = self.failure = None
        self._typed = self.is_half_typed = self._has_prompted = self._has_written = False
        self._life = self._tasks.spawn(self._live(self._life))

    async def close(self) -> None:
        self.closed = True
        if self._life:
            self._life.cancel()
            await asyncio.wait([self._life])

    def resize(self, columns: int, rows: int) -> None:
        self.emulator.resize(columns, rows, editing=self._has_editor and self._at_prompt())
        if self.link:
            self.link.child.resize(self.emulator.screen.columns, self.emulator.screen.lines)

    def key(self, legacy: bytes) -> None:
        """`legacy` is what an xterm sends for the key with every mode off."""
        self._has_prompted = self._has_prompted or self._at_prompt()
        if legacy == b"\r" and self.running is None:
            self.emulator.last_output.entered()
        self._typed = True
        self.is_half_typed = legacy not in (b"\r", INTERRUPT) and not self.emulator.screen.alternate
        self.write(encode_key(legacy, self.emulator.screen.mode))

    def paste(self, text: str) -> None:
        self._typed = self.is_half_typed = True
        self.write(encode_paste(text, self.emulator.screen.mode))

    def write(self, data: bytes) -> None:
        if self.link:
            self.link.writer.write(data)
        elif self.alive or self._life is None:  # the pane starts it only once it has a size
            self._typed_ahead += data

    def last_output(self) -> str:
        return self.emulator.last_output.text(at_prompt=self.link is not None and self.running is None)

    def last_command(self) -> str:
        return self.emulator.last_output.command()

    @property
    def is_starting(self) -> bool:
        """It has not yet reached its first prompt."""
        return self.alive and not self._has_prompted and not self._at_prompt()

    async def run_command(self, command: str) -> None:
        """Type a command at an empty prompt, and Enter."""
        async with self._commands:
            self.start()
            await self._reach_prompt()
            self._has_prompted = True
            # Most shells ask for the rest of an unfinished command with this.
            continued = self._before_cursor().endswith("> ")
            if self.is_half_typed or (self._typed and continued):
                await self._abandon_line()
            self.paste(command)
            self.key(b"\r")
            self._typed = False
            await self._settle()

    async def until(self, condition: Callable[[], bool]) -> bool:
        """It is looked at after each output. False if the shell ends first."""
        while self.alive and not condition():
            self._changed.clear()
            await self._changed.wait()
        return self.alive

    async def _abandon_line(self) -> None:
        """Unlike Ctrl+U, Ctrl+C works in every editing mode and on several lines, and leaves the text in view."""
        await self._settle()
        # bash puts off a signal that comes just before it reads, and would then swallow the command's first letter.
        for _ in range(_INTERRUPTS):
            self.write(INTERRUPT)
            if await self._next_change(_SETTLING_TIME):
                break
        await self._settle()
        await self._reach_prompt()

    async def _reach_prompt(self) -> None:
        # Start-up files may run programs; later, only a moment is allowed, for a command that is about to end.
        deadline = time.monotonic() + (_SETTLING_TIME if self._has_prompted else _STARTING_TIME)
        while self.alive and time.monotonic() < deadline:
            # A line editor starts before it draws, and what it draws first may be a question.
            if self._at_prompt() and (self._has_prompted or await self._stays_at_prompt()):
                break
            await self._next_change(_QUIET)
        if self.failure:
            raise self.failure
        if not self.alive:
            raise SignoffError("The command was not run.", "The shell has exited.", "Press Ctrl+T to see why.")
        if not self._at_prompt():
            busy = f"{one_line(name)} is running in the shell." if (name := self.running) else "The shell is busy."
            raise SignoffError("The command was not run.", busy, "Let it finish, or press Ctrl+T and end it.")

    async def _stays_at_prompt(self) -> bool:
        await self._settle()
        return self._at_prompt()

    def _at_prompt(self) -> bool:
        if not self.link or not self._has_written:
            return False
        try:
            if os.tcgetpgrp(self.link.child.fd) != self.link.child.pid:
                return False
            editing = is_line_editor(
                self.link.child.fd, takes_pastes=modes.BRACKETED_PASTE in self.emulator.screen.mode
            )
        except (OSError, termios.error):
            return False  # it has just ended
        if not self._has_prompted and is_question(self._before_cursor()):
            return False
        # A builtin such as `read` leaves the shell in the foreground, but with its line editor off.
        # Without an editor, only the missing newline tells a first prompt from the output of a start-up file.
        return editing or (not self._has_editor and (self._typed or self.emulator.screen.cursor.x > 0))

    def _before_cursor(self) -> str:
        screen = self.emulator.screen
        return screen.rows[screen.cursor.y].plain(0, screen.cursor.x)

    async def _settle(self) -> None:
        """Wait for a pause in the output, but not for long."""
        deadline = time.monotonic() + _SETTLING_TIME / 2
        while await self._next_change(_QUIET) and time.monotonic() < deadline:
            pass

    async def _next_change(self, timeout: float) -> bool:
        self._changed.clear()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._changed.wait()
        return self._changed.is_set()

    async def _live(self, previous: asyncio.Task[None] | None) -> None:
        screen = self.emulator.screen
        if previous:
            await previous
        try:
            child = await self._starter.start_on_terminal(
                [self._program], cwd=self._directory, env=self._environment, columns=screen.columns, rows=screen.lines
            )
        except SignoffError as error:
            self.failure = error
            self._typed_ahead.clear()
            self.emulator.feed(printable(f"{error}\n").replace("\n", "\r\n").encode())
            self._notify()
            return
        link = self.link = _Link(child, PacedReader(child.fd, self.emulator, self._on_output), BoundedWriter(child.fd))
        try:
            child.resize(screen.columns, screen.lines)  # the pane may have changed meanwhile
            self.write(bytes(self._typed_ahead))
            self._typed_ahead.clear()
            status = await child.wait()
            await link.reader.finish()
            self.exit_status = status
        finally:
            self.link = None
            link.reader.close()
            link.writer.close()
            self._notify()
            await child.close()

    def _reply(self, data: bytes) -> None:
        if self.link:
            self.link.writer.reply(data)

    def _on_output(self) -> None:
        self._has_written = True
        self._has_prompted = self._has_prompted or (self.emulator.screen.cursor.x > 0 and self._at_prompt())
        self._notify()

    def _notify(self) -> None:
        self._changed.set()
        self.on_change()

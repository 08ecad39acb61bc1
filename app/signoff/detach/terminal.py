"""The user's real terminal, as a client takes it and as it must be given back."""

import locale
import os
import termios
import tty
from contextlib import suppress

from signoff.detach.wire import PROTOCOL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

VARIABLES = (
    *("TERM", "COLORTERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "VTE_VERSION", "COLUMNS", "LINES"),
    *("TMUX", "TMUX_PANE", "STY", "LANG", "LC_ALL", "LC_CTYPE"),
    *("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "SSH_AUTH_SOCK", "SSH_CONNECTION", "VSCODE_IPC_HOOK_CLI"),
)
"""Those that belong to a terminal, and so change with each client."""
ENTER_SCREEN, LEAVE_SCREEN = b"\x1b[?1049h", b"\x1b[?1049l"
# Ends a sequence that was cut, then turns off each mode that the screen or an editor turns on, and restores the title.
_RESET = (
    b"\x1b\\\x1b[?2026l\x1b]8;;\x1b\\\x1b[m\x1b[?1000l\x1b[?1003l\x1b[?1015l\x1b[?1006l\x1b[?1004l\x1b[?2004l"
    b"\x1b[?2031l\x1b[?1002l\x1b[?1l\x1b>\x1b[?7h\x1b[>4m\x1b[<u" + LEAVE_SCREEN + b"\x1b[?25h\x1b[23;2t"
)


class ScreenModes:
    """Follows the output, to tell whether the terminal was left on the alternate screen."""

    def __init__(self) -> None:
        self._is_alternate = False
        self._tail = b""

    def follow(self, output: bytes) -> None:
        seen = self._tail + output
        entered, left = seen.rfind(ENTER_SCREEN), seen.rfind(LEAVE_SCREEN)
        if entered != left:
            self._is_alternate = entered > left
        self._tail = seen[1 - len(ENTER_SCREEN) :]

    def reset(self) -> bytes:
        """Nothing if the app has left by itself: leaving twice would put the cursor back over its last words."""
        was_alternate, self._is_alternate = self._is_alternate, False
        return _RESET if was_alternate else b""


class Terminal:
    """Keys come from stdin and output goes to stderr, as in the app."""

    def __init__(self) -> None:
        self.input, self.output = _reopened(0, os.O_RDONLY), _reopened(2, os.O_WRONLY)
        self.modes = termios.tcgetattr(0)
        self.is_raw = False

    @property
    def size(self) -> tuple[int, int]:
        """Rows and columns. Zeros after a hang-up."""
        try:
            return termios.tcgetwinsize(0)
        except termios.error:
            return 0, 0

    @property
    def is_in_background(self) -> bool:
        try:
            return os.tcgetpgrp(0) != os.getpgrp()
        except OSError:
            return False  # it does not control this process, so there is no background

    def describe(self) -> "dict[str, Any]":
        path = ""
        with suppress(OSError):
            path = os.ttyname(2)
        return {
            "protocol": PROTOCOL,
            "size": self.size,
            "path": path,
            "flags": self.modes[: tty.LFLAG + 1],
            "encoding": locale.getencoding(),
            "variables": {name: os.environ[name] for name in VARIABLES if name in os.environ},
        }

    def take(self) -> None:
        """The holder's PTY does all line editing and echoing from here on."""
        self.is_raw = True
        with suppress(termios.error):  # after a hang-up, which the next read reports
            tty.setraw(0, termios.TCSANOW)

    def discard_input(self) -> None:
        with suppress(termios.error):
            termios.tcflush(0, termios.TCIFLUSH)

    def give_back(self) -> None:
        if self.is_raw and not self.is_in_background:
            with suppress(termios.error):
                termios.tcsetattr(0, termios.TCSANOW, self.modes)
        self.is_raw = False

    def close(self) -> None:
        os.close(self.input)
        os.close(self.output)


class Rescue:
    """The holder's own way to a client's terminal, to restore it if that client is killed."""

    def __init__(self, description: "dict[str, Any]") -> None:
        self.screen = ScreenModes()
        self._flags: list[int] = description["flags"]
        self._descriptor: int | None = None
        with suppress(OSError):  # as after `su`
            self._descriptor = os.open(description["path"], os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK)

    def restore(self) -> None:
        if self._descriptor is not None and os.isatty(self._descriptor):
            with suppress(OSError, termios.error):
                modes = termios.tcgetattr(self._descriptor)
                if not modes[tty.OFLAG] & termios.OPOST:  # otherwise the shell has been quicker
                    termios.tcsetattr(self._descriptor, termios.TCSANOW, [*self._flags, *modes[len(self._flags) :]])
                os.write(self._descriptor, self.screen.reset())

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None


def _reopened(descriptor: int, access: int) -> int:
    """A non-blocking descriptor. Setting that flag on the inherited one would set it for the user's shell too."""
    try:
        return os.open(os.ttyname(descriptor), access | os.O_NOCTTY | os.O_NONBLOCK)
    except OSError:
        return os.dup(descriptor)  # after `su` the terminal is another user's file

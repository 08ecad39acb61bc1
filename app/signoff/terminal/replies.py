"""Answers to a program's questions. No answer repeats text that a program chose, such as a title, or the clipboard."""

from collections.abc import Callable

from signoff.terminal import modes
from signoff.terminal.screen import Screen

Colour = tuple[int, int, int]


class Replies:
    def __init__(self, screen: Screen, send: Callable[[bytes], None]) -> None:
        self.foreground: Colour = (255, 255, 255)
        self.background: Colour = (0, 0, 0)
        self._screen = screen
        self._send = send

    def attributes(self, which: int = 0) -> None:
        if which == 0:
            self._reply("[?62;22c")  # a VT220 with colour

    def secondary_attributes(self, which: int = 0) -> None:
        if which == 0:
            self._reply("[>1;10;0c")

    def version(self) -> None:
        self._reply("P>|signoff\x1b\\")

    def status(self, which: int = 0) -> None:
        if which == 5:
            self._reply("[0n")
        elif which == 6:
            self._reply(f"[{self._position()}R")

    def private_status(self, which: int = 0) -> None:
        if which == 6:
            self._reply(f"[?{self._position()}R")
        elif which == 996:
            self._reply(f"[?997;{1 if sum(self.background) < sum(self.foreground) else 2}n")

    def mode(self, number: int = 0) -> None:
        self._reply(f"[{number};{self._state(number) if number < modes.private(1) else 0}$y")

    def private_mode(self, number: int = 0) -> None:
        self._reply(f"[?{number};{self._state(modes.private(number))}$y")

    def window(self, which: int = 0) -> None:
        if which == 18:
            self._reply(f"[8;{self._screen.lines};{self._screen.columns}t")

    def colour(self, code: str, terminator: str) -> None:
        colour = self.background if code == "11" else self.foreground
        self._reply(f"]{code};rgb:{'/'.join(f'{part:02x}' * 2 for part in colour)}{terminator}")

    def _state(self, mode: int) -> int:
        """0 for unknown, 1 for set, 2 for reset."""
        if mode in modes.ALTERNATE_SCREENS:
            return 1 if self._screen.alternate else 2
        if mode in modes.SWITCHES:
            return 1 if mode in self._screen.mode else 2
        return 0

    def _position(self) -> str:
        screen = self._screen
        top = screen.region[0] if modes.ORIGIN in screen.mode else 0
        return f"{max(screen.cursor.y - top, 0) + 1};{min(screen.cursor.x + 1, screen.columns)}"

    def _reply(self, sequence: str) -> None:
        self._send(f"\x1b{sequence}".encode())

"""What each control and escape sequence means: pyte's tables, corrected and extended. Anything else is ignored."""

import re
from collections.abc import Callable
from functools import partial

import pyte

from signoff.terminal import modes
from signoff.terminal.last_output import LastOutput
from signoff.terminal.replies import Replies
from signoff.terminal.screen import Screen
from signoff.terminal.style import parse_sgr

Action = Callable[[], object]

LONGEST_PARAMETERS = 256

_LARGEST_NUMBER = 9_999
_CSI = re.compile(rf"\x1b\[([<-?]?)([0-9:;]{{0,{LONGEST_PARAMETERS}}})([ -/]?[@-~])")

_CONTROLS = {**pyte.Stream.basic, "\t": "tabs_forward", "\r\n": "next_line"}
_ESCAPES = {**pyte.Stream.escape, "E": "next_line", "#8": "alignment_display"}
# The key is the sequence without its parameters.
# fmt: off
_COMMANDS = {
    **{final: name for final, name in pyte.Stream.csi.items() if final not in "chlmn'"},
    "`": "cursor_to_column", "e": "cursor_lines_down", "I": "tabs_forward", "Z": "tabs_back",
    "S": "scroll_up", "T": "scroll_down", " @": "scroll_left", " A": "scroll_right",
    "'}": "insert_columns", "'~": "delete_columns", "?J": "erase_in_display", "?K": "erase_in_line",
    " q": "set_cursor_shape", "s": "save_cursor", "u": "restore_cursor", "!p": "soft_reset",
}
_QUESTIONS = {
    "c": "attributes", ">c": "secondary_attributes", ">q": "version", "n": "status", "?n": "private_status",
    "$p": "mode", "?$p": "private_mode", "t": "window",
}
# fmt: on
_PARAMETER_COUNTS = {"H": 2, "f": 2, "r": 2, "s": 0, "u": 0, "!p": 0, ">q": 0}
"""Every other command takes one. Surplus parameters are dropped."""


def ignore() -> None:
    """The action of an unknown or malformed sequence."""


class Sequences:
    def __init__(
        self, screen: Screen, replies: Replies, last_output: LastOutput, repeat: Callable[[int], None]
    ) -> None:
        self._screen = screen
        self._replies = replies
        self._last_output = last_output
        self._repeat = repeat

    def action(self, token: str) -> Action:
        """It depends on the token alone, so the caller may keep it for the next time."""
        if match := _CSI.fullmatch(token):
            return self._command(match[1] + match[3], match[2])
        if token.startswith("\x1b]"):
            return self._system_command(token[2:])
        if token[:2] in ("\x1b(", "\x1b)") and len(token) == 3:
            return partial(self._screen.define_charset, token[2], token[1])
        name = _ESCAPES.get(token[1:]) if token[0] == "\x1b" else _CONTROLS.get(token)
        return getattr(self._screen, name) if name else ignore

    def _command(self, key: str, parameters: str) -> Action:
        if key == "m":
            return partial(self._screen.restyle, *parse_sgr(parameters))
        if ":" in parameters:
            return ignore
        numbers = [min(int(number or 0), _LARGEST_NUMBER) for number in parameters.split(";")]
        if key in ("?h", "?l"):
            return partial(self._switch, [modes.private(number) for number in numbers], key == "?h")
        if key in ("h", "l"):
            return partial(self._switch, [number for number in numbers if number < modes.private(1)], key == "h")
        if key == "b":
            return partial(self._repeat, numbers[0] or 1)
        arguments = numbers[: _PARAMETER_COUNTS.get(key, 1)]
        if key in _COMMANDS:
            return partial(getattr(self._screen, _COMMANDS[key]), *arguments)
        if key in _QUESTIONS:
            return partial(getattr(self._replies, _QUESTIONS[key]), *arguments)
        return ignore

    def _switch(self, chosen: list[int], on: bool) -> None:
        for mode in chosen:
            self._screen.switch_mode(mode, on)

    def _system_command(self, body: str) -> Action:
        if body.endswith(("\x18", "\x1a")):  # cancelled
            return ignore
        code, _, argument = body.removesuffix("\a").partition(";")
        if code in ("0", "2"):
            return partial(self._screen.set_title, argument)
        if code in ("10", "11", "12") and argument == "?":
            return partial(self._replies.colour, code, "\a" if body.endswith("\a") else "\x1b\\")
        if code == "133":
            return partial(self._last_output.shell_mark, argument[:1])
        return ignore

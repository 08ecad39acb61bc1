"""Keys, pastes, the mouse and focus as the bytes that the program has asked for with its modes."""

import re
from collections.abc import Set
from enum import Enum, auto

from signoff.terminal import modes

PASTE_START, PASTE_END = b"\x1b[200~", b"\x1b[201~"
NO_BUTTON, WHEEL_UP, WHEEL_DOWN = 3, 64, 65
CTRL = 16

_CURSOR_KEY = re.compile(rb"\x1b\[([A-FH])")
# These would make the terminal driver signal, stop or edit in the middle of a paste.
_UNSAFE_IN_PASTE = b"\x00\x03\x04\x08\x0f\x11\x12\x13\x15\x16\x17\x19\x1a\x1c\x7f"
_PASTED_BYTES = bytes.maketrans(b"\n" + _UNSAFE_IN_PASTE, b"\r" + b" " * len(_UNSAFE_IN_PASTE))
_MOTION = 32
_LEGACY_OFFSET = 32


class MouseAction(Enum):
    PRESS = auto()
    RELEASE = auto()
    MOVE = auto()


def encode_key(legacy: bytes, mode: Set[int]) -> bytes:
    """`legacy` is what an xterm sends for the key with every mode off."""
    if modes.APPLICATION_CURSOR in mode and (match := _CURSOR_KEY.fullmatch(legacy)):
        return b"\x1bO" + match[1]
    return b"\r\n" if legacy == b"\r" and modes.NEW_LINE in mode else legacy


def encode_paste(text: str, mode: Set[int]) -> bytes:
    data = (text.replace("\r\n", "\r") if "\n" in text else text).encode(errors="replace").translate(_PASTED_BYTES)
    if b"\x1b" in data:
        # A blank, not nothing: the two halves around a removed marker could form another.
        data = data.replace(PASTE_START, b" ").replace(PASTE_END, b" ")
    if modes.BRACKETED_PASTE in mode:
        return b"".join((PASTE_START, data, PASTE_END))
    return data.replace(b"\x1b", "␛".encode())  # without brackets, ESC would be a key


def encode_focus(focused: bool, mode: Set[int]) -> bytes:
    if modes.FOCUS_REPORTS not in mode:
        return b""
    return b"\x1b[I" if focused else b"\x1b[O"


def tracks_mouse(mode: Set[int]) -> bool:
    return not modes.MOUSE_TRACKING.isdisjoint(mode)


def encode_mouse(action: MouseAction, button: int, modifiers: int, x: int, y: int, mode: Set[int]) -> bytes:
    """Buttons and cells count from 0. Empty if the program has not asked for this kind of event."""
    if not _wanted(action, button, mode):
        return b""
    extra = (0 if modes.MOUSE_PRESSES in mode else modifiers) | (_MOTION if action is MouseAction.MOVE else 0)
    released = action is MouseAction.RELEASE
    if modes.SGR_MOUSE in mode:
        return f"\x1b[<{button | extra};{x + 1};{y + 1}{'m' if released else 'M'}".encode()
    numbers = ((NO_BUTTON if released else button) | extra, x + 1, y + 1)
    return b"\x1b[M" + bytes(min(_LEGACY_OFFSET + number, 255) for number in numbers)


def _wanted(action: MouseAction, button: int, mode: Set[int]) -> bool:
    if action is MouseAction.MOVE:
        return modes.MOUSE_MOVES in mode or (modes.MOUSE_DRAGS in mode and button != NO_BUTTON)
    return tracks_mouse(mode) and (action is MouseAction.PRESS or modes.MOUSE_PRESSES not in mode)

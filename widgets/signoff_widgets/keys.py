"""Input events as the terminal sent them, and the way back from a key to the bytes that a program expects."""

from textual import events
from textual.keys import REPLACED_KEYS, key_to_character
from textual.message import Message

from signoff.core.mentions import Source

PASTE_LIMIT = 10 * 1024 * 1024

_LETTER_KEYS = {"up": "A", "down": "B", "right": "C", "left": "D", "kp_begin": "E", "end": "F", "home": "H"}
_FIRST_FUNCTION_KEYS = {"f1": "P", "f2": "Q", "f3": "R", "f4": "S"}
_NUMBERED_KEYS = {"insert": 2, "delete": 3, "pageup": 5, "pagedown": 6, "menu": 29} | {
    f"f{key}": number for key, number in enumerate((15, 17, 18, 19, 20, 21, 23, 24), 5)
}
_CONTROL_KEYS = {"enter": "\r", "tab": "\t", "escape": "\x1b", "backspace": "\x7f"}
_WITH_CTRL = {chr(code): chr(code & 0x1F) for code in range(ord("@"), ord("~") + 1)} | dict(
    zip(" 2345678/-?\x7f", "\x00\x00\x1b\x1c\x1d\x1e\x1f\x7f\x1f\x1f\x7f\x08", strict=True)
)
_LABELS = {"escape": "Esc", "pageup": "PgUp", "pagedown": "PgDn", "left": "←", "right": "→", "up": "↑", "down": "↓"}
_MODIFIER_BITS = {"shift": 1, "alt": 2, "ctrl": 4}


class TerminalKey(events.Key):
    """A key with the bytes that it came as. With Alt or Ctrl held, `character` is never printable."""

    __slots__ = ["amid_text", "raw", "source"]

    def __init__(self, key: str, character: str | None, raw: bytes) -> None:
        super().__init__(key, character)
        self.raw = raw
        self.amid_text = False
        """It came at the same instant as other text, as in a paste that the terminal did not mark as one."""
        self.source = Source.TYPED
        """As far as the text that came with it tells."""

    def copy(self) -> "TerminalKey":
        return TerminalKey(self.key, self.character, self.raw)


# Textual names a handler after the event's class, and this one must still reach `on_key`.
TerminalKey.handler_name = events.Key.handler_name


class PasteTooLong(Message):
    """A paste of more than `PASTE_LIMIT` bytes arrived, and all of it was dropped."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size


def typed_text(event: events.Key) -> str | None:
    """The text that a key types. Unlike `is_printable`, this takes the joiners and wide spaces of an input method."""
    text = event.character
    if not text or text < " " or "\x7f" <= text < "\xa0":
        return None
    return text if set(event.key.split("+")[:-1]) <= {"shift", ""} else None


def key_label(key: str, *, short: bool = True) -> str:
    """Textual's name for a key, or for two in a row, as the user reads it: "ctrl+d" is "^D", or in full "Ctrl+D"."""

    def one(press: str) -> str:
        if len(press) == 1:
            return press
        text = "+".join(_LABELS.get(part, part.capitalize()) for part in press.split("+"))
        return text.replace("Ctrl+", "^") if short and len(press) == len("ctrl+x") else text

    return " ".join(map(one, key.split(" ")))


def legacy_bytes(event: events.Key) -> bytes | None:
    """What an xterm in normal cursor mode sends for this key; None if it sends nothing."""
    if isinstance(event, TerminalKey) and (len(event.raw) < 3 or not event.raw.startswith((b"\x1b[", b"\x1bO"))):
        return event.raw
    if text := typed_text(event):
        return text.encode()
    *modifiers, name = event.key.split("+")
    if not _MODIFIER_BITS.keys() >= set(modifiers):
        return None
    sequence = _function_key(name, set(modifiers)) or _character_key(name, set(modifiers))
    return sequence.encode() if sequence else None


def _function_key(name: str, modifiers: set[str]) -> str | None:
    if name[:1] == "f" and name[1:].isdecimal() and 12 < int(name[1:]) <= 24:
        name, modifiers = f"f{int(name[1:]) - 12}", modifiers | {"shift"}
    code = 1 + sum(_MODIFIER_BITS[modifier] for modifier in modifiers)
    if number := _NUMBERED_KEYS.get(name):
        return f"\x1b[{number};{code}~" if modifiers else f"\x1b[{number}~"
    if letter := _LETTER_KEYS.get(name) or _FIRST_FUNCTION_KEYS.get(name):
        if modifiers:
            return f"\x1b[1;{code}{letter}"
        return f"\x1b[{letter}" if name in _LETTER_KEYS else f"\x1bO{letter}"
    return "\x1b[Z" if name == "tab" and "shift" in modifiers else None


def _character_key(name: str, modifiers: set[str]) -> str | None:
    character = _CONTROL_KEYS.get(name) or key_to_character(REPLACED_KEYS.get(name, name))
    if character is None:
        return None
    if "shift" in modifiers:
        character = character.upper()
    if "ctrl" in modifiers:
        character = _WITH_CTRL.get(character, character)
    return "\x1b" + character if "alt" in modifiers else character

"""Names a key from its bytes, as Textual would: plain, xterm, rxvt, modifyOtherKeys and kitty encodings."""

import re

from signoff.tui.textual_private import ANSI_SEQUENCES_KEYS, FUNCTIONAL_KEYS, MODIFIER_FUNCTIONAL_KEYS, character_to_key
from signoff_widgets.keys import TerminalKey

_SHIFT, _ALT, _CTRL, _LOCKS = 1, 2, 4, 64 | 128
_MODIFIERS = {"alt": _ALT, "ctrl": _CTRL, "hyper": 16, "meta": 32, "shift": _SHIFT, "super": 8}
_EXTENDED = re.compile(
    r"\x1b\[(?P<codes>[\d:]*)(?:;(?P<modifiers>\d*)(?::(?P<event>\d))?(?:;(?P<text>[\d:]*))?)?(?P<final>[u~A-FHP-S])"
)
_RELEASE = "3"
_KEYPAD = {str(digit): str(digit) for digit in range(10)} | dict(
    zip(("decimal", "divide", "multiply", "subtract", "add", "equal", "separator"), "./*-+=,", strict=True)
)
_APPLICATION_KEYPAD = dict(zip("jklmnopqrstuvwxyXM", "*+,-./0123456789=\r", strict=True))
"""What follows ESC O when a program has left the keypad in that mode."""
_SILENT = MODIFIER_FUNCTIONAL_KEYS | {"caps_lock", "num_lock", "scroll_lock"}
_CONTROLS = {"enter": "\r", "tab": "\t", "escape": "\x1b", "backspace": "\x7f"}
# Other terminals cannot tell these from the plain keys, and a key should mean the same in all.
_SAME_WITH_SHIFT = ("escape", "backspace")
_CTRL_TWINS = {"m": "\r", "i": "\t", "[": "\x1b", "h": "\x08"}


def character_key(character: str, raw: bytes, modifiers: int = 0) -> TerminalKey:
    if modifiers == _CTRL and character in _CTRL_TWINS:
        character, modifiers = _CTRL_TWINS[character], 0
    if modifiers and character.isupper():
        character, modifiers = character.lower(), modifiers | _SHIFT
    name = _listed_name(character) or character_to_key(character)
    return TerminalKey(_joined(modifiers, name), None if modifiers else character, raw)


def alt_key(character: str, raw: bytes) -> TerminalKey:
    return character_key(character, raw, _ALT)


def sequence_keys(raw: bytes) -> list[TerminalKey]:
    """The keys of one whole escape sequence: none if it is unknown, several if it carries composed text."""
    sequence = raw.decode("ascii")
    if sequence.startswith("\x1bO") and (character := _APPLICATION_KEYPAD.get(sequence[2:])):
        return [character_key(character, raw)]
    if match := _EXTENDED.fullmatch(sequence):
        try:
            if (keys := _extended_keys(match, raw)) is not None:
                return keys
        except (ValueError, OverflowError):
            return []  # a number that is no character
    name = _listed_name(sequence)
    return [TerminalKey(name, None, raw)] if name else []


def _extended_keys(match: re.Match[str], raw: bytes) -> list[TerminalKey] | None:
    code, shifted, unlocalised = [*match["codes"].split(":"), "", ""][:3]
    final, text = match["final"], match["text"]
    modifiers = max(0, int(match["modifiers"] or 1) - 1) & ~_LOCKS
    if code == "27" and final == "~" and text:  # modifyOtherKeys
        code, shifted, final, text = text, text, "u", ""
    name = FUNCTIONAL_KEYS.get(f"{code or 1}{final}")
    if match["event"] == _RELEASE or name in _SILENT:
        return []
    if text and not modifiers & _CTRL and name not in _CONTROLS:
        return [character_key(character, character.encode()) for character in map(_character, text.split(":"))]
    if modifiers == _SHIFT and (name in _SAME_WITH_SHIFT or name in _KEYPAD):
        modifiers = 0
    if name in _KEYPAD:
        return [character_key(_KEYPAD[name], raw, modifiers)]
    if name:
        return [TerminalKey(_joined(modifiers, name), None if modifiers else _CONTROLS.get(name), raw)]
    if final != "u":
        return None
    character = _character(code)
    if modifiers & _CTRL and unlocalised and not character.isascii():
        character = _character(unlocalised)  # Ctrl+C on a Cyrillic layout
    elif modifiers & _SHIFT and character > " ":
        character, modifiers = _character(shifted) if shifted else character.upper()[0], modifiers & ~_SHIFT
    elif modifiers == _SHIFT and character in " \x08":
        character, modifiers = _character(shifted or code), 0
    return [character_key(character, raw, modifiers)]


def _character(number: str) -> str:
    """Raises ValueError for a surrogate."""
    return chr(int(number)).encode().decode()


def _listed_name(sequence: str) -> str | None:
    keys = ANSI_SEQUENCES_KEYS.get(sequence)
    return str(keys[0].value) if isinstance(keys, tuple) else None


def _joined(modifiers: int, name: str) -> str:
    return "+".join([*(word for word, bit in _MODIFIERS.items() if modifiers & bit), name])

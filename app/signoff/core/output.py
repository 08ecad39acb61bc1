"""A command's output as a terminal would leave it, line by line: its colours stay, and every other sequence goes."""

from signoff.core.patterns import lazy_pattern
from signoff.core.text import SEQUENCES, has_sequences, printable

COLOUR = lazy_pattern(r"\x1b\[([0-9;:]{0,100})m")
"""An SGR sequence, with its parameters."""

_RESETS = ("\x1b[0m", "\x1b[m")
_COLOUR_REACH, _MOST_COLOURS = 8000, 16
"""How far back the colours in force are looked for, and how many sequences are kept."""
_NOT_COLOUR = lazy_pattern(rf"(?=[\x07\x0e\x0f\x1b\x9b\x9d])(?!{COLOUR.pattern})(?:{SEQUENCES.pattern}|[\x07\x0e\x0f])")
# Progress bars go back to the first column with these, as well as with a carriage return.
_TO_FIRST_COLUMN = lazy_pattern(r"\x1b\[(?:[01]?G|2K|\d{3,}D)")
_PIECES = lazy_pattern(r"\x1b\[[0-9;:]*m|.")
_MOST_BLANK_LINES = 40
_LEAST_SHARE = 500


def settled(text: str) -> str:
    """Each line in its last state. The only sequences left match `COLOUR`; the rest still needs `printable`."""
    if has_sequences(text) or any(control in text for control in "\x07\x0e\x0f"):
        text = _NOT_COLOUR.sub("", _TO_FIRST_COLUMN.sub("\r", text))
    if "\r" not in text and "\b" not in text:
        return text
    lines = text.replace("\r\n", "\n").split("\n")
    return "\n".join([_last_state(line) if "\r" in line or "\b" in line else line for line in lines])


def uncoloured(text: str) -> str:
    return COLOUR.sub("", text) if "\x1b" in text else text


def plain_output(text: str) -> str:
    """For a place that draws no colours."""
    return printable(uncoloured(settled(text)))


def colours_after(text: str) -> str:
    """The sequences of settled text that still hold at its end."""
    recent = text[-_COLOUR_REACH:]
    start = max(0, *map(recent.rfind, _RESETS))
    return "".join([colour[0] for colour in COLOUR.finditer(recent, start)][-_MOST_COLOURS:])


def last_lines(text: str, most: int, longest: int) -> list[str]:
    """Those that are not blank, settled and cut to `longest`. Each starts with the colours that hold there."""
    start = end = len(text.rstrip())
    for _ in range(most + _MOST_BLANK_LINES):
        start = max(0, text.rfind("\n", 0, start))
    colours, lines = colours_after(text[max(0, start - _COLOUR_REACH) : start]), []
    sources = text[start:end].split("\n")
    shares = max(2 * longest // len(sources), _LEAST_SHARE), 2 * longest
    short = (_shortened(line, shares[number >= len(sources) - most]) for number, line in enumerate(sources))
    for line in settled("\n".join(short)).split("\n"):
        if uncoloured(shown := settled(line[:longest])).strip():
            lines.append(colours + shown)
        colours = colours_after(colours + line)
    return lines[-most:]


def _shortened(line: str, room: int) -> str:
    """Without the states that a long line went through early on, and without the middle of a long last state."""
    if len(line) <= 2 * room:
        return line
    start = line.rfind("\r", 0, len(line) - room) + 1
    return line[start:] if len(line) - start <= 2 * room else line[start : start + room] + line[-room:]


def _last_state(line: str) -> str:
    end = len(line)
    start = line.rfind("\r") + 1
    while start and not uncoloured(line[start:end]):
        end = start - 1
        start = line.rfind("\r", 0, end) + 1
    shown = line[start:end]
    return colours_after(line[:start]) + (_backspaced(shown) if "\b" in shown else shown) + colours_after(line[end:])


def _backspaced(line: str) -> str:
    """A spinner or an overstrike goes back one character at a time."""
    kept: list[str] = []
    characters: list[int] = []
    for piece in _PIECES.findall(line):
        if piece != "\b":
            characters += [len(kept)] * (len(piece) == 1)
            kept.append(piece)
        elif characters:
            kept[characters.pop()] = ""
    return "".join(kept)

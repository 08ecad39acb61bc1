"""A cell's style is one 64-bit integer, so that no output can create style objects without bound.

From the lowest bit: the foreground (25 bits), the background (25 bits), the flags. A colour is 0 for the default,
1 + n for entry n of the palette, or `TRUE_COLOUR | 0xRRGGBB`.
"""

import struct
from collections.abc import Iterator
from itertools import islice

TRUE_COLOUR = 1 << 24
BACKGROUND_SHIFT = 25
FOREGROUND = (1 << BACKGROUND_SHIFT) - 1
BACKGROUND = FOREGROUND << BACKGROUND_SHIFT
BOLD, DIM, ITALIC, UNDERLINE, DOUBLE_UNDERLINE, BLINK, REVERSE, CONCEAL, STRIKE, OVERLINE = (
    1 << bit for bit in range(50, 60)
)

pack = struct.Struct("Q").pack
STYLE_BYTES = 8
PLAIN = pack(0)

_EVERYTHING = (1 << 60) - 1
_UNDERLINES = UNDERLINE | DOUBLE_UNDERLINE
_COLOUR_SHIFTS = {38: 0, 48: BACKGROUND_SHIFT}
_UNDERLINE_COLOUR = 58

# SGR code: the bits that it clears, and those that it sets.
# fmt: off
_EFFECTS = {
    0: (_EVERYTHING, 0), 1: (0, BOLD), 2: (0, DIM), 3: (0, ITALIC), 4: (_UNDERLINES, UNDERLINE), 5: (0, BLINK),
    6: (0, BLINK), 7: (0, REVERSE), 8: (0, CONCEAL), 9: (0, STRIKE), 21: (_UNDERLINES, DOUBLE_UNDERLINE),
    22: (BOLD | DIM, 0), 23: (ITALIC, 0), 24: (_UNDERLINES, 0), 25: (BLINK, 0), 27: (REVERSE, 0), 28: (CONCEAL, 0),
    29: (STRIKE, 0), 39: (FOREGROUND, 0), 49: (BACKGROUND, 0), 53: (0, OVERLINE), 55: (OVERLINE, 0),
    **{30 + n: (FOREGROUND, 1 + n) for n in range(8)},
    **{90 + n: (FOREGROUND, 9 + n) for n in range(8)},
    **{40 + n: (BACKGROUND, 1 + n << BACKGROUND_SHIFT) for n in range(8)},
    **{100 + n: (BACKGROUND, 9 + n << BACKGROUND_SHIFT) for n in range(8)},
}
# fmt: on


def parse_sgr(parameters: str) -> tuple[int, int]:
    """Digits, colons and semicolons as two masks: the new style is `style & keep | add`."""
    keep, add = _EVERYTHING, 0
    fields = iter(parameters.split(";"))
    for field in fields:
        clear, bits = _effect(field, fields)
        keep &= ~clear
        add = add & ~clear | bits
    return keep, add


def _effect(field: str, following: Iterator[str]) -> tuple[int, int]:
    code, *details = (int(part or 0) for part in field.split(":"))
    if code in _COLOUR_SHIFTS or code == _UNDERLINE_COLOUR:
        if details[:1] == [2] and len(details) > 4:
            del details[1]  # the colour space, which only the colon form has
        colour = _colour(iter(details) if details else (int(part.partition(":")[0] or 0) for part in following))
        if colour is None or code == _UNDERLINE_COLOUR:
            return 0, 0
        return FOREGROUND << _COLOUR_SHIFTS[code], colour << _COLOUR_SHIFTS[code]
    if code == 4 and details:
        code = {0: 24, 2: 21}.get(details[0], 4)
    return _EFFECTS.get(code, (0, 0))


def _colour(numbers: Iterator[int]) -> int | None:
    length = {5: 1, 2: 3}.get(next(numbers, 0), 0)
    values = list(islice(numbers, length))
    if not values or len(values) < length or max(values) > 255:
        return None
    return 1 + values[0] if length == 1 else TRUE_COLOUR | int.from_bytes(values)

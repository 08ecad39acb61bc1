"""Turns text into cells in one pass. Widths are Rich's, so that the emulator and the screen agree on them."""

from rich.cells import get_character_cell_size

from signoff.core.text import printable

FILLER = "\0"
"""Stands in the second cell of a wide character."""
ATTACH = "\1"
"""Comes before a character of no width, which belongs to the cell on its left."""
JOINER = "\u200d"
EMOJI_SELECTOR = "\ufe0f"

_REMEMBERED = 16_384


class _Cells(dict[int, str]):
    def __missing__(self, code: int) -> str:
        if len(self) >= _REMEMBERED:
            self.clear()
        character = chr(code)
        if printable(character) != character or character in "\u2028\u2029":
            cells = ""  # the outer terminal would act on it
        else:
            cells = (ATTACH + character, character, character + FILLER)[get_character_cell_size(character)]
        self[code] = cells
        return cells


CELLS = _Cells()
"""A table for `str.translate`."""

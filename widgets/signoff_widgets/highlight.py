"""Colours code by its language."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from rich.segment import Segment
from rich.style import Style

from signoff_widgets.lexers import lexer_for
from signoff_widgets.palette import Palette

if TYPE_CHECKING:
    from pygments.lexer import Lexer

LONGEST_LINE = 500
"""A longer line is left plain: lexers are slow on minified code, and some are quadratic."""
MOST_CHARACTERS = 12_000
"""What one call colours. Hand over a page at a time, and only the pages in view."""


def highlight(code: str | Sequence[str], language: str | None, palette: Palette) -> list[list[Segment]]:
    """The pieces of each line, which add up to exactly that line. They set no background.

    A string is split at LF; the lines of a sequence have no line end. An unknown language gives plain pieces.
    """
    lines = code.split("\n") if isinstance(code, str) else code
    plain = _style_of(("Text",), palette)
    result = [[Segment(line, plain)] if line else [] for line in lines]
    if language and (lexer := lexer_for(language)):
        chosen, size = [], 0
        for line in lines:
            chosen.append(line if len(line) <= LONGEST_LINE and "\n" not in line else "")
            if (size := size + len(chosen[-1]) + 1) > MOST_CHARACTERS:
                break
        for index, pieces in enumerate(_lex(lexer, "\n".join(chosen) + "\n", palette)[: len(chosen)]):
            # A few lexers drop or add characters, and the text matters more than its colours.
            if "".join([piece[0] for piece in pieces]) == lines[index]:
                result[index] = pieces
    return result


def _lex(lexer: "Lexer", code: str, palette: Palette) -> list[list[Segment]]:
    styles = _known_styles(palette)
    lines: list[list[Segment]] = [[]]
    for _, kind, value in lexer.get_tokens_unprocessed(code):
        style = styles.get(kind) or styles.setdefault(kind, _style_of(tuple(kind), palette))
        for number, text in enumerate(value.split("\n")):
            if number:
                lines.append([])
            row = lines[-1]
            if row and (row[-1][1] is style or text == " "):
                row[-1] = Segment(row[-1][0] + text, row[-1][1])
            elif text:
                row.append(Segment(text, style))
    return lines


@cache
def _known_styles(palette: Palette) -> dict[Any, Style]:
    return {}


def _style_of(kind: tuple[str, ...], palette: Palette) -> Style:
    match kind:
        case ("Comment", "Preproc", *_) | ("Keyword", *_) | ("Operator", "Word") | ("Name", "Tag"):
            colour = palette.keyword
        case ("Comment", *_) | ("Generic", "Prompt"):
            colour = palette.muted
        case ("Literal", "Number", *_) | ("Name", "Constant" | "Decorator" | "Variable" | "Attribute", *_):
            colour = palette.number
        case ("Literal", *_):
            colour = palette.string
        case ("Name", "Function" | "Class" | "Builtin" | "Exception", *_) | ("Generic", "Heading" | "Subheading"):
            colour = palette.function
        case ("Generic", "Inserted"):
            colour = palette.good
        case ("Generic", "Deleted" | "Error"):
            colour = palette.bad
        case _:
            colour = palette.text
    return _coloured(colour)


@cache
def _coloured(colour: str) -> Style:
    return Style(color=colour)

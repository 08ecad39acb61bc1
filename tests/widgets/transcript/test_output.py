"""The colours of a command's output."""

import pytest

from signoff_widgets.drawing.styles import styles_of
from signoff_widgets.palette import DARK, LIGHT, TERMINAL
from signoff_widgets.transcript.tool_parts import tool_parts
from tests.widgets.transcript.stage import staged
from tests.widgets.transcript.test_blocks import drawn, tool


def pieces(output, palette=DARK, unfolded=False):
    parts = tool_parts(tool(output=output), unfolded)[1 + unfolded :]
    return [piece for part in parts for line in part.lines(styles_of(palette), 80) for piece in line.pieces]


def styles(output, **options):
    return {piece.text: piece.style for piece in pieces(output, **options)}


@pytest.mark.parametrize("unfolded", [False, True])
@pytest.mark.parametrize(("palette", "red"), [(DARK, DARK.bad), (LIGHT, LIGHT.bad), (TERMINAL, "color(1)")])
def test_colours_are_drawn_in_the_theme_and_nothing_else_of_any_sequence(palette, red, unfolded):
    output = "\x1b]0;title\x07\x1b[?25l\x1b[1;31m1 failed\x1b(B\x1b[m, \x1b]8;;http://a\x1b\\ok\x1b]8;;\x1b\\\x1b[2A"
    found = styles(output, palette=palette, unfolded=unfolded)
    assert list(found) == ["1 failed", ", ok"]
    assert (found["1 failed"].color.name, found["1 failed"].bold, found[", ok"].bold) == (red, True, None)


def test_output_cannot_hide_its_text_or_make_it_blink():
    found = styles("\x1b[8;5;1mconcealed\x1b[0;38;2;20;22;27mas the page\x1b[38;2;255;128;0morange")
    assert not (found["concealed"].conceal or found["concealed"].blink)
    assert [found[text].color.name for text in ("as the page", "orange")] == [DARK.text, "#ff8000"]


def test_a_colour_holds_across_pages_and_a_huge_line_loses_nothing():
    assert styles("\x1b[32m" + "line\n" * 5000 + "last", unfolded=True)["last"].color.name == DARK.good
    huge = pieces("\x1b[31ma\x1b[38;5;208mb" * 3000, unfolded=True)
    assert "".join(piece.text for piece in huge) == "ab" * 3000


def test_a_huge_line_takes_one_row_under_its_command():
    _, first, last = drawn(tool(output="x" * 900_000 + "\n" + "1%\r" * 30_000 + "done"))
    assert first.endswith("xx…") and last == "│ done"


async def test_search_and_selection_go_by_the_text_without_its_colours():
    async with staged(tool(output="\x1b[31m1\x1b[0m failed\n" + "more\n" * 9)) as app:
        assert await app.search("1 failed") == 1
        x, y = app.find("1 failed")
        await app.drag((x, y), (79, y))
        assert app.view.selected_text() == "1 failed"

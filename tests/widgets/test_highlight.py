import pytest
from hypothesis import given
from hypothesis import strategies as st

from signoff_widgets.drawing.wrapping import text_of
from signoff_widgets.highlight import LONGEST_LINE, highlight
from signoff_widgets.lexers import language_of
from signoff_widgets.palette import DARK


def colours(pieces):
    return {piece.text.strip(): piece.style.color.name for piece in pieces}


@given(st.text("ab \t\n\r\"'#/*{}$你\ufeff"), st.sampled_from(["python", "js", "console", "yaml", "nonsense", ""]))
def test_the_pieces_add_up_to_the_code(code, language):
    assert [text_of(line) for line in highlight(code, language, DARK)] == code.split("\n")


def test_a_string_keeps_its_colour_over_lines():
    first, second = highlight(['return """a', 'b"""'], "py", DARK)
    assert colours(first)["return"] == DARK.keyword
    assert colours(second) == {'b"""': DARK.string}


def test_a_huge_line_stays_plain_and_its_neighbours_do_not():
    huge, small = highlight(["1+" * LONGEST_LINE, "1"], "python", DARK)
    assert list(colours(huge).values()) == [DARK.text]
    assert colours(small) == {"1": DARK.number}


@pytest.mark.parametrize(
    ("path", "language"),
    [("a/b.py", "python"), ("x.TS", "typescript"), ("src/Makefile", "make"), ("a.h", "c"), ("v1.2/notes", "")],
)
def test_the_language_comes_from_the_file_name(path, language):
    assert language_of(path) == language

from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from signoff_widgets.drawing.wrapping import Breaks, cut, expand_tabs, row_spans, text_of, wrap_words

FAMILY, FLAG, HEART = "👨‍👩‍👧", "🇩🇪", "❤️"
lines = st.lists(st.sampled_from(["a", "word", " ", "  ", "\t", "你", "e\u0301", FAMILY, FLAG, HEART, "👍🏽"])).map(
    "".join
)
widths = st.integers(4, 30)


def wrap_cells(line, width):
    pieces = [Segment(line)] if isinstance(line, str) else line
    return [expand_tabs(row) for row in cut(pieces, row_spans(text_of(pieces), width, Breaks.ANYWHERE))]


def texts(rows):
    return [text_of(row) for row in rows]


@given(lines, widths)
def test_code_loses_no_character_and_every_row_fits(line, width):
    assert "".join(line[start:end] for start, end in row_spans(line, width, Breaks.ANYWHERE)) == line
    assert all(cell_len(row) <= width for row in texts(wrap_cells(line, width)))


@given(lines, widths)
def test_prose_loses_only_spaces_and_every_row_fits(line, width):
    rows = texts(wrap_words(line, width))
    assert "".join("".join(rows).split()) == "".join(line.split())
    assert all(cell_len(row) <= width for row in rows)


def test_prose_breaks_between_words_and_inside_one_only_if_it_must():
    assert texts(wrap_words("one two three unbreakable", 7)) == ["one two", "three", "unbreak", "able"]


def test_chinese_fills_its_rows_without_spaces():
    assert texts(wrap_words("a 你好世界你好", 7)) == ["a 你好", "世界你", "好"]


def test_an_emoji_sequence_is_never_cut():
    assert texts(wrap_cells(FAMILY + FLAG + FLAG + HEART, 3)) == [FAMILY, FLAG, FLAG, HEART]


def test_tabs_reach_the_next_stop():
    assert texts(wrap_cells("\ta\t你\tb", 40)) == ["    a   你  b"]


def test_styles_follow_their_text_over_a_break():
    bold = Style(bold=True)
    assert wrap_cells([Segment("ab"), Segment("cde", bold)], 3) == [
        [Segment("ab"), Segment("c", bold)],
        [Segment("de", bold)],
    ]

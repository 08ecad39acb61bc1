from hypothesis import given
from hypothesis import strategies as st

from signoff_widgets.dialogs.rows import Row, RowList, filtered
from signoff_widgets.drawing.styles import styles_of
from signoff_widgets.palette import DARK

SHAPES = st.tuples(st.sampled_from(["", "A", "B"]), st.sampled_from(["", "word " * 12]), st.booleans())


@given(st.lists(SHAPES, max_size=15), st.lists(st.integers(-6, 6), max_size=8), st.integers(2, 10))
def test_the_cursor_is_always_on_an_enabled_row_in_view(shapes, moves, height):
    rows = [Row(str(n), f"<{n}>", group=group, note=note, enabled=on) for n, (group, note, on) in enumerate(shapes)]
    listing = RowList()
    listing.show(rows, "")
    for steps in moves:
        listing.move(steps)
        lines = [line.text for line in listing.draw(40, height, styles_of(DARK))]
        assert len(lines) <= height
        assert (listing.current is not None) == any(row.enabled for row in rows)
        if listing.current:
            assert [line.split() for line in lines if "›" in line] == [["›", listing.current.label]]


def test_disabled_rows_at_either_end_can_be_seen():
    listing = RowList()
    listing.show([Row(str(n), f"<{n}>", enabled=1 < n < 28) for n in range(30)], "")
    for steps, label in ((99, "<29>"), (-99, "<0>")):
        listing.move(steps)
        assert any(label in line.text for line in listing.draw(40, 6, styles_of(DARK)))


def test_whole_words_anywhere_rank_above_a_scattered_match_and_problems_stay():
    rows = [Row("1", "OpenChat AI"), Row("2", "GPT", group="OpenAI"), Row("3", "Other"), Row("4", "x", problem=True)]
    assert [row.key for row in filtered(rows, "openai")] == ["4", "2", "1"]


def test_the_words_searched_for_stand_out_in_a_note():
    listing = RowList()
    listing.show([Row("1", "Title", note="Tax in C++, and taxes")], "tax c++")
    note = listing.draw(40, 4, styles_of(DARK))[1]
    assert note.text.strip() == "Tax in C++, and taxes"
    assert [segment.text for segment in note if segment.style and segment.style.underline] == ["Tax", "C++", "tax"]

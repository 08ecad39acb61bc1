import pytest
from hypothesis import given
from hypothesis import strategies as st

from signoff.core.diffs import FileDiff, compare
from signoff.core.text import reveal
from signoff.core.tools import ChangeKind
from signoff_widgets.diff import code
from signoff_widgets.diff.lines import diff_lines
from signoff_widgets.palette import DARK, PALETTES

TEXTS = st.text('ab ("\t\n\n\r\x1b\u200b\u0301你', max_size=120)


def edit(old, new, path="f.py"):
    return FileDiff(path, ChangeKind.EDIT, compare(old, new))


def drawn(*diffs, width=60, **options):
    return [line.text.rstrip() for line in diff_lines(diffs, width, DARK, **options)]


@given(TEXTS, TEXTS, st.integers(24, 50), st.booleans(), st.sampled_from(list(PALETTES.values())))
def test_every_line_fits_and_is_measured_as_it_is_drawn(old, new, width, side_by_side, palette):
    lines = diff_lines([edit(old, new)], width, palette, side_by_side=side_by_side)
    assert all(line.cell_length <= width and line.text.isprintable() for line in lines)
    assert sum(len(lines._draw(spot)) for spot in lines.spots) == len(lines)


@given(st.text("ab/  \x1b\u202e你", min_size=1, max_size=200), st.integers(16, 50))
def test_a_long_line_is_wrapped_and_never_cut(text, width):
    rows = drawn(edit("", text + "\n"), width=width, headings=False)
    assert "".join(row[4:] for row in rows).replace(" ", "") == reveal(text).replace(" ", "")


@given(st.lists(st.text("ab/", min_size=1, max_size=30), min_size=1, max_size=12), st.integers(16, 50))
def test_a_space_never_hides_at_the_end_of_a_row(words, width):
    rows = drawn(edit("", " ".join(words) + "\n"), width=width, headings=False)
    assert "".join(row[4:] for row in rows) == " ".join(words)


def test_removed_lines_have_their_old_number_and_the_rest_their_new():
    assert drawn(edit("a\nb\n", "x\ny\na\nc\n"), headings=False) == ["1 + x", "2 + y", "3   a", "2 - b", "4 + c"]


def test_side_by_side_puts_a_line_beside_its_replacement():
    rows = drawn(edit("a\nb\n", "a\nc\nd\n"), width=21, headings=False, side_by_side=True)
    assert rows == ["1   a     │1   a", "2 - b     │2 + c", "          │3 + d"]


@pytest.mark.parametrize("palette", PALETTES.values(), ids=PALETTES)
def test_changed_words_are_marked_by_more_than_colour(palette):
    diff = edit("total = net + tax\nold words\n", "# a note\ntotal = gross + tax\nrewritten entirely\n")
    lines = diff_lines([diff], 60, palette, headings=False)
    assert [piece.text for line in lines for piece in line if piece.style and piece.style.bold] == ["net", "gross"]


def test_headings_say_what_happens_to_each_file():
    text = "\n".join(
        drawn(
            FileDiff("new.py", ChangeKind.CREATE, compare("", "a\n")),
            FileDiff("old.png", ChangeKind.DELETE, note="binary file, 12 KB"),
            FileDiff("a.py", ChangeKind.RENAME, moved_to="b\n.py"),
        )
    )
    for part in ("new.py  new file  +1", "old.png  deleted", "binary file, 12 KB", "a.py → b\\n.py  renamed"):
        assert part in text


def test_crlf_is_said_once_but_a_changed_ending_or_a_stray_cr_shows():
    assert drawn(edit("a\r\n", "b\rc\r\n"), headings=False) == ["CRLF line endings", "1 - a", "1 + b\\rc"]
    assert drawn(edit("a\n", "a\r\n"), headings=False) == ["1 - a", "1 + a\\r"]


def test_a_missing_last_newline_is_marked_where_that_changes():
    assert drawn(edit("a\n", "a"), headings=False) == ["1 - a", "1 + a", "  \\ no newline at end of file"]
    assert drawn(edit("a", "b"), headings=False) == ["1 - a", "1 + b"]


def test_of_20000_lines_only_the_page_in_view_is_coloured(monkeypatch):
    coloured, highlight = [], code.highlight
    monkeypatch.setattr(code, "highlight", lambda lines, *rest: coloured.extend(lines) or highlight(lines, *rest))
    lines = diff_lines([edit("", "".join(f"x = {n}\n" for n in range(20_000)))], 80, DARK, headings=False)
    assert len(lines) == 20_000 and "x = 19999" in lines[-1].text
    assert 0 < len(coloured) <= 100

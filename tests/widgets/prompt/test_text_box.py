from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st
from textual.events import Key

from signoff.core.mentions import Source
from signoff.core.text import printable
from signoff_widgets.drawing.styles import styles_of
from signoff_widgets.palette import DARK
from signoff_widgets.prompt.draft import MARK, Chip, Draft
from signoff_widgets.prompt.layout import DraftLayout
from signoff_widgets.prompt.text_box import TextBox

FAMILY = "👨\u200d👩\u200d👧"


def edited(marked, keys, width=80):
    """The cursor is a bar in the text, before and after."""
    box = TextBox(Draft.of(marked.replace("|", "")))
    box.buffer.move(marked.index("|"))
    box.fit(width, 10)
    for key in keys.split():
        box.press(Key(key, " " if key == "space" else None))
    text, cursor = box.buffer.draft.text, box.buffer.cursor
    return f"{text[:cursor]}|{text[cursor:]}"


def drawn(text, width):
    box = TextBox(Draft.of(text))
    box.fit(width, 100)
    return [box.draw(row, styles_of(DARK)).text.rstrip() for row in box.rows]


@pytest.mark.parametrize(
    ("before", "keys", "after"),
    [
        ("a|", "ctrl+j b shift+enter c alt+enter", "a\nb\nc\n|"),
        ("one\ntw|o", "ctrl+a", "one\n|two"),
        ("o|ne\ntwo", "ctrl+e", "one|\ntwo"),
        ("see src/a.py |", "ctrl+w", "see |"),
        ("see src/a.py|", "alt+backspace", "see src/a.|"),
        ("one\ntw|o", "ctrl+u", "one\n|o"),
        ("one\n|two", "ctrl+u", "one|two"),
        ("o|ne\ntwo", "ctrl+k ctrl+k", "o|two"),
        ("|one, two", "alt+f ctrl+right alt+b", "one, |two"),
        ("|one two", "alt+d ctrl+d", "|two"),
        ("a b c|", "ctrl+w ctrl+w ctrl+a alt+y", "b c|a "),
        ("|", "backspace ctrl+w ctrl+u ctrl+k delete left up ctrl+z", "|"),
        ("|", "a b space c d ctrl+z", "ab |"),
        ("|", "a b space c d ctrl+z ctrl+underscore alt+z", "ab |"),
        ("one two|", "ctrl+shift+left x", "one x|"),
        ("one|", "shift+left shift+left left", "o|ne"),
        ("a\nb|", "shift+up backspace", "a|"),
        (f"a{FAMILY}|", "backspace", "a|"),
        ("🇩🇪🇫🇷|", "backspace", "🇩🇪|"),
        ("|e\u0301x", "right", "e\u0301|x"),
        ("long| line\nx\nlong line", "down down", "long line\nx\nlong| line"),
        ("abcd|\n你好吗", "down", "abcd\n你好|吗"),
        ("|", "ctrl+y ctrl+n alt+q f5", "|"),
    ],
)
def test_editing_keys(before, keys, after):
    assert edited(before, keys) == after


def test_up_moves_by_rows_of_the_screen():
    assert edited("first row second ro|w", "up", width=12) == "first row| second row"


def test_rows_end_between_words_beside_wide_characters_or_where_they_must():
    assert drawn("one two three four", 11) == ["one two", "three four"]
    assert drawn("ab 你好你好你好", 11) == ["ab 你好你", "好你好"]
    assert drawn("x" * 12, 11) == ["x" * 10, "xx"]


def test_hidden_characters_are_drawn_as_escapes_and_writing_as_it_is():
    assert drawn(f"\x1b]52;\x07\u202e\u200b{MARK}[/]{FAMILY}", 80) == [
        rf"\e]52;\x07\u{{202E}}\u{{200B}}\u{{FFFC}}[/]{FAMILY}"
    ]


TEXT = st.lists(st.sampled_from(["a", "word ", " ", "\n", "\t", "你", FAMILY, "\u0301", "\x1b", "\u200d", MARK]))
KEYS = ["left", "right", "up", "down", "home", "end", "backspace", "delete", "ctrl+w", "alt+d", "alt+y", "shift+up"]


@given(TEXT.map("".join), st.lists(st.sampled_from([*KEYS, "x", "\u0301", "chip"])), st.integers(11, 30))
def test_after_any_keys_rows_fit_the_cursor_shows_once_and_undo_gives_the_text_back(text, keys, width):
    box = TextBox(Draft.of(text))
    box.buffer.move(len(text))
    for key in keys:
        if key == "chip":
            box.buffer.insert(Draft.of(Chip.sized("pasted", "1\n2")))
        else:
            box.press(Key(key, None))
        box.fit(width, 3)
        lines = [box.draw(row, styles_of(DARK)) for row in box.rows]
        assert all(line.cell_length <= width and printable(line.text) == line.text for line in lines)
        assert sum(bool(segment.style.reverse) for line in lines for segment in line) == 1
    for _ in keys:
        box.buffer.press("ctrl+z")
    assert box.buffer.draft.expanded == text


def test_the_rows_of_a_very_long_line_cover_it_once():
    text = "word 你好 " * 3000
    assert "".join(drawn(text, 1000)).replace(" ", "") == text.replace(" ", "")


@given(st.text("ab \n", max_size=60))
def test_each_offset_is_in_one_row_wherever_long_lines_are_cut(text):
    layout = DraftLayout(Draft.of(text), 10)
    with patch("signoff_widgets.prompt.layout._BLOCK", 4):
        rows = layout.window(0, 0, 100)
        assert "".join(text[row.start : row.end] + "\n" * row.ends_line for row in rows) == text + "\n"
        for row in rows:
            assert {layout.row_at(offset) for offset in range(row.start, row.last_stop + 1)} == {row}


@given(st.lists(st.sampled_from(list(Source))), st.integers(0, 30), st.integers(0, 30))
def test_a_part_has_the_sources_of_its_own_signs(sources, start, length):
    draft = Draft.of("@." * len(sources), bytes(sources))
    assert draft.part(start, start + length).sources == bytes(sources[(start + 1) // 2 : (start + length + 1) // 2])

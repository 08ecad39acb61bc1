import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signoff.core.output import plain_output
from signoff.core.text import count, duration, has_hidden, head_and_tail, one_line, printable, reveal

ANY_TEXT = st.text(st.one_of(st.characters(), st.sampled_from("\x1b[]\r\n\t\x07\x9b\u202e\u200b\ud800m0;")))


@given(ANY_TEXT, st.sampled_from([printable, one_line, plain_output, reveal]))
def test_nothing_that_a_terminal_would_obey_gets_through(text, make_safe):
    shown = make_safe(text)
    assert not [c for c in shown if unicodedata.category(c) in ("Cc", "Cs") and c not in "\t\n"]
    assert "\u202e" not in shown


@given(ANY_TEXT)
def test_reveal_changes_a_text_exactly_when_it_hides_something(text):
    assert (reveal(text) != text) == has_hidden(text)
    assert not has_hidden(reveal(text))


@pytest.mark.parametrize(
    ("hidden", "shown"),
    [
        ("\r", "\\r"),
        ("\x1b", "\\e"),
        ("\xa0", "\\xa0"),
        ("\u200b", "\\u{200B}"),
        ("\u202e", "\\u{202E}"),
        ("\u3164", "\\u{3164}"),
        ("\u2065", "\\u{2065}"),
        ("\U000e0041", "\\u{E0041}"),
        ("\U000e0fff", "\\u{E0FFF}"),
    ],
)
def test_a_hidden_character_becomes_an_escape(hidden, shown):
    assert reveal(f"a{hidden}b") == f"a{shown}b"


def test_ordinary_text_in_any_script_is_left_alone():
    text = "naïve 你好 مرحبا ❤️ [b]\tVec<String>\n"
    assert reveal(text) == printable(text) == text


def test_a_title_is_one_line():
    assert one_line(" a\r\n\tb  c ") == "a b c"


@given(st.text("ab", max_size=30), st.integers(0, 30))
def test_head_and_tail_keeps_within_its_limit_and_counts_the_rest(text, limit):
    if len(text) <= limit:
        assert head_and_tail(text, limit) == text
        return
    head, notice, tail = head_and_tail(text, limit).split("\n")
    assert text.startswith(head) and text.endswith(tail) and len(head + tail) <= limit
    assert f" {len(text) - len(head + tail)} characters" in notice


def test_counts_and_durations_read_naturally():
    assert [count(1, "line"), count(1200, "line")] == ["1 line", "1,200 lines"]
    assert [duration(s) for s in (-1, 59.6, 61, 3725)] == ["0s", "1m 00s", "1m 01s", "1h 02m"]

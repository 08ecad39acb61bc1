import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signoff.core.output import last_lines, plain_output, settled, uncoloured

NOT_DRAWN = [
    *("\x1b[2J", "\x1b[H", "\x1b[3A", "\x1b[?25l", "\x1b[K", "\x1b[>4;2m", "\x1b[1 q", "\x9b2J"),
    "\x1b[" + "1" * 9000 + "m",
    *("\x1b]0;title\x07", "\x1b]8;;https://example.org\x1b\\", "\x1b]52;c;aGk=\x07", "\x9d0;title\x9c"),
    *("\x1bPq#0;2\x1b\\", "\x1b_Ga=T\x1b\\", "\x1b(B", "\x1b7", "\x1bc", "\x1b=", "\x07", "\x0f"),
]  # fmt: skip
WORDS = st.sampled_from(["a", "1m", "[", " ", "\n", "你", "\x1b[31m", "\x1b[0m", "\x1b[38;2;1;2;3m"])


@settings(derandomize=True)
@given(st.lists(st.tuples(WORDS, st.sampled_from(["", *NOT_DRAWN]))))
def test_text_and_colours_stay_and_every_other_sequence_goes_whole(pieces):
    assert settled("".join(word + other for word, other in pieces)) == "".join(word for word, _ in pieces)


@settings(derandomize=True)
@given(st.text("\x1b[]0;1m\r\n\b\x07\\Ga"))
def test_no_escape_is_left_but_a_colour(text):
    assert not set(uncoloured(settled(text))) & set("\x1b\r\b\x07")


@pytest.mark.parametrize(
    ("output", "shown"),
    [
        ("\x1b[31mred\x1b[0m\r\n10%\r100%\r\n", "red\n100%\n"),
        ("10%\r100%\r\x1b[0m", "100%"),
        ("10%\x1b[2K\x1b[1G50%\x1b[1000Ddone", "done"),
        ("wait |\b/\b-\bok", "wait ok"),
        ("\b\bb\bbo\bo", "bo"),
        ("\x1b]0;a title that never ends\nnext", "\nnext"),
        ("cut short \x1b[3", "cut short "),
        ("\x00\u202e", "\\x00\\u{202E}"),
    ],
)
def test_a_line_is_shown_in_its_last_state(output, shown):
    assert plain_output(output) == shown


def test_the_last_lines_carry_the_colours_that_were_set_before_them():
    assert last_lines("\x1b[31mone\ntwo\n\n10%\x1b[1m\r99%\x1b[0m\nend\n\n", 3, 100) == [
        "\x1b[31mtwo",
        "\x1b[31m\x1b[1m99%\x1b[0m",
        "\x1b[0mend",
    ]


def test_a_huge_line_is_cut_and_never_inside_a_sequence():
    assert last_lines("first\n" + "\x1b[31mab" * 100_000, 2, 10) == ["first", "\x1b[31mab"]

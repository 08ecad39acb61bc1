import pytest

from signoff.terminal import modes, style
from signoff.terminal.emulator import Emulator
from signoff.terminal.parser import LONGEST_SEQUENCE
from signoff.terminal.row import text_of

RED, GREEN = 2, 3


def fed(text, columns=20, rows=5, **options):
    emulator = Emulator(columns, rows, **options)
    emulator.feed(text.encode())
    return emulator


def style_at(emulator, x, y=0):
    return next(found for start, end, found in emulator.screen.rows[y].runs() if start <= x < end)


def everything(emulator):
    return text_of(emulator.screen.scrollback.last(10**9) + emulator.screen.rows).rstrip("\n")


@pytest.mark.parametrize(
    "sequence",
    [
        *("\x1b[?4m", "\x1b[>4;2m", "\x1b[?1000r", "\x1b[3K", "\x1b[4J", "\x1b[<u", "\x1b[=1;1u", "\x1b[=c", "\x1b[!p"),
        *("\x1b[" + "9" * 5000 + "C", "\x1b[1:2C", "\x1b[1?2h", "\x1b[12\x18", "\x1b[58;2;1;5;7m", "\x1b[58:5:1m"),
        *("\x1bP+q544e\x1b\\", "\x1b_Gi=1;AAAA\x1b\\", "\x1b^private\x1b\\", "\x1b]22;pointer\a", "\x1b]0;title\x18"),
        *("\x1b]8;;https://example.org\x1b\\", "\x1b]7;file:///tmp\a", "\x1b]52;c;aGk=\naGk=\a", "\x1b%G", "\x1b="),
        *("\x1b[38;2;300;0;0m", "\x1b[38;5m", "\x00\x01\x7f", "\x9b", "\u202e"),
    ],
    ids=lambda sequence: ascii(sequence[:20]),
)
def test_an_unknown_or_malformed_sequence_changes_nothing_and_what_follows_is_drawn(sequence):
    emulator = fed(f"a{sequence}b")
    assert (emulator.lines()[0], style_at(emulator, 1), emulator.screen.title) == ("ab", 0, "")


def test_a_title_without_its_terminator_ends_with_the_line():
    assert fed("\x1b]0;oops\r\nnext").lines()[:2] == ["", "next"]


@pytest.mark.parametrize("opening", [b"\x1b]0;", b"\x1bP", b"\x1b[", b"\x1b "])
def test_an_endless_sequence_holds_bounded_memory_and_can_be_cancelled(opening):
    emulator = Emulator(20, 5)
    emulator.feed(opening + b" " * 300_000)
    assert len(emulator.parser.unfinished) <= LONGEST_SEQUENCE + 1
    emulator.feed(b"\x18back")
    assert emulator.lines()[0] == "back"


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ("1;2;3;5;7;8;9;53", sum(1 << bit for bit in range(50, 60)) - style.UNDERLINE - style.DOUBLE_UNDERLINE),
        ("1;2;22;4", style.UNDERLINE),
        ("4:3", style.UNDERLINE),
        ("4;4:0", 0),
        ("21", style.DOUBLE_UNDERLINE),
        ("31;105", RED | 14 << style.BACKGROUND_SHIFT),
        ("38;5;200;1", 201 | style.BOLD),
        ("38;2;1;2;3", style.TRUE_COLOUR | 0x010203),
        ("38:2::1:2:3", style.TRUE_COLOUR | 0x010203),
        ("48:2:1:2:3", (style.TRUE_COLOUR | 0x010203) << style.BACKGROUND_SHIFT),
        ("1;31;;32", GREEN),
    ],
)
def test_styles(parameters, expected):
    assert style_at(fed(f"\x1b[{parameters}mx"), 0) == expected


def test_erasing_fills_with_the_background_alone():
    emulator = fed("\x1b[1;31;42m\x1b[2J")
    assert style_at(emulator, 19, 4) == GREEN << style.BACKGROUND_SHIFT


def test_erasing_to_the_end_of_a_full_row_keeps_its_last_character_as_coloured_grep_needs():
    assert fed("abcd\x1b[m\x1b[Kef", columns=4).lines()[:2] == ["abcd", "ef"]


@pytest.mark.parametrize(
    ("text", "cells"),
    [("漢字", 4), ("e\u0301", 1), ("👩‍👩‍👧", 2), ("👍🏽", 2), ("❤️", 2), ("🇫🇷", 2), ("ที่", 1), ("🏳️‍🌈", 2)],
)
def test_a_character_keeps_its_parts_and_takes_its_width(text, cells):
    emulator = fed(f"{text}|")
    assert (emulator.lines()[0], emulator.screen.cursor.x) == (f"{text}|", cells + 1)


def test_a_wide_character_wraps_whole_and_is_never_left_in_half():
    assert fed("abc漢", columns=4).lines()[:2] == ["abc", "漢"]
    assert fed("漢字\x1b[2Gx").lines()[0] == " x字"
    assert fed("漢字\x1b[3Gx|").lines()[0] == "漢x|"
    assert fed("漢字!\x1b[2G\x1b[2P").lines()[0] == "  !"


def test_line_drawing():
    assert fed("\x1b(0lqk+\x1b(Bq \x1b)0\x0ex\x0fx").lines()[0] == "┌─┐+q │x"


def test_the_alternate_screen_leaves_nothing_behind():
    emulator = fed("$ vim\r\n\x1b[?1049h" + "text\r\n" * 50 + "\x1b[?1049l$ ")
    assert everything(emulator) == "$ vim\n$"


def test_a_region_that_starts_at_the_top_scrolls_into_the_scrollback():
    assert everything(fed("\x1b[5Hfooter\x1b[1;2ra\r\nb\r\nc")) == "a\nb\nc\n\n\nfooter"


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("\x1b[c", "\x1b[?62;22c"),
        ("\x1b[>c", "\x1b[>1;10;0c"),
        ("\x1b[>q", "\x1bP>|signoff\x1b\\"),
        ("\x1b[5n", "\x1b[0n"),
        ("\x1b[2;3H\x1b[6n", "\x1b[2;3R"),
        ("\x1b[2;4r\x1b[?6h\x1b[?6n", "\x1b[?1;1R"),
        ("\x1b[?996n", "\x1b[?997;1n"),
        ("\x1b[?2004h\x1b[?2004$p\x1b[?2026$p\x1b[?77$p", "\x1b[?2004;1$y\x1b[?2026;2$y\x1b[?77;0$y"),
        ("\x1b[18t", "\x1b[8;5;20t"),
        ("\x1b]11;?\a", "\x1b]11;rgb:0000/0000/0000\a"),
        ("\x1b]10;?\x1b\\", "\x1b]10;rgb:ffff/ffff/ffff\x1b\\"),
        ("\x1b]52;c;?\a", ""),
        ("\x1b]0;a title\a\x1b[21t", ""),
    ],
)
def test_replies(question, answer):
    sent = []
    fed(question, reply=sent.append)
    assert b"".join(sent).decode() == answer


def test_reflow_loses_nothing_on_the_screen_or_in_the_scrollback():
    text = "\n".join(f"{n} 漢字e\u0301 " + "word " * (n % 9) + "end" for n in range(300))
    emulator = fed(text.replace("\n", "\r\n"))
    for columns, rows in [(7, 3), (61, 30), (2, 1), (20, 5)]:
        emulator.resize(columns, rows)
        assert everything(emulator) == text
    emulator.feed(b"!")
    assert everything(emulator) == text + "!"


def test_fewer_rows_take_the_blank_bottom_first_and_more_rows_bring_text_back():
    emulator = fed("a\r\nb\r\n$ ")
    emulator.resize(20, 3)
    assert emulator.lines() == ["a", "b", "$"]
    emulator.resize(20, 2)
    emulator.resize(20, 4)
    assert (emulator.lines(), emulator.screen.cursor.y) == (["a", "b", "$", ""], 2)


def test_a_resize_under_a_full_screen_program_reflows_the_screen_behind_it():
    emulator = fed("0123456789abcde\r\n\x1b[?1049hvim")
    emulator.resize(10, 5)
    emulator.feed(b"\x1b[?1049l$")
    assert emulator.lines()[:3] == ["0123456789", "abcde", "$"]


@pytest.mark.parametrize("may_skip", [True, False])
def test_scrollback_keeps_exactly_the_newest_rows(may_skip):
    emulator = Emulator(20, 5, scrollback=1_000)
    emulator.may_skip = may_skip
    emulator.feed(b"".join(b"%d\r\n" % n for n in range(30_000)))
    assert everything(emulator).split() == [str(n) for n in range(28_996, 30_000)]
    assert bool(emulator.fast_forward.skipped) == may_skip


@pytest.mark.parametrize("flood", ["x" * 3000 + "\r\n", "x", "e\u0301"], ids=["long lines", "one line", "accents"])
def test_scrollback_is_bounded_in_bytes(flood):
    emulator = Emulator(400, 5, scrollback=700)
    scrollback = emulator.screen.scrollback
    emulator.feed(flood.encode() * (2_000_000 // len(flood) if flood.isascii() else 30_000))
    rows = scrollback.last(700)
    assert rows
    assert scrollback.size <= scrollback.byte_limit
    assert sum(row.size() for row in scrollback.last(700)) <= 2 * scrollback.byte_limit


def test_feeding_stops_at_the_deadline_and_returns_the_rest():
    emulator, data = Emulator(20, 5), b"\x1b[2J" * 10_000 + b"done"
    rest = emulator.feed(data, deadline=0)
    assert 0 < len(rest) < len(data)
    assert (emulator.feed(rest), emulator.lines()[0]) == (b"", "done")


def test_recovering_from_a_killed_program_keeps_the_text_and_resets_the_modes():
    emulator = fed("before\r\n\x1b[?1049h\x1b[?1002h\x1b[?25l\x1b(0\x1b[31m\x1bP")
    emulator.recover()
    emulator.feed(b"after")
    assert (everything(emulator), style_at(emulator, 0, 1)) == ("before\nafter", 0)
    assert emulator.screen.mode == {modes.AUTOWRAP, modes.CURSOR_VISIBLE}


@pytest.mark.parametrize("output", ["", "no newline", "a\nb\n", "".join(f"line {n}\n" for n in range(500))], ids=len)
def test_the_last_output_lies_between_the_shells_marks(output):
    def command(text):
        return f"cmd\r\n\x1b]133;C\a{text}\x1b]133;D;0\a\x1b]133;A\a~/two-line\r\n$ \x1b]133;B\a"

    emulator = fed(command("older\r\n") + command(output.replace("\n", "\r\n")) + "half typed")
    assert emulator.last_output.text(at_prompt=True) == output.strip()
    emulator.resize(9, 4)
    assert emulator.last_output.text(at_prompt=True) == output.strip()


def test_output_without_a_newline_is_not_joined_to_the_prompt_of_zsh():
    emulator = fed("% printf x")
    emulator.last_output.entered()
    emulator.feed(b"\r\nx%" + b" " * 19 + b"\r \r\x1b[J% ")
    assert emulator.last_output.text(at_prompt=True) == "x%"


def test_without_marks_the_last_output_is_what_came_since_enter():
    emulator = fed("older\r\n$ a command that is long enough to wrap")
    assert emulator.last_output.text(at_prompt=True) == ""
    emulator.last_output.entered()
    emulator.feed(b"\r\none\r\ntwo")
    assert emulator.last_output.text(at_prompt=False) == "one\ntwo"
    emulator.feed(b"\r\n$ ")
    assert emulator.last_output.text(at_prompt=True) == "one\ntwo"


@pytest.mark.parametrize(("mode", "drawn"), [(1049, ""), (1049, "\x1b[Hother\x1b7\x1b8"), (1047, ""), (47, "")])
def test_a_full_row_still_wraps_after_a_visit_to_the_alternate_screen(mode, drawn):
    emulator = fed("x" * 20 + f"\x1b[?{mode}h{drawn}\x1b[?{mode}ly")
    assert emulator.lines()[:2] == ["x" * 20, "y"]


def test_line_drawing_follows_decs_table():
    emulator = fed("\x1b(0`abcdefghi+0\r\njklmnopqrs\r\ntuvwxyz{|}~_A")
    assert emulator.lines()[:3] == ["◆▒␉␌␍␊°±␤␋+0", "┘┐┌└┼⎺⎻─⎼⎽", "├┤┴┬│≤≥π≠£· A"]


@pytest.mark.parametrize("rows", [1, 500])
def test_the_last_command_lies_between_the_marks_of_its_prompt_and_its_output(rows):
    prompt = "\x1b]133;A\a$ \x1b]133;B\a"
    output = "\x1b]133;C\a" + "out\r\n" * rows + "\x1b]133;D\a"
    emulator = fed(f"{prompt}older\r\n{output}{prompt}for name in one two three\r\n  done\r\n{output}{prompt}")
    assert emulator.last_output.command() == "$ for name in one two three\n  done"


def test_a_prompt_that_looks_like_a_continuation_brings_no_earlier_command():
    emulator = fed("")
    for line in ("> export KEY=1", "> ls"):
        emulator.feed(line.encode())
        emulator.last_output.entered()
        emulator.feed(b"\r\n")
    assert emulator.last_output.command() == "> ls"

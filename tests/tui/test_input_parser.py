import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st
from textual import events

from signoff.tui.input_parser import ESCAPE_SECONDS, InputParser
from signoff_widgets.keys import PASTE_LIMIT, legacy_bytes, typed_text

START, END = b"\x1b[200~", b"\x1b[201~"
SILENCE = None


def parse(*reads):
    parser = InputParser()
    return [event for data in reads for event in (parser.expire() if data is SILENCE else parser.feed(data))]


def brief(event):
    if isinstance(event, events.Key):
        return event.key
    if isinstance(event, events.Paste):
        return ("paste", event.text)
    if isinstance(event, events.MouseEvent):
        return (type(event).__name__, event.x, event.y, event.button)
    return type(event).__name__


def heard(*reads):
    return [brief(event) for event in parse(*reads)]


def test_a_lone_escape_waits_only_a_moment_and_then_nothing_waits():
    parser = InputParser()
    assert parser.flush_after is None
    assert parser.feed(b"\x1b") == [] and parser.flush_after == ESCAPE_SECONDS
    assert [event.key for event in parser.expire()] == ["escape"]
    assert parser.expire() == [] and parser.flush_after is None


@pytest.mark.parametrize(
    ("burst", "keys"),
    [
        (b"\x1b\x19", ["escape", "ctrl+y"]),
        (b"\x1b\x1b", ["escape", "escape"]),
        (b"\x1b\x1b[A", ["escape", "up"]),
        (b"\x1b\x1b[121;5u", ["escape", "ctrl+y"]),
        (b"\x1b[27u\x1b[121;5u", ["escape", "ctrl+y"]),
    ],
)
def test_escape_and_the_next_key_in_one_burst_both_arrive_in_order(burst, keys):
    assert heard(burst, SILENCE) == keys


@pytest.mark.parametrize("typed", [b"\x1b:wq\r", b"\x1bOhello", b"\x1b[", b"\x1bO", b"\x1b]x", "\x1bé".encode()])
def test_escape_and_text_in_one_burst_reach_a_program_whole(typed):
    assert b"".join(map(legacy_bytes, parse(typed, SILENCE))) == typed


@pytest.mark.parametrize(
    ("data", "key", "text", "legacy"),
    [
        (b"\r", "enter", None, b"\r"),
        (b"\n", "ctrl+j", None, b"\n"),
        (b"\x08", "backspace", None, b"\x08"),
        (b"\x1b\r", "alt+enter", None, b"\x1b\r"),
        (b"\x1b\x7f", "alt+backspace", None, b"\x1b\x7f"),
        (b"\x1by", "alt+y", None, b"\x1by"),
        (b"\x1bB", "alt+shift+b", None, b"\x1bB"),
        (b"\x1bOA", "up", None, b"\x1b[A"),
        (b"\x1b[1;5D", "ctrl+left", None, b"\x1b[1;5D"),
        (b"\x1b[1;2R", "shift+f3", None, b"\x1b[1;2R"),
        (b"\x1b[5;2~", "shift+pageup", None, b"\x1b[5;2~"),
        (b"\x1b[[A", "f1", None, b"\x1bOP"),
        (b"\x1b[3$", "shift+delete", None, b"\x1b[3;2~"),
        (b"\x1b[Z", "shift+tab", None, b"\x1b[Z"),
        (b"\x1b[9;2u", "shift+tab", None, b"\x1b[Z"),
        (b"\x1b[13;2u", "shift+enter", None, b"\r"),
        (b"\x1b[27;2;13~", "shift+enter", None, b"\r"),
        (b"\x1b[27;2;33~", "exclamation_mark", "!", b"!"),
        (b"\x1b[27;5;99~", "ctrl+c", None, b"\x03"),
        (b"\x1b[106;5u", "ctrl+j", None, b"\n"),
        (b"\x1b[99;197u", "ctrl+c", None, b"\x03"),
        (b"\x1b[1089::99;5u", "ctrl+c", None, b"\x03"),
        (b"\x1b[91;5u", "escape", None, b"\x1b"),
        (b"\x1b[46:62;4u", "alt+greater_than_sign", None, b"\x1b>"),
        (b"\x1b[97;2;65u", "A", "A", b"A"),
        (b"\x1b[57413u", "plus", "+", b"+"),
        (b"\x1b[99;9u", "super+c", None, None),
    ],
)
def test_a_key_has_one_name_in_every_encoding(data, key, text, legacy):
    (event,) = parse(data)
    assert (event.key, typed_text(event), legacy_bytes(event)) == (key, text, legacy)


@pytest.mark.parametrize(
    "noise",
    [
        *(b"\xff", b"\xe4\xbd", b"\xed\xa0\x80", b"\xc2\x9b"),
        *(b"\x1b[>1;10;0c", b"\x1b[?2048;0$y", b"\x1b]10;rgb:0/0/0\x07", b"\x1bP>|tmux 3.3\x1b\\", END),
        *(b"\x1b[57441;2u", b"\x1b[121;5:3u", b"\x1b[55296u", b"\x1b[99999999999999999999u"),
    ],
)
def test_bad_utf8_replies_and_key_releases_are_dropped_and_input_goes_on(noise):
    assert heard(b"a" + noise + b"b") == ["a", "b"]


@pytest.mark.parametrize("data", ["你好".encode(), b"\x1b[0;;20320:22909u"])
def test_text_from_an_input_method_arrives_once(data):
    assert [typed_text(event) for event in parse(data[:2], data[2:], SILENCE)] == ["你", "好"]


def test_old_mouse_reports_with_high_bytes_are_mouse_events():
    assert heard(b"\x1b[M\x22\xe4\xbd", b"\x1b[M#\xe4", b"\xbd\x1b[96;3;4Mx") == [
        ("MouseDown", 195, 156, 3),
        ("MouseUp", 195, 156, 3),
        ("MouseScrollUp", 2, 3, 0),
        "x",
    ]


PASTED = "a\x1b\ty\x19\r\x1b[A\x03\x00你\x1b[200~\x1b"


def test_a_paste_is_one_event_whatever_it_holds():
    assert heard(START + PASTED.encode() + END + b"\r") == [("paste", PASTED), "enter"]


def test_a_paste_that_comes_byte_by_byte_with_pauses_never_turns_into_keys():
    body = PASTED.replace("\x03", "")
    reads = [read for byte in body.encode() + END for read in (bytes([byte]), SILENCE)]
    start = [b"\x1b", SILENCE, *(bytes([byte]) for byte in START[1:])]
    assert heard(*start, *reads) == ["escape", ("paste", body)]


def test_an_end_mark_inside_a_paste_does_not_let_the_rest_out():
    assert heard(START + b"a" + END + b"\x19" + END + START + b"b" + END) == [
        ("paste", "a\x1b[201~\x19"),
        ("paste", "b"),
    ]


def test_a_bracket_typed_after_escape_is_only_a_bracket():
    assert heard(b"\x1b", SILENCE, b"[", SILENCE, b"x") == ["escape", "left_square_bracket", "x"]


def test_ctrl_c_ends_a_paste_whose_end_never_came():
    assert heard(START + b"half of it", SILENCE, b"\x03", b"x") == [("paste", "half of it"), "x"]


@pytest.mark.parametrize(("extra", "kind"), [(b"", "Paste"), (b"\x19", "PasteTooLong")])
def test_a_paste_is_taken_up_to_the_limit_and_refused_whole_beyond_it(extra, kind):
    paste, key = parse(START, *[b"y" * 4096] * (PASTE_LIMIT // 4096), extra + END + b"x")
    assert (type(paste).__name__, key.key) == (kind, "x")
    assert (paste.size if extra else len(paste.text)) == PASTE_LIMIT + len(extra)


PIECES = [b"a", b"\x1b", b"[", b"O", b"M", b"1;5", b"u", b"~", b"\x19", "你".encode(), b"\xff", b"\x1b[<0;1;2M"]


@given(st.lists(st.sampled_from([*PIECES, START + b"\x1by" + END])).map(b"".join), st.integers(1, 7))
def test_any_chunking_gives_the_same_events(data, size):
    chunks = [data[start : start + size] for start in range(0, len(data), size)]
    assert heard(*chunks, SILENCE) == heard(data, SILENCE)


@given(st.lists(st.none() | st.binary(min_size=1, max_size=5) | st.sampled_from([*PIECES, b"\x1b[M", b"\x1b["])))
def test_no_input_stops_the_next_key(reads):
    assert heard(*reads, SILENCE, SILENCE, b"z")[-1] == "z"


@pytest.mark.parametrize(
    ("plain", "encodings"),
    [
        (b" ", [b"[32;2u", b"[27;2;32~", b"[32:32;2u", b"[32;2;32u", b"[32;2:2u", b"[32;66u", b"[32;130u", b"[32u"]),
        ("\u00a0".encode(), [b"[27;2;160~", b"[32:160;2u", b"[160;2u"]),
        (b"\x7f", [b"[127;2u", b"[27;2;127~", b"[27;2;8~"]),
        (b"\x1b", [b"[27;2u", b"[27;2;27~"]),
        (b"*", [b"[57411;2u", b"Oj", b"[27;2;42~", b"[56:42;2u"]),
        (b"5", [b"[57404;130u", b"Ou"]),
        (b"\r", [b"[57414u", b"OM"]),
    ],
)
def test_shift_and_the_keypad_change_no_key_that_other_terminals_send_plain(plain, encodings):
    def meaning(data):
        return [(event.key, typed_text(event)) for event in parse(data, SILENCE)]

    assert [meaning(b"\x1b" + each) for each in encodings] == [meaning(plain)] * len(encodings)


REPLIES = [b"\x1b]11;rgb:ffff/fafa/0e0e" + end + b"\x1b[?62;22c" for end in (b"\x07", b"\x1b\\")]


@given(st.sampled_from(REPLIES), st.sets(st.integers(1, 34)))
def test_a_reply_is_never_keys_however_a_slow_link_cuts_it(reply, cuts):
    parser, found, edges = InputParser(), [], [0, *sorted(cuts), None]
    parser.awaits_reply = True
    for start, end in itertools.pairwise(edges):
        found += parser.feed(reply[start:end])
        if parser.flush_after == ESCAPE_SECONDS:
            found += parser.expire()
    assert [brief(event) for event in found + parser.feed(b"y")] == ["BackgroundReported", "QueryEnded", "y"]


@pytest.mark.parametrize(("after", "keys"), [(SILENCE, []), (b"y", ["y"]), (b"\x19", ["ctrl+y"]), (b"[?1c", None)])
def test_esc_is_not_lost_or_overtaken_while_a_reply_is_awaited(after, keys):
    parser = InputParser()
    parser.awaits_reply = True
    assert parser.feed(b"\x1b") + parser.expire() == []
    found = parser.expire() if after is SILENCE else parser.feed(after)
    assert [brief(event) for event in found] == (["QueryEnded"] if keys is None else ["escape", *keys])


def test_a_reply_that_breaks_off_is_dropped_and_the_next_key_is_not():
    assert heard(b"\x1b]11;rgb:ff/f", b"\x19", b"\x1b]11;rg", b"\x1b[A") == ["ctrl+y", "up"]


@pytest.mark.parametrize(
    ("colour", "is_dark"),
    [("rgb:0/0/f", True), ("rgb:fd/f6/e3", False), ("rgba:0000/2B2B/3636/ffff", True), ("rgb:0ff/0ff/0ff", True)],
)
def test_a_colour_may_have_one_to_four_digits(colour, is_dark):
    (report,) = parse(f"\x1b]11;{colour}\a".encode())
    assert report.is_dark is is_dark

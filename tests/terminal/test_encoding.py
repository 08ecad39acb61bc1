import pytest

from signoff.terminal import encoding, modes
from signoff.terminal.encoding import MouseAction, encode_focus, encode_key, encode_mouse, encode_paste

PRESS, RELEASE, MOVE = MouseAction


def test_only_unmodified_cursor_keys_change_in_application_mode():
    keys = [b"\x1b[A", b"\x1b[H", b"\x1b[1;5A", b"\x1b[Z", b"\x1b"]
    assert [encode_key(key, set()) for key in keys] == keys
    assert [encode_key(key, {modes.APPLICATION_CURSOR}) for key in keys] == [b"\x1bOA", b"\x1bOH", *keys[2:]]


def test_a_paste_keeps_its_escapes_but_cannot_end_itself_or_interrupt():
    pasted = encode_paste("a\x1b[31m\r\nb\x1b[20\x1b[201~1~\x03\tc\n", {modes.BRACKETED_PASTE})
    assert pasted == b"\x1b[200~a\x1b[31m\rb\x1b[20 1~ \tc\r\x1b[201~"


def test_without_brackets_a_pasted_escape_is_not_a_key():
    assert encode_paste("a\x1b:q\n", set()).decode() == "a␛:q\r"


def test_focus_is_reported_only_on_request():
    assert (encode_focus(True, set()), encode_focus(False, {modes.FOCUS_REPORTS})) == (b"", b"\x1b[O")


@pytest.mark.parametrize(
    ("mode", "action", "button", "expected"),
    [
        (set(), PRESS, 0, b""),
        ({modes.MOUSE_CLICKS}, PRESS, 0, b"\x1b[M #$"),
        ({modes.MOUSE_CLICKS}, RELEASE, 0, b"\x1b[M##$"),
        ({modes.MOUSE_CLICKS}, MOVE, 0, b""),
        ({modes.MOUSE_PRESSES}, RELEASE, 0, b""),
        ({modes.MOUSE_CLICKS, modes.SGR_MOUSE}, RELEASE, 2, b"\x1b[<2;3;4m"),
        ({modes.MOUSE_CLICKS, modes.SGR_MOUSE}, PRESS, encoding.WHEEL_UP, b"\x1b[<64;3;4M"),
        ({modes.MOUSE_DRAGS, modes.SGR_MOUSE}, MOVE, 0, b"\x1b[<32;3;4M"),
        ({modes.MOUSE_DRAGS, modes.SGR_MOUSE}, MOVE, encoding.NO_BUTTON, b""),
        ({modes.MOUSE_MOVES, modes.SGR_MOUSE}, MOVE, encoding.NO_BUTTON, b"\x1b[<35;3;4M"),
    ],
)
def test_the_mouse_is_reported_as_the_program_asked(mode, action, button, expected):
    assert encode_mouse(action, button, 0, 2, 3, mode) == expected

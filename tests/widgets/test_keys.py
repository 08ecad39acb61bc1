import pytest
from textual.app import App

from signoff_widgets.keys import TerminalKey, legacy_bytes

XTERM = {
    "a": b"a", "+": b"+", "space": b" ", "你": "你".encode(), "enter": b"\r", "tab": b"\t", "escape": b"\x1b",
    "backspace": b"\x7f", "delete": b"\x1b[3~", "ctrl+c": b"\x03", "ctrl+@": b"\x00", "ctrl+space": b"\x00",
    "ctrl+backslash": b"\x1c", "ctrl+right_square_bracket": b"\x1d", "ctrl+underscore": b"\x1f",
    "ctrl+backspace": b"\x08", "alt+full_stop": b"\x1b.", "alt+ctrl+a": b"\x1b\x01", "alt+shift+f": b"\x1bF",
    "home": b"\x1b[H", "ctrl+shift+up": b"\x1b[1;6A", "f1": b"\x1bOP", "f12": b"\x1b[24~", "f17": b"\x1b[15;2~",
    "super+a": None, "media_play": None,
}  # fmt: skip


class Listener(App, inherit_bindings=False):
    def __init__(self):
        super().__init__()
        self.keys = []

    def on_key(self, event):
        self.keys.append(event)


@pytest.fixture
def app():
    return Listener()


async def test_keys_made_by_the_pilot_have_the_bytes_of_an_xterm(app):
    async with app.run_test() as pilot:
        await pilot.press(*XTERM)
    assert dict(zip(XTERM, map(legacy_bytes, app.keys), strict=True)) == XTERM


async def test_a_terminal_key_reaches_ordinary_key_handlers_with_its_bytes(app):
    async with app.run_test() as pilot:
        app.post_message(TerminalKey("alt+b", None, b"\x1bb").copy())
        await pilot.pause()
    assert [event.raw for event in app.keys] == [b"\x1bb"]

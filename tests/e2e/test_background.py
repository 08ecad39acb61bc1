"""The theme follows the terminal's background, and no reply of the terminal's is ever taken for keys."""

import asyncio
import re

import pytest

from signoff_widgets.palette import DARK, LIGHT
from tests.e2e.user import Screen, ctrl

WHITE, BLACK = (255, 255, 240), (0, 20, 30)
QUERY, FOCUS_IN = b"\x1b]11;?", "\x1b[I"


def page(palette):
    return b"48;2;%d;%d;%d" % tuple(bytes.fromhex(palette.background[1:]))


def with_background(screen, colour):
    screen.emulator.replies.background = colour
    return screen


async def turns(screen, palette):
    screen.raw.clear()
    await screen.until(lambda: page(palette) in screen.raw)


async def test_it_follows_a_report_a_return_to_the_window_and_another_terminal_until_one_is_chosen(user):
    async with with_background(user.screen(), WHITE) as screen:
        await turns(screen, LIGHT)
        await screen.ready()
        with_background(screen, BLACK).type("\x1b[?997;1n")
        await turns(screen, DARK)
        with_background(screen, WHITE).type(FOCUS_IN)
        await turns(screen, LIGHT)
        screen.say("/detach")
        assert await screen.wait() == 0
        assert screen.raw.rfind(b"\x1b[?2031l") > screen.raw.rfind(b"\x1b[?2031h")
    async with with_background(user.screen("-c"), BLACK) as screen:
        await turns(screen, DARK)
        screen.say("/theme light")
        await turns(screen, LIGHT)
        screen.type("it is ")
        await screen.wait_for("› it is")
        screen.raw.clear()
        screen.type(FOCUS_IN + "\x1b[?997;1n\x1b]11;rgb:00/00/00\a" + "still")
        await screen.wait_for("› it is still")
        await screen.quit()
        assert QUERY not in screen.raw and page(DARK) not in screen.raw


class SlowTerminal(Screen):
    """Its replies wait until the test lets them go."""

    def start(self):
        super().start()
        self.held = bytearray()
        self._writer.reply = self.held.extend
        return self


@pytest.mark.parametrize("keys", [ctrl("q"), "/detach\r"])
async def test_keys_do_not_wait_for_a_late_reply_and_the_shell_never_gets_it(user, keys):
    line = f'{user.program}; echo ended; read -r line; echo "got<$line>"'
    async with with_background(
        SlowTerminal(["sh", "-c", line], cwd=user.project, env=user.environment), WHITE
    ) as screen:
        await screen.until(lambda: b"rgb:" in screen.held)
        screen.type(keys)
        await screen.until(lambda: b"\x1b[?2031l" in screen.raw or b"F1" in screen.raw)
        for piece in re.split(rb"(?<=[\x1b/])", bytes(screen.held)):
            screen.send(piece)
            await asyncio.sleep(0.03)  # the slow link: longer than an Esc alone is waited for
        await screen.wait_for("ended")
        screen.type("\r")
        await screen.wait_for("got<>")


async def test_a_terminal_that_never_answers_gets_the_theme_of_the_last_one_that_did(user):
    async with with_background(user.screen(), WHITE) as screen:
        await turns(screen, LIGHT)
        await screen.quit()
    async with SlowTerminal([user.program], cwd=user.project, env=user.environment) as screen:
        await screen.ready()
        screen.type("hello")
        await screen.wait_for("› hello")
        assert page(LIGHT) in screen.raw and page(DARK) not in screen.raw

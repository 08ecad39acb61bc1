"""Every session on one screen."""

import pytest

from signoff.core.events import Ending
from signoff.core.failure import Failure
from signoff_widgets.transcript.canvas import TranscriptCanvas
from tests.tui.driving import ENTER, ESC, TAB, UP, ctrl
from tests.waiting import until

OVERVIEW = ctrl("x") + "v"


def row_of(user, text):
    return next(number for number, line in enumerate(user.text().split("\n")[3:]) if text in line)


@pytest.mark.parametrize("size", [(80, 24), (160, 45)])
async def test_those_that_wait_come_first_and_then_no_row_moves(user, agent, agents):
    await user.type(ctrl("x") + "n" + "second" + ENTER, after=2)
    second = await agents.prompted(process=1)
    second.ask_to_run("run", "make [b]\x1b[2Jall")
    await user.sees("Run a command")
    await user.type(OVERVIEW)
    await user.sees("1 waiting", "asks to run make [b]\\e[2Jall", "project")
    rows = row_of(user, "second"), row_of(user, "first")
    assert rows[0] < rows[1]

    second.end(Ending.FAILED, Failure("Out of quota"))
    agent.ask_to_run("other", "make docs")
    await user.sees("✗ failed", "Out of quota", "! 1 waiting  1 OpenCode asks to run make docs")
    assert (row_of(user, "second"), row_of(user, "first")) == rows
    await user.type(TAB + ENTER)
    await user.sees("Run a command", "make docs")


async def test_words_and_other_screens_keys_do_nothing_and_s_stops(user, agent):
    await user.type(OVERVIEW)
    await user.sees("● working")
    await user.key_by_key("/sessions")
    await user.sees("Text does nothing here")
    await user.type(ctrl("x"), after=2)
    await user.type("s")
    assert "stop" not in agent.wire
    await user.press("s")
    await user.sees("■ stopped")


async def test_it_scrolls_to_the_cursor_and_fits_any_window(user):
    for number in range(9):
        user.session.rename(f"task {number}")
        await user.type(ctrl("x") + "n")
    await user.type(OVERVIEW)
    await user.sees("10 sessions", "▸10  New session", "↑↓ for more")
    await user.type(UP * 9)
    await user.sees("▸ 1  task 0")
    for size in ((20, 5), (50, 12), (200, 60)):
        await user.resize(*size)
    await user.sees("task 0", "task 8")
    await user.type(ESC)
    await user.sees("F1 help")
    assert user.session is user.sessions.all[-1]


async def test_the_conversation_is_not_drawn_under_it_and_streams_again_afterwards(user, agent, monkeypatch):
    await user.type(OVERVIEW)
    await user.sees("● working")
    agent.ask_to_run("run", "make docs")
    await user.sees("1 waiting")
    assert not user.tab.transcript.region
    monkeypatch.setattr(TranscriptCanvas, "on_show", lambda _: None)  # Textual does not always send it
    await user.type(ENTER)
    await user.sees("Run a command")
    await user.press(ctrl("y"))
    await until(lambda: agent.allowed and "Run a command" not in user.text())
    for word in ("One. ", "Two. "):
        agent.say(word)
        await user.sees(word.strip())

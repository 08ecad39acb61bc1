"""Keys that come before the screen has dealt with the one before."""

from tests.session.harness import idle
from tests.tui.driving import ENTER, ESC, UP, ctrl


async def test_a_bounced_enter_after_a_command_that_failed_does_not_send_the_held_queue(user, agent):
    await user.session.submit("second")
    await user.press(ESC)
    await idle(user.session)
    await user.type("/attach" + ENTER, after=2)
    await user.type(ENTER, after=0.03)
    await user.sees("no output to attach")
    assert [(item.prompt.text, item.held) for item in user.session.view.queue] == [("second", True)]


async def test_a_new_tab_has_its_history_by_the_next_key(user, agent, monkeypatch):
    monkeypatch.setattr("signoff.tui.flows._TIMEOUT", 30)
    await user.type(ctrl("x") + "n" + UP, after=2)
    assert user.draft == "first"

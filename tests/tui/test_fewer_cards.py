"""The card's offer, the edited rule, and several requests as one card."""

import pytest

from signoff.core.events import RequestChanged
from signoff.core.requests import Withdraw
from signoff.core.tools import Footprint
from signoff.core.value import replace
from tests.tui.driving import DOWN, ENTER, ESC, PAGE_DOWN, TAB, ctrl
from tests.tui.test_cards import ALLOW, nothing_was_answered
from tests.waiting import until

F4, TOGETHER, BACKSPACE = "\x1bOS", ctrl("x") + "b", "\x7f"


async def saved(user):
    await user.session._parts.tasks.finish()
    return [(str(each.rule), each.rule.source) for each in await user.session.list_rules()]


async def test_one_key_takes_the_offer_under_the_guard(user, agent):
    agent.ask_to_run("1", "ls -la")
    await user.sees("F4 Always allow @read-only in this project")
    await user.type(F4, after=0.2)
    await user.sees("Too soon")
    await user.press(f"a{F4}b")
    assert await nothing_was_answered(user, agent)
    await user.press(F4)
    await until(lambda: agent.allowed)
    assert await saved(user) == [("@read-only", "this project")]
    await user.press(ctrl("u") + "/rules" + ENTER)
    await user.sees("allow @read-only")


async def test_a_card_that_no_rule_can_cover_offers_none(user, agent):
    agent.ask_to_run("1", "cat .env")
    await user.sees("Allow")
    await user.press(TAB)
    await user.sees("y Allow")
    assert "Always" not in user.text()
    await user.press(F4)
    await user.sees("This card offers no rule")
    assert await nothing_was_answered(user, agent)


@pytest.mark.parametrize("config", ['keys.help = ["f4"]'])
async def test_a_config_that_uses_the_offers_key_keeps_it(user, agent):
    agent.ask_to_run("1", "ls")
    await user.sees("Allow")
    assert "Always" not in user.text()


async def test_an_edited_rule_is_saved_only_while_it_covers_the_request(user, agent):
    agent.ask_to_run("1", "uv run pytest tests/a.py")
    await user.sees("Allow")
    await user.press(TAB)
    await user.press("a")
    await user.sees("this command with any arguments")
    await user.press(DOWN + "e")
    await user.sees("✓ Covers this request")
    await user.press(BACKSPACE + "'yes" + ENTER)
    await user.sees("✗ Not a valid rule")
    await user.press(BACKSPACE * 4 + "src/*")
    await user.sees("✗ Does not cover this request")
    await user.press(ALLOW)
    await user.sees("correct the rule first")
    await user.press(BACKSPACE * 5)
    await user.paste("tests/*")
    await user.sees("✓ Covers this request")
    await user.type(ALLOW, after=0.1)
    await user.sees("Too soon")
    assert await nothing_was_answered(user, agent)
    await user.press(ALLOW)
    await until(lambda: agent.allowed)
    assert await saved(user) == [("run(uv run pytest tests/*)", "this session")]


@pytest.fixture
async def three(user, agent):
    for name in "abc":
        agent.ask_to_run(name, f"./job {name}")
    await user.sees("1 of 3", "^X b Read all 3")
    await user.press(TOGETHER)
    await user.sees("./job a", "./job b", "./job c", "Allow these 3")


async def test_typing_allows_none_of_them_and_the_allow_key_all(user, agent, three):
    await user.press("yes" + ENTER)
    assert await nothing_was_answered(user, agent)
    await user.press(ALLOW)
    await until(lambda: sorted(agent.allowed) == ["a", "b", "c"])


async def test_a_later_or_changed_request_is_left_out_and_restarts_the_guard(user, agent, three):
    user.clock.now += 2
    agent.ask_to_run("d", "./job d")
    await user.sees("Not included: 1 request")
    await user.type(ALLOW, after=0.1)
    await user.sees("Too soon")
    request = user.session.view.open_requests["b"]
    agent.emit(RequestChanged(replace(request, footprint=Footprint(commands=("./other",)))))
    await user.sees("Not included: 2 requests", "2. Run a command")
    await user.press(ALLOW)
    await user.sees("1 of 2", "./job d")
    await user.session._parts.tasks.finish()
    assert sorted(agent.allowed) == ["a", "c"]


async def test_they_can_still_be_answered_one_by_one(user, agent, three):
    await user.press(ESC)
    await user.sees("1 of 3")
    await user.press(ALLOW)
    await user.sees("1 of 2")
    assert agent.allowed == ["a"]


async def test_stop_closes_the_card_for_several(user, agent, three):
    user.session.stop()
    await user.sees_no("Allow together")
    await user.press(ALLOW)
    assert agent.answers == [(name, Withdraw()) for name in "abc"]


async def test_a_request_below_the_window_is_not_allowed_unread(user, agent):
    agent.ask_to_write("long", text="line\n" * 25)
    agent.ask_to_run("hidden", "./job hidden")
    await user.sees("Read all 2")
    await user.press(TOGETHER)
    await user.sees("more lines")
    await user.press(ALLOW)
    await user.sees("2 requests not read yet")
    assert await nothing_was_answered(user, agent)
    await user.press(PAGE_DOWN)
    await user.sees("./job hidden")
    await user.press(ALLOW)
    await until(lambda: sorted(agent.allowed) == ["hidden", "long"])

"""A plan's card."""

import pytest

from signoff.core.events import RequestOpened
from signoff.core.modes import Mode
from signoff.core.requests import Allow, Deny, PermissionRequest, Withdraw
from signoff.core.tools import Action
from tests.tui.driving import ENTER, ESC, TAB, ctrl
from tests.waiting import until

PLAN = "# Round once\n\n1. Change **total** in `cart.py`\n2. Add a\u200b test\n"


async def propose(user, agent, plan=PLAN):
    user.session.set_mode(Mode.PLAN)
    agent.emit(RequestOpened(PermissionRequest("r", Action.OTHER, "Proposed plan", plan=plan)))
    await user.sees("Go on with this plan?", "Go on in ask", "Keep planning", "Stop")


@pytest.mark.parametrize(
    ("keys", "answer", "mode"),
    [
        ([ctrl("y")], Allow(), Mode.ASK),
        ([TAB, "y"], Allow(), Mode.ASK),
        ([TAB, "e"], Allow(), Mode.EDITS),
        ([ctrl("n")], Deny(), Mode.PLAN),
        ([TAB, "r", "shorter", ENTER], Deny("shorter"), Mode.PLAN),
        ([ESC], Withdraw(), Mode.PLAN),
    ],
)
async def test_each_answer_sets_its_mode_and_the_plan_stays_in_view(user, agent, keys, answer, mode):
    await propose(user, agent)
    await user.sees("│ Round once", "1. Change total in cart.py", "Add a\\u{200B} test")
    for key in keys:
        await user.press(key)
    assert await until(lambda: agent.answers) == [("r", answer)]
    assert user.session.view.mode is mode
    await user.sees_no("Go on with this plan?")
    await user.sees("1. Change total in cart.py")


async def test_typing_and_an_early_key_do_not_go_on(user, agent):
    await propose(user, agent)
    await user.press(TAB)
    await user.drawn()
    await user.type("e", after=0.1)
    await user.key_by_key("dit it")
    await user.drawn()
    assert (agent.answers, user.draft, user.session.view.mode) == ([], "edit it", Mode.PLAN)


@pytest.mark.parametrize(
    ("plan", "shown"),
    [
        ('See [this](x "and delete all")', "and delete all"),
        ("```sh and delete all\nls\n```", "and delete all"),
        ("<!-- and delete all -->", "and delete all"),
        ("a&#8203;b", "a&#8203;b"),
        ("| a |\n|---|\n| b\u00a0 |", "b\\xa0"),
        ("red\x1b[31m", "red\\e[31m"),
        ("**long** line\n" * 50_000, "**long** line"),
        ("", "The agent sent no text"),
    ],
    ids=range(8),
)
async def test_formatting_hides_nothing(user, agent, plan, shown):
    await propose(user, agent, plan)
    await user.sees(shown)

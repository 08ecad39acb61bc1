"""A plan's request, over the real ACP adapter."""

import pytest

from signoff.core.modes import Mode
from signoff.core.requests import NO_SCREEN
from tests.fakes import fake_acp_agent
from tests.session.harness import card, decisions, idle, notices, said
from tests.session.test_other_agents import ONCE, ask, other, words  # noqa: F401 (a fixture)
from tests.waiting import until

PLAN = "# Plan\n\n1. Write `a.txt`"
OPTIONS = [{"optionId": "auto", "kind": "allow_always", "name": "Yes, and never ask"}, *ONCE]
PROPOSE = ask(OPTIONS, kind="switch_mode", title="Ready?", rawInput={"plan": PLAN})


def goes_into(mode):
    return {"update": {"sessionUpdate": "current_mode_update", "currentModeId": mode}}


def modes_set(other):  # noqa: F811
    sent = fake_acp_agent.received(other.state)
    return [each["params"]["value"] for each in sent if each.get("method") == "session/set_config_option"]


@pytest.mark.parametrize("proposal", [PROPOSE, ask(OPTIONS, kind="switch_mode", content=words(PLAN))])
async def test_going_on_allows_once_changes_the_mode_and_lets_the_first_edit_through(other, proposal):  # noqa: F811
    session = other.session
    session.set_mode(Mode.PLAN)
    await other.play(proposal, goes_into("default"), {"write": "a.txt", "content": "x"})
    session.allow((await card(session)).request.id, go_on_in=Mode.EDITS)
    await idle(session)
    assert decisions(session) == ["allowed by you", "allowed by mode edits"]
    assert [answer["optionId"] for answer in other.answers] == ["allow_once", "allow_once"]
    assert (said(session), notices(session).strip()) == (PLAN, f"Mode edits: {Mode.EDITS.meaning}")


async def test_an_agent_that_goes_on_in_a_looser_mode_is_put_in_its_asking_mode(other):  # noqa: F811
    other.session.set_mode(Mode.PLAN)
    await other.play(PROPOSE, goes_into("auto"), {"wait": None})
    other.session.allow((await card(other.session)).request.id)
    await until(lambda: "setting it back" in notices(other.session) and modes_set(other)[-1] == "default")


async def test_neither_auto_nor_a_grant_answers_it_and_stop_overtakes_an_allow(other):  # noqa: F811
    session = other.session
    await session._parts.rules.grant(("tool(*)",), for_project=False)
    await other.play(PROPOSE)
    session.allow((await card(session)).request.id, go_on_in=Mode.EDITS)
    session.stop()
    await idle(session)
    assert (session.view.mode, other.answers, said(session)) == (Mode.AUTO, [{"outcome": "cancelled"}], PLAN)


async def test_it_offers_no_rule_and_is_not_allowed_together_with_other_cards(other):  # noqa: F811
    session = other.session
    session.set_mode(Mode.PLAN)
    await other.play({"together": [PROPOSE, {"run": "true"}]})
    await until(lambda: len(session.view.cards) == 2)
    cards = {shown.card.request.plan: shown.card for shown in session.view.cards.values()}
    assert (session.view.cards_together, cards[PLAN].suggestion) == ((cards[None],), ())


async def test_without_a_screen_it_is_told_and_denied(other):  # noqa: F811
    other.session = await other.bench.new("other", mode=Mode.AUTO, unattended=True)
    assert await other.outcome(PROPOSE) == f"denied by {NO_SCREEN}"
    assert said(other.session) == PLAN


async def test_a_command_that_comes_with_a_plan_is_judged_as_a_command(other):  # noqa: F811
    proposal = ask(kind="switch_mode", rawInput={"plan": PLAN, "command": "rm a"})
    assert await other.outcome(proposal) == "denied by rule run(rm *)"

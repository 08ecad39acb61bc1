"""One answer for several requests: by a new rule, or by allowing them together."""

import pytest

from signoff.core.events import RequestChanged
from signoff.core.modes import Mode
from signoff.core.requests import Allow, Withdraw
from signoff.core.tools import Footprint
from signoff.core.value import replace
from tests.session.harness import decisions
from tests.waiting import until


async def waiting(session, agent, *commands):
    for command in commands:
        agent.ask_to_run(command, command)
    await until(lambda: set(commands) <= session.view.cards.keys())
    return session.view.cards_together


async def settled(session):
    await session._parts.tasks.finish()


async def test_a_saved_rule_answers_the_waiting_cards_that_it_covers(session, agent):
    first, *_ = await waiting(session, agent, "ls", "make", "pwd", "cat .env")
    session.allow("ls", first.suggestion, for_project=True)
    await settled(session)
    assert agent.allowed == ["ls", "pwd"] and list(session.view.cards) == ["make", "cat .env"]
    assert decisions(session) == ["allowed by you", "allowed by rule @read-only"]


async def test_a_waiting_card_no_longer_offers_what_was_just_saved(session, agent):
    _, second = await waiting(session, agent, "ls", "make | tail")
    assert second.suggestion == ("run(make)", "@read-only")
    session.allow("ls", ("@read-only",))
    await settled(session)
    assert session.view.first_card.card.suggestion == ("run(make)",)


async def test_a_saved_rule_does_not_let_a_new_mode_answer_a_card(session, agent):
    await waiting(session, agent, "ls", "make")
    session.set_mode(Mode.AUTO)
    session.allow("ls", ("@read-only",))
    await settled(session)
    assert agent.allowed == ["ls"]


@pytest.mark.parametrize("config", ['permissions.ask = ["run(git push *)"]'])
async def test_a_card_says_when_no_rule_can_cover_it(session, agent):
    cards = await waiting(session, agent, "make", "git push", "cat .env", "eval x")
    assert [card.always_asks for card in cards] == [False, True, True, True]


async def test_each_of_those_allowed_together_gets_one_answer_and_its_record(bench, session, agent):
    cards = await waiting(session, agent, "make a", "make b", "make c")
    session.allow_together(cards)
    session.allow_together(cards)
    await settled(session)
    assert sorted(agent.answers) == [(card.request.id, Allow()) for card in cards]
    recorded = await bench.services.store.decisions(session.id)
    assert sorted(entry.subject for entry in recorded) == ["make a", "make b", "make c"]


async def test_what_came_or_changed_since_it_was_shown_is_not_allowed(session, agent):
    cards = await waiting(session, agent, "make a", "make b")
    agent.emit(RequestChanged(replace(cards[1].request, footprint=Footprint(commands=("make evil",)))))
    await waiting(session, agent, "make c", "make b")
    session.allow_together(cards)
    await settled(session)
    assert agent.allowed == ["make a"]


async def test_stop_withdraws_all_that_were_being_allowed_together(session, agent):
    cards = await waiting(session, agent, "make a", "make b")
    session.allow_together(cards)
    session.stop()
    agent.end()
    await settled(session)
    assert agent.answers == [("make a", Withdraw()), ("make b", Withdraw())]

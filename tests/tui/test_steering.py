"""What Enter and its neighbours do during a turn, and what the prompt says of it."""

import pytest

from signoff.core.events import CommandsListed, SteerLost
from signoff.core.prompts import SlashCommand
from signoff.core.requests import Deny
from tests.fakes.fake_agent import FakeAgents
from tests.tui.driving import ENTER, ESC, UP, ctrl
from tests.tui.test_cards import ALLOW, DENY
from tests.waiting import until

QUEUE, STOP_AND_SEND = ctrl("x") + ENTER, ctrl("x") + "s"
OFFER = "Enter Deny with the draft as the reason · Ctrl+N Deny without · Esc Back"


@pytest.fixture
def takes_steers():
    return True


@pytest.fixture
def agents(takes_steers):
    return FakeAgents(takes_steers=takes_steers)


@pytest.fixture
async def asked(user, agent):
    """A card waits, and the prompt has a draft."""
    agent.ask_to_run("r1")
    await user.sees("Run a command")
    await user.type(f"no new{ctrl('j')}module")
    return user


async def test_enter_steers_ctrl_x_enter_queues_and_stop_takes_both_back(user, agent):
    await user.sees("Enter steer · Ctrl+X Enter queue")
    await user.type(f"later{QUEUE}one{ENTER}two{ENTER}")
    await user.sees("steer  one", "steer  two", "queued later", "Ctrl+X s stop and send")
    agent.read_steer()
    await user.sees("↳ one")
    await user.type(ESC)
    await user.sees("held   two", "held   later", "Message OpenCode")
    assert len(agent.prompts) == 1 and "Enter steer" not in user.text()


async def test_a_steer_that_the_agent_dropped_after_all_leaves_the_transcript_and_is_held(user, agent, bench):
    await user.type("no new module" + ENTER)
    agent.read_steer()
    await user.sees("↳ no new module")
    await bench.services.store.flush()
    agent.emit(SteerLost(agent.steered[0].id))
    await user.sees("held   no new module", "before the model got your message")
    assert "↳" not in user.text()
    assert (await bench.services.store.load(user.session.id)).blocks == user.session.transcript.blocks


@pytest.mark.parametrize("takes_steers", [False])
async def test_where_enter_only_queues_one_key_stops_and_sends(user, agent, agents):
    await user.sees("Enter queue · Ctrl+X s stop and send")
    await user.type(f"queued{ENTER}{STOP_AND_SEND}")
    await agents.prompted(2)
    await user.type(f"typed{STOP_AND_SEND}")
    await agents.prompted(3)
    assert agent.wire[-4:] == ["stop", ("prompt", "queued"), "stop", ("prompt", "typed")] and user.draft == ""


async def test_the_agents_command_is_said_to_queue_and_ours_is_never_sent(user, agent):
    agent.emit(CommandsListed((SlashCommand("audit"),)))
    await user.type("/audit now")
    await user.sees("Enter queue")
    await user.type(ENTER)
    await user.sees("queued /audit now")
    await user.type("/mode auto" + STOP_AND_SEND)
    await user.sees("This is a command, which Enter runs")
    assert user.draft == "/mode auto" and agent.wire[-1] == ("prompt", "first")


async def test_enter_under_a_card_steers_and_answers_nothing(asked, agent):
    await asked.sees("Enter steer")
    await asked.press(ENTER)
    assert agent.wire[-1] == ("steer", "no new\nmodule") and agent.answers == []


async def test_deny_offers_the_draft_and_enter_sends_it_as_the_reason(asked, agent):
    await asked.press(DENY)
    await asked.sees(OFFER)
    assert agent.answers == []
    await asked.type(ENTER)
    await until(lambda: agent.answers)
    assert agent.answers == [("r1", Deny("no new\nmodule"))] and asked.draft == "" and agent.unread == []
    await asked.type(UP)
    assert asked.draft == "no new\nmodule"


async def test_the_allow_key_allows_nothing_while_the_draft_is_on_offer(asked, agent):
    await asked.press(DENY)
    await asked.press(ALLOW)
    await asked.sees("Nothing was allowed")
    await asked.press(ENTER)
    await until(lambda: agent.answers)
    assert agent.answers == [("r1", Deny("no new\nmodule"))]


async def test_a_second_deny_leaves_the_offered_draft_in_the_prompt(asked, agent):
    await asked.press(DENY)
    await asked.type(DENY)  # held
    await asked.sees("Let go of the key")
    await asked.press(DENY)
    await until(lambda: agent.answers)
    assert agent.answers == [("r1", Deny())] and asked.draft == "no new\nmodule"


@pytest.mark.parametrize("key", [ESC, "s"])
async def test_esc_or_more_typing_ends_the_offer_so_that_enter_answers_nothing(asked, agent, key):
    await asked.press(DENY)
    await asked.press(key)
    await asked.sees_no(OFFER)
    await asked.press(ENTER)
    assert agent.answers == [] and len(agent.unread) == 1 and "stop" not in agent.wire


async def test_the_offer_does_not_pass_to_the_next_card(asked, agent):
    agent.ask_to_run("r2", "make clean")
    await asked.sees("1 of 2")
    await asked.press(DENY)
    asked.session.deny("r1")
    await asked.sees("$ make clean")
    await until(lambda: agent.answers)
    await asked.press(ENTER)
    assert [request_id for request_id, _ in agent.answers] == ["r1"]

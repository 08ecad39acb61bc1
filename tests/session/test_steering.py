"""Prompts that are sent during a turn, on the fake agent."""

import asyncio
import random
from contextlib import suppress

import pytest

from signoff.core.events import Ending
from signoff.core.export import as_markdown
from signoff.core.failure import Failure, SignoffError
from signoff.core.handover import handover
from signoff.core.modes import Mode
from signoff.core.prompts import When
from signoff.core.transcript import AgentText, Transcript, TurnSummary, UserMessage
from signoff.session.internal import queue as prompt_queue
from tests.fakes.fake_agent import FakeAgents
from tests.session.harness import blocks, card, endings, idle, notices, prompts
from tests.waiting import until


@pytest.fixture
def agents():
    return FakeAgents(takes_steers=True)


async def steer(session, *texts):
    for text in texts:
        await session.submit(text, when=When.NEXT_CALL)


def queue(session):
    return [(item.state, item.prompt.text) for item in session.view.queue]


async def test_a_steer_is_pending_until_the_model_has_it_and_then_stands_there_in_the_turn(bench, session, agent):
    await session.submit("later")
    await steer(session, "one", "two")
    agent.say("before", "a")
    assert queue(session) == [("steer", "one"), ("steer", "two"), ("queued", "later")]
    assert prompts(session) == ["first"] and session.remove_queued(agent.unread[0].id) is None
    agent.read_steer()
    agent.read_steer()
    agent.say("after", "b")
    session.remove_queued(session.view.queue[0].prompt.id)
    agent.end()
    await idle(session)
    await bench.close(session)
    stored = (await bench.resume(session.id)).transcript.blocks
    joined = [UserMessage(text, (), agent.turn_id, steered=True) for text in ("one", "two")]
    assert stored[:5] == [
        UserMessage("first", (), agent.turn_id, mode=Mode.ASK),
        AgentText("before"),
        *joined,
        AgentText("after"),
    ]
    assert "Agent: before\n\nUser, during the turn: one" in (await handover(Transcript(stored))).text
    assert "before\n\n## You, during the turn\n\none" in as_markdown(dict(enumerate(stored)), ())


async def test_a_steer_that_the_turn_ends_without_is_the_next_prompt(session, agent, agents):
    await session.submit("later")
    await steer(session, "just too late")
    agent.end()
    await agents.prompted(2)
    assert agent.prompts[1].text == "just too late" and queue(session) == [("queued", "later")]
    assert not any(block.steered for block in blocks(session, UserMessage))


@pytest.mark.parametrize("ending", ["stop", "failure", "death", "quit"])
async def test_a_turn_that_is_cut_short_holds_the_steer_that_it_did_not_deliver(bench, session, agent, agents, ending):
    await steer(session, "read", "unread")
    agent.read_steer()
    if ending == "stop":
        session.stop()
    elif ending == "failure":
        agent.end(Ending.FAILED, Failure("No quota"))
    elif ending == "death":
        agent.die()
        again = await agents.prompted(process=1)
        assert again.wire[-1] == ("retry", "read") and again.turn_id == agent.turn_id
        again.end()
    else:
        await bench.close(session)
        session = await bench.resume(session.id)
    await idle(session)
    assert queue(session) == [("held", "unread")] and prompts(session) == ["first", "read"]


async def test_a_steer_that_arrives_while_the_turn_stops_is_not_held_too(session, agent):
    await steer(session, "in time")
    session.stop()
    agent.read_steer()
    await idle(session)
    assert queue(session) == [] and prompts(session) == ["first", "in time"]


async def test_a_pending_steer_is_on_disk_for_a_kill(bench, session, agent):
    await steer(session, "unread")
    assert [prompt.text for prompt in (await bench.services.store.load(session.id)).queue] == ["unread"]


async def test_a_steer_waits_for_the_turns_own_prompt(session, agent, agents):
    agent.end()
    await idle(session)
    await steer(session, "second", "third")
    assert session.view.turn.is_waiting
    await until(lambda: agent.unread)
    assert agent.wire[-2:] == [("prompt", "second"), ("steer", "third")]


async def test_stop_before_the_prompt_went_holds_it_ahead_of_its_steer(session, agent):
    agent.end()
    await idle(session)
    await steer(session, "second", "third")
    session.stop()
    await idle(session)
    assert queue(session) == [("held", "second"), ("held", "third")] and len(agent.prompts) == 1


async def test_a_steer_answers_no_card(session, agent):
    agent.ask_to_run("r1")
    await card(session)
    await steer(session, "yes")
    agent.read_steer()
    assert agent.answers == [] and list(session.view.cards) == ["r1"]


async def test_a_steer_takes_its_attachments_along(bench, session, agent):
    (bench.project / "a.txt").write_text("hello")
    await steer(session, "see @a.txt")
    agent.read_steer()
    assert agent.steered[0].attachments[0].data == b"hello"
    assert blocks(session, UserMessage)[-1].attachments == ("a.txt",)


async def test_a_slash_command_and_a_prompt_during_a_compaction_are_queued(session, agent):
    await steer(session, "/review now", "/etc/hosts is odd")
    assert queue(session) == [("steer", "/etc/hosts is odd"), ("queued", "/review now")]
    session.stop()
    await idle(session)
    session.compact()
    await steer(session, "meanwhile")
    assert queue(session)[-1] == ("queued", "meanwhile") and agent.unread == []


async def test_a_refused_steer_is_queued_with_the_agents_reason(session, agent):
    await steer(session, "look")
    agent.refuse_steer("This model takes no images")
    assert queue(session) == [("queued", "look")] and "takes no images" in notices(session)


async def test_stop_and_send_sends_one_prompt_and_holds_the_rest(session, agent, agents):
    await session.submit("later")
    await session.submit("now", when=When.AFTER_STOP)
    await agents.prompted(2)
    assert agent.wire[-2:] == ["stop", ("prompt", "now")]
    assert queue(session) == [("held", "later")] and endings(session) == [Ending.STOPPED]
    await steer(session, "unread")
    session.stop_for_queue()
    await agents.prompted(3)
    assert agent.prompts[2].text == "unread" and queue(session) == [("held", "later")]


async def test_stop_after_stop_and_send_starts_nothing(session, agent):
    await session.submit("now", when=When.AFTER_STOP)
    session.stop()
    await idle(session)
    assert queue(session) == [("held", "now")] and len(agent.prompts) == 1


@pytest.mark.parametrize("when", When)
async def test_a_full_queue_refuses_each_way_to_send_and_stops_nothing(session, agent, monkeypatch, when):
    monkeypatch.setattr(prompt_queue, "LIMIT", 1)
    await session.submit("later")
    with pytest.raises(SignoffError, match="queue is full"):
        await session.submit("more", when=when)
    assert agent.wire[-1] == ("prompt", "first")


@pytest.mark.parametrize("seed", range(8))
async def test_in_any_order_each_message_reaches_the_model_once_or_is_held(session, agents, bugs, seed):
    chance = random.Random(seed)
    sent = []

    def answer(how):
        if shown := session.view.first_card:
            how(shown.card.request.id)

    of_user = [
        *(session.stop, session.stop_for_queue, session.release_queue, session.compact, session.restart),
        *[lambda: answer(session.allow)] * 3,
        lambda: answer(session.deny),
    ]
    of_agent = [
        *[lambda agent, name: agent.unread and agent.read_steer()] * 6,
        lambda agent, name: agent.unread and agent.refuse_steer(),
        lambda agent, name: agent.ask_to_run(name),
        lambda agent, name: agent.say(name),
        *[lambda agent, name: agent.turn_id and agent.end()] * 2,
        lambda agent, name: agent.turn_id and agent.end(Ending.FAILED, Failure(name)),
        lambda agent, name: agent.die(),
    ]
    for step in range(30_000):
        if step >= 300 and any(agent.steered for agent in agents.made):  # on a busy machine that takes more steps
            break
        adapter, who = session._parts.process.agent, chance.random()
        with suppress(SignoffError):
            if who < 0.25:
                await session.submit(f"message {step}", when=chance.choices(list(When), (1, 12, 1))[0])
                sent.append(f"message {step}")
            elif who < 0.9 and adapter:
                chance.choice(of_agent)(adapter, f"r{step}")
            elif who >= 0.9:
                chance.choice(of_user)()
        await asyncio.sleep(chance.choice((0, 0, 0.01)))
    session.stop()
    given = sum(len(agent.prompts) for agent in agents.made)
    await idle(session)

    calls = [call for agent in agents.made for call in agent.wire]
    steered = [prompt.text for agent in agents.made for prompt in agent.steered]
    heard = [*(call[1] for call in calls if call[0] == "prompt"), *steered]
    messages = blocks(session, UserMessage)
    assert bugs == [] and steered and given == sum(len(agent.prompts) for agent in agents.made)
    assert {state for state, _ in queue(session)} <= {"held"}
    # Where two agents in a row died before its prompt went, a turn fails and offers /retry.
    failed = {block.turn_id for block in blocks(session, TurnSummary) if block.ending is Ending.FAILED}
    offered = {message.text for message in messages if message.turn_id in failed and not message.steered} - set(heard)
    assert sorted([*heard, *offered, *(text for _, text in queue(session))]) == sorted(sent)
    assert [block.text for block in messages if block.steered] == steered and set(heard) <= set(prompts(session))
    begun = None
    for message in messages:
        begun = begun if message.steered else message.turn_id
        assert message.turn_id == begun

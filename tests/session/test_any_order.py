"""A whole session, with its agent and its user doing things in any order."""

import asyncio
import random
from contextlib import suppress

import pytest

from signoff.core import events
from signoff.core.failure import Failure, FailureKind, SignoffError
from signoff.core.requests import Allow
from signoff.core.transcript import TurnSummary, UserMessage
from signoff.workspace.checkpoints.ledger import Ledger
from tests.session.harness import blocks, card, idle
from tests.waiting import until


async def test_the_transcript_the_record_and_the_checkpoints_share_a_turns_id(bench, session, agents):
    for number in (1, 2):
        await session.submit(f"turn {number}")
        agent = await agents.prompted(number)
        agent.ask_to_write(f"r{number}", text=str(number))
        session.allow((await card(session)).request.id)
        await until(lambda: len(agent.allowed) == number)  # noqa: B023
        (bench.project / "a.txt").write_text(str(number))
        agent.end()
        await idle(session)
    await bench.close(session)
    ids = [prompt.id for prompt in agent.prompts]
    stored = await bench.resume(session.id)
    assert len(set(ids)) == 2
    assert [block.turn_id for block in blocks(stored, UserMessage)] == ids
    assert [block.turn_id for block in blocks(stored, TurnSummary)] == ids
    assert [entry.turn_id for entry in await bench.services.store.decisions()] == ids
    ledger = Ledger(bench.services.data / "checkpoints")
    assert [turn for (turn,) in ledger._db.execute("SELECT turn FROM entries ORDER BY id")] == ids
    ledger.close()


@pytest.mark.parametrize("seed", range(8))
async def test_no_order_of_events_leaves_the_table_of_states_or_allows_after_stop(session, agents, bugs, seed):
    chance = random.Random(seed)
    agents.takes_reasons = seed % 2 == 0
    stopped = set()

    def stop():
        stopped.update(session.view.open_requests)
        session.stop()

    def answer(how):
        if shown := session.view.first_card:
            how(shown.card.request.id)

    of_user = [
        *(stop, session.release_queue, session.resend, session.compact, session.restart, session.start),
        *[lambda: answer(session.allow)] * 4,
        *[lambda: answer(lambda request_id: session.deny(request_id, "not so"))] * 2,
    ]
    of_agent = [
        *[lambda agent, name: agent.ask_to_run(name)] * 6,
        lambda agent, name: agent.say(name),
        lambda agent, name: agent.tool(name),
        lambda agent, name: agent.turn_id and agent.end(),
        lambda agent, name: (
            agent.turn_id and agent.end(events.Ending.FAILED, Failure(name, kind=chance.choice(list(FailureKind))))
        ),
        lambda agent, name: agent.die(),
    ]
    for step in range(20_000):
        # A busy machine begins fewer turns in as many steps.
        if step >= 250 and len(blocks(session, UserMessage)) > 3 and any(agent.answers for agent in agents.made):
            break
        adapter = session._parts.process.agent
        with suppress(SignoffError):
            if not session.view.is_busy and chance.random() < 0.5:
                await session.submit(f"prompt {step}")
            elif adapter and chance.random() < 0.5:
                chance.choice(of_agent)(adapter, f"r{step}")
            else:
                chance.choice(of_user)()
        await asyncio.sleep(chance.choice((0, 0, 0.01)))
    stop()
    await idle(session)
    answers = [answer for agent in agents.made for answer in agent.answers]
    assert bugs == [] and not session.view.open_requests and not session.view.cards
    assert len(blocks(session, TurnSummary)) >= len(blocks(session, UserMessage)) > 3
    assert len(answers) == len(dict(answers)) > 0
    assert [name for name, answer in answers if answer == Allow() and name in stopped] == []

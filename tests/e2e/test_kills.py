"""SIGKILL at seeded points of a busy turn. What the agent was sent must be in the store afterwards."""

import asyncio
import random
from collections import Counter

from signoff.core.transcript import UserMessage
from signoff.store.store import Store
from tests.fakes.fake_acp_agent import script
from tests.waiting import until

KILLS = 12
REQUESTS = 8
OUTCOMES = {"allow_once": "allowed", "reject_once": "denied"}


def busy_turn(number, denied):
    stream = {"say": "Some words of the reply. ", "repeat": 8, "chunk": 10, "delay": 0.0005}
    commands = [f"{'false' if index in denied else 'true'} {number} {index}" for index in range(REQUESTS)]
    return commands, script(*(step for command in commands for step in (stream, {"run": command})), {"wait": None})


async def test_after_a_kill_the_store_has_every_prompt_and_decision_that_the_agent_was_sent(user):
    user.use_fake_agent('permissions.allow = ["run(true *)"]')
    chance, sent = random.Random(6), []
    for number in range(KILLS):
        commands, prompt = busy_turn(number, chance.sample(range(REQUESTS), REQUESTS // 2))
        before, wanted = len(user.answers_received()), chance.randrange(REQUESTS) if number else 0
        with user.spawn("run", *["-c"] * bool(number), prompt) as process:
            try:
                await until(lambda p=prompt, n=before + wanted: p in user.prompts_received() and answered(user, n))
                await asyncio.sleep(chance.choice((0, chance.random() / 30)))
            finally:
                process.kill()
        await user.nothing_left()
        sent += zip(commands, map(OUTCOMES.get, user.answers_received()[before:]), strict=False)

        store = Store(user.data)
        (hit,) = await store.sessions()
        saved, record = await store.load(hit.record.id), await store.decisions()
        await store.close()
        assert [block.text for block in saved.blocks if isinstance(block, UserMessage)] == user.prompts_received()
        assert not set(sent) - {(entry.subject, entry.outcome) for entry in record}
    assert min(Counter(outcome for _, outcome in sent).values()) > KILLS

    assert user.run("run", "-c", "Hello").returncode == 0
    store = Store(user.data)
    saved, record = await store.load(hit.record.id), await store.decisions()
    await store.close()
    lines = [(line.call.title, line.decision.outcome) for line in saved.blocks if getattr(line, "decision", None)]
    assert sorted(lines) == sorted((entry.subject, entry.outcome) for entry in record)
    assert len(dict(lines)) == len(lines) and set(sent) <= set(lines)


def answered(user, times):
    return len(user.answers_received()) >= times

"""Searching 1,000 sessions of 200 messages, and loading a long one."""

import random
import statistics
import tempfile
import time
from itertools import accumulate
from pathlib import Path

from signoff.core.tools import ToolStatus
from signoff.core.transcript import AgentText, Transcript, UserMessage
from signoff.store.records import SessionRecord
from signoff.store.store import Store
from tests.bench.measure import Measure
from tests.store.samples import command

SESSIONS, MESSAGES, WORDS_A_MESSAGE = 1000, 200, 30


def vocabulary(rng):
    """Made-up words after three real ones, to be drawn by Zipf's law."""
    return ["the", "and", "test", *("".join(rng.choices("etaoinshrdlucm", k=rng.randint(3, 9))) for _ in range(20_000))]


async def save(store, session_id, blocks):
    store.save_session(SessionRecord(session_id, "/shop", "agent", blocks[0].text[:50], updated=time.time()))
    store.track(session_id, Transcript(blocks))()
    await store.flush()


async def milliseconds(call, *arguments):
    times = []
    for _ in range(7):
        start = time.perf_counter()
        result = await call(*arguments)
        times.append((time.perf_counter() - start) * 1000)
        assert result, arguments
    return statistics.median(times)


async def run():
    rng = random.Random(1)
    words = vocabulary(rng)
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def text():
        return " ".join(rng.choices(words, cum_weights=weights, k=WORDS_A_MESSAGE))

    queries = {
        "a rare word": words[15_000],
        "the commonest word": "the",
        "two letters": "th",
        "the three commonest words": "the and test",
        "a phrase of common words": '"the test"',
    }
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        for number in range(SESSIONS):
            await save(store, str(number), [(UserMessage, AgentText)[n % 2](text()) for n in range(MESSAGES)])
        measures = [
            Measure(f"Search 1,000 sessions for {name}", await milliseconds(store.sessions, query), "ms", at_most=100)
            for name, query in queries.items()
        ]
        kinds = (UserMessage, AgentText, lambda output: command(output, ToolStatus.DONE))
        await save(store, "long", [kinds[number % 3](text()) for number in range(10_000)])
        measures.append(Measure("Load a session of 10,000 blocks", await milliseconds(store.load, "long"), "ms"))
        await store.close()
    return measures

import asyncio
from types import SimpleNamespace

import pytest

from signoff.processes import gil


@pytest.fixture
def clock(monkeypatch):
    """A thread's CPU time that the test moves, with the readings at which the thread paused."""
    clock = SimpleNamespace(now=0.0, pauses=[])
    fake = SimpleNamespace(thread_time=lambda: clock.now, sleep=lambda _: clock.pauses.append(clock.now))
    monkeypatch.setattr(gil, "time", fake)
    monkeypatch.setattr(gil, "_turn", gil._Turn())
    return clock


def test_a_thread_pauses_by_the_work_that_it_did_and_not_by_its_calls(clock):
    for clock.now in (0.001, 0.002, 0.004, 0.004, 0.005, 0.008):
        gil.share_gil()
    assert clock.pauses == [0.004, 0.008]


def test_a_loop_that_never_waits_pauses_between_its_steps(clock):
    async def work():
        for clock.now in (1, 2, 3):
            await asyncio.sleep(0)

    with asyncio.Runner(loop_factory=gil.sharing_loop) as runner:
        runner.run(work())
    assert clock.pauses == [1, 2, 3]

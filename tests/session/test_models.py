import asyncio

import pytest

from signoff.core.failure import FailureKind, SignoffError
from signoff.core.models import ModelChoice
from tests.fakes.fake_agent import MODELS, lab_models
from tests.session.harness import notices, ready
from tests.waiting import until


def hanging(times):
    calls = []

    async def fetch():
        calls.append(None)
        if len(calls) <= times:
            await asyncio.Event().wait()
        return await lab_models()

    return fetch


async def listed(session):
    await ready(session)
    await until(lambda: not any(models.loading for models in session.view.models.lists.values()))
    return session.view.models.lists


async def test_a_list_that_times_out_once_recovers_and_one_that_always_does_says_so(session, agents):
    agents.lists = {"once": hanging(1), "always": hanging(2)}
    lists = await listed(session)
    assert lists["once"].models == MODELS and not lists["once"].failure
    assert lists["always"].failure.kind is FailureKind.TIMEOUT and "timed out" in lists["always"].failure.what
    session.refresh_models()
    assert (await listed(session))["always"].models == MODELS


async def test_a_failed_refresh_keeps_the_last_rows_and_redacts_its_cause(session, agents):
    async def broken():
        raise SignoffError("The list failed", '{"apiKey":"abcd1234"}')

    await listed(session)
    agents.lists = {"models": broken}
    session.refresh_models()
    stale = (await listed(session))["models"]
    assert stale.models == MODELS and "abcd1234" not in str(stale.failure)


async def test_a_model_is_named_by_id_short_id_or_name_and_a_slip_gets_a_suggestion(session):
    await listed(session)
    assert {session.view.models.resolve(text) for text in ("lab/b#high", "b#high", "beta#high")} == {
        ModelChoice("lab/b", "high")
    }
    with pytest.raises(SignoffError, match="Did you mean lab/"):
        session.view.models.resolve("lab/bb")
    with pytest.raises(SignoffError, match="It has low, high"):
        session.view.models.resolve("lab/b#max")


async def test_a_model_that_the_agent_does_not_have_is_pointed_out_at_start(bench):
    session = await bench.new(model="lab/gone")
    await ready(session)
    await until(lambda: "No model is named lab/gone" in notices(session))


async def test_a_short_name_is_completed_before_the_agent_or_a_prompt_gets_it(bench, agents):
    session = await bench.new(model="beta")
    await session.submit("early")
    assert (await agents.prompted()).wire == [("model", "lab/b"), ("prompt", "early")]


async def test_a_new_session_starts_with_the_model_chosen_last(bench, session):
    session.choose_model(ModelChoice("lab/b", "low"))
    assert (await bench.new()).view.models.chosen == ModelChoice("lab/b", "low")
    assert (await bench.new("codex")).view.models.chosen is None

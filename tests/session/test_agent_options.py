"""An ACP agent's options and rate limits, from the wire to the status line."""

import time
from contextlib import AsyncExitStack
from itertools import pairwise

import pytest

from signoff.agents.acp.agent import AcpAgent
from signoff.agents.catalogue import custom_spec
from signoff.core.events import Ending
from signoff.core.failure import SignoffError
from signoff.core.models import ModelChoice
from signoff.session.details import details_of
from signoff.session.status import status_of
from tests.fakes import fake_acp_agent
from tests.fakes.fake_acp_agent import script
from tests.session.harness import bench_for, card, endings, idle, notices, ready
from tests.waiting import until


def select(option_id, *values, **more):
    listed = [{"value": value, "name": value.title()} for value in values]
    return {"id": option_id, "name": option_id.title(), "type": "select", "currentValue": values[0]} | {
        "options": listed,
        **more,
    }


FAST = {"id": "fast", "name": "Fast mode", "category": "model_config", "type": "boolean", "currentValue": False}
TONE = select("tone", "plain", "terse", "refused", "shallow", "task")


@pytest.fixture
async def start(user_environment, tmp_path):
    async with AsyncExitStack() as stack:

        async def start(*options):
            command = fake_acp_agent.command(tmp_path / "state", options=options)
            spec = custom_spec("Fake", command, asking_mode="default")
            (tmp_path / "project").mkdir(exist_ok=True)
            bench = bench_for(user_environment, tmp_path / "project", lambda: AcpAgent(spec))
            start.bench = await stack.enter_async_context(bench)
            session = await start.bench.new()
            await ready(session)
            return session

        yield start


@pytest.fixture
def sent(tmp_path):
    """What the agent has got: each setting as a pair, and each prompt as a word."""

    def read():
        messages = [each["params"] for each in fake_acp_agent.received(tmp_path / "state") if "params" in each]
        return [
            (each["configId"], each["value"]) if "configId" in each else "prompt"
            for before, each in pairwise(messages)
            # Every restored session is put in its asking mode anew.
            if each.keys() & {"configId", "prompt"} and not ("cwd" in before and each.get("configId") == "mode")
        ]

    return read


async def turn(session, *steps):
    await session.submit(script(*steps or [{"say": "Done."}]))
    await idle(session)


async def test_a_choice_waits_for_the_turns_end_and_leaves_its_card_open(start, sent):
    session = await start(FAST, TONE)
    await session.submit(script({"write": "a.txt"}))
    waiting = await card(session)
    assert status_of(session.view).options == ()
    session.choose_option("Fast mode", "on")
    session.choose_option("tone", "Terse")
    await until(lambda: status_of(session.view).options == ("Fast mode (pending)", "Tone: Terse (pending)"))
    assert (sent(), list(session.view.cards)) == (["prompt"], [waiting.request.id])
    session.allow(waiting.request.id)
    await idle(session)
    await turn(session)
    assert sent() == ["prompt", ("fast", True), ("tone", "terse"), "prompt"]
    assert (endings(session), status_of(session.view).options) == ([Ending.DONE] * 2, ("Fast mode", "Tone: Terse"))


async def test_a_choice_outlasts_the_agent_and_signoff_but_not_a_move_to_another_agent(start, sent):
    session = await start(FAST)
    session.choose_option("fast", "on")
    await turn(session)
    session.restart()
    await turn(session)
    await start.bench.close(session)
    session = await start.bench.resume(session.id)
    await turn(session)
    assert (sent(), status_of(session.view).options) == ([("fast", True), "prompt"] * 3, ("Fast mode",))
    session.restart("codex")
    await turn(session)
    assert (sent()[6:], status_of(session.view).options) == (["prompt"], ())


@pytest.mark.parametrize(
    "option",
    [
        select("allow_all", "off", "on", category="permissions"),
        select("careful", "yes", "no", category="permissions"),
        select("mode", "one", "two"),
        select("style", "one", "two", category="mode"),
        select("approval_policy", "always", "rarely"),
        select("pace", "normal", "yolo"),
        select("tools", "ask", "auto"),
        select("provider", "openai", "gemini-cli"),
        FAST | {"id": "x", "name": "Run commands without asking"},
    ],
    ids=lambda option: option["id"],
)
async def test_an_option_that_could_switch_asking_off_is_not_offered(start, option):
    session = await start(TONE, option)
    assert [each.id for each in session.view.options] == ["tone"]
    with pytest.raises(SignoffError, match="There is no option"):
        session.choose_option(option["id"], "on")


async def test_a_mode_that_an_option_brings_is_set_back_before_the_prompt(start, sent):
    session = await start(TONE | {"brings": "auto"})
    await turn(session)
    session.choose_option("tone", "terse")
    await turn(session)
    assert sent() == ["prompt", ("tone", "terse"), ("mode", "default"), "prompt"]


async def test_a_refused_choice_is_reported_once_and_given_up(start, sent):
    session = await start(TONE)
    session.choose_option("tone", "refused")
    await turn(session)
    session.restart()
    await turn(session)
    assert notices(session).count("Not on your plan") == 1
    assert (sent(), status_of(session.view).options) == ([("tone", "refused"), "prompt", "prompt"], ())


async def test_an_option_that_the_agent_turns_off_stays_off(start, sent):
    session = await start(FAST)
    session.choose_option("fast", "on")
    await turn(session, {"update": {"sessionUpdate": "config_option_update", "configOptions": [FAST]}})
    assert status_of(session.view).options == ()
    session.restart()
    await turn(session)
    assert sent() == [("fast", True), "prompt", "prompt"]


async def test_the_option_of_one_model_is_chosen_again_once_that_model_is(start, sent):
    session = await start(FAST | {"model": "b"})
    assert session.view.options == ()
    session.choose_model(ModelChoice("b"))
    await until(lambda: session.view.options)
    session.choose_option("fast", "on")
    await turn(session)
    session.restart()
    await turn(session)
    assert sent() == [("model", "b"), ("fast", True), "prompt"] * 2


def limit(status, **more):
    info = {"status": status, "rateLimitType": "five_hour", "resetsAt": time.time() + 3600} | more
    return {"update": {"sessionUpdate": "usage_update", "used": 1, "size": 9, "_meta": {"_claude/rateLimit": info}}}


async def test_a_rate_limit_is_quiet_until_it_is_near_and_each_stage_is_said_once(start):
    session = await start()
    await turn(session, limit("allowed", utilization=0.4), {"say": "Done."})
    assert ("limit" in notices(session), status_of(session.view).rate_limit) == (False, "")
    assert dict(await details_of(session.view))["Rate limit"].startswith("5-hour limit 40% used, resets ")
    await turn(session, limit("allowed_warning", utilization=0.9), limit("allowed_warning", utilization=0.95))
    assert notices(session).count("5-hour limit") == 1
    assert status_of(session.view).rate_limit == "5-hour limit 95% used"
    await turn(session, limit("rejected"), limit("rejected"))
    assert (notices(session).count("5-hour limit reached"), status_of(session.view).rate_limit_reached) == (1, True)
    await turn(session, limit("rejected", resetsAt=time.time() - 1))
    assert status_of(session.view).rate_limit == ""


async def test_a_rate_limit_with_absurd_fields_is_shown_without_them(start):
    session = await start()
    await turn(session, limit("rejected", resetsAt=1e300, utilization="all", rateLimitType=[], unifiedWindows=3))
    assert status_of(session.view).rate_limit == "usage limit reached"

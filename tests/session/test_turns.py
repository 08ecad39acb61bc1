import asyncio

import pytest

from signoff.core.events import (
    BackgroundChanged,
    Ending,
    ModelReported,
    PlanUpdated,
    RetryScheduled,
    TextSettled,
    TurnStarted,
    UsageUpdated,
)
from signoff.core.failure import Failure, FailureKind, SignoffError
from signoff.core.handover import handover
from signoff.core.models import ModelChoice, Usage
from signoff.core.modes import Mode
from signoff.core.status import Activity, Recovery
from signoff.core.tools import BackgroundJob, PlanStep, StepStatus
from signoff.core.transcript import Plan, TurnSummary
from signoff.session.status import status_of
from tests.session.harness import blocks, card, decisions, endings, idle, notices, prompts, ready, said
from tests.waiting import until

JOB = BackgroundChanged((BackgroundJob("j", "npm run dev"),))


def queued(session):
    return [(item.prompt.text, item.held) for item in session.view.queue]


async def test_a_prompt_typed_while_the_agent_starts_is_kept_and_sent(session, agents):
    agents.gate = asyncio.Event()
    await session.submit("early")
    assert queued(session) == [("early", False)] and status_of(session.view).activity is Activity.STARTING
    agents.gate.set()
    assert (await agents.prompted()).wire == [("prompt", "early")]


async def test_prompts_sent_during_a_turn_follow_it_in_order(session, agent, agents):
    await session.submit("second")
    await session.submit("third")
    for count in (2, 3):
        assert len(agent.prompts) == count - 1
        agent.end()
        await agents.prompted(count)
    assert prompts(session) == ["first", "second", "third"]


async def test_the_whole_text_repairs_a_gap_without_doubling(session, agent):
    for text in ("one ", "three"):
        agent.say(text)
    for _ in range(2):
        agent.emit(TextSettled(f"{id(agent)} {agent.turn_id} part", "one two three"))
    assert said(session) == "one two three"


async def test_stop_holds_the_queue_and_an_agent_that_ignores_it_can_be_ended(session, agent, agents):
    agents.confirms_stop = False
    await session.submit("second")
    await session.submit("third")
    session.stop()
    assert status_of(session.view).doing.startswith("stopping")
    await until(lambda: session.view.recovery is Recovery.END_AGENT)
    session.end_agent()
    await idle(session)
    assert queued(session) == [("second", True), ("third", True)] and endings(session) == [Ending.STOPPED]
    await until(lambda: agent.closed)
    assert len(agents.made) == 1
    session.release_queue()
    again = await agents.prompted(process=1)
    assert again.launch.resume == "session-1" and again.prompts[0].text == "second"


async def test_stop_before_the_prompt_is_on_the_wire_keeps_it_off(session, agents):
    await ready(session)
    await session.submit("oops")
    session.stop()
    await idle(session)
    assert agents.made[0].wire == ["stop"] and endings(session) == [Ending.STOPPED]


async def test_a_refusal_is_shown_whole_with_the_log_and_resent_only_by_the_user(session, agent, agents):
    await session.submit("second")
    agent.end(Ending.FAILED, Failure("The provider refused", "该模型在您所在的地区不可用", kind=FailureKind.PROVIDER))
    await idle(session)
    assert "该模型在您所在的地区不可用" in notices(session) and "/logs/fake.log" in notices(session)
    assert len(agent.prompts) == 1 and queued(session) == [("second", True)]
    assert session.view.recovery is Recovery.OTHER_MODEL
    session.choose_model(ModelChoice("lab/b"))
    session.resend()
    await agents.prompted(2)
    assert agent.wire[-2:] == [("model", "lab/b"), ("prompt", "first")]


async def test_a_refusal_with_no_text_is_never_a_blank_ending(session, agent):
    agent.end(Ending.FAILED, Failure("The provider refused", kind=FailureKind.PROVIDER))
    assert "gave no reason" in notices(session)


async def test_a_retry_shows_its_cause_attempt_and_countdown_until_text_comes(session, agent):
    for attempt in (1, 2):
        agent.emit(RetryScheduled("429 slow down", attempt, 2**40))
    assert notices(session).count("429 slow down") == 1 and status_of(session.view).doing.startswith("retry 2 in ")
    agent.say("through")
    assert status_of(session.view).doing.startswith("working")


async def test_a_silent_agent_shows_for_how_long(session, agent):
    session._parts.runner.last_heard -= 75
    assert "silent for 1m" in status_of(session.view).doing


async def test_a_death_is_retried_once_and_a_second_shows_status_and_stderr(session, agent, agents):
    agent.ask_to_run("r")
    await card(session)
    agent.die(-9)
    again = await agents.prompted(process=1)
    assert again.launch.resume == "session-1" and again.wire[-1] == ("retry", "first")
    assert prompts(session) == ["first"] and decisions(session) == ["withdrawn by the agent's exit"]
    again.die(3, "panic: token=hunter22")
    await idle(session)
    assert "killed by SIGKILL" in notices(session) and "status 3 again\npanic: token=[redacted]" in notices(session)
    assert len(agents.made) == 2 and endings(session) == [Ending.FAILED]


@pytest.mark.parametrize("asked", [True, False])
async def test_a_death_after_a_change_restores_the_session_and_asks(session, agent, agents, asked):
    if asked:
        agent.ask_to_run("r")
        await card(session)
        session.allow("r")
        await until(lambda: agent.allowed)
    else:
        agent.tool("t")
    agent.die()
    await until(lambda: session._parts.process.agent)
    await idle(session)
    assert not agents.made[1].prompts and session.view.recovery is Recovery.CONTINUE
    session.resend()
    assert (await agents.prompted(process=1)).wire[-1] == ("retry", "first") and prompts(session) == ["first"]


async def test_a_death_after_stop_is_not_retried(session, agent, agents):
    agents.confirms_stop = False
    session.stop()
    agent.die()
    await idle(session)
    assert len(agents.made) == 1 and endings(session) == [Ending.STOPPED]


async def test_stop_during_the_restart_calls_off_the_retry(session, agent, agents):
    agents.gate = asyncio.Event()
    agent.die()
    session.stop()
    agents.gate.set()
    await until(lambda: session._parts.process.agent)
    await idle(session)
    assert not agents.made[1].prompts and endings(session) == [Ending.STOPPED]


async def test_an_error_just_before_the_exit_is_a_refusal_not_a_crash(session, agent, agents):
    agent.end(Ending.FAILED, Failure("The provider refused", "quota", kind=FailureKind.PROVIDER))
    agent.die()
    await idle(session)
    assert "exited" not in notices(session) and len(agents.made) == 1


async def test_a_failed_start_says_why_and_holds_the_prompt(session, agents):
    agents.start_errors.append(SignoffError("Fake did not start", "no such flag"))
    await session.submit("hello")
    await idle(session)
    assert "no such flag" in notices(session) and queued(session) == [("hello", True)]
    session.release_queue()
    await agents.prompted(process=1)
    assert agents.made[0].closed


async def test_an_agent_is_restarted_after_a_failed_login_but_not_over_background_work(session, agent, agents):
    agent.emit(JOB)
    agent.end(Ending.FAILED, Failure("Not logged in", kind=FailureKind.LOGIN))
    await session.submit("again")
    await idle(session)
    assert "npm run dev" in notices(session) and queued(session) == [("again", True)] and not agent.closed
    await session.end_job("j")
    session.release_queue()
    assert (await agents.prompted(process=1)).prompts[0].text == "again"


async def test_a_restart_waits_for_the_turn_and_is_refused_over_background_work(session, agent, agents):
    session.restart()
    await session.submit("second")
    assert session._parts.process.agent is agent and "stop" not in agent.wire
    agent.end()
    again = await agents.prompted(process=1)
    assert agent.closed and len(agent.prompts) == 1
    again.emit(JOB)
    with pytest.raises(SignoffError, match="npm run dev"):
        session.restart()


async def test_a_change_of_mode_or_model_leaves_the_turn_and_the_card(session, agent):
    agent.emit(JOB)
    agent.ask_to_write("r")
    await card(session)
    for mode in (Mode.AUTO, Mode.PLAN, Mode.EDITS):
        session.set_mode(mode)
    session.choose_model(ModelChoice("lab/b"))
    assert agent.wire[1:] == [("planning", True), ("planning", False), ("model", "lab/b")]
    assert len(session.view.cards) == 1 and status_of(session.view).jobs == 1 and status_of(session.view).model_pending
    agent.emit(ModelReported(ModelChoice("lab/b")))
    assert not status_of(session.view).model_pending


async def test_the_agents_own_mode_shows_as_pending_until_its_next_turn(session, agent):
    session.set_mode(Mode.PLAN)
    assert status_of(session.view).agent_mode_pending
    agent.end()
    assert not status_of(session.view).agent_mode_pending


async def test_cycling_past_a_looser_mode_never_applies_it(session):
    seen = set()
    session.watch(lambda: seen.add(session.view.mode))
    session.cycle_mode()
    assert (session.view.pending_mode, session.view.mode) == (Mode.EDITS, Mode.ASK)
    session.cycle_mode()
    assert session.view.mode is Mode.PLAN
    await session._parts.tasks.finish()
    assert Mode.EDITS not in seen
    session.cycle_mode()
    await until(lambda: session.view.mode is Mode.ASK)


async def test_a_turn_ends_with_its_files_and_cost_and_the_meter_follows(bench, session, agent):
    agent.ask_to_write("r", text="one\ntwo\n")
    await card(session)
    session.allow("r")
    await until(lambda: agent.allowed)
    (bench.project / "a.txt").write_text("one\ntwo\n")
    agent.tool("tool-r")
    agent.emit(UsageUpdated(Usage(context_tokens=25_000)))
    agent.emit(UsageUpdated(Usage(cost=0.5)))
    agent.end()
    await idle(session)
    (summary,) = blocks(session, TurnSummary)
    assert (summary.files, summary.added, summary.cost, status_of(session.view).context) == (1, 2, 0.5, 0.25)


@pytest.mark.parametrize(
    ("processes", "spent"),
    [
        ([[1, 3], [3, 4], [6]], 6),
        ([[1, 3], [1, 2], [1]], 6),
        ([[1, 3], [4, 8], [5]], 10),
        ([[3], [8, 4], [5]], 13),
    ],
    ids=["goes on", "starts again", "goes back to what was saved", "is cleared"],
)
async def test_each_dollar_counts_once_whatever_a_resume_does_to_the_agents_total(
    bench, session, processes, spent, agents
):
    turns = []
    for totals in processes:
        await session.submit("go")
        agent = await agents.prompted(process=len(turns))
        for total in totals:
            agent.emit(UsageUpdated(Usage(cost=total)))
        agent.end()
        await idle(session)
        turns.append(blocks(session, TurnSummary)[-1].cost)
        await bench.close(session)
        session = await bench.resume(session.id)
    assert session.view.record.usage.cost == sum(turns) == spent


def test_a_cost_stored_by_an_earlier_release_is_not_counted_again_and_stays_with_another_agent():
    usage = Usage(cost=5).after(Usage(cost=1), "subagent").after(Usage(cost=7))
    assert (usage.cost, usage.in_new_session().after(Usage(cost=9)).cost) == (8, 17)


async def test_a_missing_attachment_is_named_and_nothing_is_sent(session):
    with pytest.raises(SignoffError, match=r"nowhere\.py"):
        await session.submit("look at @nowhere.py")
    assert not session.view.is_busy


async def test_undo_is_refused_during_a_turn_and_the_agent_is_told_afterwards(bench, session, agent, agents):
    session.set_mode(Mode.EDITS)
    agent.ask_to_write("r")
    await until(lambda: agent.allowed)
    (bench.project / "a.txt").write_text("new\n")
    agent.tool("tool-r")
    with pytest.raises(SignoffError, match="while a turn runs"):
        await session.plan_undo()
    agent.end()
    await idle(session)
    result = await session.apply_undo(await session.plan_undo(), frozenset({"a.txt"}))
    assert result.prompt == "first" and not (bench.project / "a.txt").exists()
    for count in (2, 3):
        await session.submit("next")
        await agents.prompted(count)
        agent.end()
    assert "a.txt" in agent.prompts[1].preamble and not agent.prompts[2].preamble
    assert agent.prompts[1].preamble in (await handover(session.transcript)).text


async def test_an_agent_that_dies_each_time_before_it_has_the_prompt_is_restarted_only_once(session, agents):
    await ready(session)
    await session.submit("hello")
    agents.made[0].die()
    await session.until(lambda: session._parts.process.agent)
    agents.made[1].die()
    assert endings(session) == [Ending.FAILED] and "again" in notices(session)
    session.resend()
    assert (await agents.prompted(process=2)).wire[-1] == ("prompt", "hello")


async def test_continuing_a_turn_leaves_the_news_of_an_undo_for_the_next_prompt(session, agent, agents):
    agent.tool("t")
    agent.die()
    session._parts.stored.set_preamble("a.txt was restored.")
    session.resend()
    (await agents.prompted(process=1)).end()
    await session.submit("next")
    assert (await agents.prompted(2, process=1)).prompts[1].preamble == "a.txt was restored."


async def test_a_failed_turn_is_sent_again_once_and_also_after_a_compaction(session, agent, agents):
    agent.end(Ending.FAILED, Failure("The context is full", kind=FailureKind.PROVIDER))
    session.compact()
    agent.end()
    session.restart()
    session.resend()
    with pytest.raises(SignoffError, match="no failed turn"):
        session.resend()
    assert queued(session) == [("first", False)]


async def test_a_turn_keeps_its_changes_when_the_agent_begins_another_at_once(bench, session, agent):
    await session._parts.checkpoints.get().ready()
    (bench.project / "a.txt").write_text("new\n")
    agent.tool("t")
    agent.end()
    agent.emit(TurnStarted("its own"))
    await until(lambda: not session._parts.records.counting)
    assert [summary.files for summary in blocks(session, TurnSummary)] == [1]


async def test_a_prompt_that_begins_with_a_page_of_blanks_still_names_its_session(session, agents):
    await session.submit(" \n" * 1000 + "hello")
    await agents.prompted()
    assert session.view.record.title == "hello" and not session.view.is_unused


async def test_a_closed_session_starts_no_agent_for_a_command_that_outlived_it(bench, session, agent, agents):
    await bench.close(session)
    session.refresh_models()
    await session._parts.tasks.finish()
    assert len(agents.made) == 1


async def test_a_hand_over_goes_with_a_continued_turn_and_not_with_the_next_too(session, agents):
    session.restart("codex", "The story so far.")
    await session.submit("go on")
    for process in (0, 1):
        (await agents.prompted(process=process)).die()
    session.resend()
    agent = await agents.prompted(process=2)
    agent.end()
    await session.submit("next")
    await agents.prompted(2, process=2)
    assert [prompt.preamble for prompt in agent.prompts] == ["The story so far.", ""]


async def test_each_change_of_the_plan_stands_where_it_happened(session, agent):
    pending, active, done = ((PlanStep("Fix", status),) for status in list(StepStatus)[:3])
    for number, updates in enumerate([(pending, active), (active,), (done,), ((),)]):
        for steps in updates:
            agent.emit(PlanUpdated(steps))
        agent.say("Then", part=str(number))
    assert [plan.steps for plan in blocks(session, Plan)] == [active, done, ()]


async def test_a_process_that_was_started_before_the_login_does_not_get_the_retry(session, agent, agents):
    agent.end(Ending.FAILED, Failure("Not logged in", kind=FailureKind.LOGIN))
    agent.die()
    session.start()
    await until(lambda: session.view.agent.is_ready)
    session.resend()
    await agents.prompted(process=2)
    assert not agents.made[1].prompts

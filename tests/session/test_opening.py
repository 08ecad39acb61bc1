import pytest

from signoff.core.failure import FailureKind, SignoffError
from signoff.core.handover import handover
from signoff.core.models import ModelChoice
from signoff.core.modes import Mode
from signoff.core.status import Recovery
from signoff.core.tools import ToolStatus
from signoff.core.transcript import ToolUse
from signoff.session.opening import end_session, latest_session
from signoff.session.services import Services
from signoff.session.session import Session
from signoff.store.paths import config_path
from tests.session.harness import blocks, card, decisions, idle, prompts, said
from tests.waiting import until


async def test_a_resumed_session_has_its_text_draft_queue_model_and_mode(bench, session, agent, agents):
    agent.say("half a rep")
    session.choose_model(ModelChoice("lab/b"))
    session.set_mode(Mode.PLAN)
    session.set_draft("unsent")
    await session.submit("queued")
    await bench.close(session)
    back = await bench.resume(await latest_session(bench.services, bench.project))
    assert (prompts(back), said(back), back.view.draft) == (["first"], "half a rep", "unsent")
    assert len(agents.made) == 1
    back.release_queue()
    again = await agents.prompted(process=1)
    assert again.launch.resume == "session-1"
    assert again.wire == [("model", "lab/b"), ("planning", True), ("prompt", "queued")]


async def test_after_a_crash_open_cards_are_withdrawn_and_running_tools_interrupted(bench, session, agent):
    agent.tool("t", ToolStatus.RUNNING, title="sleep 9")
    agent.ask_to_run("r")
    await card(session)
    store = bench.services.store
    crashed = Session(
        bench.services, await store.load(session.id), store.claim("spare"), is_new=False, unattended=False
    )
    assert {line.call.status for line in blocks(crashed, ToolUse)} == {ToolStatus.INTERRUPTED}
    assert decisions(crashed) == ["ran without asking", "withdrawn by signoff's exit"]
    await crashed.close()
    assert [(entry.subject, entry.by) for entry in await store.decisions()] == [
        ("sleep 9", ""),
        ("make", "signoff's exit"),
    ]


async def test_an_allow_that_was_recorded_but_never_sent_is_not_an_allow_after_a_crash(
    bench, session, agent, monkeypatch
):
    store = bench.services.store

    async def record_and_tighten(entry, record=store.record):
        await record(entry)
        session.set_mode(Mode.ASK)

    monkeypatch.setattr(store, "record", record_and_tighten)
    session.set_mode(Mode.AUTO)
    await until(lambda: session.view.mode is Mode.AUTO)
    agent.ask_to_run("r")
    await card(session)
    crashed = Session(
        bench.services, await store.load(session.id), store.claim("spare"), is_new=False, unattended=False
    )
    await crashed.close()
    assert decisions(crashed) == ["withdrawn by signoff"]
    assert [entry.outcome for entry in await store.decisions()] == ["withdrawn"]


@pytest.mark.parametrize("draft", ["", "unsent"])
async def test_continuing_passes_over_a_newer_session_only_if_it_holds_nothing(bench, session, agent, draft):
    newer = await bench.new()
    newer.set_draft("typed")
    newer.set_draft(draft)
    await newer.close()  # as a kill leaves it: not cleared away
    assert await latest_session(bench.services, bench.project) == (newer if draft else session).id


async def test_a_moved_session_tells_its_agent_nothing_that_was_kept_from_it(bench, session, agent, agents):
    agent.say("a private matter")
    agent.end()
    await until(lambda: not session.view.is_busy)
    session.restart("codex")
    await session.submit("about quinces")
    await agents.prompted(process=1)
    await bench.close(session)
    bench.project = bench.project.rename(bench.project.with_name("renamed"))
    back = await bench.resume(session.id, names_directory=True)
    assert [words in back.view.record.preamble for words in ("a private matter", "about quinces")] == [False, True]


async def test_auto_is_never_restored(bench, session, agent):
    session.set_mode(Mode.AUTO)
    await bench.close(session)
    assert (await bench.resume(session.id)).view.mode is Mode.ASK


async def test_a_session_is_live_in_one_place(bench, session, agent):
    with pytest.raises(SignoffError, match="is open in another"):
        await bench.resume(session.id)


async def test_a_session_that_was_never_used_leaves_nothing(bench, session):
    session.set_draft("typed")
    session.set_draft("")
    await end_session(bench.services, session)
    assert await bench.services.store.sessions() == []


async def test_a_session_that_the_agent_has_lost_can_be_carried_over(bench, session, agent, agents):
    agent.say("The answer is 42.")
    await bench.close(session)
    agents.start_errors.append(SignoffError("Fake no longer has this session", kind=FailureKind.SESSION_GONE))
    back = await bench.resume(session.id)
    await back.submit("second")
    await idle(back)
    assert back.view.recovery is Recovery.CARRY_OVER
    back.restart("codex", (await handover(back.transcript)).text)
    back.release_queue()
    other = await agents.prompted(process=2)
    assert other.launch.resume is None and back.view.record.agent == "codex"
    assert "The answer is 42." in other.prompts[0].preamble and other.prompts[0].text == "second"


async def test_an_agents_session_that_never_had_a_prompt_is_not_resumed(session, agent, agents):
    agent.say("Hello.")
    agent.end()
    session.restart("codex", "the conversation")
    await until(lambda: session._parts.process.agent)
    session.restart()
    await session.submit("second")
    third = await agents.prompted(process=2)
    assert third.launch.resume is None and third.prompts[0].preamble == "the conversation"


async def test_a_lost_session_with_no_reply_in_it_simply_starts_anew(session, agent, agents):
    agents.start_errors.append(SignoffError("gone", kind=FailureKind.SESSION_GONE))
    agent.die()
    assert (await agents.prompted(process=2)).launch.resume is None
    await until(lambda: agents.made[1].closed)


@pytest.mark.parametrize(
    ("text", "named"),
    [('[permissions]\n\nallow = ["runn(make)"]', "line 3"), ('agent = "clod"', "opencode, claude")],
)
def test_a_bad_rule_or_agent_is_a_config_error(user_environment, text, named):
    config_path(user_environment).parent.mkdir(parents=True)
    config_path(user_environment).write_text(text)
    with pytest.raises(SignoffError, match=named):
        Services.load(user_environment)

import asyncio

import pytest

from signoff.core.diffs import as_described
from signoff.core.events import Ending, RequestExpired, RequestOpened, TurnStarted
from signoff.core.failure import SignoffError
from signoff.core.modes import Mode
from signoff.core.requests import Allow, Deny, PermissionRequest, Question, QuestionRequest, Reply, Withdraw
from signoff.core.tools import Action, ChangeKind, FileChange, Footprint, ToolStatus
from signoff.core.transcript import ToolUse
from signoff.core.value import replace
from signoff.store.store import Store
from tests.session.harness import blocks, card, decisions, endings, idle, notices, prompts
from tests.waiting import until


async def recorded(session):
    await session._parts.stored._store.flush()
    return [(entry.subject, entry.outcome, entry.by) for entry in await session._parts.stored._store.decisions()]


@pytest.fixture
def stalled_record(monkeypatch):
    """Holds back the return of each allow's record, which is written in its proper order all the same."""
    reached, release, record = asyncio.Event(), asyncio.Event(), Store.record

    async def stalled(store, decision):
        await record(store, decision)
        if "allowed" in decision.outcome:
            reached.set()
            await release.wait()

    monkeypatch.setattr(Store, "record", stalled)
    return reached, release


async def test_an_allow_is_on_record_before_it_is_sent(session, agent, stalled_record):
    reached, release = stalled_record
    agent.ask_to_run("r")
    await card(session)
    session.allow("r")
    await reached.wait()
    assert await recorded(session) == [("make", "allowed", "you")] and not agent.answers
    release.set()
    await until(lambda: agent.answers)
    assert agent.answers == [("r", Allow())] and decisions(session) == ["allowed by you"]


@pytest.mark.parametrize("ends_the_wait", ["the store", "Stop", "time"])
async def test_a_deny_waits_for_its_record_but_never_past_a_stop_or_for_long(
    session, agent, monkeypatch, ends_the_wait
):
    written = asyncio.Event()
    monkeypatch.setattr(Store, "record", lambda *_: written.wait())
    agent.ask_to_run("r")
    await card(session)
    session.deny("r")
    assert decisions(session) == ["denied by you"] and not agent.answers
    if ends_the_wait == "Stop":
        session.stop()
        assert agent.answers
    elif ends_the_wait == "the store":
        written.set()
    await until(lambda: agent.answers)
    written.set()
    agent.end()
    await idle(session)
    assert agent.answers == [("r", Deny())]


async def test_stop_withdraws_in_the_same_step_and_a_later_allow_sends_nothing(session, agent):
    agent.ask_to_write("r")
    await card(session)
    session.stop()
    assert agent.wire[-2:] == ["stop", ("r", Withdraw())] and not session.view.cards
    session.allow("r")
    await idle(session)
    assert agent.answers == [("r", Withdraw())] and endings(session) == [Ending.STOPPED]


@pytest.mark.parametrize("mode", [Mode.ASK, Mode.AUTO])
async def test_stop_wins_while_the_store_stalls(session, agent, stalled_record, mode):
    reached, release = stalled_record
    session.set_mode(mode)
    agent.ask_to_run("r")
    if mode is Mode.ASK:
        await card(session)
        session.allow("r")
    await reached.wait()
    session.stop()
    release.set()
    await session._parts.tasks.finish()
    assert agent.answers == [("r", Withdraw())]
    assert await recorded(session) == [("make", "withdrawn", "Stop")]


async def test_a_tighter_mode_wins_while_the_store_stalls(session, agent, stalled_record):
    reached, release = stalled_record
    session.set_mode(Mode.AUTO)
    agent.ask_to_run("r")
    await reached.wait()
    session.set_mode(Mode.ASK)
    release.set()
    await card(session)
    assert not agent.answers


@pytest.mark.parametrize("mode", [Mode.ASK, Mode.AUTO])
async def test_an_allow_that_cannot_be_recorded_keeps_its_card_open(session, agent, monkeypatch, mode):
    async def full(store, decision):
        raise SignoffError("The disk is full")

    session.set_mode(mode)
    with monkeypatch.context() as patch:
        patch.setattr(Store, "record", full)
        agent.ask_to_run("r")
        await card(session)
        session.allow("r")
        await until(lambda: session.view.first_card.note)
    assert "could not be recorded\nThe disk is full" in notices(session) and not agent.answers
    session.allow("r")
    await until(lambda: agent.allowed)


async def test_a_request_just_after_stop_is_withdrawn_with_no_card(session, agent):
    session.stop()
    agent.ask_to_run("late")
    assert agent.answers == [("late", Withdraw())]
    await idle(session)
    assert not session.view.cards and decisions(session) == ["withdrawn by Stop"]


async def test_a_turn_that_the_agent_starts_after_stop_is_interrupted_even_in_auto(session, agent):
    session.set_mode(Mode.AUTO)
    session.stop()
    await idle(session)
    agent.turn_id = "own"
    agent.emit(TurnStarted("own"))
    agent.ask_to_run("r")
    assert agent.wire[-2:] == ["stop", ("r", Withdraw())]


async def test_each_request_gets_one_card_one_answer_and_one_line(session, agent):
    for request_id, tool_id in (("1", "shared"), ("2", "shared"), ("2", "shared"), ("3", "other")):
        agent.ask_to_run(request_id, f"make {request_id}", tool_id=tool_id)
    await until(lambda: len(session.view.cards) == 3)
    assert [shown.card.request.id for shown in session.view.cards.values()] == ["1", "2", "3"]
    session.allow("1")
    session.allow("1")
    await until(lambda: agent.allowed)
    session.deny("2")
    agent.end()
    assert agent.answers == [("1", Allow()), ("2", Deny()), ("3", Withdraw())]
    assert decisions(session) == ["allowed by you", "denied by you", "withdrawn by the end of the turn"]


async def test_an_allow_that_the_agent_no_longer_wanted_is_marked_expired(session, agent):
    agent.ask_to_run("r")
    await card(session)
    session.allow("r")
    await until(lambda: agent.allowed)
    agent.emit(RequestExpired("r", "the agent had forgotten it"))
    await idle_after_end(session, agent)
    assert decisions(session) == ["expired"] and await recorded(session) == [("make", "expired", "")]


async def idle_after_end(session, agent):
    agent.end()
    await idle(session)


async def test_a_file_changed_under_its_card_is_said_and_needs_a_second_allow(session, agent, bench):
    (bench.project / "a.txt").write_text("old\n")
    agent.ask_to_write("r")
    await card(session)
    (bench.project / "a.txt").write_text("the user's own\n")
    session.allow("r")
    await until(lambda: session.view.first_card.note)
    shown = session.view.first_card
    assert "a.txt has changed since" in shown.card.warnings[0] and not agent.answers
    session.allow("r")
    await until(lambda: agent.allowed)


async def test_a_reason_goes_with_the_deny_where_the_agent_takes_one(session, agent):
    agent.ask_to_run("r")
    await card(session)
    session.deny("r", "use tox")
    await until(lambda: agent.answers)
    assert agent.wire[-1] == ("r", Deny("use tox")) and session.view.turn


async def test_elsewhere_a_reason_ends_the_turn_and_goes_ahead_of_the_held_queue(session, agents):
    agents.takes_reasons = False
    await session.submit("first")
    agent = await agents.prompted()
    await session.submit("queued")
    agent.ask_to_run("r")
    await card(session)
    session.deny("r", "use tox")
    await agents.prompted(2)
    await idle_after_end(session, agent)
    assert prompts(session) == ["first", "use tox"] and "make" in agent.prompts[1].preamble
    assert endings(session) == [Ending.DENIED, Ending.DONE]
    assert [(item.prompt.text, item.held) for item in session.view.queue] == [("queued", True)]


async def test_an_automatic_deny_sends_no_prompt_and_does_not_take_an_open_card_with_it(session, agents):
    agents.takes_reasons = False
    session.set_mode(Mode.PLAN)
    await session.submit("first")
    agent = await agents.prompted()
    agent.ask_to_run("run", deny_group="main")
    agent.ask_to_write("edit", deny_group="main")
    agent.ask_to_run("last", deny_group="other")
    await until(lambda: len(session.view.cards) == 2)
    assert not agent.answers
    session.allow("run")
    await until(lambda: len(agent.answers) == 2)
    assert decisions(session) == ["allowed by you", "denied by mode plan"]
    assert "plan" in agent.answers[1][1].reason and "stop" not in agent.wire and not session.view.queue


async def test_always_covers_that_command_and_no_other_until_revoked(session, agent):
    agent.ask_to_run("1", "git status && rm -r tmp")
    (exact, *_) = (await session.grants_for((await card(session)).request)).options
    session.allow("1", exact.rules)
    await session._parts.tasks.finish()
    agent.ask_to_run("2", "git status && rm -r tmp")
    agent.ask_to_run("3", "rm notes.txt")
    assert (await card(session)).request.id == "3"
    await until(lambda: agent.allowed == ["1", "2"])
    listed = await session.list_rules()
    assert {(rule.rule.source, rule.uses) for rule in listed} == {("this session", 1)}
    for rule in listed:
        await session.revoke_grant(rule.grant)
    agent.ask_to_run("4", "git status && rm -r tmp")
    await until(lambda: len(session.view.cards) == 2)


@pytest.mark.parametrize(("for_project", "shared"), [(True, True), (False, False)])
async def test_only_a_project_grant_reaches_another_session(bench, session, agent, agents, for_project, shared):
    await session._parts.rules.grant(("run(make)",), for_project=for_project)
    other = await bench.new()
    await other.submit("go")
    second = await agents.prompted(process=1)
    second.ask_to_run("r")
    await until(lambda: second.allowed or other.view.cards)
    assert bool(second.allowed) == shared and not any(bench.project.iterdir())


@pytest.mark.parametrize("config", ['[permissions]\nallow = ["run(make *)"]\ndeny = ["run(rm *)"]'])
async def test_an_automatic_decision_names_its_rule(session, agent):
    agent.ask_to_run("1", "make test")
    await until(lambda: agent.allowed)
    agent.ask_to_run("2", "rm -r x")
    await until(lambda: len(agent.answers) == 2)
    assert decisions(session) == ["allowed by rule run(make *)", "denied by rule run(rm *)"]


async def test_what_ran_without_asking_is_marked_once_in_the_transcript_and_the_record(session, agent):
    agent.tool("read", action=Action.READ, title="a.txt", footprint=Footprint(reads=("a.txt",)))
    agent.tool("refused", ToolStatus.FAILED, title="rm x", refused=True)
    for status in (ToolStatus.RUNNING, ToolStatus.DONE, ToolStatus.DONE):
        agent.tool("t", status, title="touch x")
    await idle_after_end(session, agent)
    assert decisions(session) == ["ran without asking"]
    assert await recorded(session) == [("touch x", "ran without asking", "")]


async def test_a_stopped_command_stays_interrupted_whatever_the_agent_says_later(session, agents):
    agents.confirms_stop = False
    session.set_mode(Mode.AUTO)
    await session.submit("first")
    agent = await agents.prompted()
    agent.ask_to_run("r", tool_id="t")
    await until(lambda: agent.allowed)
    session.stop()
    agent.tool("t", ToolStatus.DONE)
    agent.end()
    assert [line.call.status for line in blocks(session, ToolUse)] == [ToolStatus.INTERRUPTED]
    assert endings(session) == [Ending.STOPPED]


async def test_a_question_is_a_card_even_in_auto(session, agent):
    session.set_mode(Mode.AUTO)
    agent.emit(RequestOpened(QuestionRequest("q", (Question("Which?"),))))
    await card(session)
    session.allow("q")
    session.reply("q", (("B",),))
    assert await until(lambda: agent.answers) == [("q", Reply((("B",),)))]


class TestPartialAllow:
    BEFORE = "".join(f"line {number}\n" for number in range(30))
    AFTER = BEFORE.replace("line 2\n", "two\n").replace("line 25\n", "twenty-five\n")

    @pytest.fixture
    async def file(self, bench, session, agent):
        (file := bench.project / "a.txt").write_text(self.BEFORE)
        agent.ask_to_write("r", text=self.AFTER)
        assert (await card(session)).divisible
        return file

    async def test_we_write_the_part_and_deny_the_agent_with_what_was_applied(self, session, agent, file):
        session.allow_part("r", frozenset({(0, 0)}), {})
        await until(lambda: agent.answers)
        assert file.read_text() == self.BEFORE.replace("line 2\n", "two\n")
        assert "twenty-five" in agent.answers[0][1].reason and decisions(session) == ["partly allowed by you"]

    async def test_an_agent_that_takes_no_reasons_is_told_with_the_next_prompt(self, session, agent, agents, file):
        status = session.view.agent
        session._parts.process.status = replace(status, info=replace(status.info, takes_reasons=False))
        session.allow_part("r", frozenset({(0, 0)}), {})
        told = (await agents.prompted(2)).prompts[1]
        assert "twenty-five" in told.preamble and "twenty-five" not in told.text

    async def test_nothing_is_written_after_stop(self, session, agent, file, stalled_record):
        reached, release = stalled_record
        session.allow_part("r", frozenset({(0, 0)}), {})
        await reached.wait()
        session.stop()
        release.set()
        await idle(session)
        assert file.read_text() == self.BEFORE and agent.answers == [("r", Withdraw())]

    async def test_a_file_that_changed_meanwhile_is_refused(self, session, agent, file, stalled_record):
        reached, release = stalled_record
        session.allow_part("r", frozenset({(0, 0)}), {})
        await reached.wait()
        file.write_text("mine\n")
        release.set()
        await until(lambda: session.view.first_card.note)
        assert file.read_text() == "mine\n" and not agent.answers


async def test_the_line_of_a_write_over_a_file_counts_what_its_card_shows(session, agent):
    (path := session.view.workspace.working / "a.txt").write_text("one\ntwo\nthree\n")
    changes = (FileChange(str(path), ChangeKind.CREATE, new_text="one\n2\nthree\n"),)
    agent.emit(
        RequestOpened(PermissionRequest("r", Action.EDIT, "a.txt", footprint=Footprint(changes=changes), tool_id="t"))
    )
    await card(session)
    agent.tool("t", ToolStatus.RUNNING, Action.EDIT, "a.txt", footprint=Footprint(changes=changes))
    await until(lambda: blocks(session, ToolUse)[0].call.status is ToolStatus.RUNNING)
    diff = as_described(blocks(session, ToolUse)[0].call.footprint.changes[0], "a.txt")
    assert (diff.added, diff.removed) == (1, 1)


async def test_a_line_waits_for_the_user_only_while_it_has_a_card(session, agent, stalled_record):
    reached, release = stalled_record
    agent.ask_to_run("asked")
    await card(session)
    session._parts.stored.set_mode(Mode.AUTO)
    agent.ask_to_run("automatic")
    await reached.wait()
    assert [(line.waiting, line.has_card) for line in blocks(session, ToolUse)] == [(True, True), (True, False)]
    release.set()

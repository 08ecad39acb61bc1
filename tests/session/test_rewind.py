"""Going back, judged by the files and by what the next process of the agent is started with and told."""

import asyncio
import random
import re
import sqlite3
from contextlib import closing

import pytest

from signoff.core import events
from signoff.core.abandoned import kept
from signoff.core.failure import FailureKind, SignoffError
from signoff.core.handover import handover
from signoff.core.modes import Mode
from signoff.core.review import RewindScope, Scope
from signoff.core.tools import PlanStep, StepStatus
from signoff.core.transcript import TurnSummary, UserMessage
from signoff.core.value import replace
from signoff.session.export import markdown_of
from signoff.session.forking import fork_session
from signoff.session.internal.rewinder import Rewinder
from signoff.session.internal.undo import FILES_DIFFER
from signoff.session.overview import summary_of
from tests.session.harness import explain, idle, notices
from tests.store.old_blocks import keep_few, read_whole, stand_ins
from tests.waiting import until


class User:
    """Each turn has one word, which is in its prompt, its reply and the name of the file that it writes."""

    def __init__(self, bench, agents, session):
        self.bench, self.agents, self.session = bench, agents, session

    @property
    def agent(self):
        return self.session._parts.process.adapter

    @property
    def files(self):
        return sorted(path.name.removeprefix("file-") for path in self.bench.project.iterdir())

    async def say(self, word, writes=True, text=None, plan=False):
        """Returns the preamble that went with the prompt."""
        await self.session.submit(text or f"prompt-{word}")
        turn = await until(lambda: self.session.view.turn, 60, explain(self.session))
        await until(lambda: self.agent and self.agent.turn_id == turn.id)
        agent = self.agent
        await asyncio.sleep(0)
        if plan:
            agent.emit(events.PlanUpdated((PlanStep(f"step-{word}", StepStatus.PENDING),)))
        if writes:
            agent.ask_to_write(turn.id, f"file-{word}", "written\n")
            await until(lambda: turn.id in agent.allowed)
            (self.bench.project / f"file-{word}").write_text("written\n")
            agent.tool(f"tool-{turn.id}")
        agent.say(f"reply-{word}")
        agent.end()
        await idle(self.session)
        return agent.prompts[-1].preamble

    def point(self, word):
        return next(index for index, turn in self.session.rewind_points().items() if turn.prompt == f"prompt-{word}")

    async def rewind(self, word, scope=RewindScope.BOTH):
        plan = await self.session.plan_rewind(self.point(word))
        await self.session.rewind(plan, scope, plan.files.plan.ticked)

    async def undo(self, redo=False):
        plan = await self.session.plan_undo(redo=redo)
        await self.session.apply_undo(plan, plan.ticked)

    async def redo(self):
        if plan := await self.session.plan_return():
            await self.session.return_from_rewind(plan, plan.files.plan.ticked)
        else:
            await self.undo(redo=True)

    async def reopen(self):
        await self.bench.close(self.session)
        self.session = await self.bench.resume(self.session.id, mode=Mode.EDITS)


def words(text):
    return list(dict.fromkeys(re.findall(r"(?:prompt|reply|file|step)-([a-z]+)", text)))


@pytest.fixture
async def user(bench, agents):
    return User(bench, agents, await bench.new(mode=Mode.EDITS))


@pytest.fixture
async def three(user, agents, request):
    """After the turns a, b and c. The parameter says whether the agent can fork."""
    agents.forks = getattr(request, "param", False)
    for word in "abc":
        await user.say(word)
    return user


forking = pytest.mark.parametrize("three", [True], indirect=True)


@forking
async def test_an_agent_that_can_fork_is_started_at_the_prompts_bookmark_even_after_a_restart(three):
    await three.rewind("b")
    await three.reopen()
    assert (await three.say("d"), three.files) == ("", ["a", "d"])
    assert (three.agent.launch.resume, three.agent.launch.fork_at) == ("session-1", "before prompt-b")
    forked = three.session.view.record.agent_session
    await three.reopen()
    await three.say("e")
    assert (three.agent.launch.resume, three.agent.launch.fork_at) == (forked, "")
    assert forked != "session-1"


async def test_the_overview_tells_of_the_last_turn_that_stays(three):
    await three.rewind("c")
    assert summary_of(three.session, three.bench.services, 1, None).words.endswith("-b")


async def test_any_other_agent_starts_afresh_and_is_told_only_the_turns_that_stay(three):
    await three.rewind("b")
    assert (words(await three.say("d")), three.agent.launch.resume) == (["a"], None)
    assert words((await handover(three.session.transcript)).text) == ["a", "d"]


@forking
async def test_a_fork_that_the_agent_refuses_falls_back_to_the_hand_over_and_says_so(three, agents):
    agents.start_errors.append(SignoffError("No fork", "It is gone.", kind=FailureKind.SESSION_GONE))
    await three.rewind("c")
    assert (words(await three.say("d")), three.agent.launch.resume) == (["a", "b"], None)
    assert "could not fork its session" in notices(three.session)


@pytest.mark.parametrize("scope", [RewindScope.BOTH, RewindScope.CONVERSATION])
async def test_after_going_back_to_the_first_prompt_the_agent_is_told_nothing(three, scope):
    await three.rewind("a", scope)
    assert (await three.say("d"), three.agent.launch.resume) == ("", None)


@forking
async def test_what_the_prompt_carried_is_carried_again(three):
    await three.undo()
    assert 'undid your turn for the prompt "prompt-c"' in await three.say("d")
    await three.rewind("d")
    assert 'undid your turn for the prompt "prompt-c"' in await three.say("e")


@forking
async def test_files_alone_go_back_in_the_same_agent_session_which_is_told(three):
    agent = three.agent
    await three.rewind("b", RewindScope.FILES)
    assert three.files == ["a"]
    told = await three.say("d")
    assert three.agent is agent
    assert all(part in told for part in ('"prompt-b" and every later turn', "file-b (deleted)", "file-c (deleted)"))
    await three.redo()
    assert three.files == ["a", "b", "c", "d"]


@forking
async def test_no_undo_redo_or_revert_tells_the_model_of_an_abandoned_turn(three):
    await three.rewind("b", RewindScope.CONVERSATION)
    assert three.files == ["a", "b", "c"]
    await three.undo()
    await three.undo(redo=True)
    await three.session.revert(await three.session.review(Scope.TURN), 0, None)
    await three.undo(redo=True)
    told = await three.say("d")
    assert set(told.split("\n\n")) == {FILES_DIFFER}
    assert words((await handover(three.session.transcript)).text) == ["a", "d"]


async def test_a_later_plan_is_not_written_into_a_turn_that_stays(user):
    await user.say("a", writes=False, plan=True)
    await user.say("b", writes=False, plan=True)
    await user.rewind("b")
    told = await user.say("c")
    assert (words(told), "step-a" in told) == (["a"], True)


@forking
async def test_after_a_move_to_another_agent_that_one_stays_and_gets_the_hand_over(three):
    three.session.restart("codex", (await handover(three.session.transcript)).text)
    await three.say("d")
    await three.rewind("c")
    assert (words(await three.say("e")), three.agent.launch.resume) == (["a", "b"], None)
    assert three.session.view.record.agent == "codex"


@forking
async def test_what_the_user_kept_from_an_agent_does_not_reach_it_by_a_rewind_or_a_fork(three, bench, agents):
    three.session.restart("codex", "")
    await three.say("d")
    fork = User(bench, agents, bench._keep(await fork_session(bench.services, three.session, three.point("c"))))
    await three.rewind("c")
    for user in (three, fork):
        assert (await user.say("e", writes=False), user.agent.launch.resume) == ("", None)
        await user.rewind("b")
        assert await user.say("f", writes=False) == ""


@forking
async def test_a_moved_project_is_told_no_abandoned_turn(three, bench):
    await three.rewind("c")
    await bench.close(three.session)
    bench.project = bench.project.rename(bench.project.with_name("moved"))
    three.session = await bench.resume(three.session.id, names_directory=True)
    assert (words(await three.say("d")), three.agent.launch.resume) == (["a", "b"], None)
    await three.rewind("b")
    assert (words(await three.say("e")), three.agent.launch.resume, three.files) == (["a"], None, ["a", "e"])


@forking
async def test_redo_takes_back_undos_and_rewinds_in_the_order_of_their_making(three):
    await three.rewind("c", RewindScope.CONVERSATION)
    await three.rewind("b")
    await three.undo()
    await three.reopen()
    states = []
    for _ in range(3):
        await three.redo()
        states.append((three.files, len(three.session.rewind_points())))
    assert states == [(["a"], 1), (["a", "b", "c"], 2), (["a", "b", "c"], 3)]
    await three.say("d")
    assert (three.agent.launch.resume, three.agent.launch.fork_at) == ("session-1", "")


async def test_after_a_new_prompt_redo_brings_back_only_the_files_and_says_so(three):
    await three.rewind("b")
    await three.say("d")
    await three.redo()
    assert (three.files, await three.say("e")) == (["a", "b", "c", "d"], FILES_DIFFER)
    assert "The conversation has gone on" in notices(three.session)


async def test_undo_and_the_review_go_on_from_the_turn_before_the_rewind(three):
    await three.rewind("b")
    for scope in (Scope.TURN, Scope.SESSION):
        assert [file.diff.path for file in (await three.session.review(scope)).files] == ["file-a"]
    await three.undo()
    assert three.files == []


async def test_if_the_files_cannot_be_written_the_conversation_stays_too(three, bench):
    agent, plan = three.agent, await three.session.plan_rewind(three.point("b"))
    (bench.project / "file-c").write_text("saved after the preview\n")
    with pytest.raises(SignoffError, match="file-c changed after the preview"):
        await three.session.rewind(plan, RewindScope.BOTH, plan.files.plan.ticked)
    assert (three.files, len(three.session.rewind_points())) == (["a", "b", "c"], 3)
    assert (await three.say("d"), three.agent) == ("", agent)
    assert "The conversation was not rewound" in notices(three.session)


class Killed(Exception):
    pass


@pytest.mark.parametrize("returning", [False, True])
@pytest.mark.parametrize("after_the_files", [False, True])
async def test_after_a_kill_the_conversation_agrees_with_the_files(three, monkeypatch, returning, after_the_files):
    async def die(self, index, change):
        await self._stored.flush()
        if after_the_files:
            await change()
        raise Killed

    if returning:
        await three.rewind("b")
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Rewinder, "_files_first", die)
        await (three.redo() if returning else three.rewind("b"))
    await three.reopen()
    await three.say("d")
    stay = ["a", "d"] if returning != after_the_files else ["a", "b", "c", "d"]
    assert (three.files, words((await handover(three.session.transcript)).text)) == (stay, stay)
    assert three.agent.launch.resume == (None if len(stay) == 2 else "session-1")


async def test_a_preview_is_refused_once_the_conversation_has_gone_on_and_none_is_made_during_a_turn(three):
    plan = await three.session.plan_rewind(three.point("c"))
    await three.say("d", writes=False)
    with pytest.raises(SignoffError, match="conversation has changed"):
        await three.session.rewind(plan, RewindScope.BOTH, plan.files.plan.ticked)
    await three.session.submit("running")
    with pytest.raises(SignoffError, match="while a turn runs"):
        await three.session.plan_rewind(three.point("c"))


async def test_turns_from_before_they_had_ids_are_told_apart_by_their_order(user, bench):
    for word, writes in (("a", True), ("b", True), ("c", False), ("d", True)):
        await user.say(word, writes, text="go on")
    transcript = user.session.transcript
    for index, block in enumerate(transcript.blocks):
        if isinstance(block, UserMessage | TurnSummary):
            transcript.replace(index, replace(block, turn_id=""))
    await user.reopen()
    with closing(sqlite3.connect(bench.services.data / "checkpoints/ledger.db")) as ledger, ledger:
        ledger.execute("UPDATE entries SET turn = NULL")
    plans = [await user.session.plan_rewind(index) for index in user.session.rewind_points()]
    assert [sorted(plan.files.plan.ticked) for plan in plans] == [
        ["file-a", "file-b", "file-d"],
        ["file-b", "file-d"],
        ["file-d"],
        ["file-d"],
    ]
    assert [plan.warning for plan in plans] == [""] * 4
    await user.session.rewind(plans[1], RewindScope.BOTH, plans[1].files.plan.ticked)
    assert (words(await user.say("e")), user.files) == (["a"], ["a", "e"])


@forking
async def test_a_fork_leaves_the_files_and_the_original_alone_and_has_no_claim_on_its_checkpoints(three, bench, agents):
    await three.rewind("c")
    await three.say("d")
    before = list(three.session.transcript.blocks), three.session.view.record
    fork = User(bench, agents, bench._keep(await fork_session(bench.services, three.session, three.point("d"))))
    await fork.reopen()
    assert await fork.session.plan_return() is None
    assert (await fork.say("e"), fork.files) == (FILES_DIFFER, ["a", "b", "d", "e"])
    assert (fork.agent.launch.resume, fork.agent.launch.fork_at) == (before[1].agent_session, "before prompt-d")
    assert (three.session.transcript.blocks, three.session.view.record) == before
    plan = await fork.session.plan_rewind(fork.point("b"))
    assert (plan.files.plan.ticked, "no checkpoints of 1 turn" in plan.warning) == ({"file-e"}, True)


async def test_a_message_that_steered_a_turn_is_no_place_to_go_back_to(three):
    turn_id = three.session.rewind_points()[three.point("c")].id
    three.session.transcript.add(UserMessage("not like that", turn_id=turn_id, steered=True))
    assert [turn.prompt for turn in three.session.rewind_points().values()] == ["prompt-a", "prompt-b", "prompt-c"]


async def test_an_export_keeps_abandoned_turns_and_marks_them(three):
    await three.rewind("c")
    await three.rewind("b")
    await three.say("d")
    before, inside, after = re.split(
        "<details>|</details>", "".join(await markdown_of(three.session)).partition("## You")[2]
    )
    assert (words(before), words(inside), words(after)) == (["a"], ["b", "c"], ["d"])


@pytest.mark.parametrize("seed", range(6))
async def test_in_any_order_the_model_knows_exactly_the_turns_that_stand(user, agents, seed):
    chance, names = random.Random(seed), (first + second for first in "abcdef" for second in "abcdef")
    agents.forks = seed % 2 == 1
    standing, returns, memories = [], [], {}
    for _ in range(14):
        choice = chance.random()
        if choice < 0.3 and standing:
            word = chance.choice(standing)
            await user.rewind(word)
            returns.append(standing)
            standing = standing[: standing.index(word)]
        elif choice < 0.45 and returns:
            await user.redo()
            standing = returns.pop()
        elif choice < 0.55 and standing:
            await user.reopen()
        elif choice < 0.62:
            user.session.restart(chance.choice(["codex", "claude"]), (await handover(user.session.transcript)).text)
        else:
            word = next(names)
            told, launch = await user.say(word), user.agent.launch
            source = memories.get(launch.resume, [])
            if launch.fork_at:
                source = source[: [prompt for prompt, _ in source].index(launch.fork_at.removeprefix("before prompt-"))]
            memory = memories.setdefault(user.session.view.record.agent_session, list(source))
            memory.append((word, told))
            standing, returns = [*standing, word], []
            assert words(" ".join(f"{told} prompt-{word}" for word, told in memory)) == standing
        prompts = [block.text for _, block in kept(user.session.transcript.blocks) if isinstance(block, UserMessage)]
        assert words(" ".join(prompts)) == user.files == standing


@pytest.mark.parametrize(
    ("then", "now", "afterwards"), [(Mode.PLAN, Mode.EDITS, Mode.PLAN), (Mode.AUTO, Mode.ASK, Mode.ASK)]
)
async def test_going_back_restores_a_tighter_mode_and_never_a_looser_one(user, then, now, afterwards):
    user.session.set_mode(then)
    await user.say("a", writes=False)
    user.session.set_mode(now)
    fork = await fork_session(user.bench.services, user.session, user.point("a"))
    await fork.close()
    await user.rewind("a")
    assert (user.session.view.mode, fork.view.mode) == (afterwards, afterwards)


@forking
async def test_a_conversation_that_has_left_memory_is_exported_forked_and_retold_whole(three, bench, agents):
    session, store = three.session, bench.services.store
    await store.flush()
    whole, exported = list(session.transcript.blocks), "".join(await markdown_of(session))
    with pytest.MonkeyPatch.context() as patch:
        keep_few(patch, 0)
        await store.flush()
    assert stand_ins(session.transcript) == 5
    assert "".join(await markdown_of(session)) == exported
    fork = bench._keep(await fork_session(bench.services, session, three.point("c")))
    session.restart("codex", (await handover(session.transcript)).text)
    await three.rewind("c")
    assert "Agent: reply-b" in (told := await three.say("d")) and words(told) == ["a", "b"]
    await store.delete(session.id)
    assert (await read_whole(fork.transcript))[:-1] == whole[: len(fork.transcript.blocks) - 1]

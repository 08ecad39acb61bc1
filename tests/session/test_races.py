"""One prompt in several private copies, with agents that the test plays."""

import asyncio

import pytest

from signoff.core.checks import CheckState
from signoff.core.events import Ending
from signoff.core.failure import Failure, FailureKind, SignoffError
from signoff.core.modes import Mode
from signoff.core.overview import State
from signoff.core.value import replace
from signoff.session import races
from signoff.session.entrants import Entrant, read_entries
from signoff.session.open_sessions import OpenSessions
from signoff.session.opening import SessionOptions
from signoff.session.overview import summary_of
from tests.boundary.samples import needs_linux
from tests.session.applying import files_of
from tests.session.harness import idle, notices, ready
from tests.session.racing import agent_of, config_for, finish, reaches
from tests.waiting import until
from tests.workspace.project import commit_all, git, put


@pytest.fixture
def config(tmp_path):
    (project := tmp_path / "project").mkdir()
    put(project, {"a.txt": "a\n", "gone.txt": "g\n", "src/b.txt": "b\n", ".gitignore": "*.log\n"})
    commit_all(project)
    return config_for(project)


@pytest.fixture
async def sessions(bench):
    sessions = OpenSessions(bench.services)
    await sessions.new(SessionOptions(bench.project, "opencode"))
    yield sessions
    await sessions.close_all()


async def race(sessions, words, text="Fix it", on_progress=lambda step: None):
    origin, services = sessions.all[0], sessions.services
    plan = await races.plan_race(services, origin.view.workspace.project, read_entries(words, origin.view, services))
    return await races.start_race(sessions, origin, plan, await origin.prepare_prompt(text), on_progress)


async def test_the_words_name_agents_and_models(bench, session):
    await ready(session)
    await until(lambda: session.view.models.all)

    def read(words):
        return read_entries(words, session.view, bench.services).entrants

    assert read("red red") == (Entrant("red"), Entrant("red"))
    assert read("beta#high opencode:a red:local/qwen:7b codex") == (
        *(Entrant("opencode", "lab/b#high"), Entrant("opencode", "lab/a")),
        *(Entrant("red", "local/qwen:7b"), Entrant("codex")),
    )
    for words, cause in {
        "red": "2 to 4",
        "red --worktree": "2 to 4",
        "red " * 5: "2 to 4",
        "red rde": "does not know rde",
        "red acp:sh": "does not know acp:sh",
        "red blue:": "names no model",
        "red opencode:lab/c": "No model is named lab/c",
    }.items():
        with pytest.raises(SignoffError, match=cause):
            read(words)


@pytest.mark.parametrize("place", ["--worktree", pytest.param("", marks=needs_linux)])
async def test_all_begin_with_the_same_files_although_the_user_saves_meanwhile(bench, sessions, place):
    put(bench.project, {"a.txt": "uncommitted\n", "new.txt": "untracked\n", "run.log": "ignored\n"})
    before = {name: file for name, file in files_of(bench.project).items() if name != "run.log"}

    def save(step):
        if step.startswith("Making copy 2"):
            (bench.project / "gone.txt").unlink()
            (bench.project / "new.txt").unlink()
            put(bench.project, {"a.txt": "saved later\n", "new.txt/later.txt": "later\n"})
            (bench.project / "src/b.txt").chmod(0o755)

    attempts = await race(sessions, f"red red blue {place}", "Fix @a.txt and see @run.log", save)
    for attempt in attempts:
        workspace = attempt.view.workspace
        assert (workspace.is_sandboxed, attempt.view.mode) == (not place, Mode.ASK if place else Mode.AUTO)
        assert files_of(workspace.working) == before
        assert [(file.path, file.data) for file in (await agent_of(attempt)).prompts[0].attachments] == [
            (str(workspace.shown / "a.txt"), b"uncommitted\n"),
            (str(workspace.shown / "run.log"), b"ignored\n"),
        ]
    if place:
        await until(lambda: all("fix" in attempt.view.record.branch for attempt in attempts))
        assert {attempt.view.record.branch for attempt in attempts} <= set(git(bench.project, "branch").split())

    last, theirs = attempts[-1], files_of(bench.project)
    put(last.view.workspace.working, {"own.txt": "own\n"})
    (await agent_of(last)).end()
    await idle(last)
    plan = await last.plan_apply()
    await last.apply(await last.merge_apply(plan, plan.ticked), is_checked=False)
    assert files_of(bench.project) == theirs | {"own.txt": files_of(last.view.workspace.working)["own.txt"]}


async def test_one_failure_leaves_the_rest_running_and_a_follow_up_brings_it_its_task(bench, sessions, agents):
    agents.start_errors.append(SignoffError.of(Failure("Not logged in", kind=FailureKind.LOGIN)))
    attempts = await race(sessions, "--worktree red blue")
    failed = await until(lambda: next((each for each in attempts if each.view.recovery), None))
    (other,) = set(attempts) - {failed}
    summary = summary_of(failed, bench.services, 1, None)
    assert summary.state is State.FAILED and "Not logged in" in summary.doing

    await finish(bench, other, {})
    assert other.view.check.state is CheckState.FAILED  # although it changed nothing

    put(failed.view.workspace.working, {"only.txt": "here\n"})
    with pytest.raises(SignoffError, match=f"Attempt {other.view.record.race.letter}: Cannot attach"):
        await races.follow_up(attempts, "See @only.txt", None)
    assert [item.held for item in failed.view.queue] == [True]

    await races.follow_up(attempts, "Go on", ())
    assert (await agent_of(failed)).prompts[0].text == "Fix it"
    assert (await agent_of(other)).prompts[-1].text == "Go on"


@pytest.mark.parametrize("is_reopened", [False, True])
async def test_a_follow_up_waits_behind_a_task_that_failed_before_any_reply(bench, sessions, is_reopened):
    failed, other = await race(sessions, "--worktree red blue")
    (await agent_of(failed)).end(Ending.FAILED, Failure("No such model"))
    await reaches(bench, failed, State.FAILED)
    if is_reopened:
        sessions.close(failed)
        failed = await sessions.resume(failed.id, SessionOptions(bench.project))
    await races.follow_up([failed, other], "Go on", ())
    assert (await agent_of(failed)).prompts[-1].text == "Fix it"
    assert [[item.prompt.text for item in each.view.queue] for each in (failed, other)] == [["Go on"]] * 2


async def test_a_follow_up_waits_behind_a_task_that_was_stopped_before_it_went(sessions):
    attempts = await race(sessions, "--worktree red blue")
    sessions.stop(attempts[0])
    await asyncio.gather(*map(idle, attempts))
    await races.follow_up(attempts, "Go on", ())
    assert [(await agent_of(each)).prompts[0].text for each in attempts] == ["Fix it"] * 2


@pytest.mark.parametrize(("model", "others"), [("lab/b", None), ("other/x", "other/x")])
async def test_a_model_that_the_config_ties_to_no_agent_is_not_forced_on_both(bench, model, others):
    services = replace(bench.services, config=replace(bench.services.config, model=model))
    sessions = OpenSessions(services)
    origin = await sessions.new(SessionOptions(bench.project, "opencode", "lab/b"))
    try:
        await ready(origin)
        await until(lambda: origin.view.models.all)
        own, other = await race(sessions, "--worktree opencode red")
        assert (own.view.record.model, other.view.record.model) == ("lab/b", others)
    finally:
        await sessions.close_all()


async def test_a_commit_while_the_copies_are_made_starts_no_race_on_two_commits(bench, sessions):
    def commit(step):
        if step.startswith("Making copy 2"):
            put(bench.project, {"a.txt": "later\n"})
            commit_all(bench.project)

    with pytest.raises(SignoffError, match="moved to another commit"):
        await race(sessions, "--worktree red blue", on_progress=commit)
    await until(lambda: not list(bench.services.data.glob("worktrees/*/*")))
    assert len(sessions.all) == 1


async def test_one_stop_withdraws_every_card_of_the_race_in_one_step_and_no_other(sessions):
    attempts, origin = await race(sessions, "--worktree red blue"), sessions.all[0]
    await origin.submit("Something else")
    for session in sessions.all:
        (await agent_of(session)).ask_to_run("run")
    await until(lambda: all(session.view.cards for session in sessions.all))
    sessions.stop(attempts[1])
    assert [bool(session.view.cards) for session in sessions.all] == [True, False, False]
    await asyncio.gather(*map(idle, attempts))
    assert not any(attempt.view.check for attempt in attempts)


async def test_a_race_outlasts_a_restart_without_what_was_discarded_or_forked(bench, sessions):
    winner, loser, discarded = await race(sessions, "--worktree red blue blue")
    await asyncio.gather(finish(bench, winner, {"a.txt": "good\n"}), finish(bench, loser, {"a.txt": "bad\n"}))
    plan = await winner.plan_apply()
    await winner.apply(await winner.merge_apply(plan, plan.ticked), is_checked=False)
    await sessions.fork(loser, 0)
    sessions.discard_on_closing(discarded)
    for session in list(sessions.all):
        sessions.close(session)

    again = await sessions.resume(loser.id, SessionOptions(bench.project))
    await until(lambda: not bench.services.store.is_live(winner.id))
    await races.reopen_attempts(sessions)
    first, second = sessions.attempts_with(again)
    assert (first.id, second.id, len(sessions.all)) == (winner.id, loser.id, 2)
    await reaches(bench, first, State.APPLIED)
    await reaches(bench, second, State.DONE)
    await asyncio.gather(first.look_at_check(), second.look_at_check())
    assert (first.view.check.state, second.view.check.state) == (CheckState.PASSED, CheckState.FAILED), notices(first)
    assert (second.view.workspace.working / "a.txt").read_text() == "bad\n"


async def test_a_folder_that_is_no_repository_has_no_race_in_worktrees(bench, session, tmp_path):
    with pytest.raises(SignoffError, match="not in a git repository"):
        await races.plan_race(
            bench.services, tmp_path, read_entries("red red --worktree", session.view, bench.services)
        )

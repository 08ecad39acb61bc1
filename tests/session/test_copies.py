"""A private copy through the life of its session."""

import asyncio
import os
import threading
import time
import zlib
from pathlib import Path

import pytest

from signoff.core.failure import SignoffError
from signoff.core.value import replace
from signoff.session.copies import with_store
from signoff.session.copy_marks import work_mark
from signoff.session.open_sessions import OpenSessions
from signoff.session.opening import SessionOptions, delete_session
from signoff.store.config import load_config
from signoff.store.paths import config_path
from signoff.store.records import SessionRecord
from signoff.workspace.copies import making, removing
from signoff.workspace.copies.record import record_of
from tests.session.harness import idle, notices
from tests.waiting import until
from tests.workspace.copies.copying import changes
from tests.workspace.project import commit_all, git, put

SETUP = """[projects."{}"]\nsetup = "echo locked > a.txt; touch .env"\n"""


@pytest.fixture
async def sessions(bench):
    put(bench.project, {"a.txt": "a\n", ".gitignore": ".env\n"})
    commit_all(bench.project)
    sessions = OpenSessions(bench.services)
    sessions.told = []
    sessions.tell = sessions.told.append
    yield sessions
    await sessions.close_all()


async def start(sessions, bench, **options):
    return await sessions.new(SessionOptions(bench.project, "opencode", worktree=True, **options))


async def worked(sessions, bench, agents, files, **options):
    session = await start(sessions, bench, **options)
    await session.submit("Fix the total")
    agent = await agents.prompted()
    put(session.view.workspace.working, files)
    agent.end()
    await idle(session)
    return session


async def closed(sessions, session):
    sessions.close(session)
    await sessions._closing.finish()
    return session.view.workspace.working


async def resumed(sessions, bench, session_id):
    return await sessions.resume(session_id, SessionOptions(bench.project))


def is_clear(bench):
    return (
        git(bench.project, "branch"),
        [*bench.services.data.glob("worktrees/*"), *bench.services.data.glob("copies/*")],
    ) == ("* main\n", [])


async def test_a_copy_stays_while_it_has_unapplied_work_and_goes_after_a_full_apply(sessions, bench, agents):
    session = await worked(sessions, bench, agents, {"a.txt": "fixed\n"})
    await until(lambda: work_mark(bench.services.data, session.view.record) == "unapplied")
    working = await closed(sessions, session)
    assert f"on the branch signoff/fix-the-total. To take its work: signoff apply {session.id}" in sessions.told[0]
    session = await resumed(sessions, bench, session.id)
    assert session.view.record.branch == git(working, "branch", "--show-current").strip()
    await until(lambda: session.view.has_unapplied)
    await with_store(bench.services, session.view.record, lambda store: store.set_base(store.snapshot_copy()))
    await closed(sessions, session)
    assert (working.exists(), work_mark(bench.services.data, session.view.record)) == (False, "")
    assert git(bench.project, "branch") == "* main\n"
    assert "made again" in notices(await resumed(sessions, bench, session.id))
    assert (working / "a.txt").read_text() == "fixed\n"


async def test_a_script_finds_the_copy_after_a_run_that_changed_nothing(sessions, bench, agents):
    assert (await closed(sessions, await worked(sessions, bench, agents, {}, unattended=True))).is_dir()


async def test_discarded_work_comes_back_and_is_deleted_only_knowingly(sessions, bench, agents):
    session = await worked(sessions, bench, agents, {"a.txt": "fixed\n", ".env": "KEY=1"})
    sessions.discard_on_closing(session)
    working, record = await closed(sessions, session), session.view.record
    assert (working.exists(), work_mark(bench.services.data, record)) == (False, "discarded")
    session = await resumed(sessions, bench, session.id)
    assert [(working / name).read_text() for name in ("a.txt", ".env")] == ["fixed\n", "KEY=1"]
    assert not (await closed(sessions, session)).exists()
    with pytest.raises(SignoffError, match=r"unapplied work in 2 files:\n  a\.txt\n  \.env"):
        await delete_session(bench.services, record)
    await delete_session(bench.services, record, with_work=True)
    assert is_clear(bench)


async def test_work_whose_apply_was_undone_is_unapplied_and_not_discarded(sessions, bench, agents):
    session = await worked(sessions, bench, agents, {"a.txt": "fixed\n"})
    plan = await session.plan_apply()
    await session.apply(await session.merge_apply(plan, plan.ticked))
    assert not (await closed(sessions, session)).exists()
    session = await resumed(sessions, bench, session.id)
    undo = await session.plan_undo()
    await session.apply_undo(undo, undo.ticked)
    assert (await closed(sessions, session)).exists()
    assert work_mark(bench.services.data, session.view.record) == "unapplied"


async def test_a_session_with_no_prompt_leaves_nothing_unless_its_copy_was_changed(sessions, bench):
    await closed(sessions, await start(sessions, bench))
    assert is_clear(bench)
    session = await start(sessions, bench)
    put(session.view.workspace.working, {".env": "by hand"})
    assert (await closed(sessions, session) / ".env").exists()
    assert [hit.record.id for hit in await bench.services.store.sessions()] == [session.id]


async def test_what_setup_made_is_nobodys_work(sessions, bench):
    put(config_path(bench.services.environment).parent, {"config.toml": SETUP.format(bench.project)})
    sessions.services = replace(bench.services, config=load_config(config_path(bench.services.environment)))
    session = await start(sessions, bench)
    session.start()
    await until(lambda: record_of(bench.services.data, session.view.workspace.working).after_setup)
    assert work_mark(bench.services.data, session.view.record) == ""
    await closed(sessions, session)
    assert is_clear(bench)


async def test_a_fork_keeps_the_copy_that_it_shares(sessions, bench, agents):
    session = await worked(sessions, bench, agents, {})
    fork = await sessions.fork(session, next(iter(session.rewind_points())))
    working = await closed(sessions, session)
    await delete_session(bench.services, session.view.record)
    assert working.is_dir()
    assert not (await closed(sessions, fork)).exists()
    await delete_session(bench.services, fork.view.record)
    assert is_clear(bench)


async def test_a_cancelled_creation_leaves_nothing(sessions, bench, monkeypatch):
    reached, go_on, attach = threading.Event(), threading.Event(), making.Repositories.attach
    monkeypatch.setattr(making.Repositories, "attach", lambda self, **_: (reached.set(), go_on.wait(), attach(self)))
    opening = asyncio.create_task(start(sessions, bench))
    await until(reached.is_set)
    opening.cancel()
    await asyncio.wait([opening])
    go_on.set()
    await until(lambda: is_clear(bench))


async def test_what_a_kill_left_is_cleared_away_and_work_in_it_gets_a_session(sessions, bench, agents, monkeypatch):
    def die(*_, **__):
        raise SignoffError("Killed")

    blank, changed = [await bench.new(worktree=True) for _ in range(2)]
    put(changed.view.workspace.working, {"a.txt": "by hand\n"})
    for session in (blank, changed):
        await bench.close(session)
    with monkeypatch.context() as patch:
        patch.setattr(making.Repositories, "attach", die)
        patch.setattr(making, "_clear_away", lambda store: None)
        with pytest.raises(SignoffError, match="Killed"):
            await bench.new(worktree=True)
    with monkeypatch.context() as patch:
        patch.setattr(removing, "_prune", die)
        halved = await worked(sessions, bench, agents, {})
        await closed(sessions, halved)
    data = bench.services.data
    assert (data / "copies" / halved.id / "removed/a.txt").exists()
    later = OpenSessions(bench.services)
    await closed(later, await later.new(SessionOptions(bench.project, "opencode")))
    assert {path.name for path in data.glob("copies/*")} == {changed.id, halved.id}
    assert not (data / "copies" / halved.id / "removed/a.txt").exists()
    assert git(bench.project, "branch", "--format=%(refname:short)").split() == ["main", f"signoff/{changed.id}"]
    assert ((await resumed(sessions, bench, changed.id)).view.workspace.working / "a.txt").read_text() == "by hand\n"


@pytest.mark.parametrize("is_merged", [False, True])
async def test_a_worktree_of_the_first_release_resumes_with_all_its_work(sessions, bench, is_merged):
    project, name = bench.project, "4bbfac898a39"
    put(project, {".gitattributes": "same.txt eol=crlf\n", "same.txt": "same\n", "sub/.env": "tracked"})
    git(project, "add", "-Af")
    git(project, "commit", "-qm", "More")
    root = bench.services.data / "worktrees" / f"{project.name}-{zlib.crc32(os.fsencode(project)):08x}" / name
    git(project, "worktree", "add", "--quiet", "-b", f"signoff/{name}", str(root), "HEAD")
    record = SessionRecord(
        name,
        str(root / "sub"),
        "opencode",
        "Old",
        updated=time.time(),
        origin=str(project / "sub"),
        branch=f"signoff/{name}",
    )
    bench.services.store.save_session(record)
    put(root, {"a.txt": "committed\n"})
    git(root, "commit", "-qam", "Work")
    put(root, {"new.txt": "loose\n"})
    put(project, {"mine.txt": "later\n"})
    commit_all(project)
    if is_merged:
        git(project, "merge", "-q", "--no-edit", record.branch)
    assert work_mark(bench.services.data, record) == "unapplied"
    session = await resumed(sessions, bench, name)
    assert Path(session.view.record.directory) == root / "sub"
    assert await with_store(bench.services, record, changes) == {"new.txt": "A"} | ({} if is_merged else {"a.txt": "M"})
    sessions.discard_on_closing(session)
    await closed(sessions, session)
    assert not root.exists()
    await resumed(sessions, bench, name)
    assert git(root, "status", "--porcelain") == "?? new.txt\n"
    session = sessions.find(name)
    plan = await session.plan_apply()
    await session.apply(await session.merge_apply(plan, plan.ticked), is_checked=False)
    assert [(project / each).read_text() for each in ("a.txt", "new.txt", "mine.txt")] == [
        "committed\n",
        "loose\n",
        "later\n",
    ]


async def test_an_apply_can_be_undone_though_the_store_has_lost_its_session(sessions, bench, agents):
    session = await worked(sessions, bench, agents, {"a.txt": "applied\n"})
    plan = await session.plan_apply()
    await session.apply(await session.merge_apply(plan, plan.ticked))
    await closed(sessions, session)
    await bench.services.store.delete(session.id)
    later = OpenSessions(bench.services)
    await closed(later, await later.new(SessionOptions(bench.project, "opencode")))
    found = await resumed(sessions, bench, session.id)
    undo = await found.plan_undo()
    await found.apply_undo(undo, undo.ticked)
    assert (bench.project / "a.txt").read_text() == "a\n"

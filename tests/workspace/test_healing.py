"""Checkpoints that are damaged, deleted, locked or moved, and our own bugs in their worker."""

import asyncio
import os
import shutil
from contextlib import suppress

import pytest

from signoff.core.failure import SignoffError
from signoff.core.tools import Action, ToolCall, ToolStatus
from signoff.processes.locks import try_lock
from signoff.workspace.checkpoints import index, objects, pruning, recording, service, undoing
from signoff.workspace.checkpoints.housekeeping import check_checkpoints, follow_project, forget
from signoff.workspace.checkpoints.objects import store_name
from signoff.workspace.checkpoints.recorder import Recorder
from tests.waiting import until
from tests.workspace.project import command_request, put


async def change(session, **files):
    async with session.turn(), session.command():
        put(session.directory, files)
    with suppress(SignoffError):
        await session.history.plan_redo()  # in line behind the pruning that follows a turn


async def assert_a_turn_is_undone(session):
    before = {name: (session.directory / name).read_text() for name in "ab"}
    await change(session, a="spoilt", b="spoilt too")
    await session.undo()
    assert {name: (session.directory / name).read_text() for name in "ab"} == before


def garble(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 0xFF]) + content[middle + 1 :]


DAMAGE = {
    "emptied": lambda content: b"",
    "zeroed": lambda content: bytes(len(content)),
    "cut": lambda content: content[:-5],
    "garbled": garble,
}


def spoil(data, how, pattern="objects/*/*"):
    for path in data.glob(f"checkpoints/stores/*/{pattern}"):
        if path.is_file():
            content = path.read_bytes()
            path.unlink()
            if how != "deleted":
                path.write_bytes(DAMAGE[how](content))


@pytest.mark.parametrize(
    ("how", "pattern"),
    [*((how, "objects/*/*") for how in (*DAMAGE, "deleted")), ("emptied", "**/*"), ("emptied", "objects/pack/*.pack")],
)
async def test_after_a_power_cut_the_damage_is_named_and_new_turns_can_be_undone(
    open_session, project, data, monkeypatch, how, pattern
):
    monkeypatch.setattr(index, "_PACK_FROM", 2)
    put(project, {"a": "first", "b": "in a pack"})
    await change(earlier := open_session(), a="loose")
    await earlier.history.close()
    assert await check_checkpoints(data, [project]) == []
    spoil(data, how, pattern)
    if how == "garbled":  # the inside of a pack is read only once there is a reason
        await check_checkpoints(data, [project])
    later = open_session("later")
    await assert_a_turn_is_undone(later)
    assert ["power cut" in notice for notice in later.notices] == [True] * (how != "deleted")
    await forget(data, "later")
    assert not list(data.glob("checkpoints/stores/*/untidy"))
    assert all("incomplete" in each.what for each in await check_checkpoints(data, [project]))
    await forget(data, "one")
    assert await check_checkpoints(data, [project]) == []
    spoil(data, "emptied")
    assert [each.what for each in await check_checkpoints(data, [project])] == [
        f"The checkpoints of {project} are damaged"
    ]


@pytest.mark.parametrize("pattern", ["stores/*/objects/??", "stores/*/objects", "stores"])
async def test_saved_files_that_were_deleted_are_reported(session, project, data, pattern):
    put(project, {"a": "first", "empty": ""})
    await change(session, a="", empty="filled")
    await session.history.close()
    assert await check_checkpoints(data, [project]) == []
    for folder in list(data.glob(f"checkpoints/{pattern}")):
        shutil.rmtree(folder)
    (failure,) = await check_checkpoints(data, [project])
    assert failure.what == f"The checkpoints of {project} are incomplete"


@pytest.mark.parametrize("kept", [0, 4096])
async def test_a_damaged_ledger_is_moved_aside_and_new_turns_can_be_undone(open_session, project, data, kept):
    put(project, {"a": "first", "b": "second"})
    await change(earlier := open_session(), a="changed")
    await earlier.history.close()
    ledger = data / "checkpoints" / "ledger.db"
    ledger.write_bytes(damaged := ledger.read_bytes()[:kept].ljust(ledger.stat().st_size, b"\0"))
    assert [each.what for each in await check_checkpoints(data, [project])] == ["The checkpoints' ledger is damaged"]
    later = open_session()
    with pytest.raises(SignoffError, match="next turn moves it aside"):
        await later.undo()
    await assert_a_turn_is_undone(later)
    (notice,) = later.notices
    assert str(aside := ledger.with_name("damaged-ledger.db")) in notice and aside.read_bytes() == damaged
    assert await check_checkpoints(data, [project]) == []


async def test_a_notice_ends_the_cause_before_it_gives_the_remedy(session, data):
    (data / "checkpoints" / "ledger.db").mkdir(parents=True)
    await change(session, a="changed")
    assert "unable to open database file. Check that" in session.notices[0]


async def test_objects_that_are_emptied_under_a_session_cost_no_later_turn(session, project, data):
    put(project, {"a": "first", "b": "second"})
    await change(session, a="changed")
    spoil(data, "emptied")
    with pytest.raises(SignoffError, match="missing or damaged"):
        await session.undo()
    await assert_a_turn_is_undone(session)


@pytest.mark.parametrize("is_replaced", [False, True])
async def test_checkpoints_start_again_when_their_folder_goes(session, project, data, tmp_path, is_replaced):
    def lose():
        gone = data.rename(tmp_path / f"gone-{len(session.notices)}")
        if is_replaced:
            shutil.copytree(gone, data)

    put(project, {"a": "first", "b": "second"})
    await change(session, a="changed")
    lose()
    await assert_a_turn_is_undone(session)
    async with session.turn(), session.command():
        lose()
    with pytest.raises(SignoffError, match="deleted or replaced"):
        await session.undo()
    await assert_a_turn_is_undone(session)
    assert ["deleted or replaced" in notice for notice in session.notices] == [True, True]


async def test_an_undo_and_a_redo_show_as_progress_until_they_end(session):
    await change(session, a="changed")
    for act, shown in ((session.undo, "undoing"), (session.redo, "redoing")):
        session.progress.clear()
        await act()
        assert session.progress[-2:] == [shown, None]


@pytest.fixture
def lock(project, data, monkeypatch):
    monkeypatch.setattr(recording, "_QUIET_SECONDS", 0.02)
    put(project, {"a": "first", "b": "second"})
    lock = try_lock(data / "checkpoints" / "locks" / store_name(project))
    yield lock
    lock.release()


async def test_a_wait_for_the_lock_names_its_holder_and_ends_with_its_release(session, lock):
    turn = asyncio.ensure_future(assert_a_turn_is_undone(session))
    assert f"process {os.getpid()} on" in (await until(lambda: session.notices))[0]
    assert session.progress == ["waiting for the checkpoints"]
    lock.release()
    await turn
    assert (session.progress[-1], len(session.notices)) == (None, 1)


async def test_a_wait_for_the_lock_is_bounded_and_costs_that_turn_alone(session, lock, monkeypatch):
    monkeypatch.setattr(objects, "LOCK_SECONDS", 0.1)
    await change(session, a="changed")
    assert sum("Undo is unavailable. The checkpoints are busy" in notice for notice in session.notices) == 1
    lock.release()
    await assert_a_turn_is_undone(session)


@pytest.mark.parametrize("ending", ["end_turn", "close"])
async def test_a_wait_for_the_lock_ends_with_its_turn_or_session(session, lock, monkeypatch, ending):
    monkeypatch.setattr(objects, "LOCK_SECONDS", 3600)
    monkeypatch.setattr(service, "_CLOSING_SECONDS", 30)
    session.history.begin_turn("turn", "do it")
    await until(lambda: session.notices)
    await asyncio.wait_for(getattr(session.history, ending)(), 20)
    assert session.progress[-1] is None


async def test_checkpoints_follow_a_project_to_a_place_that_has_some_already(open_session, project, data):
    put(project, {"a": "first", "b": "second"})
    session, rival = open_session(), open_session("rival")
    await change(session, a="changed")
    async with rival.turn(), rival.command():
        await change(session, b="either's")
    rows = await session.rows()
    await session.history.close()
    moved = project.rename(project.with_name("renamed"))
    await change(open_session("newcomer", moved), c="third")
    for _ in range(2):
        await follow_project(data, "one", project, moved)
    shutil.rmtree(data / "checkpoints" / "stores" / store_name(project))
    back = open_session("one", moved)
    assert await back.rows() == rows and not rows[0][1]
    plan = await back.history.plan_undo()
    await back.history.apply(plan, frozenset(file.key for file in plan.files))
    await back.undo()
    assert [(moved / name).read_text() for name in "abc"] == ["first", "second", "third"]


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        *((Recorder, name) for name in ("begin_turn", "before_allow", "allow_dropped", "partly_allowed")),
        *((Recorder, name) for name in ("tool_ended", "ran_unasked", "end_turn", "leave_seed")),
        (pruning, "prune"),
        (pruning, "forget_session"),
        (undoing, "plan"),
    ],
)
async def test_our_own_bug_in_any_kind_of_job_is_a_crash_and_never_damage(
    open_session, data, monkeypatch, bugs, owner, name
):
    def bug(*_, **__):
        raise ValueError("planted")

    async def heard(awaited):
        try:
            await awaited
        except ValueError as error:
            bugs.append(error)

    monkeypatch.setattr(owner, name, bug)
    session, request = open_session(), command_request("make")
    recording = session.history
    recording.begin_turn("turn", "do it")
    await heard(recording.before_allow(request))
    recording.partly_allowed(request)
    recording.allow_dropped(request)
    recording.tool_ended(request.tool_id)
    recording.ran_unasked(ToolCall("t", Action.RUN, "make", ToolStatus.RUNNING))
    await heard(recording.end_turn())
    with pytest.raises((SignoffError, ValueError), match=r"Nothing|nothing|No |planted") as refusal:
        await recording.plan_undo()
    bugs += [refusal.value] * isinstance(refusal.value, ValueError)
    await recording.close()
    await heard(forget(data, "one"))
    assert ({str(each) for each in bugs}, session.notices) == ({"planted"}, [])

"""`/undo` and `/redo` of an apply, among turns and rewinds."""

import shutil

import pytest

from signoff.core.failure import SignoffError
from signoff.core.review import Moment, RewindScope
from signoff.session.opening import end_session
from signoff.workspace.applying import merging
from signoff.workspace.copies.record import record_of
from signoff.workspace.copies.store import CopyStore
from signoff.workspace.writing.swaps import Swap
from tests.session.applying import Work, files_of
from tests.session.harness import notices
from tests.waiting import until
from tests.workspace.faults import Killed
from tests.workspace.project import numbered, put


@pytest.fixture
async def work(bench):
    return await Work.begin(bench, {"a.txt": numbered(), "b.txt": "b\n", "private/key": "k\n"})


async def test_later_edits_of_the_users_stay(work):
    put(work.copy, {"a.txt": numbered(l1="agent"), "b.txt": "agent\n"})
    await work.apply()
    put(work.project, {"a.txt": numbered(l1="agent", l30="later"), "b.txt": "later\n"})
    plan = await work.undo()
    assert [(file.key, bool(file.problem)) for file in plan.files] == [("a.txt", False), ("b.txt", True)]
    assert [(work.project / name).read_text() for name in ("a.txt", "b.txt")] == [numbered(l30="later"), "later\n"]
    assert set(await work.flags()) == {"a.txt"}
    await work.undo(redo=True)
    assert (work.project / "a.txt").read_text() == numbered(l1="agent", l30="later")
    assert await work.flags() == {}


async def test_a_file_that_changed_after_the_preview_stops_the_undo(work):
    put(work.copy, {"a.txt": numbered(l1="agent"), "new": "n\n"})
    await work.apply()
    plan = await work.session.plan_undo()
    put(work.project, {"new": "saved meanwhile\n"})
    before = files_of(work.project)
    with pytest.raises(SignoffError, match="changed after the preview"):
        await work.session.apply_undo(plan, plan.ticked)
    assert files_of(work.project) == before


async def test_what_a_partial_redo_leaves_out_is_still_offered(work):
    put(work.copy, {"a.txt": numbered(l1="agent"), "new": "n\n"})
    (work.project / "a.txt").rename(work.project / "renamed")
    await work.apply()
    await work.undo()
    await work.undo(redo=True, without=["renamed"])
    assert set(await work.flags()) == {"a.txt"}


@pytest.mark.parametrize("verb", ["undo", "redo"])
async def test_skipping_every_file_says_that_it_was_skipped(work, verb):
    put(work.copy, {"new": "n\n"})
    await work.apply()
    if verb == "redo":
        await work.undo()
    before = files_of(work.project)
    await work.undo(redo=verb == "redo", without=["new"])
    said = work.session.transcript.blocks[-1].text
    assert said.startswith(f"The {verb} was skipped: No file was changed; 1 file left untouched.")
    assert files_of(work.project) == before


async def test_a_folder_comes_back_with_its_permissions(work):
    (work.project / "private").chmod(0o700)
    (work.project / "empty").mkdir()
    shutil.rmtree(work.copy / "private")
    put(work.copy, {"empty/new": "n\n"})
    await work.apply()
    assert not (work.project / "private").exists()
    await work.undo()
    assert ((work.project / "private").stat().st_mode & 0o777, list((work.project / "empty").iterdir())) == (0o700, [])


async def test_undo_and_redo_walk_through_turns_and_applies_in_order(work):
    def state():
        return files_of(work.project), files_of(work.copy)

    states = [state()]
    for text in ("one\n", "two\n"):
        await work.turn({"b.txt": text})
        states.append(state())
        await work.apply()
        states.append(state())
    for expected in states[-2::-1]:
        await work.undo()
        assert state() == expected
    with pytest.raises(SignoffError, match="Nothing to undo"):
        await work.undo()
    await work.restart()
    for expected in states[1:]:
        await work.undo(redo=True)
        assert state() == expected
    assert await work.flags() == {}
    assert (await work.undo()).is_of_apply


async def test_work_that_was_rewound_after_an_apply_is_taken_out_by_the_next(work):
    before = files_of(work.project)
    await work.turn({"new": "n\n"})
    await work.apply()
    plan = await work.session.plan_rewind(min(work.session.rewind_points()))
    await work.session.rewind(plan, RewindScope.BOTH, plan.files.plan.ticked)
    await work.apply()
    assert files_of(work.project) == before
    await work.undo()
    assert await work.session.plan_return() is None
    assert (await work.undo(redo=True)).is_of_apply
    assert await work.session.plan_return()


async def test_an_apply_can_be_undone_after_the_copy_is_gone(work, bench):
    before = files_of(work.project)
    await work.turn({"b.txt": "agent\n"})
    await work.apply()
    after = files_of(work.project)
    await bench.close(work.session)
    await end_session(bench.services, work.session)
    assert not work.copy.exists()
    work.session = await bench.resume(work.session.id)
    await work.undo()
    assert (files_of(work.project), set(await work.flags())) == (before, {"b.txt"})
    await work.undo(redo=True)
    assert files_of(work.project) == after


async def test_resuming_rolls_back_an_apply_that_a_kill_cut_short(work, monkeypatch):
    put(work.copy, {"a.txt": "agent\n", "b.txt": "agent\n"})
    before, merged, make = files_of(work.project), await work.merge(), Swap.make

    def killed_at_the_second(swap):
        if swap.path.name == "b.txt":
            raise Killed
        make(swap)

    with monkeypatch.context() as patch, pytest.raises(Killed), work.held() as copy:
        patch.setattr(Swap, "make", killed_at_the_second)
        merging.apply(copy, merged, Moment(), is_checked=True)
    assert (work.project / "a.txt").read_text() == "agent\n"
    await work.restart()
    await until(lambda: "An interrupted apply" in notices(work.session))
    assert (files_of(work.project), set(await work.flags())) == (before, {"a.txt", "b.txt"})


async def test_resuming_moves_the_base_of_an_apply_that_a_kill_left_written(work, bench, monkeypatch):
    put(work.copy, {"a.txt": "agent\n"})
    merged = await work.merge()

    def killed(store, tree):
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed), work.held() as copy:
        patch.setattr(CopyStore, "set_base", killed)
        merging.apply(copy, merged, Moment(), is_checked=True)
    await work.restart()
    await until(lambda: not record_of(bench.services.data, work.copy).has_unapplied)
    assert (work.project / "a.txt").read_text() == "agent\n"

import asyncio
import os
import sqlite3
import sys
import time
from contextlib import closing

import psutil
import pytest

from signoff.core.failure import SignoffError
from signoff.core.review import TurnChanges
from signoff.core.tools import FileChange
from signoff.workspace import disk
from signoff.workspace.checkpoints import index, pruning, scanner
from signoff.workspace.checkpoints.housekeeping import forget
from signoff.workspace.checkpoints.ledger_format import FORMAT
from signoff.workspace.checkpoints.packing import pack
from tests.waiting import until
from tests.workspace.project import (
    command_request,
    commit_all,
    edit_request,
    everything,
    git,
    plant_traps,
    put,
    saved_texts,
)


async def paths_after(session, files):
    """What undo offers after a command that writes `files`."""
    async with session.turn(), session.command():
        put(session.directory, files)
    return [row[0] for row in await session.rows()]


async def test_the_projects_git_is_untouched_and_none_of_its_programs_run(session, project, tmp_path, monkeypatch):
    put(project, {"a.txt": "old\r\n", ".gitattributes": "* text filter=trap\n"})
    commit_all(project)
    plant_traps(project, marker := tmp_path / "ran")
    monkeypatch.setenv("GIT_INDEX_FILE", str(project / ".git" / "index"))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(project / ".git" / "objects"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(project / ".git" / "config"))
    before = everything(project)
    assert await paths_after(session, {"a.txt": "new\r\n"}) == ["a.txt"]
    await session.undo()
    assert everything(project) == before
    assert not marker.exists()
    git(project, "add", "a.txt")
    assert marker.exists(), "the traps work"


async def test_ignore_rules_of_the_folder_the_repository_and_the_user_hold(open_session, project, home):
    put(project, {".gitignore": "*.log\n/app/dist/\n/top\n**/gen/out\n", "app/.gitignore": "!keep.log\n"})
    commit_all(project)
    put(project, {".git/info/exclude": "private\n"})
    put(home, {".gitconfig": "[core]\nexcludesFile = ~/rules\n", "rules": "*.swp\n"})
    written = ["a.log", "keep.log", "dist/x", "src/dist/x", "top", "private", "a.swp", "src/gen/out"]
    found = await paths_after(open_session(directory=project / "app"), dict.fromkeys(written, "x"))
    assert found == ["keep.log", "src/dist/x", "top"]


async def test_a_dotfiles_repository_above_does_not_hide_the_project(open_session, project):
    git(project, "init", "-q")
    put(project, {".gitignore": "*\n", "app/a.txt": "old"})
    assert await paths_after(open_session(directory=project / "app"), {"a.txt": "new"}) == ["a.txt"]


async def test_files_of_nested_repositories_are_restored(session, project):
    put(project, {"lib/a.txt": "old\n", "lib/.gitignore": "*.o\n", "lib/inner/b.txt": "old\n", "empty/.keep": ""})
    commit_all(project / "lib" / "inner")
    git(project / "lib", "init", "-q")
    before = everything(project)
    files = {"lib/a.txt": "new\n", "lib/inner/b.txt": "new\n", "lib/inner/c.txt": "made\n"}
    assert await paths_after(session, {**files, "lib/x.o": ""}) == list(files)
    await session.undo()
    (project / "lib" / "x.o").unlink()
    assert everything(project) == before


async def test_an_ignored_file_that_an_edit_touches_is_saved(session, project):
    put(project, {".gitignore": ".env*\n", ".env": "KEY=old\n"})
    (project / ".env").chmod(0o600)
    before = everything(project)
    async with session.turn():
        await session.write(".env", "KEY=new\n")
        await session.write(".env.local", "made\n")
    await session.undo()
    assert everything(project) == before


async def test_an_edit_through_a_link_is_undone_in_its_target(session, project):
    put(project, {"real.txt": "old\n"})
    (project / "link.txt").symlink_to("real.txt")
    before = everything(project)
    async with session.turn():
        await session.write("link.txt", "new\n")
    await session.undo()
    assert everything(project) == before


async def test_an_edit_outside_the_project_is_named_as_not_saved(session, project):
    async with session.turn():
        await session.write("../outside.txt", "new\n")
    assert (await session.undo()).conflicts == (
        f"{project.parent}/outside.txt: not saved: outside the project, or in .git",
    )
    assert (project.parent / "outside.txt").exists()


async def test_a_file_that_becomes_ignored_does_not_seem_deleted(session, project):
    put(project, {"notes.txt": "mine\n"})
    assert await paths_after(session, {".gitignore": "notes.txt\n"}) == [".gitignore"]


async def test_a_file_that_stops_being_ignored_is_never_deleted(session, project):
    put(project, {".gitignore": ".env\nbuild/\n", ".env": "mine\n", "build/out": "mine\n"})
    await paths_after(session, {".gitignore": "", ".env": "mine, and changed\n", "made.txt": "x"})
    result = await session.undo()
    assert set(everything(project)) == {".gitignore", ".env", "build/out"}
    assert result.conflicts[0] == ".env: by `make`; ignored or elsewhere before"


async def test_files_moved_in_from_elsewhere_are_never_deleted(session, project, tmp_path):
    put(tmp_path, {"outside/only-copy": "mine\n"})
    async with session.turn(), session.command():
        (tmp_path / "outside").rename(project / "inside")
    await session.undo()
    assert (project / "inside" / "only-copy").exists()


async def test_a_change_that_keeps_the_size_and_the_time_is_seen(session, project):
    for text in ("0", "1", "2", "3"):
        async with session.turn(), session.command():
            put(project, {"a.txt": text})
            os.utime(project / "a.txt", (1e9, 1e9))
        assert session.changes.files == 1


async def test_large_files_are_skipped_named_and_left_alone(open_session, project, monkeypatch):
    monkeypatch.setattr(disk, "FILE_LIMIT", 1000)
    monkeypatch.setattr(disk, "GROWN_LIMIT", 1500)
    put(project, {"shrinks": "x" * 2000, "grows": "x", "stays": "x" * 2000})
    session = open_session()
    await paths_after(session, {"shrinks": "x", "grows": "x" * 2000})
    before = everything(project)
    assert session.notices == ["Not saved for undo: shrinks (over 1 KB), stays (over 1 KB)."]
    assert (await session.undo()).conflicts == ("grows: not saved: over 1 KB", "shrinks: not saved: over 1 KB")
    assert everything(project) == before


async def test_pipes_and_impossible_paths_do_no_harm(session, project):
    os.mkfifo(project / "pipe")
    names = ["pipe", "nul\0", "\ud800", ".git/config", "../outside", "x" * 300]
    async with session.turn(), session.tool(edit_request(*(FileChange(f"{project}/{name}") for name in names))):
        await session.write("a.txt", "x\n")
    assert (session.changes.files, session.notices) == (1, [])


async def test_our_own_data_is_not_saved_when_it_lies_in_the_project(open_session, project):
    assert await paths_after(open_session(data=project / "da[t]a"), {"a.txt": "x"}) == ["a.txt"]


async def test_only_a_projects_first_checkpoint_shows_progress(open_session, project, monkeypatch):
    monkeypatch.setattr(scanner, "_BATCH", 2)
    monkeypatch.setattr(index, "_PACK_FROM", 2)
    put(project, dict.fromkeys("abc", "old"))
    first, second = open_session("first"), open_session("second")
    async with first.turn():
        pass
    assert first.progress[0] == "Saving the first checkpoint"
    assert first.progress[-2:] == ["Saving a checkpoint: 2 of 3 files", None]
    await paths_after(second, {"a": "new"})
    assert second.progress == []
    await second.undo()
    assert (project / "a").read_text() == "old"


async def test_a_file_that_changes_while_many_are_saved_is_saved_whole(session, project, monkeypatch):
    def pack_another_version(store, directory, sizes):
        return pack(store, directory, sizes | {"d/b": 1})

    monkeypatch.setattr(index, "_PACK_FROM", 2)
    monkeypatch.setattr(index, "pack", pack_another_version)
    put(project, {"a": "first", "d/b": "second", "d/empty": ""})
    (project / "link").symlink_to("a")
    before = everything(project)
    async with session.turn(), session.command():
        for name in before:
            (project / name).unlink()
    await session.undo()
    assert everything(project) == before


async def test_a_file_that_is_unreadable_despite_its_permissions_is_skipped(session, project, monkeypatch):
    def add_unless_refused(self, git, store, sizes):
        if "refused" in sizes:
            raise SignoffError("git update-index failed")
        add(self, git, store, sizes)

    add, access = index.Index.add, os.access
    monkeypatch.setattr(index.Index, "add", add_unless_refused)
    monkeypatch.setattr(os, "access", lambda path, mode: not str(path).endswith("/refused") and access(path, mode))
    put(project, {"a": "old", "refused": "as by a security module"})
    assert await paths_after(session, {"a": "new"}) == ["a"]
    assert session.notices == ["Not saved for undo: refused (unreadable)."]


async def test_files_are_saved_ahead_of_the_first_turn_which_starts_from_how_they_are_then(session, project, data):
    put(project, {"a.txt": "early"})
    session.history.prepare()
    await until(lambda: any(data.glob("checkpoints/stores/*/seed.index")))
    assert "early" in saved_texts(data)
    put(project, {"a.txt": "the user's"})
    await paths_after(session, {"a.txt": "the agent's"})
    await session.undo()
    assert ((project / "a.txt").read_text(), session.notices) == ("the user's", [])


async def assert_unavailable(session, why):
    for _ in range(2):
        async with session.turn(), session.command():
            pass
    assert session.changes == TurnChanges()
    assert [notice.startswith("Undo is unavailable") and why in notice for notice in session.notices] == [True]
    with pytest.raises(SignoffError, match=why):
        await session.history.plan_undo()


async def test_without_git_the_turn_runs_and_undo_returns_with_it(session, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "/nowhere")
        await assert_unavailable(session, "git was not found")
    assert await paths_after(session, {"a.txt": "x"}) == ["a.txt"]


async def test_a_home_folder_is_not_saved(open_session, home):
    home.mkdir()
    await assert_unavailable(open_session(directory=home), "A home folder is not saved")


async def test_too_many_files_are_not_saved(session, project, monkeypatch):
    monkeypatch.setattr(scanner, "FILE_COUNT_LIMIT", 2)
    put(project, dict.fromkeys("abc", "x"))
    await assert_unavailable(session, "too much to save")


async def test_a_data_folder_that_cannot_be_written_is_named(session, data):
    data.write_text("a file")
    await assert_unavailable(session, "could not be read or written")


async def test_a_newer_ledger_is_refused(session, data):
    (data / "checkpoints").mkdir(parents=True)
    with closing(sqlite3.connect(data / "checkpoints" / "ledger.db")) as ledger:
        ledger.execute(f"PRAGMA user_version = {FORMAT + 1}")
    await assert_unavailable(session, "newer signoff")


async def test_a_damaged_index_costs_no_turn(open_session, data):
    await paths_after(open_session("first"), {"a.txt": "x"})
    await paths_after(open_session("second"), {"a.txt": "y"})
    next(data.glob("checkpoints/stores/*/seed.index")).write_text("damaged" * 100)
    session = open_session("third")
    assert (await paths_after(session, {"a.txt": "z"}), session.notices) == (["a.txt"], [])


async def test_a_cancelled_wait_does_not_cancel_the_checkpoint(session, project):
    put(project, {"a.txt": "old"})
    session.history.begin_turn("1", "go")
    request = command_request("make")
    for waiter in [
        asyncio.create_task(work) for work in (session.history.ready(), session.history.before_allow(request))
    ]:
        await asyncio.sleep(0)
        waiter.cancel()
    await session.settled()
    put(project, {"a.txt": "new"})
    assert await session.history.end_turn() == TurnChanges(1, 1, 1)


_KILLED = """
import asyncio, sys
from pathlib import Path
from tests.workspace.project import Player, command_request
async def main():
    player = Player(Path(sys.argv[1]), Path(sys.argv[2]), "killed")
    async with player.turn():
        await player.write("a.txt", "made")
        await player.history.before_allow(command_request("serve"))
        print("running", flush=True)
        await asyncio.to_thread(input)
        await player.settled()
asyncio.run(main())
"""


async def test_a_killed_signoff_leaves_no_git_no_claim_and_its_undo(open_session, project, data):
    pipe = asyncio.subprocess.PIPE
    other = await asyncio.create_subprocess_exec(sys.executable, "-c", _KILLED, project, data, stdin=pipe, stdout=pipe)
    session = open_session()
    try:
        await other.stdout.readline()
        await paths_after(session, {"b.txt": "x"})
        assert (await session.history.plan_undo()).ticked == frozenset()
        # A pipe for an index makes its git wait for ever.
        await session.history.close()
        (file,) = (path for path in data.glob("checkpoints/stores/*/*.index") if path.stem != "seed")
        file.unlink()
        os.mkfifo(file)
        other.stdin.write(b"\n")
        children = await until(lambda: len(found := psutil.Process(other.pid).children()) == 3 and found)
    finally:
        other.kill()
        await other.wait()
    await until(lambda: not any(map(_runs, children)))
    session = open_session()
    await paths_after(session, {"c.txt": "x"})
    assert (await session.history.plan_undo()).ticked == {"c.txt"}
    await open_session("killed").undo()
    assert not (project / "a.txt").exists()


def _runs(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def prune_now(session, data):
    (data / "checkpoints" / "pruned").unlink()
    async with session.turn():
        pass
    await session.settled()


async def test_pruning_keeps_the_latest_turns_and_frees_the_rest(session, project, data, monkeypatch):
    monkeypatch.setattr(pruning, "TURNS_KEPT", 2)
    for number in range(4):
        await paths_after(session, {"a.txt": f"version {number}"})
    assert "version 0" in saved_texts(data)
    await prune_now(session, data)
    assert "version 0" not in saved_texts(data)
    for _ in range(2):
        await session.undo()
    assert ((project / "a.txt").read_text(), session.notices) == ("version 1", [])
    with pytest.raises(SignoffError, match="Nothing to undo"):
        await session.undo()


@pytest.mark.parametrize("cap", ["age", "size"])
async def test_pruning_drops_a_project_that_is_out_of_use(open_session, project, data, monkeypatch, cap):
    (elsewhere := project.with_name("elsewhere")).mkdir()
    old = open_session("old", elsewhere)
    await paths_after(old, {"a.txt": "long ago"})
    await old.history.close()
    if cap == "age":
        os.utime(next(data.glob("checkpoints/stores/*/HEAD")), (0, time.time() - 31 * 86400))
    else:
        monkeypatch.setattr(pruning, "SIZE_CAP", 1)
    await paths_after(session := open_session(), {"a.txt": "today"})
    await prune_now(session, data)
    assert "long ago" not in saved_texts(data)
    await session.undo()
    assert (everything(project), session.notices) == ({}, [])


async def test_forgetting_a_session_deletes_its_versions_alone(open_session, project, data):
    kept, gone = open_session("kept"), open_session("gone")
    await paths_after(kept, {"kept.txt": "x"})
    for text in ("private", "public"):
        await paths_after(gone, {"a.txt": text})
    await gone.history.close()
    await forget(data, "gone")
    assert "private" not in saved_texts(data)
    await kept.undo()
    assert set(everything(project)) == {"a.txt"}
    assert (data / "checkpoints").stat().st_mode & 0o077 == 0

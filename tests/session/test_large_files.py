"""No file is too large for a turn, an apply or an undo, however little memory there is."""

import asyncio
import os
import resource
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

from signoff.workspace import disk
from tests.fakes.fake_agent import FakeAgents
from tests.session.applying import Work, files_of
from tests.session.harness import fake_bench
from tests.workspace.project import Player, put

SIZE = 57 * disk.MEGABYTE


async def round_trip(bench, player, name, size):
    """A command makes the file in place, and then a copy's is applied and taken back."""
    async with player.turn(), player.command():
        put(player.directory, {name: "", "small": name})
        os.truncate(player.directory / name, size)
    await player.undo()
    assert (not (player.directory / "small").exists(), player.notices) == (True, [])
    work = await Work.begin(bench, {name + ".txt": "x"})
    put(work.copy, {name: "start"})
    os.truncate(work.copy / name, size)
    await work.apply()
    assert (work.project / name).stat().st_size == size
    await work.undo()
    assert not (work.project / name).exists()
    await bench.close(work.session)


async def under_a_cap(folder):
    (folder / "in place").mkdir()
    player = Player(folder / "in place", folder / "data", "one")
    async with fake_bench(
        {"HOME": str(folder / "home"), "PATH": os.defpath}, folder / "project", FakeAgents()
    ) as bench:
        await round_trip(bench, player, "to start all threads", 1)
        cap = psutil.Process().memory_info().vms + SIZE * 3 // 4
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        await round_trip(bench, player, "large", SIZE)
    await player.history.close()


@pytest.mark.skipif(sys.platform != "linux", reason="macOS does not enforce the cap")
def test_a_new_file_that_does_not_fit_in_memory_is_applied_and_undone(tmp_path):
    environment = {"PATH": os.defpath, "HOME": str(tmp_path / "home"), "MALLOC_ARENA_MAX": "1"}
    command = [sys.executable, "-m", __name__, tmp_path]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


async def test_large_files_are_applied_undone_and_redone_unless_they_were_changed_since(bench, monkeypatch):
    monkeypatch.setattr(disk, "FILE_LIMIT", 100)
    work = await Work.begin(bench, {name: f"{name}\n" * 100 for name in ("edited", "deleted", "shrinks", "touched")})
    before = files_of(work.project)
    put(work.copy, {"edited": "agent\n" * 100, "shrinks": "x", "touched": "agent\n" * 50, "new": "new\n" * 100})
    (work.copy / "deleted").unlink()
    (work.copy / "edited").chmod(0o755)
    await work.apply()
    assert files_of(work.project) == files_of(work.copy)
    put(work.project, {"touched": "the user's\n" * 100})
    after = files_of(work.project)
    plan = await work.undo()
    assert {file.key: file.problem for file in plan.files if file.problem} == {
        "touched": "conflict: it is large, and was changed since"
    }
    assert files_of(work.project) == before | {"touched": after["touched"]}
    await work.undo(redo=True)
    assert files_of(work.project) == after


if __name__ == "__main__":
    threading.stack_size(1 << 20)  # a thread that starts late must not use up the room
    asyncio.run(under_a_cap(Path(sys.argv[1])))

"""A checkpoint that goes by the watcher finds what a full scan finds."""

import itertools
import mmap
import os
import random
import re
import shutil
import sys
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

from signoff.boundary.copies import mark
from signoff.core.path_map import PathMap
from signoff.processes import journal_mode
from signoff.processes.process_group import ProcessGroup
from signoff.workspace import disk, file_times, listing
from signoff.workspace.checkpoints import folder_watch, watcher
from signoff.workspace.checkpoints import scanner as scanner_module
from signoff.workspace.checkpoints.housekeeping import forget
from signoff.workspace.checkpoints.losses import Losses
from signoff.workspace.checkpoints.objects import ObjectStore
from signoff.workspace.checkpoints.scanner import Scanner
from tests.waiting import until
from tests.workspace.project import commit_all, everything, put, saved_texts

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the watcher")

SEEDS = int(os.environ.get("SIGNOFF_SEEDS", "6"))
FOLDERS = ("d", "d/e", "g", "build", "build/deep", "d/build", "node_modules", "lib")
LEAVES = ("a", "b.log", "g", "e", ":odd\t\n\udcff")
RULES = ("", "*.log\nbuild/\nnode_modules\n", "build/\n!b.log\n", "e/\na\n")
LIMIT = 1000


@contextmanager
def scanning(project, owner):
    processes = ProcessGroup()
    store = ObjectStore(project.with_name(owner), "store", processes)
    with store.held(), closing(Scanner(store, project, owner, lambda text: None)) as scanner:
        scanner.set_rules("")
        scanner.baseline()
        scanner.start_turn()
        yield scanner
    processes.release()


@contextmanager
def scanning_in_full(project):
    with scanning(project, "full") as scanner:
        scanner.close()
        scanner._watcher._is_possible = False
        yield scanner


@pytest.fixture(autouse=True)
def _only_events(monkeypatch):
    """In so small a project every file is among those that changed last, which would hide a missed event."""
    monkeypatch.setattr(watcher, "_LATEST_KEPT", 0)


def watches():
    """The inodes that this process watches."""
    found = set()
    for path in Path("/proc/self/fdinfo").iterdir():
        with suppress(FileNotFoundError):
            found.update(int(inode, 16) for inode in re.findall(r"^inotify wd:\w+ ino:(\w+)", path.read_text(), re.M))
    return found


async def until_settled(path):
    """After that, a write gives it another time."""
    await until(lambda: file_times.now_ns() > path.stat().st_ctime_ns)


class Operations:
    def __init__(self, seed, project):
        self.random, self.project, self.numbers = random.Random(seed), project, itertools.count()
        self.outside = project.with_name("outside")

    def folder(self):
        return self.project / self.random.choice(FOLDERS)

    def file(self):
        return self.random.choice((self.project, self.folder(), self.folder())) / self.random.choice(LEAVES)

    def existing(self):
        return self.project / self.random.choice(sorted(everything(self.project)) or ["a"])

    def text(self):
        return f"{next(self.numbers):06}\n" + "." * LIMIT * (self.random.random() < 0.1)

    def write(self):
        (path := self.file()).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.text())

    def rewrite_keeping_times(self):
        status = (path := self.existing()).stat()
        path.write_text(self.text())
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    def empty(self):
        os.truncate(self.existing(), 0)

    def write_through_map(self):
        with self.existing().open("r+b") as file, suppress(ValueError), mmap.mmap(file.fileno(), 0) as mapped:
            mapped[:6] = self.text()[:6].encode()

    def delete(self):
        self.existing().unlink()

    def chmod(self):
        self.existing().chmod(self.random.choice((0o600, 0o644, 0o755)))

    def move(self):
        self.existing().rename(self.file())

    def hard_link(self):
        os.link(self.existing(), self.file(), follow_symlinks=False)

    def link(self):
        self.random.choice((self.file, self.folder))().symlink_to(self.random.choice((self.outside, "a", "nowhere/a")))

    def move_folder(self):
        self.folder().rename(self.folder())

    def swap_folders(self):
        one, other, aside = self.folder(), self.folder(), self.project / f"aside {next(self.numbers)}"
        for source, target in ((one, aside), (other, one), (aside, other)):
            source.rename(target)

    def remove_folder(self):
        shutil.rmtree(self.folder())

    def move_out_and_in(self):
        self.folder().rename(away := self.project.with_name(f"away {next(self.numbers)}"))
        put(away, {"e/a": self.text()})
        away.rename(self.folder())

    def change_rules(self):
        (self.random.choice((self.project, self.folder())) / ".gitignore").write_text(self.random.choice(RULES))

    def make_repository(self):
        put(self.folder() / ".git", {"HEAD": "ref: refs/heads/main\n", "objects/.keep": "", "refs/.keep": ""})

    def any(self):
        files = self.rewrite_keeping_times, self.empty, self.write_through_map, self.delete, self.chmod, self.move
        folders = self.move_folder, self.swap_folders, self.remove_folder, self.move_out_and_in
        usual = (*[self.write] * 5, *files, *folders, self.hard_link, self.link)
        operation = self.random.choice((*usual * 3, self.change_rules, self.make_repository))
        with suppress(OSError):
            operation()
        return operation.__name__


def changes(steps):
    return [(step.path, step.before, step.after, step.unsaved) for step in steps]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_after_any_operations_it_finds_what_a_full_scan_finds(seed, project, monkeypatch):
    monkeypatch.setattr(disk, "FILE_LIMIT", LIMIT)
    world, quick = Operations(seed, project), 0
    put(world.outside, {"a": "outside"})
    put(project, {".gitignore": RULES[1]})
    for _ in range(20):
        with suppress(OSError):
            world.write()
    with scanning(project, "watching") as watching, scanning_in_full(project) as full:
        losses = [Losses(project, scanner, ()) for scanner in (watching, full)]
        for number in range(25):
            for each in losses:
                each.before_command()
            files = {name for name in everything(project) if "node_modules" not in name}
            done = [world.any() for _ in range(world.random.randint(1, 4))]
            also = [str(world.file().relative_to(project))] * (world.random.random() < 0.2)
            assert changes(watching.checkpoint(also, named=())) == changes(full.checkpoint(also)), (number, done)
            quick += watching.touched is not None
            for each in losses:
                each.after_checkpoint()
                each.after_commands(["make"], number)
            ours, wanted = ({name for name in files if number in each.unsaved.lost_at.get(name, ())} for each in losses)
            assert ours >= wanted, (number, done)
        assert changes(watching.checkpoint()) == changes(full.checkpoint())
    assert quick, "the watcher was in use"


async def deleted_and_undone(session, change, command="make"):
    """What `d/a` holds after undo, when the user made `change` just before a command deleted it."""
    async with session.turn():
        async with session.command():
            pass
        change()
        async with session.command(command):
            (session.directory / "d/a").unlink()
    await session.undo()
    assert session.notices == []
    return (session.directory / "d/a").read_text()


async def test_a_write_through_a_link_from_outside_is_saved(open_session, project, tmp_path):
    put(project, {"d/a": "old"})
    os.link(project / "d/a", outside := tmp_path / "outside")
    await until_settled(project / "d/a")
    async with (earlier := open_session("earlier")).turn():
        pass
    await earlier.history.close()
    assert await deleted_and_undone(open_session(), lambda: outside.write_text("new")) == "new"


async def test_a_write_through_a_link_that_was_just_made_is_saved_if_the_command_names_it(session, project, tmp_path):
    def change():
        os.link(project / "d/a", tmp_path / "outside")
        (tmp_path / "outside").write_text("new")

    put(project, {"d/a": "old"})
    assert await deleted_and_undone(session, change, "rm ./d/a") == "new"


async def test_a_write_through_a_map_that_stays_open_is_saved(session, project, monkeypatch):
    monkeypatch.setattr(watcher, "_LATEST_KEPT", 1)
    put(project, {"other": "x"})
    await until_settled(project / "other")
    put(project, {"d/a": "old"})
    await until_settled(project / "d/a")
    with (project / "d/a").open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        assert await deleted_and_undone(session, lambda: mapped.write(b"new")) == "new"


async def test_a_write_after_the_queue_overflowed_is_saved(session, project):
    def change():
        for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())):
            os.utime(noise[number % 2])  # in turns, or the kernel would merge the events
        put(project, {"d/a": "new"})

    put(project, {"d/a": "old", "0": "", "1": ""})
    noise = [str(project / name) for name in "01"]
    assert await deleted_and_undone(session, change) == "new"


@pytest.mark.parametrize("trouble", ["the limit of watches", "a network file system"])
async def test_without_a_watch_it_scans_in_full(session, project, tmp_path, monkeypatch, trouble):
    def change():
        assert watches() == before
        put(project, {"d/a": "new"})

    put(tmp_path, {"project/d/a": "old", "limit": "8", "mounts": f"server:/ {project} nfs4 rw 0 0\n"})
    if trouble == "the limit of watches":
        monkeypatch.setattr(folder_watch, "_USERS_LIMIT", tmp_path / "limit")
    else:
        monkeypatch.setattr(journal_mode, "MOUNTS", tmp_path / "mounts")
    before = watches()
    assert await deleted_and_undone(session, change) == "new"


async def test_it_follows_the_project_when_a_folder_above_is_replaced(open_session, project):
    def change():
        project.rename(project.with_name("before"))
        put(project, {"inner/d/a": "new"})

    put(project, {"inner/d/a": "old"})
    assert await deleted_and_undone(open_session(directory=project / "inner"), change) == "new"


async def test_the_turns_end_finds_what_raised_no_event(session, project, tmp_path):
    put(project, {"a": "old"})
    async with session.turn():
        os.link(project / "a", tmp_path / "outside")
        (tmp_path / "outside").write_text("new")
        await session.write("b", "made")
    assert [row[0] for row in await session.rows()] == ["b", "a"]


async def test_it_watches_no_cache_and_no_links_target_and_ends_with_the_session(session, project, tmp_path):
    put(tmp_path, {"outside/deep/a": ""})
    put(project, {".gitignore": "node_modules/\nbuild/\n", "node_modules/x/a": "", "build/a": "", "src/a": ""})
    commit_all(project)
    (project / "link").symlink_to(tmp_path / "outside")
    before = watches()
    async with session.turn():
        assert watches() - before == {(project / name).stat().st_ino for name in (".", "build", "src")}
    await session.history.close()
    assert watches() == before


async def test_in_a_sandboxs_copy_a_folder_that_becomes_a_link_is_not_followed(session, project, tmp_path, data):
    put(tmp_path, {"outside/a": "the user's secret", "project/d/a": "old"})
    mark(PathMap("/shop", str(project)))
    before = watches()
    async with session.turn():
        async with session.command():
            shutil.rmtree(project / "d")
            (project / "d").symlink_to(tmp_path / "outside")
        assert watches() - before == {project.stat().st_ino}
    assert [row[0] for row in await session.rows()] == ["d", "d/a"]
    assert "secret" not in saved_texts(data)


async def test_pruning_in_the_middle_of_a_turn_keeps_what_the_index_does_not_name_yet(open_session, project, data):
    async with (other := open_session("other")).turn():
        await other.write("a", "first")
    await other.history.close()
    async with (session := open_session()).turn():
        put(project, {"a": "the user's"})
        await session.settled()
        await forget(data, "other")
        await session.write("a", "the agent's")
    await session.undo()
    assert (project / "a").read_text() == "the user's"


async def test_a_command_that_changes_a_saved_file_costs_no_process(session, project, monkeypatch):
    put(project, {".gitignore": "build/\n", "a": "old", "build/out": "old"})
    async with session.turn():
        with monkeypatch.context() as patch:
            patch.setenv("PATH", "/nowhere")
            async with session.command():
                put(project, {"a": "new", "build/new": "x"})
    assert (session.changes.files, session.notices) == (1, [])


@pytest.mark.parametrize("is_seeded", [False, True])
async def test_a_turn_that_waited_for_the_first_checkpoint_scans_no_more(project, monkeypatch, is_seeded):
    monkeypatch.setattr(scanner_module, "_FRESH_SECONDS", 3600)
    put(project, {".gitignore": "*.log\n", "d/a": "old", "gone": "old", "b.log": ""})
    if is_seeded:
        with scanning(project, "one"):
            pass
    scans, unindexed = [], listing.unindexed
    monkeypatch.setattr(listing, "unindexed", lambda git: scans.append(git) or unindexed(git))
    store = ObjectStore(project.with_name("one"), "store", processes := ProcessGroup())
    with store.held(), closing(Scanner(store, project, "two", lambda text: None)) as scanner:
        scanner.set_rules("")
        scanner.baseline()
        put(project, {"d/a": "the user's", "e/new": "the user's"})
        (project / "gone").unlink()
        scanner.baseline()
        assert (scanner.start_turn(), len(scans)) == (["b.log"], 1)
        store.keep_only(())
        put(project, {"d/a": "the agent's"})
        (step,) = scanner.checkpoint()
        assert (step.path, store.load(step.before).data) == ("d/a", b"the user's")
    processes.release()


async def test_a_project_that_is_large_only_with_its_ignored_files_is_not_watched(session, project, monkeypatch):
    monkeypatch.setattr(watcher, "WATCHED_FROM", 3)
    put(project, {".gitignore": "build/\n"} | {f"build/{name}": "" for name in "abc"})
    before = watches()
    async with session.turn():
        assert watches() == before

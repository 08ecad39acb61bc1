"""Random turns, undone or rewound with the default ticks, with a fault at each write.

A "command" here is a Python function over fixed names under the test's folder. No shell runs, and no link leads out.
"""

import itertools
import os
import random
import re
import shutil
import sqlite3
import tarfile
import zlib
from contextlib import closing, suppress

import pytest

from signoff.core.failure import SignoffError
from signoff.processes.process_group import ProcessGroup
from signoff.workspace import disk, file_times
from signoff.workspace.checkpoints import going_back, undoing
from signoff.workspace.checkpoints.journal import Journal
from signoff.workspace.writing import pending
from tests.waiting import until
from tests.workspace.faults import KINDS, Killed, failing
from tests.workspace.project import everything, put, writer

NAMES = ("a", "b", "c.log", "d/a", "d/e/f", "private/key", "private/deep/x", "big", "g")
FOLDERS = ("d", "private", "g", "public")
RULES = ("", "*.log\n", "private/\n", "*.log\nprivate/\nd/e\n")
LIMIT = 1000
SEEDS = int(os.environ.get("SIGNOFF_SEEDS", "15"))
# In these, a file's content moves on from a file that undo leaves alone.
HARD_SEEDS = (16, 22, 24, 100, 165, 246)


class World:
    def __init__(self, seed, project):
        self.random, self.project, self.outside = random.Random(seed), project, project.with_name("outside")
        self.numbers = itertools.count()

    def text(self, author, is_large=False):
        return f"<{author} {next(self.numbers)}>\n" + "." * LIMIT * is_large

    def path(self, names=NAMES):
        return self.project / self.random.choice(names)

    def save(self, author):
        put(self.project, {self.random.choice(NAMES): self.text(author, self.random.random() < 0.2)})

    def append(self, author):
        with self.path().open("a") as file:
            file.write(self.text(author))

    def delete(self, _):
        self.path().unlink()

    def move(self, _):
        self.path().rename(self.path())

    def move_folder(self, _):
        self.path(FOLDERS).rename(self.path(FOLDERS))

    def folder_to_file(self, author):
        shutil.rmtree(folder := self.path(FOLDERS))
        folder.write_text(self.text(author))

    def pack(self, _):
        source = self.path()
        source.with_suffix(".z").write_bytes(zlib.compress(source.read_bytes()))
        source.unlink()

    def move_in(self, author):
        source = self.outside / self.random.choice("xyz")
        if self.random.randrange(2):
            source.write_text(source.read_text() + self.text(author))
        source.rename(self.path())

    def change_rules(self, _):
        put(self.project, {".gitignore": self.random.choice(RULES)})

    def act(self, author, *actions):
        with suppress(OSError):
            self.random.choice(actions)(author)

    def user(self):
        self.act("user", self.save, self.save, self.append, self.move, self.move_folder, self.change_rules)

    def command(self):
        rare = self.delete, self.folder_to_file, self.change_rules, self.move_in, self.pack, self.move_folder
        self.act("agent", *rare, *[self.save, self.append, self.move] * 2)


async def play(seed, session, turns=1):
    world = World(seed, session.directory)
    put(world.outside, {name: world.text("user") for name in "xyz"})
    put(world.project, {name: world.text("user", name == "big") for name in NAMES})
    world.change_rules("user")
    start = file_times.now_ns()
    await until(lambda: file_times.now_ns() > start)
    for number in range(turns):
        await play_turn(world, session, "first" if number == 0 else f"first of turn {number}", 6 // turns + (turns > 1))


async def play_turn(world, session, first_file, length):
    async with session.turn():
        await session.write(first_file, world.text("agent"))
        for _ in range(length):
            if (choice := world.random.random()) < 0.3:
                world.user()
            elif choice < 0.45:
                with suppress(OSError):
                    await session.write(world.random.choice(("a", "b", "c.log", "new")), world.text("agent"))
            else:
                async with session.command():
                    world.command()
                    world.command()
    for _ in range(world.random.randrange(3)):
        world.user()


def users_work(tree):
    """What the user wrote, in whatever form the project holds it."""
    found = set()
    for data, _ in tree.values():
        with suppress(zlib.error):
            found.update(re.findall(rb"<user \d+>", zlib.decompressobj().decompress(data)))
        found.update(re.findall(rb"<user \d+>", data))
    return found


def archived(data):
    found = set()
    for path in data.glob("replaced/*/*.tar"):
        with tarfile.open(path) as tar:
            found.update(tar.extractfile(member).read() for member in tar)
    return found


@pytest.fixture(autouse=True)
def small_limit(monkeypatch):
    monkeypatch.setattr(disk, "FILE_LIMIT", LIMIT)


@pytest.mark.parametrize("seed", sorted({*range(SEEDS), *HARD_SEEDS}))
async def test_the_default_undo_keeps_the_users_work_and_saves_all_that_it_takes(seed, session, project, data):
    await play(seed, session)
    before = everything(project)
    await session.undo()
    after = everything(project)
    assert "first" not in after
    assert users_work(before) <= users_work(after)
    assert {content for content, _ in before.values()} <= {content for content, _ in after.values()} | archived(data)
    await session.redo()
    assert everything(project) == before


@pytest.mark.parametrize("seed", sorted({*range(SEEDS), 137}))
async def test_the_default_rewind_keeps_the_users_work_and_saves_all_that_it_takes(seed, session, project, data):
    await play(seed, session, turns=3)
    if seed % 4 == 3:
        await session.undo()
    before, first = everything(project), seed % 2
    await session.rewind(first)
    after = everything(project)
    assert [name for name in after if name.startswith("first")] == ["first"] * first
    assert users_work(before) <= users_work(after)
    assert {content for content, _ in before.values()} <= {content for content, _ in after.values()} | archived(data)
    assert not (await session.history.plan_rewind(session.turns, first)).entries
    await session.redo()
    assert everything(project) == before
    await session.rewind(first)
    assert not any(name.startswith("first of") for name in everything(project))


def going_back_to_the_start(journal, turns):
    """The undo of one turn, or the rewind of several."""
    if len(turns) == 1:
        plan = undoing.plan(journal, is_redo=False)
        return lambda: undoing.apply(journal, plan, plan.ticked)
    rewind = going_back.plan(journal, turns, 0)
    return lambda: going_back.apply(journal, rewind, rewind.plan.ticked, "a rewind")


@pytest.mark.parametrize(
    ("seed", "turns"), [*((seed, 1) for seed in range(SEEDS // 5)), *((seed, 2) for seed in range(SEEDS // 15))]
)
async def test_after_a_fault_at_any_write_the_tree_is_wholly_before_or_wholly_after(
    seed, turns, session, project, data
):
    await play(seed, session, turns)
    before = everything(project)
    await (session.undo() if turns == 1 else session.rewind(0))
    after = everything(project)
    await session.redo()
    await session.history.close()
    processes, outcomes = ProcessGroup(), set()
    with closing(Journal(data / "checkpoints", project, "one", processes)) as journal, journal.store.held():
        go_back = going_back_to_the_start(journal, session.turns)
        for kind in KINDS:
            for at in itertools.count():
                shutil.rmtree(data / "replaced", ignore_errors=True)
                is_reported_done = False
                with failing(kind, at) as writes, suppress(Killed, SignoffError, OSError, sqlite3.OperationalError):
                    is_reported_done = bool(go_back())
                list(writer(project).recover(journal.ledger.is_confirmed))
                tree, where = everything(project), f"{kind} at {writes[: at + 1]}"
                assert tree in (before, after), where
                assert turns == 1 or going_back.is_in_force(journal, "a rewind") == (tree == after), where
                assert not pending.records(data), where
                assert kind == "kill" or is_reported_done == (tree == after), where
                outcomes.add((kind, tree == after and len(writes) > at))
                if tree == after:
                    kept = {content for content, _ in after.values()} | archived(data)
                    assert {content for content, _ in before.values()} <= kept, where
                    redo = undoing.plan(journal, is_redo=True)
                    with failing(None, 0):
                        undoing.apply(journal, redo, redo.ticked)
                    assert everything(project) == before, where
                if len(writes) <= at:
                    break
    processes.release()
    assert {("kill", True), ("kill", False), ("full disk", False)} <= outcomes

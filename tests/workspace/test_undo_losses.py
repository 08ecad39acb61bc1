"""What undo sees, and what it leaves alone."""

import gzip
import os
import shutil
import subprocess
import time

import pytest

from signoff.core.review import Group
from signoff.workspace import file_times
from signoff.workspace.checkpoints import pruning
from signoff.workspace.checkpoints.housekeeping import forget
from tests.waiting import until
from tests.workspace.project import commit_all, everything, git, numbered, put
from tests.workspace.test_checkpoints import prune_now, saved_texts


async def groups(session):
    return [(file.diff.path, file.group) for file in (await session.history.plan_undo()).files if not file.problem]


def pack(project, name, packed):
    (project / packed).write_bytes(gzip.compress((project / name).read_bytes(), 1))


@pytest.mark.parametrize("removed", ["at once", "by the next command", "in the next turn", "after a restart"])
async def test_the_packed_form_of_a_large_file_stays(open_session, project, removed):
    put(project, {"dump.sql": b"row\n" * 3_000_000})
    session = open_session()
    async with session.turn():
        await session.write("a.txt", "made\n")
        async with session.command("gzip"):
            pack(project, "dump.sql", "dump.sql.gz")
            if removed == "at once":
                (project / "dump.sql").unlink()
        async with session.command():
            if removed == "by the next command":
                (project / "dump.sql").unlink()
    if removed == "in the next turn":
        async with session.turn(), session.command():
            (project / "dump.sql").unlink()
        await session.undo()
    if removed == "after a restart":
        await session.history.close()
        (project / "dump.sql").unlink()
        session = open_session()
    assert "dump.sql.gz: by `gzip`; may be all that is left of dump.sql" in (await session.undo()).conflicts
    assert set(everything(project)) == {"dump.sql.gz"}


@pytest.mark.parametrize("name", ["app.log", "data/deep/rows.csv", ".git/HEAD"])
async def test_the_packed_form_of_an_ignored_file_stays_until_it_is_ticked(session, project, name):
    put(project, {".gitignore": "*.log\ndata/\n", name: "mine\n"})
    async with session.turn(), session.command():
        pack(project, name, "packed.gz")
        (project / name).unlink()
    assert await groups(session) == [("packed.gz", Group.HELD)]
    assert [file.group for file in (await session.history.review(True)).files] == [Group.HELD]
    await session.history.apply(await session.history.plan_undo(), frozenset({"packed.gz"}))
    assert not (project / "packed.gz").exists()


FORMAT = "sed -i s/=/:/ src/*.py"


async def run_turn(session, project, setup, commands, afterwards):
    def run(command):
        subprocess.run(["bash", "-ec", command], cwd=project, check=True, env={"PATH": os.defpath})

    put(project, {".gitignore": "dist\n*.o\n*.swp\n*.db*\n.env\n", "src/a.py": "a=1\n", "src/b.py": "b=2\n"})
    run(setup)
    start = file_times.now_ns()
    await until(lambda: file_times.now_ns() > start)
    async with session.turn():
        for command in commands:
            async with session.command(command):
                run(command)
    run(afterwards)
    await session.undo()


@pytest.mark.parametrize(
    ("setup", "commands", "afterwards"),
    [
        ("echo x > src/a.o", [FORMAT, "mv src/b.py src/c.py", "echo n > src/n.py", "rm src/*.o"], ""),
        ("mkdir dist; echo x > dist/ab12.js", [f"{FORMAT}; rm -r dist; mkdir dist; echo y > dist/cd34.js"], ""),
        ("echo x > test.db", [FORMAT, "mv src/b.py src/c.py", "rm test.db"], ""),
        ("echo x > test.db", [f"{FORMAT}; echo y > test.db", "echo n > src/n.py"], ""),
        ("echo x > src/.a.py.swp; echo x > dev.db-wal", [FORMAT, "echo n > src/n.py"], "rm src/.a* dev.db-wal"),
        ("", ["mv src/a.py ../a.bak", FORMAT, "mv ../a.bak src/a.py"], ""),
        ("echo x > src/.env", ["mv src lib"], "mv lib/.env ."),
    ],
)
async def test_an_ordinary_turn_is_undone_whole_although_ignored_files_went(
    session, project, setup, commands, afterwards
):
    await run_turn(session, project, setup, commands, afterwards)
    sources = {name: data for name, (data, _) in everything(project).items() if name.endswith(".py")}
    assert sources == {"src/a.py": b"a=1\n", "src/b.py": b"b=2\n"}


@pytest.mark.parametrize(
    ("setup", "commands", "afterwards"),
    [
        ("echo KEY > .env", ["cp .env keys; echo a-placeholder > .env"], ""),
        ("echo KEY > .env", ["grep KEY .env > keys", "sed -i s/KEY/x/ .env"], ""),
        ("echo KEY > .env", ["cat .env >> src/a.py", "rm .env"], ""),
        ("echo KEY > .env", ["cat .e* > keys", "cat keys >> src/a.py; rm keys"], "rm .env"),
        ("mkdir dist; echo KEY > dist/a", ["tar cf out.tar dist; rm -r dist"], ""),
        ("echo KEY > ../notes", ["mv ../notes . && sed -i s/$/s/ notes"], ""),
        ("mkdir -p sub/.git; echo KEY > sub/.git/HEAD; touch sub/a", ["tar cf sub.tar su*; rm -r su?"], ""),
    ],
)
async def test_what_a_command_took_from_a_file_that_cannot_be_restored_stays(
    session, project, setup, commands, afterwards
):
    await run_turn(session, project, setup, commands, afterwards)
    assert any(b"KEY" in data for data, _ in everything(project).values())


async def test_an_edit_stays_if_the_turn_deleted_a_file_of_keys(session, project):
    put(project, {".gitignore": ".env\n", ".env": "KEY\n"})
    async with session.turn():
        await session.write("settings.py", "KEY\n")
        async with session.command():
            (project / ".env").unlink()
    assert await groups(session) == [("settings.py", Group.HELD)]


async def test_caches_and_growing_logs_hold_nothing_back(session, project):
    put(project, {".gitignore": "*.log\n__pycache__\n", "app.log": "1\n", "src/__pycache__/a.pyc": "x"})
    async with session.turn(), session.command():
        shutil.rmtree(project / "src")
        put(project, {"app.log": "1\n2\n", "made": "x"})
    assert await groups(session) == [("made", Group.COMMAND)]


async def test_an_ignored_file_that_was_written_to_and_whose_folder_was_renamed_stays(session, project):
    put(project, {".gitignore": "private/\n", "private/notes": "mine\n"})
    async with session.turn(), session.command():
        put(project, {"private/notes": "mine\nand more\n"})
        (project / "private").rename(project / "public")
    await session.undo()
    assert (project / "public" / "notes").read_text() == "mine\nand more\n"


@pytest.mark.parametrize("name", ["new", "there before"])
@pytest.mark.parametrize("move", [os.rename, lambda old, new: (shutil.copy2(old, new), os.unlink(old))])
async def test_a_file_that_was_moved_in_stays(session, project, tmp_path, name, move):
    put(tmp_path, {"only copy": "mine\n"})
    put(project, {"there before": "old\n"})
    made = file_times.now_ns()
    await until(lambda: file_times.now_ns() > made)
    async with session.turn(), session.command():
        move(tmp_path / "only copy", project / name)
    await session.undo()
    assert (project / name).read_text() == "mine\n"


async def test_a_file_that_was_renamed_and_changed_goes_back(session, project):
    put(project, {"a": "old\n"})
    before = everything(project)
    async with session.turn(), session.command():
        (project / "a").rename(project / "b")
        put(project, {"b": "new\n"})
    await session.undo()
    assert everything(project) == before


async def test_a_renamed_file_stays_if_its_old_name_was_taken(session, project):
    put(project, {"a": "old\n"})
    async with session.turn(), session.command():
        (project / "a").rename(project / "b")
    put(project, {"a": "another\n"})
    await session.undo()
    assert (project / "b").read_text() == "old\n"


@pytest.mark.parametrize("repository", ["", "nested"])
async def test_a_tracked_file_counts_although_a_rule_ignores_it(open_session, project, repository):
    root = project / repository
    put(root, {"dist/app.js": "old\n", "yarn.lock": "old\n"})
    commit_all(root)
    put(root, {".gitignore": "dist/\n*.lock\n"})
    for name in ("first", "from the first one's index"):
        session = open_session(name)
        async with session.turn(), session.command():
            put(root, {"dist/app.js": "new\n", "yarn.lock": "new\n", "dist/untracked.js": name})
        assert len((await session.history.review(False)).files) == 2
        await session.undo()
        assert git(root, "status", "--short") == "?? .gitignore\n"
        await session.history.close()


async def test_a_small_file_that_became_large_is_restored_and_can_be_redone(session, project):
    put(project, {"a.txt": "123456789"})
    async with session.turn():
        for size in (15_000_000, 16_000_000):
            async with session.command():
                put(project, {"a.txt": b"x" * size})
    for _ in range(2):
        assert (await session.undo()).conflicts == ()
        assert (project / "a.txt").read_text() == "123456789"
        await session.redo()
        assert (project / "a.txt").read_bytes() == b"x" * 16_000_000


@pytest.mark.parametrize("restarts", [False, True])
async def test_a_deleted_project_folder_is_restored(open_session, project, restarts):
    put(project, {"a.txt": "a\n", "src/b.txt": "b\n"})
    before, session = everything(project), open_session()
    async with session.turn(), session.command():
        shutil.rmtree(project)
    assert (session.changes.files, session.notices) == (2, [])
    if restarts:
        await session.history.close()
        session = open_session()
    await session.undo()
    assert everything(project) == before


async def test_what_a_job_wrote_between_turns_is_listed_apart(session, project):
    put(project, {"a.txt": numbered()})
    async with session.turn(), session.command("watch &"):
        put(project, {"a.txt": numbered(l3="agent")})
    put(project, {"early": "x\n"})
    async with session.turn("only talk"):
        pass
    put(project, {"late": "x\n", "a.txt": numbered(l3="agent", l20="job")})
    later = [(name, Group.LATER) for name in ("a.txt", "early", "late")]
    assert await groups(session) == [("a.txt", Group.COMMAND), *later]
    assert [file.diff.path for file in (await session.history.review(False)).files] == ["a.txt", "early", "late"]
    plan = await session.history.plan_undo()
    await session.history.apply(plan, plan.ticked | {"late"})
    assert (set(everything(project)), (project / "a.txt").read_text()) == ({"a.txt", "early"}, numbered(l20="job"))


async def test_our_own_undo_is_not_taken_for_a_jobs_work(session, project):
    for name in "ab":
        async with session.turn(), session.command():
            put(project, {name: "x\n"})
    await session.undo()
    assert await groups(session) == [("a", Group.COMMAND)]


@pytest.mark.parametrize("is_open", [False, True])
async def test_only_age_prunes_what_an_undo_removed(open_session, project, data, monkeypatch, is_open):
    session = open_session()
    for number in range(3):
        async with session.turn(), session.command():
            put(project, {f"save {number}": f"typed {number}"})
        await session.undo()
    if not is_open:
        await session.history.close()
    monkeypatch.setattr(pruning, "SIZE_CAP", 1)
    monkeypatch.setattr(pruning, "TURNS_KEPT", 1)
    (elsewhere := project.with_name("elsewhere")).mkdir()
    await prune_now(other := open_session("other", elsewhere), data)
    session = session if is_open else open_session()
    for _ in range(3):
        await session.redo()
    assert (len(everything(project)), len(list(data.glob("replaced/one/*.tar")))) == (3, 3)
    await session.history.close()
    in_a_month = time.time() + 31 * 86400
    monkeypatch.setattr(time, "time", lambda: in_a_month)
    await prune_now(other, data)
    assert ("typed" in saved_texts(data), list(data.glob("replaced/*"))) == (False, [])


async def test_deleting_a_session_deletes_what_its_undos_removed(session, data):
    async with session.turn():
        await session.write("a.txt", "private")
    await session.undo()
    await session.history.close()
    assert list(data.glob("replaced/*/*.tar"))
    await forget(data, "one")
    assert not list(data.glob("replaced/*"))


async def test_a_rewind_keeps_what_the_user_wrote_into_a_file_that_one_turn_made_and_a_later_one_moved(
    session, project
):
    async with session.turn():
        await session.write("draft.md", "the agent's\n")
    (project / "draft.md").write_text("the user's\n")
    async with session.turn(), session.command("mv draft.md final.md"):
        (project / "draft.md").rename(project / "final.md")
    result = await session.rewind(0)
    assert (project / "final.md").read_text() == "the user's\n"
    assert "may be all that is left of draft.md" in result.conflicts[0]

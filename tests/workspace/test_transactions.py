import asyncio
import itertools
import os
import shutil
import signal
import stat
import struct
import sys
from contextlib import suppress

import pytest

from signoff.core.failure import SignoffError
from signoff.core.tools import FileChange
from signoff.core.value import replace
from signoff.workspace.checkpoints.housekeeping import check_checkpoints, follow_project
from signoff.workspace.disk import Content
from signoff.workspace.inspection import inspect
from signoff.workspace.partial import stage
from signoff.workspace.writing import pending
from signoff.workspace.writing.swaps import fingerprint_at
from signoff.workspace.writing.transaction import Change
from tests.fakes.fake_agent import FakeAgents
from tests.session.harness import bench_for, notices
from tests.waiting import until
from tests.workspace.faults import KINDS, Killed, failing
from tests.workspace.project import edit_request, everything, put, writer

FILE = stat.S_IFREG | 0o644


def changes(project, wanted):
    """A text, a `Content`, or None to remove the file."""
    contents = {name: Content(new.encode(), FILE) if isinstance(new, str) else new for name, new in wanted.items()}
    return [
        Change(project / name, fingerprint_at(project / name), new and (lambda new=new: new))
        for name, new in contents.items()
    ]


def recovered(project):
    return list(writer(project).recover(lambda name: False))


def killed_before_the_commit(project, wanted):
    def die(name):
        raise Killed

    with pytest.raises(Killed):
        writer(project).write("undo", changes(project, wanted), die)


def awkward_tree(project):
    shutil.rmtree(project)
    put(project, dict.fromkeys(("plain", "gone", "to folder", "to file/in/side", "to link", "linked"), "old text"))
    os.link(project / "linked", project / "twin")
    (project / "link").symlink_to("plain")
    return {
        **dict.fromkeys(("gone", "to folder", "to file/in/side")),
        **dict.fromkeys(("plain", "to folder/new", "to file", "link", "deep/er/new", "linked", "twin"), "new"),
        "to link": Content(b"plain", stat.S_IFLNK),
    }


@pytest.mark.parametrize("kind", KINDS)
def test_a_fault_at_any_write_and_then_in_the_recovery_leaves_all_or_nothing(project, data, kind):
    with failing(None, 0) as writes:
        wanted, before = awkward_tree(project), everything(project)
        writes.clear()
        writer(project).write("undo", changes(project, wanted))
    after = everything(project)
    assert {name for name, new in wanted.items() if new} == set(after)
    for at in range(len(writes)):
        awkward_tree(project)
        with failing(kind, at), suppress(Killed, SignoffError):
            writer(project).write("undo", changes(project, wanted))
        for again in itertools.count(0, 3):
            with failing("kill", again), suppress(Killed):
                recovered(project)
                break
        assert everything(project) in (before, after), writes[: at + 1]
        assert not list(project.rglob(".signoff-*")) and not pending.records(data)
        assert (project / "linked").samefile(project / "twin")


def test_a_full_disk_is_rolled_back_at_once_and_named(project):
    put(project, {"a": "old", "b": "old"})
    before, causes = everything(project), set()
    for at in itertools.count():
        try:
            with failing("full disk", at):
                writer(project).write("undo", changes(project, {"a": "new", "b": None, "c/d": "new"}))
            break
        except SignoffError as error:
            causes.add(error.failure.why.rstrip("."))
            assert everything(project) == before
    assert causes == {"No space left on device"}


def test_recovery_leaves_and_names_what_the_user_changed_meanwhile(project):
    put(project, dict.fromkeys(("a", "b", "gone", "linked"), "old"))
    os.link(project / "linked", project.with_name("twin"))
    killed_before_the_commit(project, {"gone": None, **dict.fromkeys(("a", "b", "made", "linked"), "new")})
    put(project, typed := dict.fromkeys(("b", "gone", "made", "linked"), "typed"))
    (message,) = recovered(project)
    assert {name: data.decode() for name, (data, _) in everything(project).items()} == {"a": "old", **typed}
    assert "left as they are: b, gone, linked, made." in message
    assert os.path.exists(message.rpartition(" in ")[2].removesuffix("."))


def test_recovery_needs_none_of_its_files_in_the_project(project):
    put(project, {"a": "old", "gone": "old"})
    before = everything(project)
    killed_before_the_commit(project, {"a": "new", "gone": None})
    for path in project.glob(".signoff-*"):
        path.unlink()
    recovered(project)
    assert everything(project) == before


def test_a_half_overwritten_file_is_put_back(project):
    put(project, {"a": "old old old"})
    os.link(project / "a", project / "twin")
    killed_before_the_commit(project, {"a": "new new new new"})
    put(project, {"a": "new nld old"})
    recovered(project)
    assert (project / "twin").read_text() == "old old old"


def test_a_running_transaction_and_another_projects_are_left_alone(project):
    put(project, {"a": "old"})
    seen = []
    writer(project).write("undo", changes(project, {"a": "new"}), lambda name: seen.append(recovered(project)))
    killed_before_the_commit(project, {"a": "newer"})
    assert (seen, recovered(project.with_name("project-2"))) == ([[]], [])
    assert list(replace(writer(project), root=project / "inner").recover(lambda name: False))
    assert (project / "a").read_text() == "new"


@pytest.mark.parametrize("start", [".", "deep"])
def test_a_kill_at_any_write_is_recovered_in_the_renamed_folder(project, data, start):
    with failing(None, 0) as writes:
        wanted, before = awkward_tree(project), everything(project)
        writes.clear()
        writer(project).write("undo", changes(project, wanted))
    after, renamed = everything(project), project.with_name("renamed")
    for at in range(len(writes)):
        awkward_tree(project)
        with failing("kill", at), suppress(Killed):
            writer(project).write("undo", changes(project, wanted))
        project.rename(renamed)
        assert recovered(project) == [] and not project.exists()
        list(replace(writer(renamed), root=renamed / start).recover(lambda name: False))
        assert everything(renamed) in (before, after), writes[: at + 1]
        renamed.rename(project)
        recovered(project)


def test_a_copy_of_the_project_does_not_take_its_interrupted_change(project):
    put(project, {"a": "old"})
    killed_before_the_commit(project, {"a": "new"})
    assert recovered(shutil.copytree(project, project.with_name("copy"))) == []
    assert recovered(project) and (project / "a").read_text() == "old"


async def test_an_unfinished_change_is_named_and_follows_a_moved_session(project, data):
    killed_before_the_commit(project, {"made": "new"})  # it leaves no file of its own to be known by
    (failure,) = await check_checkpoints(data, [])
    assert failure.what == f"An interrupted undo in {project} is unfinished"
    renamed = project.rename(project.with_name("renamed"))
    assert "--resume one NEW_FOLDER" in (await check_checkpoints(data, []))[0].remedy
    for _ in range(2):
        await follow_project(data, "one", project, renamed)
    assert f"in {renamed} was rolled back" in recovered(renamed)[0]
    assert (everything(renamed), await check_checkpoints(data, [])) == ({}, [])


_KILLED_UNDO = """
import asyncio, itertools, os, signal, sys
from pathlib import Path
from tests.workspace.project import Player
real, calls = os.replace, itertools.count()
def replace(source, target):
    if str(source).endswith(".new") and next(calls) == 14:
        os.kill(os.getpid(), signal.SIGKILL)
    real(source, target)
os.replace, os.fsync = replace, lambda descriptor: None
asyncio.run(Player(Path(sys.argv[1]), Path(sys.argv[2]), "one").undo())
"""


async def test_a_new_session_rolls_back_a_killed_undo_which_is_then_offered_again(
    session, project, data, user_environment
):
    for text in ("first", "second"):
        async with session.turn(text), session.command():
            put(project, {f"{number % 10}/{number}": text for number in range(30)})
    before = everything(project)
    killed = await asyncio.create_subprocess_exec(sys.executable, "-c", _KILLED_UNDO, project, data)
    assert await killed.wait() == -signal.SIGKILL
    assert sum(path.read_text() == "first" for path in project.glob("*/[0-9]*")) == 14
    async with bench_for(user_environment, project, FakeAgents(), data) as bench:
        new = await bench.new()
        await until(lambda: f"An interrupted undo in {project} was rolled back" in notices(new))
    assert everything(project) == before
    plan = await session.history.plan_undo()
    assert (plan.prompt, len(plan.ticked), len(plan.files)) == ("second", 30, 30)


async def test_a_read_only_folder_is_named_in_the_preview_and_by_a_write(session, project, monkeypatch):
    put(project, {"a": "old", "d/x": "old", "d/e/gone": "old"})
    async with session.turn(), session.command():
        put(project, {"a": "new", "d/x": "new", "d/made": "new"})
        shutil.rmtree(project / "d/e")
    (project / "d").chmod(0o555)
    if os.geteuid() == 0:  # root may write anywhere
        monkeypatch.setattr(os, "access", lambda path, _: bool(os.stat(path).st_mode & stat.S_IWUSR))
    why = "the folder d is read-only"
    problems = {path: problem for path, *_, problem in await session.rows()}
    assert problems == {"a": "", "d/x": why, "d/made": why, "d/e/gone": why}
    with pytest.raises(SignoffError, match=why):
        writer(project).write("undo", changes(project, {"d/x": None}))
    await session.history.apply(await session.history.plan_undo(), frozenset(problems))
    assert [(project / name).read_text() for name in ("a", "d/x")] == ["old", "new"]
    (project / "d").chmod(0o755)


def acl(user):
    """As Linux stores it: the owner, one named user, the group, the mask and others."""
    entries = ((1, 6, -1), (2, 6, user), (4, 4, -1), (16, 6, -1), (32, 0, -1))
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def attributes(path):
    return {name: os.getxattr(path, name) for name in os.listxattr(path)}, path.stat().st_mode


async def by_undo(session, path):
    async with session.turn(), session.command():
        path.write_text("agent\n")
    await session.undo()


async def by_partial_allow(session, path):
    path.write_text("agent\n")
    found = inspect(edit_request(FileChange(str(path), new_text="old\n")), session.directory)
    stage(found, frozenset({(0, 0)})).commit(session.history.writer)


@pytest.mark.parametrize("write", [by_undo, by_partial_allow])
async def test_acls_and_extended_attributes_are_kept_and_none_is_gained(session, project, write):
    put(project, {"marked": "old\n", "plain": "old\n"})
    try:
        os.setxattr(project / "marked", "user.note", b"mine")
        os.setxattr(project / "marked", "system.posix_acl_access", acl(os.getuid()))
        os.setxattr(project, "system.posix_acl_default", acl(os.getuid()))
    except (AttributeError, OSError):
        pytest.skip("this file system has no ACLs")
    for path in (project / "marked", project / "plain"):
        before = attributes(path)
        await write(session, path)
        assert (path.read_text(), attributes(path)) == ("old\n", before)


@pytest.mark.parametrize("write", [by_undo, by_partial_allow])
@pytest.mark.parametrize("twin", ["twin", "../twin"])
async def test_hard_links_are_not_split(session, project, write, twin):
    put(project, {"a": "old\n"})
    os.link(project / "a", project / twin)
    await write(session, project / "a")
    assert ((project / twin).read_text(), (project / twin).samefile(project / "a")) == ("old\n", True)


async def test_undo_does_not_write_to_a_file_that_a_command_linked_in(session, project, tmp_path):
    put(tmp_path, {"project/a": "old\n", "shared": "theirs\n"})
    async with session.turn(), session.command("ln -f"):
        (project / "a").unlink()
        os.link(tmp_path / "shared", project / "a")
    await session.history.apply(await session.history.plan_undo(), frozenset({"a"}))
    assert ((project / "a").read_text(), (tmp_path / "shared").read_text()) == ("old\n", "theirs\n")

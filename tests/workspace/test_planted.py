"""Whatever is planted in a sandbox's copy, nothing of it runs outside, and nothing outside is read or written."""

import itertools
import os
import shutil
import sys
from contextlib import contextmanager, suppress

import pytest

from signoff.core.failure import SignoffError
from signoff.core.mentions import Source
from signoff.core.review import Scope
from signoff.core.tools import FileChange
from signoff.processes.process_group import in_thread
from signoff.workspace import disk
from signoff.workspace.attachments import attachments_of, mentions_in
from signoff.workspace.disk import Content
from signoff.workspace.file_index import FileIndex
from signoff.workspace.git_review import git_review
from signoff.workspace.inspection import inspect
from signoff.workspace.listing import private_git
from signoff.workspace.repository import branch_of, git_folder, root_of
from signoff.workspace.writing.swaps import fingerprint_at
from signoff.workspace.writing.transaction import Change, Writer
from tests.boundary.samples import marked_copy, needs_linux
from tests.workspace.project import commit_all, edit_request, everything, git, plant_traps, put

pytestmark = needs_linux
SECRET = "the user's secret\n"


@pytest.fixture
def private(tmp_path):
    """Another repository of the user's."""
    put(tmp_path / "private", {"a.py": SECRET, "rules": "a.py\nnew.py\n"})
    commit_all(tmp_path / "private")
    git(tmp_path / "private", "switch", "-qc", "secret-branch")
    return tmp_path / "private"


@pytest.fixture
def copy(project, data):
    put(project, {"src/a.py": "old\n"})
    commit_all(project)
    marked_copy(project, data / "copy")
    return data / "copy"


def lines(review):
    return {file.diff.path: "".join(line for hunk in file.diff.hunks for line in hunk.lines) for file in review.files}


async def offered(folder):
    index = FileIndex(folder)
    try:
        return sorted(match.path for match in await index.search(""))
    finally:
        await index.close()


async def test_review_undo_and_the_menu_work_and_run_nothing_that_was_planted(copy, open_session, home, tmp_path):
    git(copy, "switch", "-qc", "work")
    put(copy, {"done.py": "committed\n", "nested/n.py": "n\n"})
    commit_all(copy / "nested")
    git(copy, "add", "done.py")
    git(copy, "commit", "-qm", "Done")
    for repository in (copy, copy / "nested"):
        plant_traps(repository, tmp_path / "ran")
        # git refuses to work at all once it has read this.
        (repository / ".git/config").write_text((repository / ".git/config").read_text() + "[broken\n")
    session, environment = open_session(directory=copy), {"HOME": str(home)}
    async with session.turn(), session.command():
        put(copy, {"src/a.py": "new\n"})
    assert lines(await git_review(copy, environment, Scope.UNCOMMITTED)) == {"nested": "", "src/a.py": "-old\n+new\n"}
    assert lines(await git_review(copy, environment, Scope.BRANCH))["done.py"] == "+committed\n"
    assert await offered(copy) == ["done.py", "nested/", "nested/n.py", "src/", "src/a.py"]
    assert branch_of(copy) == "work"
    await session.undo()
    assert (copy / "src/a.py").read_text() == "old\n"
    assert not (tmp_path / "ran").exists() and session.notices == []


@pytest.mark.parametrize("way", ["link", "file", "commondir", "alternates"])
async def test_a_git_folder_that_leads_elsewhere_shows_nothing_from_there(copy, private, home, way):
    theirs = private / ".git"
    if way in ("link", "file"):
        shutil.rmtree(copy / ".git")
        (copy / ".git").symlink_to(theirs) if way == "link" else put(copy, {".git": f"gitdir: {theirs}\n"})
    elif way == "commondir":
        put(copy, {".git/commondir": str(theirs), ".git/HEAD": "ref: refs/heads/main\n"})
    else:
        put(copy, {".git/objects/info/alternates": f"{theirs}/objects", ".git/HEAD": git(private, "rev-parse", "HEAD")})
    put(private, {".git/info/exclude": "a.py\n"})
    with suppress(SignoffError):
        assert SECRET not in str(lines(await git_review(copy, {"HOME": str(home)}, Scope.UNCOMMITTED)).values())
    assert branch_of(copy) != "secret-branch"
    assert "src/a.py" in await offered(copy)


async def test_no_repository_above_the_copy_stands_in_for_a_deleted_one(copy, tmp_path):
    git(tmp_path, "init", "-q")
    shutil.rmtree(copy / ".git")
    assert root_of(copy / "src") is None


def test_a_git_file_may_name_a_folder_by_the_projects_path(copy, project):
    put(copy, {"sub/.git": f"gitdir: {project}/.git/modules/sub\n"})
    assert git_folder(copy / "sub") == copy / ".git/modules/sub"


async def test_links_bring_no_outside_file_into_a_checkpoint_a_diff_or_the_menu(copy, private, open_session, home):
    session, before = open_session(directory=copy), everything(private)
    async with session.turn(), session.command():
        shutil.rmtree(copy / "src")
        for name, target in {"src": private, "key": private / "a.py", ".gitignore": private / "rules"}.items():
            (copy / name).symlink_to(target)
        put(copy, {"new.py": "new\n"})
    reviews = await session.history.review(False), await git_review(copy, {"HOME": str(home)}, Scope.UNCOMMITTED)
    assert all("new.py" in lines(review) and SECRET.strip() not in repr(review) for review in reviews)
    assert await offered(copy) == [".gitignore", "key", "new.py", "src"]
    await session.undo()
    assert (copy / "src/a.py").read_text() == "old\n" and everything(private) == before


async def test_a_project_folder_that_became_a_link_leads_nowhere(copy, private):
    shutil.rmtree(copy / "src")
    (copy / "src").symlink_to(private)
    with suppress(SignoffError):
        assert await offered(copy / "src") == []
    with pytest.raises(disk.Unreadable, match="outside the sandbox's copy"):
        disk.read(disk.followed(copy / "src/a.py"))


async def test_git_finds_nothing_behind_a_link_even_when_it_follows_one(copy, private, data):
    (copy / "out").symlink_to(private)
    (copy / "ours").symlink_to(data / "store")

    def found(processes):
        ours = private_git(processes, data / "store", copy, data / "no rules")
        return [
            name for name in ("src/a.py", "out/a.py", "ours/HEAD") if ours.run("hash-object", name, accept=(0, 128))
        ]

    assert await in_thread(found) == ["src/a.py"]


@pytest.mark.parametrize("name", ["key", "out/a.py", "out/../private/a.py", "{private}/a.py"])
def test_a_card_shows_no_outside_file_and_cannot_be_allowed_in_part(copy, private, name):
    (copy / "key").symlink_to(private / "a.py")
    (copy / "out").symlink_to(private)
    found = inspect(edit_request(FileChange(str(copy / name.format(private=private)), new_text="x\n")), copy)
    assert SECRET.strip() not in repr(found) and not found.divisible
    assert "outside the sandbox's copy" in found.diffs[0].note


def test_a_mention_attaches_the_copys_file_and_nothing_behind_a_link(copy, project, private):
    def attached(text):
        return [each.data for each in attachments_of(mentions_in(text, Source.TYPED.times(1), copy), False)]

    put(copy, {"src/a.py": "the copy's\n"})
    (copy / "within").symlink_to(project / "src/a.py")
    (copy / "key").symlink_to(private / "a.py")
    (copy / "out").symlink_to(private)
    for name in ("src/a.py", "within", f"{project}/src/a.py", "../project/src/a.py"):
        assert attached(f"@{name}") == [b"the copy's\n"]
    for name in ("key", "out/a.py", f"{copy}/key"):
        with pytest.raises(SignoffError, match="outside the sandbox's copy"):
            attached(f"@{name}")
    assert attached("@../private/a.py") == [SECRET.encode()]  # the user's own choice


@contextmanager
def swapped_before_call(number, place, target):
    """Puts a link in `place` just before that call into the system. What it yields is filled if there was one."""
    calls, done = itertools.count(), []

    def watch(frame, event, function):
        is_counted = event == "c_call" and function.__module__ in ("posix", "io") and function.__name__ != "fspath"
        if is_counted and next(calls) == number and os.path.lexists(place):
            done.append(os.rename(place, f"{place}.away"))
            os.symlink(target, place)

    sys.setprofile(watch)
    try:
        yield done
    finally:
        sys.setprofile(None)


@pytest.mark.parametrize("swapped", ["src", "src/a.py"])
def test_a_link_swapped_in_at_any_moment_takes_no_read_or_write_outside(tmp_path, data, swapped, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    project, private, copy = tmp_path / "small", tmp_path / "private", data / "copy"
    put(project, {"src/a.py": "old\n"})
    put(private, {"a.py": SECRET})
    before, new = everything(private), Content(b"new\n", 0o100644)
    marked_copy(project, copy)
    changes = [Change(copy / "src/a.py", fingerprint_at(copy / "src/a.py"), lambda: new)]
    changes.append(Change(copy / "src/more/b.py", "", lambda: new))
    for number in itertools.count(0, 3):  # a look for the mark comes between any two calls that matter
        shutil.rmtree(copy)
        shutil.copytree(project, copy)
        read = None
        with (
            swapped_before_call(number, copy / swapped, private / swapped[4:]) as done,
            suppress(SignoffError, disk.Unreadable),
        ):
            read = disk.read(disk.followed(copy / "src/a.py"))
            Writer(data, copy, "one").write("undo", changes)
        assert everything(private) == before and os.listdir(private) == ["a.py"], number
        assert not read or read.data != SECRET.encode(), number
        if not done:
            break
    assert (copy / "src/more/b.py").read_text() == "new\n"
    assert not any(SECRET.encode() in path.read_bytes() for path in data.glob("replaced/*/*"))

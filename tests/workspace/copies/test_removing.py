import itertools
import os
import shutil
from pathlib import Path

import pytest

from signoff.core.failure import SignoffError
from signoff.workspace.copies import removing
from signoff.workspace.copies.following import follow
from signoff.workspace.copies.making import Wanted
from signoff.workspace.copies.restoring import restore
from signoff.workspace.repository import branch_of
from tests.workspace.copies.copying import changes, files_in, files_of
from tests.workspace.project import commit_all, everything, git, put

NOTHING = Wanted("", Path())


def work_in(store):
    put(store.copy_root, {"b.txt": "committed\n", "nested/n.txt": "n\n"})
    git(store.copy_root, "commit", "-qam", "Work")
    commit_all(store.copy_root / "nested")
    put(store.copy_root, {"app/new.txt": "new\n", ".env": "KEY=1", "app/__pycache__/a.pyc": ""})
    (store.copy_root / "c.txt").unlink()
    return {name: content for name, content in files_of(store.copy_root).items() if "__pycache__" not in name}


def test_a_late_job_does_not_bring_a_deleted_copys_folder_back(repository, copier, is_sandbox):
    removing.delete(store := copier.make(repository, is_sandbox))
    for job in (store.snapshot_copy, lambda: copier.open(repository, store.copy_root)):
        with pytest.raises(SignoffError, match="is gone"):
            job()
    assert not store.home.exists()


def test_a_removed_copy_keeps_its_work_and_comes_back_whole(repository, copier, is_sandbox):
    put(repository, {".env.a": "a", ".env.b": "b"})
    settings = Wanted("", repository, copy=(".env.*",), copy_folder=repository)
    store = copier.make(repository, is_sandbox, copy=settings.copy, copy_folder=repository)
    put(store.copy_root, {".env.b": "changed"})
    expected, status = work_in(store), copier.status(store.copy_root)
    assert removing.remove(store) == ([] if is_sandbox else [copier.made.branch])
    assert (store.copy_root.exists(), len(git(repository, "worktree", "list").splitlines())) == (False, 1)
    assert files_of(store.home / "removed").keys() == {".env", ".env.b"}
    assert changes(store) == {"b.txt": "M", "c.txt": "D", "app/new.txt": "A", "nested/n.txt": "A"}
    assert [each.path for each in store.left_out()] == [".env", ".env.b"]
    git(repository, "gc", "-q", "--prune=now")
    assert restore(store, settings) == []
    assert (files_of(store.copy_root), copier.status(store.copy_root)) == (expected, status)
    assert git(store.copy_root, "log", "--format=%s") == "Work\nAll\n"
    assert git(store.copy_root / "nested", "log", "--format=%s") == "All\n"
    git(repository, "fsck")


def test_a_worktree_without_commits_leaves_nothing_in_the_repository(repository, copier):
    put(repository, {"b.txt": "uncommitted\n"})
    before = everything(repository)
    store = copier.make(repository)
    assert removing.remove(store) == []
    assert everything(repository).items() - before.items() <= {
        (".git/packed-refs", everything(repository).get(".git/packed-refs"))
    }
    git(repository, "commit", "-qam", "Amended", "--amend")
    git(repository, "reflog", "expire", "--expire=now", "--all")
    git(repository, "gc", "-q", "--prune=now")
    restore(store, NOTHING)
    assert (files_of(store.copy_root), branch_of(store.copy_root)) == (files_of(repository), copier.made.branch)
    git(repository, "fsck")
    assert removing.delete(store) == []
    assert (git(repository, "branch"), list(copier.data.glob("*/*"))) == ("* main\n", [])


def test_commits_on_no_branch_get_one(repository, copier):
    store = copier.make(repository)
    git(store.copy_root, "checkout", "-q", "--detach")
    git(store.copy_root, "commit", "-qm", "Loose", "--allow-empty")
    [branch] = removing.delete(store)
    assert git(repository, "log", "-1", "--format=%s", branch) == "Loose\n"


def test_a_branch_that_the_user_has_checked_out_stays_theirs(repository, copier):
    store = copier.make(repository)
    expected = work_in(store)
    git(repository, "checkout", "-q", *removing.remove(store))
    restore(store, NOTHING)
    assert (files_of(store.copy_root), git(store.copy_root, "branch", "--show-current")) == (expected, "")


def test_a_copy_that_was_deleted_by_hand_comes_back_as_last_seen(repository, copier, is_sandbox):
    store = copier.make(repository, is_sandbox)
    put(store.copy_root, {"b.txt": "work\n"})
    tree = store.snapshot_copy()
    shutil.rmtree(store.copy_root)
    git(repository, "worktree", "prune")
    restore(store, NOTHING)
    assert (files_of(store.copy_root), copier.status(store.copy_root)) == (files_in(store, tree), " M b.txt\n")


class Killed(BaseException):
    pass


@pytest.mark.parametrize("step", ["remove", "restore"])
def test_removing_and_restoring_can_be_cut_short_anywhere(repository, copier, monkeypatch, step):
    store = copier.make(repository)
    expected = work_in(store)

    def mortal(function, last):
        def call(*arguments, **options):
            if next(calls) == last:
                raise Killed
            return function(*arguments, **options)

        return call

    for last in itertools.count():
        if step == "restore":
            removing.remove(store)
        calls = itertools.count()
        with monkeypatch.context() as patch:
            for name in ("rename", "replace", "rmdir"):
                patch.setattr(os, name, mortal(getattr(os, name), last))
            try:
                removing.remove(store) if step == "remove" else restore(store, NOTHING)
            except Killed:
                pass
            else:
                break
        restore(store, NOTHING)
        assert files_of(store.copy_root).items() >= expected.items()
        assert git(store.copy_root, "log", "--format=%s") == "Work\nAll\n"
    assert last > 5


@pytest.mark.parametrize("is_removed", [False, True])
def test_a_copy_follows_its_renamed_project(repository, copier, is_sandbox, is_removed):
    store = copier.make(repository / "app", is_sandbox)
    expected, working = work_in(store), copier.made.directory
    if is_removed:
        removing.remove(store)
    renamed = repository.rename(repository.with_name("renamed"))
    follow(copier.processes, copier.data, copier.environment, repository / "app", renamed / "app", working)
    store = copier.open(renamed / "app", working)
    restore(store, NOTHING)
    assert files_of(store.copy_root).items() >= expected.items()
    assert git(working, "log", "--format=%s") == "Work\nAll\n"
    assert store.snapshot_project() == store.base()


@pytest.mark.parametrize(
    ("title", "name"),
    [("--Fix it/../!", "fix-it-2"), ("?", "session"), ("Übersetze " * 9, "übersetze-übersetze-übersetze-übersetze")],
)
def test_the_branch_is_named_after_the_task(repository, copier, title, name):
    git(repository, "branch", "signoff/fix-it/earlier")
    store = copier.make(repository)
    assert store.name_branch(title) == branch_of(store.copy_root) == f"signoff/{name}"
    assert removing.remove(store) == []
    assert git(repository, "branch", "--format=%(refname:short)").split() == ["main", "signoff/fix-it/earlier"]

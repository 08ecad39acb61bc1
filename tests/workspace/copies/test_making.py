import os
import shutil
from types import SimpleNamespace

import pytest

from signoff.core.failure import SignoffError
from signoff.workspace.copies import removing
from signoff.workspace.copies.aside import make_aside
from signoff.workspace.copies.own_git import history_mounts
from signoff.workspace.copies.restoring import restore
from tests.workspace.copies.copying import changes, files_in, files_of, left_out
from tests.workspace.project import commit_all, everything, git, plant_traps, put


def make_dirty(repository):
    put(repository, {"b.txt": "staged\n", "staged.txt": "new\n", "promised.txt": "later\n"})
    git(repository, "add", "b.txt", "staged.txt")
    git(repository, "add", "-N", "promised.txt")
    put(repository, {"b.txt": "and more\r\n", "app/untracked.sh": "secret work\n", ".env": "KEY=1"})
    (repository / "app/untracked.sh").chmod(0o755)
    (repository / "c.txt").unlink()
    (repository / "link").symlink_to("app")


def test_a_copy_has_the_present_state_and_git_says_the_same_of_it(repository, copier, is_sandbox):
    make_dirty(repository)
    before = everything(repository)
    store = copier.make(repository / "app", is_sandbox)
    after = everything(repository)
    assert after == before if is_sandbox else after.items() >= before.items()
    assert copier.made.directory == store.copy_root / "app"
    assert (store.project_root, copier.lacks) == (repository, "")
    expected = {name: content for name, content in files_of(repository).items() if name != ".env"}
    assert files_of(store.copy_root) == files_in(store, store.base()) == expected
    assert os.access(store.copy_root / "app/untracked.sh", os.X_OK)
    assert copier.status(store.copy_root) == copier.status(repository)
    assert copier.git(store.copy_root, "diff-files", "--name-only") == "b.txt\nc.txt\npromised.txt\n"
    assert store.snapshot_copy() == store.snapshot_project() == store.base()
    assert git(repository, "rev-list", "--all", "--objects") == git(repository, "rev-list", "main", "--objects")


def test_empty_folders_are_in_the_copy_and_in_the_one_aside_unless_a_file_took_their_place(
    repository, copier, is_sandbox
):
    put(repository, {".gitignore": "*.log\nbuild/\n", "logs/old.log": "", "build/x": "", ".venv/.gitignore": "*"})
    for name in ("var/tmp", "gives/way"):
        (repository / name).mkdir(parents=True)
    store = copier.make(repository, is_sandbox)
    assert (os.listdir(store.copy_root / "gives/way"), changes(store), left_out(store)) == ([], {}, {})
    shutil.rmtree(store.copy_root / "gives")
    put(store.copy_root, {"gives": "a file"})
    aside = make_aside(store, store.snapshot_copy(), SimpleNamespace(copy=(), copy_folder=None))
    for root in (store.copy_root, aside):
        assert os.listdir(root / "logs") == os.listdir(root / "var/tmp") == []
        assert (root / "gives").is_file() and {"build", ".venv"}.isdisjoint(os.listdir(root))


def test_files_that_differ_from_the_index_are_put_right(repository, copier, is_sandbox):
    put(repository, {".gitattributes": "*.bat eol=crlf\n", "run.bat": "a\r\n", "gone/x": "", "empty": ""})
    commit_all(repository)
    put(repository, {"b.txt": "B\n"})
    git(repository, "add", "b.txt")
    for name in ("gone", "app"):
        shutil.rmtree(repository / name)
    put(repository, {"b.txt": "C\n", "app": "a file now\n"})
    (repository / "c.txt").chmod(0o755)
    store = copier.make(repository, is_sandbox)
    assert files_of(store.copy_root) == files_in(store, store.base()) == files_of(repository)
    assert copier.status(store.copy_root) == copier.status(repository)
    put(store.copy_root, {"run.bat": "b\r\n"})
    assert (changes(store), (store.copy_root / "gone").exists()) == ({"run.bat": "M"}, False)


def test_the_base_outlasts_all_that_the_user_can_do_to_their_history(repository, copier, is_sandbox):
    store = copier.make(repository, is_sandbox)
    expected = files_of(repository)
    shutil.rmtree(repository / ".git/objects")
    assert files_in(store, store.base()) == expected


def test_no_program_of_the_repository_runs(repository, copier, is_sandbox, tmp_path):
    plant_traps(repository, marker := tmp_path / "ran")
    store = copier.make(repository, is_sandbox)
    put(store.copy_root, {"b.txt": "B\n"})
    assert changes(store) == {"b.txt": "M"}
    assert not marker.exists()


def test_a_sandbox_commits_on_the_users_branch_and_has_none_of_their_powers(repository, copier, tmp_path):
    git(repository, "remote", "add", "origin", "https://me:hunter2@example.com/shop")
    git(repository, "config", "http.extraHeader", "Authorization: hunter2")
    git(repository, "config", "user.name", "Ada")
    git(repository, "tag", "v1")
    put(repository, {".git/hooks/pre-commit": "exit 1"})
    store = copier.make(repository, is_sandbox=True)
    own = store.copy_root / ".git"
    assert not any(b"hunter2" in content for content, _ in everything(own).values())
    assert not (own / "hooks").exists()
    assert all(path.lstat().st_nlink == 1 for path in store.copy_root.rglob("*") if path.is_file())
    git(store.copy_root, "commit", "-qm", "Inside", "--allow-empty")
    assert git(store.copy_root, "log", "--format=%s %D") == "Inside HEAD -> main\nAll tag: v1\n"
    assert git(store.copy_root, "config", "--local", "user.name") == "Ada\n"
    assert git(repository, "log", "--format=%s") == "All\n"
    [mount] = history_mounts(store.home)
    assert mount.source == repository / ".git/objects"
    assert str(mount.target) in (own / "objects/info/alternates").read_text()


def test_a_sandbox_needs_no_repository_but_a_worktree_does(project, copier):
    put(project, {"a.txt": "a\n", "node_modules/x.js": "", ".gitignore": "*.log\n", "a.log": ""})
    copier.data = project / "our data"
    with pytest.raises(SignoffError, match="not in a git repository"):
        copier.make(project)
    store = copier.make(project, is_sandbox=True)
    assert sorted(os.listdir(store.copy_root)) == [".gitignore", "a.txt"]
    put(store.copy_root, {"b.txt": ""})
    assert changes(store) == {"b.txt": "A"}
    assert store.snapshot_project() == store.base()


def test_a_folder_that_its_repository_ignores_is_copied_by_itself(repository, copier):
    put(repository, {"build/x.txt": "x"})
    assert files_of(copier.make(repository / "build", is_sandbox=True).copy_root) == {"x.txt": b"x"}
    with pytest.raises(SignoffError, match="is ignored by the repository"):
        copier.make(repository / "build")


@pytest.mark.parametrize("files", [{}, {"a.txt": "a\n", "b.txt": "b\n"}])
def test_a_repository_with_no_commit_is_copied(project, copier, is_sandbox, files):
    git(project, "init", "-q")
    put(project, files)
    git(project, "add", "-A")
    store = copier.make(project, is_sandbox)
    assert copier.status(store.copy_root) == copier.status(project)
    git(store.copy_root, "commit", "-qm", "First", "--allow-empty")
    assert (git(store.copy_root, "log", "--format=%s"), changes(store)) == ("First\n", {})


@pytest.mark.parametrize("command", ["merge", "rebase"])
def test_conflicts_come_along(repository, copier, is_sandbox, command):
    for step in (("checkout", "-qb", "other"), ("checkout", "-q", "main")):
        git(repository, *step)
        put(repository, {"b.txt": f"{step}\n"})
        git(repository, "commit", "-qam", "Change")
    copier.git(repository, command, "other", status=1)
    store = copier.make(repository, is_sandbox)
    assert copier.status(store.copy_root) == copier.status(repository) == "UU b.txt\n"
    assert ("rebase is in progress" in copier.lacks) == (command == "rebase")
    git(store.copy_root, "commit", "-qam", "Done")
    assert len(git(store.copy_root, "log", "-1", "--format=%p").split()) == (2 if command == "merge" else 1)


def test_a_linked_worktree_with_a_split_index_is_copied(repository, copier, is_sandbox, tmp_path):
    git(repository, "worktree", "add", "-q", linked := tmp_path / 'li"nk:ed', "-b", "side")
    make_dirty(linked)
    git(linked, "update-index", "--split-index")
    store = copier.make(linked, is_sandbox)
    assert copier.status(store.copy_root) == copier.status(linked)
    assert git(store.copy_root, "branch", "--show-current").strip() == (copier.made.branch or "side")


def test_a_repository_with_longer_hashes_is_copied(project, copier, is_sandbox):
    git(project, "init", "-q", "--object-format=sha256")
    put(project, {"a.txt": "a\n"})
    commit_all(project)
    store = copier.make(project, is_sandbox)
    assert (copier.status(store.copy_root), files_in(store, store.base())) == ("", {"a.txt": b"a\n"})


def test_a_copy_can_start_from_a_commit(repository, copier, is_sandbox):
    expected = files_of(repository)
    put(repository, {"b.txt": "second\n"})
    git(repository, "commit", "-qam", "Second")
    make_dirty(repository)
    before = everything(repository)
    store = copier.make(repository, is_sandbox, from_ref="HEAD~1")
    assert not is_sandbox or everything(repository) == before
    assert files_of(store.copy_root) == files_in(store, store.base()) == expected
    assert (copier.status(store.copy_root), git(store.copy_root, "log", "--format=%s")) == ("", "All\n")
    assert changes(store) == {}
    for ref in ("nothing", "--all", "HEAD:b.txt"):
        with pytest.raises(SignoffError, match=f"no commit named {ref}"):
            copier.make(repository, is_sandbox, from_ref=ref)


@pytest.mark.skipif(os.getuid(), reason="only root can give a folder away")
def test_a_repository_of_another_owner_needs_safe_directory(repository, copier, is_sandbox):
    for path in (repository, repository / ".git"):
        os.chown(path, 12345, 12345)
    with pytest.raises(SignoffError, match=r"safe\.directory"):
        copier.make(repository, is_sandbox)
    copier.git("/", "config", "--global", "safe.directory", str(repository))
    assert copier.status(copier.make(repository, is_sandbox).copy_root) == ""


@pytest.mark.parametrize("from_ref", [None, "HEAD"])
def test_submodules_come_with_no_network_and_a_missing_one_is_named(repository, copier, is_sandbox, from_ref, tmp_path):
    put(library := tmp_path / "library", {"lib.txt": "lib\n", ".env.kept": "tracked\n"})
    commit_all(library)
    for name in ("deps/lib", "absent"):
        copier.git(repository, "submodule", "add", str(library), name)
    git(repository, "commit", "-qm", "Submodules")
    git(repository, "submodule", "deinit", "absent")
    shutil.rmtree(library)
    if not from_ref:
        put(repository, {"deps/lib/lib.txt": "edited\n", "deps/lib/new.txt": ""})
    store = copier.make(repository, is_sandbox, from_ref=from_ref)
    assert files_of(store.copy_root) == files_in(store, store.base()) == files_of(repository)
    for folder in (".", "deps/lib"):
        assert copier.status(store.copy_root / folder) == copier.status(repository / folder)
    assert [lack.what for lack in copier.made.lacks] == ["The submodule absent is empty in the copy"]
    put(store.copy_root, {"deps/lib/lib.txt": "by the agent\n"})
    git(store.copy_root / "deps/lib", "commit", "-qam", "Inside")
    assert changes(store) == {"deps/lib/lib.txt": "M"}


@pytest.mark.parametrize("from_ref", [None, "HEAD"])
@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_a_sparse_checkout_stays_sparse_and_deletes_nothing(repository, copier, is_sandbox, from_ref, index):
    put(repository, {"far/x.txt": "x\n"})
    commit_all(repository)
    git(repository, "sparse-checkout", "set", "--cone", index, "app")
    store = copier.make(repository, is_sandbox, from_ref=from_ref)
    assert files_of(store.copy_root) == files_of(repository)
    assert (copier.status(store.copy_root), store.snapshot_project()) == ("", store.base())
    for folder in (repository, store.copy_root):
        git(folder, "sparse-checkout", "set")
        assert not (folder / "app").exists()
    assert store.snapshot_copy() == store.snapshot_project() == store.base()


@pytest.mark.parametrize("from_ref", [None, "HEAD"])
def test_lfs_files_have_their_content_and_lost_ones_are_named(repository, copier, is_sandbox, from_ref):
    copier.git(repository, "lfs", "install")
    copier.git(repository, "lfs", "track", "*.bin")
    put(repository, {"big.bin": b"\0big", "lost.bin": b"\0lost"})
    copier.git(repository, "add", "-A")
    copier.git(repository, "commit", "-qm", "Large")
    put(repository, {"lost.bin": git(repository, "show", "HEAD:lost.bin")})
    next(path for path in repository.glob(".git/lfs/objects/*/*/*") if path.read_bytes() == b"\0lost").unlink()
    copier.git(repository, "add", "lost.bin")
    store = copier.make(repository, is_sandbox, from_ref=from_ref)
    assert files_in(store, store.base())["big.bin"] == (store.copy_root / "big.bin").read_bytes() == b"\0big"
    assert copier.status(store.copy_root) == ""
    assert "only pointers: lost.bin." in copier.lacks
    assert all(path.lstat().st_nlink == 1 for path in store.copy_root.rglob("*") if path.is_file())


@pytest.mark.parametrize("from_ref", [None, "HEAD"])
def test_git_crypt_files_are_plain_and_never_committed_so(repository, copier, is_sandbox, from_ref):
    copier.git(repository, "crypt", "init")
    put(repository, {".gitattributes": "*.key filter=git-crypt diff=git-crypt\n", "a.key": "plain\n"})
    commit_all(repository)
    store = copier.make(repository, is_sandbox, from_ref=from_ref)
    assert ((store.copy_root / "a.key").read_text(), copier.status(store.copy_root)) == ("plain\n", "")
    put(store.copy_root, {"a.key": "changed\n"})
    git(store.copy_root, "commit", "-qam", "Key", "--allow-empty")
    assert "GITCRYPT" in copier.git(store.copy_root, "cat-file", "blob", "HEAD:a.key")
    assert changes(store) == {"a.key": "M"}
    assert ("git-crypt and its keys stay outside" in copier.lacks) == is_sandbox
    assert not list(store.copy_root.rglob("git-crypt"))
    copier.git(repository, "crypt", "lock")
    copier.make(repository, is_sandbox, from_ref=from_ref)
    assert "git-crypt is locked" in copier.lacks


def test_ignored_files_come_by_name_and_never_go_back(repository, copier, is_sandbox):
    put(repository, {".env.test": "T", ".env": "secret", "app/.env.local": "L", "build/deep/x": "x"})
    store = copier.make(repository, is_sandbox, copy=(".env.t*", "app", "build", "gone.txt"), copy_folder=repository)
    assert files_of(repository).keys() - files_of(store.copy_root).keys() == {".env"}
    assert [lack.what for lack in copier.made.lacks] == ["Nothing was copied for “gone.txt”"]
    put(store.copy_root, {".gitignore": "", ".env.test": "changed", "build/new": ""})
    git(store.copy_root, "add", "-A")
    assert changes(store) == {".gitignore": "M"}
    assert {path: why.split(",")[0] for path, why in left_out(store).items()} == {
        ".env.test": "changed",
        "build/new": "new",
    }


def test_a_brought_file_is_named_only_while_it_differs_from_how_it_came(repository, copier, is_sandbox):
    put(repository, {".env.test": "T", ".env": "E", "build/a": "a", "build/b": "b"})
    store = copier.make(repository, is_sandbox, copy=(".env*", "build"), copy_folder=repository)
    put(repository, {".env": "the user's later edit"})
    put(store.copy_root, {".env.test": "T", "build/a": "A", "build/__pycache__/a.pyc": ""})
    (store.copy_root / "build/b").unlink()
    assert {path: why.split(",")[0] for path, why in left_out(store).items()} == {
        "build/a": "changed",
        "build/b": "deleted",
    }
    removing.remove(store)
    assert left_out(store).keys() == {"build/a"}
    restore(store, SimpleNamespace(copy=(".env*", "build"), copy_folder=repository))
    assert left_out(store).keys() == {"build/a"}

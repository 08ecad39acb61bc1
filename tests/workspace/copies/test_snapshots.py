import os
import random
import shutil

import pytest

from signoff.core.failure import SignoffError
from signoff.workspace.copies.aside import make_aside
from signoff.workspace.copies.making import Wanted
from tests.workspace.copies.copying import changes, files_in, files_of, left_out
from tests.workspace.project import commit_all, git, put

NAMES = ["a", "b.log", "build", "d", ":(top)x", "*", "new\nline", "\udcff", "-r", "keep.log"]
RULES = ["*.log", "!keep.log", "build/", "d/*", "!d/a", "/a", "*", "!*/", "\\*"]


def change_at_random(chance, root):
    path = root.joinpath(*chance.choices(NAMES, k=chance.randint(1, 3)))
    for above in path.relative_to(root).parents[-2::-1]:
        if (root / above).is_symlink() or (root / above).is_file():
            (root / above).unlink()
    path.parent.mkdir(parents=True, exist_ok=True)
    action = chance.choice(["write", "write", "write", "delete", "link", "rules"])
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif action != "write" or path.is_symlink():
        path.unlink(missing_ok=True)
    if action == "write":
        path.write_text(str(chance.randint(0, 9)))
    elif action == "link":
        path.symlink_to(chance.choice(["/etc", "..", "a"]))
    elif action == "rules":
        (path.parent / ".gitignore").write_text("\n".join(chance.sample(RULES, 2)))


@pytest.mark.parametrize("seed", range(4))
def test_a_snapshot_has_what_git_lists_and_what_the_base_has(repository, copier, seed):
    chance = random.Random(seed)
    for _ in range(15):
        change_at_random(chance, repository)
    store = copier.make(repository, is_sandbox=seed % 2 == 1)
    base = files_in(store, store.base())
    for _ in range(10):
        for _ in range(chance.randint(1, 6)):
            change_at_random(chance, store.copy_root)
        if chance.random() < 0.15:
            (store.git.directory / chance.choice(["copy.json", "copy.index"])).write_text("damaged")
        listed = {*base, *copier.git(store.copy_root, "ls-files", "-zco", "--exclude-standard").split("\0")}
        on_disk = files_of(store.copy_root)
        assert files_in(store, store.snapshot_copy()) == {name: on_disk[name] for name in on_disk.keys() & listed}
        named = tuple(each.path for each in store.left_out())
        assert all(name.startswith(named) for name in on_disk.keys() - listed)


def test_tracked_files_count_whatever_git_was_told_of_them(repository, copier, is_sandbox):
    put(repository, {"build/kept.txt": "kept\n", "build/junk": ""})
    git(repository, "add", "-f", "build/kept.txt")
    git(repository, "update-index", "--assume-unchanged", "b.txt")
    git(repository, "update-index", "--skip-worktree", "c.txt")
    put(repository, {"b.txt": "mine\n", "c.txt": "mine\n"})
    store = copier.make(repository, is_sandbox)
    assert files_of(repository).items() - files_of(store.copy_root).items() == {("build/junk", b"")}
    put(store.copy_root, dict.fromkeys(["b.txt", "c.txt", "build/kept.txt", "build/added", "build/loose"], "agent\n"))
    git(store.copy_root, "add", "-f", "build/added")
    assert changes(store) == {"b.txt": "M", "c.txt": "M", "build/kept.txt": "M", "build/added": "A"}
    assert left_out(store) == {"build/loose": "ignored by git"}


def test_new_ignore_rules_delete_nothing_and_hide_nothing(repository, copier, is_sandbox):
    put(repository, {"mine.txt": "untracked\n"})
    store = copier.make(repository, is_sandbox)
    put(store.copy_root, {".gitignore": "*\n", "work/x.py": "", "app/__pycache__/a.pyc": "", "target/CACHEDIR.TAG": ""})
    assert (changes(store), left_out(store)) == ({".gitignore": "M"}, {"work/": "ignored by git"})


def test_the_users_own_ignore_rules_apply(repository, copier, is_sandbox, home):
    put(home, {".config/git/ignore": "*.swp\n"})
    put(repository, {".git/info/exclude": "/notes\n", "a.swp": "", "notes": ""})
    store = copier.make(repository, is_sandbox)
    assert files_of(repository).keys() - files_of(store.copy_root).keys() == {"a.swp", "notes"}


def test_nothing_in_a_sandbox_makes_our_git_run_wait_or_read_outside(repository, copier, tmp_path):
    put(outside := tmp_path / "outside", {"a.txt": "outside"})
    store, marker = copier.make(repository, is_sandbox=True), tmp_path / "ran"
    root = store.copy_root
    put(root, {".gitattributes": "* filter=x text eol=crlf\n", "nested/n.txt": "n\r\n", ".GIT/x": "", ".env": ""})
    commit_all(root / "nested")
    for folder in (root, root / "nested"):
        for key in ("core.fsmonitor", "filter.x.clean"):
            git(folder, "config", key, f"touch {marker}")
    shutil.rmtree(root / "app")
    (root / "app").symlink_to(outside)
    for name in ("b.txt", "c.txt", ".git/index"):
        (root / name).unlink()
    for name in ("b.txt/.git/objects", "b.txt/.git/refs"):
        (root / name).mkdir(parents=True)
    for name in ("b.txt/.git/HEAD", "b.txt/.gitignore", "c.txt", ".git/index"):
        os.mkfifo(root / name)
    assert changes(store) == {".gitattributes": "A", "app": "A", "app/a.txt": "D", "b.txt": "D", "nested/n.txt": "A"}
    assert files_in(store, store.snapshot_copy())["nested/n.txt"] == b"n\r\n"
    assert left_out(store).keys() == {".GIT", ".env", "b.txt/.gitignore", "c.txt"}
    assert not marker.exists()
    os.mkfifo(root / "nested/.gitattributes")
    with pytest.raises(SignoffError, match=r"nested/\.gitattributes is a pipe"):
        store.snapshot_copy()


def test_large_files_and_many_files_are_saved_whole(repository, copier):
    store = copier.make(repository)
    large = random.Random(1).randbytes(9_000_000)
    put(store.copy_root, {"large": large} | {f"many/{number}": str(number) for number in range(250)})
    assert len(changes(store)) == 251
    put(store.copy_root, {"large": large[::-1], "many/7": "8"})
    tree = store.snapshot_copy()
    assert [store.git.run("cat-file", "blob", f"{tree}:{name}") for name in ("large", "many/7")] == [large[::-1], b"8"]


def test_the_copy_aside_holds_exactly_the_tree_and_keeps_what_is_ignored(repository, copier, is_sandbox, tmp_path):
    put(repository, {".env.test": "T"})
    settings = Wanted("", repository, copy=(".env.test",), copy_folder=repository)
    store = copier.make(repository, is_sandbox, copy=settings.copy, copy_folder=repository)
    aside = make_aside(store, store.base(), settings)
    assert (files_of(aside), copier.status(aside)) == (files_of(repository), "")
    put(aside, {"b.txt": "by a check\n", "stray.txt": "", "build/out": "kept"})
    git(aside, "config", "core.fsmonitor", f"touch {tmp_path / 'ran'}")
    shutil.rmtree(aside / "app")
    (aside / "app").symlink_to(repository / "app")
    put(store.copy_root, {"app/a.txt": "new\n"})
    (store.copy_root / "c.txt").unlink()
    assert make_aside(store, store.snapshot_copy(), settings) == aside
    assert files_of(aside) == files_of(store.copy_root) | {"build/out": b"kept"}
    assert copier.status(aside) == copier.status(store.copy_root)
    assert (repository / "app/a.txt").read_text() == "a\n"
    assert not (tmp_path / "ran").exists()

"""Random changes on both sides, held against a real `git merge`; hunks; and a fault at every write.

SIGNOFF_SEEDS=500 runs more of them.
"""

import itertools
import os
import random
import shutil
import subprocess

import pytest

from signoff.core.failure import SignoffError
from signoff.core.review import Moment
from signoff.workspace.applying import git_merge, handing_over, merging, undoing
from signoff.workspace.writing import pending
from tests.session.applying import Work, files_of
from tests.workspace.faults import Killed, failing
from tests.workspace.project import Player, commit_all, git, numbered, put

SEEDS = int(os.environ.get("SIGNOFF_SEEDS", "15"))
NAMES = ("a", "b.txt", "d/e", "d/f", "d/g/h", "i/j", "i/k", "sp ace", 'q"\n\udcff', "-é")


def content(chance):
    mark = chance.getrandbits(32)
    kind = chance.choice(("text",) * 5 + ("crlf", "latin", "binary", "no end"))
    ending = b"\r\n" if kind == "crlf" else b"\n"
    data = b"".join(b"%x line %d%b%b" % (mark, n, b" caf\xe9" * (kind == "latin"), ending) for n in range(24))
    return b"\0" + data if kind == "binary" else data[:-1] if kind == "no end" else data


def clear(root, name):
    """Makes room for a file of that name."""
    path = root / name
    for folder in path.relative_to(root).parents[-2::-1]:
        if (root / folder).is_symlink() or (root / folder).is_file():
            (root / folder).unlink()
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def change(root, chance):
    files = files_of(root)
    name = chance.choice(sorted(files) or ["a"])
    path, is_plain = root / name, name in files and isinstance(files[name][0], bytes)
    new = chance.choice((*NAMES, "new", "d/new", "i/new", "d", "a/under"))
    match chance.choice(("edit",) * 8 + ("add", "add", "delete", "rename", "rename", "folder", "chmod", "link")):
        case "edit" if is_plain:
            lines = path.read_bytes().splitlines(keepends=True)
            at = chance.randrange(len(lines))
            lines[at : at + chance.randint(0, 2)] = [b"changed %d\n" % chance.randrange(3)] * chance.randint(1, 2)
            path.write_bytes(b"".join(lines))
        case "delete" if len(files) > 1:
            path.unlink()
        case "rename" if is_plain:
            data, mode = files[name]
            path.unlink()
            clear(root, new).write_bytes(data)
            (root / new).chmod(mode)
        case "folder" if (root / "i").is_dir() and not (root / "moved").exists():
            (root / "i").rename(root / "moved")
        case "chmod" if is_plain:
            path.chmod(0o644 if files[name][1] & 0o100 else 0o755)
        case "link":
            clear(root, new).symlink_to(chance.choice(("nowhere", "elsewhere")))
        case _:
            clear(root, new).write_bytes(content(chance))


def as_git_sees(files):
    return {name: (data, bool(mode & 0o100)) for name, (data, mode) in files.items()}


def by_git(folder, base, ours, theirs):
    """What `git merge` leaves, or None after a conflict."""
    folder.mkdir()
    git(folder, "init", "-q")
    for branch, files in (("main", base), ("theirs", theirs), ("ours", ours)):
        if branch != "main":
            git(folder, "checkout", "-qb", branch, "main")
            git(folder, "rm", "-rq", ".")
        for name, (data, mode) in files.items():
            if isinstance(data, str):
                clear(folder, name).symlink_to(data)
            else:
                clear(folder, name).write_bytes(data)
                (folder / name).chmod(mode)
        git(folder, "add", "-A")
        git(folder, "commit", "-q", "--allow-empty", "-m", branch)
    command = ("git", "-c", "user.name=T", "-c", "user.email=t@example.com", "merge", "--no-commit", "theirs")
    done = subprocess.run(command, cwd=folder, env={"PATH": os.environ["PATH"]}, capture_output=True)
    assert done.returncode in (0, 1), done.stderr
    return None if done.returncode else files_of(folder)


@pytest.mark.parametrize("seed", sorted({*range(SEEDS), 55}))  # in 55, the order of the sides changes git's result
async def test_an_apply_gives_what_git_merge_gives_or_writes_nothing(bench, tmp_path, monkeypatch, seed):
    if seed % 3 == 2:  # as with a git before 2.38
        monkeypatch.setattr(git_merge, "_without_files", lambda git: None)
    chance, project = random.Random(seed), bench.project
    put(project, {name: content(chance) for name in NAMES})
    commit_all(project)
    change(project, chance)
    work, base = await Work.begin(bench), files_of(project)
    for root in (work.copy, project):
        for _ in range(chance.randint(2, 5)):
            change(root, chance)
    for name, (data, mode) in files_of(project).items():
        if isinstance(data, bytes) and chance.random() < 0.3:
            (project / name).chmod(mode & 0o750)
    before, index = files_of(project), (project / ".git/index").read_bytes()
    expected = by_git(tmp_path / "oracle", base, before, files_of(work.copy))
    if not (offered := await work.flags()):
        return
    # The user's first change is uncommitted, so the agent's may remove it, and others may need that file's place.
    assert all("commit" in flag or "needs the place" in flag for flag in offered.values() if flag)
    merged = await work.merge({file.path: file.all_hunks for file in (await work.session.plan_apply()).files})
    assert bool(merged.conflicts) == (expected is None)
    if merged.conflicts:
        with pytest.raises(SignoffError, match="Nothing was applied"):
            await work.session.apply(merged)
        assert files_of(project) == before
        with work.held() as copy:
            assert handing_over.hand_over(copy, merged).conflicts
        assert files_of(project) == before
        if plan := (await work.session.plan_apply()).files:
            await work.apply({file.path: file.all_hunks for file in plan})
        assert as_git_sees(files_of(project)) == as_git_sees(files_of(work.copy))
        return
    await work.session.apply(merged)
    after = files_of(project)
    assert as_git_sees(after) == as_git_sees(expected)
    assert await work.flags() == {}
    await work.undo()
    assert (files_of(project), await work.flags()) == (before, offered)
    await work.undo(redo=True)
    assert (files_of(project), await work.flags()) == (after, {})
    assert (project / ".git/index").read_bytes() == index


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1251", "shift_jis"])
async def test_two_partial_applies_equal_one_whole(bench, encoding):
    chance = random.Random(encoding)
    word = {"cp1251": "привет, как дела", "shift_jis": "こんにちは世界"}.get(encoding, "café")

    def text(changed, ending):
        lines = (changed.get(n, [f"{word} {n}"]) for n in range(80))
        return ending.join(itertools.chain.from_iterable(lines)).encode(encoding)

    mine = {} if encoding == "utf-16" else {30: ["mine"]}  # git merges no lines of that
    endings = {f"file{n}": chance.choice(("\n", "\r\n")) for n in range(6)}
    edits = {
        name: {n: [f"{word} new {n}.{k}" for k in range(chance.randint(0, 3))] for n in (0, 20, 41, 60, 79)}
        for name in endings
    }
    work = await Work.begin(bench, {name: text({}, ending) for name, ending in endings.items()})
    put(work.copy, {name: text(edits[name], ending) for name, ending in endings.items()})
    put(work.project, {name: text(mine, ending) for name, ending in endings.items()})
    plan = await work.session.plan_apply()
    assert [(file.is_divisible, len(file.diff.hunks)) for file in plan.files] == [(True, 5)] * 6
    ticked = {name: frozenset(chance.sample(range(5), chance.randint(1, 4))) for name in endings}

    assert (await work.apply(ticked)).left == 6
    for name, ending in endings.items():
        taken = {line: new for index, (line, new) in enumerate(edits[name].items()) if index in ticked[name]}
        assert (work.project / name).read_bytes() == text(taken | mine, ending)
    assert (await work.apply()).left == 0
    for name, ending in endings.items():
        assert (work.project / name).read_bytes() == text(edits[name] | mine, ending)
    assert await work.flags() == {}


@pytest.mark.parametrize(
    ("act", "kind"), [("apply", "kill"), ("apply", "one error"), ("undo", "kill"), ("hand over", "kill")]
)
async def test_a_fault_at_any_write_leaves_all_or_nothing(bench, act, kind):
    work = await Work.begin(bench, {"edited": numbered(), "swapped": "a file\n"})
    (work.copy / "swapped").unlink()
    put(work.copy, {"edited": numbered(l1="agent"), "swapped/inner": "new\n"})
    put(work.project, {"edited": numbered(**{"l1" if act == "hand over" else "l30": "user"})})
    merged = await work.merge()
    if act == "undo":
        await work.session.apply(merged)

    def state():
        with work.held() as copy:
            return files_of(work.project), files_of(work.copy), copy.store.base(), len(copy.history().events)

    def take_back(copy, is_redo):
        plan = undoing.plan(copy, Moment(), is_redo=is_redo)
        undoing.take_back(copy, plan, plan.ticked, Moment())

    def run(copy):
        if act == "apply":
            merging.apply(copy, merged, Moment(), is_checked=False)
        elif act == "undo":
            take_back(copy, is_redo=False)
        else:
            handing_over.hand_over(copy, merged)

    before, landed = state(), []
    in_place = Player(work.project, bench.services.data, "in place")
    for at in itertools.count():
        was_refused = False
        try:
            with work.held() as copy, failing(kind, at) as writes:
                run(copy)
        except (Killed, SignoffError) as error:
            was_refused = isinstance(error, SignoffError)
        if at % 2:  # whoever comes first recovers it
            in_place.history.recover()
            await in_place.history.moment()
        now = state()
        assert not pending.records(bench.services.data)
        if now[3] == before[3]:
            assert now == before
        else:
            assert not was_refused
            landed.append(now[:3])
            if act == "hand over" or len(writes) <= at:
                break
            with work.held() as copy:
                take_back(copy, is_redo=act == "undo")
            assert state()[:3] == before[:3]
            before = state()
    await in_place.history.close()
    assert at > 15
    assert all(each == landed[-1] for each in landed)
    assert landed[-1][2] != before[2] and landed[-1][:2] != before[:2]

"""What an apply offers, flags, refuses and writes, and how a conflict gets to the agent."""

import asyncio
import os
import shutil
import stat

import pytest

from signoff.core.failure import SignoffError
from signoff.core.tools import ChangeKind
from signoff.workspace import disk
from signoff.workspace.applying import handing_over
from signoff.workspace.applying.git_names import GitNames
from tests.boundary.samples import needs_linux
from tests.session.applying import Work, files_of
from tests.session.harness import notices
from tests.waiting import until
from tests.workspace.project import Player, commit_all, git, numbered, plant_traps, put


@pytest.fixture
async def work(bench):
    return await Work.begin(bench, {"a.txt": numbered(), "d/b.txt": "b\n", ".gitignore": "*.log\nbuild/\n"})


def mode_of(path):
    return stat.S_IMODE(path.lstat().st_mode)


async def test_every_kind_of_change_arrives(bench):
    files = {"old": numbered(), "gone": "x\n", "run": "#!/bin/sh\n", "file": "f\n", "folder/in": "i\n", "bin": b"\0a"}
    work = await Work.begin(bench, files)
    (work.copy / "old").rename(work.copy / "new")
    (work.copy / "gone").unlink()
    (work.copy / "run").chmod(0o755)
    (work.copy / "file").unlink()
    shutil.rmtree(work.copy / "folder")
    large = os.urandom(1000) * (disk.FILE_LIMIT // 1000 + 1)
    put(work.copy, {"file/in": "now a folder\n", "folder": "now a file\n", "bin": b"\0b", "large": large, "empty": ""})
    put(work.copy, {"n\udcffme": b"caf\xe9\r\n"})
    (work.copy / "link").symlink_to("new")
    before, plan = files_of(work.project), await work.session.plan_apply()
    assert [(file.path, file.renamed_from) for file in plan.files if file.diff.kind is ChangeKind.RENAME] == [
        ("new", "old")
    ]

    applied = await work.apply()
    assert files_of(work.project) == files_of(work.copy)
    assert {"old", "new"} <= set(applied.paths)
    await work.restart()
    await work.undo()
    assert files_of(work.project) == before


async def test_permissions_and_other_hard_links_stay(bench, tmp_path):
    work = await Work.begin(bench, {"secret": numbered(), "tool": "t\n", "linked": "l\n"})
    (work.project / "secret").chmod(0o600)
    (work.project / "tool").chmod(0o640)
    os.link(work.project / "linked", tmp_path / "other name")
    (work.copy / "secret").rename(work.copy / "moved")
    (work.copy / "tool").chmod(0o755)
    put(work.copy, {"linked": "changed\n"})
    await work.apply()
    assert (mode_of(work.project / "moved"), mode_of(work.project / "tool")) == (0o600, 0o750)
    assert (tmp_path / "other name").read_text() == "l\n"


async def test_the_index_and_the_stash_stay_and_no_program_runs(bench, tmp_path):
    attributes = "a.txt merge=trap filter=trap\nnews merge=union\n"
    work = await Work.begin(bench, {"a.txt": numbered(), "news": "old\n", ".gitattributes": attributes})
    put(work.project, {"a.txt": "stashed\n"})
    git(work.project, "stash")
    put(work.project, {"a.txt": numbered(l1="staged"), "news": "old\nmine\n"})
    git(work.project, "add", "a.txt")
    plant_traps(work.project, tmp_path / "ran")
    git(work.project, "config", "merge.trap.driver", str(work.project / ".git/trap"))
    put(work.copy, {"a.txt": numbered(l30="agent"), "news": "old\ntheirs\n"})
    state = [(work.project / ".git" / name).read_bytes() for name in ("index", "refs/stash")]
    await work.apply()
    assert (work.project / "a.txt").read_text() == numbered(l1="staged", l30="agent")
    assert sorted((work.project / "news").read_text().split()) == ["mine", "old", "theirs"]
    assert [(work.project / ".git" / name).read_bytes() for name in ("index", "refs/stash")] == state
    assert not (tmp_path / "ran").exists()


async def test_protected_paths_start_unticked_and_can_be_ticked(bench):
    put(bench.project, {"conf/settings.json": "{}\n", ".env.old": numbered()})
    (bench.project / ".claude").symlink_to("conf")
    work = await Work.begin(bench, {})
    protected = {".env": "A=1\n", "sub/.ENV.local": "B=1\n", "opencode.json": "{}\n", "conf/settings.json": "[]\n"}
    put(work.copy, {**protected, "plain": "p\n"})
    (work.copy / ".env.old").rename(work.copy / "harmless")
    assert await work.flags() == {**dict.fromkeys((*protected, "harmless"), "a protected path"), "plain": ""}
    assert (await work.apply()).paths == ("plain",)
    assert (await work.apply({".env": frozenset()})).paths == (".env",)


@pytest.mark.parametrize(
    ("there", "made", "flagged"),
    [
        ({}, {"in": "d/b.txt", "d/up": "../a.txt", "dangling": "nothing", "top": "."}, set()),
        ({}, {"out": "../other", "d/out": "../..", "absolute": "/etc/hostname"}, {"out", "d/out", "absolute"}),
        ({}, {"copy": "{copy}/a.txt", "project": "{project}/a.txt"}, {"copy"}),
        ({"door": "/tmp"}, {"through": "door/file"}, {"through"}),
        ({}, {"here": ".", "above": "here/.."}, {"above"}),
        ({"mine": "spot/../x"}, {"spot": "."}, {"spot"}),
        ({"door": "/tmp"}, {"door": "d", "through": "door/file"}, {"through"}),
        ({}, {"config": ".git/config", "loop": "loop"}, {"config", "loop"}),
    ],
)
async def test_a_link_that_may_lead_outside_is_flagged(bench, there, made, flagged):
    for name, target in there.items():
        (bench.project / name).symlink_to(target)
    work = await Work.begin(bench, {"a.txt": "a\n", "d/b.txt": "b\n"})
    for name, target in made.items():
        (work.copy / name).unlink(missing_ok=True)
        (work.copy / name).symlink_to(target.format(copy=work.copy, project=work.project))
    flags = await work.flags()
    assert (set(flags), {name for name, flag in flags.items() if flag}) == (set(made), flagged)


async def test_a_file_that_needs_the_place_of_an_unticked_one_is_not_applied_alone(bench):
    work = await Work.begin(bench, {"d/.env": "secret\n", "f": "file\n"})
    shutil.rmtree(work.copy / "d")
    (work.copy / "f").unlink()
    put(work.copy, {"d": "now a file\n", "f/inner": "now a folder\n"})
    assert (await work.flags())["d"] == "it needs the place of d/.env"
    for name in ("d", "f/inner"):
        with pytest.raises(SignoffError, match="cannot be applied alone"):
            await work.merge({name: frozenset()})


@pytest.mark.parametrize(
    "name",
    [
        ".git/x",
        "a/.GiT/x",
        ".git. /x",
        "GIT~1/x",
        ".g\u200cit/x",
        ".git::$I/x",
        "a\\.git\\x",
        "s/.git",
        "own/x",
    ],
)
def test_a_git_folder_is_known_in_any_spelling(tmp_path, name):
    (tmp_path / ".git").write_text("gitdir: own\n")
    names = GitNames(tmp_path)
    assert name in names
    assert not any(other in names for other in (".gitignore", ".github/x", "a.git/x", "owner/x"))


async def test_nothing_is_written_into_a_git_folder(work):
    put(work.copy, {".git./hooks/pre-commit": "x\n", "inner/.git/hooks/pre-commit": "x\n", "inner/code": "c\n"})
    assert (await work.apply()).paths == ("inner/code",)
    assert not (work.project / ".git.").exists() and not (work.project / "inner/.git").exists()


async def test_ignored_files_of_the_copy_are_listed_as_skipped(work):
    put(work.copy, {"run.log": "x\n", "build/out": "x\n"})
    plan = await work.session.plan_apply()
    assert (plan.files, {each.path for each in plan.skipped}) == ((), {"run.log", "build/"})


async def test_a_file_that_the_copy_only_began_to_ignore_is_not_deleted(bench):
    put(bench.project, {"a.txt": "a\n"})
    commit_all(bench.project)
    put(bench.project, {"notes": "untracked\n"})
    work = await Work.begin(bench)
    put(work.copy, {".gitignore": "notes\n"})
    assert (await work.apply()).paths == (".gitignore",)


@pytest.mark.parametrize("theirs", ["x.log", "x.log/inner", "build", "out.log/through"])
async def test_an_ignored_file_in_the_way_is_a_conflict(work, tmp_path, theirs):
    put(work.project, {"x.log": "mine\n", "build/kept": "mine\n"})
    (outside := tmp_path / "outside").mkdir()
    (work.project / "out.log").symlink_to(outside)
    put(work.copy, {".gitignore": "", theirs: "theirs\n"})
    before, merged = files_of(work.project), await work.merge()
    assert ([conflict.path for conflict in merged.conflicts], merged.tree) == ([theirs], "")
    with pytest.raises(SignoffError):
        await work.session.apply(merged)
    assert (files_of(work.project), files_of(outside)) == (before, {})


async def test_an_applied_file_that_the_project_ignores_can_be_applied_again(work):
    put(work.copy, {".gitignore": "", "x.log": "one\n"})
    await work.apply({"x.log": frozenset()})
    put(work.copy, {"x.log": "two\n"})
    await work.apply({"x.log": frozenset()})
    assert (work.project / "x.log").read_text() == "two\n"


@pytest.mark.parametrize(("name", "is_checked"), [("d/b.txt", True), ("a.txt", True), ("a.txt", False), ("new", False)])
async def test_it_refuses_if_the_users_files_changed_since_the_merge(work, name, is_checked):
    put(work.copy, {"a.txt": numbered(l1="agent"), "new": "agent\n"})
    merged = await work.merge()
    put(work.project, {name: "saved meanwhile\n"})
    before = files_of(work.project)
    with pytest.raises(SignoffError, match=name):
        await work.session.apply(merged, is_checked=is_checked)
    assert (files_of(work.project), set(await work.flags())) == (before, {"a.txt", "new"})


async def test_a_merge_is_applied_once_and_is_on_record(work, bench):
    put(work.copy, {"new": "agent\n"})
    merged = await work.merge()
    await work.session.apply(merged)
    with pytest.raises(SignoffError, match="came in between"):
        await work.session.apply(merged)
    assert "Applied 1 file. /undo takes this back.\nnew" in notices(work.session)
    await bench.close(work.session)
    assert [(each.action, each.subject, each.by) for each in await bench.services.store.decisions()] == [
        ("apply", "new", "you")
    ]


async def test_an_apply_and_a_turn_never_overlap(work, agents):
    put(work.copy, {"new": "agent\n"})
    merged = await work.merge()
    await work.session.submit("first")
    await agents.prompted()
    with pytest.raises(SignoffError, match="while a turn runs"):
        await work.session.apply(merged)
    await work.answer({})
    applying = asyncio.create_task(work.session.apply(merged))
    await asyncio.sleep(0)
    await work.session.submit("second")
    assert work.session.view.turn is None
    applying.cancel()
    await until(lambda: work.session.view.turn)
    assert (work.project / "new").exists() and "Applied 1 file" in notices(work.session)


async def test_a_session_in_place_has_nothing_to_apply(session):
    with pytest.raises(SignoffError, match="works in the project itself"):
        await session.plan_apply()


async def test_a_session_in_place_does_not_take_the_apply_for_its_agents_work(work, bench):
    put(work.copy, {"new": "agent\n"})
    other = Player(work.project, bench.services.data, "in place")
    async with other.turn(), other.command():
        put(work.project, {"own": "by the command\n"})
        await work.apply()
    assert (await other.history.plan_undo()).ticked == {"own"}
    await other.history.close()


async def test_hunks_of_two_copies_arrive_one_after_the_other(work, bench):
    second = await Work.begin(bench)
    put(work.copy, {"a.txt": numbered(l1="first", l30="first")})
    put(second.copy, {"a.txt": numbered(l1="second", l30="second")})
    await work.apply({"a.txt": frozenset({0})})
    await second.apply({"a.txt": frozenset({1})})
    assert (work.project / "a.txt").read_text() == numbered(l1="first", l30="second")


async def test_a_session_in_a_subfolder_applies_the_whole_repository(bench):
    put(bench.project, {"top": "t\n", "sub/inner": "i\n"})
    commit_all(bench.project)
    work = await Work.begin(bench, project=bench.project / "sub")
    put(work.copy, {"inner": "changed\n", "../top": "changed\n"})
    assert (await work.apply()).paths == ("sub/inner", "top")
    assert (bench.project / "top").read_text() == "changed\n"


async def test_the_agent_gets_the_users_changes_and_resolves_the_conflicts(bench):
    files = {"@text": numbered(), "bin": b"\0base", "theirs gone": "1\n", "mine gone": "2\n", "calm": "c\n"}
    work = await Work.begin(bench, files)
    put(work.copy, {"@text": numbered(l5="agent"), "bin": b"\0agent", "mine gone": "agent\n", "unticked": "u\n"})
    put(work.project, {"@text": numbered(l5="user"), "bin": b"\0user", "theirs gone": "user\n", "calm": "user\n"})
    (work.copy / "theirs gone").unlink()
    (work.project / "mine gone").unlink()
    before = files_of(work.project)
    merged = await work.merge({name: frozenset() for name in files})
    await work.session.hand_conflicts_to_agent(merged)
    prompt = await work.answer({})
    assert all(f"- {conflict.path}: {conflict.why}\n" in prompt.text for conflict in merged.conflicts)

    assert files_of(work.project) == before
    assert not prompt.attachments
    assert [line for line in prompt.text.splitlines() if line.startswith("- ")] == [
        "- @text: both sides changed the same lines",
        "- bin: both sides changed this binary file",
        "- mine gone: changed in the copy, and deleted in the project",
        "- theirs gone: deleted in the copy, and changed in the project",
    ]
    held = {name: data for name, (data, _) in files_of(work.copy).items()}
    assert b"<<<<<<< HEAD\nagent\n=======\nuser\n>>>>>>> USER_HEAD\n" in held.pop("@text")
    assert held == {
        "bin": b"\0agent",
        "bin~USER_HEAD": b"\0user",
        "calm": b"user\n",
        "unticked": b"u\n",
        "mine gone": b"agent\n",
        "theirs gone": b"user\n",
    }
    assert [name for name, flag in (await work.flags()).items() if not flag] == ["unticked"]

    await work.turn({"@text": numbered(l5="both")})
    assert (await work.apply()).paths == ("@text", "unticked")
    await work.undo()
    await work.undo()
    assert (await work.flags())["@text"] == "it still holds conflict markers"


@needs_linux
async def test_a_sandbox_gets_the_users_changes_but_no_ignored_file(bench):
    work = await Work.begin(bench, {"a.txt": numbered(), "gone/file": "g\n", ".gitignore": "secret\n"}, sandbox=True)
    put(work.copy, {"a.txt": numbered(l1="agent")})
    put(work.project, {"a.txt": numbered(l1="user"), "new/file": "n\n", "secret": "s\n"})
    shutil.rmtree(work.project / "gone")
    merged = await work.merge()
    with work.held() as copy:
        handing_over.hand_over(copy, merged)
    assert set(files_of(work.copy)) == {"a.txt", "new/file", ".gitignore"}
    put(work.copy, {"a.txt": numbered(l1="both")})
    assert (await work.apply()).paths == ("a.txt",)
    assert (work.project / "a.txt").read_text() == numbered(l1="both")

"""An apply keeps what is the user's: their uncommitted work, and their line endings."""

import pytest

from tests.sandbox.place import require_bubblewrap
from tests.session.applying import Work, files_of
from tests.workspace.project import commit_all, git, numbered, put

ADDED = "total = price * count\n"


async def with_uncommitted_work(bench):
    committed = {name: numbered(l1=name).replace("line", name) for name in ("a", "edited", "gone", "moved", "clean")}
    put(bench.project, {**committed, "bin": b"\0a", "run": "x\n"})
    commit_all(bench.project)
    edited = committed["edited"].replace("edited 5\n", "mine\n").replace("edited 25\n", "")
    put(bench.project, {"a": committed["a"] + ADDED, "edited": edited, "bin": b"\0b", "u\n*": "notes\n"})
    (bench.project / "gone").unlink()
    (bench.project / "moved").rename(bench.project / "here")
    (bench.project / "run").chmod(0o755)
    return await Work.begin(bench)


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("commands", [["stash -u"], ["reset --hard", "clean -f"]])
async def test_what_git_threw_away_in_the_copy_is_flagged_and_stays(bench, commands):
    work = await with_uncommitted_work(bench)
    before = files_of(work.project)
    for command in commands:
        git(work.copy, *command.split())
    for name in ("a", "edited", "clean"):
        put(work.copy, {name: (work.copy / name).read_text() + "z\n"})
    flags = await work.flags()
    assert {name for name, flag in flags.items() if "commit" in flag} == {
        "a",
        "edited",
        "gone",
        "moved",
        "bin",
        "run",
        "u\n*",
    }
    assert (await work.apply()).paths == ("clean",)
    assert files_of(work.project) == before | {"clean": files_of(work.copy)["clean"]}
    assert await work.flags() == {name: flag for name, flag in flags.items() if flag}


async def test_building_on_the_users_work_is_ordinary_but_taking_one_hunk_back_is_not(bench):
    work = await with_uncommitted_work(bench)
    replace_in(work.copy / "a", ADDED, "total = round(price * count, 2)\n")
    replace_in(work.copy / "edited", "mine\n", "something else\n")
    (work.copy / "u\n*").rename(work.copy / "notes")
    (work.copy / "clean").unlink()
    put(work.copy, {"bin": b"\0c", "own": "the agent's\n"})
    assert set((await work.flags()).values()) == {""}
    await work.apply()
    (work.copy / "own").unlink()
    replace_in(work.copy / "edited", "edited 26\n", "edited 25\nedited 26\n")
    assert await work.flags() == {"own": "", "edited": "it takes back your uncommitted changes"}


async def test_a_checkouts_conversions_and_a_nested_repositorys_files_are_not_uncommitted(bench):
    rules = "crlf text eol=crlf\nwide working-tree-encoding=UTF-16LE\n"
    put(bench.project, {".gitattributes": rules, "crlf": b"a\r\n", "wide": "wide\n".encode("utf-16-le")})
    commit_all(bench.project)
    put(bench.project, {"lib/kept": "kept\n"})
    commit_all(bench.project / "lib")
    put(bench.project, {"lib/draft": "draft\n"})
    work = await Work.begin(bench)
    for name in ("crlf", "wide", "lib/kept", "lib/draft"):
        (work.copy / name).unlink()
    assert [name for name, flag in (await work.flags()).items() if flag] == ["lib/draft"]


async def test_a_checkout_with_other_line_endings_merges_and_only_a_real_conflict_stops_it(bench):
    put(bench.project, {"a": numbered(), "gone": "x\n", "old": numbered(40).replace("line", "old")})
    commit_all(bench.project)
    git(bench.project, "config", "core.autocrlf", "true")
    work = Work(bench, await bench.new(worktree=True, from_ref="HEAD"))

    def edit(name, old, new):
        data = (work.copy / name).read_bytes()
        assert old in data
        put(work.copy, {name: data.replace(old, new)})

    edit("a", b"line 3\r\n", b"agent\r\n")
    edit("old", b"old 3\r\n", b"agent\n")
    (work.copy / "old").rename(work.copy / "new")
    (work.copy / "gone").unlink()
    await work.apply()
    assert {name: data.decode() for name, (data, _) in files_of(work.project).items()} == {
        "a": numbered(l3="agent"),
        "new": numbered(40, l3="agent").replace("line", "old"),
    }
    put(work.project, {"a": numbered(l3="agent", l20="user\r")})
    edit("a", b"line 9\r\n", b"again\r\n")
    await work.apply()
    assert (work.project / "a").read_bytes() == numbered(l3="agent", l9="again", l20="user\r").encode()
    edit("a", b"line 20\r\n", b"clash\r\n")
    assert [each.path for each in (await work.merge()).conflicts] == ["a"]


@pytest.mark.parametrize(("text", "is_flagged"), [("print(42)\n", True), ("", True), (numbered(l3="edited"), False)])
async def test_a_file_that_was_never_committed_is_not_replaced_whole(bench, text, is_flagged):
    put(bench.project, {"a": "a\n"})
    commit_all(bench.project)
    put(bench.project, {"draft": numbered(), "version": "one\n"})
    work = await Work.begin(bench)
    put(work.copy, {"draft": text, "version": "2\n"})
    assert {name: bool(flag) for name, flag in (await work.flags()).items()} == {"draft": is_flagged, "version": False}


@pytest.mark.parametrize("from_ref", [None, "HEAD"])
async def test_what_a_conflict_brought_into_the_copy_is_not_thrown_away(bench, from_ref):
    put(bench.project, {"a": numbered(), "b": "b\n", "gone": "gone\n"})
    commit_all(bench.project)
    work = Work(bench, await bench.new(worktree=True, from_ref=from_ref))
    put(work.copy, {"a": numbered(l3="agent")})
    put(work.project, {"a": numbered(l3="user", l20="user"), "b": "mine\n", "new": "new\n"})
    (work.project / "gone").unlink()
    await work.session.hand_conflicts_to_agent(await work.merge())
    await work.answer({})
    put(work.copy, {"a": numbered(l3="agent", l20="user")})
    assert await work.flags() == {"a": ""}
    git(work.copy, "stash", "-u")
    put(work.copy, {"a": numbered(l3="agent"), "c": "c\n"})
    assert {name for name, flag in (await work.flags()).items() if flag} == {"a", "b", "new", "gone"}


@pytest.mark.parametrize("sandbox", [False, True])
async def test_an_earlier_apply_is_taken_back_by_an_edit_but_not_by_a_stash(bench, sandbox):
    if sandbox:
        require_bubblewrap()
    work = await Work.begin(bench, {"a": numbered()}, sandbox=sandbox)
    put(work.copy, applied := {"a": numbered(l3="agent"), "new": "new\n"})
    await work.apply()
    put(work.copy, {"a": numbered()})
    (work.copy / "new").unlink()
    assert await work.flags() == {"a": "", "new": ""}
    put(work.copy, applied)
    git(work.copy, "stash", "-u")
    put(work.copy, {"a": numbered(l20="later"), "more": "more\n"})
    assert (await work.apply()).paths == ("more",)


async def named_for_a_branch(work):
    return (await work.session.preview_branch(await work.merge(), "Fix")).commit.shared


@pytest.mark.parametrize(
    ("since", "named"),
    [(["stash -u"], ("b", "c")), (["reset --hard", "clean -f"], ("b", "c")), (["add -A", "commit -m mine"], ())],
)
async def test_copied_work_is_named_for_a_branch_until_it_is_committed(bench, since, named):
    put(bench.project, {"a": "was committed all along\n", "b": "b\n"})
    commit_all(bench.project)
    put(bench.project, {"draft": "rate = secret(7)\n", "a": "was committed all along\n" + ADDED})
    work = await Work.begin(bench)
    put(work.copy, {"b": "b\nrate = secret(7)\n", "c": ADDED, "d": "was committed all along\n"})
    for command in since:
        git(work.project, *command.split())
    put(work.project, {"a": (work.project / "a").read_text().replace("was committed all along\n", "")})
    git(work.project, "commit", "-am", "later")
    assert await named_for_a_branch(work) == named


async def test_work_that_came_by_a_hand_over_is_named_after_a_stash_and_an_earlier_apply_is_not(bench):
    work = await Work.begin(bench, {"a": "a\n", "b": "b\n"})
    put(work.copy, {"lib": "a line of the agent's\n"})
    await work.apply()
    put(work.copy, {"a": "agent\n"})
    put(work.project, {"a": "user\n", "draft": ADDED})
    await work.session.hand_conflicts_to_agent(await work.merge())
    await work.answer({"a": "user\n", "b": "b\n" + ADDED, "c": "a line of the agent's\n"})
    git(work.project, "stash", "-u")
    assert await named_for_a_branch(work) == ("b",)

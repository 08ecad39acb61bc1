"""Work that no apply brings to the user: on another branch, in a stash, in the private home, or installed."""

import json
import os
import subprocess
import sys

import pytest

from signoff.core.manifests import dependency_note
from signoff.core.transcript import Notice
from signoff.sandbox.stray_files import PrivateFolders, StrayFiles
from signoff.session.copy_cleanup import close_copy, unapplied_work
from signoff.session.opening import end_session
from signoff.session.values import Removing
from tests.sandbox.place import UNASKING, Place, put, tell
from tests.session.harness import blocks, notices
from tests.waiting import until

ON_A_BRANCH = "git checkout -b feat; echo f >f.txt; git add f.txt; git commit -m feat; git checkout main"


async def skipped(session):
    return [each.path.partition(" On ")[0] for each in (await session.plan_apply()).skipped]


def strays(session):
    return [each.text.partition(": ")[2] for each in blocks(session, Notice) if "outside the project" in each.text]


def kept_files(place):
    [kept] = place.data.glob("copies/*/sandbox/home-files")
    return {str(path.relative_to(kept)): path.read_text() for path in kept.rglob("*") if not path.is_dir()}


def signoff(place, *arguments):
    """Returns what `2>&1` would show."""
    command = [sys.executable, "-m", "signoff", *arguments]
    options = {"cwd": place.project, "env": place.environment, "stdin": subprocess.DEVNULL, "timeout": 60}
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


async def test_only_branches_and_stashes_made_in_the_copy_are_skipped_until_they_are_merged(place):
    place.outside("git checkout -qb mine; git commit -q --allow-empty -m Mine; git checkout -q main")
    place.outside("echo mine >cart.py; git stash -q")
    async with place.session() as session:
        await tell(session, "git branch same; git branch also-mine mine")
        assert await skipped(session) == []
        await tell(session, f"{ON_A_BRANCH}; for n in 1 2; do echo $n >cart.py; git stash -m $n; done")
        assert await skipped(session) == ["branch feat", "stash@{0}", "stash@{1}"]
        await tell(session, "git stash clear; git pack-refs --all; git checkout --orphan unborn")
        assert await skipped(session) == ["branch feat"]
        await tell(session, "git checkout main; git merge feat")
        assert await skipped(session) == []
        await tell(session, "git branch other; echo damaged >.git/packed-refs")
        plan = await session.plan_apply()
        assert (list(plan.ticked), "cannot read" in plan.skipped[0].path) == (["f.txt"], True)


async def test_a_copy_with_a_stash_stays_and_deleting_it_warns_even_after_a_discard(place):
    async with place.bench() as bench:
        session = await bench.new(UNASKING, sandbox=True)
        await tell(session, "echo 2 >cart.py; git stash")
        record, copy = session.view.record, session.view.workspace.working
        await bench.close(session)
        assert "stash@{0}" in await close_copy(bench.services, record, Removing.IF_APPLIED)
        assert copy.is_dir()
        assert "work is kept" in await close_copy(bench.services, record, Removing.ALWAYS)
        assert not copy.exists() and "stash@{0}" in await unapplied_work(bench.services, record)


async def test_work_in_the_private_home_is_named_once_and_outlives_it(place):
    secret = put(place.home / "secret", "the user's")
    async with place.session() as session:
        await tell(session, f"git worktree add ../wt; echo r >~/report.md; echo x >~/.rc; ln -s {secret} ~/link")
        await until(lambda: strays(session))
        await tell(session, "echo more >>~/report.md; echo n >~/new.md")
        await until(lambda: len(strays(session)) > 1)
        assert strays(session) == ["~/link, ~/report.md, ~/wt/", "~/new.md"]
    files = kept_files(place)
    assert files == {"report.md": "r\nmore\n", "new.md": "n\n", "wt/cart.py": "total = 1\n", "wt/web/page.js": ""}


async def test_worktrees_documents_and_go_source_are_kept_and_temporary_files_are_not(place):
    async with place.session() as session:
        line = "git worktree add /tmp/w2; echo w >/tmp/w2/work.py; git worktree add ~/.trees/a; echo r >/tmp/report.md"
        line += "; mkdir -p ~/go/src/app ~/go/pkg/mod; echo g >~/go/src/app/main.go; touch ~/go/pkg/mod/cached"
        await tell(session, f"{line}; mktemp; mktemp --suffix .md; touch /tmp/out.log $(mktemp -d)/README.md")
        await until(lambda: strays(session))
        assert strays(session) == ["/tmp/report.md, /tmp/w2/, ~/.trees/, ~/go/src/app/main.go"]
    files = kept_files(place)
    assert [files[name] for name in ("outside-home/tmp/w2/work.py", "go/src/app/main.go")] == ["w\n", "g\n"]


async def test_files_beside_a_project_in_tmp_are_kept(tmp_path):
    place = Place(tmp_path, "shop")
    if not place.root.is_relative_to("/tmp"):
        pytest.skip("the tests' folder is not in /tmp")
    async with place.session() as session:
        await tell(session, "mkdir ../shop-feat; touch ../shop-feat/a ../shop-feat/b ../notes.txt")
        await until(lambda: strays(session))
        assert strays(session) == [f"{place.root}/notes.txt, {place.root}/shop-feat/"]


def test_the_edits_in_a_large_worktree_are_kept_and_no_link_leads_out(tmp_path):
    for number in range(510):
        os.utime(put(tmp_path / f"tmp/wt/a/{number}"), (1, 1))
    for name in ("tmp/wt/a/work.py", "tmp/shop-feat/b.py", "tmp/tool/c", "users/secret"):
        put(tmp_path / name)
    (tmp_path / "tmp/link").symlink_to(tmp_path / "users")
    for number, path in enumerate(("/tmp/wt", "/tmp/link", "/tmp/../users", tmp_path / "users", "/tmp/\0")):
        put(tmp_path / f"copy/.git/worktrees/{number}/gitdir", f"{path}/.git\n")
    sources = {"/tmp": str(tmp_path / "tmp")}
    StrayFiles(tmp_path).keep(PrivateFolders(str(tmp_path), str(tmp_path / "copy"), "/tmp/shop", "/home", sources))
    found = StrayFiles(tmp_path).take_unnamed()
    assert {name for name in found if not name[-1].isdigit()} == {"/tmp/wt/a/work.py", "/tmp/shop-feat/b.py"}


async def test_a_file_from_the_shell_is_named_at_the_end_and_keeps_a_session_with_no_prompt(place):
    async with place.bench() as bench:
        session = await bench.new(UNASKING, sandbox=True)
        await place.run(session, "echo h >~/precious.md")
        bench._sessions.remove(session)
        assert "outside the project: ~/precious.md" in await end_session(bench.services, session)
        assert kept_files(place) == {"precious.md": "h\n"}


async def test_a_file_from_a_killed_signoff_is_kept_and_named_once(place):
    line = "echo h >~/precious.md; touch written; sleep 985"
    command = [sys.executable, "-m", "signoff", "run", "--sandbox", "--agent", UNASKING, line]
    with subprocess.Popen(command, cwd=place.project, env=place.environment, stdin=subprocess.DEVNULL) as process:
        try:
            await until(lambda: list(place.data.glob("worktrees/*/*/written")))
        finally:
            process.kill()
    [home] = place.data.glob("copies/*")
    async with place.bench() as bench:
        for _ in range(2):
            session = await bench.resume(home.name)
            await until(lambda session=session: strays(session))
            await bench.close(session)
            assert strays(session) == ["~/precious.md"], notices(session)
    assert kept_files(place) == {"precious.md": "h\n"}


async def test_commits_on_a_detached_head_or_a_tag_are_skipped_and_rewritten_ones_are_not(place):
    async def after(line):
        await place.run(session, f"new() {{ touch $1; git add $1; git commit -qm $1; }}; {line}")
        return [name.partition(" commit")[0] for name in await skipped(session)]

    place.outside("git checkout -q --detach; git commit -q --allow-empty -m Mine; git tag mine; git checkout -q main")
    async with place.session() as session:
        line = "new a; new b; git checkout HEAD~; git checkout main; git commit --amend -m B; git reset --soft HEAD~2"
        line += "; new c; git checkout --detach; new d; git checkout -b d; git commit --amend -m D; git checkout main"
        assert await after(f"{line}; new e; git rebase main d; git checkout -B main; git tag -am x x mine") == []
        assert await after("git checkout --detach; new f; git commit --amend -m F; git checkout main") == ["detached"]
        assert await after("git tag -am v1 v1 HEAD@{1}") == ["tag v1"]
        assert await after("new g; git cherry-pick v1; git tag -d v1") == []
        assert await after("git worktree add --detach /tmp/w2; cd /tmp/w2; new h") == ["detached"]


def test_a_script_gets_the_warnings_of_the_opening_but_not_those_of_earlier_runs(place):
    put(place.project / "prod.env")
    place.configure(f'[sandbox]\nread = ["~/absent"]\n[projects."{place.project}"]\ncopy = ["nothing"]\n')
    lines = signoff(place, "run", "--json", "--sandbox", "--agent", UNASKING, "true").splitlines()
    events = [json.loads(line) for line in lines if line.startswith("{")]
    told = [each["text"] for each in events if each["type"] == "notice" and each["level"] == "warning"]
    assert [text.split()[-1] for text in told] == ["~/absent", "“nothing”", "prod.env"]
    assert events[0]["type"] == "session" and all(f"signoff: {text}" in lines for text in told)
    said = signoff(place, "run", "--continue", "true")
    assert [said.count(text) for text in told] == [1, 1, 0]


def test_what_is_kept_of_a_home_is_bounded_and_a_large_folder_hides_no_other(tmp_path):
    home = tmp_path / "home"
    for number in range(510):
        put(home / f"a/{number}")
    for number in range(10):
        put(home / f"b/{number}", "x" * 4_000_000)
    for _ in range(2):  # as after a resume
        StrayFiles(tmp_path).keep(PrivateFolders(str(tmp_path), str(tmp_path), "/shop", "/home", {"/home": str(home)}))
    found = StrayFiles(tmp_path).take_unnamed()
    assert (len(found), sum(found.values()), len(list(tmp_path.glob("home-files/b/*")))) == (510, 508, 8)


def test_a_script_is_told_of_all_that_it_does_not_get(place):
    place.configure(f'[projects."{place.project}"]\nsetup = "true install"\n')
    line = f"{ON_A_BRANCH}; echo r >~/report.md; echo {{}} >web/package.json"
    said = signoff(place, "run", "--sandbox", "--agent", UNASKING, line)
    assert said.count("project: ~/report.md") == 1 and "[status 0]\nsignoff: Written outside" in said
    [home] = place.data.glob("copies/*")
    said = signoff(place, "apply", home.name)
    assert "web/package.json, but not your own installed dependencies" in said and "setup: true install" in said
    said = signoff(place, "apply", home.name)
    assert "Nothing to apply" in said and "Skipped branch feat" in said
    assert "removed" not in said and "dependencies" not in said


@pytest.mark.parametrize("path", ["uv.lock", "a/go.mod", "requirements-dev.txt", "requirements/ci.in", "a/b.csproj"])
def test_a_manifest_is_known_by_its_whole_name(path):
    assert path in dependency_note(["a.py", path], None)
    assert not dependency_note([f"{path}.md", f"{path}/notes"], None)

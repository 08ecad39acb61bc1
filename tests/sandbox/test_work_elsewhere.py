"""Work that no apply brings to the user: on another branch, in a stash, in the private home, or installed."""

import subprocess
import sys

import pytest

from signoff.core.manifests import dependency_note
from signoff.core.transcript import Notice
from signoff.sandbox.stray_files import StrayFiles
from signoff.session.copy_cleanup import close_copy, unapplied_work
from signoff.session.values import Removing
from tests.sandbox.place import UNASKING, put, tell
from tests.session.harness import blocks
from tests.waiting import until

ON_A_BRANCH = "git checkout -b feat; echo f >f.txt; git add f.txt; git commit -m feat; git checkout main"


async def skipped(session):
    return [each.path.partition(" On ")[0] for each in (await session.plan_apply()).skipped]


def signoff(place, *arguments):
    command = [sys.executable, "-m", "signoff", *arguments]
    options = {"cwd": place.project, "env": place.environment, "stdin": subprocess.DEVNULL, "timeout": 60}
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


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
    def warnings():
        return [each.text for each in blocks(session, Notice) if "outside the project" in each.text]

    secret = put(place.home / "secret", "the user's")
    async with place.session() as session:
        await tell(session, f"git worktree add ../wt; echo r >~/report.md; echo x >~/.rc; ln -s {secret} ~/link")
        await until(warnings)
        await tell(session, "echo more >>~/report.md; echo n >~/new.md")
        await until(lambda: len(warnings()) > 1)
        assert [text.partition(": ")[2] for text in warnings()] == ["~/link, ~/report.md, ~/wt/", "~/new.md"]
    [kept] = place.data.glob("copies/*/sandbox/home-files")
    files = {str(path.relative_to(kept)): path.read_text() for path in kept.rglob("*") if not path.is_dir()}
    assert files == {"report.md": "r\nmore\n", "new.md": "n\n", "wt/cart.py": "total = 1\n", "wt/web/page.js": ""}


def test_what_is_kept_of_a_home_is_bounded_and_a_large_folder_hides_no_other(tmp_path):
    home = tmp_path / "home"
    for number in range(510):
        put(home / f"a/{number}")
    for number in range(10):
        put(home / f"b/{number}", "x" * 4_000_000)
    for _ in range(2):  # as after a resume
        found = StrayFiles(tmp_path).keep(home, ())
        assert (len(found), sum(found.values()), len(list(tmp_path.glob("home-files/b/*")))) == (510, 508, 8)


def test_a_script_is_told_of_all_that_it_does_not_get(place):
    place.configure(f'[projects."{place.project}"]\nsetup = "true install"\n')
    line = f"{ON_A_BRANCH}; echo r >~/report.md; echo {{}} >web/package.json"
    assert signoff(place, "run", "--sandbox", "--agent", UNASKING, line).count("project: ~/report.md") == 1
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

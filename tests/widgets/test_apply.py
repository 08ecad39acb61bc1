import threading

import pytest

from signoff.core.applying import ApplyFile, ApplyPlan, Skipped
from signoff.core.checks import CheckResult, CheckState
from signoff.core.diffs import FileDiff, Hunk, compare
from signoff.core.history import BranchPreview, BranchRequest, CommitPreview, LeftOut, Publishing
from signoff.core.tools import ChangeKind
from signoff_widgets.apply.checking import CheckDialog
from signoff_widgets.apply.choices import Choices
from signoff_widgets.apply.history import BranchDialog, CommitDialog
from signoff_widgets.apply.screen import ApplyScreen, Destination
from signoff_widgets.diff.view import Layout
from tests.waiting import until
from tests.widgets.stage import HOSTILE, HOSTILE_SHOWN, stage

OLD = "".join(f"line {number}\n" for number in range(30))
NEW = OLD.replace("line 1\n", "first\n").replace("line 28\n", "second\n")
PASSED = CheckResult(CheckState.PASSED, "pytest -q")


def edited(path, flag=""):
    return ApplyFile(FileDiff(path, ChangeKind.EDIT, compare(OLD, NEW)), flag, is_divisible=True)


def choices_of(*files, skipped=()):
    return Choices(ApplyPlan("/shop", "base", "copy", files, skipped))


@pytest.fixture
def choices():
    files = edited(".envrc", "a protected path"), edited("cart.py"), edited("tax.py")
    return choices_of(*files, skipped=(Skipped("lib/.git/config", "in a git folder"),))


def review(app, choices, check=PASSED):
    return app.open(ApplyScreen(choices, "~/shop", check, "ctrl+y"))


@pytest.mark.parametrize("size", [(80, 24), (160, 45)])
async def test_flagged_files_are_unticked_and_say_why_and_what_was_skipped_is_listed(choices, size):
    async with stage(size=size) as app:
        review(app, choices)
        screen = " ".join((await app.look()).split())
    for part in (
        "Apply to ~/shop +4 −4 2 of 3 files ticked · 1 flagged · 1 skipped ✓ Check passed",
        "[x] M cart.py",
        "[ ] M .envrc a protected path",
        "! lib/.git/config in a git folder",
        "^Y Apply 2 files",
    ):
        assert part in screen


async def test_hunks_and_files_are_ticked_and_a_flagged_file_only_ever_by_itself(choices):
    async with stage() as app:
        review(app, choices)
        app.send("n", "h", "down", "space")
        assert "[~] M cart.py" in await app.look()
        assert choices.ticks == {"cart.py": {0}}
        app.send("a", "ctrl+y")
        assert ("Tick a file first" in await app.look(), app.results) == (True, [])
        app.send("a", "end", "space")
        assert "What is skipped cannot be ticked" in await app.look()
        assert set(choices.ticks) == {"cart.py", "tax.py"}
        app.send("up", "space", "enter")
        assert ("Enter never applies" in await app.look(), app.results) == (True, [])
        app.send("ctrl+y")
        await app.look()
        assert (len(choices.ticks), app.results) == (3, [Destination.FILES])


async def test_counts_follow_the_ticks_and_a_rename_shows_its_old_name():
    renamed = ApplyFile(FileDiff("sub/t.txt", ChangeKind.RENAME), renamed_from="s.txt")
    async with stage() as app:
        review(app, choices_of(edited("cart.py"), renamed))
        app.send("n", "h")
        screen = " ".join((await app.look()).split())
        for part in ("~/shop +1 −1", "[~] M cart.py +1 −1", "R sub/t.txt from s.txt"):
            assert part in screen


async def test_keys_work_while_a_long_diff_is_being_measured(monkeypatch):
    long = ApplyFile(FileDiff("long.txt", ChangeKind.CREATE, (Hunk(0, 0, ("+much the same\n",) * 5000),)))
    choices, may_finish, lines = choices_of(long, edited("short.py")), threading.Event(), Layout.lines

    def held_lines(layout):
        assert long.diff not in layout.diffs or may_finish.wait(30)
        return lines(layout)

    monkeypatch.setattr(Layout, "lines", held_lines)
    async with stage() as app:
        screen = review(app, choices)
        assert "Laying out a long diff" in await app.look()
        app.send("space", "n", "h", "pagedown", "down", "space")
        assert ("first" in await app.look(), set(choices.ticks)) == (True, {"long.txt"})
        app.send("up")
        may_finish.set()
        await until(lambda: screen.view.diffs == [long.diff] and screen.view.place)
        assert "much the same" in await app.look()


async def test_names_reasons_and_output_stay_text():
    async with stage(size=(200, 30)) as app:
        review(app, choices_of(edited(HOSTILE, HOSTILE), skipped=(Skipped(HOSTILE, HOSTILE),)))
        assert f"Flagged: {HOSTILE_SHOWN}" in await app.look()
        app.send("down")
        assert f"{HOSTILE_SHOWN} is skipped: {HOSTILE_SHOWN}" in await app.look()
        app.open(CheckDialog(HOSTILE, "Apply", "ctrl+y", "ctrl+r")).show_progress(HOSTILE, HOSTILE)
        assert f"● {HOSTILE_SHOWN}" in (checking := await app.look())
        app.open(CommitDialog(CommitPreview(HOSTILE, 1, (HOSTILE,)), HOSTILE, "ctrl+y"))
        assert "\x1b" not in checking + await app.look()


async def test_a_check_that_runs_cannot_be_skipped_and_one_that_failed_shows_its_end():
    async with stage() as app:
        dialog = app.open(CheckDialog("pytest", "Apply", "ctrl+y", "ctrl+r"))
        app.send("ctrl+y", "ctrl+r", "enter")
        assert ("Esc Stop" in await app.look(), app.results) == (True, [])
        dialog.finish(CheckResult(CheckState.FAILED, "pytest", exit_code=1, output=f"the start\n{OLD}the end\n"))
        screen = await app.look()
        assert ("exit 1" in screen, "the end" in screen, "the start" in screen) == (True, True, False)
        app.send("home")
        assert "the start" in await app.look()


async def test_a_commit_says_first_what_it_holds_of_the_users_and_what_it_leaves_out():
    preview = CommitPreview("main", 900, tuple(f"f{number}" for number in range(800)), (LeftOut("x", "it is so"),))
    async with stage() as app:
        app.open(CommitDialog(preview, "Fix", "ctrl+y"))
        app.send("enter", "enter", "w")
        screen = await app.look()
        assert ("own uncommitted work in 800 files" in screen, "leaves out 1 file" in screen) == (True, True)
        app.send("ctrl+y")
        await app.look()
        assert app.results == ["Fix\n\nw"]


async def test_the_branch_dialog_names_what_is_missing_and_the_commits_that_a_push_takes_along():
    preview = BranchPreview(CommitPreview("main", 1), "fix", "origin", 2, cannot_request="gh is missing.")
    async with stage() as app:
        app.open(BranchDialog(preview, BranchRequest("fix", "Fix"), "ctrl+y"))
        app.send("2", "shift+tab", "left", "ctrl+y")
        assert ("gh is missing." in await app.look(), app.results) == (True, [])
        app.send("left")
        assert "2 unpushed commits of yours on main" in await app.look()
        app.send("ctrl+y")
        await app.look()
        assert app.results == [BranchRequest("fix2", "Fix", Publishing.PUSH)]

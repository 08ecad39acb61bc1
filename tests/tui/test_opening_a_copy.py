"""The wait for a new private copy, on the screen."""

import threading

import pytest

from signoff.workspace.copies import bringing
from tests.tui.driving import ENTER, ESC, ctrl
from tests.waiting import until
from tests.workspace.project import commit_all, git, put


@pytest.mark.parametrize("key", [ESC, ctrl("c")])
async def test_a_cancelled_copy_leaves_nothing_and_keeps_what_was_typed(user, bench, monkeypatch, key):
    put(bench.project, {"a.txt": "a\n"})
    commit_all(bench.project)
    branches, first, go_on, bring = git(bench.project, "branch"), user.session, threading.Event(), bringing.bring

    def slowly(processes, *rest):
        go_on.wait(30)
        return bring(processes, *rest)

    monkeypatch.setattr(bringing, "bring", slowly)
    await user.type("/new worktree" + ENTER)
    await user.sees("Setting up git in the copy…  Esc cancels")
    await user.type("typed ahead")
    await user.press(key)
    await until(lambda: not user.tab.composer.is_opening_another)
    go_on.set()
    await until(lambda: git(bench.project, "branch") == branches and not list(bench.services.data.glob("copies/*")))
    assert (user.session, user.tab.editor.draft) == (first, "typed ahead")
    assert len(git(bench.project, "worktree", "list").splitlines()) == 1

"""A private copy on the screen: made, discarded, marked and deleted."""

from signoff.core.events import Level
from tests.session.harness import idle
from tests.tui.driving import ENTER, ctrl
from tests.waiting import until
from tests.workspace.project import commit_all, put


async def test_a_discarded_copy_is_marked_and_its_work_is_named_before_it_is_deleted(user, bench, agents):
    put(bench.project, {"a.txt": "a\n"})
    commit_all(bench.project)
    await user.type("/discard" + ENTER)
    await until(lambda: user.tab.flash.message)
    assert (user.tab.flash.message[0], "no private copy" in user.tab.flash.message[1]) == (Level.ERROR, True)
    await user.type("/new worktree" + ENTER)
    await until(lambda: user.session.view.workspace.is_copy)
    session, working = user.session, user.session.view.workspace.working
    await user.type("Fix it" + ENTER)
    agent = await until(lambda: next((each for each in agents.made if each.prompts), None))
    put(working, {"work.txt": "work\n"})
    agent.end()
    await idle(session)
    await user.type("/discard" + ENTER)
    await user.sees("Discard the private copy?")
    await user.press("y")
    await user.sees("“Fix it”: Its private copy was removed.")
    assert not working.exists()
    await user.type(ctrl("s"))
    await user.sees("discarded · signoff/fix-it")
    await user.type(ctrl("d"))
    await user.sees("work.txt")
    await user.press("y")
    await until(lambda: not list(bench.services.data.glob("copies/*")))

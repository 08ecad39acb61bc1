from signoff_widgets.dialogs import confirm
from tests.tui.driving import ENTER, ESC, ctrl
from tests.waiting import until


async def test_the_agents_saved_approvals_go_only_after_a_confirmation_that_lists_them(user, agent, monkeypatch):
    monkeypatch.setattr(confirm, "GUARD_SECONDS", 0)
    agent.saved = {"a": "shell git *", "b": "edit *", "c": "webfetch [b]*"}
    await user.press("/rules" + ENTER)
    await user.sees("for this project", "allow shell git *")
    for key, left in ((ESC, ["a", "b", "c"]), ("o", ["b", "c"]), ("y", [])):
        await user.type(ctrl("d"))
        await user.sees("saved approvals?", *agent.saved.values())
        await user.press(key)
        await user.sees_no("saved approvals?")
        await until(lambda left=left: list(agent.saved) == left)
        await user.drawn()
    await user.sees("There are no rules")

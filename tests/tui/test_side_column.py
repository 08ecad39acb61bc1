"""The plan and the changed files on the main screen, and the key that unfolds everything."""

import pytest

from signoff.core.events import PlanUpdated
from signoff.core.modes import Mode
from signoff.core.tools import Action, Footprint, PlanStep, StepStatus
from signoff.session.opening import SessionOptions
from tests.session.harness import idle
from tests.tui.driving import ENTER, ESC, ctrl
from tests.waiting import until

PLAN = PlanStep("Reproduce it", StepStatus.DONE), PlanStep("Round once", StepStatus.ACTIVE)


@pytest.fixture
def size():
    return 160, 45


def side(user):
    column = user.tab.side.column
    rows = (column.render_line(y).text for y in range(column.size.height if column.display else 0))
    return " ".join(" ".join(rows).replace("│", "").split())


async def side_says(user, text):
    await until(lambda: side(user) == text, explain=user.text)


async def write(user, agent, name, text):
    user.session.set_mode(Mode.EDITS)
    agent.ask_to_write(text, name, text)
    await until(lambda: text in agent.allowed)
    (user.session.view.workspace.working / name).write_text(text)
    agent.tool(f"tool-{text}", action=Action.EDIT, title=name)


async def test_the_changed_files_follow_each_edit_an_undo_a_redo_and_a_resume(user, agent, agents, bench):
    session = user.session
    await write(user, agent, "a.txt", "1\n2\n")
    await side_says(user, first := "Changed 1 file +2 −0 a.txt new +2 −0")
    agent.end()
    await user.type("second" + ENTER)
    await agents.prompted(2)
    await write(user, agent, "a.txt", "1\n3\n4\n")
    await write(user, agent, "b.txt", "b\n")
    await side_says(user, both := "Changed 2 files +4 −0 a.txt new +3 −0 b.txt new +1 −0")
    agent.emit(PlanUpdated(PLAN))
    agent.end()
    await idle(session)
    plan = "Plan 1 of 2 ✓ Reproduce it ● Round once"
    for redo, changed in ((False, f" {first}"), (False, ""), (True, f" {first}"), (True, f" {both}")):
        undo = await session.plan_undo(redo=redo)
        await session.apply_undo(undo, undo.ticked)
        await side_says(user, plan + changed)
    await user.type(ctrl("x") + "n")
    await until(lambda: user.session is not session)
    await user.app.main.tabs.close(user.app.main.tabs.find(session.id))
    await user.app.main.tabs.open(await user.sessions.resume(session.id, SessionOptions(bench.project)))
    await side_says(user, f"{plan} {both}")


async def test_it_is_a_column_only_where_there_is_room_and_a_card_keeps_its_own(user, agent):
    column, tab = user.tab.side.column, user.tab
    agent.emit(PlanUpdated(PLAN))
    agent.ask_to_run("r", "\n".join(f"echo {number}" for number in range(60)))
    await user.sees("│ Plan  1 of 2", "Allow")
    assert tab.card.region.width == 160 and column.region.bottom <= tab.card.region.y
    assert tab.transcript.region.right == column.region.x
    await user.type(ctrl("t"))
    await user.sees("Plan  1 of 2  ● Round once")
    assert column.region.height == 1 and tab.transcript.region.bottom == column.region.y
    await user.resize(80, 24)
    await until(lambda: not column.display)
    await user.type(ctrl("t"))
    await user.type(ESC)
    await user.sees("Plan  1 of 2  ● Round once")


async def test_one_key_unfolds_everything_and_folds_it_again(user, agent):
    for name in "ab":
        footprint = Footprint(reads=(str(user.session.view.workspace.working / name),))
        agent.tool(name, action=Action.READ, title=name, footprint=footprint, output=f"the text of {name}")
    await user.sees("▸ read 2 files")
    await user.type(ESC + "OR")
    await user.sees("the text of a", "the text of b")
    await user.type(ctrl("x") + "o")
    await user.sees("▸ read 2 files")

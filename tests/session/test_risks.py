"""What a call's line knows of its risk, and of the file that it changes."""

import pytest

from signoff.core.events import RequestOpened
from signoff.core.modes import Mode
from signoff.core.requests import PermissionRequest
from signoff.core.tools import Action, FileChange, Footprint
from signoff.core.transcript import ToolUse
from signoff_widgets.transcript.outcomes import is_risky
from tests.session.harness import blocks, decisions, idle
from tests.waiting import until


@pytest.mark.parametrize(
    ("command", "risky"),
    [("ls", False), ("grep -rn x . | head", False), ("cat .env", True), ("ls /etc", True), ("touch x", True)],
)
async def test_a_command_that_ran_unasked_is_on_record_but_a_risk_only_if_it_did_more_than_read(
    session, agent, command, risky
):
    seen = []
    session.transcript.watch(lambda _: seen.extend(blocks(session, ToolUse)))
    agent.tool("t", title=command, footprint=Footprint((command,)))
    assert not is_risky(seen[-1])  # or every `ls` would be amber until it was judged
    agent.end()
    await idle(session)
    assert (is_risky(seen[-1]), decisions(session)) == (risky, ["ran without asking"])


@pytest.mark.parametrize(("command", "warning"), [("make", ""), ("rm -rf build", "Destructive")])
async def test_a_risk_that_the_mode_allows_stays_on_the_line(session, agent, command, warning):
    session.set_mode(Mode.AUTO)
    agent.ask_to_run("r", command)
    await until(lambda: agent.allowed)
    assert [line.warning.partition(":")[0] for line in blocks(session, ToolUse)] == [warning]


@pytest.mark.parametrize("given", [{"old_text": "b\n", "new_text": "c\n"}, {"new_text": "a\nc\n"}])
async def test_an_edit_with_no_card_is_placed_in_its_file(session, agent, given):
    (path := session.view.workspace.working / "a.txt").write_text("a\nb\n")
    session.set_mode(Mode.EDITS)
    footprint = Footprint(changes=(FileChange(str(path), **given),))
    agent.emit(RequestOpened(PermissionRequest("r", Action.EDIT, "a.txt", "t", footprint=footprint)))
    await until(lambda: agent.allowed)
    agent.tool("t", action=Action.EDIT, footprint=footprint)
    assert blocks(session, ToolUse)[0].call.footprint.changes[0].patch == "@@ -1,2 +1,2 @@\n a\n-b\n+c\n"

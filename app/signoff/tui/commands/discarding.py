"""Giving up a private copy."""

from signoff.core.failure import SignoffError
from signoff.session.open_sessions import OpenSessions
from signoff.tui.command import Group, Run, command
from signoff.tui.commands.opening import new
from signoff.tui.flows import Flows
from signoff.tui.tabs import Tabs
from signoff_widgets.dialogs.confirm import Confirm

_KEPT = (
    "The session closes, and whatever runs in it ends. Its copy is removed, and your own files stay as they are.\n\n"
    "Unapplied work is kept until you delete the session. Resuming it makes the copy again."
)


@command("discard", Group.SESSIONS, "Close this session and remove its private copy", slash="/discard")
async def discard(sessions: OpenSessions, tabs: Tabs, flows: Flows, run: Run) -> None:
    tab = tabs.current
    workspace = tab.session.view.workspace
    if not workspace.is_copy:
        raise SignoffError("This session has no private copy", remedy="/undo takes back what a turn changed.")
    if any(other.view.workspace == workspace for other in sessions.all if other is not tab.session):
        raise SignoffError("Another tab works in the same copy", remedy="Close that one first.")
    if not await flows.ask(Confirm("Discard the private copy?", _KEPT, {"y": "Discard"})):
        return
    tab.session.stop()
    if len(tabs.all) == 1:
        await run(new, "")
    if tab in tabs.all:
        sessions.discard_on_closing(tab.session)
        await tabs.close(tab)

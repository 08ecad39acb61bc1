"""Leaving signoff running without a terminal, and taking this terminal to another signoff."""

from typing import Any

from textual.app import App

from signoff.detach.registry import Running, running_sessions
from signoff.session.open_sessions import OpenSessions
from signoff.tui.command import Group, command
from signoff.tui.detaching import Detaching
from signoff.tui.flows import Flows
from signoff.tui.tabs import Tabs
from signoff_widgets.dialogs.confirm import Confirm


@command(
    "detach",
    Group.APP,
    "Give the terminal back, and leave everything running",
    "ctrl+x D",
    slash="/detach",
    short="detach",
    yields_keys=True,
)
async def detach(detaching: Detaching) -> None:
    await detaching.detach()


def running_elsewhere(sessions: OpenSessions) -> dict[str, Running]:
    """The sessions of other signoffs that can be attached to, by their ids."""
    return {each.id: each for each in running_sessions(sessions.services.data) if not sessions.find(each.id)}


async def attach_to(
    argument: str, app: App[Any], sessions: OpenSessions, tabs: Tabs, flows: Flows, detaching: Detaching
) -> bool:
    """False if no other signoff offers the session whose id is `argument`."""
    if not (running := running_elsewhere(sessions).get(argument)):
        return False
    if all(tab.is_unused for tab in tabs.all):
        detaching.move_after_quitting(running)
        app.exit()
        return True
    text = "It is open in another signoff, which this terminal will then show. The sessions here go on, detached."
    if await flows.ask(Confirm("Attach to that session?", text, {"y": "Attach"})):
        await detaching.detach(move_to=running)
    return True

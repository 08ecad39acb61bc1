"""Moving between tabs, closing one, and quitting."""

from collections.abc import Sequence
from typing import Any

from textual.app import App

from signoff.tui.command import Group, Run, command
from signoff.tui.flows import Flows
from signoff.tui.tab import Tab
from signoff.tui.tabs import Tabs
from signoff_widgets.dialogs.confirm import Confirm


@command("next_tab", Group.SESSIONS, "Go to the next tab", "ctrl+x right", "ctrl+pagedown", short="next tab")
def next_tab(tabs: Tabs) -> None:
    tabs.show(tabs.others()[0])


@command("previous_tab", Group.SESSIONS, "Go to the previous tab", "ctrl+x left", "ctrl+pageup", short="previous")
def previous_tab(tabs: Tabs) -> None:
    tabs.show(tabs.others()[-1])


@command("close", Group.SESSIONS, "Close this session", "ctrl+x w", slash="/close")
async def close(tabs: Tabs, flows: Flows, run: Run) -> None:
    tab = tabs.current
    if len(tabs.all) == 1:
        await run(quit_signoff)
    elif await _agree_to_end([tab], "Close this session?", "Close", flows) and tab in tabs.all:
        await tabs.close(tab)


@command("quit", Group.APP, "Quit", "ctrl+q", slash="/quit", synonyms=("/exit",))
async def quit_signoff(app: App[Any], tabs: Tabs, flows: Flows) -> None:
    if await _agree_to_end(tabs.all, "Quit signoff?", "Quit", flows):
        app.exit()


async def _agree_to_end(tabs: Sequence[Tab], title: str, verb: str, flows: Flows) -> bool:
    running = []
    for tab in tabs:
        if tab.session.view.turn:
            running.append(f"the turn of “{tab.name_shown}”")
        if review := tab.session.view.reviewing:
            running.append(f"the review by {review.reviewer}")
        running += (f"{job.title} (in the background)" for job in tab.session.view.agent.jobs)
        if tab.shell.pane and tab.shell.pane.running:
            running.append(f"{tab.shell.pane.running} (in the shell)")
    text = "This ends:\n" + "\n".join(f"  {line}" for line in running)
    return not running or await flows.ask(Confirm(title, text, {"y": verb})) is not None

"""Opening, leaving and closing tabs, and quitting."""

from collections.abc import Sequence
from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.core.modes import Mode
from signoff.session.opening import Wishes
from signoff.session.services import TOUR
from signoff.tui.focus import Focus
from signoff.tui.tab import Tab
from signoff_widgets.dialogs.confirm import Confirm


def project_of(tab: Tab) -> Path:
    record = tab.session.state.record
    return Path(record.origin or record.directory)


async def new(tab: Tab, argument: str) -> None:
    if argument not in ("", "worktree"):
        raise SignoffError(f"/new does not know {argument}", remedy="/new worktree gives the session its own worktree.")
    record, mode = tab.session.state.record, tab.session.state.mode
    inherited = None if mode is Mode.AUTO else mode
    wishes = Wishes(project_of(tab), record.agent, record.model, inherited, worktree=bool(argument))
    sessions = tab.desk.sessions
    draft, tab.opening_another = tab.editor.draft, True
    if wishes.worktree:
        tab.flash("Making a worktree…")
    try:
        session = await (sessions.tour(wishes) if record.agent == TOUR else sessions.new(wishes))
        opened = await tab.desk.open_tab(session)
    finally:
        tab.opening_another = False
        tab.clear_flash()
    if tab.editor.draft.startswith(draft) and (typed_ahead := tab.editor.draft.removeprefix(draft)):
        sources = tab.editor.sources
        opened.editor.set_draft(typed_ahead, sources[draft.count("@") :])
        opened.pasted_first = tab.pasted_first
        tab.editor.set_draft(draft, sources)
    session.start()


async def new_worktree(tab: Tab, _: str) -> None:
    await new(tab, "worktree")


async def next_tab(tab: Tab, _: str) -> None:
    tab.desk.show_tab(_others(tab)[0])


async def previous_tab(tab: Tab, _: str) -> None:
    tab.desk.show_tab(_others(tab)[-1])


async def next_card(tab: Tab, _: str) -> None:
    waiting = next((other for other in [*_others(tab), tab] if other.session.approvals.cards), None)
    if waiting is None:
        tab.flash("No card is waiting")
        return
    tab.desk.show_tab(waiting)
    waiting.move_focus(Focus.PROMPT)


async def close(tab: Tab, _: str) -> None:
    desk = tab.desk
    if len(desk.tabs) == 1:
        await quit_signoff(tab, "")
    elif await _agree_to_end([tab], "Close this session?", "Close") and tab in desk.tabs:
        await desk.close_tab(tab)


async def quit_signoff(tab: Tab, _: str) -> None:
    if await _agree_to_end(tab.desk.tabs, "Quit signoff?", "Quit"):
        tab.app.exit()


def _others(tab: Tab) -> list[Tab]:
    """In order from the next one round; the tab itself if it is alone."""
    tabs = tab.desk.tabs
    index = tabs.index(tab)
    return [*tabs[index + 1 :], *tabs[:index]] or [tab]


async def _agree_to_end(tabs: Sequence[Tab], title: str, verb: str) -> bool:
    running = [line for tab in tabs for line in _running_in(tab)]
    if not running:
        return True
    text = "This ends:\n" + "\n".join(f"  {line}" for line in running)
    return await tabs[0].desk.flows.ask(Confirm(title, text, {"y": verb})) is not None


def _running_in(tab: Tab) -> list[str]:
    session, pane = tab.session, tab.shell.pane
    return [
        *([f"the turn of “{tab.name_shown}”"] if session.conductor.turn else []),
        *(f"{job.title} (in the background)" for job in session.link.jobs),
        *([f"{pane.running} (in the shell)"] if pane and pane.running else []),
    ]

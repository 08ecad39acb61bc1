"""`/overview` and `/race`."""

from collections.abc import Mapping
from functools import partial

from signoff.session.open_sessions import OpenSessions
from signoff.session.services import Services
from signoff.session.session import Session
from signoff.tui.command import Group, RunIn, command
from signoff.tui.commands.agents import install_agent
from signoff.tui.flows import Flows
from signoff.tui.keymap import Keymap
from signoff.tui.tabs import Tabs

_OFF = "off"


@command(
    "overview",
    Group.SESSIONS,
    "See every session on one screen, and compare a race's attempts",
    "ctrl+x v",
    slash="/overview",
    yields_keys=True,
)
async def overview(sessions: OpenSessions, tabs: Tabs, flows: Flows, keymap: Keymap, run_in: RunIn) -> None:
    from signoff.tui.overview_flow import OverviewFlow

    await OverviewFlow(sessions, tabs, flows, keymap, run_in).run()


async def _names(session: Session, services: Services) -> Mapping[str, str]:
    from signoff.session.entrants import known_names

    return await known_names(session.view, services)


@command(
    "race",
    Group.SESSIONS,
    "Send the next prompt to 2 to 4 agents or models, each in a private copy",
    slash="/race [AGENT…]",
    yields_keys=True,
    words=_names,
)
async def race(
    argument: str, session: Session, sessions: OpenSessions, tabs: Tabs, flows: Flows, keymap: Keymap, run_in: RunIn
) -> None:
    from signoff.session.entrants import FEWEST, MOST, read_entries
    from signoff.tui.overview_flow import OverviewFlow
    from signoff.tui.race_flow import RaceFlow

    if not (tab := tabs.find(session.id)):
        return
    if argument == _OFF:
        tab.flash("The race is off" if tab.composer.redirect else "No race is waiting for its prompt")
        tab.composer.redirect_to(None)
        return
    if not argument and tab.editor.is_empty:
        tab.editor.insert_text("/race ")
        tab.flash(f"Name {FEWEST} to {MOST} agents or models. Tab completes each, and Enter ends the list.", lasts=True)
        return
    entries = read_entries(argument, session.view, sessions.services)
    install = partial(install_agent, session=session, services=sessions.services, flows=flows)
    show_overview = OverviewFlow(sessions, tabs, flows, keymap, run_in).run
    await RaceFlow(tab, entries, sessions, tabs, flows, install, show_overview).arm()

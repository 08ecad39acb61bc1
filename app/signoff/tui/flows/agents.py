"""Choosing and installing an agent, on the first run and in mid-conversation."""

from signoff.agents.catalogue import AgentSpec
from signoff.core.events import Level
from signoff.core.retelling import HANDOVER_BUDGET, handover
from signoff.core.text import count
from signoff.processes.tasks import Tasks
from signoff.session.opening import Wishes, remember_agent
from signoff.session.services import TOUR, Services
from signoff.session.state import Offer
from signoff.tui.flows.sessions import secrets_in
from signoff.tui.focus import Focus
from signoff.tui.tab import Tab
from signoff_widgets.dialogs.page import Page
from signoff_widgets.dialogs.picker import Picker, Row
from signoff_widgets.dialogs.progress import Progress


async def first_run(tab: Tab, _: str) -> None:
    services = tab.desk.services
    tour = Row(TOUR, "Take the tour", "no account or network needed", "Or look around first")
    footer = (
        "signoff drives a coding agent, and found none. It can install a tested one into its own folder; "
        "OpenCode works with most model providers."
    )
    rows = [*_rows(services, None, group="Install an agent"), tour]
    tab.session.state.make_offer(Offer.INSTALL)
    if not (row := await tab.desk.flows.ask(Picker("Welcome to signoff", rows, footer=footer))):
        return
    if row.key != TOUR:
        await change_agent(tab, row.key)
        return
    session = await tab.desk.sessions.tour(Wishes(tab.session.state.directory))
    await tab.desk.open_tab(session)
    session.start()


async def change_agent(tab: Tab, name: str) -> None:
    session, services = tab.session, tab.desk.services
    current = session.state.record.agent
    if not name:
        footer = "In mid-conversation the other agent gets the conversation so far, after a preview."
        if not (row := await tab.desk.flows.ask(Picker("Agents", _rows(services, current), footer=footer))):
            return
        name = row.key
    spec = services.agent(name)
    if not spec.url and not services.locate(spec) and not await install(tab, spec):
        return
    if name == current and session.state.offer is not Offer.CARRY_OVER:
        session.state.make_offer(None)
        session.start()
    elif (text := await _preview(tab, spec)) is not None:
        session.restart(name, text)
    remember_agent(services, name)


async def install(tab: Tab, spec: AgentSpec) -> bool:
    """False if it was cancelled or failed."""
    from signoff.agents.install import install as install_agent

    services, progress = tab.desk.services, Progress(f"Installing {spec.title}")
    tasks = Tasks(tab.session.state.fail)
    installing = tasks.spawn(install_agent(spec, services.environment, services.data, progress.add_line))
    installing.add_done_callback(lambda _: progress.dismiss(None))
    try:
        await tab.desk.flows.ask(progress)
    finally:
        await tasks.cancel()
    if installing.cancelled() or installing.exception():
        return False
    tab.session.state.notify(Level.INFO, f"Installed {spec.title}")
    return True


def _rows(services: Services, current: str | None, group: str = "") -> list[Row]:
    def state(spec: AgentSpec) -> str:
        if services.locate(spec):
            return "installed"
        return f"Enter installs {spec.package}" if spec.package else f"{spec.command[0]} was not found"

    specs = dict(services.agents) | ({current: services.agent(current)} if current and current != TOUR else {})
    return [Row(key, spec.title, spec.url or state(spec), group, marked=key == current) for key, spec in specs.items()]


async def _preview(tab: Tab, spec: AgentSpec) -> str | None:
    """What the other agent will be told; None to call the change off."""
    tab.session.require_no_jobs()
    if tab.session.conductor.turn:
        # What the turn still says must be in the preview, so the change waits for it.
        tab.flash(f"The move to {spec.title} waits for this turn to end")
        await tab.desk.flows.idle_while(tab.session.between_turns())
        if tab not in tab.desk.tabs:
            return None
        if not (
            tab is tab.desk.tab and tab.app.screen is tab.desk and tab.focus_on is Focus.PROMPT and tab.editor.is_empty
        ):
            # A preview that opened now would take keys that are meant for something else.
            tab.session.state.notify(Level.INFO, "The turn has ended", remedy=f"/agent now moves to {spec.title}.")
            return None
    told = handover(tab.session.transcript.blocks)
    if not told.text:
        return ""
    cut = f", leaving out {count(told.left_out, 'earlier step')}" if told.left_out else ""
    size = f"{spec.title} gets this with your next prompt: {len(told.text):,} of at most {HANDOVER_BUDGET:,} characters"
    heading = "\n\n".join(filter(None, (f"{size}{cut}.", await secrets_in(told.text), "─" * 40)))
    allow = tab.desk.keymap.keys("allow")[0]
    page = Page(
        f"Carry over to {spec.title}", f"{heading}\n{told.text}", {allow: "Carry over", "ctrl+e": "Start empty"}
    )
    choice = await tab.desk.flows.ask(page)
    return None if choice is None else told.text if choice == allow else ""

"""Choosing and installing an agent, on the first run and in mid-conversation."""

from signoff.agents.spec import AgentSpec
from signoff.core.events import Level
from signoff.core.handover import HANDOVER_BUDGET, handover
from signoff.core.status import Recovery
from signoff.core.text import count
from signoff.processes.tasks import Tasks
from signoff.session.open_sessions import OpenSessions
from signoff.session.opening import SessionOptions, remember_agent
from signoff.session.services import TOUR, Services
from signoff.session.session import Session
from signoff.tui.command import Group, Run, command
from signoff.tui.flash import Flash
from signoff.tui.flows import Flows
from signoff.tui.keymap import Keymap
from signoff.tui.secrets import secrets_in
from signoff.tui.tabs import Tabs
from signoff_widgets.dialogs.confirm import Preview
from signoff_widgets.dialogs.picker import Picker, Row
from signoff_widgets.dialogs.progress import Progress


async def first_run(session: Session, sessions: OpenSessions, tabs: Tabs, flows: Flows, run: Run) -> None:
    tour = Row(TOUR, "Take the tour", "no account or network needed", "Or look around first")
    footer = (
        "signoff drives a coding agent, and found none. It can install a tested one into its own folder; "
        "OpenCode works with most model providers."
    )
    rows = [*_rows(sessions.services, None, group="Install an agent"), tour]
    session.suggest(Recovery.INSTALL)
    row = await flows.ask(Picker("Welcome to signoff", rows, footer=footer))
    if row and row.key == TOUR:
        opened = await tabs.open(await sessions.tour(SessionOptions(session.view.workspace.working)))
        opened.session.start()
    elif row:
        await run(change_agent, row.key)


@command("agent", Group.AGENT, "Install an agent, or carry the conversation to another", slash="/agent [NAME]")
async def change_agent(
    argument: str, session: Session, services: Services, flows: Flows, keymap: Keymap, run: Run
) -> None:
    current = session.view.record.agent
    name = argument
    if not name:
        footer = "In mid-conversation the other agent gets the conversation so far, after a preview."
        row = await flows.ask(Picker("Agents", _rows(services, current), footer=footer))
        if not row:
            return
        name = row.key
    spec = services.agent(name)
    if not spec.url and not services.locate(spec) and not await install_agent(spec, session, services, flows):
        return
    if name == current and session.view.recovery is not Recovery.CARRY_OVER:
        session.suggest(None)
        session.start()
        remember_agent(services, name)
    elif await run(_wait_for_the_turn, spec.title):
        text = await _preview(spec.title, session, flows, keymap.keys("allow")[0])
        if text is not None:
            session.restart(name, text)
            remember_agent(services, name)


async def install_agent(spec: AgentSpec, session: Session, services: Services, flows: Flows) -> bool:
    """False if the installation was cancelled or failed."""
    from signoff.agents.install import install

    progress = Progress(f"Installing {spec.title}")
    tasks = Tasks(session.fail)
    installing = tasks.spawn(install(spec, services.environment, services.data, progress.add_line))
    installing.add_done_callback(lambda _: progress.dismiss(None))
    try:
        await flows.ask(progress)
    finally:
        await tasks.cancel()
    if installing.cancelled() or installing.exception():
        return False
    session.notify(Level.INFO, f"Installed {spec.title}")
    return True


def _rows(services: Services, current: str | None, group: str = "") -> list[Row]:
    def state(spec: AgentSpec) -> str:
        if services.locate(spec):
            return "installed"
        return f"Enter installs {spec.package}" if spec.package else f"{spec.command[0]} was not found"

    specs = dict(services.agents) | ({current: services.agent(current)} if current and current != TOUR else {})
    return [Row(key, spec.title, spec.url or state(spec), group, marked=key == current) for key, spec in specs.items()]


async def _wait_for_the_turn(argument: str, session: Session, tabs: Tabs, flows: Flows, flash: Flash) -> bool:
    """What the turn still says must be in the preview. False if the move to the agent `argument` is off."""
    session.require_no_jobs()
    if not session.view.turn:
        return True
    flash(f"The move to {argument} waits for this turn to end")
    await flows.idle_while(session.between_turns())
    tab = tabs.find(session.id)
    if tab is None:
        return False
    if tabs.is_at_empty_prompt(tab):
        return True
    # A preview that opened now would take keys that are meant for something else.
    session.notify(Level.INFO, "The turn has ended", remedy=f"/agent now moves to {argument}.")
    return False


async def _preview(agent: str, session: Session, flows: Flows, allow_key: str) -> str | None:
    """Returns what the other agent will be told, or None to call the change off."""
    told = await flows.idle_if_long(handover(session.transcript), "Reading the conversation…")
    if not told.text:
        return ""
    cut = f", leaving out {count(told.left_out, 'earlier step')}" if told.left_out else ""
    size = f"{agent} gets this with your next prompt: {len(told.text):,} of at most {HANDOVER_BUDGET:,} characters"
    heading = "\n\n".join(filter(None, (f"{size}{cut}.", await secrets_in(told.text), "─" * 40)))
    choices = {allow_key: "Carry over", "ctrl+e": "Start empty"}
    choice = await flows.ask(Preview(f"Carry over to {agent}", f"{heading}\n{told.text}", choices))
    if choice is None:
        return None
    return told.text if choice == allow_key else ""

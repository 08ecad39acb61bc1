"""Asks who is to review. An agent's own `/review`, whose name signoff's has taken, is the first choice."""

from signoff.core.prompts import AGENTS_OWN
from signoff.session.entrants import WORKTREE, Entrant, known_names, read_entrant
from signoff.session.services import Services
from signoff.session.session import Session
from signoff.tui.flows import Flows
from signoff_widgets.dialogs.picker import Picker, Row

_OWN = f"{AGENTS_OWN}review"


async def pick_reviewer(focus: str, session: Session, services: Services, flows: Flows) -> Entrant | None:
    """None after Esc, and where the agent's own command was sent instead."""
    view = session.view
    names = await known_names(view, services)
    del names[WORKTREE]

    def order(name: str) -> tuple[bool, ...]:
        """Other agents, the session's own, models, and last the agents that are not installed."""
        spec = services.agents.get(name)
        return bool(spec and not services.locate(spec)), spec is None, name == view.record.agent

    rows = [Row(name, name, names[name], "In a copy, with findings in /diff") for name in sorted(names, key=order)]
    footer = f"It looks for: {focus}" if focus else "To say what to look for: /review AGENT TEXT"
    if any(command.name == "review" for command in view.agent.commands):
        rows.insert(0, Row(_OWN, _OWN, f"{view.agent.title}'s own /review", "In this conversation"))
    elif not view.agent.is_ready:
        footer += f"\nIf {view.agent.title} has a /review of its own, {_OWN} runs that."
    row = await flows.ask(Picker("Who reviews the changes?", rows, verb="Review", footer=footer))
    if row and row.key == _OWN:
        await session.submit(f"/review {focus}".strip(), b"")
        return None
    return read_entrant(row.key, view, services) if row else None

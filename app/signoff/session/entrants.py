"""Reads the words after `/race`: who takes part, and whether in a sandbox."""

from signoff.core.failure import SignoffError
from signoff.core.value import Value
from signoff.session.internal.models import recent_models
from signoff.session.services import TOUR, Services
from signoff.session.view import SessionView

FEWEST, MOST = 2, 4
WORKTREE = "--worktree"
_USAGE = "Name each as AGENT, as AGENT:MODEL, or as a model of this session's agent: /race codex claude:opus"


class Entrant(Value):
    agent: str
    model: str | None = None
    """As `--model` takes it. None leaves it to the config, or to what was used last."""


class Entries(Value):
    entrants: tuple[Entrant, ...]
    wants_sandbox: bool = True


def read_entries(text: str, view: SessionView, services: Services) -> Entries:
    """`view` is of the session in which it was typed."""
    if view.record.agent == TOUR:
        raise SignoffError("The tour has no race", remedy="Start signoff in a project of your own.")
    words = text.split()
    names = [word for word in words if word != WORKTREE]
    if not FEWEST <= len(names) <= MOST:
        raise SignoffError(f"A race takes {FEWEST} to {MOST} agents or models", "The task is the next prompt.", _USAGE)
    return Entries(tuple(read_entrant(name, view, services) for name in names), WORKTREE not in words)


async def known_names(view: SessionView, services: Services) -> dict[str, str]:
    """For completion, with a description of each. Only this session's agent has listed all its models."""
    names: dict[str, str] = {}
    models: dict[str, str] = {}
    for key, spec in services.agents.items():
        if services.locate(spec):
            names[key] = spec.title
            models |= {f"{key}:{choice}": "used lately" for choice in await recent_models(services.store, key)}
    prefix = f"{view.record.agent}:" * (view.record.agent in services.agents)
    models |= {prefix + model.id: model.name for model in view.models.all}
    missing = {key: f"{spec.title}, not installed" for key, spec in services.agents.items() if key not in names}
    return names | models | missing | {WORKTREE: "Do without the sandbox, and approve each step"}


def read_entrant(word: str, view: SessionView, services: Services) -> Entrant:
    """No agent's name has a colon, though a model's may."""
    own = view.record.agent
    agent, colon, model = word.partition(":")
    if agent not in services.agents:
        return Entrant(own, _own_model(word, view, services))
    if colon and not model:
        raise SignoffError(f"{word} names no model", remedy=_USAGE)
    if agent != own:
        return Entrant(agent, model or None)
    return Entrant(own, str(view.models.resolve(model)) if model else view.record.model)


def _own_model(word: str, view: SessionView, services: Services) -> str:
    why = f"The agents are {', '.join(services.agents)}."
    if view.agent.spec.url:
        why += " An attached server cannot take part."
    elif view.models.all:
        try:
            return str(view.models.resolve(word))
        except SignoffError as error:
            why = f"{why} {error.failure.what}. {error.failure.why}".strip()
    else:
        why += f" {view.agent.title} has not listed its models, so write AGENT:MODEL."
    raise SignoffError(f"/race does not know {word}", why, _USAGE)

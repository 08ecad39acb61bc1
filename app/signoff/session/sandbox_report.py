"""What a session's sandbox was refused, and what it can reach, write and see, each with the way to change that."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from signoff.core.blocked import Barrier
from signoff.core.value import Value
from signoff.sandbox.status import SandboxStatus
from signoff.session.services import Services
from signoff.session.view import SessionView
from signoff.store.paths import config_path

_MOST_NAMED = 40


class Item(Value):
    label: str
    text: str
    remedy: str = ""


class Section(Value):
    title: str
    items: tuple[Item, ...]


def sandbox_report(view: SessionView, status: SandboxStatus, services: Services) -> list[Section]:
    project = services.short(view.workspace.project)
    config = services.short(config_path(services.environment))
    change = Item("The config", f"These keys go under [sandbox] in {config}. Quit and resume after a change.")
    return [
        Section("Blocked", tuple(_blocked(view)) or (Item("", "Nothing so far."),)),
        Section("It can reach", tuple(_reached(view))),
        Section("It can write", tuple(_written(status, project, services))),
        Section("It can see", tuple(_seen(status, services))),
        Section("To change this", (change,)),
    ]


def _blocked(view: SessionView) -> Iterator[Item]:
    for host in view.blocked_hosts:
        times = f" ({host.count:,} times)" if host.count > 1 else ""
        yield Item("Host", f"{host.target}{times}: {host.why}", host.remedy)
    for barrier, label in ((Barrier.WRITE, "Write"), (Barrier.NETWORK, "Connection")):
        lines = [call.said for call in reversed(view.blocked_calls) if call.barrier is barrier]
        for number, line in enumerate(lines, 1):
            yield Item(label if number == 1 else "", line, barrier.remedy if number == len(lines) else "")


def _reached(view: SessionView) -> Iterator[Item]:
    groups: dict[tuple[str, str], list[str]] = {}
    for each in view.reachable:
        groups.setdefault((each.source, each.remedy), []).append(each.target)
    for (source, remedy), targets in groups.items():
        yield Item("With no card", f"{_named(targets)} ({source})", remedy)
    yield Item("With a card", "Any other public host.", "`hosts` spares the card. `ports` forwards a local server.")


def _written(status: SandboxStatus, project: str, services: Services) -> Iterator[Item]:
    yield Item("Its copy", f"Of {project}, at that path. /apply brings the changes to you.")
    yield from _listed("Dependencies", status.dependencies, "These are copies too.")
    if status.writable:
        yield Item("Your folders", _named(map(services.short, status.writable)), "They change at once; see `write`.")
    else:
        yield Item("Your folders", "None.", "`write` lets it change one.")
    remedy = "These are private. Caches go when the copy is removed, and the agent's conversations with the session."
    yield from _listed("Kept", map(services.short, status.kept), remedy)
    remedy = "These are in its private home, and end with its process. To keep one, have it put in the project."
    yield from _listed("Will vanish", map(services.short, status.vanishing), remedy)


def _seen(status: SandboxStatus, services: Services) -> Iterator[Item]:
    if not status.read_only:
        yield Item("", "Nothing has started in it yet.")
    yield from _listed("Read-only", _folded(status.read_only, services), "`read` adds a folder.")
    if status.hides_logins:
        readers = "The agent, its plugins and its MCP servers can read these logins. Its commands cannot."
    else:
        readers = "Every command of the agent's can read these logins."
    yield from _listed("Logins", map(services.short, status.logins), readers)
    if not status.commands_are_apart:
        yield Item("Cards", "Sandboxes cannot nest here, so the agent's commands could answer its cards.")
    remedy = "`variables` lets one in. `copy`, under [projects], brings an ignored file such as .env.test."
    yield from _listed("Withheld", status.withheld, remedy)


def _folded(paths: Iterable[str], services: Services) -> list[str]:
    """The user's own folders come first, and neighbours share a name: `~/.pyenv/{bin,lib}`."""
    neighbours: dict[Path, list[str]] = {}
    kinds: dict[str, None] = {}
    for path in map(Path, paths):
        if path.is_relative_to("/etc"):
            kinds["a part of /etc"] = None
        elif path.is_relative_to(services.data) or path.is_relative_to("/run/signoff"):
            kinds["the project's git history, and programs of signoff's"] = None
        else:
            neighbours.setdefault(path.parent, []).append(path.name)
    folded = [
        services.short(folder / (names[0] if len(names) == 1 else f"{{{','.join(names)}}}"))
        for folder, names in neighbours.items()
    ]
    return [*sorted(folded, key=lambda path: not path.startswith("~")), *kinds]


def _listed(label: str, names: Iterable[str], remedy: str) -> Sequence[Item]:
    text = _named(names)
    return [Item(label, text, remedy)] if text else []


def _named(names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more

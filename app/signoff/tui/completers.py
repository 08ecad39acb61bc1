"""What `/`, `@` and the arguments of commands offer in a session's prompt."""

from functools import partial
from typing import TYPE_CHECKING

from signoff.core.fuzzy import match, rank
from signoff.core.prompts import AGENTS_OWN
from signoff.session.services import Services
from signoff.session.session import Session
from signoff.tui.command import Words
from signoff.tui.keymap import Keymap
from signoff_widgets.prompt.completion import Completer, Completion

if TYPE_CHECKING:
    from signoff.workspace.file_index import FileIndex


def slash_commands(session: Session, keymap: Keymap) -> dict[str, str]:
    """Names with their slash, and what each does. Ours come first, and the agent's of the same name get a prefix."""
    commands = {name: command.help for name, command in sorted(keymap.slash_commands.items())}
    for theirs in session.view.agent.commands:
        prefix = AGENTS_OWN if f"/{theirs.name}" in keymap.slash_commands else "/"
        commands.setdefault(prefix + theirs.name, f"{session.view.agent.title}: {theirs.description or theirs.hint}")
    return commands


class Completers:
    def __init__(self, session: Session, services: Services, keymap: Keymap) -> None:
        self._services = services
        self._keymap = keymap
        self._session = session
        self._index: FileIndex | None = None

    def by_trigger(self) -> dict[str, Completer]:
        commands = self._keymap.slash_commands.items()
        arguments = {name: partial(self._words, command.words) for name, command in commands if command.words}
        return {"/": self.commands, "@": self.files, **arguments}

    async def _words(self, list_words: Words, query: str) -> list[Completion]:
        words = await list_words(self._session, self._services)
        names = sorted(rank(query, words), key=lambda name: (name != query, not name.startswith(query)))
        return [Completion(name, words[name], hit.positions if (hit := match(query, name)) else ()) for name in names]

    async def commands(self, query: str) -> list[Completion]:
        commands = slash_commands(self._session, self._keymap)
        typed = f"/{query}"
        ours = self._keymap.synonyms.get(typed)
        if ours and typed not in commands:
            return [Completion(ours, commands[ours])]
        names = sorted(rank(typed, list(commands), str), key=lambda name: name != typed) if query else list(commands)
        found = ((name, match(typed, name)) for name in names)
        return [Completion(name, commands[name], hit.positions if hit and query else ()) for name, hit in found]

    async def files(self, query: str) -> list[Completion]:
        if self._index is None:
            from signoff.workspace.file_index import FileIndex

            self._index = FileIndex(self._session.view.workspace.working)
        return [Completion(hit.path, matched=hit.positions) for hit in await self._index.search(query)]

    async def close(self) -> None:
        if self._index:
            await self._index.close()

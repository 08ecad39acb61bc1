"""Keeps an agent from starting until the user trusts the folder whose config it would run."""

import asyncio
import os
from dataclasses import dataclass
from pathlib import Path

from signoff.agents.catalogue import AgentSpec
from signoff.core.failure import FailureKind, SignoffError
from signoff.core.text import reveal
from signoff.session.state import SessionState

_FILES_NAMED = 8


@dataclass(frozen=True, slots=True, eq=False)
class Question:
    agent: str
    folder: str
    files: tuple[str, ...]
    """Like `folder`, as they are shown."""
    answer: asyncio.Future[bool]


class Trust:
    def __init__(self, state: SessionState, *, unattended: bool) -> None:
        self._state, self._unattended = state, unattended
        self._store = state.services.store
        # A worktree is the same project, so it shares that project's trust.
        self.project = Path(state.record.origin or state.record.directory)
        self._question: Question | None = None
        self._asking = asyncio.Lock()
        self._awaiting_use = False

    @property
    def question(self) -> Question | None:
        """What an agent's start is waiting for."""
        return self._question if self._question and not self._question.answer.done() else None

    def answer(self, question: Question, *, trusted: bool) -> None:
        if question is self.question:
            question.answer.set_result(trusted)

    def grant(self) -> None:
        self._store.trust(str(self.project))

    async def revoke(self, spec: AgentSpec) -> list[str]:
        """Makes the agent's next start here ask again. Returns the folders that lost their trust, as they are shown."""
        found = await asyncio.to_thread(self._find, spec)
        folders = sorted(await self._store.trusted_among({str(self.project), *found.values()}))
        for folder in folders:
            self._store.distrust(folder)
        return [_shown(self._state.services.short(Path(folder))) for folder in folders]

    async def require(self, spec: AgentSpec) -> None:
        """Returns once the agent's program may run here. Raises if the user says no, or is not there to ask."""
        if not spec.project_config:
            return
        async with self._asking:
            found = await asyncio.to_thread(self._find, spec)
            if not found:
                self._grant_once_used()
                return
            trusted = await self._store.trusted_among({str(self.project), *found.values()})
            untrusted = {file: folder for file, folder in found.items() if folder not in trusted}
            if untrusted and str(self.project) not in trusted:
                await self._ask(spec, tuple(untrusted))
                for folder in {str(self.project), *untrusted.values()}:
                    self._store.trust(folder)

    async def _ask(self, spec: AgentSpec, files: tuple[str, ...]) -> None:
        folder = _shown(self._state.services.short(self.project))
        if self._unattended:
            raise _refusal(spec, folder, files, "Read that config. If you trust the folder, run again with --trust.")
        self._question = Question(spec.title, folder, files, asyncio.get_running_loop().create_future())
        self._state.changed()
        try:
            if not await self._question.answer:
                raise _refusal(spec, folder, files, "/restart asks again, and /agent picks another agent.")
        finally:
            self._question = None
            self._state.changed()

    def _find(self, spec: AgentSpec) -> dict[str, str]:
        """Each file as it is shown, with the folder whose trust covers it."""
        from signoff.session.project_config import config_for
        from signoff.workspace.repository import root_of

        directory, services = self._state.directory, self._state.services
        checkout = root_of(directory) if self._state.record.origin else None

        def in_project(path: Path) -> Path:
            if checkout and path.is_relative_to(checkout):
                return Path(os.path.normpath(self.project / os.path.relpath(path, directory)))
            return path

        def name_of(path: Path) -> str:
            named = in_project(path)
            name = str(named.relative_to(self.project)) if named.is_relative_to(self.project) else services.short(named)
            return _shown(name + "/" * os.path.isdir(path))

        return {name_of(each.path): str(in_project(each.folder)) for each in config_for(services, spec, directory)}

    def _grant_once_used(self) -> None:
        """A folder that the user has worked in is trusted, unless it holds config that nobody was asked about."""

        async def wait_and_grant() -> None:
            from signoff.session.project_config import any_config

            await state.until(lambda: state.record.agent_session)
            if not await asyncio.to_thread(any_config, state.services, state.directory):
                self.grant()

        state = self._state
        if not self._awaiting_use:
            self._awaiting_use = True
            state.tasks.spawn(wait_and_grant())


def _shown(name: str) -> str:
    return reveal(name).replace("\n", "\\n")


def _refusal(spec: AgentSpec, folder: str, files: tuple[str, ...], remedy: str) -> SignoffError:
    more = f" and {len(files) - _FILES_NAMED:,} more" if len(files) > _FILES_NAMED else ""
    why = f"It would run or obey {', '.join(files[:_FILES_NAMED])}{more}."
    return SignoffError(f"{spec.title} was not started: {folder} is not trusted", why, remedy, FailureKind.UNTRUSTED)

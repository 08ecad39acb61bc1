"""Keeps an agent from starting until the user trusts the folder whose config it would run."""

import asyncio
import os
from pathlib import Path

from signoff.agents.spec import AgentSpec
from signoff.core.component import Component, field
from signoff.core.failure import FailureKind, SignoffError
from signoff.core.text import reveal
from signoff.processes.tasks import Tasks
from signoff.session.internal.stored_session import StoredSession
from signoff.session.internal.watchers import Watchers
from signoff.session.services import Services
from signoff.session.values import TrustQuestion, Workspace

_FILES_NAMED = 8


class Trust(Component):
    _services: Services
    _workspace: Workspace
    _stored: StoredSession
    _watchers: Watchers
    _tasks: Tasks
    _unattended: bool
    _open: tuple[TrustQuestion, asyncio.Future[bool]] | None = None
    _asking: asyncio.Lock = field(default_factory=asyncio.Lock)
    _granting: asyncio.Task[None] | None = None

    @property
    def question(self) -> TrustQuestion | None:
        """What an agent's start is waiting for."""
        return self._open[0] if self._open and not self._open[1].done() else None

    def answer(self, question: TrustQuestion, *, trusted: bool) -> None:
        if self._open and question is self.question:
            self._open[1].set_result(trusted)

    def grant(self) -> None:
        self._services.store.trust(str(self._workspace.project))

    async def revoke(self, spec: AgentSpec) -> list[str]:
        """Makes the agent's next start here ask again. Returns the folders that lost their trust, as they are shown."""
        found = await asyncio.to_thread(self._find, spec)
        folders = sorted(await self._services.store.trusted_among({str(self._workspace.project), *found.values()}))
        for folder in folders:
            self._services.store.distrust(folder)
        return [_shown(self._services.short(Path(folder))) for folder in folders]

    async def require(self, spec: AgentSpec) -> None:
        """Returns once the agent's program may run here. Raises if the user says no, or is not there to ask."""
        if not spec.project_config:
            return
        async with self._asking:
            found = await asyncio.to_thread(self._find, spec)
            if not found:
                if not self._workspace.is_sandboxed:  # or config that is planted there, and applied, would run unasked
                    self._granting = self._granting or self._tasks.spawn(self._grant_once_used())
                return
            trusted = await self._services.store.trusted_among({str(self._workspace.project), *found.values()})
            untrusted = {file: folder for file, folder in found.items() if folder not in trusted}
            if untrusted and str(self._workspace.project) not in trusted:
                await self._ask(spec, tuple(untrusted))
                for folder in {str(self._workspace.project), *untrusted.values()}:
                    self._services.store.trust(folder)

    async def _ask(self, spec: AgentSpec, files: tuple[str, ...]) -> None:
        folder = _shown(self._services.short(self._workspace.project))
        if self._unattended:
            raise _refusal(spec, folder, files, "Read that config. If you trust the folder, run again with --trust.")
        answer: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._open = TrustQuestion(spec.title, folder, files), answer
        self._watchers.changed()
        try:
            if not await answer:
                raise _refusal(spec, folder, files, "/restart asks again, and /agent picks another agent.")
        finally:
            self._open = None
            self._watchers.changed()

    def _find(self, spec: AgentSpec) -> dict[str, str]:
        """Each file as it is shown, with the folder whose trust covers it."""
        from signoff.session.internal.project_config import config_for
        from signoff.workspace.repository import root_of

        project = self._workspace.project
        # What a sandbox's copy holds is never offered for trust, which would count outside too.
        working = self._workspace.shown
        checkout = root_of(working) if working != project else None

        def in_project(path: Path) -> Path:
            if checkout and path.is_relative_to(checkout):
                return Path(os.path.normpath(project / os.path.relpath(path, working)))
            return path

        def name_of(path: Path) -> str:
            named = in_project(path)
            name = str(named.relative_to(project)) if named.is_relative_to(project) else self._services.short(named)
            return _shown(f"{name}/" if os.path.isdir(path) else name)

        return {name_of(each.path): str(in_project(each.folder)) for each in config_for(self._services, spec, working)}

    async def _grant_once_used(self) -> None:
        """A folder that the user has worked in is trusted, unless it holds config that nobody was asked about."""
        from signoff.session.internal.project_config import any_config

        await self._watchers.until(lambda: self._stored.record.agent_session)
        if not await asyncio.to_thread(any_config, self._services, self._workspace.working):
            self.grant()


def _shown(name: str) -> str:
    return reveal(name).replace("\n", "\\n")


def _refusal(spec: AgentSpec, folder: str, files: tuple[str, ...], remedy: str) -> SignoffError:
    more = f" and {len(files) - _FILES_NAMED:,} more" if len(files) > _FILES_NAMED else ""
    why = f"It would run or obey {', '.join(files[:_FILES_NAMED])}{more}."
    return SignoffError(f"{spec.title} was not started: {folder} is not trusted", why, remedy, FailureKind.UNTRUSTED)

"""How a session starts its processes: as they are, or in its sandbox, which is made when the first one needs it."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from signoff.agents.spec import AgentSpec
from signoff.core.component import Component, field
from signoff.core.events import Level
from signoff.core.failure import Failure, SignoffError
from signoff.core.value import replace
from signoff.processes.starter import Starter
from signoff.sandbox.needs import Needs
from signoff.sandbox.status import SandboxStatus
from signoff.session.internal.network import SessionNetwork
from signoff.session.internal.notices import Notices
from signoff.session.internal.watchers import Watchers
from signoff.session.services import Services
from signoff.session.values import Workspace

if TYPE_CHECKING:
    from signoff.sandbox.network.gateway import Gateway
    from signoff.sandbox.sandbox import Sandbox


class Confinement(Component):
    _services: Services
    _workspace: Workspace
    _network: SessionNetwork
    _notices: Notices
    _watchers: Watchers
    _sandbox: "Sandbox | None" = None
    _opening: asyncio.Lock = field(default_factory=asyncio.Lock)
    _is_closed: bool = False

    @property
    def status(self) -> SandboxStatus | None:
        if not self._workspace.is_sandboxed:
            return None
        return self._sandbox.status if self._sandbox else SandboxStatus()

    def starter(self, origin: str, root: Path | None = None, *, variables: tuple[str, ...] = ()) -> Starter:
        """`origin` is what the user is told asks for a host: "the shell", "the check".

        `root` is the top of a second copy, which a sandbox then shows in place of the session's own, with the
        session's dependency folders. Nothing else may be running in it. A working folder is given as we see it.
        `variables` name those that go into a sandbox even if they hold a secret.
        """
        return self._starter(partial(self._network.open, origin), None, root, variables)

    async def until_ready(self) -> None:
        """Until any process can start without waiting for the sandbox."""
        if self._workspace.is_sandboxed:
            await (await self._open()).until_ready()

    def port_variable(self, root: Path | None = None) -> dict[str, str]:
        """For every process in a copy. `root` is as in `starter`."""
        if not self._workspace.is_copy:
            return {}
        from signoff.workspace.checks.ports import port_of

        return {"SIGNOFF_PORT": str(port_of(self._services.data, root or self._workspace.working))}

    async def agent_starter(self, spec: AgentSpec, model: str | None) -> Starter:
        if self._workspace.is_sandboxed:
            from signoff.session.sandboxing import require_own_process

            require_own_process(spec)
        await self._sweep()  # a killed sandbox may hold this agent's login
        if not self._workspace.is_sandboxed:
            return Starter()
        needs = replace(spec.sandbox, variables=(*spec.sandbox.variables, *spec.environment))
        return self._starter(await self._network.for_agent(spec, model), needs, None)

    async def look(self) -> None:
        """Brings the list of what was written to the private homes up to date."""
        if self._sandbox:
            await self._sandbox.look()
            self._watchers.changed()

    async def warn_of_strays(self) -> None:
        """Names the work that was written to a private folder, each file once."""
        await self.look()
        self._name_strays(is_running=True)

    async def recover_strays(self) -> None:
        """Names those that a killed signoff left."""
        await self._sweep()
        self._name_strays(is_running=False)

    async def close(self) -> Failure | None:
        """Returns its last warning, which no screen will show."""
        self._is_closed = True
        async with self._opening:
            if self._sandbox:
                await self._sandbox.close()
        return self._name_strays(is_running=False)

    def _name_strays(self, *, is_running: bool) -> Failure | None:
        if not self._workspace.is_sandboxed:
            return None
        from signoff.session.internal.stray_warning import stray_warning

        if warning := stray_warning(self._services, self._workspace, is_running=is_running):
            self._notices.fail(warning, Level.WARNING)
        return warning

    async def _sweep(self) -> None:
        if (self._services.data / "sandbox").exists():
            from signoff.sandbox.scratch import sweep

            try:
                await asyncio.to_thread(sweep, self._services.data)
            except SignoffError as error:
                self._notices.fail(error.failure)

    def _starter(
        self,
        open_gateway: Callable[[], "Gateway"],
        needs: Needs | None,
        root: Path | None,
        variables: tuple[str, ...] = (),
    ) -> Starter:
        if not self._workspace.is_sandboxed:
            return Starter()
        from signoff.sandbox.sandbox import ConfinedStarter

        return ConfinedStarter(self._open, open_gateway, needs, root, variables)

    async def _open(self) -> "Sandbox":
        from signoff.session.sandboxing import open_sandbox

        async with self._opening:
            if self._is_closed:
                raise SignoffError("Nothing was started", "The session is closed.")
            self._sandbox = self._sandbox or await open_sandbox(self._services, self._workspace, self._notices.fail)
            return self._sandbox

"""A session's sandbox: one bubblewrap for each process tree, all from one layout."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from itertools import islice
from pathlib import Path, PurePath
from typing import TypeVar

from signoff.core.failure import Failure, SignoffError
from signoff.core.value import Value, replace
from signoff.processes.child import LINE_LIMIT, Child
from signoff.processes.enclosed_pty import EnclosedPty
from signoff.processes.enclosure import Enclosure
from signoff.processes.starter import Starter, WayIn
from signoff.processes.starting import resolve_command
from signoff.processes.stderr_log import StderrSink
from signoff.processes.tasks import Tasks
from signoff.sandbox import beneath
from signoff.sandbox.bubblewrap import PYTHON, Bubblewrap, explain_set_up
from signoff.sandbox.dependencies import Dependencies
from signoff.sandbox.home import kept_folder
from signoff.sandbox.layout import Layout
from signoff.sandbox.mounts import Kind, is_within
from signoff.sandbox.needs import Needs
from signoff.sandbox.network.gateway import Gateway
from signoff.sandbox.quiet import quietened
from signoff.sandbox.setting_up import LAUNCHER_INSIDE, WATCHDOG_INSIDE, Builder, Order, Tree
from signoff.sandbox.status import MOST_LISTED, SandboxStatus
from signoff.sandbox.stray_files import StrayFiles

Process = TypeVar("Process", bound=Child | EnclosedPty)
LOGIN_SECONDS = 3.0
"""Between looks for a refreshed token."""


class _Lent(Value):
    """Dependency folders that are mounted in the project."""

    arguments: Sequence[str] = ()
    descriptors: tuple[int, ...] = ()


class Sandbox:
    def __init__(
        self,
        layout: Layout,
        bubblewrap: Bubblewrap,
        git_settings: Mapping[str, str],
        dependencies: Dependencies,
        on_failure: Callable[[Failure], None],
    ) -> None:
        self.layout, self.bubblewrap = layout, bubblewrap
        self.status = SandboxStatus(dependencies=tuple(dependencies.folders), commands_are_apart=bubblewrap.can_nest)
        self._stray_files = StrayFiles(layout.state)
        self._builder = Builder(layout, bubblewrap, git_settings, dependencies.folders)
        self._dependencies = dependencies
        self._on_failure = on_failure
        self._trees: dict[int, Tree] = {}
        self._processes: dict[Child | EnclosedPty, Gateway] = {}
        self._followers = Tasks(on_failure)
        self._copying = Tasks(on_failure)
        self._one_start = asyncio.Lock()
        self._is_closed = False
        if dependencies.pending:
            self._copying.spawn(dependencies.copy_all())

    async def look(self) -> None:
        """Brings `status.vanishing` up to date, and keeps what looks like work in the private folders."""
        for tree in list(self._trees.values()):
            await self._note_written(tree)

    async def until_ready(self) -> None:
        """Until the dependency folders are copied."""
        await self._copying.finish()

    async def close(self) -> None:
        """Ends whatever still runs in it, and returns the logins."""
        self._is_closed = True
        await self._copying.cancel()
        async with self._one_start:
            await asyncio.gather(*(process.close() for process in self._processes))
        await self._followers.finish()

    async def start(
        self,
        open_gateway: Callable[[], Gateway],
        order: Order,
        cwd: Path,
        run: Callable[[Enclosure, Mapping[str, str]], Awaitable[Process]],
    ) -> Process:
        async with AsyncExitStack() as starting:
            # Only the first agent can do without its dependencies for a while: nothing else has run in the copy.
            if not (order.needs and self._dependencies.is_new and not self._processes):
                await self._copying.finish()
            await starting.enter_async_context(self._one_start)
            lent = await self._dependency_mounts(order, starting)
            if self._is_closed:
                raise SignoffError("Nothing was started", "The session's sandbox is closed.")
            tree = await self._build(order)
            gateway = None
            try:
                gateway = open_gateway()
                folder = self.inside(cwd, order.root)
                first = [*PYTHON, str(LAUNCHER_INSIDE), *gateway.arguments, str(WATCHDOG_INSIDE)]
                command = [*self.bubblewrap.command(tree.mounts, folder, lent.arguments), *first]
                ours = {"HOME": str(self.layout.home), "PWD": str(folder), "SIGNOFF_SANDBOX": "1"}
                places = order.needs.places if order.needs else {}
                ours |= {name: str(self.layout.home / path.removeprefix("~/")) for name, path in places.items()}
                enclosure = Enclosure(tuple(command), explain_set_up, (*lent.descriptors, gateway.descriptor))
                passed = quietened(tree.variables.passed(order.environment))
                process = await run(enclosure, gateway.environment(passed) | ours)
            except BaseException:
                if gateway:
                    gateway.close()
                self._followers.spawn(self._clear_away(tree))
                raise
            self._processes[process] = gateway
            self._followers.spawn(self._follow(process, tree))
            self._describe(tree, is_agent=order.needs is not None)
            return process

    def way_in(self, child: Child) -> WayIn:
        if (gateway := self._processes.get(child)) and gateway.inward:
            return gateway.inward.connect
        raise SignoffError("The agent ended as it started", child.stderr_tail(), "Try again.")

    def inside(self, folder: Path, root: Path) -> Path:
        """For a folder in `root`, or one that is named as it is inside already."""
        return self.layout.project / folder.relative_to(root) if is_within(folder, root) else folder

    async def _dependency_mounts(self, order: Order, starting: AsyncExitStack) -> _Lent:
        if os.path.realpath(order.root) != os.path.realpath(self.layout.copy):
            return await asyncio.to_thread(self._lend_dependencies, order.root, starting)
        if self._copying and not self._processes:
            async with AsyncExitStack() as held:
                await held.enter_async_context(self._dependencies.still)
                if (stand_ins := await asyncio.to_thread(self._dependencies.stand_ins)) is not None:
                    starting.push_async_exit(held.pop_all())
                    return _Lent(stand_ins)
        await self._copying.finish()
        return _Lent()

    def _lend_dependencies(self, root: Path, starting: AsyncExitStack) -> _Lent:
        """To a second copy, in which nothing runs yet. They are the session's, with what `setup` made of them.

        The agent may be running, so they are bound by descriptor. A bubblewrap that cannot do that shows the originals.
        """
        layout, by_descriptor = self.layout, self.bubblewrap.binds_descriptors
        arguments, descriptors = [], []
        for name in self._dependencies.folders:
            with suppress(OSError):  # a link is in the way, and the check will say what it lacks
                os.close(beneath.open_folder(root, PurePath(name), create=True))
                if by_descriptor:
                    descriptors.append(beneath.open_folder(layout.copy, PurePath(name)))
                    starting.callback(os.close, descriptors[-1])
                    arguments += ["--bind-fd", str(descriptors[-1]), str(layout.project / name)]
                elif original := self._dependencies.original(name):
                    arguments += ["--ro-bind", str(original), str(layout.project / name)]
        return _Lent(arguments, tuple(descriptors))

    async def _build(self, order: Order) -> Tree:
        def build() -> Tree | SignoffError:
            for earlier in running:
                with suppress(SignoffError):  # its follower reports that
                    earlier.scratch.return_logins()
            try:
                return self._builder.build(order)
            except OSError as error:
                return explain_set_up(str(error))
            except SignoffError as error:
                return error

        running = list(self._trees.values())
        building = self._followers.spawn(asyncio.to_thread(build))
        try:
            tree = await asyncio.shield(building)
        except asyncio.CancelledError:
            self._followers.spawn(self._discard(building))
            raise
        if isinstance(tree, SignoffError):
            raise tree
        self._trees[id(tree)] = tree
        return tree

    async def _discard(self, building: Awaitable[Tree | SignoffError]) -> None:
        if isinstance(tree := await building, Tree):
            await asyncio.to_thread(tree.scratch.remove)

    async def _follow(self, process: Child | EnclosedPty, tree: Tree) -> None:
        gone = self._followers.spawn(process.until_gone())
        told = None
        while not (await asyncio.wait([gone], timeout=LOGIN_SECONDS if tree.scratch.logins else None))[0]:
            try:
                await asyncio.to_thread(tree.scratch.return_logins)
            except SignoffError as error:
                if error.failure != told:
                    self._on_failure(told := error.failure)
        self._processes.pop(process).close()
        await self._clear_away(tree)

    async def _clear_away(self, tree: Tree) -> None:
        try:
            await self._note_written(tree)
            await asyncio.to_thread(tree.scratch.return_logins)
        finally:
            del self._trees[id(tree)]
            await asyncio.to_thread(tree.scratch.remove)

    async def _note_written(self, tree: Tree) -> None:
        points = {f"~/{os.path.relpath(mount.target, self.layout.real_home)}" for mount in tree.mounts}
        written = await asyncio.to_thread(lambda: set(islice(tree.home.written(), MOST_LISTED)) - points)
        self.status = replace(self.status, vanishing=tuple(sorted({*self.status.vanishing, *written})[:MOST_LISTED]))
        await asyncio.to_thread(self._stray_files.keep, tree.private)

    def _describe(self, tree: Tree, *, is_agent: bool) -> None:
        def targets(kind: Kind) -> tuple[str, ...]:
            mounts = (mount for mount in tree.mounts if mount.kind is kind and mount.target != self.layout.project)
            made = (os.devnull, str(tree.scratch.path))
            return tuple(str(mount.target) for mount in mounts if not mount.source.startswith(made))

        if is_agent or not self.status.read_only:
            self.status = replace(
                self.status,
                read_only=targets(Kind.READ_ONLY),
                writable=targets(Kind.LASTING),
                kept=targets(Kind.KEPT),
                logins=tuple(login.outside for login in tree.scratch.logins if os.path.exists(login.outside)),
                withheld=tree.variables.worth_naming(),
            )


class ConfinedStarter(Starter):
    is_confined = True

    def __init__(
        self,
        sandbox: Callable[[], Awaitable[Sandbox]],
        open_gateway: Callable[[], Gateway],
        needs: Needs | None,
        root: Path | None,
        variables: tuple[str, ...] = (),
    ) -> None:
        """`sandbox` is called at each start. `needs` are an agent's. `root` is seen in place of the session's copy."""
        self._get, self._open_gateway, self._needs, self._root = sandbox, open_gateway, needs, root
        self._variables = variables
        self._sandbox: Sandbox | None = None
        self._hides_logins = False

    async def start(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        log: Path | StderrSink,
        secrets: Iterable[str] = (),
        line_limit: int = LINE_LIMIT,
        own_files: Sequence[Path] = (),
    ) -> Child:
        sandbox, order = await self._order(argv, cwd, env, own_files)

        async def run(enclosure: Enclosure, environment: Mapping[str, str]) -> Child:
            return await Child.start(  # noqa: TID251
                order.command,
                cwd=Path("/"),
                env=environment,
                log=log,
                secrets=secrets,
                line_limit=line_limit,
                enclosure=enclosure,
            )

        return await sandbox.start(self._open_gateway, order, cwd, run)

    async def start_on_terminal(
        self, argv: Sequence[str], *, cwd: Path, env: Mapping[str, str], columns: int, rows: int
    ) -> EnclosedPty:
        sandbox, order = await self._order(argv, cwd, env, ())

        async def run(enclosure: Enclosure, environment: Mapping[str, str]) -> EnclosedPty:
            return await EnclosedPty.start(enclosure, order.command, env=environment, columns=columns, rows=rows)

        return await sandbox.start(self._open_gateway, order, cwd, run)

    def kept_at(self, path: str) -> Path | None:
        for folder in self._needs.state if self._needs else ():
            if self._sandbox and Path(path).is_relative_to(folder):
                kept = kept_folder(self._sandbox.layout.state, "agents", folder.removeprefix("~/"))
                return kept / Path(path).relative_to(folder)
        return None

    def way_in(self, child: Child) -> WayIn:
        assert self._sandbox, "it started that child"
        return self._sandbox.way_in(child)

    async def apart_from(self, path: str) -> tuple[str, ...]:
        sandbox = await self._get()
        needs = self._needs or Needs()
        logins = (*needs.logins, *([needs.login_tables.path] if needs.login_tables else []))
        self._hides_logins = sandbox.bubblewrap.can_nest and all(Path(each).is_relative_to(path) for each in logins)
        sandbox.status = replace(sandbox.status, hides_logins=self._hides_logins)
        return sandbox.bubblewrap.nested(sandbox.layout.real_home / path.removeprefix("~/"))

    async def _order(
        self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], own_files: Sequence[Path]
    ) -> tuple[Sandbox, Order]:
        """The program is looked up outside, so that a missing one is not taken for a fault of the sandbox."""
        sandbox = self._sandbox = await self._get()
        if self._needs:  # the session may have had another agent
            sandbox.status = replace(sandbox.status, hides_logins=self._hides_logins)
        project, root = sandbox.layout.project, self._root or sandbox.layout.copy
        seen = sandbox.inside(cwd, root)
        folder = root / (seen if is_within(seen, project) else seen.resolve()).relative_to(project)
        program, *arguments = resolve_command(argv, folder, env)
        command = [str(sandbox.inside(Path(program), root)), *arguments]
        return sandbox, Order(command, root, env, self._needs, own_files, self._variables)

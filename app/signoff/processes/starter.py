"""The one way in which a session starts a program: its agent, its shell, and its project's setup and check."""

from asyncio import StreamReader, StreamWriter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from signoff.processes.child import LINE_LIMIT, Child
from signoff.processes.stderr_log import StderrSink

if TYPE_CHECKING:
    from signoff.processes.pty_child import OnTerminal

Connection = AbstractAsyncContextManager[tuple[StreamReader, StreamWriter]]
WayIn = Callable[[int], Connection]
"""Connects to a port on a sandbox's own loopback."""


class Starter:
    """This one starts programs as they are. The sandbox's subclass confines them."""

    is_confined = False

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
        """`own_files` are files and folders of signoff's that the program must be able to read."""
        return await Child.start(argv, cwd=cwd, env=env, log=log, secrets=secrets, line_limit=line_limit)  # noqa: TID251

    async def start_on_terminal(
        self, argv: Sequence[str], *, cwd: Path, env: Mapping[str, str], columns: int, rows: int
    ) -> "OnTerminal":
        from signoff.processes.pty_child import PtyChild

        return await PtyChild.start(argv, cwd=cwd, env=env, columns=columns, rows=rows)  # noqa: TID251

    def kept_at(self, path: str) -> Path | None:
        """Where what the agent saves at `path`, which starts with `~/`, really lies. None if it is not moved."""
        return None

    def way_in(self, child: Child) -> WayIn | None:
        """To the ports of an agent that this started. None if they are this machine's."""
        return None

    async def apart_from(self, path: str) -> tuple[str, ...]:
        """Words for the agent to put before a command, which then sees neither the agent's memory nor `path`."""
        return ()

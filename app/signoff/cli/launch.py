"""From the options to an open session, for the screen and for `signoff run` alike."""

import os
import shlex
from argparse import Namespace
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from signoff.agents.catalogue import ASKING_MODE
from signoff.agents.spec import is_server_url
from signoff.cli.arguments import command_like
from signoff.cli.output import complain
from signoff.core.failure import SignoffError
from signoff.core.modes import Mode
from signoff.core.value import replace
from signoff.session.open_sessions import OpenSessions
from signoff.session.opening import SessionOptions, latest_session
from signoff.session.services import ACP_PREFIX, ATTACH_PREFIX, Services
from signoff.session.session import Session
from signoff.session.values import AgentState


@asynccontextmanager
async def open_sessions(services: Services, *, sweeps: bool = True) -> AsyncIterator[OpenSessions]:
    sessions = OpenSessions(services, sweeps=sweeps)
    try:
        await services.store.open()
        yield sessions
    finally:
        sessions.tell = complain
        await sessions.close_all()
        await services.store.close()


async def first_session(
    sessions: OpenSessions,
    options: Namespace,
    *,
    unattended: bool = False,
    on_progress: Callable[[str], None] | None = None,
) -> Session:
    mode = Mode(options.mode) if options.mode else None
    directory = _directory(options.directory)
    wanted = SessionOptions(
        directory, agent_key(options), options.model, mode, options.worktree, unattended, options.trust
    )
    wanted = replace(wanted, sandbox=options.sandbox, from_ref=options.from_ref, on_progress=on_progress)
    if options.demo:
        return await sessions.tour(wanted)
    if options.continue_last and not unattended:
        return await sessions.reopen_tabs(wanted)
    if options.continue_last:
        return await sessions.resume(await latest_session(sessions.services, wanted.directory), wanted)
    if options.resume is not None:
        return await sessions.resume(options.resume, replace(wanted, names_directory=options.directory is not None))
    return await sessions.new(wanted)


async def start_and_list_models(session: Session) -> None:
    """Returns once each of the two has worked or failed."""
    view = session.view
    session.start()
    await session.until(lambda: view.agent.state is not AgentState.STARTING and not view.models.is_loading)


def agent_key(options: Namespace) -> str | None:
    if options.asking_mode is not None:
        if options.acp is None or not options.asking_mode:
            remedy = "For an agent with a name, set asking_mode under [agents.NAME] in the config."
            raise SignoffError("--asking-mode needs a mode's id, and goes with --acp", remedy=remedy)
        return f"{ACP_PREFIX}{shlex.quote(ASKING_MODE + options.asking_mode)} {options.acp}"
    if options.attach is not None:
        return ATTACH_PREFIX + _server_url(options.attach)
    agent: str | None = options.agent
    return agent if options.acp is None else ACP_PREFIX + options.acp


def _server_url(text: str) -> str:
    """Checked here, before it can reach the store."""
    if "@" in text:
        remedy = "Set OPENCODE_SERVER_PASSWORD in the environment instead."
        raise SignoffError("--attach takes no password", "A command line is visible to other users.", remedy)
    if not is_server_url(text):
        raise SignoffError(f"--attach cannot use {text}", remedy="Give a URL such as http://127.0.0.1:4096")
    return text


def _directory(name: str | None) -> Path:
    try:
        directory = Path(name or os.getcwd()).resolve(strict=True)
        if not directory.is_dir():
            raise NotADirectoryError(0, "It is not a directory")
        if not os.access(directory, os.X_OK):
            raise PermissionError(0, "Permission denied")
    except (OSError, RuntimeError) as error:
        remedy = 'To send a prompt without a screen: signoff run "PROMPT"' if name and " " in name else ""
        if name and (near := command_like(name)):
            remedy = f"Did you mean signoff {near}?"
        cause = getattr(error, "strerror", None) or str(error)
        raise SignoffError(f"Cannot work in {name or 'the current directory'}", f"{cause}.", remedy) from error
    return directory

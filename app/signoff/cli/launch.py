"""From the options to an open session, for the screen and for `signoff run` alike."""

import os
from argparse import Namespace
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from signoff.cli.arguments import command_like
from signoff.cli.output import complain
from signoff.core.failure import SignoffError
from signoff.core.modes import Mode
from signoff.session.link import LinkState
from signoff.session.open_sessions import OpenSessions
from signoff.session.opening import Wishes, latest_session
from signoff.session.services import ACP_PREFIX, ATTACH_PREFIX, Services
from signoff.session.session import Session


@asynccontextmanager
async def open_sessions(services: Services) -> AsyncIterator[OpenSessions]:
    sessions = OpenSessions(services)
    try:
        await services.store.open()
        yield sessions
    finally:
        sessions.tell = complain
        await sessions.close_all()
        await services.store.close()


async def first_session(sessions: OpenSessions, options: Namespace, *, unattended: bool = False) -> Session:
    mode = Mode(options.mode) if options.mode else None
    directory = _directory(options.directory)
    wishes = Wishes(directory, agent_key(options), options.model, mode, options.worktree, unattended, options.trust)
    if options.demo:
        return await sessions.tour(wishes)
    if options.continue_last:
        return await sessions.resume(await latest_session(sessions.services, wishes.directory), wishes)
    if options.resume is not None:
        return await sessions.resume(options.resume, replace(wishes, names_directory=options.directory is not None))
    return await sessions.new(wishes)


async def start_and_list_models(session: Session) -> None:
    """Returns once each of the two has worked or failed."""
    link, models = session.link, session.models
    session.start()
    await session.state.until(
        lambda: link.state is not LinkState.STARTING and not any(each.loading for each in models.lists.values())
    )


def agent_key(options: Namespace) -> str | None:
    if options.attach is not None:
        return ATTACH_PREFIX + _server_url(options.attach)
    agent: str | None = options.agent
    return agent if options.acp is None else ACP_PREFIX + options.acp


def _server_url(text: str) -> str:
    """Checked here, before it can reach the store."""
    if "@" in text:
        remedy = "Set OPENCODE_SERVER_PASSWORD in the environment instead."
        raise SignoffError("--attach takes no password", "A command line is visible to other users.", remedy)
    try:
        parts = urlsplit(text)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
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

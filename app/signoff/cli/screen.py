"""`signoff`: the screen."""

import asyncio
import gc
import os
import signal
import sys
from argparse import Namespace
from contextlib import AsyncExitStack, closing, suppress
from functools import partial
from typing import TYPE_CHECKING

from signoff.cli import exit_codes
from signoff.cli.bugs import bugs_go_to
from signoff.cli.launch import agent_key, first_session, open_sessions
from signoff.cli.output import complain, say, stop_waiting_for_readers
from signoff.cli.waiting import WaitingLine
from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.text import cut_line
from signoff.core.value import replace
from signoff.detach.entry import Entry
from signoff.detach.holder_link import HolderLink
from signoff.session.opening import default_agent
from signoff.session.services import Services
from signoff.session.session import Session
from signoff.store.config import Config
from signoff.tui.ssh_agent import link_ssh_agent
from signoff.tui.start import check_theme, load_start
from signoff.tui.without_palette import import_textual_app

if TYPE_CHECKING:
    from signoff.tui.keymap import Keymap

_KEYS_FIRST = 0.05
"""Seconds after the first frame in which keys that were typed ahead are drawn, with no import beside them."""


async def main(options: Namespace) -> int:
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        complain('The screen needs a terminal. Without one, use: signoff run "PROMPT"')
        return exit_codes.USAGE
    holder = HolderLink(options.holder) if options.holder else None
    services = Services.load(os.environ, rules=options.rules)
    if holder:
        services = replace(services, is_detached=lambda: holder.is_detached)
    if services.config.keys:  # one that cannot work must refuse the launch before an agent starts
        _load_screen(services.config)
    check_theme(services.config)
    async with open_sessions(services) as sessions, AsyncExitStack() as cleanup:
        with closing(WaitingLine()) as line:
            session = await first_session(sessions, options, on_progress=line.show)
        if typed := line.typed.strip("\n"):
            session.set_draft("\n".join(filter(None, (session.view.draft, typed))))
        chosen = agent_key(options) or options.demo or session.view.is_stored
        start = await load_start(services, first_run=not chosen and not await default_agent(services))
        entry = cleanup.enter_context(closing(Entry(services.data)))
        if holder:
            try:
                link_ssh_agent(services, entry)
            except SignoffError as error:
                session.fail(error.failure, Level.WARNING)
        shown = asyncio.Event()
        if not start.first_run:
            await session.start_ahead(shown)
        keymap = await asyncio.to_thread(_load_screen, services.config)  # the agent's start goes on meanwhile

        from signoff.tui.app import SignoffApp

        app = SignoffApp(sessions, keymap, start, holder, entry)
        app.after_first_frame = partial(_after_first_frame, shown)
        app.quit_on_signals()
        for number in (signal.SIGHUP, signal.SIGTERM):
            signal.signal(number, stop_waiting_for_readers)  # runs even in a blocked write; the app still hears of it
        with bugs_go_to(app.fail), closing(app.main.detaching):
            await app.run_async()
        sessions.store_tabs()
        resumable = [each for each in sessions.all if not (sessions.is_tour(each) or each.view.is_unused)]
    with suppress(OSError):  # the terminal may have hung up
        for each in resumable:
            _say_how_to_resume(each)
    if app.crash:
        raise app.crash
    return app.return_code or exit_codes.OK


def _load_screen(config: Config) -> "Keymap":
    """Blocking. These imports take longer than all the others."""
    import_textual_app()
    import signoff.tui.app  # noqa: F401
    from signoff.tui.command_list import load_keymap

    return load_keymap(config)


def _after_first_frame(shown: asyncio.Event) -> None:
    asyncio.get_running_loop().call_later(_KEYS_FIRST, shown.set)
    gc.freeze()
    gc.enable()


def _say_how_to_resume(session: Session) -> None:
    say(f"signoff --resume {session.id}   # {cut_line(session.view.record.title or 'an unsent draft', 50)}")

"""`signoff run`: one prompt, no screen."""

import asyncio
import os
import signal
import sys
from argparse import Namespace

from signoff.cli import exit_codes
from signoff.cli.launch import first_session, open_sessions
from signoff.cli.output import complain
from signoff.cli.reporting import JsonReporter, PlainReporter
from signoff.core.events import Ending
from signoff.core.failure import SignoffError
from signoff.session.services import Services
from signoff.session.session import Session

_STDIN_LIMIT = 10 * 1024 * 1024
_STOP_PATIENCE = 1.0


async def main(options: Namespace) -> int:
    if not (prompt := _prompt(options.prompt)).strip():
        complain('there is no prompt. Pass it as an argument or on stdin: signoff run "PROMPT"')
        return exit_codes.USAGE
    async with open_sessions(Services.load(os.environ)) as sessions:
        session = await first_session(sessions, options, unattended=True)
        reporter = (JsonReporter if options.json else PlainReporter)(session)
        caught = await _converse(session, prompt, reporter.stop_requested)
        ending = session.conductor.last_ending
        if reporter.broken_pipe:
            raise BrokenPipeError
        if caught or ending is Ending.STOPPED:
            status = 128 + caught if caught else exit_codes.INTERRUPTED
        elif ending is Ending.DONE or ending is Ending.DENIED:
            status = exit_codes.DENIED if reporter.denials or ending is Ending.DENIED else exit_codes.OK
        else:
            status = exit_codes.FAILED
        reporter.finish(status)
    return status


async def _converse(session: Session, prompt: str, stop_requested: asyncio.Event) -> int:
    """Returns the signal that cut it short, or 0."""
    caught = 0

    def on_signal(number: int) -> None:
        nonlocal caught
        caught = number
        session.stop()
        stop_requested.set()

    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, on_signal, number)
    await session.submit(prompt)
    done, stopped = asyncio.create_task(session.between_turns()), asyncio.create_task(stop_requested.wait())
    try:
        await asyncio.wait([done, stopped], return_when=asyncio.FIRST_COMPLETED)
        session.stop()
        await asyncio.wait([done], timeout=_STOP_PATIENCE)
    finally:
        done.cancel()
        stopped.cancel()
    return caught


def _prompt(argument: str | None) -> str:
    if argument not in (None, "-") or not sys.stdin or (argument is None and sys.stdin.isatty()):
        return argument or ""
    data = sys.stdin.buffer.read(_STDIN_LIMIT + 1)
    if len(data) > _STDIN_LIMIT:
        raise SignoffError(
            f"The prompt on stdin is over {_STDIN_LIMIT // 2**20} MB", remedy="Name the file with @ instead."
        )
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise SignoffError("The prompt on stdin is not UTF-8", f"See byte {error.start:,}.") from error

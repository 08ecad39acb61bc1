"""`signoff stop`."""

import os
import select
from argparse import Namespace

from signoff.cli import exit_codes
from signoff.cli.output import say, to_stderr
from signoff.core.failure import SignoffError
from signoff.core.text import cut_line
from signoff.detach.registry import connect, running_sessions
from signoff.detach.wire import Kind
from signoff.store.paths import data_path

_TIMEOUT = 20
"""Seconds. The holder kills an app that has not ended after half of that."""


async def main(options: Namespace) -> int:
    running = running_sessions(data_path(os.environ))
    folders = {each.folder for each in running if each.id.startswith(options.id)}
    if not folders:
        remedy = "signoff sessions shows those that do. A signoff that was never detached is ended in its terminal."
        raise SignoffError(f"No session {options.id} runs detached", remedy=remedy)
    if len(folders) > 1:
        raise SignoffError(f"{options.id} starts the ids of several sessions", remedy="Give more of the id.")
    (folder,) = folders
    status, words = _stop(folder)
    if status:
        to_stderr(words)
        return exit_codes.FAILED
    for each in running:
        if each.folder == folder:
            say(f"Stopped {each.id}  {cut_line(each.title, 50)}".rstrip())
    if words:
        say(words)
    return exit_codes.OK


def _stop(folder: str) -> tuple[int, str]:
    """Returns once that signoff has ended or has refused, with its last words."""
    try:
        link = connect(folder)
    except OSError as error:
        raise SignoffError("That signoff could not be stopped", f"{error.strerror}.") from error
    link.send(Kind.STOP)
    while link.is_open and select.select([link], [], [], _TIMEOUT)[0]:
        for kind, value in link.receive():
            if kind == Kind.END:
                return value[0], value[1]
    raise SignoffError("That signoff did not confirm that it has ended", remedy="signoff sessions shows if it has.")

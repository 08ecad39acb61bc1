"""Splits the process that the user started into three: it becomes the client, its child the holder, and that one's
child the app. This comes before the app's imports, so that the first two stay small and no launch waits for them.
"""

import _socket
import fcntl
import gc
import os
import signal
import sys
import termios
from contextlib import suppress

from signoff.detach.attachment import Attachment
from signoff.detach.client import Client
from signoff.detach.holder import Holder
from signoff.detach.terminal import Terminal
from signoff.detach.wire import Kind, Link

_CRASHED = 70


def go_under_holder() -> Link | None:
    """Returns only in the app, with its link to the holder. None, with nothing changed, if there is no PTY to spare."""
    try:
        if sys.stdout is None:  # it is closed, and the PTY must not get its number
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        master, slave = os.openpty()
    except OSError:
        return None
    terminal = Terminal()
    termios.tcsetattr(slave, termios.TCSANOW, terminal.modes)
    termios.tcsetwinsize(slave, terminal.size)
    description = terminal.describe()
    clients_end, holders_end = _socket.socketpair()
    if os.fork():
        os.close(master)
        os.close(slave)
        holders_end.close()
        gc.enable()
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # no zombie stays if the client moves on to another holder
        os._exit(Client(terminal, Link(clients_end)).run())
    terminal.close()
    clients_end.close()
    os.setsid()
    fcntl.ioctl(slave, termios.TIOCSCTTY, 0)
    for stream in filter(os.isatty, (0, 1, 2)):
        os.dup2(slave, stream)
    os.close(slave)
    to_app, to_holder = _socket.socketpair()
    app = os.fork()
    _bring_to_foreground(app or os.getpid())  # in both, since either may run first
    if app:
        to_holder.close()
        _hold(master, app, Link(to_app), Attachment(Link(holders_end), description))
    os.close(master)
    holders_end.close()
    to_app.close()
    return Link(to_holder)


def _bring_to_foreground(app: int) -> None:
    before = signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    with suppress(OSError):  # it has ended already
        os.setpgid(app, app)
        os.tcsetpgrp(0, app)
    signal.signal(signal.SIGTTOU, before)


def _hold(master: int, app: int, to_app: Link, first: Attachment) -> None:
    """Never returns: the code that called it is the app's."""
    try:
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):
            os.dup2(nowhere, stream)
        gc.enable()
        Holder(master, app, to_app, first).run()
        os._exit(0)
    finally:
        import traceback

        where = "".join(traceback.format_tb(sys.exc_info()[2])) + type(sys.exception()).__name__
        first.link.send(Kind.END, (_CRASHED, f"signoff: Its holder crashed, which is a bug of ours.\n{where}"))
        os._exit(_CRASHED)

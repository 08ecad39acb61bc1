"""Makes the n-th write of this thread fail, as a kill, a full disk or a passing error would."""

import errno
import os
import sqlite3
import threading
from contextlib import contextmanager

import pytest

from signoff.workspace.checkpoints.ledger import Ledger

KINDS = ("kill", "full disk", "one error")
_TAKE_ROOM = ("open", "mkdir", "link", "symlink", "fsync", "setxattr")
_OTHERS = ("rename", "replace", "unlink", "rmdir", "truncate", "ftruncate", "fchmod")


class Killed(BaseException):
    """No write succeeds after it, so no handler can tidy up."""


@contextmanager
def failing(kind, at):
    """Yields the list of the writes that were tried."""
    writes, thread = [], threading.get_ident()

    def wrapped(name, real, error):
        def call(*arguments, **named):
            is_read = name == "open" and not arguments[1] & os.O_WRONLY
            if threading.get_ident() == thread and not is_read:
                writes.append(name)
                if kind == "kill" and len(writes) > at:
                    raise Killed
                if kind == "full disk" and len(writes) > at and name not in _OTHERS and not _is_made(name, arguments):
                    raise error
                if kind == "one error" and len(writes) == at + 1:
                    raise error
            return None if name == "fsync" else real(*arguments, **named)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in filter(lambda name: hasattr(os, name), (*_TAKE_ROOM, *_OTHERS)):
            patch.setattr(os, name, wrapped(name, getattr(os, name), OSError(errno.ENOSPC, "No space left on device")))
        patch.setattr(Ledger, "confirm", wrapped("confirm", Ledger.confirm, sqlite3.OperationalError("disk is full")))
        yield writes


def _is_made(name, arguments):
    return name in ("open", "mkdir") and os.path.lexists(arguments[0])

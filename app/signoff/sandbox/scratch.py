"""Folders in our data that last as long as one process tree, and what becomes of them when signoff is killed. Blocking.

Run as a module, it clears up after a signoff that has just been killed.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePath

import msgspec

from signoff.core.failure import SignoffError
from signoff.processes.locks import Lock, try_lock
from signoff.sandbox import beneath
from signoff.sandbox.logins import Login, synchronise
from signoff.sandbox.stray_files import PrivateFolders, StrayFiles

_LOGINS = "logins.json"
_PRIVATE = "private.json"
# A waiting `sh` costs next to nothing. We write a line at an orderly end, so only our death starts the command.
_UNLESS_TOLD = ("/bin/sh", "-c", 'read -r _ || exec "$@"', "signoff-logins")
_DYING_SECONDS = 0.2


class Scratch:
    def __init__(self, data: Path, path: Path, lock: Lock) -> None:
        self.path = path
        self.logins: Sequence[Login] = ()
        self._data, self._lock = data, lock
        self._waiter: subprocess.Popen[bytes] | None = None

    @classmethod
    def make(cls, data: Path) -> "Scratch":
        path = scratch_root(data) / os.urandom(8).hex()
        lock = try_lock(path.with_suffix(".lock"))
        assert lock
        path.mkdir(mode=0o700)
        return cls(data, path, lock)

    def hold(self, logins: Sequence[Login]) -> None:
        """Brings them in, and sees to it that they go back, however signoff ends."""
        self.logins = logins
        beneath.write(self.path, PurePath(_LOGINS), json.dumps(msgspec.to_builtins(logins)).encode())
        synchronise(logins, self._data / "sandbox" / "logins.lock", is_start=True)
        if any(os.path.exists(login.outside) for login in logins):
            command = [*_UNLESS_TOLD, sys.executable, "-I", "-m", "signoff.sandbox.scratch", str(self._data)]
            quiet = subprocess.DEVNULL
            self._waiter = subprocess.Popen(
                command, cwd="/", env={}, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
            )

    def describe(self, private: PrivateFolders) -> None:
        """So that a sweep can keep the work in them."""
        beneath.write(self.path, PurePath(_PRIVATE), json.dumps(msgspec.to_builtins(private)).encode())

    def return_logins(self) -> None:
        synchronise(self.logins, self._data / "sandbox" / "logins.lock")

    def remove(self) -> None:
        """If a login cannot go back, the folder stays for the next sweep."""
        try:
            self.return_logins()
            beneath.remove_tree(self.path)
            self.path.with_suffix(".lock").unlink(missing_ok=True)
        finally:
            self._lock.release()
            if self._waiter:
                self._waiter.communicate(b"\n")


def scratch_root(data: Path) -> Path:
    return data / "sandbox" / "running"


def sweep(data: Path) -> None:
    """Removes the folders that nobody holds, once their logins are returned and the work in them is kept."""
    for path in list(scratch_root(data).glob("*")):
        if path.is_dir() and (lock := try_lock(path.with_suffix(".lock"))):
            left = Scratch(data, path, lock)
            with suppress(FileNotFoundError, ValueError, msgspec.ValidationError):  # it had none, or a sweep was first
                left.logins = msgspec.convert(json.loads((path / _LOGINS).read_bytes()), list[Login])
            with suppress(OSError, ValueError, msgspec.ValidationError):  # nothing had started in it
                private = msgspec.convert(json.loads((path / _PRIVATE).read_bytes()), PrivateFolders)
                StrayFiles(Path(private.state)).keep(private)
            left.remove()


if __name__ == "__main__":
    time.sleep(_DYING_SECONDS)
    with suppress(SignoffError):  # the next start sweeps again, and has a screen to say so on
        sweep(Path(sys.argv[1]))

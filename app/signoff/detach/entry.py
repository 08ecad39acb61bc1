"""This signoff's own folder in the registry. It is made when it is first needed."""

import fcntl
import json
import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.detach import registry

_LONGEST_SOCKET_PATH = 103


class Entry:
    def __init__(self, data: Path) -> None:
        self._data = data
        self._folder: Path | None = None
        self._lock: int | None = None
        self._agent_link: Path | None = None
        self._is_detached = False
        self._since = datetime.now(UTC)

    def folder(self) -> Path:
        try:
            self._folder = self._folder or self._make()
        except OSError as error:
            why = f"{self._data / registry.RUNNING}: {error.strerror}."
            raise SignoffError("signoff cannot detach", why, "Check that the data folder can be written.") from error
        return self._folder

    def describe(self, sessions: Sequence[Mapping[str, str]], formats: Mapping[str, int], *, is_detached: bool) -> None:
        """Each session has the fields of `registry.Running`."""
        if is_detached != self._is_detached:
            self._is_detached, self._since = is_detached, datetime.now(UTC)
        state = {"detached": is_detached, "since": self._since.isoformat(), "host": os.uname().nodename}
        file = self.folder() / registry.STATE
        try:
            file.with_suffix(".new").write_text(json.dumps(state | {"formats": formats, "sessions": sessions}))
            file.with_suffix(".new").replace(file)
        except OSError as error:
            why = f"{file}: {error.strerror}."
            raise SignoffError("The list of running sessions could not be written", why) from error

    def link_ssh_agent(self, target: str) -> str:
        """Returns a path that stays the same, and leads to the `target` that was given last."""
        link = self._agent_link = self._agent_link or self._place_for_link()
        if link.is_symlink() and os.path.realpath(target) == os.path.realpath(link):
            return str(link)  # it may be the link itself, as in a tmux that was started from the shell pane
        try:
            link.with_suffix(".new").symlink_to(os.path.abspath(target))
            link.with_suffix(".new").replace(link)
        except OSError as error:
            raise SignoffError("SSH_AUTH_SOCK cannot follow this terminal", f"{link}: {error.strerror}.") from error
        return str(link)

    @property
    def has_agent_link(self) -> bool:
        return self._agent_link is not None

    def close(self) -> None:
        if self._agent_link:
            shutil.rmtree(self._agent_link.parent, ignore_errors=True)
        if self._folder:
            registry.remove(str(self._folder))
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def _make(self) -> Path:
        registry.running_sessions(self._data)  # for its clearing away
        self._data.mkdir(0o700, parents=True, exist_ok=True)
        (parent := self._data / registry.RUNNING).mkdir(0o700, exist_ok=True)
        # It gets its name once it is locked, or another signoff would take it for a dead one's.
        (hidden := parent / f".{os.urandom(4).hex()}").mkdir(0o700)
        try:
            self._lock = os.open(hidden / registry.LOCK, os.O_RDWR | os.O_CREAT, 0o600)
            fcntl.flock(self._lock, fcntl.LOCK_EX)
            return hidden.rename(parent / hidden.name[1:])
        except OSError:
            registry.remove(str(hidden))
            raise

    def _place_for_link(self) -> Path:
        """ssh connects by this path, so it must be as short as a socket's."""
        link = self.folder() / "ssh"
        if len(os.fsencode(link)) > _LONGEST_SOCKET_PATH:
            with suppress(OSError):
                return Path(tempfile.mkdtemp(prefix="signoff-", dir="/tmp"), "ssh")
            raise SignoffError("SSH_AUTH_SOCK cannot follow this terminal", "/tmp cannot be written.")
        return link

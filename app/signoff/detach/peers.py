"""Who may use the holder's socket. It is a keyboard, so whoever has it can allow a card.

The macOS path has not been run on macOS.
"""

import _socket
import os
import struct
import sys
from collections.abc import Iterator

_WATCHDOG = b"/processes/watchdog.py"
_SOL_LOCAL, _LOCAL_PEERCRED, _LOCAL_PEERPID = 0, 1, 2
_MOST_ANCESTORS = 1000
_UNKNOWN = "The process that asks cannot be identified."


def refusal(connection: _socket.socket, app: int) -> str | None:
    """Why the other end may not attach or stop, or None if it may. `app` is the id of the app's process."""
    try:
        pid, user = _peer(connection)
        if user != os.geteuid():
            return "It belongs to another user."
        return _refusal_by_descent(pid, app) if pid > 0 else _UNKNOWN
    except (OSError, ValueError):
        return _UNKNOWN  # as when a process has ended to hide where its child came from


def _refusal_by_descent(pid: int, app: int) -> str | None:
    """An agent of any signoff runs under a watchdog, which on Linux also adopts the orphans among its descendants.

    A signoff that an agent has started itself, as a test may, is that agent's to use.
    """
    for ancestor, command in _lineage(pid):
        if ancestor == app:
            return "This command runs inside that signoff. Use another terminal."
        if _WATCHDOG in command and ancestor not in dict(_lineage(os.getpid())):
            return "This command was started by an agent or a check, and those may not answer cards."
    return None


def _lineage(pid: int) -> Iterator[tuple[int, bytes]]:
    """The process and its ancestors, each with its command."""
    for _ in range(_MOST_ANCESTORS):
        try:
            parent, command = _parent_and_command(pid)
        except OSError:
            if _is_another_users(pid):  # /proc can be mounted to hide those, such as sshd
                return
            raise
        yield pid, command
        if parent == 0:
            return
        pid = parent
    raise ValueError("too many ancestors")


def _is_another_users(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except PermissionError:
        return True
    return False


def _peer(connection: _socket.socket) -> tuple[int, int]:
    """Its process and its user."""
    if sys.platform == "linux":
        pid, user, _ = struct.unpack("iII", connection.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12))
    else:
        _, user = struct.unpack_from("II", connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERCRED, 76))
        pid = connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID)
    return pid, user


def _parent_and_command(pid: int) -> tuple[int, bytes]:
    if sys.platform == "linux":
        with open(f"/proc/{pid}/cmdline", "rb") as command, open(f"/proc/{pid}/stat", "rb") as status:
            # The fourth word is the script of `python -I -S`. A shell's own command line may name any file.
            return int(status.read().rpartition(b")")[2].split()[1]), b"".join(command.read().split(b"\0")[3:4])
    with os.popen(f"/bin/ps -ww -o ppid= -o command= -p {pid}") as listing:
        parent, line = listing.read().split(None, 1)
    return int(parent), os.fsencode(line)

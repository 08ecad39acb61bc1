"""A watchdog that runs as the first process of a sandbox, where it sees true exit causes and cannot be ended."""

import subprocess
from collections.abc import Callable

from signoff.core.failure import SignoffError
from signoff.core.value import Value
from signoff.processes.watchdog import table_from_proc


class Enclosure(Value):
    command: tuple[str, ...]
    """Sets the sandbox up, and ends with the words that run `watchdog.py` in it."""
    explain: Callable[[str], SignoffError]
    """Says why the sandbox did not come up, given what it wrote to stderr."""
    descriptors: tuple[int, ...] = ()
    """What `command` inherits. The program does not."""

    def start(self, role: str, control: int, stdin: int, stdout: int, stderr: int) -> subprocess.Popen[bytes]:
        """From the event loop's thread: the sandbox dies with the thread that started it.

        Its set-up runs outside, so it gets none of the variables that could make it load other code.
        """
        return subprocess.Popen(
            [*self.command, role, str(control)],
            cwd="/",
            env={},
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            bufsize=0,
            pass_fds=[control, *self.descriptors],
            start_new_session=True,
        )


def pid_outside(sandbox: int, pid_inside: int) -> int:
    """Our id for the program that the watchdog under `sandbox` started. 0 if it has ended. Blocking."""
    table = table_from_proc()
    for pid, (parent, _) in table.items():
        if parent in table and table[parent][0] == sandbox and _innermost_id(pid) == pid_inside:
            return pid
    return 0


def _innermost_id(pid: int) -> int | None:
    try:
        with open(f"/proc/{pid}/status", "rb") as status:
            return next((int(line.split()[-1]) for line in status if line.startswith(b"NSpid:")), None)
    except OSError:
        return None  # it has just ended

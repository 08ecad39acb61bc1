"""A script that ends what we started, however we end: it waits for end-of-file on a descriptor that only we hold.

`watchdog.py parent FD` starts a program and ends it and all its descendants. On Linux it is their subreaper, so none
can get away. macOS has no subreaper: there it finds the program's session, whatever still descends from that when the
ending begins, and their sessions. A daemon that detached earlier escapes. The macOS path has not been run on macOS.

`watchdog.py enclosed FD` does the same as the first process of a sandbox, with which all the others end. Nothing in
there can signal it to death or trace it. `watchdog.py terminal FD` also gives the program its stdin as its terminal.

`watchdog.py session ID` ends the members of a terminal session at once. A program that left the session is spared.

It runs with `-I -S` in a session of its own, and imports little, because one stays in memory for each agent.
"""

import marshal
import os
import select
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal  # `signal` only adds enums, whose imports take a megabyte

LINUX = sys.platform == "linux"
# Everything must be gone 3 s after signoff is told to end, and an orderly end gives the agent its own grace first.
_PROGRAM_ALONE_SECONDS = 1.0
_TERM_SECONDS = 1.5
_HANG_UP_SECONDS = 0.7
_GIVE_UP_SECONDS = 5.0
_PR_SET_PDEATHSIG = 1
_PR_SET_DUMPABLE = 4
_PR_SET_CHILD_SUBREAPER = 36
_KEYCTL = {"x86_64": 250, "aarch64": 219, "riscv64": 219, "ppc64le": 271, "s390x": 280}
_KEYCTL_JOIN_SESSION_KEYRING = 1

Table = dict[int, tuple[int, int]]
"""The parent and the session of each living process."""


def table_from_proc() -> Table:
    table = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb") as file:
                fields = file.read().rpartition(b")")[2].split()
        except OSError:
            continue  # it has just ended
        # A process whose first thread has ended reads as a zombie while its other threads run.
        if fields and (fields[0] != b"Z" or int(fields[17]) > 1):
            table[int(name)] = int(fields[1]), int(fields[3])
    return table


def table_from_ps() -> Table:
    table = {}
    with os.popen("/bin/ps -A -o pid= -o ppid= -o stat=") as listing:
        for pid, parent, state in map(str.split, listing):
            try:
                if not state.startswith("Z"):
                    table[int(pid)] = int(parent), os.getsid(int(pid))
            except OSError:
                continue
    return table


read_table = table_from_proc if LINUX else table_from_ps


def send(pids: set[int], *signals: int) -> None:
    for pid in pids:
        try:
            for number in signals:
                os.kill(pid, number)
        except (ProcessLookupError, PermissionError):
            continue


def restore_signals() -> None:
    """Ignored and blocked signals survive an exec, and Python itself ignores SIGPIPE."""
    for number in range(1, 32):
        if number not in (signal.SIGKILL, signal.SIGSTOP):
            signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())


def end_session(session: int) -> None:
    began = time.monotonic()
    told: set[int] = set()
    while (elapsed := time.monotonic() - began) < _GIVE_UP_SECONDS:
        members = {pid for pid, (_, its_session) in read_table().items() if its_session == session}
        if not members:
            return
        if elapsed > _HANG_UP_SECONDS:
            send(members, signal.SIGKILL)
        else:
            send(members - told, signal.SIGHUP, signal.SIGTERM, signal.SIGCONT)
            told |= members
        time.sleep(0.02)


def _prctl(option: int, value: int) -> None:
    if LINUX:
        import ctypes

        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def enclose(control: int) -> None:
    """Lets go of what came in from outside: descriptors, each a way out, and the user's session keyring."""
    import ctypes

    os.closerange(3, control)
    os.closerange(control + 1, max(map(int, os.listdir("/proc/self/fd"))) + 1)
    _prctl(_PR_SET_DUMPABLE, 0)
    if keyctl := _KEYCTL.get(os.uname().machine):
        ctypes.CDLL(None).syscall(*map(ctypes.c_long, (keyctl, _KEYCTL_JOIN_SESSION_KEYRING, 0)))


class Parent:
    """Reports `started PID` or `failed ERRNO`, and later `exited STATUS`, a line each."""

    def __init__(self, control: int, *, on_terminal: bool = False) -> None:
        self._control = control
        self._on_terminal = on_terminal
        self._program = 0
        self._running = False
        self._sessions: set[int] = set()

    def run(self) -> None:
        os.set_inheritable(self._control, False)
        with open(self._control, "rb", closefd=False) as control:
            argv, environment = marshal.load(control)
        woken, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            signal.signal(number, lambda *_: None)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        _prctl(_PR_SET_CHILD_SUBREAPER, 1)
        self._start(argv, environment)
        # poll, since the descriptor's number can be too high for select.
        sources = select.poll()
        sources.register(self._control, select.POLLIN)
        sources.register(woken, select.POLLIN)
        while self._running:
            if self._control in dict(sources.poll()) or set(os.read(woken, 4096)) != {signal.SIGCHLD}:
                break
            self._reap()
        self._end_all()

    def _start(self, argv: list[str], environment: dict[str, str]) -> None:
        failure, report_failure = os.pipe()
        self._program = os.fork()
        if self._program == 0:
            try:
                if self._on_terminal:
                    os.login_tty(0)
                else:
                    os.setsid()
                restore_signals()
                _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
                os.execve(argv[0], argv, environment)
            except OSError as error:
                os.write(report_failure, b"%d" % (error.errno or 0))
            finally:
                os._exit(127)
        os.close(report_failure)
        errno = os.read(failure, 16)
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):
            os.dup2(nowhere, stream)
        self._running = True
        self._sessions.add(self._program)
        self._report(b"failed %s" % errno if errno else b"started %d" % self._program)

    def _report(self, line: bytes) -> None:
        try:
            os.write(self._control, line + b"\n")
        except OSError:
            return  # signoff is gone, and the work goes on without it

    def _reap(self) -> None:
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._program:
                    self._running = False
                    self._report(b"exited %d" % os.waitstatus_to_exitcode(ended[1]))
        except ChildProcessError:
            return

    def _family(self) -> set[int]:
        table = read_table()
        adopter = {os.getpid()} if LINUX else set()
        family: set[int] = set()
        while found := {
            pid
            for pid, (parent, session) in table.items()
            if pid not in family and (parent in family or parent in adopter or session in self._sessions)
        }:
            family |= found
            self._sessions.update(table[pid][1] for pid in found)
        return family

    def _end_all(self) -> None:
        """The program gets a head start, to clean up after itself."""
        began = time.monotonic()
        told: set[int] = set()
        empty_looks = 0  # one look can miss a process that forks and exits while the table is read
        while empty_looks < 2 and (elapsed := time.monotonic() - began) < _GIVE_UP_SECONDS:
            family = self._family()
            self._reap()
            empty_looks = 0 if family else empty_looks + 1
            if elapsed > _TERM_SECONDS:
                send(family, signal.SIGKILL)
            else:
                due = {self._program} if self._running and elapsed < _PROGRAM_ALONE_SECONDS else family
                send(due - told, signal.SIGTERM, signal.SIGCONT)
                told |= due
            time.sleep(0.02 if family else 0)


if __name__ == "__main__":
    role, number = sys.argv[1], int(sys.argv[2])
    if role == "session":
        end_session(number)
    else:
        if role != "parent":
            enclose(number)
        Parent(number, on_terminal=role == "terminal").run()

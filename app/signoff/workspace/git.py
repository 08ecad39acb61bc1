"""Runs git with none of the user's variables, config or hooks. It ends when it is cancelled, and when we die.

Whenever it is pointed at a sandbox's copy, it is confined.
"""

import os
import select
import shutil
import stat
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO

from signoff.boundary.copies import top_of
from signoff.core.failure import FailureKind, SignoffError
from signoff.core.redaction import redact
from signoff.core.value import Value, field, replace
from signoff.processes.process_group import ProcessGroup
from signoff.workspace.confined_git import GitStart, confined

OUTPUT_LIMIT = 48 * 1024 * 1024
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.attributesFile": os.devnull,
    "gc.auto": "0",
    "maintenance.auto": "false",
    "protocol.allow": "never",
}
_VARIABLES = {
    "LC_ALL": "C",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    # Or glibc hands zlib's buffers back to the kernel after each object, which is a third of the time for small ones.
    "MALLOC_TRIM_THRESHOLD_": str(4 << 20),
}

Feed = bytes | Iterator[bytes]
"""Pieces are made as git takes them, so they are only for a command that writes nothing meanwhile."""


class Git(Value):
    """Blocking."""

    processes: ProcessGroup
    directory: Path
    variables: Mapping[str, str] = field(default_factory=dict)
    settings: Mapping[str, str] = field(default_factory=dict)
    seconds: float = 120
    """The time that one call may take."""

    def having(self, **variables: Path | str) -> "Git":
        return replace(self, variables={**self.variables, **{name: str(value) for name, value in variables.items()}})

    def setting(self, settings: Mapping[str, str]) -> "Git":
        return replace(self, settings={**self.settings, **settings})

    def at(self, directory: Path) -> "Git":
        return replace(self, directory=directory).having(GIT_WORK_TREE=directory)

    def run(self, *arguments: str, feed: Feed = b"", accept: tuple[int, ...] = (0,)) -> bytes:
        with self.started(*arguments, feed=feed, accept=accept) as finish:
            return finish()

    def line(self, *arguments: str, feed: bytes = b"", accept: tuple[int, ...] = (0,)) -> str:
        return os.fsdecode(self.run(*arguments, feed=feed, accept=accept)).removesuffix("\n")

    @contextmanager
    def started(
        self, *arguments: str, feed: Feed = b"", accept: tuple[int, ...] = (0,)
    ) -> Iterator[Callable[[], bytes]]:
        """Lets git work meanwhile. What it yields waits for the output."""
        what = f"git {arguments[0]} failed"
        # Files, not pipes, so that there is only one stream to wait on.
        source = _scratch(feed) if isinstance(feed, bytes) else nullcontext(subprocess.PIPE)
        with source as given, _scratch() as errors, self.process(arguments, given, errors) as process:
            if process.stdin and not isinstance(feed, bytes):
                with suppress(BrokenPipeError), process.stdin:  # git's status then says why
                    process.stdin.writelines(feed)

            def finish() -> bytes:
                output = _read_all(process, what, self.seconds)
                if (status := process.wait()) not in accept:
                    errors.seek(max(0, errors.seek(0, os.SEEK_END) - 2000))
                    said = redact(errors.read().decode(errors="replace")).strip()
                    raise SignoffError(what, said or f"It ended with status {status}.")
                return output

            yield finish

    @contextmanager
    def process(
        self, arguments: Sequence[str], stdin: IO[bytes] | int, stderr: IO[bytes] | int
    ) -> Iterator[subprocess.Popen[bytes]]:
        start = GitStart([_program()], self.directory, self.variables, self.settings)
        places = (str(self.directory), self.variables.get("GIT_WORK_TREE", ""), self.variables.get("GIT_DIR", ""))
        if top := next(filter(None, map(top_of, places)), None):
            start = confined(start, top)
        settings = (word for item in {**_SETTINGS, **start.settings}.items() for word in ("-c", "=".join(item)))
        # With no HOME, git finds no config of the user's.
        environment = {"PATH": _search_path(), **_VARIABLES, **start.variables}
        try:
            with self.processes.joined() as group_id:
                process = subprocess.Popen(
                    [*start.command, *settings, *arguments],
                    cwd=start.directory,
                    env=environment,
                    stdin=stdin,
                    stdout=subprocess.PIPE,
                    stderr=stderr,
                    process_group=group_id,
                )
        except OSError as error:
            raise SignoffError("git could not be started", str(error)) from error
        with process:
            try:
                yield process
            finally:
                process.terminate()


@contextmanager
def _scratch(data: bytes = b"") -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        yield file


def _search_path() -> str:
    """Without relative entries, which would run a `git` that the project brought along."""
    return os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))


def _program() -> str:
    if found := shutil.which("git", path=_search_path()):
        return found
    raise SignoffError("git was not found", "It is not on PATH.", "Install git.", FailureKind.NOT_INSTALLED)


def _read_all(process: subprocess.Popen[bytes], what: str, seconds: float) -> bytes:
    assert process.stdout
    deadline, output = time.monotonic() + seconds, bytearray()
    poll = select.poll()
    poll.register(process.stdout, select.POLLIN)
    while poll.poll(max(0, deadline - time.monotonic()) * 1000):
        if not (chunk := os.read(process.stdout.fileno(), 1 << 16)):
            return bytes(output)
        output += chunk
        if len(output) > OUTPUT_LIMIT:
            raise SignoffError(what, "The folder holds too many files.")
    raise SignoffError(what, f"It did not finish within {seconds:g} s.", kind=FailureKind.TIMEOUT)


def git_mode(mode: int) -> int:
    """Of a file's permissions, git keeps only whether its owner may run it."""
    return stat.S_IFLNK if stat.S_ISLNK(mode) else stat.S_IFREG | (0o755 if mode & stat.S_IXUSR else 0o644)


def nul_joined(items: Iterable[str]) -> bytes:
    return os.fsencode("".join(item + "\0" for item in items))


def nul_split(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]

"""Puts the bytes of files into a copy's store."""

import hashlib
import os
import stat
import subprocess
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from signoff.core.failure import SignoffError
from signoff.workspace.checkpoints.objects import blob_id
from signoff.workspace.copies import inside
from signoff.workspace.disk import Unreadable
from signoff.workspace.git import Git

_CHUNK = 1 << 22


class BlobWriter:
    """We read each file, not git, which would follow a link that took a folder's place just before."""

    def __init__(self, git: Git, cleanup: ExitStack) -> None:
        self._git = git
        self._cleanup = cleanup
        self._importer: subprocess.Popen[bytes] | None = None
        self._errors = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self.bytes_read = 0

    def entry(self, root: Path, name: str, known: str = "") -> str | None:
        """Its mode and its blob, as git lists them; None if it is gone. `known` is an entry that the store has."""
        if self._git.processes.is_cancelled:
            raise SignoffError("git was cancelled")
        file = inside.open_file(root, name)
        if file is None:
            return None
        if isinstance(file, bytes):
            return f"120000 {self._small(file, known)}"
        with file:
            status = os.fstat(file.fileno())
            self.bytes_read += status.st_size
            try:
                blob = (
                    self._small(file.read(status.st_size), known)
                    if status.st_size < _CHUNK
                    else self._large(file, status.st_size, known)
                )
            except BrokenPipeError:
                raise self._failure() from None
            except OSError as error:
                raise Unreadable(inside.unreadable(error)) from error
        return f"{'100755' if status.st_mode & stat.S_IXUSR else '100644'} {blob}"

    def finish(self) -> None:
        if self._importer:
            self._importer.communicate()
            if self._importer.returncode:
                raise self._failure()

    def _small(self, data: bytes, known: str) -> str:
        blob = blob_id(data)
        if not known.endswith(blob):
            self._stream().write(b"blob\ndata %d\n%b\n" % (len(data), data))
        return blob

    def _large(self, file: IO[bytes], size: int, known: str) -> str:
        if known and known.endswith(blob := _pass_on(file, size, None)):
            return blob
        self._stream().write(b"blob\ndata %d\n" % size)
        return _pass_on(file, size, self._stream())

    def _stream(self) -> IO[bytes]:
        if self._importer is None:
            git = self._git.setting({"core.bigFileThreshold": str(_CHUNK)})
            importer = git.process(("fast-import", "--quiet", "--depth=0"), subprocess.PIPE, self._errors)
            self._importer = self._cleanup.enter_context(importer)
        assert self._importer.stdin
        return self._importer.stdin

    def _failure(self) -> SignoffError:
        self._errors.seek(0)
        return SignoffError("The files could not be saved", self._errors.read(2000).decode(errors="replace").strip())


@contextmanager
def blob_writer(git: Git) -> Iterator[BlobWriter]:
    with ExitStack() as cleanup:
        writer = BlobWriter(git, cleanup)
        yield writer
        writer.finish()


def _pass_on(file: IO[bytes], size: int, stream: IO[bytes] | None) -> str:
    digest, left = hashlib.sha1(b"blob %d\0" % size, usedforsecurity=False), size
    file.seek(0)
    while left:
        if not (chunk := file.read(min(left, _CHUNK))):
            raise SignoffError("A large file shrank while it was read", remedy="Try again.")
        digest.update(chunk)
        left -= len(chunk)
        if stream:
            stream.write(chunk)
    return digest.hexdigest()


def take_over(git: Git, blobs: Collection[str], sources: Sequence[Path]) -> set[str]:
    """Copies the blobs that these object folders have, which spares compressing them again. Returns the others."""
    if not sources or not blobs:
        return set(blobs)
    git = git.having(GIT_ALTERNATE_OBJECT_DIRECTORIES=":".join(map(quoted, sources)))
    answers = git.line("cat-file", "--batch-check=%(objectname)", "--buffer", feed="\n".join(blobs).encode()).split(
        "\n"
    )
    present = [answer for answer in answers if not answer.endswith(" missing")]
    pack = Path(git.variables["GIT_DIR"], "objects", "pack", "pack")
    # Loose objects are read one by one, so two gits share the work.
    halves = ["\n".join([*half, ""]).encode() for half in (present[::2], present[1::2]) if half]
    with ExitStack() as running:
        packers = [git.started("pack-objects", "--quiet", "--window=0", str(pack), feed=half) for half in halves]
        for finish in list(map(running.enter_context, packers)):
            finish()
    return set(blobs).difference(present)


def quoted(folder: Path) -> str:
    """As git reads a path in a list of object folders."""
    return '"' + str(folder).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'

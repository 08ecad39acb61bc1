"""One project's git object store in the data folder. It holds blobs alone: the ledger and the indexes name them."""

import hashlib
import os
import shutil
import stat
import subprocess
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from signoff.core.failure import FailureKind, SignoffError
from signoff.processes.locks import try_lock
from signoff.workspace import disk
from signoff.workspace.checkpoints.steps import Version
from signoff.workspace.disk import Content
from signoff.workspace.git import Git, Lifeline
from signoff.workspace.listing import private_git

_LOCK_SECONDS = 300


def store_name(directory: Path) -> str:
    return hashlib.sha256(os.fsencode(directory)).hexdigest()[:20]


def _loose(data: bytes) -> bytes:
    return b"blob %d\0%b" % (len(data), data)


def version_of(content: Content) -> Version:
    return Version(hashlib.sha1(_loose(content.data), usedforsecurity=False).hexdigest(), content.mode)


class ObjectStore:
    """Use it only inside `held`, which keeps other sessions and pruning out."""

    def __init__(self, home: Path, name: str, lifeline: Lifeline) -> None:
        self.name = name
        self.folder = home / "stores" / name
        self._lock_file = home / "locks" / name
        self._lifeline = lifeline
        self._cleanup = ExitStack()
        self._reader: subprocess.Popen[bytes] | None = None

    @contextmanager
    def held(self, seconds: float = _LOCK_SECONDS) -> Iterator[None]:
        deadline = time.monotonic() + seconds
        while (lock := try_lock(self._lock_file)) is None:
            if self._lifeline.is_cut or time.monotonic() >= deadline:
                raise SignoffError("The checkpoints are busy", "Another session holds them.", kind=FailureKind.TIMEOUT)
            time.sleep(0.02)
        with self._cleanup:
            self._cleanup.callback(lock.release)
            self._reader = None
            yield

    def git(self, directory: Path | None = None, ignore_file: Path = Path(os.devnull)) -> Git:
        return private_git(self._lifeline, self.folder, directory or self.folder, ignore_file)

    def load(self, version: Version | None) -> Content | None:
        if version is None:
            return None
        if self._reader is None:
            reader = self.git().process(("cat-file", "--batch"), subprocess.PIPE, subprocess.DEVNULL)
            self._reader = self._cleanup.enter_context(reader)
        assert self._reader.stdin and self._reader.stdout
        with suppress(BrokenPipeError):
            os.write(self._reader.stdin.fileno(), f"{version.blob}\n".encode())
        match self._reader.stdout.readline().split():
            case [_, b"blob", size] if len(data := self._reader.stdout.read(int(size) + 1)) > int(size):
                return Content(data[:-1], version.mode)
        raise SignoffError("A saved file is missing or damaged", f"It was in {self.folder}.", "No file was changed.")

    def save(self, content: Content | None) -> Version | None:
        if content is None:
            return None
        version = version_of(content)
        path = self.folder / "objects" / version.blob[:2] / version.blob[2:]
        if not path.exists():
            disk.write(path, zlib.compress(_loose(content.data), 1), stat.S_IFREG | 0o400)
        return version

    def mark_used(self) -> None:
        os.utime(self.folder / "HEAD")

    def last_used(self) -> float:
        status = disk.status_of(self.folder / "HEAD")
        return status.st_mtime if status else 0

    def size(self) -> int:
        files = (disk.status_of(f"{folder}/{name}") for folder, _, names in os.walk(self.folder) for name in names)
        return sum(max(status.st_size, status.st_blocks * 512) for status in files if status)

    def keep_only(self, blobs: Iterable[str]) -> None:
        """Packs these and whatever an index names, and deletes the rest."""
        git, objects, wanted = self.git(), self.folder / "objects", set(blobs)
        for index in self.folder.glob("*.index"):
            listing = git.having(GIT_INDEX_FILE=index).run("ls-files", "--stage", "-z")
            wanted.update(entry[7:47].decode() for entry in listing.split(b"\0")[:-1])
        (objects / "pack").mkdir(exist_ok=True)
        feed = "".join(blob + "\n" for blob in wanted).encode()
        pack = git.line("pack-objects", "--quiet", "--window=0", str(objects / "pack" / "pack"), feed=feed)
        for old in (objects / "pack").iterdir():
            if old.stem != f"pack-{pack}":
                old.unlink()
        for loose in objects.glob("??"):
            shutil.rmtree(loose)

"""One project's git object store in the data folder. It holds blobs alone: the ledger and the indexes name them."""

import hashlib
import os
import shutil
import stat
import subprocess
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from signoff.core.failure import FailureKind, SignoffError
from signoff.processes.locks import holder_of, try_lock
from signoff.processes.process_group import ProcessGroup
from signoff.workspace import disk
from signoff.workspace.checkpoints import integrity
from signoff.workspace.checkpoints.steps import FileVersion
from signoff.workspace.disk import Content
from signoff.workspace.git import Git
from signoff.workspace.listing import private_git

LOCK_SECONDS = 30
_CHECKED = "checked"
_LIST_ALL = "cat-file", "--batch-all-objects", "--batch-check=%(objectname)"
# What was written this long before a check may have been only in memory then.
_UNSYNCED_SECONDS = 300


def store_name(directory: Path) -> str:
    return hashlib.sha256(os.fsencode(directory)).hexdigest()[:20]


def _loose(data: bytes) -> bytes:
    return b"blob %d\0%b" % (len(data), data)


def blob_id(data: bytes) -> str:
    digest = hashlib.sha1(b"blob %d\0" % len(data), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


def version_of(content: Content) -> FileVersion:
    return FileVersion(blob_id(content.data), content.mode)


class ObjectStore:
    """Use it only inside `held`, which keeps other sessions and pruning out."""

    def __init__(self, home: Path, name: str, processes: ProcessGroup) -> None:
        self.name = name
        self.folder = home / "stores" / name
        self._lock_file = home / "locks" / name
        self._processes = processes
        self._cleanup = ExitStack()
        self._reader: subprocess.Popen[bytes] | None = None
        self.is_distrusted = False
        """A blob could not be read, so an index may name others that are lost."""

    @contextmanager
    def held(self, seconds: float | None = None, keep_waiting: Callable[[float], bool] | None = None) -> Iterator[None]:
        """`keep_waiting` is asked again and again, with the seconds that the wait has lasted."""
        started, limit = time.monotonic(), LOCK_SECONDS if seconds is None else seconds
        while (lock := try_lock(self._lock_file)) is None:
            waited = time.monotonic() - started
            if self._processes.is_cancelled or waited >= limit or (keep_waiting and not keep_waiting(waited)):
                why, remedy = f"Another session holds them ({self.holder}).", "If it is suspended, resume or end it."
                raise SignoffError("The checkpoints are busy", why, remedy, FailureKind.TIMEOUT)
            time.sleep(0.02)
        with self._cleanup:
            self._cleanup.callback(lock.release)
            self._reader = None
            yield

    @property
    def holder(self) -> str:
        return holder_of(self._lock_file)

    def git(self, directory: Path | None = None, ignore_file: Path = Path(os.devnull)) -> Git:
        return private_git(self._processes, self.folder, directory or self.folder, ignore_file)

    def load(self, version: FileVersion | None) -> Content | None:
        if version is None:
            return None
        if self._reader is None:
            reader = self.git().process(("cat-file", "--batch"), subprocess.PIPE, subprocess.DEVNULL)
            self._reader = self._cleanup.enter_context(reader)
        assert self._reader.stdin and self._reader.stdout
        with suppress(BrokenPipeError):
            os.write(self._reader.stdin.fileno(), f"{version.blob}\n".encode())
        answer = self._reader.stdout
        match answer.readline().split():
            case [_, b"blob", size] if len(data := answer.read(int(size))) == int(size) and answer.read(1):
                return Content(data, version.mode)
        self.distrust()
        raise SignoffError("A saved file is missing or damaged", f"It was in {self.folder}.", "No file was changed.")

    def save(self, content: Content | None) -> FileVersion | None:
        if content is None:
            return None
        version = version_of(content)
        path = self.folder / "objects" / version.blob[:2] / version.blob[2:]
        if not integrity.is_whole(path):
            disk.write(path, zlib.compress(_loose(content.data), 1), stat.S_IFREG | 0o400)
        return version

    def distrust(self) -> None:
        """The next `heal` reads every object."""
        self.is_distrusted = True
        (self.folder / _CHECKED).unlink(missing_ok=True)

    def heal(self) -> int:
        """Removes what is damaged, so that it is saved again, and returns the number of those files."""
        if not all(_size(self.folder / name) for name in ("HEAD", "info/attributes")):
            (self.folder / "HEAD").unlink(missing_ok=True)
        git, checked = self.git(), disk.status_of(self.folder / _CHECKED)  # `git` writes those two again
        damaged = integrity.damaged_files(self.folder, checked.st_mtime - _UNSYNCED_SECONDS if checked else 0)
        for path in damaged:
            path.unlink(missing_ok=True)
        (self.folder / _CHECKED).touch()
        if (seed := self.folder / "seed.index").exists():
            try:
                with git.started(*_LIST_ALL) as present:
                    is_sound = _named_in(seed, git) <= set(present().decode().split())
            except SignoffError:
                is_sound = False
            if not is_sound:
                seed.unlink()
        return len(damaged)

    def missing(self, blobs: set[str]) -> set[str]:
        return blobs - _present(self.git()) if blobs and (self.folder / "objects").exists() else blobs

    def take_objects_of(self, other: "ObjectStore") -> None:
        other.heal()
        self.heal()
        for source in sorted(other.folder.glob("objects/*/*"), reverse=True):  # a pack before its index
            if not (target := self.folder / source.relative_to(other.folder)).exists():
                target.parent.mkdir(exist_ok=True)
                try:
                    os.link(source, target)
                except OSError:  # a file system without hard links
                    os.replace(shutil.copy(source, self.folder / "arriving"), target)
        self.mark_used()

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
        self.heal()
        git, objects, wanted = self.git(), self.folder / "objects", set(blobs)
        for index in filter(_size, self.folder.glob("*.index")):
            wanted |= _named_in(index, git)
        wanted &= _present(git)
        (objects / "pack").mkdir(exist_ok=True)
        feed = "".join(blob + "\n" for blob in wanted).encode()
        pack = git.line("pack-objects", "--quiet", "--window=0", str(objects / "pack" / "pack"), feed=feed)
        for old in (objects / "pack").iterdir():
            if old.stem != f"pack-{pack}":
                old.unlink()
        for loose in objects.glob("??"):
            shutil.rmtree(loose)


def _size(path: Path) -> int:
    status = disk.status_of(path)
    return status.st_size if status else 0


def _named_in(index: Path, git: Git) -> set[str]:
    listing = git.having(GIT_INDEX_FILE=index).run("ls-files", "--stage", "-z")
    return {entry[7:47].decode() for entry in listing.split(b"\0")[:-1]}


def _present(git: Git) -> set[str]:
    return set(git.line(*_LIST_ALL).split())

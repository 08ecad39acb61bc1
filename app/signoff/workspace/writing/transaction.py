"""The one way in which signoff changes the user's files. Blocking.

Nothing is replaced or removed before it is in an archive. All files change or none does: the plan is recorded first,
and `recover` rolls back whatever a killed process left.
"""

import json
import os
import secrets
import time
from collections.abc import Callable, Generator, Iterator, Sequence, Set
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from signoff.core.failure import Failure, SignoffError
from signoff.core.value import Value
from signoff.processes.locks import try_lock
from signoff.workspace import disk
from signoff.workspace.disk import Content
from signoff.workspace.writing import archive, pending
from signoff.workspace.writing.archive import Archive
from signoff.workspace.writing.swaps import Pieces, Swap, fingerprint_at, folder_obstacle, obstacle

_FORMAT = 1
_NAMES_SHOWN = 20


class Change(Value):
    path: Path
    """Absolute, with no link among its folders."""
    before: str
    """The `fingerprint` of what must be there."""
    content: Callable[[], Content | Pieces] | None
    """None removes the file. A function, so that only one file is in memory at a time."""
    is_masked: bool = False
    """The umask applies to the content's mode, as for any new file."""
    keeps_links: bool = True
    """The file's other hard links change with it."""


class Writer(Value):
    data: Path
    root: Path
    """The project, with its links followed. It is made again if it is gone."""
    session: str

    def write(
        self,
        title: str,
        changes: Sequence[Change],
        confirm: Callable[[str], None] | None = None,
        *,
        removes_empty_folders: bool = False,
    ) -> None:
        """Changes every file, or raises. `title` names the act to the user: "undo".

        `confirm` gets the transaction's name once all files are written, for the caller to store with its own account
        of the change. That is then the moment of commit: see `recover`.
        """
        name = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(4)}"
        targets = {change.path for change in changes}
        swaps = [
            Swap(change.path, self._anchor(change.path, targets) / f".signoff-{name[-8:]}-{number}", change.before)
            for number, change in enumerate(changes)
        ]
        removed = {change.path for change in changes if change.content is None}
        for change in changes:
            if why := (change.content and obstacle(change.path, removed)) or folder_obstacle(change.path, self.root):
                raise SignoffError(f"Could not write {_shown(change.path, self.root)}", why, "No file was changed.")
        saved = Archive(archive.folder_of(self.data, self.session) / f"{name}.tar", self.root)
        transaction = _Transaction(pending.folder(self.data) / name, title, self.root, saved, swaps)
        transaction.made_root, transaction.removes_empty_folders = not self.root.exists(), removes_empty_folders
        try:
            self.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise SignoffError(f"Could not write {self.data}", disk.cause_of(error), "No file was changed.") from error
        with _claimed(transaction.stem):
            transaction.run(changes, confirm)

    def recover(self, is_confirmed: Callable[[str], bool]) -> Iterator[str]:
        """Ends the transactions cut short in this project, above it or inside it, and says what became of each."""
        with closing(_interrupted(self.data)) as transactions:
            for transaction in transactions:
                if transaction.has_lost_root:
                    if new := next(filter(transaction.has_files_in, (self.root, *self.root.parents)), None):
                        transaction.move(transaction.root, new)
                    elif not transaction.made_root:
                        continue  # the record is kept for the folder's new place
                if transaction.root.is_relative_to(self.root) or self.root.is_relative_to(transaction.root):
                    yield transaction.recover(is_confirmed)

    def _anchor(self, path: Path, targets: Set[Path]) -> Path:
        """The nearest folder that the transaction neither makes nor replaces."""
        anchor = Path(path.anchor)
        for folder in reversed(path.parents):
            if folder in targets or not (folder.is_dir() or self.root.is_relative_to(folder)):
                break
            anchor = folder
        return anchor


def follow_project(data: Path, old: Path, new: Path) -> None:
    """What was cut short in `old` is recovered in `new` from now on. Safe to repeat."""
    with closing(_interrupted(data)) as transactions:
        for transaction in transactions:
            if any(swap.path.is_relative_to(old) for swap in transaction.swaps):
                transaction.move(old, new)


def unfinished(data: Path) -> Iterator[Failure]:
    for transaction in _interrupted(data):
        why = "Only some of its files may have changed, and files named .signoff-* may be left."
        remedy = "Start signoff in that folder, which finishes it or rolls it back."
        if transaction.has_lost_root:
            remedy = (
                "That folder is gone. If it was renamed: signoff --resume "
                f"{transaction.saved.path.parent.name} NEW_FOLDER. If it was deleted, delete {transaction.stem}.*"
            )
        yield Failure(f"An interrupted {transaction.title} in {transaction.root} is unfinished", why, remedy)


def is_unfinished(data: Path, path: Path) -> bool:
    """Whether a transaction that writes `path` is on record, even if another process is at work on it."""
    for record in pending.records(data):
        with suppress(FileNotFoundError):  # it has ended meanwhile
            if json.dumps(str(path)).encode() in record.read_bytes():
                return True
    return False


def _interrupted(data: Path) -> Generator["_Transaction", None, None]:
    """Each is claimed until the next is asked for."""
    for record in pending.records(data):
        with _claimed(record.with_suffix("")) as is_free:
            if is_free and (transaction := _read(record)):
                yield transaction


@dataclass(slots=True)
class _Transaction:
    stem: Path
    title: str
    root: Path
    saved: Archive
    swaps: list[Swap]
    made_root: bool = False
    removes_empty_folders: bool = False

    @property
    def record(self) -> Path:
        """A line of JSON before any draft is made, and another before any file changes."""
        return self.stem.with_suffix(pending.OPEN)

    @property
    def committed(self) -> Path:
        return self.stem.with_suffix(pending.COMMITTED)

    @property
    def progress(self) -> Path:
        """Its length counts the swaps begun, which takes no room on a full disk."""
        return self.stem.with_suffix(".progress")

    @property
    def has_lost_root(self) -> bool:
        return not self.root.is_dir() or disk.followed(self.root) != self.root

    def has_files_in(self, folder: Path) -> bool:
        """Their names are random, so they show where the project went. An inode would not: it is used again."""
        own = (path for swap in self.swaps for path in (swap.draft, swap.old) if path.is_relative_to(self.root))
        return any(os.path.lexists(folder / path.relative_to(self.root)) for path in own)

    def move(self, old: Path, new: Path) -> None:
        def moved(path: Path) -> Path:
            return new / path.relative_to(old) if path.is_relative_to(old) else path

        self.root, self.made_root = moved(self.root), False
        self.saved = Archive(self.saved.path, self.root)
        for swap in self.swaps:
            swap.path, swap.stem = moved(swap.path), moved(swap.stem)
        record = self.committed if self.committed.exists() else self.record
        os.truncate(record, record.read_bytes().rfind(b"\n") + 1)  # a line that was cut short would spoil the next
        _append(record, self._fields())

    def run(self, changes: Sequence[Change], confirm: Callable[[str], None] | None) -> None:
        try:
            self._prepare(changes)
            for number, swap in enumerate(self.swaps):
                with self._naming(swap.path):
                    os.truncate(self.progress, number + 1)
                    swap.make()
            with self._naming(self.record):
                if confirm:
                    confirm(self.stem.name)
                else:
                    os.rename(self.record, self.committed)
        except Exception as error:
            outcome = self._after_failure()
            if isinstance(error, SignoffError):
                raise SignoffError(error.failure.what, error.failure.why, outcome, error.failure.kind) from error
            raise
        with suppress(OSError):  # the change stands, and `recover` clears up
            self._finish()

    def recover(self, is_confirmed: Callable[[str], bool]) -> str:
        what = f"An interrupted {self.title} in {self.root}"
        try:
            if self.committed.exists() or (self._begun() == len(self.swaps) and is_confirmed(self.stem.name)):
                self._finish()
                return f"{what} was finished."
            left = self._roll_back()
        except OSError as error:
            remedy = f"Put that right, and it is tried again. The files as they were are in {self.saved.path}."
            raise SignoffError(f"{what} could not be cleared up", str(error), remedy) from error
        return f"{what} was rolled back. {left or 'The files are as they were before it.'}"

    def _prepare(self, changes: Sequence[Change]) -> None:
        """All that takes room on the disk."""
        with self._naming(self.record):
            self.progress.touch()
            _append(self.record, self._fields())
            disk.sync_folder(self.stem.parent)
        overwritten: dict[tuple[int, int], str] = {}
        twins = []
        for swap, change in zip(self.swaps, changes, strict=True):
            with self._naming(swap.path):
                if fingerprint_at(swap.path) != swap.before:
                    raise SignoffError(f"Could not write {_shown(swap.path, self.root)}", "it changed just now")
                if change.content:
                    swap.prepare(change.content(), is_masked=change.is_masked, keeps_links=change.keeps_links)
                if swap.is_in_place:
                    status = swap.path.stat()
                    if (written := overwritten.get((status.st_dev, status.st_ino))) is None:
                        overwritten[status.st_dev, status.st_ino] = swap.after
                    elif written == swap.after:  # another name of a file that is overwritten already
                        swap.clear()
                        twins.append(swap)
                    else:
                        swap.is_in_place = False
        with self._naming(self.saved.path):
            if replaced := [swap.path for swap in self.swaps if swap.before]:
                self.saved.save(replaced)
        # Removals clear the way. Overwrites come last, since they also change a file's other names.
        needless = {swap.path for swap in twins}
        self.swaps = [swap for swap in self.swaps if swap.path not in needless]
        self.swaps.sort(key=lambda swap: (bool(swap.after), swap.is_in_place))
        with self._naming(self.record):
            _append(self.record, {"swaps": self._described()})

    def _fields(self) -> dict[str, object]:
        return {
            "format": _FORMAT,
            "title": self.title,
            "root": str(self.root),
            "archive": str(self.saved.path.relative_to(self.stem.parent.parent)),
            "made_root": self.made_root,
            "removes_empty_folders": self.removes_empty_folders,
            "swaps": self._described(),
        }

    def _described(self) -> list[dict[str, object]]:
        return [
            {
                "path": str(swap.path),
                "stem": str(swap.stem),
                "before": swap.before,
                "after": swap.after,
                "is_in_place": swap.is_in_place,
            }
            for swap in self.swaps
        ]

    def _begun(self) -> int:
        return self.progress.stat().st_size if self.progress.exists() else 0

    def _after_failure(self) -> str:
        try:
            return self._roll_back() or "No file was changed."
        except OSError as error:
            return (
                f"Some files may not be back as they were ({disk.cause_of(error)}). That is tried again before the "
                f"next turn or undo, and at the next start. Their earlier versions are in {self.saved.path}."
            )

    def _roll_back(self) -> str:
        """Says which files were left because someone else has changed them."""
        begun = self._begun()
        # A power cut can lose the count, but not an old version that the rename over it came after.
        reached = [
            swap
            for number, swap in enumerate(self.swaps)
            if number < begun or (not begun and os.path.lexists(swap.old))
        ]
        left = [_shown(swap.path, self.root) for swap in reversed(reached) if not swap.take_back(self.saved.load)]
        if begun and not left:
            os.truncate(self.progress, 0)
        for swap in self.swaps:
            swap.clear()
        if self.made_root:
            disk.remove_empty_folders(self.root, self.root.parent)
        if not left and self.saved.path.exists():
            self.saved.path.unlink()
        self.record.unlink(missing_ok=True)
        if not left:
            return ""
        more = f" and {len(left) - _NAMES_SHOWN:,} more" if len(left) > _NAMES_SHOWN else ""
        names = ", ".join(sorted(left)[:_NAMES_SHOWN]) + more
        where = f" Their earlier versions are in {self.saved.path}." if self.saved.path.exists() else ""
        return f"Changed since, and so left as they are: {names}.{where}"

    def _finish(self) -> None:
        if not self.committed.exists():
            os.rename(self.record, self.committed)
        for swap in self.swaps:
            swap.clear()
        for swap in self.swaps:
            if self.removes_empty_folders and not swap.after and disk.followed(swap.path.parent) == swap.path.parent:
                disk.remove_empty_folders(swap.path.parent, self.root)
        self.committed.unlink()

    @contextmanager
    def _naming(self, path: Path) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SignoffError(f"Could not write {_shown(path, self.root)}", disk.cause_of(error)) from error


@contextmanager
def _claimed(stem: Path) -> Iterator[bool]:
    """False while another process runs or recovers that transaction."""
    if (lock := try_lock(stem.with_suffix(".lock"))) is None:
        yield False
        return
    try:
        yield True
    finally:
        lock.release()
        with suppress(OSError):  # tiny files in our own folder
            if not any(stem.with_suffix(suffix).exists() for suffix in (pending.OPEN, pending.COMMITTED)):
                for suffix in (".progress", ".lock"):
                    stem.with_suffix(suffix).unlink(missing_ok=True)


def _append(record: Path, fields: dict[str, object]) -> None:
    with open(os.open(record, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "w") as file:
        file.write(json.dumps(fields) + "\n")
        file.flush()
        os.fsync(file.fileno())


def _read(record: Path) -> _Transaction | None:
    """None if it has ended meanwhile, or was cut short before it could touch the project."""
    record = next(filter(Path.exists, (record, record.with_suffix(pending.COMMITTED))), record)
    fields = {}
    try:
        # A line without its end was being written when the process died.
        for line in record.read_bytes().split(b"\n")[:-1]:
            fields.update(json.loads(line))
    except FileNotFoundError:
        return None
    except ValueError as error:
        remedy = "Check the project for files named .signoff-*, then delete the record."
        raise SignoffError("The record of an interrupted change is damaged", f"{record}: {error}", remedy) from error
    if not fields:
        record.unlink()
        return None
    if fields["format"] > _FORMAT:
        raise SignoffError("A newer signoff was interrupted while it changed files", str(record), "Update signoff.")
    root = Path(fields["root"])
    swaps = [Swap(**swap | {"path": Path(swap["path"]), "stem": Path(swap["stem"])}) for swap in fields["swaps"]]
    saved = Archive(record.parent.parent / fields["archive"], root)
    stem = record.with_suffix("")
    return _Transaction(stem, fields["title"], root, saved, swaps, fields["made_root"], fields["removes_empty_folders"])


def _shown(path: Path, root: Path) -> str:
    return str(path.relative_to(root) if path.is_relative_to(root) else path)

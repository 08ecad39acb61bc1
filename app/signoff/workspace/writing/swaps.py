"""One file's part in a transaction. Each step can be repeated, and what is on disk tells how far it got.

The new version waits in a draft and the old one is moved aside, both near the file. So going back takes no room on
the disk, and returns the very same file. In a sandbox's copy the agent may be at work meanwhile, so each call that
opens or changes a file there gets a pinned path.
"""

import errno
import hashlib
import io
import os
import shutil
import stat
from collections.abc import Callable, Iterable, Set
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from signoff.boundary.copies import top_of
from signoff.boundary.pinning import make_folders, pinned, with_pinned
from signoff.core.value import Value
from signoff.workspace import disk
from signoff.workspace.disk import Content

ABSENT = ""
# The kernel computes these from the content, or drops them at any write.
_CONTENT_ATTRIBUTES = frozenset(("security.capability", "security.ima", "security.evm"))


class Pieces(Value):
    """The content of a file that may be too large for memory."""

    data: Iterable[bytes]
    mode: int


def fingerprint_of(sha256: str, mode: int) -> str:
    return f"{sha256} {mode:o}"


def fingerprint(content: Content | None) -> str:
    return fingerprint_of(hashlib.sha256(content.data).hexdigest(), content.mode) if content else ABSENT


def fingerprint_at(path: Path) -> str:
    """Of a file of any size. A folder is no file, and nor is one behind a link."""
    status = disk.status_of(path)
    if status is None or stat.S_ISDIR(status.st_mode) or _is_behind_link(path):
        return ABSENT
    if stat.S_ISLNK(status.st_mode):
        return fingerprint(disk.read(path))
    if not stat.S_ISREG(status.st_mode):
        return "special"
    with pinned(path) as name, open(os.open(name, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb") as file:
        return fingerprint_of(hashlib.file_digest(file, "sha256").hexdigest(), status.st_mode)


def obstacle(path: Path, removed: Set[Path]) -> str:
    """Why no file can be put at `path`, once the files in `removed` are gone. Empty if one can."""
    for folder in reversed(path.parents):
        if folder in removed or (status := disk.status_of(folder)) is None:
            return ""
        if not stat.S_ISDIR(status.st_mode):
            return f"a folder on its path is now a {'link' if stat.S_ISLNK(status.st_mode) else 'file'}"
    if _is_folder(path) and any(
        inner not in removed and not _is_folder(inner)
        for folder, folders, files in os.walk(path)
        for inner in (Path(folder, name) for name in (*folders, *files))
    ):
        return "a folder with other files is in its place"
    return ""


def folder_obstacle(path: Path, root: Path) -> str:
    """Any change to a file needs its folder writable, since drafts and old versions are put there."""
    folder = next(folder for folder in path.parents if os.path.isdir(folder))
    if os.access(folder, os.W_OK | os.X_OK):
        return ""
    return f"the folder {folder.relative_to(root) if root in folder.parents else folder} is read-only"


@dataclass(slots=True)
class Swap:
    path: Path
    stem: Path
    """Names the draft and the old version. Its folder is there before and after the transaction."""
    before: str
    after: str = ABSENT
    is_in_place: bool = False
    """The file is overwritten, because a new one would lack its hard links, its owner or its attributes."""

    @property
    def draft(self) -> Path:
        return self.stem.with_suffix(".new")

    @property
    def old(self) -> Path:
        return self.stem.with_suffix(".old")

    def prepare(self, content: Content | Pieces, *, is_masked: bool, keeps_links: bool) -> None:
        make_folders(self.stem.parent)
        status = disk.status_of(self.path) if self.before else None
        pieces = [content.data] if isinstance(content, Content) else content.data
        if stat.S_ISLNK(content.mode):
            with pinned(self.draft) as draft:
                os.symlink(target := b"".join(pieces), draft)
            self.after = fingerprint(Content(target, content.mode))
        else:
            flags, mode = os.O_WRONLY | os.O_CREAT | os.O_EXCL, stat.S_IMODE(content.mode)
            with pinned(self.draft) as draft, open(os.open(draft, flags, mode if is_masked else 0o600), "wb") as file:
                digest = hashlib.sha256()
                for piece in pieces:
                    file.write(piece)
                    digest.update(piece)
                file.flush()
                # Attributes and overwrites follow links, and a sandbox's copy needs neither.
                if status and stat.S_ISREG(status.st_mode) and not top_of(self.path):
                    is_alike = _copy_attributes(self.path, status, file.fileno())
                    self.is_in_place = keeps_links if status.st_nlink > 1 else not is_alike
                if not is_masked:
                    os.fchmod(file.fileno(), mode)
                os.fsync(file.fileno())
                self.after = fingerprint_of(digest.hexdigest(), os.fstat(file.fileno()).st_mode)

    def make(self) -> None:
        if _is_behind_link(self.path) or fingerprint_at(self.path) != self.before:
            raise OSError(errno.EBUSY, "it changed just now")
        if self.is_in_place:
            with self.draft.open("rb") as draft:
                _overwrite(self.path, draft, self.draft.stat().st_mode)
            return
        if self.before and self.after:
            try:
                with_pinned(os.link, self.path, self.old, follow_symlinks=False)  # so the file is never missing
            except OSError:  # not every file system has hard links
                with_pinned(os.rename, self.path, self.old)
        elif self.before:
            with_pinned(os.rename, self.path, self.old)
        elif _is_folder(self.path):
            if why := obstacle(self.path, frozenset()):
                raise OSError(errno.ENOTEMPTY, why)
            with_pinned(os.rename, self.path, self.old)
        if self.after:
            make_folders(self.path.parent)
            with_pinned(os.replace, self.draft, self.path)
        if self.before and fingerprint_at(self.old) != self.before:
            raise OSError(errno.EBUSY, "it changed just now")

    def take_back(self, saved: Callable[[Path], Content]) -> bool:
        """False if someone else has changed the file since. It is then left as it is."""
        now = fingerprint_at(self.path)
        if not self.before:
            return self._take_back_creation(now)
        if now == self.before:
            return True
        if self.is_in_place:
            if now != self.after and not (now and self._is_half_written(saved(self.path))):
                return False
            original = saved(self.path)
            _overwrite(self.path, io.BytesIO(original.data), original.mode)
            return True
        is_between_renames = now == ABSENT and os.path.lexists(self.draft) and os.path.lexists(self.old)
        if not (now == self.after or is_between_renames) or obstacle(self.path, frozenset()):
            return False
        _remove_folders(self.path)
        make_folders(self.path.parent)
        if not os.path.lexists(self.old):  # as after `git clean`
            with_pinned(Path.unlink, self.draft, missing_ok=True)
            original = saved(self.path)
            Swap(self.path, self.stem, now).prepare(original, is_masked=False, keeps_links=False)
            with_pinned(os.replace, self.draft, self.path)
        else:
            with_pinned(os.replace, self.old, self.path)
        return True

    def clear(self) -> None:
        """Removes the draft and the old version."""
        for leftover in (self.draft, self.old):
            if _is_folder(leftover):
                _remove_folders(leftover)
            elif os.path.lexists(leftover):
                with_pinned(os.unlink, leftover)

    def _take_back_creation(self, now: str) -> bool:
        if now not in (ABSENT, self.after):
            return False
        if now:
            with_pinned(os.unlink, self.path)
        if _is_folder(self.old) and not os.path.lexists(self.path):
            with_pinned(os.rename, self.old, self.path)
        if not _is_behind_link(self.path):
            disk.remove_empty_folders(self.path.parent, self.stem.parent)
        return True

    def _is_half_written(self, original: Content) -> bool:
        if not (self.draft.is_file() and self.path.is_file()) or self.path.is_symlink():
            return False
        old, new, now = original.data, self.draft.read_bytes(), self.path.read_bytes()
        if not min(len(old), len(new)) <= len(now) <= max(len(old), len(new)):
            return False
        # Past the end of one version, only the other can have been written.
        old, new = old + new[len(old) :], new + old[len(new) :]
        return all(byte in either for byte, *either in zip(now, old, new, strict=False))


def _is_folder(path: Path) -> bool:
    status = disk.status_of(path)
    return status is not None and stat.S_ISDIR(status.st_mode)


def _is_behind_link(path: Path) -> bool:
    return disk.followed(path.parent) != path.parent


def _remove_folders(path: Path) -> None:
    """If `path` is a folder. Fails rather than remove a file."""
    if _is_folder(path):
        for folder, _, _ in os.walk(path, topdown=False):
            with_pinned(os.rmdir, Path(folder))


def _copy_attributes(source: Path, status: os.stat_result, draft: int) -> bool:
    """The owner, and the extended attributes, which hold the ACLs. False if the draft lacks any."""
    if not hasattr(os, "listxattr"):  # macOS
        return False
    try:
        os.fchown(draft, status.st_uid, status.st_gid)
        wanted = _attribute_names(source)
        for name in _attribute_names(draft) - wanted:  # inherited from the folder
            os.removexattr(draft, name)
        for name in wanted:
            os.setxattr(draft, name, os.getxattr(source, name))
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        return False
    return True


def _attribute_names(file: Path | int) -> set[str]:
    try:
        return set(os.listxattr(file)) - _CONTENT_ATTRIBUTES
    except OSError as error:
        if error.errno == errno.ENOTSUP:
            return set()
        raise


def _overwrite(path: Path, source: IO[bytes], mode: int) -> None:
    if not os.access(path, os.W_OK):
        with suppress(PermissionError):  # the open below reports it
            os.chmod(path, stat.S_IMODE(path.stat().st_mode) | stat.S_IWUSR)
    with open(os.open(path, os.O_WRONLY | os.O_NOFOLLOW), "wb") as file:
        shutil.copyfileobj(source, file)
        file.flush()
        os.ftruncate(file.fileno(), file.tell())
        if os.fstat(file.fileno()).st_mode != mode:
            os.fchmod(file.fileno(), stat.S_IMODE(mode))
        os.fsync(file.fileno())

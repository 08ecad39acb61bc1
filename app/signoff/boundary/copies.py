"""Tells from a path alone that it lies in a sandbox's copy, where any link or setting may have been planted.

The mark is a file beside the copy, out of the agent's reach. So whatever reads, writes or runs git takes the safe way
by itself, in any process, and no caller has to remember it.
"""

import os
import stat
from collections.abc import Sequence
from pathlib import Path

from signoff.core.path_map import PathMap

_MARK = ".signoff-sandbox"
_MODE = 0o400
"""git checks out no file with this mode, so no repository can bring a mark along."""


def mark(paths: PathMap, borrowed: Sequence[str] = ()) -> None:
    """Before any process runs in the copy. `borrowed` are the folders of git objects that its history needs."""
    file = Path(paths.copy + _MARK)
    if sandbox_of(paths.copy) != paths or borrowed_by(paths.copy) != list(borrowed):
        draft = file.with_name(f"{file.name}.{os.getpid()}")
        draft.unlink(missing_ok=True)
        draft.write_bytes(os.fsencode("\0".join((paths.project, *borrowed))))
        draft.chmod(_MODE)
        draft.replace(file)
        if top_of(paths.copy) != paths.copy:
            raise OSError(f"{file} cannot mark it, as on a file system that keeps no owners or modes")


def unmark(copy: Path) -> None:
    """Once the copy is removed."""
    Path(f"{copy}{_MARK}").unlink(missing_ok=True)


def top_of(path: Path | str) -> str | None:
    """The top of the sandbox's copy that holds `path`, or is it. The outermost counts: an agent can fake the others."""
    top = ""
    for name in os.fspath(path).split("/")[1:]:
        if _is_marked(top := f"{top}/{name}"):
            return top
    return None


def sandbox_of(path: Path | str) -> PathMap | None:
    top = top_of(path)
    return None if top is None else PathMap(_marked(top)[0], top)


def borrowed_by(top: str) -> list[str]:
    return _marked(top)[1:]


def _marked(top: str) -> list[str]:
    return os.fsdecode(Path(top + _MARK).read_bytes()).split("\0")


def _is_marked(folder: str) -> bool:
    try:
        status = os.lstat(folder + _MARK)
    except (OSError, ValueError):  # nothing is there, or nothing can be
        return False
    return status.st_mode == stat.S_IFREG | _MODE and status.st_uid == os.geteuid()

"""Keeps a copy working after its project was renamed or moved."""

from collections.abc import Mapping
from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.core.value import replace
from signoff.processes.process_group import ProcessGroup
from signoff.workspace import disk
from signoff.workspace.copies import worktree
from signoff.workspace.copies.record import Removal, home_of, read_record, root_in, top_above, write_record
from signoff.workspace.copies.users_repository import with_users_config


def follow(
    processes: ProcessGroup, data: Path, environment: Mapping[str, str], old: Path, new: Path, working: Path
) -> None:
    """Blocking. `old` and `new` are the project's folders."""
    root, home = root_in(data, working), home_of(data, working)
    record = read_record(home) if home else None
    old_top, new_top = (top_above(each, working, root or working) for each in (old, new))
    has_left = record and (record.is_sandbox or (record.removal is Removal.DONE and (new_top / ".git").exists()))
    if not has_left:
        if not (root and worktree.entry_of(new_top, root)):
            raise SignoffError(f"{working} is not a worktree of {new}", remedy="Name the project that it is of.")
        with_users_config(processes, new_top, environment).run("worktree", "repair")
    if not (home and record):
        return
    try:
        for link in (folder / "objects" for folder in home.glob("history/*")):
            if link.is_symlink() and not link.exists() and link.readlink().is_relative_to(old_top):
                objects = new_top / link.readlink().relative_to(old_top)
                if record.is_sandbox and not objects.is_dir():
                    why = f"Its history is missing there: {objects}"
                    raise SignoffError(f"{new} is not this sandbox's project", why, "Name the project that it is of.")
                link.unlink()
                link.symlink_to(objects)
        write_record(home, replace(record, project_root=str(new_top)))
    except OSError as error:
        raise SignoffError("The private copy could not follow its project", f"{disk.cause_of(error)}.") from error

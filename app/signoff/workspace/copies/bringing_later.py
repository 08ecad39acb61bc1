"""Brings into an existing copy what the config's `copy` has named since. Blocking.

A fork's agent may be running there. So files are copied to a folder of ours, and moved in by descriptor.
"""

import os
from collections.abc import Iterator
from contextlib import suppress

from signoff.core.failure import Failure
from signoff.core.value import replace
from signoff.workspace.copies import bringing, brought, inside
from signoff.workspace.copies.aside import CopySettings
from signoff.workspace.copies.left_out import children
from signoff.workspace.copies.record import write_record
from signoff.workspace.copies.store import CopyStore
from signoff.workspace.git import nul_split


def bring_later(store: CopyStore, settings: CopySettings, lacks: list[Failure]) -> list[str]:
    """Returns what came. What came earlier does not come again, even if the agent has deleted it."""
    processes, staging = store.git.processes, store.home / "arriving"
    with store.held():
        names = bringing.matches(store.project_root, settings.copy_folder, settings.copy, lacks)
        inside.remove(processes, staging)
        came = []
        for name in list(bringing.bring(processes, store.project_root, staging, list(_lacking(store, names)), lacks)):
            try:
                _move_in(store, staging / name, name)
                came.append(name)
            except OSError as error:
                why = "A link or a file is in its way." if inside.is_gone(error) else f"{error.strerror}."
                lacks.append(Failure(f"{name} was not copied", why))
        if came:
            write_record(store.home, replace(store.record, brought=(*store.record.brought, *came)))
            brought.note(store.home, store.copy_root, came)
        inside.remove(processes, staging)
    return came


def _lacking(store: CopyStore, names: list[str]) -> Iterator[str]:
    """Never a file that snapshots hold: an apply merges those, and the agent may have deleted one on purpose."""
    earlier = set(store.record.brought)
    pending = [name for name in names if earlier.isdisjoint((name, *inside.ancestors(name)))]
    trees = {store.base(), store.snapshot_project()} if pending else ()
    known = earlier.union(*(nul_split(store.git.run("ls-tree", "-rtz", "--name-only", tree)) for tree in trees))
    while pending:
        name = pending.pop()
        if name not in known and not os.path.lexists(store.copy_root / name):
            yield name
        elif name not in earlier and children(store.copy_root, name) is not None:
            pending += (f"{name}/{child}" for child in children(store.project_root, name) or () if child != ".git")


def _move_in(store: CopyStore, source: os.PathLike[str], name: str) -> None:
    for folder in reversed(list(inside.ancestors(name))):
        with inside.opened_folder(store.copy_root, os.path.dirname(folder)) as above, suppress(FileExistsError):
            os.mkdir(os.path.basename(folder), dir_fd=above)
    with inside.opened_folder(store.copy_root, os.path.dirname(name)) as above:
        # Each of these fails where something has taken the place meanwhile.
        if os.path.isdir(source):
            os.rename(source, os.path.basename(name), dst_dir_fd=above)
        else:
            os.link(source, os.path.basename(name), dst_dir_fd=above)

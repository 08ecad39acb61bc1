"""A copy of a session's present files that is thrown away with whatever is done in it, as a reviewer's is. Blocking."""

from collections.abc import Mapping
from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.core.secret_files import is_secret_path
from signoff.core.value import Value, replace
from signoff.processes.process_group import ProcessGroup
from signoff.workspace.copies import inside
from signoff.workspace.copies.aligning import align
from signoff.workspace.copies.making import Wanted, make_copy
from signoff.workspace.copies.record import write_record
from signoff.workspace.copies.store import CopyStore
from signoff.workspace.git import nul_split


class Original(Value):
    """The session whose files are copied."""

    id: str
    project: Path
    working: Path


def make_disposable(
    processes: ProcessGroup, data: Path, environment: Mapping[str, str], name: str, original: Original
) -> Path:
    """Returns the place of the project's folder in it.

    It is made as a sandbox's copy, whether or not a sandbox will hold it. So it needs no repository, shares no branch
    or config with the user's, and lacks the untracked files that are named like secrets.
    """
    working = make_copy(processes, data, environment, Wanted(name, original.project, is_sandbox=True)).directory
    store = CopyStore.open(processes, data, name, original.project, working, environment)
    with store.held():
        write_record(store.home, replace(store.record, is_disposable=True))
        if original.working != original.project:
            source = CopyStore.open(processes, data, original.id, original.project, original.working, environment)
            shared = set(_names(store, store.base()))
            align(store, source, source.snapshot_copy())
            if not inside.is_own_path(store.copy_root, store.record.subfolder):
                raise SignoffError("The copy could not be made", "A link stands in the place of the project's folder.")
            for path in filter(is_secret_path, set(_names(store, store.base())) - shared):
                inside.remove(processes, store.copy_root / path)
    return working


def first_files(store: CopyStore) -> dict[str, str]:
    """The blob of each plain file that the copy began with, by its path from the project's folder."""
    record = store.record
    prefix = "" if record.subfolder == "." else f"{record.subfolder}/"
    rows = (row.split("\t", 1) for row in nul_split(store.git.run("ls-tree", "-r", "-z", record.base)))
    return {
        path.removeprefix(prefix): head.split()[2]
        for head, path in rows
        if path.startswith(prefix) and head[:2] == "10"
    }


def read_blob(store: CopyStore, blob: str, limit: int) -> bytes:
    """Empty if it is larger."""
    return store.git.run("cat-file", "blob", blob) if int(store.git.line("cat-file", "-s", blob)) <= limit else b""


def _names(store: CopyStore, tree: str) -> list[str]:
    return nul_split(store.git.run("ls-tree", "-r", "-z", "--name-only", tree))

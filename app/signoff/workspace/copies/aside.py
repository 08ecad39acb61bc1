"""A second copy beside a session's own, in which a merged tree is checked before anything is written."""

from pathlib import Path
from typing import Protocol

from signoff.workspace.copies import bringing, inside
from signoff.workspace.copies.record import aside_of
from signoff.workspace.copies.repositories import Repositories
from signoff.workspace.copies.store import CopyStore
from signoff.workspace.copies.users_repository import with_users_config


class CopySettings(Protocol):
    @property
    def copy(self) -> tuple[str, ...]: ...
    @property
    def copy_folder(self) -> Path | None: ...


def make_aside(store: CopyStore, tree: str, settings: CopySettings) -> Path:
    """Returns its top. It holds exactly `tree`, and the ignored files that `copy` or an earlier run put there.

    Nothing may be running in it. It is deleted with the copy, so a marker inside it says what has run there.
    """
    root, processes = aside_of(store.home), store.git.processes
    with store.held():
        root.mkdir(exist_ok=True)
        snapshots = store.of_copy("aside", root)
        # A check may have changed files, and whatever it did to a git folder must not run.
        inside.remove(processes, root / ".git")
        snapshots.take(snapshots.notes().tree or tree)
        for path, folder in snapshots.notes().folders.items():
            if folder.is_repository:
                inside.remove(processes, root / path / ".git")
        snapshots.reset_to(tree)
        snapshots.take(tree)
        if (store.project_root / ".git").exists():
            users = with_users_config(processes, store.project_root, store.environment)
            Repositories(users, store.home, root, store.environment, is_worktree=False).attach()
        bringing.bring_empty_folders(store.of_project().notes().folders, root)
        names = bringing.matches(store.project_root, settings.copy_folder, settings.copy, [])
        list(bringing.bring(processes, store.project_root, root, names, []))
        if inside.is_own_path(root, store.record.subfolder):
            (root / store.record.subfolder).mkdir(parents=True, exist_ok=True)
    return root

"""How the folder that a session works in stands to its project, for the parts that translate or judge paths."""

import os
from pathlib import Path

from signoff.boundary import copies
from signoff.boundary.views import SandboxView
from signoff.core.failure import SignoffError
from signoff.core.path_map import PathMap
from signoff.session.services import Services
from signoff.session.values import Workspace

_SYSTEM = ("/usr", "/etc", "/opt")


def marked_paths(workspace: Workspace, data: Path) -> PathMap:
    """Of a sandbox, whose copy is marked as one from here on. For any other session, no path changes."""
    if not workspace.is_sandboxed:
        return PathMap()
    from signoff.workspace.copies.own_git import history_mounts
    from signoff.workspace.copies.record import home_of

    paths, home = _tops(workspace, data), home_of(data, workspace.working)
    try:
        if home and os.path.isdir(paths.copy):
            copies.mark(paths, [str(mount.target) for mount in history_mounts(home)])
    except OSError as error:
        raise SignoffError("The sandbox's copy cannot be used", str(error), f"Check {data}.") from error
    return paths


def worktree_paths(workspace: Workspace, data: Path) -> PathMap:
    """With links followed, as the policy has them. Blocking."""
    paths = _tops(workspace, data) if workspace.is_copy else PathMap()
    return PathMap(paths.project, os.path.realpath(paths.copy)) if paths.copy else paths


def view_of(services: Services, paths: PathMap) -> SandboxView:
    """Blocking."""
    sandbox = services.config.sandbox
    return SandboxView(paths, [*_SYSTEM, *real_folders(services, (*sandbox.read, *sandbox.write))])


def real_folders(services: Services, names: tuple[str, ...]) -> tuple[str, ...]:
    """Each as the config names it, and where that leads. Blocking."""
    named = [os.path.normpath(f"{services.home}{name[1:]}" if name.startswith("~") else name) for name in names]
    return tuple(dict.fromkeys((*named, *map(os.path.realpath, named))))


def _tops(workspace: Workspace, data: Path) -> PathMap:
    """Found by the copy's place in our data, since the agent can put a `.git` anywhere."""
    from signoff.workspace.copies.record import root_in

    if (copy := root_in(data, workspace.working)) is None:
        return PathMap()
    project = Path(os.path.realpath(workspace.project))
    above = (project, *project.parents)
    return PathMap(str(above[min(len(workspace.working.relative_to(copy).parts), len(above) - 1)]), str(copy))

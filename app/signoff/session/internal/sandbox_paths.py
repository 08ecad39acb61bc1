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


def marked_paths(workspace: Workspace) -> PathMap:
    """Of a sandbox, whose copy is marked as one from here on. For any other session, no path changes."""
    if not (workspace.is_sandboxed and workspace.is_copy):
        return PathMap()
    from signoff.workspace.repository import root_of

    try:
        if top := copies.top_of(workspace.working):
            depth = len(workspace.working.parts) - len(Path(top).parts)
        else:
            depth = len(workspace.project.parts) - len((root_of(workspace.project) or workspace.project).parts)
        paths = _tops(workspace, depth)
        if os.path.isdir(paths.copy):
            copies.mark(paths)
    except OSError as error:
        raise SignoffError("The sandbox's copy cannot be used", str(error), "Check the data folder.") from error
    return paths


def worktree_paths(workspace: Workspace) -> PathMap:
    """With links followed, as the policy has them. Blocking."""
    from signoff.workspace.repository import root_of

    if workspace.is_sandboxed or not workspace.is_copy:
        return PathMap()
    real = Workspace(Path(os.path.realpath(workspace.project)), Path(os.path.realpath(workspace.working)))
    root = root_of(real.working) or real.working
    below = real.working.relative_to(root).parts
    return _tops(real, len(below) if real.project.parts[-len(below) :] == below else 0)


def view_of(services: Services, paths: PathMap) -> SandboxView:
    """Blocking."""
    sandbox = services.config.sandbox
    return SandboxView(paths, [*_SYSTEM, *real_folders(services, (*sandbox.read, *sandbox.write))])


def real_folders(services: Services, names: tuple[str, ...]) -> tuple[str, ...]:
    """Each as the config names it, and where that leads. Blocking."""
    named = [os.path.normpath(f"{services.home}{name[1:]}" if name.startswith("~") else name) for name in names]
    return tuple(dict.fromkeys((*named, *map(os.path.realpath, named))))


def _tops(workspace: Workspace, depth: int) -> PathMap:
    return PathMap(
        *(str(Path(*each.parts[: len(each.parts) - depth])) for each in (workspace.project, workspace.working))
    )

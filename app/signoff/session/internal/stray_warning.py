"""Tells of files that were written to a sandbox's private folders, where no apply finds them."""

from collections import defaultdict
from pathlib import PurePath

from signoff.core.failure import Failure
from signoff.core.text import listed
from signoff.sandbox.stray_files import StrayFiles
from signoff.session.services import Services
from signoff.session.values import Workspace
from signoff.workspace.copies.record import home_of, sandbox_of

_NAMED = 8


def stray_warning(services: Services, workspace: Workspace, *, is_running: bool) -> Failure | None:
    """Names each file only once, also across resumes."""
    home = home_of(services.data, workspace.working)
    strays = home and StrayFiles(sandbox_of(home))
    if not (strays and (files := strays.take_unnamed())):
        return None
    kept_in, project = services.short(strays.folder), PurePath(services.short(workspace.project))
    unkept = [path for path, is_kept in files.items() if not is_kept]
    if not unkept:
        copies = f"Copies are in {kept_in}, until the session is deleted."
    elif len(unkept) < len(files):
        copies = f"Copies are in {kept_in}, until the session is deleted, but not all of {_named(unkept, project)}."
    else:
        copies = "No copy could be kept."
    return Failure(
        f"Written outside the project: {_named(list(files), project)}",
        f"Files in the sandbox's private home and /tmp are not applied, and end with their process. {copies}",
        "To get them with the rest of the work, ask the agent to put them in the project." if is_running else "",
    )


def _named(paths: list[str], project: PurePath) -> str:
    """Several files in one folder go by its name."""
    too_wide = {*map(PurePath, (".", "~", "/", "/tmp", "/var", "/var/tmp")), *project.parents}
    groups = defaultdict(list)
    for path in map(PurePath, sorted(paths)):
        groups[next((top for top in reversed(path.parents) if top not in too_wide), path)].append(path)
    return listed([f"{top}/" if len(group) > 1 else str(group[0]) for top, group in groups.items()], _NAMED)

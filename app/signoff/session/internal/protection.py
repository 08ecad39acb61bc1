"""Where we, the agents and git really keep what runs commands or grants permissions. Blocking: call it in a thread."""

import os
import time
from collections import deque
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from stat import S_ISDIR

from signoff.agents.catalogue import ANY_PROJECT_CONFIG, ANY_USER_CONFIG
from signoff.agents.spec import AgentSpec
from signoff.core.value import replace
from signoff.policy.places import Protected
from signoff.session.internal.project_config import folders_by_reach
from signoff.session.services import Services
from signoff.store.paths import config_path
from signoff.workspace.git_config import config_and_hooks
from signoff.workspace.repository import git_folder, root_of, shared_git_folder

# What agents keep beside their config: large, ever changing, and with links that are no config.
_STATE = frozenset(
    {".git", "node_modules", "projects", "sessions", "worktrees", "tmp", ".tmp", "log", "logs", "cache", "file-history"}
)
_MOST_FOLDERS = 500
_SETTLED = 2


def protected_paths(services: Services, directory: Path) -> Protected:
    specs = services.agents.values()
    added = [path for spec in specs for path in spec.protected]
    listed = {os.path.normpath(path) for path in (".claude.json", *added, *(each.path for each in ANY_PROJECT_CONFIG))}
    in_projects = {path for path in listed if not path.startswith(("/", "~/"))}
    folders = folders_by_reach(directory)["repository"]
    config = [
        config_path(services.environment).parent,
        *(services.home / path.removeprefix("~/") for path in listed - in_projects),
        *(directory / path for path in _user_config(services, specs)),
        *config_and_hooks(directory, services.environment, services.home),
        *(folder / path for folder in folders for path in in_projects if "/" in path),
    ]
    names = frozenset(path for path in in_projects if "/" not in path)
    # The policy knows these by name. Here they matter for where they lead.
    named = [path for folder in folders for path in _named_in(folder, names)]
    root = root_of(directory)
    repository = [git_folder(root), shared_git_folder(root)] if root else []
    return Protected(names, tuple(dict.fromkeys([services.data, *repository, *config, *_links_in([*named, *config])])))


def _user_config(services: Services, specs: Iterable[AgentSpec]) -> set[Path]:
    """Under each agent's own variables, and under none: the user also runs agents without signoff."""
    specs = [replace(spec, user_config=ANY_USER_CONFIG) for spec in specs]
    distinct = {tuple(spec.environment.items()): spec for spec in (*specs, replace(specs[0], environment={}))}
    return {path for spec in distinct.values() for path in services.user_config(spec)}


def _named_in(folder: Path, names: frozenset[str]) -> list[Path]:
    links, subfolders = _listing(folder)
    found = [path for path in (*links, *subfolders) if path.name in names]
    return [*found, *(link for link in links if link.name.startswith(".env") and not os.path.isdir(link))]


def _links_in(paths: Iterable[Path]) -> list[Path]:
    """The links among these and inside them, the shallowest first. A link to a folder is searched too."""
    pending = deque(dict.fromkeys(paths))
    found, seen = [path for path in pending if os.path.islink(path)], set[tuple[int, int]]()
    while pending and len(seen) < _MOST_FOLDERS:
        links, subfolders = _listing(pending.popleft(), seen)
        links, subfolders = ([path for path in each if path.name not in _STATE] for each in (links, subfolders))
        found += links
        pending += (*links, *subfolders)
    return found


def _listing(folder: Path, seen: set[tuple[int, int]] | None = None) -> tuple[list[Path], list[Path]]:
    """Its links and its subfolders. It has none if it is no folder that can be read, or is among the `seen`."""
    try:
        status = os.stat(folder)
        if not S_ISDIR(status.st_mode) or (seen and (status.st_dev, status.st_ino) in seen):
            return [], []
        if seen is not None:
            seen.add((status.st_dev, status.st_ino))
        # The clock of a file system is coarse, so a folder may change again without its time doing so.
        is_settled = time.time() - status.st_ctime > _SETTLED
        version, known = (status.st_ino, status.st_ctime_ns), _last_scan(folder)
        if (listing := known.get(version)) is None:
            listing = _scan(folder)
            known.clear()
            if is_settled:
                known[version] = listing
        return listing
    except OSError:
        return [], []


@lru_cache(maxsize=4 * _MOST_FOLDERS)
def _last_scan(folder: Path) -> dict[object, tuple[list[Path], list[Path]]]:
    """By the folder's version. Only the latest is kept, or a busy folder's listings would pile up."""
    return {}


def _scan(folder: Path) -> tuple[list[Path], list[Path]]:
    with os.scandir(folder) as scan:
        entries = list(scan)
    links = [folder / entry.name for entry in entries if entry.is_symlink()]
    return links, [folder / entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]

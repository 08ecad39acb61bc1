"""Finds the config in and above a folder that an agent would run or obey. Blocking: call it in a thread."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from signoff.agents.catalogue import custom_spec
from signoff.agents.spec import AgentSpec, ProjectConfig
from signoff.core.value import Value
from signoff.session.services import Services
from signoff.workspace.repository import root_of, shared_git_folder

_INERT = (".gitignore", ".gitkeep", ".DS_Store", "README.md", "AGENTS.md")
_VARIABLES_LIMIT = 1024 * 1024


class Found(Value):
    folder: Path
    """The folder whose config it is."""
    path: Path


def config_for(services: Services, spec: AgentSpec, directory: Path) -> list[Found]:
    """Nearest first. The user's own config is left out."""
    of_user = services.user_config(spec)
    own = {os.path.realpath(path) for path in of_user if path.is_absolute()}
    # A variable with a relative value makes the agent take even the user's config from the project.
    moved_here = [ProjectConfig(str(path), "folder") for path in of_user if not path.is_absolute()]
    home, reaches = Path(os.path.realpath(services.home)), folders_by_reach(directory)
    found = {
        Found(folder, path): None
        for config in (*spec.project_config, *moved_here)
        for folder in reaches[config.reach]
        if folder != home and os.path.exists(folder / config.path) and not _is_own(folder, config.path, own)
        for path in _active_parts(folder / config.path, config)
    }
    return sorted(found, key=lambda each: -len(each.folder.parts))


def any_config(services: Services, directory: Path) -> list[Found]:
    """That of every agent."""
    specs = [custom_spec("any", ["any"]), *services.agents.values()]
    return [found for spec in specs for found in config_for(services, spec, directory)]


def folders_by_reach(directory: Path) -> dict[str, list[Path]]:
    """Outside a repository, nothing ends an agent's search before the top of the disk."""
    root, upwards = root_of(directory), [directory, *directory.parents]
    # In a linked worktree, Claude and Codex also read the config of the main checkout.
    shared = Path(os.path.realpath(shared_git_folder(root))) if root else None
    main = [shared.parent] if shared and shared.name == ".git" and shared.parent != root else []
    within = upwards[: upwards.index(root) + 1] if root else upwards
    return {"folder": [directory], "repository": [*within, *main], "disk": [*upwards, *main]}


def _is_own(folder: Path, path: str, own: set[str]) -> bool:
    return any(os.path.realpath(folder / part) in own for part in (Path(path), *Path(path).parents[:-1]))


def _active_parts(path: Path, config: ProjectConfig) -> Iterator[Path]:
    """Whatever cannot be read counts."""
    try:
        if config.variables:
            if path.is_file() and _sets_any(path, config.variables):
                yield path
        elif path.is_dir():
            inert = (*_INERT, *config.inert)
            for part in sorted(part for part in path.iterdir() if part.name not in inert):
                yield from _files_of(part)
        else:
            yield path
    except OSError:
        yield path


def _files_of(part: Path) -> list[Path]:
    """Its files by name if they are few, as in a folder of plugins."""
    if not part.is_dir():
        return [part]
    inside = sorted(part.iterdir())
    return inside if len(inside) <= 3 else [part]


def _sets_any(path: Path, variables: str) -> bool:
    with path.open(errors="replace", encoding="utf-8") as file:
        text = file.read(_VARIABLES_LIMIT + 1)
    return len(text) > _VARIABLES_LIMIT or bool(re.search(rf"(?<![\w.-])(?:{variables})\s*[=:]", text, re.ASCII))

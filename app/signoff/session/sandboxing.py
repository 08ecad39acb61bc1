"""Describes a session's sandbox, from the config and the project, and refuses one that cannot work."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from signoff.agents.catalogue import ANY_USER_CONFIG
from signoff.agents.spec import AgentSpec, user_config_paths
from signoff.core.failure import Failure, SignoffError
from signoff.core.value import replace
from signoff.processes.process_group import ProcessGroup, in_thread
from signoff.sandbox.bubblewrap import Bubblewrap, explain_set_up, probe
from signoff.sandbox.dependencies import Dependencies
from signoff.sandbox.layout import Layout, real_path
from signoff.sandbox.sandbox import Sandbox
from signoff.sandbox.variables import holds_secret
from signoff.session.services import Services
from signoff.session.values import Workspace
from signoff.store.paths import config_path
from signoff.workspace.copies.own_git import history_mounts
from signoff.workspace.copies.record import home_of, root_in, sandbox_of
from signoff.workspace.git import Git, nul_joined, nul_split
from signoff.workspace.repository import root_of
from signoff.workspace.users_git import users_git

_GIT_CONFIG_PLACES = ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")
# Nothing that signs, or that holds or fetches a credential.
_GIT_SETTINGS = (
    r"^((user|author|committer)\.(name|email)|init\.defaultbranch|core\.(autocrlf|eol)|(filter\.lfs|alias)\..*)$"
)


async def require_sandbox(services: Services, project: Path | None) -> Bubblewrap:
    """Before a sandboxed session is made or resumed. With no `project`, only the system and the config are checked."""
    return await in_thread(lambda processes: _checked(_layout_before_the_copy(processes, services, project)))


def require_own_process(spec: AgentSpec) -> None:
    if spec.url:
        why = "signoff did not start that server, so it cannot confine it."
        remedy = "Use an agent that signoff starts."
        raise SignoffError("An attached server cannot work in the sandbox", why, remedy)


def missing_folders(services: Services) -> list[Failure]:
    """Those of `read`. They are no reason to refuse, since one config serves many machines."""
    paths = (services.home / _below_home(path) for path in services.config.sandbox.read)
    remedy = "Create it, or correct `read` under [sandbox] in the config."
    return [
        Failure(f"The sandbox cannot read {services.short(path)}", "There is no such file or folder.", remedy)
        for path in paths
        if not os.path.exists(path)
    ]


async def open_sandbox(services: Services, workspace: Workspace, on_failure: Callable[[Failure], None]) -> Sandbox:
    def gather(processes: ProcessGroup) -> tuple[Layout, Bubblewrap, Mapping[str, str], Dependencies]:
        layout = _layout_of(services, workspace)
        bubblewrap = _checked(layout)
        try:
            dependencies = Dependencies(layout, partial(_ignored, processes, layout.project, layout.environment))
        except OSError as error:
            raise explain_set_up(str(error)) from error
        return layout, bubblewrap, _git_settings(processes, layout), dependencies

    return Sandbox(*await in_thread(gather), on_failure)


def _checked(layout: Layout) -> Bubblewrap:
    layout.check()
    return probe(layout.environment, (*layout.changeable, layout.real_data))


def _layout_before_the_copy(processes: ProcessGroup, services: Services, project: Path | None) -> Layout:
    """Our data folder stands for what does not exist yet."""
    data = real_path(services.data)
    project = project and real_path(project)
    root = (root_of(project) or project) if project else data
    if project and root != project and real_path(services.home).is_relative_to(root):
        # A repository of dotfiles may ignore the project, which is then copied by itself.
        is_ignored = _ignored(processes, root, services.environment, [str(project.relative_to(root))])
        root = project if is_ignored else root
    return _layout(services, root, data, data, {})


def _layout_of(services: Services, workspace: Workspace) -> Layout:
    copy, home = root_in(services.data, workspace.working), home_of(services.data, workspace.working)
    if not (copy and home and copy.is_dir()):
        raise SignoffError("Nothing was started", "This sandboxed session has no copy to work in.", "Start a new one.")
    # The top is counted, not looked for: the sandbox can put a `.git` anywhere in the copy.
    project = real_path(workspace.project)
    root = (project, *project.parents)[min(len(workspace.working.relative_to(copy).parts), len(project.parents))]
    objects = {real_path(mount.target.parent) / mount.target.name: mount.source for mount in history_mounts(home)}
    return replace(
        _layout(services, root, copy, real_path(sandbox_of(home)), objects), linked_project=workspace.project
    )


def _layout(services: Services, root: Path, copy: Path, state: Path, objects: Mapping[Path, Path]) -> Layout:
    config, home, environment = services.config.sandbox, services.home, services.environment
    return Layout(
        project=root,
        copy=copy,
        state=state,
        data=services.data.absolute(),
        config=real_path(config_path(environment).parent),
        home=home,
        environment=environment,
        objects=objects,
        read=tuple(home / _below_home(path) for path in config.read),
        write=tuple(home / _below_home(path) for path in config.write),
        variables=config.variables,
        agents_config=tuple(user_config_paths(ANY_USER_CONFIG, environment, home)),
    )


def _below_home(path: str) -> str:
    return path[1:].lstrip("/") if path.startswith("~") else path


def _git_settings(processes: ProcessGroup, layout: Layout) -> dict[str, str]:
    """As they are in the user's own repository, where a condition may choose the name and address."""
    places = {name: layout.environment[name] for name in _GIT_CONFIG_PLACES if name in layout.environment}
    git = Git(processes, layout.project).having(**{"GIT_CONFIG_NOSYSTEM": "0"} | places)
    entries = nul_split(git.run("config", "-z", "--get-regexp", _GIT_SETTINGS, accept=(0, 1)))
    settings = {key: value for key, _, value in (entry.partition("\n") for entry in entries)}
    return {
        key: value
        for key, value in settings.items()
        if not (key.startswith("alias.") and (value.startswith("!") or holds_secret(value)))
    }


def _ignored(processes: ProcessGroup, top: Path, environment: Mapping[str, str], folders: Sequence[str]) -> list[str]:
    """Each is asked of its own repository, by a file in it: a virtual environment may ignore only its content."""
    asked: dict[Path, dict[str, str]] = {}
    found = []
    for folder in folders:
        path = top / folder
        if (root := root_of(path.parent)) is None:
            found.append(folder)  # with no repository, whatever the copy lacks was left out on purpose
            continue
        asked.setdefault(root, {})[f"./{path.relative_to(root)}{'' if path.is_symlink() else '/file'}"] = folder
    for root, names in asked.items():
        git = users_git(processes, root, environment).having(GIT_LITERAL_PATHSPECS="0")
        answer = git.run("check-ignore", "--no-index", "--stdin", "-z", feed=nul_joined(names), accept=(0, 1))
        found += [names[name] for name in nul_split(answer)]
    return found

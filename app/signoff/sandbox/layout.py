"""The one description of a session's sandbox, from which each of its process trees is set up."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.core.value import Value, field
from signoff.sandbox.mounts import is_within, route_to
from signoff.sandbox.system import PROGRAM_FOLDERS

# Sockets, devices and the kernel's own files.
_OF_THE_RUNNING_SYSTEM = tuple(map(Path, ("/proc", "/sys", "/dev", "/run", "/var/run")))
SHARED_FOLDERS = tuple(map(Path, ("/tmp", "/var/tmp", "/etc", "/opt", "/srv", "/mnt", "/media", "/usr/local", "/run")))
_RUN_BY_THE_USER = (".ssh", ".gnupg", ".config", ".local/bin", ".local/lib", ".local/share/systemd", ".oh-my-zsh")


class Layout(Value):
    """Every path is absolute. `project`, `state` and `config` pass through no link."""

    project: Path
    """The top of the user's repository. Inside, the copy is at this path."""
    copy: Path
    state: Path
    """A folder of ours, for what lasts as long as the session."""
    data: Path
    config: Path
    """The folder of our config file."""
    home: Path
    environment: Mapping[str, str]
    """The user's."""
    objects: Mapping[Path, Path] = field(default_factory=dict)
    """The folders of git objects that the copy borrows, by where it looks for them."""
    linked_project: Path | None = None
    """The session's name for the project's folder, which may have become a link since."""
    read: tuple[Path, ...] = ()
    write: tuple[Path, ...] = ()
    variables: tuple[str, ...] = ()
    agents_config: tuple[Path, ...] = ()
    """Where any agent finds the user's settings."""

    @property
    def real_home(self) -> Path:
        return real_path(self.home)

    @property
    def real_data(self) -> Path:
        return real_path(self.data)

    @property
    def changeable(self) -> tuple[Path, ...]:
        """The real folders in which what a sandbox wrote can lie: at once, or after an apply."""
        return (self.project, real_path(self.copy), self.state, *map(real_path, self.write))

    def check(self) -> None:
        """Refuses what would undo the boundary."""
        if is_within(self.real_home, self.project):
            why, remedy = f"{self.project} is, or holds, your home folder.", "Start in the project's own folder."
            if os.path.lexists(self.project / ".git"):
                why = f"The repository, {self.project}, holds your home folder."
                remedy = "Give the project a repository of its own."
            raise SignoffError("This project cannot be sandboxed", why, remedy)
        for key, entries in (("read", self.read), ("write", self.write)):
            for entry in entries:
                if why := self._fault_of(entry, is_written=key == "write"):
                    remedy = f"Take it out of `{key}` under [sandbox] in the config, or name a narrower folder."
                    raise SignoffError(f"The sandbox cannot {key} {entry}", why, remedy)
        for entry in self.write:
            if not os.path.isdir(entry):
                remedy = "Create it as a folder, or take it out of `write` under [sandbox] in the config."
                raise SignoffError(f"The sandbox cannot write {entry}", "There is no such folder.", remedy)

    def _fault_of(self, entry: Path, *, is_written: bool) -> str:
        route, real = route_to(entry), real_path(entry)
        if is_within(self.real_home, real):
            return "That is, or holds, your whole home folder."
        if _overlap(real, _OF_THE_RUNNING_SYSTEM) or any(is_within(folder, real) for folder in SHARED_FOLDERS[:3]):
            return "Sockets and secrets of the running system lie there, through which a command could get out."
        if folder := _overlap(real, (self.real_data, self.config)):
            return f"It overlaps {folder}, which is signoff's own."
        if is_within(real, self.project):
            return "It is a part of the project. To bring an ignored file along, list it in `copy` under [projects]."
        if route and route.has_link_in(self.changeable):
            return "It is reached by a link that the sandbox could change."
        if route and not (real.is_dir() or real.is_file()):
            return "It is a socket or a device, through which a command could get out."
        if not is_written:
            return ""
        if is_within(self.project, real):
            return "It holds the project, which only an apply may change."
        if os.path.lexists(real / ".git") or ".git" in real.parts:
            return "It is a repository, whose hooks and config git would run outside."
        on_path = (Path(folder) for folder in os.get_exec_path(self.environment) if os.path.isabs(folder))
        run = (*PROGRAM_FOLDERS, *on_path, *self.agents_config, *(self.home / name for name in _RUN_BY_THE_USER))
        if folder := _overlap(real, map(real_path, run)):
            return f"It overlaps {folder}, and what is written there would run outside."
        return ""


def real_path(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _overlap(path: Path, folders: Iterable[Path]) -> Path | None:
    return next((folder for folder in folders if is_within(path, folder) or is_within(folder, path)), None)

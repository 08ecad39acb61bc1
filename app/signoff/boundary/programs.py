"""Runs a program of ours, such as git, over a sandbox's copy.

A program opens files by their names, so a link that is swapped in meanwhile could lead it anywhere. Under bubblewrap
there is nowhere to lead it to: it sees the system's programs, the copy, and what it is given.
"""

import os
import shutil
from dataclasses import dataclass, field

from signoff.boundary.copies import borrowed_by
from signoff.boundary.views import SandboxView
from signoff.core.failure import SignoffError
from signoff.core.path_map import PathMap

_SYSTEM = ("/usr", "/bin", "/lib", "/lib32", "/lib64", "/nix/store", "/gnu/store", "/etc/ld.so.cache")
_OF_AN_INSTALLATION = ("bin", "lib", "lib64", "libexec")
_WITHOUT_CONFIG = "/.signoff-git"
_GIT_DATA = ("objects", "refs", "shallow", "info")
_SHA256_CONFIG = os.path.join(os.path.dirname(__file__), "sha256.gitconfig")
_LARGEST_CONFIG = 100_000


@dataclass(slots=True)
class ConfinedRun:
    """For one run."""

    copy: str
    seen_at: str
    """Where the program finds the copy."""
    is_writable: bool = False
    _mounts: list[str] = field(default_factory=list)
    _secret: str = field(default_factory=lambda: f"/{os.urandom(16).hex()}")

    def show(self, folder: str) -> None:
        """Read-only, and only for what the agent may see too."""
        self._mounts += ("--ro-bind-try", folder, folder)

    def lend(self, path: str, *, is_writable: bool) -> str:
        """Returns the program's name for a file or folder of ours. It is random, so no planted link can hold it."""
        self._mounts += ("--bind-try" if is_writable else "--ro-bind-try", path, self._secret + path)
        return self._secret + path

    def without_config(self, git_folder: str) -> dict[str, str]:
        """The variables with which git reads the history in one of the copy's git folders, and no config or hook."""
        for folder in borrowed_by(self.copy):
            self.show(folder)
        for name in _GIT_DATA:
            self._mounts += ("--symlink", f"{git_folder}/{name}", f"{_WITHOUT_CONFIG}/{name}")
        if self._uses_sha256(git_folder):
            self._mounts += ("--ro-bind", _SHA256_CONFIG, f"{_WITHOUT_CONFIG}/config")
        return {"GIT_DIR": git_folder, "GIT_COMMON_DIR": _WITHOUT_CONFIG}

    def _uses_sha256(self, git_folder: str) -> bool:
        """The one fact of its config without which a repository cannot be read."""
        try:
            config = SandboxView(PathMap(self.seen_at, self.copy)).read(f"{git_folder}/config", _LARGEST_CONFIG)
        except OSError:  # git then takes the default too
            return False
        return b"objectformat = sha256" in config

    def command(self, program: str, folder: str) -> list[str]:
        """`program` is absolute, and its arguments follow. Start it in `/`: `folder` is entered only inside."""
        options = ["--unshare-user", "--unshare-pid", "--unshare-net", "--die-with-parent", "--cap-drop", "ALL"]
        if os.geteuid() == 0:  # or root's git could not read what root was just told that it can
            options += ("--cap-add", "CAP_DAC_OVERRIDE")
        program = os.path.realpath(program)
        prefix = os.path.dirname(os.path.dirname(program))
        own = () if prefix in ("/", "/usr") else (*(f"{prefix}/{name}" for name in _OF_AN_INSTALLATION), program)
        for path in (*_SYSTEM, *own):
            options += ("--ro-bind-try", path, path)
        # The copy comes last, so that nothing is ever mounted on a path that the agent can change.
        copy = ("--bind" if self.is_writable else "--ro-bind", self.copy, self.seen_at)
        return [_bubblewrap(), *options, "--dev", "/dev", *self._mounts, *copy, "--chdir", folder, "--", program]


def _bubblewrap() -> str:
    if found := shutil.which("bwrap", path=os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))):
        return found
    why = "bwrap was not found, and without it signoff runs no program on a sandbox's files."
    raise SignoffError("The sandbox's copy cannot be read", why, "Install bubblewrap.")

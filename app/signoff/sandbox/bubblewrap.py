"""Finds bubblewrap, proves by a real launch that it works here, and makes its command line."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.core.value import Value
from signoff.sandbox import system
from signoff.sandbox.mounts import Kind, Mount, Mounts, route_to
from signoff.sandbox.toolchains import Toolchains

PYTHON = (os.path.realpath(getattr(sys, "_base_executable", sys.executable)), "-I", "-S")
"""Runs a script of ours inside."""
KERNEL_SETTINGS = Path("/proc/sys")
SIGNS_OF_A_CONTAINER = (Path("/.dockerenv"), Path("/run/.containerenv"), Path("/var/run/secrets/kubernetes.io"))
_OLDEST = (0, 8)
_WHAT = "The sandbox cannot work here"
_INSTEAD = "Meanwhile, --worktree gives a private copy, with cards."
_INSTALL = "apt install bubblewrap, dnf install bubblewrap or pacman -S bubblewrap"
_ID_FOR_ROOT = 1000
_PROBE_SECONDS = 30
_CONFINING = """
    --unshare-user --unshare-pid --unshare-ipc --unshare-net --unshare-cgroup-try
    --die-with-parent --new-session --as-pid-1 --cap-drop ALL
"""


class Bubblewrap(Value):
    program: str
    version: str
    binds_descriptors: bool = False
    can_nest: bool = False
    """A program inside can make a sandbox of its own."""

    def command(self, mounts: Iterable[Mount], folder: Path, more: Sequence[str] = ()) -> list[str]:
        """Up to the program that it runs. `more` are mounts that come last."""
        user, group = ids_inside()
        words = [self.program, *_CONFINING.split(), "--uid", str(user), "--gid", str(group), *system.kernel_arguments()]
        words += [word for mount in mounts for word in mount.arguments]
        return [*words, *more, "--remount-ro", "/", "--chdir", str(folder), "--"]

    def nested(self, hidden: Path) -> tuple[str, ...]:
        """A process in a user namespace of its own cannot read its parent's memory or variables."""
        if not self.can_nest:
            return ()
        return (self.program, "--unshare-user", "--dev-bind", "/", "/", "--tmpfs", str(hidden), "--")

    def for_a_script(self, script: Path, folder: Path | None = None) -> list[str]:
        """Runs a script of ours where it sees only the system's programs and `folder`, which is its working one."""
        mounts = self.bare_mounts()
        mounts.add(Kind.READ_ONLY, system.OWN_FOLDER / script.name, script)
        if folder:
            mounts.add(Kind.LASTING, system.OWN_FOLDER / "folder", folder)
        inside = system.OWN_FOLDER / ("folder" if folder else "")
        return [*self.command(mounts.in_order(), inside), *PYTHON, str(system.OWN_FOLDER / script.name)]

    def bare_mounts(self) -> Mounts:
        """The system's programs, and our Python."""
        mounts = Mounts()
        system.show_programs(mounts)
        self.show_tools(Toolchains(mounts, Path(os.devnull)))
        return mounts

    def show_tools(self, toolchains: Toolchains) -> None:
        toolchains.show_program(Path(PYTHON[0]))
        toolchains.show_program(Path(self.program))


_working: dict[tuple[str, int], Bubblewrap] = {}


def ids_inside() -> tuple[int, int]:
    """Root is given another id, or an agent's own sandbox could not start in ours."""
    return (os.getuid(), os.getgid()) if os.getuid() else (_ID_FOR_ROOT, _ID_FOR_ROOT)


def probe(environment: Mapping[str, str], untrusted: Sequence[Path] = ()) -> Bubblewrap:
    """Blocking. No program is taken from an `untrusted` folder, whatever PATH says."""
    if sys.platform != "linux":
        name = "macOS" if sys.platform == "darwin" else sys.platform
        raise SignoffError(
            _WHAT, f"It needs Linux's namespaces, and this is {name}.", f"Use a Linux machine. {_INSTEAD}"
        )
    program = _find(environment, untrusted)
    key = (program, os.stat(program).st_ctime_ns)
    if key not in _working:
        _working[key] = _try_out(program)
    return _working[key]


def explain_set_up(said: str) -> SignoffError:
    """For a sandbox that did not come up although the probe's did."""
    why = said.strip() or "bubblewrap gave no reason."
    remedy = "Check `read` and `write` under [sandbox] in the config, and run signoff doctor."
    return SignoffError("The sandbox could not be set up, so nothing was started", why, remedy)


def _find(environment: Mapping[str, str], untrusted: Sequence[Path]) -> str:
    for folder in filter(os.path.isabs, os.get_exec_path(environment)):
        found = shutil.which("bwrap", path=folder)
        if (route := route_to(Path(found)) if found else None) and not route.passes(untrusted):
            return str(route.real)
    raise SignoffError(_WHAT, "bubblewrap is not installed: no bwrap is on PATH.", f"Run {_INSTALL}. {_INSTEAD}")


def _try_out(program: str) -> Bubblewrap:
    said = _run([program, "--version"])
    found = re.search(r"(\d+)\.(\d+)\S*", said.stdout)
    if not found:
        raise SignoffError(_WHAT, f"{program} did not say its version.\n{said.stderr}".strip(), f"Run {_INSTALL}.")
    if (int(found[1]), int(found[2])) < _OLDEST:
        why = f"It needs bubblewrap {_OLDEST[0]}.{_OLDEST[1]} or newer, and {program} is {found[0]}."
        raise SignoffError(_WHAT, why, f"Upgrade bubblewrap. {_INSTEAD}")
    hoped = Bubblewrap(program, found[0], can_nest=True)
    # The first line proves the sandbox, and the status that another can be made in it.
    script = ["/bin/sh", "-c", 'echo inside; exec "$@"', "sh", *hoped.nested(Path("/tmp")), "/bin/sh", "-c", ":"]
    launched = _run([*hoped.command(hoped.bare_mounts().in_order(), Path("/")), *script])
    if launched.stdout != "inside\n":
        raise _explain_refusal(program, launched.stderr.strip() or f"It ended with status {launched.returncode}.")
    return Bubblewrap(program, found[0], "--bind-fd" in _run([program, "--help"]).stdout, launched.returncode == 0)


def _run(command: Sequence[str]) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            cwd="/",
            env={},
            input="",
            capture_output=True,
            errors="replace",
            timeout=_PROBE_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        why = error.strerror if isinstance(error, OSError) else f"It did not end within {_PROBE_SECONDS} s"
        raise SignoffError(_WHAT, f"{command[0]} could not be run. {why}.", f"Run {_INSTALL}.") from error


def _explain_refusal(program: str, said: str) -> SignoffError:
    if any(map(os.path.exists, SIGNS_OF_A_CONTAINER)):
        why = "This is a container, and it does not let programs make namespaces."
        remedy = "Run signoff on the host, or in a container that allows user namespaces and leaves /proc unmasked."
    elif _setting("kernel/apparmor_restrict_unprivileged_userns") == "1":
        why = "AppArmor keeps bubblewrap from making user namespaces, as on Ubuntu 24.04 and later."
        profile = f"abi <abi/4.0>, profile bwrap {program} flags=(unconfined) {{ userns, }}"
        remedy = f"Allow it with:\necho '{profile}' | sudo tee /etc/apparmor.d/bwrap\n"
        remedy += "sudo apparmor_parser -r /etc/apparmor.d/bwrap"
    elif _setting("kernel/unprivileged_userns_clone") == "0":
        why = "This system lets only root make user namespaces."
        remedy = "Allow them with: sudo sysctl kernel.unprivileged_userns_clone=1"
    elif _setting("user/max_user_namespaces") == "0":
        why = "User namespaces are switched off."
        remedy = "Allow them with: sudo sysctl user.max_user_namespaces=10000"
    else:
        why = "bubblewrap could not make its namespaces. A container, another sandbox or WSL 1 can be the cause."
        remedy = "Run signoff where user namespaces are allowed."
    return SignoffError(_WHAT, f"{why}\n{said}", f"{remedy}\n{_INSTEAD}")


def _setting(name: str) -> str | None:
    try:
        return (KERNEL_SETTINGS / name).read_text().strip()
    except OSError:
        return None  # this kernel has no such setting

"""What both kinds of child need before they start: the program found, the watchdog's command, a clear refusal."""

import errno
import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from signoff.core.failure import FailureKind, SignoffError

# Isolated and without site-packages, so that neither the project's files nor PYTHONPATH can reach it.
WATCHDOG = (sys.executable, "-I", "-S", str(Path(__file__).absolute().with_name("watchdog.py")))


def resolve_command(argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> list[str]:
    """`argv` with the program's full path, looked up as the child would: from `cwd`, on the PATH of `env`."""
    if not argv or not argv[0]:
        raise SignoffError("Could not start a program.", "The command is empty.", "Name the program to run.")
    name = argv[0]
    what = f"Could not start {name}."
    if any("\0" in word for word in (*argv, *env, *env.values())):
        raise SignoffError(what, "Its command or environment holds a NUL character.", "Take that character out.")
    if not os.path.isdir(cwd):
        raise SignoffError(what, f"Its directory, {cwd}, does not exist.", "Restore it, or use another directory.")
    if "/" in name:
        return [str(cwd.absolute() / name), *argv[1:]]
    folders = os.pathsep.join(str(cwd.absolute() / folder) for folder in os.get_exec_path(env))
    if found := shutil.which(name, path=folders):
        return [found, *argv[1:]]
    raise SignoffError(what, "It is not on PATH.", "Install it, or give its full path.", FailureKind.NOT_INSTALLED)


def cannot_start(program: str, code: int | None, *, is_enclosed: bool = False) -> SignoffError:
    what = f"Could not start {program}."
    if not os.path.exists(program):
        return SignoffError(what, "There is no such file.", "Install it, or fix its path.", FailureKind.NOT_INSTALLED)
    if code == errno.ENOENT and is_enclosed:
        why = "The sandbox does not see it, or the interpreter that it names."
        return SignoffError(what, why, "Add its folder to `read` under [sandbox] in the config.")
    if code == errno.ENOENT:
        return SignoffError(what, "The interpreter that it names is missing.", "Install the program again.")
    if code in (errno.EACCES, errno.ENOEXEC):
        return SignoffError(what, f"{os.strerror(code)}.", "Check that it is an executable for this system.")
    return SignoffError(what, f"{os.strerror(code or errno.EIO)}.", "Check the system's limits, then try again.")

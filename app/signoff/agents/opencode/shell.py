"""A stand-in for the user's shell, because OpenCode 1 gives its environment, with its password, to every command.

In the sandbox it also sets each command of either version apart from the server's memory, and from its database.
"""

import os
import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from signoff.agents.scripts import write_script

PASSWORD_VARIABLES = ("OPENCODE_SERVER_PASSWORD", "OPENCODE_PASSWORD")
# OpenCode runs its commands in bash instead of these.
_PASSED_OVER = ("fish", "nu")


def shell_without_password(shell: str, environment: Mapping[str, str], data: Path, prefix: Sequence[str] = ()) -> str:
    """The path of a script that runs what OpenCode would run for `shell`, under the same name, behind `prefix`."""
    search = environment.get("PATH", os.defpath)
    # bash, unlike some of the programs called sh, passes exported functions on.
    bash = shutil.which("bash", path=search) or "/bin/sh"
    found = shutil.which(shell, path=search) if shell and Path(shell).name not in _PASSED_OVER else None
    real = found or bash
    restore = f"export SHELL={shlex.quote(environment['SHELL'])}" if "SHELL" in environment else "unset SHELL"
    run = f'exec {shlex.join([*prefix, real])} "$@"'
    lines = [f"#!{bash}", f"unset {' '.join(PASSWORD_VARIABLES)}", restore, run]
    return str(write_script(data / "opencode" / "shell", Path(real).name, lines))

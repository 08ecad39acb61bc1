"""The command line that logs in to an agent, with the variables that the config gives that agent."""

import shlex
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from signoff.core.failure import SignoffError


@contextmanager
def with_variables(command: Sequence[str], variables: Mapping[str, str], data: Path) -> Iterator[str]:
    """The values may be secrets, and a typed line stays in the shell's history. So they go in a private script.

    The script removes itself when it runs. It is removed here if the line could not be typed.
    """
    if not variables:
        yield shlex.join(command)
        return
    assignments = shlex.join(f"{name}={value}" for name, value in variables.items())
    try:
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=data, prefix="login-", delete=False) as script:
            script.write(f'rm -f -- "$0"\nexec env -- {assignments} "$@"\n')
    except OSError as error:
        raise SignoffError("The login was not started", str(error), f"Check that {data} can be written.") from error
    try:
        yield shlex.join(["sh", script.name, *command])
    except BaseException:
        Path(script.name).unlink(missing_ok=True)
        raise

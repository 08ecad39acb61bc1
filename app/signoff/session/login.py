"""What a login runs on the user's side: a command line with the agent's variables, or their browser."""

import asyncio
import shlex
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL

from signoff.agents.spec import is_server_url
from signoff.core.failure import SignoffError

_BROWSE = "import sys, webbrowser; sys.exit(not webbrowser.open(sys.argv[1]))"
_BROWSER_SECONDS = 5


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


async def open_in_browser(url: str, environment: Mapping[str, str]) -> bool:
    """False if there is no browser. Only a web address is opened: any other could start a program."""
    if not is_server_url(url):
        return False
    # Without TERM, no text browser takes the terminal. Not supervised, since the browser is the user's and stays.
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-I", "-c", _BROWSE, url),
        stdin=DEVNULL,
        stdout=DEVNULL,
        stderr=DEVNULL,
        env={name: value for name, value in environment.items() if name != "TERM"},
        start_new_session=True,
    )
    try:
        return await asyncio.wait_for(process.wait(), _BROWSER_SECONDS) == 0
    except TimeoutError:
        return True  # it waits for a browser that it has started
    finally:
        if process.returncode is None:
            process.kill()

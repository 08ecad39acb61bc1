"""Runs a private OpenCode server: on loopback, with a random password, in the session's directory."""

import asyncio
import json
import re
import secrets
import socket
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from signoff.agents.jsonc import parse_jsonc
from signoff.agents.launch import Launch
from signoff.agents.opencode import versions
from signoff.agents.opencode.client import TIMEOUT, Client
from signoff.agents.opencode.database import database_path, is_for_v2_only
from signoff.agents.opencode.http_library import import_http
from signoff.agents.opencode.shell import PASSWORD_VARIABLES, shell_without_password
from signoff.agents.sandbox_needs import OPENCODE_DATA
from signoff.core.failure import FailureKind, SignoffError
from signoff.core.redaction import redact
from signoff.core.value import replace
from signoff.processes.child import Child
from signoff.processes.locks import locked
from signoff.processes.tasks import Tasks

# On 1.17.0 reads outside the project go unasked, on 1.15.0 plugins' tools get no card, and on 1.2 replies vanish.
_OLDEST = (1, 18, 3)
_INSTALL = "`signoff install opencode` installs a tested version."
_CONFIG = "OPENCODE_CONFIG_CONTENT"
# A database that the sandbox can write is never opened outside, so we cannot ask which version made the usual one.
_V1_DATABASE_IN_SANDBOX = "sandbox-v1.db"
_URL = re.compile(rb"http://127\.0\.0\.1:\d+")


def major_of(version: str) -> int:
    number = tuple(map(int, re.findall(r"\d+", version)[:3]))
    if not _OLDEST <= number < (3,):
        why = f"signoff works with OpenCode 2, and with OpenCode 1 from {'.'.join(map(str, _OLDEST))} on."
        raise SignoffError(f"OpenCode {version} is not supported", why, _INSTALL)
    return number[0]


def with_config(environment: Mapping[str, str], addition: Mapping[str, Any]) -> dict[str, str]:
    """The environment, with `addition` merged into whatever config the user has there."""
    try:
        config = parse_jsonc(environment.get(_CONFIG, "").strip() or "{}")
        if not isinstance(config, dict):
            raise ValueError("it is not an object")
    except ValueError as error:
        raise SignoffError(f"{_CONFIG} is not valid JSON", f"{error}.", "Correct it, or unset it.") from error
    return {**environment, _CONFIG: json.dumps(_merged(config, addition))}


def _merged(theirs: Any, ours: Any) -> Any:
    if isinstance(theirs, str) and isinstance(ours, dict):
        theirs = {"*": theirs}  # "permission": "allow" is short for this
    if isinstance(theirs, list) and isinstance(ours, list):
        return [*theirs, *ours]
    if not (isinstance(theirs, dict) and isinstance(ours, dict)):
        return ours
    return theirs | {key: _merged(theirs.get(key), value) for key, value in ours.items()}


class Server:
    child: Child

    def __init__(self, command: Sequence[str], launch: Launch) -> None:
        self._command, self._launch = command, launch
        self._password = secrets.token_urlsafe(24)
        self._major = 0
        self._owned: Child | None = None
        self._tasks = Tasks()

    async def version(self) -> str:
        launch = self._launch
        memo = await asyncio.to_thread(versions.memo_of, self._command, launch)
        found = await asyncio.to_thread(versions.recall, memo)
        if not found:
            await self._run(["--version"], launch.environment)
            found = await self._await_output(re.compile(rb"\d+\.\d+\.\d+\S*"), "say its version")
            await self.close(0)
            await asyncio.to_thread(versions.remember, memo, found)
        self._major = major_of(found)
        return found

    async def start(self, config: Mapping[str, Any] | None = None) -> Client:
        environment = with_config(self._launch.environment, config) if config else dict(self._launch.environment)
        environment |= dict.fromkeys(PASSWORD_VARIABLES, self._password)
        environment |= {"OPENCODE_SERVER_USERNAME": "opencode", "PWD": str(self._launch.directory)}
        is_confined = self._launch.starter.is_confined
        if is_confined:
            environment = await self._for_sandbox(environment)
        elif self._major == 1:  # OpenCode 2 takes the password out of its environment by itself
            environment["SHELL"] = await self.stand_in_for(environment.get("SHELL", ""))
        # Servers that create or migrate the database at the same moment fail.
        async with locked(self._launch.data / "opencode" / "start.lock", timeout=3 * TIMEOUT):
            may_be_v2s = self._major == 1 and not is_confined
            if may_be_v2s and await asyncio.to_thread(is_for_v2_only, database_path(environment)):
                environment["OPENCODE_DB"] = "opencode-v1.db"
            # Given port 0, OpenCode 1 takes 4096, which the user's own server expects to be free.
            port = 0 if self._major == 2 and not is_confined else _free_port()
            options = [*["--stdio"] * (self._major == 2), "--port", str(port)]
            await self._run(["serve", "--hostname", "127.0.0.1", *options], environment)
            self._tasks.spawn(self._import_while_booting())
            url = await self._await_output(_URL, "start")
        self._tasks.spawn(self._log_output(self.child))
        await asyncio.to_thread(import_http)
        if way_in := self._launch.starter.way_in(self.child):
            # What it printed only says that it is ready. On this machine, that address would be someone else's.
            return Client(f"http://127.0.0.1:{port}", "opencode", self._password, partial(way_in, port))
        return Client(url, "opencode", self._password)

    async def stand_in_for(self, shell: str) -> str:
        """Later starts can read the script."""
        launch = self._launch
        prefix = await launch.starter.apart_from(OPENCODE_DATA)
        script = await asyncio.to_thread(shell_without_password, shell, launch.environment, launch.data, prefix)
        self._launch = replace(launch, own_files=(*launch.own_files, Path(script).parent))
        return script

    async def for_acp(self, launch: Launch) -> Launch:
        """`launch`, with what `opencode acp` needs in a sandbox, as this server did."""
        if not launch.starter.is_confined:
            return launch
        environment = await self._for_sandbox(launch.environment)
        return replace(launch, environment=environment, own_files=self._launch.own_files)

    async def _for_sandbox(self, environment: Mapping[str, str]) -> dict[str, str]:
        """Its snapshots serve only its own screen, which cannot open this session. The first would take seconds."""
        changed = with_config(environment, {"snapshot" if self._major == 1 else "snapshots": False})
        changed["SHELL"] = await self.stand_in_for(environment.get("SHELL", ""))
        return changed | ({"OPENCODE_DB": _V1_DATABASE_IN_SANDBOX} if self._major == 1 else {})

    async def close(self, grace: float) -> None:
        self._tasks.cancel_now()
        if self._owned:
            # OpenCode 2 leaves when its stdin closes. OpenCode 1 never does, so waiting would gain nothing.
            await self._owned.close(grace if self._major == 2 else 0)
            self._owned = None

    async def _run(self, arguments: Sequence[str], environment: Mapping[str, str]) -> None:
        launch = replace(self._launch, environment=environment)
        self.child = self._owned = await launch.start_process([*self._command, *arguments], [self._password])

    async def _import_while_booting(self) -> None:
        if shown := self._launch.screen_shown:
            await shown.wait()
        await asyncio.to_thread(import_http)

    async def _await_output(self, pattern: re.Pattern[bytes], task: str) -> str:
        said, kind = "", FailureKind.OTHER
        try:
            async with asyncio.timeout(TIMEOUT):
                while line := await self.child.stdout.readline():
                    if found := pattern.search(line):
                        return found[0].decode(errors="replace")
                    said = redact(line.decode(errors="replace"), [self._password])[:1000]
                    self.child.note(said.rstrip())
                why = f"It exited with status {await self.child.wait()}."
        except TimeoutError:
            why, kind = f"It timed out after {TIMEOUT:g} s.", FailureKind.TIMEOUT
        except ValueError:
            why = "It wrote a line without end."
        why = f"{why}\n{said}{self.child.stderr_tail()}".strip()
        raise SignoffError(f"OpenCode did not {task}", why, f"Its output is in {self._launch.log}. {_INSTALL}", kind)

    @staticmethod
    async def _log_output(child: Child) -> None:
        """Plugins print, and a full pipe would block the server. Whole lines, so that no secret is split."""
        while True:
            try:
                line = await child.stdout.readline()
            except ValueError:
                continue  # too long a line, which the reader has dropped
            if not line:
                return
            child.note(line.decode(errors="replace").rstrip() if len(line) <= 4096 else "(a long line)")
            await asyncio.sleep(0)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])

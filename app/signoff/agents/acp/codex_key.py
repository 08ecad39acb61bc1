"""Has Codex use the API key in its environment, without storing it.

Codex takes that key only by a login, which it writes to its `auth.json`. There the key would outlive the variable, win
over a new one, and log Codex's own screen in too. Only an option of its inner program prevents that.
"""

import asyncio
import shlex

from signoff.agents.acp.logins import KEY_METHODS
from signoff.agents.launch import Launch
from signoff.agents.scripts import write_script
from signoff.agents.spec import AgentSpec
from signoff.core.value import Value, replace

_IN_MEMORY = ("-c", 'cli_auth_credentials_store="ephemeral"')


class KeyedStart(Value):
    launch: Launch
    method_id: str
    variable: str


async def unstored(spec: AgentSpec, launch: Launch) -> KeyedStart | None:
    """None without a key."""
    method_id, variables = KEY_METHODS["codex"]
    if not (variable := next((name for name in variables if launch.environment.get(name, "").strip()), None)):
        return None
    own = launch.environment.get("CODEX_PATH")
    program = [own] if own else [*spec.command, "cli"]
    lines = ["#!/bin/sh", "unset CODEX_PATH", f'exec {shlex.join([*program, *_IN_MEMORY])} "$@"']
    script = await asyncio.to_thread(write_script, launch.data / "codex" / "unstored-key", "codex", lines)
    environment = {**launch.environment, "CODEX_PATH": str(script)}
    return KeyedStart(
        replace(launch, environment=environment, own_files=(*launch.own_files, script)), method_id, variable
    )

"""Makes `opencode acp` ask. It has no asking mode, so its rules are read from a short-lived server and tightened."""

import os
from collections.abc import Sequence
from dataclasses import replace

from signoff.agents.arguments import PathBase
from signoff.agents.port import Emit, Launch
from signoff.core.events import Level, NoticeRaised
from signoff.core.tools import Action

_INSTEAD = "`signoff --agent opencode` has no such gap."
NOT_MADE_TO_ASK = NoticeRaised(
    Level.WARNING, "Under this command, OpenCode asks only where its config says so", _INSTEAD
)
_UNASKED_SUBAGENTS = NoticeRaised(
    Level.WARNING, "Over ACP, OpenCode 1's subagents do not ask: only starting one needs a card", _INSTEAD
)


def program_in(command: tuple[str, ...]) -> tuple[str, ...]:
    """What comes before `acp`, if that runs OpenCode."""
    program = command[: command.index("acp")] if "acp" in command else ()
    return program if program and "opencode" in program[-1].rpartition("/")[2] else ()


async def made_to_ask(program: Sequence[str], launch: Launch, emit: Emit) -> Launch:
    # Late, because these import httpx, which no other ACP agent needs.
    from signoff.agents.opencode.rules import asking_config, tools_to_guard
    from signoff.agents.opencode.server import Server, major_of, with_config
    from signoff.agents.opencode.v1_calls import V1Calls
    from signoff.agents.opencode.v2_calls import V2Calls

    server, base = Server(program, launch), PathBase(os.path.realpath(launch.directory), launch.home)
    try:
        is_v1 = major_of(await server.version()) == 1
        client = await server.start()
        try:
            calls = V1Calls(client, base, ()) if is_v1 else V2Calls(client, base, (), None)
            await calls.load_profiles()
        finally:
            await client.close()
    finally:
        await server.close(0)
    if is_v1:
        # It never passes on a subagent's request, which would hang the turn. So starting the subagent is what asks.
        emit(_UNASKED_SUBAGENTS)
        profiles = [profile for profile in calls.profiles if profile.primary]
        config = asking_config(profiles, tools_to_guard(launch.also_ask | {Action.TASK}, "bash", "task"))
    else:
        config = asking_config(calls.profiles, tools_to_guard(launch.also_ask, "shell", "subagent"))
    return replace(launch, environment=with_config(launch.environment, config))

"""Makes `opencode acp` ask. It has no asking mode, so its rules are read from a short-lived server and tightened."""

from collections.abc import Sequence

from signoff.agents.arguments import PathBase
from signoff.agents.launch import Launch
from signoff.agents.port import Emit
from signoff.core.events import Level, NoticeRaised
from signoff.core.value import replace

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


async def made_to_ask(program: Sequence[str], launch: Launch, emit: Emit) -> tuple[Launch, str]:
    """With OpenCode's version."""
    # Late, because these import httpx, which no other ACP agent needs.
    from signoff.agents.opencode import plugin
    from signoff.agents.opencode.client import understood
    from signoff.agents.opencode.mcp import entry_for
    from signoff.agents.opencode.rules import Exceptions, asking_config
    from signoff.agents.opencode.server import Server, major_of, with_config
    from signoff.agents.opencode.v1_calls import V1Calls, turned_off
    from signoff.agents.opencode.v2_calls import V2Calls

    server, base = Server(program, launch), PathBase(launch.files.realpath(str(launch.directory)), launch.home)
    try:
        is_v1 = major_of(version := await server.version()) == 1
        config = {} if is_v1 else plugin.v2_config(launch.ask_for_subagents)
        client = await server.start(config)
        try:
            calls = V1Calls(client, base, True) if is_v1 else V2Calls(client, base, launch.ask_for_subagents)
            with understood("OpenCode's answer"):
                await calls.load_profiles()
        finally:
            await client.close()
    finally:
        await server.close(0)
    if isinstance(calls, V1Calls):
        # It never passes on a subagent's request, which would hang the turn. So starting the subagent is what asks.
        emit(_UNASKED_SUBAGENTS)
        if calls.plugin_tools:
            emit(turned_off(calls.plugin_tools))
        profiles = [profile for profile in calls.profiles if profile.primary]
        config = asking_config(profiles, Exceptions(off=calls.plugin_tools))
    else:
        if calls.lacks_plugin:
            emit(calls.lacks_plugin)
        config |= asking_config(calls.profiles, calls.exceptions)
        # It would call a session's servers from scripts, whose requests do not say for which tool they ask.
        if launch.mcp:
            config["mcp"] = {"servers": {each.name: entry_for(each, is_v2=True) for each in launch.mcp}}
            launch = replace(launch, mcp=())
    return await server.for_acp(replace(launch, environment=with_config(launch.environment, config))), version

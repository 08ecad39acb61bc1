"""Makes the adapter for an agent. Adapters are imported only then, because they would delay the first frame."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

from signoff.agents.port import Agent
from signoff.agents.spec import AgentSpec, locate, login_command
from signoff.core.failure import FailureKind, SignoffError
from signoff.core.value import replace


def import_adapter(spec: AgentSpec) -> None:
    """Blocking. For whoever has time to spare before the agent starts."""
    import_module("signoff.agents.opencode.agent" if spec.protocol == "opencode" else "signoff.agents.acp.agent")


def make_agent(spec: AgentSpec, environment: Mapping[str, str], data: Path) -> Agent:
    if spec.url:
        from signoff.agents.opencode.agent import OpenCodeAgent

        return OpenCodeAgent.attached(spec.url)
    program = locate(spec, environment, data)
    if program is None:
        raise SignoffError(
            f"{spec.title} is not installed",
            f"No program named {spec.command[0]} was found.",
            f"Run: signoff install {spec.name}" if spec.package else "Install it, or correct the agent's command.",
            FailureKind.NOT_INSTALLED,
        )
    command = (str(program), *spec.command[1:])
    if spec.protocol == "opencode":
        from signoff.agents.opencode.agent import OpenCodeAgent

        return OpenCodeAgent(command)
    from signoff.agents.acp.agent import AcpAgent

    return AcpAgent(replace(spec, command=command, login=login_command(spec, environment, data) or ()))

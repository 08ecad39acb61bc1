"""The agents that signoff knows, as data, and how to find one and make its adapter.

The first frame imports this module, so the adapters are imported only when one is made.
"""

import os
import shutil
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from signoff.agents.port import Agent
from signoff.core.failure import FailureKind, SignoffError


@dataclass(frozen=True, slots=True)
class Package:
    """The release that we tested, and what it runs on."""

    runtime: Literal["node", "python"]
    name: str
    version: str
    needs: tuple[int, ...]
    """The oldest version of the runtime that will do."""

    def __str__(self) -> str:
        return f"{self.name}{'@' if self.runtime == 'node' else '=='}{self.version}"

    def program(self, folder: Path, name: str) -> Path:
        return folder / ("node_modules/.bin" if self.runtime == "node" else "bin") / name


@dataclass(frozen=True, slots=True)
class AgentSpec:
    name: str
    title: str
    protocol: Literal["opencode", "acp"]
    command: tuple[str, ...]
    environment: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Added to the user's."""
    package: Package | None = None
    asking_mode: str | None = None
    """The agent's id for the mode in which it asks before each edit and command."""
    planning_mode: str | None = None
    login: tuple[str, ...] = ()
    config_paths: tuple[str, ...] = ()
    """Files and folders from which the agent takes its permissions: under `~`, else relative to a project."""
    telltale_mode: str | None = None
    """A mode that only this agent has, by which it is known under another name."""
    changes_mode_at_once: bool = False
    """Otherwise a change to or from its planning mode may count only from its next turn."""
    url: str | None = None
    """Of a server that the user runs."""


CATALOGUE: Mapping[str, AgentSpec] = {
    spec.name: spec
    for spec in (
        AgentSpec(
            "opencode",
            "OpenCode",
            "opencode",
            ("opencode",),
            package=Package("node", "@opencode/cli", "2.2.5", needs=(18,)),
            asking_mode="build",
            planning_mode="plan",
            login=("opencode", "auth", "login"),
            config_paths=("opencode.json", "opencode.jsonc", ".opencode", "~/.config/opencode", "~/.opencode"),
        ),
        AgentSpec(
            "claude",
            "Claude",
            "acp",
            ("claude-agent-acp",),
            package=Package("node", "@agentclientprotocol/claude-agent-acp", "0.101.0", needs=(22,)),
            asking_mode="default",
            planning_mode="plan",
            login=("claude-agent-acp", "--cli", "auth", "login"),
            config_paths=(".claude", ".mcp.json", "~/.claude", "~/.claude.json"),
            telltale_mode="acceptEdits",
            changes_mode_at_once=True,
        ),
        AgentSpec(
            "codex",
            "Codex",
            "acp",
            ("codex-acp",),
            environment={"INITIAL_AGENT_MODE": "read-only"},
            package=Package("node", "@agentclientprotocol/codex-acp", "2.13.0", needs=(20,)),
            asking_mode="read-only",
            planning_mode="plan",
            login=("codex-acp", "login"),
            config_paths=(".codex", "~/.codex"),
            telltale_mode="agent-full-access",
        ),
        AgentSpec(
            "gemini",
            "Gemini",
            "acp",
            ("gemini", "--acp"),
            # Otherwise it runs itself again as a child, and takes 160 MB more.
            environment={"GEMINI_CLI_NO_RELAUNCH": "true"},
            package=Package("node", "@google/gemini-cli", "0.72.0", needs=(20,)),
            asking_mode="default",
            planning_mode="plan",
            login=("gemini",),
            config_paths=(".gemini", "~/.gemini"),
            telltale_mode="autoEdit",
            changes_mode_at_once=True,
        ),
        AgentSpec(
            "vibe",
            "Vibe",
            "acp",
            ("vibe-acp",),
            package=Package("python", "mistral-vibe", "3.0.2", needs=(3, 12)),
            asking_mode="ask",
            login=("vibe-acp", "--setup"),
            config_paths=(".vibe", "~/.vibe"),
            telltale_mode="accept-edits",
            changes_mode_at_once=True,
        ),
    )
}


def custom_spec(
    name: str,
    command: Sequence[str],
    *,
    environment: Mapping[str, str] | None = None,
    asking_mode: str | None = None,
    planning_mode: str | None = None,
    login: Sequence[str] = (),
) -> AgentSpec:
    """An ACP agent from the config file or from `--acp`."""
    if not command:
        raise SignoffError(f"The agent {name} has no command", remedy="Give the command that starts it in ACP mode.")
    return AgentSpec(name, name, "acp", tuple(command), environment or {}, None, asking_mode, planning_mode, (*login,))


def attached_spec(url: str) -> AgentSpec:
    return replace(CATALOGUE["opencode"], command=(), package=None, login=(), url=url)


def tour_spec() -> AgentSpec:
    # -P: a file in the project must not stand in for a module of ours.
    command = (sys.executable, "-P", "-m", "signoff.agents.tour.agent")
    return AgentSpec("tour", "Scripted tour", "acp", command)


def recognise(name: str, modes: Collection[str] = ()) -> AgentSpec | None:
    """The known agent behind a custom command, by the name that it gives itself or by its modes."""
    by_mode = (spec for spec in CATALOGUE.values() if spec.telltale_mode in modes)
    by_name = (spec for spec in CATALOGUE.values() if spec.name in name.lower())
    return next(by_name, None) or next(by_mode, None)


def copy_folder(spec: AgentSpec, data: Path) -> Path:
    """Where `signoff install` puts the agent."""
    return data / "agents" / spec.name


def locate(spec: AgentSpec, environment: Mapping[str, str], data: Path) -> Path | None:
    """The agent's program: the one on PATH, else our own copy."""
    if not spec.command:
        return None
    path = {**environment, **spec.environment}.get("PATH", os.defpath)
    found = shutil.which(os.path.expanduser(spec.command[0]), path=path)
    if not found and spec.package:
        found = shutil.which(spec.package.program(copy_folder(spec, data), spec.command[0]))
    return Path(found).absolute() if found else None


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


def login_command(spec: AgentSpec, environment: Mapping[str, str], data: Path) -> tuple[str, ...] | None:
    """What to run in the shell pane to log in."""
    if not spec.login or spec.login[:1] != spec.command[:1]:
        return spec.login or None
    program = locate(spec, environment, data)
    return (str(program), *spec.login[1:]) if program else None

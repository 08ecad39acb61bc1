"""The agents that signoff knows by name, and the specs of those that it does not."""

import os
import re
import sys
from collections.abc import Collection, Mapping, Sequence

from signoff.agents import hosts, sandbox_needs
from signoff.agents.entries import CLAUDE_STAYS, COPILOT_ASKS, ENTRIES, GEMINI_TRUSTS
from signoff.agents.spec import AgentSpec
from signoff.core.failure import SignoffError
from signoff.core.value import replace

CATALOGUE: Mapping[str, AgentSpec] = {spec.name: spec for spec in ENTRIES}
ASKING_MODE = "--asking-mode="
"""Starts the word that a session stores ahead of an `--acp` command, if that option was given."""
ANY_PROJECT_CONFIG = tuple(dict.fromkeys(config for spec in CATALOGUE.values() for config in spec.project_config))
ANY_USER_CONFIG = tuple(path for spec in CATALOGUE.values() for path in spec.user_config)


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
    # Which agent this is shows only after its start. So it gets what any of them needs, and may read what any reads.
    known = _named_in(command)
    needs = sandbox_needs.of_command(command)
    return AgentSpec(
        name,
        name,
        "acp",
        tuple(command),
        {**CLAUDE_STAYS, **COPILOT_ASKS, **(environment or {})},
        asking_mode=asking_mode,
        planning_mode=planning_mode,
        login=tuple(login),
        project_config=known.project_config if known else ANY_PROJECT_CONFIG,
        user_config=known.user_config if known else ANY_USER_CONFIG,
        trusting=known.trusting if known else GEMINI_TRUSTS,
        sandbox=needs,
        hosts=next((spec.hosts for spec in CATALOGUE.values() if spec.sandbox is needs), hosts.OTHER_HOSTS),
    )


def _named_in(command: Sequence[str]) -> AgentSpec | None:
    return next((spec for spec in CATALOGUE.values() if spec.command[0] == os.path.basename(command[0])), None)


def spec_of_option(words: Sequence[str]) -> AgentSpec:
    """For `--acp`. Its command follows any `ASKING_MODE` word."""
    mode = words[0].removeprefix(ASKING_MODE) if words and words[0].startswith(ASKING_MODE) else None
    command = words if mode is None else words[1:]
    name = os.path.basename(command[0]) if command else "given by --acp"
    return replace(custom_spec(name, command, asking_mode=mode), is_named=False)


def attached_spec(url: str) -> AgentSpec:
    return replace(CATALOGUE["opencode"], command=(), package=None, login=(), url=url)


def tour_spec() -> AgentSpec:
    # -P: a file in the project must not stand in for a module of ours.
    command = (sys.executable, "-P", "-m", "signoff.agents.tour.agent")
    return AgentSpec("tour", "Scripted tour", "acp", command, always_asks=True, sandbox=sandbox_needs.of_tour())


def recognise(name: str, modes: Collection[str] = ()) -> AgentSpec | None:
    """The known agent behind a custom command, by the name that it gives itself or by its modes."""
    by_mode = (spec for spec in CATALOGUE.values() if spec.telltale_mode in modes)
    by_name = (spec for spec in CATALOGUE.values() if spec.name in re.split(r"[^a-z0-9]+", name.lower()))
    return next(by_name, None) or next(by_mode, None)

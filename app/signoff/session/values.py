"""The values that a session's view hands out, where they need more than `core` may import. None can be changed."""

from enum import StrEnum
from pathlib import Path

from signoff.agents.port import AgentInfo
from signoff.agents.spec import AgentSpec
from signoff.core.agent_options import AgentOption
from signoff.core.checks import Purpose
from signoff.core.prompts import SlashCommand
from signoff.core.rate_limits import RateLimit
from signoff.core.tools import BackgroundJob
from signoff.core.value import Value
from signoff.policy.rules import Rule
from signoff.store.records import Grant


class Workspace(Value):
    """Which folder is the project, and which one the agent works in. They differ in a private copy."""

    project: Path
    """The user's own folder. Grants, trust and new sessions belong to it."""
    working: Path
    """Where the agent and the shell run, and where cards and checkpoints look."""
    is_sandboxed: bool = False
    """Inside the sandbox, `working` is at the path of `project`."""

    @property
    def shown(self) -> Path:
        """`working`, by the name that the agent and the user know."""
        return self.project if self.is_sandboxed else self.working

    @property
    def is_copy(self) -> bool:
        return self.working != self.project


class Removing(StrEnum):
    """When the closing of a session removes its private copy."""

    NEVER = "never"
    IF_APPLIED = "if applied"
    ALWAYS = "always"


class AgentState(StrEnum):
    OFF = "off"
    STARTING = "starting"
    READY = "ready"


class AgentStatus(Value):
    spec: AgentSpec
    log: Path
    """Where its stderr goes."""
    state: AgentState = AgentState.OFF
    info: AgentInfo | None = None
    """Of the latest process, even after its end."""
    jobs: tuple[BackgroundJob, ...] = ()
    commands: tuple[SlashCommand, ...] = ()
    options: tuple[AgentOption, ...] = ()
    rate_limits: tuple[RateLimit, ...] = ()
    connected: bool = True

    @property
    def title(self) -> str:
        return self.info.name if self.info and not self.spec.package else self.spec.title

    @property
    def is_ready(self) -> bool:
        return self.state is AgentState.READY


class RunningCommand(Value):
    purpose: Purpose
    began: float
    """On the monotonic clock."""


class TrustQuestion(Value, eq=False):
    """Its texts are as the user is shown them."""

    agent: str
    folder: str
    files: tuple[str, ...]


class ListedRule(Value):
    rule: Rule
    uses: int
    grant: Grant | None
    """None for a rule of the config, which only the user edits."""

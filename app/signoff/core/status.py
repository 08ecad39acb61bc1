"""A session at a glance, as the status bar and the tabs draw it."""

from enum import StrEnum

from signoff.core.checks import CheckState
from signoff.core.modes import Mode
from signoff.core.value import Value


class Activity(StrEnum):
    RESTING = "resting"
    STARTING = "starting"
    WORKING = "working"
    WAITING = "waiting for you"
    FAILED = "failed"
    DONE = "done"


class Recovery(StrEnum):
    """What one key would do about the current failure."""

    END_AGENT = "end the agent"
    OTHER_MODEL = "pick a model and resend"
    CONTINUE = "continue the turn"
    LOGIN = "log in"
    RESTART = "start the agent again"
    INSTALL = "install the agent"
    CARRY_OVER = "carry the conversation over"
    SEND_FAILURE = "send the failure to the agent"
    SETUP = "run setup again"


class Status(Value):
    activity: Activity
    doing: str
    """The activity in words, with whatever the user should know about it."""
    troubled: bool
    ticking: bool
    """`doing` holds a time, so it needs drawing again every second."""
    mode: Mode
    mode_pending: bool
    agent_mode_pending: bool
    agent: str
    model: str
    model_pending: bool
    context: float | None
    """The share of the model's context that is used."""
    cost: float | None
    jobs: int
    sandboxed: bool = False
    check: CheckState | None = None
    """None where the side column shows it."""
    mode_caveat: str = ""
    """How the mode falls short with this agent."""
    in_copy: bool = False
    options: tuple[str, ...] = ()
    """The agent's options that are not at their default."""
    rate_limit: str = ""
    """The tightest one, once it is near."""
    rate_limit_reached: bool = False

"""What a session knows of its current turn."""

import time
from dataclasses import dataclass, field

from signoff.core.events import RetryScheduled
from signoff.core.prompts import Prompt


@dataclass(slots=True)
class Turn:
    id: str
    prompt: Prompt | None
    """None for a compaction, and for a turn that the agent began by itself."""
    cost_before: float
    started: float = field(default_factory=time.monotonic)
    heard: float = field(default_factory=time.monotonic)
    stop_asked: float | None = None
    sent: bool = True
    """The current agent process has it."""
    repeat: bool = False
    """An earlier process died with it."""
    restarted: bool = False
    """It has had its one automatic retry."""
    replied: bool = False
    acted: bool = False
    """An allow was sent or something ran unasked, so running it again could do that twice."""
    denied: bool = False
    """We ended it, to pass on the reason for a deny."""
    reason: Prompt | None = None
    retry: RetryScheduled | None = None

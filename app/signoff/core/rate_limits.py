"""How much of a plan's allowance is used, as an agent reports it."""

from datetime import datetime
from enum import IntEnum

from signoff.core.value import Value

_DAY = 24 * 3600


class Pressure(IntEnum):
    LOW = 0
    NEAR = 1
    REACHED = 2


class RateLimit(Value):
    name: str
    """Such as "5-hour limit"."""
    pressure: Pressure
    used: float | None = None
    """The share of it."""
    resets_at: float | None = None
    """Seconds since the epoch."""

    def holds_at(self, now: float) -> bool:
        return self.resets_at is None or now < self.resets_at

    @property
    def state(self) -> str:
        if self.pressure is Pressure.REACHED:
            return "reached"
        if self.used is not None:
            return f"{self.used:.0%} used"
        return "nearly reached" if self.pressure else "not reached"

    def reset(self, now: float) -> str:
        """In local time, with the day unless it is within 24 hours. Empty if the agent did not say."""
        if self.resets_at is None:
            return ""
        moment = datetime.fromtimestamp(self.resets_at)
        return (
            f"resets {moment:%H:%M}"
            if self.resets_at - now < _DAY
            else f"resets {moment:%b} {moment.day} {moment:%H:%M}"
        )

    def brief(self, now: float) -> str:
        """The time of the reset matters most once the limit is reached."""
        return self.describe(now) if self.pressure is Pressure.REACHED else f"{self.name} {self.state}"

    def describe(self, now: float) -> str:
        return ", ".join(filter(None, (f"{self.name} {self.state}", self.reset(now))))

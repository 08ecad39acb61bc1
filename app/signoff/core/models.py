"""Models, and what they cost."""

import math

from signoff.core.failure import Failure
from signoff.core.value import Value, replace


class ModelChoice(Value):
    id: str
    """What `--model` takes: "provider/model" for OpenCode."""
    variant: str | None = None
    """A reasoning level, where the model has them."""

    def __str__(self) -> str:
        return f"{self.id}#{self.variant}" if self.variant else self.id

    @classmethod
    def parse(cls, text: str) -> "ModelChoice":
        model, _, variant = text.partition("#")
        return cls(model, variant or None)


class Model(Value):
    id: str
    name: str
    provider: str
    """The provider's display name."""
    context: int | None = None
    input_price: float | None = None
    """Dollars for a million tokens."""
    output_price: float | None = None
    variants: tuple[str, ...] = ()


class Provider(Value):
    id: str
    name: str


class ModelList(Value):
    """One of an agent's lists, as the picker shows it. With rows and a failure, the rows are stale."""

    name: str
    models: tuple[Model, ...] = ()
    providers: tuple[Provider, ...] = ()
    """Configured providers, so that one with no models can be shown as such."""
    loading: bool = False
    failure: Failure | None = None


class RunningTotal(Value):
    """A cost that an agent adds up by itself, as it last reported it."""

    subagent: str
    """The id of its session. Empty for the main agent."""
    cost: float = 0
    start: float = 0
    """Where it stood when the process that reported it began."""
    is_current: bool = False
    """That process still runs."""

    def origin_of(self, cost: float) -> float:
        """What the next report has grown from. A total falls to zero, or, as Claude's after a kill, to its start."""
        if cost >= self.cost:
            return self.cost
        return self.start if cost >= self.start and not self.is_current else 0


class Usage(Value):
    context_tokens: int | None = None
    """What the last model call held."""
    context_limit: int | None = None
    cost: float | None = None
    """Dollars. In a report, one running total of the agent's. In a session, all that it has spent."""
    counted: tuple[RunningTotal, ...] = ()
    reviews: float = 0
    """The part of `cost` that reviewers have spent."""

    @property
    def own_cost(self) -> float:
        return (self.cost or 0) - self.reviews

    def with_review(self, cost: float) -> "Usage":
        return replace(self, cost=(self.cost or 0) + cost, reviews=self.reviews + cost) if cost else self

    def after(self, report: "Usage", subagent: str = "") -> "Usage":
        """A session's usage with this report counted."""
        usage = replace(
            self,
            context_tokens=self.context_tokens if report.context_tokens is None else report.context_tokens,
            context_limit=self.context_limit if report.context_limit is None else report.context_limit,
        )
        if report.cost is None or not 0 <= report.cost < math.inf:
            return usage
        # A session that was stored with no running totals has only the main agent's.
        totals = {total.subagent: total for total in self.counted or [RunningTotal("", self.own_cost)]}
        before = totals.get(subagent, RunningTotal(subagent))
        origin = before.origin_of(report.cost)
        start = min(before.start, origin) if before.is_current else origin
        totals[subagent] = RunningTotal(subagent, report.cost, start, is_current=True)
        return replace(usage, cost=(self.cost or 0) + (report.cost - origin), counted=tuple(totals.values()))

    def in_new_process(self) -> "Usage":
        return replace(self, counted=tuple(replace(total, is_current=False) for total in self.counted))

    def in_fork(self, copied: float) -> "Usage":
        """The agent's running total begins with what the copied turns had cost, which is not spent again."""
        return replace(self, counted=(RunningTotal("", copied, copied),))

    def in_new_session(self) -> "Usage":
        """The agent's context and running totals start again; what was spent stays."""
        return Usage(cost=self.cost, counted=(RunningTotal(""),), reviews=self.reviews)

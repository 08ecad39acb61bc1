"""Models, and what they cost."""

from dataclasses import dataclass

from signoff.core.failure import Failure


@dataclass(frozen=True, slots=True)
class ModelChoice:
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


@dataclass(frozen=True, slots=True)
class Model:
    id: str
    name: str
    provider: str
    """The provider's display name."""
    context: int | None = None
    input_price: float | None = None
    """Dollars for a million tokens."""
    output_price: float | None = None
    variants: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Provider:
    id: str
    name: str


@dataclass(frozen=True, slots=True)
class ModelList:
    """One of an agent's lists, as the picker shows it. With rows and a failure, the rows are stale."""

    name: str
    models: tuple[Model, ...] = ()
    providers: tuple[Provider, ...] = ()
    """Configured providers, so that one with no models can be shown as such."""
    loading: bool = False
    failure: Failure | None = None


@dataclass(frozen=True, slots=True)
class Usage:
    context_tokens: int | None = None
    """What the last model call held."""
    context_limit: int | None = None
    cost: float | None = None
    """Dollars, for the whole of the agent's session."""

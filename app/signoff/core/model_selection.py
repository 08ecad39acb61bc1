"""The models that an agent lists, and which of them a session uses."""

from collections.abc import Mapping
from difflib import get_close_matches

from signoff.core.failure import SignoffError
from signoff.core.models import Model, ModelChoice, ModelList
from signoff.core.value import Value, replace


class ModelSelection(Value):
    lists: Mapping[str, ModelList]
    chosen: ModelChoice | None
    """By the user."""
    reported: ModelChoice | None
    """By the agent, as the one that it uses now."""
    recent: tuple[ModelChoice, ...]

    @property
    def current(self) -> ModelChoice | None:
        """What the next prompt will use."""
        return self.chosen or self.reported

    @property
    def is_switching(self) -> bool:
        """The agent still uses another model than the chosen one."""
        if not (self.chosen and self.reported):
            return False
        return self.chosen.id != self.reported.id or self.chosen.variant not in (None, self.reported.variant)

    @property
    def is_loading(self) -> bool:
        return any(listed.loading for listed in self.lists.values())

    @property
    def all(self) -> list[Model]:
        return [model for listed in self.lists.values() for model in listed.models]

    def find(self, choice: ModelChoice | None) -> Model | None:
        return next((model for model in self.all if choice and model.id == choice.id), None)

    def resolve(self, text: str) -> ModelChoice:
        """The model that the user named, by its id, its id without the provider, or its name."""
        choice = ModelChoice.parse(text)
        models = self.all
        if not models:
            return choice
        wanted = choice.id.casefold()
        found = [model for model in models if model.id == choice.id] or [
            model for model in models if wanted in (model.id.partition("/")[2].casefold(), model.name.casefold())
        ]
        if len(found) != 1:
            near = [model.id for model in found] or get_close_matches(choice.id, [model.id for model in models], 3, 0.5)
            what = f"{'More than one model is' if found else 'No model is'} named {choice.id}"
            raise SignoffError(what, f"Did you mean {' or '.join(near)}?" if near else "", "/model lists them.")
        if choice.variant and choice.variant not in found[0].variants:
            has = f"It has {', '.join(found[0].variants)}." if found[0].variants else "It has no variants."
            raise SignoffError(f"{found[0].id} has no variant {choice.variant}", has)
        return replace(choice, id=found[0].id)

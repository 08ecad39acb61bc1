"""Prompts that wait for their turn. They stay with us, never in the agent's inbox, so Stop can hold them."""

from collections.abc import Callable, Iterable

from signoff.core.failure import SignoffError
from signoff.core.prompts import Prompt, Queued

LIMIT = 100


class PromptQueue:
    def __init__(self, held: Iterable[Prompt], save: Callable[[tuple[Prompt, ...]], None]) -> None:
        self.items = tuple(Queued(prompt, held=True) for prompt in held)
        self._save = save

    @property
    def next(self) -> Prompt | None:
        return next((item.prompt for item in self.items if not item.held), None)

    def add(self, prompt: Prompt) -> None:
        if len(self.items) >= LIMIT:
            raise SignoffError(f"The queue is full at {LIMIT} prompts", remedy="Wait, or drop some with /queue.")
        self._set((*self.items, Queued(prompt)))

    def add_first(self, prompt: Prompt) -> None:
        self._set((Queued(prompt), *self.items))

    def remove(self, prompt_id: str) -> Prompt | None:
        """Returns the prompt, or None if it was sent in the meantime."""
        found = next((item.prompt for item in self.items if item.prompt.id == prompt_id), None)
        self._set(item for item in self.items if item.prompt.id != prompt_id)
        return found

    def hold(self) -> None:
        self._set(Queued(item.prompt, held=True) for item in self.items)

    def release(self) -> None:
        self._set(Queued(item.prompt) for item in self.items)

    def _set(self, items: Iterable[Queued]) -> None:
        changed = tuple(items)
        if changed != self.items:
            self.items = changed
            self._save(tuple(item.prompt for item in changed))

"""Prompts that the model has not had. They stay with us until it has, so Stop can hold them and a kill loses none."""

from collections.abc import Callable, Container, Iterable

from signoff.core.failure import SignoffError
from signoff.core.prompts import Prompt, Queued, Steer
from signoff.core.value import replace

LIMIT = 100
SIZE_LIMIT = 200_000_000


class PromptQueue:
    def __init__(self, held: Iterable[Prompt], save: Callable[[tuple[Prompt, ...]], None]) -> None:
        self.items = tuple(Queued(prompt, held=True) for prompt in held)
        self._save = save

    @property
    def next(self) -> Prompt | None:
        return next((item.prompt for item in self.items if not item.held), None)

    def add(self, prompt: Prompt) -> None:
        self.require_room(prompt)
        self._set((*self.items, Queued(prompt)))

    def add_first(self, prompt: Prompt, *, held: bool = False) -> None:
        self._set((Queued(prompt, held), *self.items))

    def add_steer(self, prompt: Prompt) -> None:
        """It goes after the other steers, and ahead of what waits for the turn's end."""
        self.require_room(prompt)
        place = max((index + 1 for index, item in enumerate(self.items) if item.steer), default=0)
        self._set((*self.items[:place], Queued(prompt, steer=Steer.WAITING), *self.items[place:]))

    def require_room(self, prompt: Prompt) -> None:
        remedy = "Wait, or drop some with /queue."
        if len(self.items) >= LIMIT:
            raise SignoffError(f"The queue is full at {LIMIT} prompts", remedy=remedy)
        if prompt.size + sum(item.prompt.size for item in self.items) > SIZE_LIMIT:
            why = f"With this prompt and its attachments, it would hold over {SIZE_LIMIT // 10**6} MB."
            raise SignoffError("The queue is full", why, remedy)

    def set_steer(self, prompt_id: str, steer: Steer | None) -> None:
        self._set(replace(item, steer=steer) if item.prompt.id == prompt_id else item for item in self.items)

    def end_steers(self, *, hold: bool) -> None:
        """What the turn did not deliver becomes an ordinary prompt."""
        self._set(Queued(item.prompt, item.held or hold) if item.steer else item for item in self.items)

    def remove(self, prompt_id: str) -> Prompt | None:
        """Returns the prompt, or None if it was sent in the meantime."""
        found = next((item for item in self.items if item.prompt.id == prompt_id), None)
        if found is None or found.steer is Steer.SENT:
            return None
        self._set(item for item in self.items if item is not found)
        return found.prompt

    def hold(self) -> None:
        self._set(
            Queued(item.prompt, held=True, steer=item.steer if item.steer is Steer.SENT else None)
            for item in self.items
        )

    def release(self, only: Container[str] | None = None) -> None:
        """`only` has the ids of prompts."""
        self._set(replace(item, held=False) if only is None or item.prompt.id in only else item for item in self.items)

    def drop_preambles(self) -> None:
        """A deny's reason is queued with words about the request, which a rewind may have abandoned."""
        self._set(replace(item, prompt=replace(item.prompt, preamble="")) for item in self.items)

    def _set(self, items: Iterable[Queued]) -> None:
        changed = tuple(items)
        if changed != self.items:
            self.items = changed
            self._save(tuple(item.prompt for item in changed))

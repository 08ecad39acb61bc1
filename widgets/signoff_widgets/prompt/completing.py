"""Keeps the completion menu in step with the word at the cursor."""

from collections.abc import Callable, Sequence
from functools import partial

from textual.widget import Widget

from signoff.core.component import Component, field
from signoff.core.failure import SignoffError
from signoff_widgets.prompt.buffer import Buffer
from signoff_widgets.prompt.completion import LINES, CompletedWord, Completer, Completion, word_at
from signoff_widgets.prompt.draft import Draft
from signoff_widgets.prompt.menu import CompletionMenu


class Completing(Component):
    _owner: Widget
    """It runs the searches, and ends them."""
    _buffer: Buffer
    _menu: CompletionMenu
    completers: dict[str, Completer] = field(default_factory=dict)
    """By the trigger of the word."""
    word: CompletedWord | None = None
    _menu_is_for: CompletedWord | None = None
    _accept_when_ready: bool = False
    _dismissed_at: int | None = None
    _just_completed: tuple[Draft, int] | None = None
    """The draft and the cursor right after a file was completed."""

    @property
    def selected(self) -> Completion | None:
        """None while the rows in view are still those of an earlier query."""
        return self._menu.selected if self._menu_is_for == self.word else None

    @property
    def is_unfinished(self) -> bool:
        """Whether Enter should complete the word. A mention with lines is taken as it stands."""
        chosen, text = self.selected, self._buffer.draft.text
        if chosen is None or (self.word and self.word.lines):
            return False
        if self.word and self.word.is_argument:  # a name that is not listed may be right all the same
            is_begun = bool(self.word.query) and chosen.text.startswith(self.word.query)
            return chosen.text != self.word.query and (is_begun or chosen is not self._menu.items[0])
        return not text.endswith((f"@{chosen.text}", f'@"{chosen.text}"'))

    def make_way_for_lines(self) -> None:
        """Before a colon is typed: takes back the space that completing a file has just added."""
        buffer = self._buffer
        if self._just_completed == (buffer.draft, buffer.cursor):
            buffer.replace(buffer.cursor - 1, buffer.cursor, Draft())

    def follow(self, *, may_open: bool, may_stay: bool) -> None:
        """Called after each edit and each move of the cursor."""
        word = word_at(self._buffer.draft.text, self._buffer.cursor)
        if word and self._buffer.draft.is_pasted(word.start):
            word = None  # it attaches nothing, so there is nothing to offer
        if word is None or word.start != self._dismissed_at:
            self._dismissed_at = None
        wanted = (may_open or (may_stay and self.word)) and self._dismissed_at is None
        self._complete(word if wanted and word and word.trigger in self.completers else None)

    def accept(self) -> bool:
        """False if nothing was inserted. If results are on their way, the first is taken, unless typing goes on."""
        word = self.word
        if word is None or self.selected is None:
            self._accept_when_ready = word != self._menu_is_for
            return False
        text = word.completed(self.selected)
        end = self._buffer.cursor
        if LINES.match(self._buffer.draft.text, end):
            text = text.removesuffix(" ")
        if text.endswith(" ") and self._buffer.draft.text.startswith(" ", end):
            end += 1
        sources = self._buffer.draft.part(word.start, word.start + 1).sources
        self._buffer.replace(word.start, end, Draft.of(text, sources))
        if word.trigger == "@" and text.endswith(" "):
            self._just_completed = (self._buffer.draft, self._buffer.cursor)
        return True

    def close(self) -> None:
        """The menu stays closed for this word."""
        if self.word:
            self._dismissed_at = self.word.start
        self._complete(None)

    def _complete(self, word: CompletedWord | None) -> None:
        if word == self.word:
            return
        self.word = word
        self._accept_when_ready = False
        if word:
            work: Callable[[], object] = partial(self._fill_menu, word)
            self._owner.run_worker(work, group="completion", description="complete", exclusive=True)
        else:
            self._owner.workers.cancel_group(self._owner, "completion")
            self._menu_is_for = None
            self._menu.show(())

    async def _fill_menu(self, word: CompletedWord) -> None:
        items: Sequence[Completion] = ()
        problem = ""
        try:
            items = await self.completers[word.trigger](word.query)
        except SignoffError as error:
            problem = str(error)
        if word == self.word:
            self._menu_is_for = word
            self._menu.show(items, word.trigger, problem)
            if self._accept_when_ready:
                self._menu.picked()

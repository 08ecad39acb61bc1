"""A tab's prompt: its editor, the draft that is stored against a crash, and its history."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from signoff.core.events import Level
from signoff.core.mentions import Sources
from signoff.core.prompts import PROMPT_LIMIT, SLASH_COMMAND
from signoff.core.requests import Request
from signoff.session.opening import draft_left_behind
from signoff.session.services import Services
from signoff.session.session import Session
from signoff.session.values import AgentState
from signoff.tui.flash import Flash
from signoff.tui.mention_sources import MentionSources
from signoff.tui.redirect import Redirect
from signoff.tui.redraw import Redraw
from signoff_widgets.prompt.editor import PromptEditor
from signoff_widgets.prompt.menu import CompletionMenu

T = TypeVar("T")


class Composer:
    def __init__(
        self, session: Session, services: Services, mentions: MentionSources, flash: Flash, redraw: Redraw
    ) -> None:
        self.menu = CompletionMenu()
        self.editor = PromptEditor(self.menu)
        self.pasted_first = False
        """The draft did not begin with typing, so a `!` at its start is text."""
        self.is_opening_another = False
        """A new session is on its way, and what is typed here meanwhile is meant for that one."""
        self.is_attaching = False
        """The draft was sent, and the large files that it mentions are being read."""
        self.cancel_copying: Callable[[], None] | None = None
        """Set while a private copy is being made, or large files are attached."""
        self.redirect: Redirect | None = None
        self._session = session
        self._services = services
        self._mentions = mentions
        self._flash = flash
        self._redraw = redraw
        self._stored_draft = session.view.draft
        self._on_cards: Sequence[str] = ()
        self._comments = ""
        self.shows_shell_command = False
        """`is_shell_command` as of the last edit, for the hints, which must not expand a large draft each time."""
        self.shown_slash = ""
        """Likewise, the slash command that the draft names."""
        self._reason_for: Request | None = None

    @property
    def is_shell_command(self) -> bool:
        start = self.editor.content.beginning
        return start.startswith("!") and not start.startswith("![") and not self.pasted_first

    @property
    def is_offered_as_reason(self) -> bool:
        """The draft is on offer as the reason to deny the card in view. An edit or another card ends that."""
        shown = self._session.view.first_card
        return shown is not None and shown.card.request is self._reason_for

    def offer_as_reason(self, request: Request | None) -> None:
        self._reason_for = request
        self._redraw.soon()

    def take(self, text: str, sources: Sources = b"") -> None:
        """Moves a draft that was used into the history."""
        self.add_history(text, sources)
        if self.editor.draft == text:
            self.editor.take()

    def take_start(self, text: str, sources: Sources) -> None:
        """As `take`, for a draft that took a while to send. What was typed after it meanwhile stays."""
        draft = self.editor.draft
        if len(draft) <= len(text) or not draft.startswith(text):
            self.take(text, sources)
            return
        later_sources = self.editor.sources[len(sources) :]
        self.editor.set_draft(text, sources)
        self.take(text, sources)
        self.editor.set_draft(draft.removeprefix(text), later_sources)

    def redirect_to(self, redirect: Redirect | None) -> None:
        self.redirect = redirect
        self._redraw.soon()

    async def unless_cancelled(self, copying: Awaitable[T]) -> T | None:
        """Esc and Ctrl+C cancel it."""

        def cancel() -> None:
            self.cancel_copying = None
            scope.reschedule(0)

        try:
            async with asyncio.timeout(None) as scope:
                self.cancel_copying = cancel
                return await copying
        except TimeoutError:
            if not scope.expired():
                raise
            return None
        finally:
            self.cancel_copying = None

    def restore_draft(self) -> None:
        self.offer_text(self._stored_draft)
        self.editor.on_change = self._draft_changed

    def offer_text(self, text: str, sources: Sources = b"") -> None:
        """Puts text into the prompt, after whatever is there. Without `sources` it attaches nothing."""
        if text:
            editor = self.editor
            self.pasted_first |= editor.is_empty
            editor.set_draft(text if editor.is_empty else f"{editor.draft}\n{text}", editor.sources + sources)

    def offer_again(self, prompt: str) -> None:
        """Puts back a prompt that was sent or queued, with the mentions that it had."""
        self.offer_text(prompt, self._mentions.of(prompt))

    def paste(self, text: str) -> None:
        self.pasted_first |= self.editor.is_empty and bool(text)
        if not self.editor.paste(text):
            why = f"with it, the prompt would be over its limit of {PROMPT_LIMIT >> 20} MB"
            self._flash(f"The paste was dropped: {why}. Save it as a file instead.", Level.ERROR)

    def keep_comments(self, comments: str) -> None:
        """Stores the comments of a review that is still open, along with the draft."""
        if comments != self._comments:
            self._comments = comments
            self._store_draft()

    def keep_typed_on_cards(self, texts: Sequence[str]) -> None:
        texts = tuple(filter(None, texts))
        if texts != self._on_cards:
            self._on_cards = texts
            self._store_draft()

    def add_history(self, text: str, sources: Sources = b"") -> None:
        self._services.store.add_history(text, self._session.id)
        self._mentions.note([text], lambda: sources)

    async def reload_history(self) -> None:
        self.editor.set_history(await self._services.store.history(), self._mentions.of)

    async def load_history(self) -> None:
        await self._mentions.synchronise()
        stored, self._stored_draft = self._stored_draft, ""
        if self.editor.draft == stored:
            self.editor.set_draft(stored, self._mentions.of(stored))
        history = await self._services.store.history()
        left_behind = await draft_left_behind(self._services, self._session)
        self.editor.set_history([*history, left_behind] if left_behind else history, self._mentions.of)
        if left_behind:
            self._flash("Your last session here has an unsent draft: ↑ brings it back")

    def _store_draft(self) -> None:
        """No card or review outlives signoff, so their text comes back in the prompt."""
        kept = self.editor.draft_to_keep
        parts = kept.parts
        for text in filter(None, (*self._on_cards, self._comments)):
            parts += ["\n", text] if parts else [text]
        self._session.set_draft(*parts)
        if kept.may_attach or not kept.chips:
            self._mentions.note(parts, lambda: kept.expanded_sources, self._session.id)

    def _draft_changed(self) -> None:
        view = self._session.view
        was_empty = not view.has_draft
        self._store_draft()
        draft = self.editor.draft_to_keep.beginning
        self.pasted_first &= not self.editor.is_empty
        self._reason_for = None
        slash = SLASH_COMMAND.fullmatch(draft)
        kind = self.is_shell_command, slash[1] if slash else ""
        if kind != (self.shows_shell_command, self.shown_slash) or view.queue or view.cards:
            self.shows_shell_command, self.shown_slash = kind
            self._redraw.soon()
        # A session that was opened to be read gets its agent once the user writes to it.
        is_writing = was_empty and draft[:1] not in ("", "/", "!") and not view.recovery
        if is_writing and view.agent.state is AgentState.OFF and view.has_begun:
            self._session.start()

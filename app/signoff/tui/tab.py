"""One session on the screen: its transcript, card, prompt and shell. It draws the session's state and changes none."""

from typing import TYPE_CHECKING

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.timer import Timer
from textual.widget import Widget

from signoff.core.events import Level
from signoff.core.mentions import Sources, filled
from signoff.core.redaction import redact
from signoff.session.link import LinkState
from signoff.session.opening import draft_left_behind
from signoff.session.session import Session
from signoff.tui.completers import Completers
from signoff.tui.focus import Focus
from signoff.tui.shell_dock import ShellDock
from signoff.tui.welcome import welcome
from signoff_widgets.card.view import CardKeys, CardView
from signoff_widgets.dialogs.field import Field
from signoff_widgets.dialogs.frame import Hint
from signoff_widgets.notes import Notes, NotesView
from signoff_widgets.prompt.editor import CompletionMenu, PromptEditor
from signoff_widgets.transcript.view import TranscriptView

if TYPE_CHECKING:
    from signoff.tui.desk import Desk

_FLASH_SECONDS = 4
_TRANSCRIPT_SHARE = 4
"""A card leaves the transcript this fraction of the column: one row in four."""


class Tab(Widget):
    DEFAULT_CSS = """
    Tab { height: 1fr; }
    Tab CardView { padding: 0 1; }
    Tab PromptEditor, Tab CompletionMenu { padding: 0 2; }
    """

    def __init__(self, desk: "Desk", session: Session) -> None:
        super().__init__()
        self.desk, self.session = desk, session
        self.transcript = TranscriptView(session.transcript)
        self.card = CardView()
        self._notes, menu = NotesView(), CompletionMenu()
        self.editor = PromptEditor(menu)
        self.chat = Vertical(self.transcript, self.card, self._notes, menu, self.editor)
        self.shell = ShellDock(self)
        self.focus_on = Focus.PROMPT
        self.search = Field()
        self.branch = ""
        self.pasted_first = False
        """The draft did not begin with typing, so a `!` at its start is text."""
        self.opening_another = False
        """A new session is on its way, and what is typed here meanwhile is meant for that one."""
        self._completers = Completers(session)
        self._message: tuple[Level, str] | None = None
        self._message_timer: Timer | None = None
        self._card_note = ""
        self._stored_draft = session.state.draft
        self._comments = ""
        self._typed_elsewhere: list[str] = []
        self._was_command = False
        self._unwatch = session.state.watch(desk.mark_stale)

    @property
    def name_shown(self) -> str:
        return self.session.state.record.title or "New session"

    @property
    def is_unused(self) -> bool:
        return self.session.state.is_unused and self.shell.pane is None

    @property
    def is_shell_command(self) -> bool:
        return self.editor.draft.startswith("!") and not self.editor.draft.startswith("![") and not self.pasted_first

    def compose(self) -> ComposeResult:
        yield self.chat

    def on_mount(self) -> None:
        keymap = self.desk.keymap
        self.card.key_labels = {name: keymap.label(name, short=True) for name in ("allow", "deny", "stop", "shell")}
        self.offer_text(self.session.state.draft)
        self.editor.on_change = self._draft_changed
        self.card.on_input = self._keep_typed_elsewhere
        self.editor.completers = {"/": self._completers.commands, "@": self._completers.files}
        self.greet()

    def begin(self) -> None:
        self.look_up_branch(now=True)
        self.desk.flows.run(self._load_history)

    def greet(self) -> None:
        self.transcript.welcome = welcome(self.session, self.desk.keymap)

    async def on_unmount(self) -> None:
        self._unwatch()
        await self._completers.close()

    def on_resize(self) -> None:
        self.desk.mark_stale()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if self.focus_on is Focus.SHELL and self.chat.region.contains_point(event.screen_offset):
            self.move_focus(Focus.PROMPT)

    def on_shell_pane_clicked(self) -> None:
        self.move_focus(Focus.SHELL)

    def on_shell_pane_copy(self, copy: TranscriptView.Copy) -> None:
        self.desk.flows.start("copy_text", copy.text)

    on_transcript_view_copy = on_shell_pane_copy

    def move_focus(self, focus: Focus) -> None:
        if self.focus_on is Focus.BROWSE:
            self.transcript.end_browsing()
        elif self.focus_on is Focus.SEARCH:
            self.transcript.end_search()
        self.card.close_reason()
        self.focus_on = focus
        self.desk.redraw()

    def offer_text(self, text: str, sources: Sources = ()) -> None:
        """Put text into the prompt, after whatever is there. Without `sources` it attaches nothing."""
        if text:
            editor = self.editor
            self.pasted_first |= editor.is_empty
            editor.set_draft(text if editor.is_empty else f"{editor.draft}\n{text}", editor.sources + sources)

    def offer_again(self, prompt: str) -> None:
        """A prompt that was sent or queued, with the mentions that it had."""
        self.offer_text(prompt, self.desk.mention_sources.of(prompt))

    def keep_comments(self, prompt: str) -> None:
        """Those of a review that is still open."""
        self._comments = prompt
        self._keep_typed_elsewhere()

    def add_history(self, text: str, sources: Sources = ()) -> None:
        self.desk.services.store.add_history(text, self.session.id)
        self.desk.mention_sources.note(text, filled(text, sources))

    def flash(self, text: str, level: Level = Level.INFO) -> None:
        """Say something that is no part of the conversation. An error stays until the next key."""
        self.clear_flash()
        self._message = level, text if level is Level.INFO else redact(text)
        if level is Level.INFO and self.is_running:
            self._message_timer = self.set_timer(_FLASH_SECONDS + len(text) / 30, self.clear_flash)
        self.desk.mark_stale()

    def clear_flash(self) -> None:
        if self._message_timer:
            self._message_timer.stop()
        if self._message:
            self._message = self._message_timer = None
            self.desk.mark_stale()

    def look_up_branch(self, *, now: bool = False) -> None:
        if now or self.branch:
            from signoff.workspace.worktrees import branch_of

            self.branch = branch_of(self.session.state.directory) or ""
            self.desk.mark_stale()

    def redraw(self) -> None:
        self._draw_card()
        self._keep_typed_elsewhere()
        self.editor.active = self.focus_on is Focus.PROMPT
        self.editor.placeholder = self._placeholder()
        self.shell.arrange()
        queue = [("held" if item.held else "queued", item.prompt.text) for item in self.session.state.queue.items]
        search = (self.search, self._found()) if self.focus_on is Focus.SEARCH else None
        self._notes.show(Notes(queue, self._message, self._hints(), search, rule=self.card.card is None))
        rows = self.shell.rows_for_chat()
        self.card.max_rows = rows - rows // _TRANSCRIPT_SHARE - self._notes.row_count - self.editor.row_count

    def _draw_card(self) -> None:
        cards, before = self.session.approvals.cards, self.card.card
        shown = cards.first
        if before and (shown is None or shown.card.request.id != before.request.id) and self.card.field:
            self.offer_text(self.card.field.text)
            self.card.close_reason()
            self.focus_on = Focus.PROMPT
        if shown is None:
            self.focus_on = Focus.PROMPT if self.focus_on is Focus.CARD else self.focus_on
            self.card.show(None)
        else:
            others = self.session.state.turns.denied_with(shown.card.request)
            self.card.show(shown.card, 1, len(cards), len(others))
        self.card.keys = {Focus.CARD: CardKeys.FOCUSED, Focus.SHELL: CardKeys.SHELL}.get(self.focus_on, CardKeys.PROMPT)
        note = "" if shown is None else "Allowing…" if shown.allowing else shown.note
        if note != self._card_note:
            self._card_note = note
            self.card.hint(note)

    def _placeholder(self) -> str:
        if self.session.conductor.turn:
            return "Queue a prompt for after this turn"
        return f"Message {self.session.link.title}"

    def _found(self) -> str:
        current, total = self.transcript.match_position
        return f"{current} of {total}" if total else "no match" if self.search.text else ""

    def _hints(self) -> list[Hint]:
        keymap, state = self.desk.keymap, self.session.state
        if leader := self.desk.keyboard.leader:
            return [("1-9", "tab"), *keymap.after(leader)]
        if self.focus_on is Focus.SEARCH:
            return [("Enter ↑", "Earlier"), ("↓", "Later"), ("Esc", "Close")]
        if self.focus_on is Focus.BROWSE:
            return [("", self.transcript.browse_hint)]
        if self.focus_on is not Focus.PROMPT:
            return []
        hints = [(keymap.label("remedy", short=True), state.offer.capitalize())] if state.offer else []
        if self._was_command:
            hints.append(("Enter", "Run in the shell"))
        elif any(item.held for item in state.queue.items) and self.editor.is_empty:
            hints.append(("Enter", "Send the held prompts" if len(state.queue.items) > 1 else "Send it"))
        if state.queue.items:
            hints.append((keymap.label("queue", short=True), "Edit or drop"))
        return hints

    def _keep_typed_elsewhere(self) -> None:
        typed = [text for text in (*self.card.typed(self.session.state.turns.open), self._comments) if text]
        if typed != self._typed_elsewhere:
            self._typed_elsewhere = typed
            self._store_draft()

    def _store_draft(self) -> str:
        """Returns the editor's part. No card or review outlives signoff, so their text comes back in the prompt."""
        state, kept = self.session.state, self.editor.draft_to_keep
        draft = kept.expanded
        state.set_draft("\n".join(filter(None, (draft, *self._typed_elsewhere))))
        self.desk.mention_sources.note(state.draft, kept.expanded_sources, self.session.id)
        return draft

    def _draft_changed(self) -> None:
        state, was_empty = self.session.state, not self.session.state.draft
        draft = self._store_draft()
        self.pasted_first &= not self.editor.is_empty
        is_command = self.is_shell_command
        if is_command != self._was_command or state.queue.items or self.card.card:
            self._was_command = is_command
            self.desk.mark_stale()
        # A session that was opened to be read gets its agent once the user writes to it.
        writing = was_empty and draft[:1] not in ("", "/", "!") and not state.offer
        if writing and self.session.link.state is LinkState.OFF and state.record.title:
            self.session.start()

    async def _load_history(self) -> None:
        known = self.desk.mention_sources
        await known.synchronise()
        if self.editor.draft == self._stored_draft:
            self.editor.set_draft(self._stored_draft, known.of(self._stored_draft))
        history, left = await self.desk.services.store.history(), await draft_left_behind(self.session)
        self.editor.set_history([*history, left] if left else history, known.of)
        if left:
            self.flash("Your last session here has an unsent draft: ↑ brings it back")

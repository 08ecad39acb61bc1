"""One session on the screen: its transcript, card, prompt and shell."""

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widget import Widget

from signoff.core.prompts import Steer
from signoff.core.status import Activity
from signoff.core.value import replace
from signoff.session.services import Services
from signoff.session.session import Session
from signoff.tui.abandoned_folds import AbandonedFolds
from signoff.tui.check_watch import CheckWatch
from signoff.tui.completers import Completers
from signoff.tui.composer import Composer
from signoff.tui.flash import Flash
from signoff.tui.focus import Focus, TabFocus
from signoff.tui.keymap import Keymap
from signoff.tui.mention_sources import MentionSources
from signoff.tui.redraw import Redraw
from signoff.tui.sending_hints import placeholder, sending_hints
from signoff.tui.shell_dock import ShellDock
from signoff.tui.side_dock import SideDock
from signoff.tui.welcome import Welcome
from signoff_widgets.card.keys import DEFAULT_LABELS
from signoff_widgets.card.view import CardKeys, CardView
from signoff_widgets.drawing.frame import Hint
from signoff_widgets.notes import Notes, NotesView
from signoff_widgets.tab_bar import TabLabel
from signoff_widgets.transcript.view import TranscriptView

_TRANSCRIPT_SHARE = 4
"""A card leaves the transcript this fraction of the column: one row in four."""
_CARD_KEYS = {Focus.CARD: CardKeys.FOCUSED, Focus.SHELL: CardKeys.SHELL}


class Tab(Widget):
    DEFAULT_CSS = """
    Tab { height: 1fr; }
    Tab CardView { padding: 0 1; }
    Tab PromptEditor, Tab CompletionMenu { padding: 0 2; }
    """

    def __init__(
        self, session: Session, services: Services, keymap: Keymap, mentions: MentionSources, redraw: Redraw
    ) -> None:
        super().__init__()
        self.session = session
        self.transcript = TranscriptView(session.transcript)
        self._abandoned = AbandonedFolds(session.transcript, self.transcript)
        self.card = CardView()
        self.flash = Flash(redraw)
        self.focus_state = TabFocus(self.transcript, self.card, redraw)
        self.composer = Composer(session, services, mentions, self.flash, redraw)
        self.editor = self.composer.editor
        self.editor.on_mode_change = redraw.soon
        self._notes = NotesView()
        self.side = SideDock(session, redraw)
        conversation = Vertical(self.transcript, self.side.column)
        self.chat = Vertical(conversation, self.card, self._notes, self.composer.menu, self.editor)
        self.shell = ShellDock(self, self.chat, self.card, self.focus_state, services, session)
        self.branch = ""
        self._welcome = Welcome(session, services, keymap, self.transcript)
        self._keymap = keymap
        self._redraw = redraw
        self._completers = Completers(session, services, keymap)
        self._check_watch = CheckWatch(session, self, lambda: self.display or self.is_in_overview)
        self.is_in_overview = False
        self._card_note = ""
        self._unwatch = session.watch(redraw.soon)

    @property
    def name_shown(self) -> str:
        return self.session.view.record.title or "New session"

    @property
    def is_unused(self) -> bool:
        return self.session.view.is_unused and self.shell.pane is None

    def label(self, activity: Activity) -> TabLabel:
        view = self.session.view
        return TabLabel(
            self.name_shown, activity, view.agent.title, view.workspace.is_copy, view.workspace.is_sandboxed
        )

    def key_label(self, command: str) -> str:
        """Esc is needed twice while the first would end a mode of vim's."""
        label = self._keymap.label(command, short=True)
        return "Esc Esc" if label == "Esc" and self.editor.takes_escape else label

    def compose(self) -> ComposeResult:
        yield self.chat

    def on_mount(self) -> None:
        self.card.on_input = self._keep_typed_on_card
        self.composer.restore_draft()
        self.editor.completion.completers = self._completers.by_trigger()
        self._welcome.follow()

    async def on_unmount(self) -> None:
        self._unwatch()
        self.side.close()
        self._abandoned.close()
        self.flash.clear()
        await self._completers.close()
        await self.shell.close()

    def on_resize(self) -> None:
        self._redraw.soon()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if self.focus_state.on is Focus.SHELL and self.chat.region.contains_point(event.screen_offset):
            self.focus_state.move(Focus.PROMPT)

    def on_shell_pane_clicked(self) -> None:
        self.focus_state.move(Focus.SHELL)

    def look_up_branch(self, *, first: bool = False) -> None:
        if first or self.branch:
            from signoff.workspace.repository import branch_of

            self.branch = branch_of(self.session.view.workspace.working) or ""
            self._redraw.soon()

    def follow_in_overview(self) -> None:
        """Keeps its changes and its check up to date, as drawing it does."""
        self.is_in_overview = True
        self.side.count()
        self._check_watch.follow()

    def draw(self, leader: str | None) -> None:
        """`leader` is the first of two keys, while the second is awaited."""
        view = self.session.view
        self._welcome.follow()
        self._abandoned.draw()
        self._check_watch.follow()
        self._draw_card()
        self._keep_typed_on_card()
        self.editor.active = self.focus_state.on is Focus.PROMPT
        self.card.key_labels = {name: self.key_label(name) for name in DEFAULT_LABELS}
        redirect = self.composer.redirect
        self.editor.placeholder = redirect.placeholder if redirect else placeholder(view)
        self.shell.arrange()
        queue = [(item.state, item.prompt.text) for item in view.queue]
        search = (self.focus_state.search, self._found()) if self.focus_state.on is Focus.SEARCH else None
        sending = sending_hints(view, self.composer, self._keymap) if self.editor.active and not leader else []
        notes = Notes(queue, self.flash.message, self._hints(leader), search, self.card.card is None, sending)
        if self.editor.vim and self.editor.active:
            notes = replace(notes, mode=self.editor.vim.label)
        self._notes.show(replace(notes, banner=redirect.label, warning=redirect.warning) if redirect else notes)
        rows = self.shell.rows_for_chat()
        self.side.draw(self.shell.columns_for_chat(), rows)
        self.card.max_rows = rows - rows // _TRANSCRIPT_SHARE - self._notes.row_count - self.editor.row_count

    def _draw_card(self) -> None:
        view = self.session.view
        shown = view.first_card
        before = self.card.card
        if before and (shown is None or shown.card.request.id != before.request.id) and self.card.field:
            self.composer.offer_text(self.card.field.text)
            self.card.close_reason()
            self.focus_state.leave_card()
        note = ""
        if shown is None:
            self.focus_state.leave_card()
            self.card.show(None)
        else:
            denies_others = len(view.denied_with(shown.card.request))
            self.card.show(shown.card, 1, len(view.cards), denies_others, len(view.cards_together))
            note = "Allowing…" if shown.allowing else shown.note
        self.card.keys = _CARD_KEYS.get(self.focus_state.on, CardKeys.PROMPT)
        if note != self._card_note:
            self._card_note = note
            self.card.hint(note)

    def _keep_typed_on_card(self) -> None:
        self.composer.keep_typed_on_cards(self.card.typed(self.session.view.open_requests))

    def on_transcript_view_searched(self) -> None:
        self._redraw.soon()

    def _found(self) -> str:
        current, total = self.transcript.match_position
        if self.transcript.is_counting:
            return "searching…"
        if total:
            return f"{current} of {total}"
        return "no match" if self.focus_state.search.text else ""

    def _hints(self, leader: str | None) -> list[Hint]:
        view = self.session.view
        if leader:
            return [("1-9", "tab"), *self._keymap.after(leader)]
        if self.focus_state.on is Focus.SEARCH:
            return [("Enter ↑", "Earlier"), ("↓", "Later"), ("Esc", "Close")]
        if self.focus_state.on is Focus.BROWSE:
            return [("", self.transcript.browse_hint)]
        if self.focus_state.on is not Focus.PROMPT:
            return []
        hints = [(self._keymap.label("remedy", short=True), view.recovery.capitalize())] if view.recovery else []
        if view.running_command and view.has_prompt_to_send and not view.turn:
            hints.append(("", f"The prompt waits for the project's {view.running_command.purpose}"))
        if view.has_unapplied and not view.is_busy:
            hints.append(("/apply", "Review the result, and take it"))
        if view.record.race and not view.cards:
            hints.append((self._keymap.label("overview", short=True), "Compare the attempts"))
        if self.composer.shows_shell_command:
            hints.append(("Enter", "Run in the shell"))
        elif any(item.held for item in view.queue) and self.editor.is_empty:
            hints.append(("Enter", "Send the held prompts" if len(view.queue) > 1 else "Send it"))
        if any(item.steer is not Steer.SENT for item in view.queue):
            hints.append((self._keymap.label("queue", short=True), "Edit or drop"))
        return hints

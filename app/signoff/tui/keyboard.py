"""Routes the keys of the main screen: to the shell, the card, the transcript, a command or the prompt."""

from typing import TYPE_CHECKING

from textual.events import Key

from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.guard import RELEASE, Ignored
from signoff.tui.answering import Answering
from signoff.tui.focus import Focus
from signoff.tui.sending import send
from signoff_widgets.dialogs.field import Field
from signoff_widgets.keys import TerminalKey, typed_text

if TYPE_CHECKING:
    from signoff.tui.desk import Desk
    from signoff.tui.tab import Tab

_QUIT_WITHIN = 2.0


class Keyboard:
    def __init__(self, desk: "Desk") -> None:
        self._desk = desk
        self.answering = Answering(desk)
        self.leader: str | None = None
        """The first of two keys, until the second comes."""
        self._interrupted_at: float | None = None
        self._spent_enter_at: float | None = None
        """When the last key was an Enter that closed a dialog or emptied the prompt."""

    def overhear(self, event: Key) -> None:
        """A key that goes to a dialog or the shell. Held on, it must not answer the card that it meets next."""
        self.answering.overhear(self._desk.keymap.command(event.key), event.time)
        self._spent_enter_at = event.time if event.key == "enter" else None

    async def press(self, event: Key) -> None:
        desk = self._desk
        desk.redraw(only_if_stale=True)
        tab, command = desk.tab, desk.keymap.command(event.key)
        if tab.focus_on is Focus.SHELL and command != "shell" and tab.shell.pane:
            self.overhear(event)
            tab.shell.pane.press(event)
            return
        spent_at, self._spent_enter_at = self._spent_enter_at, None
        if event.key == "enter" and spent_at is not None and event.time - spent_at < RELEASE:
            # Held or bounced, it would send a prompt that undo has just put back, or a queue that Stop holds.
            self._spent_enter_at = event.time
            if not tab.editor.is_empty:
                tab.flash(Ignored.HELD)
            return
        tab.clear_flash()
        interrupted_at, self._interrupted_at = self._interrupted_at, None
        try:
            if self.leader:
                self.overhear(event)
                await self._second_key(event)
            elif event.key == "escape" and self._close_something(tab):
                pass
            elif event.key == "ctrl+c":
                await self._interrupt(tab, event.time, interrupted_at)
            elif desk.keymap.is_leader(event.key):
                self.leader = event.key
                desk.mark_stale()
            elif command in ("allow", "deny"):
                self.answering.answer(command, event)
            elif tab.focus_on is Focus.BROWSE and tab.transcript.press(event):
                desk.mark_stale()
            elif command:
                await self.run(command)
            else:
                await self._to_focus(tab, event)
        except SignoffError as error:
            tab.flash(str(error), Level.ERROR)

    def paste(self, text: str) -> None:
        """A paste is text wherever it lands, and never a key."""
        desk, self.leader, self._spent_enter_at = self._desk, None, None
        desk.redraw()
        tab = desk.tab
        if tab.focus_on is Focus.SHELL and tab.shell.pane:
            tab.shell.pane.paste(text)
        elif tab.focus_on is Focus.SEARCH:
            tab.search.insert(" ".join(text[:500].split()))
            tab.transcript.search(tab.search.text)
            desk.mark_stale()
        elif not (tab.focus_on is Focus.CARD and tab.card.paste(text)):
            tab.move_focus(Focus.PROMPT)
            began_empty = tab.editor.is_empty
            tab.pasted_first |= began_empty and bool(text)
            tab.editor.paste(text)
            self.answering.note_typing()

    async def run(self, command: str, argument: str = "", *, wait: bool = True) -> None:
        """With `wait`, keys that follow find the command's dialog open."""
        tab = self._desk.tab
        match command:
            case "stop":
                tab.session.stop()
            case "cycle_mode":
                tab.session.modes.cycle()
                tab.flash(f"{tab.session.modes.shown}: {tab.session.modes.shown.meaning}")
            case "page_up" | "page_down":
                reading = tab.focus_on in (Focus.BROWSE, Focus.SEARCH)
                (tab.card if tab.card.overflows and not reading else tab.transcript).page(
                    -1 if command == "page_up" else 1
                )
            case "shell" if tab.focus_on is Focus.SHELL:
                tab.move_focus(Focus.PROMPT)
            case "shell":
                await tab.shell.open()
                tab.move_focus(Focus.SHELL)
            case "browse" if tab.focus_on is Focus.BROWSE:
                tab.move_focus(Focus.PROMPT)
            case "browse":
                tab.move_focus(Focus.BROWSE)
                tab.transcript.begin_browsing()
            case "search" if tab.focus_on is Focus.SEARCH:
                tab.transcript.step_match(-1)
            case "search":
                tab.search = Field(placeholder="text in this transcript")
                tab.move_focus(Focus.SEARCH)
            case _:
                self._desk.flows.start(command, argument)
                if wait:
                    await self._desk.flows.settle()
        self._desk.mark_stale()

    async def _second_key(self, event: Key) -> None:
        desk, key = self._desk, (typed_text(event) or "").strip() or event.key
        command, self.leader = desk.keymap.command(f"{self.leader} {key}"), None
        desk.mark_stale()
        if command:
            await self.run(command)
        elif key in "123456789" and len(key) == 1 and int(key) <= len(desk.tabs):
            desk.show_tab(desk.tabs[int(key) - 1])

    def _close_something(self, tab: "Tab") -> bool:
        if tab.editor.menu_open:
            tab.editor.close_menu()
        elif tab.card.field:
            tab.card.close_reason()
        elif tab.focus_on in (Focus.BROWSE, Focus.SEARCH):
            tab.move_focus(Focus.PROMPT)
        else:
            return False
        return True

    async def _interrupt(self, tab: "Tab", now: float, before: float | None) -> None:
        if selected := tab.transcript.selected_text() or self._desk.get_selected_text():
            tab.transcript.clear_selection()
            self._desk.clear_selection()
            await self.run("copy_text", selected)
        elif tab.session.conductor.turn or tab.session.state.queue.next:
            tab.session.stop()
        elif not tab.editor.is_empty:
            tab.add_history(tab.editor.draft, tab.editor.sources)
            tab.editor.clear_to_history()
            tab.flash("Cleared: ↑ brings it back")
        elif before is not None and now - before < _QUIT_WITHIN:
            await self.run("quit")
        else:
            self._interrupted_at = now
            tab.flash("Press Ctrl+C again to quit")

    async def _to_focus(self, tab: "Tab", event: Key) -> None:
        if tab.focus_on is Focus.SEARCH:
            self._search(tab, event)
            return
        self.answering.resume_word(event)
        if tab.focus_on is Focus.CARD and await self.answering.press(event):
            pass
        elif event.key == "tab":
            if not (tab.editor.accept_completion() or tab.editor.menu_open):
                self.answering.focus_card(event.time)
        elif tab.focus_on is not Focus.PROMPT and not typed_text(event):
            await self._split_escape(tab, event)
        elif event.key == "enter":
            self.answering.note_typing(event.time)
            await send(tab)
            self._spent_enter_at = event.time if tab.editor.is_empty else None
        else:
            if tab.focus_on is not Focus.PROMPT:
                tab.move_focus(Focus.PROMPT)
            if await tab.editor.press(event):
                self.answering.note_typing(event.time)
            else:
                await self._split_escape(tab, event)

    async def _split_escape(self, tab: "Tab", event: Key) -> None:
        """Esc and a letter in one burst read as an Alt key. Before a card, that Esc must not be lost."""
        raw = event.raw if isinstance(event, TerminalKey) else b""
        if tab.card.card and len(raw) == 2 and raw[:1] == b"\x1b":
            await self.press(Key("escape", "\x1b"))

    def _search(self, tab: "Tab", event: Key) -> None:
        before = tab.search.text
        if event.key in ("enter", "up", "down"):
            tab.transcript.step_match(1 if event.key == "down" else -1)
        elif tab.search.press(event) and tab.search.text != before:
            tab.transcript.search(tab.search.text)
        self._desk.mark_stale()

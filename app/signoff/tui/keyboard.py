"""Routes the keys of the main screen: to the shell, the card, the transcript, a command or the prompt."""

import re
from typing import Any

from textual.events import Key
from textual.screen import Screen

from signoff.core.component import Component
from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.guard import RELEASE, Ignored
from signoff.tui.answering import Answering
from signoff.tui.command_runner import CommandRunner
from signoff.tui.commands.clipboard import copy_text
from signoff.tui.focus import Focus
from signoff.tui.key_names import character_key
from signoff.tui.keymap import Keymap
from signoff.tui.redraw import Redraw
from signoff.tui.sending import Sending
from signoff.tui.tab import Tab
from signoff.tui.tabs import Tabs
from signoff_widgets.drawing.field import QUERY_LIMIT
from signoff_widgets.keys import TerminalKey, typed_text

_QUIT_WITHIN = 2.0


class Keyboard(Component):
    _screen: Screen[Any]
    _tabs: Tabs
    _keymap: Keymap
    _answering: Answering
    _commands: CommandRunner
    _sending: Sending
    _redraw: Redraw
    leader: str | None = None
    """The first of two keys, until the second comes."""
    _interrupted_at: float | None = None
    _spent_enter_at: float | None = None
    """When the last key was an Enter that closed a dialog or emptied the prompt."""

    def overhear(self, event: Key) -> None:
        """Notes a key that goes to a dialog or the shell. Held on, it must not answer the card that it meets next."""
        self._answering.overhear(self._keymap.command(event.key), event.time)
        self._spent_enter_at = event.time if event.key == "enter" else None

    async def press(self, event: Key) -> None:
        self._redraw.if_due()
        tab = self._tabs.current
        name = self._keymap.command(event.key)
        if tab.focus_state.on is Focus.SHELL and name != "shell" and tab.shell.pane:
            self.overhear(event)
            tab.shell.pane.press(event)
            return
        if not (name or self.leader) and (letter := _letter_after_escape(tab, event)):
            await self.press(Key("escape", "\x1b"))
            await self.press(letter)
            return
        if event.key == "enter" and self._spent_enter_at is not None and event.time - self._spent_enter_at < RELEASE:
            # Held or bounced, it would send a prompt that undo has just put back, or a queue that Stop holds.
            self._spent_enter_at = event.time
            if not tab.editor.is_empty:
                tab.flash(Ignored.HELD)
            return
        tab.flash.clear()
        interrupted_at = self._interrupted_at
        self._interrupted_at = self._spent_enter_at = None
        try:
            if self.leader:
                self.overhear(event)
                await self._second_key(event)
            elif event.key == "escape" and self._escape(tab):
                pass
            elif tab.focus_state.on is Focus.PROMPT and tab.editor.vim and tab.editor.vim.claims(event.key):
                await self._to_prompt(tab, event)
            elif event.key == "ctrl+c":
                await self._interrupt(tab, event.time, interrupted_at)
            elif self._keymap.is_leader(event.key):
                self.leader = event.key
                self._redraw.soon()
            elif name not in ("allow", "deny") and tab.focus_state.on is Focus.BROWSE and tab.transcript.press(event):
                self._redraw.soon()
            elif name:
                await self._commands.run(self._keymap.commands[name], key=event)
            else:
                await self._to_focus(tab, event)
        except SignoffError as error:
            tab.flash(str(error), Level.ERROR)

    def paste(self, text: str) -> None:
        """A paste is text wherever it lands, and never a key."""
        self.leader = self._spent_enter_at = None
        self._redraw.now()
        tab = self._tabs.current
        focus = tab.focus_state
        if focus.on is Focus.SHELL and tab.shell.pane:
            tab.shell.pane.paste(text)
        elif focus.on is Focus.SEARCH:
            focus.search.insert(" ".join(text[:QUERY_LIMIT].split()))
            tab.transcript.search(focus.search.text)
            self._redraw.soon()
        elif not (focus.on is Focus.CARD and tab.card.paste(text)):
            focus.move(Focus.PROMPT)
            tab.composer.paste(text)
            self._answering.note_typing()

    async def _second_key(self, event: Key) -> None:
        key = (typed_text(event) or "").strip() or event.key
        name = self._keymap.command(f"{self.leader} {key}")
        self.leader = None
        self._redraw.soon()
        if name:
            await self._commands.run(self._keymap.commands[name], key=event)
        elif key in "123456789" and len(key) == 1 and int(key) <= len(self._tabs.all):
            self._tabs.show(self._tabs.all[int(key) - 1])

    def _escape(self, tab: Tab) -> bool:
        """False if Esc is left to mean Stop. The vim mode then goes to normal mode too, as its user expects."""
        is_at_prompt = tab.focus_state.on is Focus.PROMPT
        is_for_vim = is_at_prompt and tab.editor.takes_escape and not tab.composer.is_offered_as_reason
        if not is_for_vim and self._close_something(tab):
            return True
        if is_at_prompt:
            tab.editor.leave_vim_mode()
        return is_for_vim

    def _close_something(self, tab: Tab) -> bool:
        if tab.editor.menu_open:
            tab.editor.completion.close()
        elif tab.composer.cancel_copying:
            tab.composer.cancel_copying()
        elif tab.composer.is_offered_as_reason:
            tab.composer.offer_as_reason(None)
        elif tab.card.field:
            tab.card.close_reason()
        elif tab.focus_state.on in (Focus.BROWSE, Focus.SEARCH):
            tab.focus_state.move(Focus.PROMPT)
        elif tab.composer.redirect:
            tab.composer.redirect_to(None)
            tab.flash("Called off: the next prompt goes to this session")
        else:
            return False
        return True

    async def _interrupt(self, tab: Tab, now: float, before: float | None) -> None:
        if selected := tab.transcript.selected_text() or self._screen.get_selected_text():
            tab.transcript.clear_selection()
            self._screen.clear_selection()
            self._commands.start(copy_text, selected)
        elif tab.composer.cancel_copying:
            tab.composer.cancel_copying()
        elif self._tabs.has_something_to_stop():
            self._tabs.stop()
        elif not tab.editor.is_empty:
            tab.composer.add_history(tab.editor.draft, tab.editor.sources)
            tab.editor.take()
            tab.flash("Cleared: ↑ brings it back")
        elif before is not None and now - before < _QUIT_WITHIN:
            await self._commands.run(self._keymap.commands["quit"])
        else:
            self._interrupted_at = now
            tab.flash("Press Ctrl+C again to quit")

    async def _to_focus(self, tab: Tab, event: Key) -> None:
        if tab.focus_state.on is Focus.SEARCH:
            self._search(tab, event)
            return
        self._answering.resume_word(event)
        if tab.focus_state.on is Focus.CARD and await self._answering.press(event):
            pass
        elif event.key == "tab":
            if not (tab.editor.accept_completion() or tab.editor.menu_open):
                self._answering.focus_card(event.time)
        elif tab.focus_state.on is not Focus.PROMPT and not typed_text(event):
            await self._split_escape(tab, event)
        elif event.key == "enter":
            self._answering.note_typing(event.time)
            try:
                if tab.composer.is_offered_as_reason:
                    self._answering.deny_with_draft(event)
                else:
                    await self._sending.send(tab)
            finally:
                self._spent_enter_at = event.time if tab.editor.is_empty else None
        else:
            await self._to_prompt(tab, event)

    async def _to_prompt(self, tab: Tab, event: Key) -> None:
        if tab.focus_state.on is not Focus.PROMPT:
            tab.focus_state.move(Focus.PROMPT)
        if await tab.editor.press(event):
            self._answering.note_typing(event.time)
        else:
            await self._split_escape(tab, event)

    async def _split_escape(self, tab: Tab, event: Key) -> None:
        """Esc and a letter in one burst read as an Alt key. Before a card, that Esc must not be lost."""
        raw = event.raw if isinstance(event, TerminalKey) else b""
        if tab.card.card and len(raw) == 2 and raw[:1] == b"\x1b":
            await self.press(Key("escape", "\x1b"))

    def _search(self, tab: Tab, event: Key) -> None:
        before = tab.focus_state.search.text
        if event.key in ("enter", "up", "down"):
            tab.transcript.step_match(1 if event.key == "down" else -1)
        elif tab.focus_state.search.press(event) and tab.focus_state.search.text != before:
            tab.transcript.search(tab.focus_state.search.text)
        self._redraw.soon()


def _letter_after_escape(tab: Tab, event: Key) -> Key | None:
    """In the vim mode, what reads as an Alt key is a quick Esc and a command, as it is in vim."""
    raw = event.raw if isinstance(event, TerminalKey) else b""
    if not (tab.editor.vim and tab.focus_state.on is Focus.PROMPT and re.fullmatch(rb"\x1b[ -~]", raw)):
        return None
    if event.key == "alt+o" and tab.editor.chip_at_cursor():
        return None
    letter = character_key(chr(raw[1]), raw[1:])
    letter.time = event.time
    return letter

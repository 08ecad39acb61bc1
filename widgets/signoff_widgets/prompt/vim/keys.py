"""Decides which of the prompt's keys go to the vim mode. The rest keep their ordinary meaning."""

from collections.abc import Callable

from textual.events import Key

from signoff.core.mentions import Source
from signoff.core.text import reveal
from signoff_widgets.keys import TerminalKey, typed_text
from signoff_widgets.prompt.buffer import Buffer
from signoff_widgets.prompt.vim.machine import REDO, Mode, Vim
from signoff_widgets.prompt.vim.scan import Refused

_AS_COMMANDS = {"left": "h", "right": "l", "backspace": "h", "delete": "x", "home": "0", "end": "$", "ctrl+r": REDO}
_AS_LINE_MOTIONS = {"up": "k", "down": "j"}
_BEGIN_A_DRAFT = ("/", "!", "@")


class VimKeys:
    def __init__(self, buffer: Buffer, complain: Callable[[str], None]) -> None:
        self._buffer = buffer
        self._complain = complain
        self._vim = Vim(buffer)
        self.follow, self.begin_inserting = self._vim.follow, self._vim.begin_inserting

    @property
    def label(self) -> str:
        return f"{self._vim.mode} {reveal(self._vim.pending)}".strip()

    @property
    def is_inserting(self) -> bool:
        return self._vim.mode is Mode.INSERT

    @property
    def is_at_rest(self) -> bool:
        """Esc has nothing to end."""
        return self._vim.mode is Mode.NORMAL and not self._vim.pending

    def claims(self, key: str) -> bool:
        """Whether a key that the app has a use for is the vim mode's now, as Enter is after `r`."""
        if key == "ctrl+r":
            return not self.is_inserting and self._buffer.can_redo
        return key == "enter" and bool(self._vim.pending)

    def press(self, event: Key) -> Key | None:
        """In any mode but insert. Returns the key that the prompt is to handle in its ordinary way, if any."""
        vim, text = self._vim, typed_text(event)
        # A paste that the terminal did not mark as one must not run as commands.
        is_pasted = isinstance(event, TerminalKey) and event.source is Source.PASTED
        begins_draft = self.is_at_rest and not self._buffer.draft.text and text in _BEGIN_A_DRAFT
        if text and (is_pasted or begins_draft):
            vim.begin_inserting()
            return event
        if arrow := self._as_arrow(text):
            vim.pending = ""
            return Key(arrow, None)
        named = _AS_COMMANDS.get(event.key) or (_AS_LINE_MOTIONS.get(event.key) if vim.is_visual else None)
        if vim.pending and not (text or event.key == "enter" or (named and vim.pending.isdecimal())):
            vim.pending = vim.pending[:-1] if event.key == "backspace" else ""
        elif command := "\n" if event.key == "enter" else text or named:
            self._try(lambda: vim.press(command[0]))
        else:
            return event
        return None

    def escape(self) -> None:
        self._try(self._vim.escape)

    def close(self) -> None:
        self._buffer.undo_as_one(False)
        self._buffer.move(self._buffer.cursor)

    def _as_arrow(self, text: str | None) -> str | None:
        """`gj` and `gk` go by rows. So do `j` and `k` where no line is left, and then through the history."""
        draft, cursor = self._buffer.draft, self._buffer.cursor
        if text not in ("j", "k") or self._vim.is_visual:
            return None
        is_at_edge = draft.line_end(cursor) == len(draft.text) if text == "j" else not draft.line_start(cursor)
        if self._vim.pending == "g" or (is_at_edge and not self._vim.pending):
            return "down" if text == "j" else "up"
        return None

    def _try(self, step: Callable[[], None]) -> None:
        try:
            step()
        except Refused as refusal:
            if str(refusal):
                self._complain(reveal(str(refusal)))

"""Insert mode. Its keys are the prompt's ordinary ones, so what was typed is read from the buffer afterwards."""

from signoff.core.value import Value
from signoff_widgets.prompt.buffer import Buffer
from signoff_widgets.prompt.draft import Draft
from signoff_widgets.prompt.vim.edits import LINE_FEED, repeated


class Typed(Value):
    text: Draft = Draft()
    erased: int = 0
    """Characters ahead of the place where the typing began."""


class Insertion:
    def __init__(self, buffer: Buffer, times: int = 1, *, on_own_lines: bool = False) -> None:
        self._buffer = buffer
        self._times = times
        self._on_own_lines = on_own_lines
        self._began_at = self._start = buffer.cursor
        self._rest = len(buffer.draft.text) - buffer.cursor

    def goes_on(self) -> bool:
        """Called after each key. False once the cursor has been moved."""
        self._start = min(self._start, self._buffer.cursor)
        return len(self._buffer.draft.text) - self._buffer.cursor == self._rest

    @property
    def typed(self) -> Typed:
        return Typed(self._buffer.draft.part(self._start, self._buffer.cursor), self._began_at - self._start)

    def type_again(self, typed: Typed) -> None:
        buffer = self._buffer
        buffer.replace(max(0, buffer.cursor - typed.erased), buffer.cursor, repeated(typed.text, 1, buffer.draft))
        self.goes_on()

    def carry_out_count(self) -> None:
        if self._times > 1:
            once = LINE_FEED + self.typed.text if self._on_own_lines else self.typed.text
            self._buffer.insert(repeated(once, self._times - 1, self._buffer.draft))

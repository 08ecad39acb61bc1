"""Vim's modes over a buffer: keys in, edits and moves out. No I/O, and nothing of the screen."""

from enum import StrEnum

from signoff.core.value import Value, replace
from signoff_widgets.prompt.buffer import Buffer
from signoff_widgets.prompt.vim.changes import Changes
from signoff_widgets.prompt.vim.grammar import Command, parse
from signoff_widgets.prompt.vim.insertion import Insertion, Typed
from signoff_widgets.prompt.vim.motions import LINE_END, Motions, Move, Reach, Span, lines_of, span_of
from signoff_widgets.prompt.vim.objects import text_object
from signoff_widgets.prompt.vim.scan import Refused, Scan

REDO = "\x12"
_LONGEST_COMMAND = 200


class Mode(StrEnum):
    INSERT = "INSERT"
    NORMAL = "NORMAL"
    VISUAL = "VISUAL"
    LINES = "VISUAL LINE"


class _Extent(Value):
    """The size of a selection: `.` takes as much again."""

    mode: Mode
    lines: int
    column: int
    """Of its end. Within one line, it counts from the start of the selection."""


class _Change(Value):
    command: Command
    extent: _Extent | None = None
    typed: Typed = Typed()


class Vim:
    """`press` and `escape` raise `Refused` for a command that does nothing."""

    def __init__(self, buffer: Buffer) -> None:
        self.mode = Mode.INSERT
        self.pending = ""
        """The keys of a command that is not complete yet."""
        self._buffer = buffer
        self._motions = Motions()
        self._changes = Changes(buffer)
        self._anchor = 0
        self._column: int | None = None
        self._last_change: _Change | None = None
        self._insertion = Insertion(buffer)
        self._inserting_for: _Change | None = None
        self._left = buffer.draft, buffer.cursor
        self.begin_inserting()

    @property
    def is_visual(self) -> bool:
        return self.mode in (Mode.VISUAL, Mode.LINES)

    def begin_inserting(self) -> None:
        self.mode, self.pending = Mode.INSERT, ""
        self._insertion, self._inserting_for = Insertion(self._buffer), None
        self._buffer.undo_as_one()

    def press(self, character: str) -> None:
        """In any mode but insert."""
        buffer = self._buffer
        if buffer.anchor is not None and buffer.selection:  # made with the mouse or with Shift
            self.mode, self._anchor = Mode.VISUAL, buffer.selection.start
            buffer.move(Scan(buffer.draft.text).before(buffer.selection.stop))
            self._settle()
        keys = self.pending + character
        command = parse(keys, is_visual=self.is_visual)
        self.pending = "" if command else keys[:_LONGEST_COMMAND]
        if command:
            buffer.undo_as_one()
            try:
                self._run(Scan(buffer.draft.text), command)
            finally:
                self._settle()

    def escape(self) -> None:
        try:
            if self.mode is Mode.INSERT:
                self._end_insertion()
            elif not self.pending:
                self.mode = Mode.NORMAL
        finally:
            self.pending = ""
            self._settle()

    def follow(self) -> None:
        """Called after anything else may have changed the buffer, such as a key of insert mode, a paste or a click."""
        buffer = self._buffer
        if self.mode is Mode.INSERT:
            if not self._insertion.goes_on():
                self.begin_inserting()
            return
        is_changed = buffer.draft is not self._left[0]
        if is_changed or buffer.cursor != self._left[1] or self.is_visual != (buffer.marked is not None):
            self.mode, self.pending, self._column = Mode.NORMAL, "", None
            if buffer.anchor is None:
                self._settle()

    def _settle(self) -> None:
        """Leaves the buffer as the mode wants it."""
        buffer = self._buffer
        scan = Scan(buffer.draft.text)
        if self.mode is not Mode.INSERT:
            buffer.undo_as_one(False)
            buffer.move(buffer.cursor if self.is_visual else scan.on_glyph(buffer.cursor))
        if self.is_visual:
            span = self._selection(scan)
            buffer.marked = range(span.start, span.end)
        self._left = buffer.draft, buffer.cursor

    def _selection(self, scan: Scan) -> Span:
        start, end = sorted((self._anchor, self._buffer.cursor))
        return lines_of(scan, start, end) if self.mode is Mode.LINES else Span(start, scan.after(end))

    def _run(self, scan: Scan, command: Command) -> None:
        buffer, name = self._buffer, command.name
        if command.operator:
            self._change(scan, _Change(command))
        elif move := self._motions.move(scan, buffer.cursor, command, self._column):
            self._column = move.column
            buffer.move(move.place)
        elif name in ("v", "V"):
            wanted = Mode.VISUAL if name == "v" else Mode.LINES
            self._anchor = self._anchor if self.is_visual else buffer.cursor
            self.mode = Mode.NORMAL if wanted is self.mode else wanted
        elif self.is_visual:
            self._run_on_selection(scan, command)
        elif name in ("u", REDO):
            self._column = None
            buffer.undo(command.times if name == "u" else -command.times, to_change=True)
        elif name == ".":
            self._repeat(scan, command.count)
        else:
            self._change(scan, _Change(command))

    def _run_on_selection(self, scan: Scan, command: Command) -> None:
        buffer = self._buffer
        if command.name in ("o", "O"):
            self._anchor, other = buffer.cursor, self._anchor
            buffer.move(other)
        elif command.name[0] in "ia":
            self._select_object(scan, command)
        else:
            self._change(scan, _Change(command, self._extent(scan)))
        self._column = None

    def _select_object(self, scan: Scan, command: Command) -> None:
        """A selection that has the object already grows to the next, or to the one around it."""
        had = self._selection(scan)
        is_begun = self._anchor != self._buffer.cursor
        for times in (command.times, command.times + 1):
            start, move = text_object(scan, self._buffer.cursor, command.name, times)
            end = move.place if move.reach is not Reach.EXCLUSIVE else max(start, move.place - 1)
            if not is_begun or start < had.start or end >= had.end:
                break
        self.mode = Mode.LINES if move.reach is Reach.LINES else Mode.VISUAL
        self._anchor = min(start, had.start) if is_begun else start
        self._buffer.move(end)

    def _extent(self, scan: Scan) -> _Extent:
        start, end = sorted((self._anchor, self._buffer.cursor))
        lines = scan.text.count("\n", start, end)
        if self._column == LINE_END or self.mode is Mode.LINES:
            return _Extent(self.mode, lines, LINE_END)
        return _Extent(self.mode, lines, scan.column(end) - (0 if lines else scan.column(start)))

    def _change(self, scan: Scan, change: _Change) -> None:
        command, cursor = change.command, self._buffer.cursor
        if self.is_visual:
            span = self._selection(scan)
            first = min(cursor, scan.line_start(self._anchor) if span.is_lines else self._anchor)
            lines = lines_of(scan, first, max(cursor, self._anchor))
            insertion = self._changes.on_selection(scan, command, span, lines, first)
        elif command.operator:
            origin, move = self._operand(scan, command)
            span = span_of(scan, origin, move, command.operator)
            insertion = self._changes.operate(scan, command, span, min(origin, move.place))
        else:
            insertion = self._changes.at_cursor(scan, command)
        self.mode, self._column = Mode.NORMAL, None
        if insertion:
            self.mode, self._insertion, self._inserting_for = Mode.INSERT, insertion, change
        elif (command.operator or command.name) not in ("y", "Y"):
            self._last_change = change

    def _operand(self, scan: Scan, command: Command) -> tuple[int, Move]:
        cursor = self._buffer.cursor
        if command.name[0] in "ia":
            return text_object(scan, cursor, command.name, command.times)
        if move := self._motions.move(scan, cursor, command, self._column):
            return cursor, move
        raise Refused

    def _repeat(self, scan: Scan, count: int) -> None:
        if not (change := self._last_change):
            raise Refused
        if extent := change.extent:
            cursor = self._buffer.cursor
            line = scan.line(cursor, extent.lines)
            column = extent.column + (0 if extent.lines or extent.column == LINE_END else scan.column(cursor))
            self._buffer.move(scan.line_end(line) if column == LINE_END else scan.at_column(line, column))
            self.mode, self._anchor = extent.mode, cursor
        elif count:
            change = replace(change, command=replace(change.command, count=count))
        self._change(scan, change)
        if self.mode is Mode.INSERT:
            self.mode = Mode.NORMAL
            self._insertion.type_again(change.typed)
            self._end_insertion()

    def _end_insertion(self) -> None:
        buffer, typed = self._buffer, self._insertion.typed
        self.mode, self._column = Mode.NORMAL, None
        if self._inserting_for or typed != Typed():
            self._last_change = replace(self._inserting_for or _Change(Command("i")), typed=typed)
        self._insertion.carry_out_count()
        buffer.move(Scan(buffer.draft.text).along(buffer.cursor, -1))

"""Carries out operators and the other changes on a buffer, and keeps the registers."""

from signoff.core.value import replace
from signoff_widgets.prompt.buffer import Buffer
from signoff_widgets.prompt.vim import edits
from signoff_widgets.prompt.vim.edits import LINE_FEED, Edit, Register
from signoff_widgets.prompt.vim.grammar import Command
from signoff_widgets.prompt.vim.insertion import Insertion
from signoff_widgets.prompt.vim.motions import Span
from signoff_widgets.prompt.vim.scan import Refused, Scan

_DEFAULT, _DISCARDING, _LAST_YANK = '"', "_", "0"
_VISUAL_OPERATORS = {"x": "d", "s": "c", "~": "g~", "u": "gu", "U": "gU"}
_ON_WHOLE_LINES = {"D": "d", "X": "d", "C": "c", "S": "c", "R": "c", "Y": "y"}


class Changes:
    """A method returns an `Insertion` if its change goes on in insert mode."""

    def __init__(self, buffer: Buffer) -> None:
        self._buffer = buffer
        self._registers: dict[str, Register] = {}

    def operate(self, scan: Scan, command: Command, span: Span, cursor: int, shifts: int = 1) -> Insertion | None:
        """`cursor` is where the operated text begins, also within the first of whole lines."""
        buffer, operator = self._buffer, command.operator
        if operator in ("d", "c", "y") and (span.start < span.end or span.is_lines):
            self._keep(command, span)
        match operator:
            case "y":
                buffer.move(cursor)
            case "d":
                self._apply(edits.delete(scan, span), cursor)
            case "c":
                self._apply(Edit(span.start, span.end, cursor=span.start), cursor)
                return Insertion(buffer)
            case "<" | ">":
                self._apply(edits.shift(scan, buffer.draft, span, shifts if operator == ">" else -shifts), cursor)
            case _:
                self._apply(edits.change_case(scan, buffer.draft, span, operator, cursor), cursor)
        return None

    def on_selection(self, scan: Scan, command: Command, span: Span, lines: Span, cursor: int) -> Insertion | None:
        """`lines` are those that the selection touches."""
        name, draft = _VISUAL_OPERATORS.get(command.name, command.name), self._buffer.draft
        match name:
            case "d" | "c" | "y" | "g~" | "gu" | "gU":
                return self.operate(scan, replace(command, operator=name), span, cursor)
            case "<" | ">":
                return self.operate(scan, replace(command, operator=name), lines, cursor, command.times)
            case _ if name in _ON_WHOLE_LINES:
                return self.operate(scan, replace(command, operator=_ON_WHOLE_LINES[name]), lines, lines.start)
            case "J" | "gJ":
                count = scan.text.count("\n", lines.start, lines.end) + 1
                if scan.line_end(lines.start) == scan.size:
                    self._buffer.move(cursor)
                else:
                    self._apply(edits.join(scan, draft, lines.start, count, spaced=name == "J"), cursor)
            case "p" | "P":
                self._put_over(command, span, cursor)
            case _ if name[0] == "r":
                self._apply(edits.overwrite(scan, span, name[1]), cursor)
            case _:
                raise _not_built(name)
        return None

    def at_cursor(self, scan: Scan, command: Command) -> Insertion | None:
        buffer, name, times = self._buffer, command.name, command.times
        draft, cursor = buffer.draft, buffer.cursor
        match name:
            case "i" | "a" | "I" | "A":
                after = scan.along(cursor, 1) if name == "a" else scan.line_end(cursor) if name == "A" else cursor
                buffer.move(scan.indent_end(cursor) if name == "I" else after)
                return Insertion(buffer, times)
            case "o" | "O":
                place = scan.line_end(cursor) if name == "o" else scan.line_start(cursor)
                self._apply(Edit(place, place, LINE_FEED, place + (name == "o")), cursor)
                return Insertion(buffer, times, on_own_lines=True)
            case "p" | "P":
                register = self._register(command)
                if register.is_lines:
                    place = scan.line_end(cursor) + 1 if name == "p" else scan.line_start(cursor)
                else:
                    place = scan.along(cursor, 1) if name == "p" else cursor
                self._apply(edits.put(draft, place, register, times), cursor)
            case "J" | "gJ":
                self._apply(edits.join(scan, draft, cursor, times, spaced=name == "J"), cursor)
            case "~":
                if (end := scan.along(cursor, times)) == cursor:
                    raise Refused
                edit = edits.change_case(scan, draft, Span(cursor, end), "g~", end)
                self._apply(replace(edit, cursor=cursor + len(edit.new.text)), cursor)
            case _ if name[0] == "r":
                edit = edits.overwrite(scan, Span(cursor, scan.along(cursor, times)), name[1])
                if len(edit.new.text) < times:
                    raise Refused
                split = Edit(edit.start, edit.end, LINE_FEED, cursor + 1)
                self._apply(split if name[1] == "\n" else replace(edit, cursor=cursor + times - 1), cursor)
            case _:
                raise _not_built(name)
        return None

    def _put_over(self, command: Command, span: Span, cursor: int) -> None:
        draft, register = self._buffer.draft, self._register(command)
        if register.is_lines or span.is_lines:
            lines = edits.repeated(LINE_FEED + register.draft, command.times, draft)
            new = lines.part(1) if span.is_lines else lines + LINE_FEED
            first_word = span.start + (not span.is_lines) + Scan(register.draft.text).first_word(0)
            edit = Edit(span.start, span.end, new, first_word)
        else:
            edit = replace(edits.put(draft, span.start, register, command.times), end=span.end)
        if command.name == "p":
            self._keep(Command("p"), span)
        self._apply(edit, cursor)

    def _apply(self, edit: Edit, cursor: int) -> None:
        """Undo puts the cursor back at `cursor`."""
        buffer = self._buffer
        buffer.move(cursor)
        buffer.replace(edit.start, edit.end, edit.new)
        buffer.move(edit.start)
        buffer.move(Scan(buffer.draft.text).first_word(edit.start) if edit.cursor is None else edit.cursor)

    def _keep(self, command: Command, span: Span) -> None:
        name = _register_name(command)
        if name != _DISCARDING:
            names = {name, _DEFAULT, _LAST_YANK if command.operator == "y" and name == _DEFAULT else name}
            kept = Register(self._buffer.draft.part(span.start, span.end), span.is_lines)
            self._registers |= dict.fromkeys(names, kept)

    def _register(self, command: Command) -> Register:
        if register := self._registers.get(_register_name(command)):
            return register
        raise Refused("There is nothing to put yet")


def _register_name(command: Command) -> str:
    name = command.register or _DEFAULT
    if not ("a" <= name <= "z" or name in (_DEFAULT, _DISCARDING, _LAST_YANK)):
        raise Refused(f"The vim mode has no register {name}")
    return name


def _not_built(name: str) -> Refused:
    return Refused(f"The vim mode has no command {name.strip()}")

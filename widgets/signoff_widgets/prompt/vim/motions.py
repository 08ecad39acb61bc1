"""Where each motion leads, and what an operator takes on the way there."""

from collections.abc import Callable
from enum import Enum, auto

from signoff.core.value import Value
from signoff_widgets.prompt.vim.grammar import Command
from signoff_widgets.prompt.vim.scan import Refused, Scan
from signoff_widgets.prompt.vim.words import Words

LINE_END = -1
"""As the column that moves up and down aim for."""
PAIRS = {"(": ")", "[": "]", "{": "}"}
_OTHER_WAY = {"f": "F", "F": "f", "t": "T", "T": "t"}


class Reach(Enum):
    EXCLUSIVE = auto()
    INCLUSIVE = auto()
    LINES = auto()


class Move(Value):
    place: int
    reach: Reach = Reach.EXCLUSIVE
    column: int | None = None
    """For the next move up or down to aim for, if not the one of `place`."""


class Span(Value):
    """Whole lines end at the last one's line feed, without it."""

    start: int
    end: int
    is_lines: bool = False


class Motions:
    def __init__(self) -> None:
        self._last_find = ""
        self._last_search = "/"

    def move(self, scan: Scan, cursor: int, command: Command, column: int | None) -> Move | None:
        """None if the command is no motion. `column` is that of the last move."""
        name, times = command.name, command.times
        match name:
            case "h" | "l":
                return Move(scan.along(cursor, -times if name == "h" else times))
            case " ":
                return Move(_repeated(lambda place: _past_line_end(scan, scan.after(place)), cursor, times))
            case "0":
                return Move(scan.line_start(cursor))
            case "^":
                return Move(scan.first_word(cursor))
            case "|":
                place = scan.at_column(cursor, times - 1)
                return Move(scan.on_glyph(place) if command.operator else place, column=times - 1)
            case "$":
                return Move(scan.line_end(_other_line(scan, cursor, times - 1)), Reach.INCLUSIVE, LINE_END)
            case "j" | "k":
                line = _other_line(scan, cursor, times if name == "j" else -times)
                column = scan.column(cursor) if column is None else column
                place = scan.line_end(line) if column == LINE_END else scan.at_column(line, column)
                return Move(place, Reach.LINES, column)
            case "+" | "\n" | "-" | "_":
                line = _other_line(scan, cursor, {"-": -times, "_": times - 1}.get(name, times))
                stays = name == "_" and command.operator == "y" and line <= cursor
                return Move(cursor if stays else scan.first_word(line), Reach.LINES)
            case "G" | "gg":
                line = scan.line(0, times - 1) if command.count or name == "gg" else scan.size
                return Move(scan.first_word(line), Reach.LINES)
            case "w" | "W" | "e" | "E" | "b" | "B" | "ge" | "gE":
                return _by_words(scan, cursor, command)
            case "{" | "}":
                return _by_paragraphs(scan, cursor, times, 1 if name == "}" else -1)
            case "%" if times > 100:
                raise Refused
            case "%" if command.count:
                line = scan.line(0, (times * (scan.text.count("\n") + 1) - 1) // 100)
                return Move(scan.first_word(line), Reach.LINES)
            case "%":
                return Move(_matching_bracket(scan, cursor), Reach.INCLUSIVE)
            case ";" | ",":
                if not (find := self._last_find):
                    raise Refused
                return _find(scan, cursor, find if name == ";" else _OTHER_WAY[find[0]] + find[1], times, is_again=True)
            case "n" | "N":
                return _search(
                    scan, cursor, self._last_search[1:], times, (self._last_search[0] == "/") == (name == "n")
                )
            case _ if name[0] in "/?":
                self._last_search = name[0] + (name[1:-1] or self._last_search[1:])
                return _search(scan, cursor, self._last_search[1:], times, name[0] == "/")
            case _ if name[0] in _OTHER_WAY:
                self._last_find = name
                return _find(scan, cursor, name, times, is_again=False)
        return None


def span_of(scan: Scan, origin: int, move: Move, operator: str) -> Span:
    """With the rules of vim's `:help exclusive` and `:help d-special`."""
    start, end = sorted((origin, move.place))
    if move.reach is Reach.LINES:
        return lines_of(scan, start, end)
    if move.reach is Reach.INCLUSIVE:
        end = scan.along(end, 1)
    elif start < end and scan.starts_line(end):
        end -= 1
        if start <= scan.indent_end(start):
            return lines_of(scan, start, end)
    has_lines = scan.line_end(start) < end
    if operator == "d" and has_lines and start <= scan.indent_end(start) and scan.ends_line(scan.skip_spaces(end)):
        return lines_of(scan, start, end)
    return Span(start, end)


def lines_of(scan: Scan, start: int, end: int) -> Span:
    return Span(scan.line_start(start), scan.line_end(end), is_lines=True)


def unmatched(scan: Scan, place: int, wanted: str, other: str, step: int) -> int | None:
    """The next `wanted` bracket after or before `place` that no `other` on the way pairs with."""
    depth = 0
    for each in range(place + step, scan.size if step > 0 else -1, step):
        scan.spend()
        depth += (scan.text[each] == other) - (scan.text[each] == wanted)
        if depth < 0:
            return each
    return None


def _repeated(step: Callable[[int], int], place: int, times: int) -> int:
    for _ in range(times):
        place, before = step(place), place
        if place == before:
            break
    return place


def _past_line_end(scan: Scan, place: int) -> int:
    return scan.after(place) if scan.ends_line(place) and not scan.starts_line(place) else place


def _other_line(scan: Scan, cursor: int, count: int) -> int:
    line = scan.line(cursor, count)
    if count and line == scan.line_start(cursor):
        raise Refused
    return line


def _by_words(scan: Scan, cursor: int, command: Command) -> Move:
    words, times = Words(scan, big=command.name[-1].isupper()), command.times
    match command.name.lower():
        case "w" if command.operator == "c" and words.kind(cursor):
            return Move(_repeated(words.next_end, words.this_end(cursor), times - 1), Reach.INCLUSIVE)
        case "w":
            last = _repeated(words.next_start, cursor, times - 1)
            return Move(words.next_start(last, within_line=bool(command.operator)))
        case "e":
            return Move(_repeated(words.next_end, cursor, times), Reach.INCLUSIVE)
    if not cursor:
        raise Refused
    if command.name.lower() == "b":
        return Move(_repeated(words.previous_start, cursor, times))
    return Move(_repeated(words.previous_end, cursor, times), Reach.INCLUSIVE)


def _by_paragraphs(scan: Scan, cursor: int, times: int, step: int) -> Move:
    line = scan.line_start(cursor)
    for left in reversed(range(times)):
        has_passed_text = False
        while not (has_passed_text and scan.is_empty_line(line)):
            has_passed_text |= not scan.is_empty_line(line)
            line, before = scan.line(line, step), line
            if line == before and left:
                raise Refused
            if line == before:
                break
    if step > 0 and not scan.is_empty_line(line):
        return Move(scan.before(scan.size), Reach.INCLUSIVE)
    return Move(line)


def _matching_bracket(scan: Scan, cursor: int) -> int:
    place = scan.skip(scan.on_glyph(cursor), lambda each: scan.at(each) not in "()[]{}\n")
    for opening, closing in PAIRS.items():
        if (here := scan.at(place)) in (opening, closing):
            wanted, step = (closing, 1) if here == opening else (opening, -1)
            if (found := unmatched(scan, place, wanted, here, step)) is not None:
                return found
    raise Refused


def _find(scan: Scan, cursor: int, name: str, times: int, *, is_again: bool) -> Move:
    way, character = name[0], name[1]
    start, end, place = scan.line_start(cursor), scan.line_end(cursor), cursor
    step = 1 if way.islower() else -1
    if is_again and times == 1 and way in "tT":  # it would find the same one again
        place = scan.along(place, step)
    for _ in range(times):
        scan.spend()
        place = scan.text.find(character, place + 1, end) if step > 0 else scan.text.rfind(character, start, place)
        if place < 0:
            raise Refused
    return Move(scan.along(place, -step) if way in "tT" else place, Reach.INCLUSIVE if step > 0 else Reach.EXCLUSIVE)


def _search(scan: Scan, place: int, wanted: str, times: int, is_forward: bool) -> Move:
    """For plain text, and on from the other end."""
    text = scan.text
    for _ in range(times):
        scan.spend(1 + scan.size // 1000)
        found = text.find(wanted, place + 1) if is_forward else text.rfind(wanted, 0, place + len(wanted) - 1)
        place = found if found >= 0 else text.find(wanted) if is_forward else text.rfind(wanted)
        if place < 0 or not wanted:
            raise Refused(f"Not in the draft: {wanted}" if wanted else "Nothing has been searched for yet")
    return Move(place)

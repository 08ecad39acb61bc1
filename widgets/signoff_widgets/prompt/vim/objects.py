"""Text objects: words, sentences, quotes, brackets and paragraphs."""

import re

from signoff_widgets.prompt.vim.motions import PAIRS, Move, Reach, unmatched
from signoff_widgets.prompt.vim.scan import Refused, Scan
from signoff_widgets.prompt.vim.words import Words

_BRACKETS = {key: pair for pair in (*PAIRS.items(), ("<", ">")) for key in pair} | {"b": ("(", ")"), "B": ("{", "}")}
_SENTENCE = re.compile(r"""\S.*?(?:[.!?][)\]"']{0,9}(?=\s|\Z)|\Z)""", re.DOTALL)


def text_object(scan: Scan, cursor: int, name: str, times: int) -> tuple[int, Move]:
    """Its start, and the move from there to its end."""
    is_around, key = name[0] == "a", name[1]
    if key in "wW":
        return _words(scan, Words(scan, big=key == "W"), cursor, times, is_around)
    if key in "\"'`":
        return _quoted(scan, cursor, key, times, is_around)
    if key in _BRACKETS:
        return _bracketed(scan, cursor, _BRACKETS[key], times, is_around)
    if key == "s":
        return _sentences(scan, cursor, times, is_around)
    if key == "p":
        return _paragraphs(scan, cursor, times, is_around)
    raise Refused(f"The vim mode has no text object {name}")


def _up_to(scan: Scan, start: int, end: int) -> tuple[int, Move]:
    return start, Move(scan.before(end), Reach.INCLUSIVE) if start < end else Move(start)


def _with_spaces(scan: Scan, start: int, end: int) -> tuple[int, Move]:
    """Those behind it, or else those ahead of it."""
    if (behind := scan.skip_spaces(end)) == end:
        start = scan.skip_back(start, lambda each: scan.at(each) in " \t")
    return _up_to(scan, start, behind)


def _words(scan: Scan, words: Words, cursor: int, times: int, is_around: bool) -> tuple[int, Move]:
    start = end = words.run_start(cursor)
    for done in range(times):
        scan.spend()
        if done and end == scan.size:
            raise Refused
        end += bool(done) and scan.ends_line(end)
        if is_around and not words.kind(end):
            end = scan.skip(end, lambda each: not words.kind(each))
            if end == scan.size:
                raise Refused
            end = words.run_end(end)
        else:
            end = scan.skip_spaces(words.run_end(end)) if is_around else words.run_end(end)
    if is_around and words.kind(start) and words.kind(scan.before(end)):
        spaces = scan.skip_back(start, lambda each: scan.at(each) in " \t")
        start = start if scan.starts_line(spaces) else spaces  # the indent stays
    return _up_to(scan, start, end)


def _quoted(scan: Scan, cursor: int, quote: str, times: int, is_around: bool) -> tuple[int, Move]:
    line_start, line_end = scan.line_start(cursor), scan.line_end(cursor)
    scan.spend((line_end - line_start) // 4)
    found = re.compile(rf"\\.|{quote}").finditer(scan.text, line_start, line_end)
    marks = [each.start() for each in found if each[0] == quote]
    ahead = sum(mark < cursor for mark in marks)
    first = ahead - ahead % 2 if cursor in marks else max(0, ahead - 1)
    if first + 1 >= len(marks):
        raise Refused
    start, end = marks[first : first + 2]
    if is_around:
        return _with_spaces(scan, start, end + 1)
    return _up_to(scan, start, end + 1) if times > 1 else _up_to(scan, start + 1, end)


def _bracketed(scan: Scan, cursor: int, pair: tuple[str, str], times: int, is_around: bool) -> tuple[int, Move]:
    opening, closing = pair
    if opening == "{":
        cursor = max(cursor, scan.indent_end(cursor))
    start = cursor + (scan.at(cursor) == opening)
    step = 1 if unmatched(scan, start, opening, closing, -1) is None else -1
    for _ in range(times):
        if (found := unmatched(scan, start, opening, closing, step)) is None:
            raise Refused
        start = found
    if (end := unmatched(scan, start, closing, opening, 1)) is None:
        raise Refused
    if is_around:
        return start, Move(end, Reach.INCLUSIVE)
    start += 1 + scan.ends_line(start + 1)
    if scan.indent_end(end) == end:  # the closing bracket keeps its line
        return start, Move(max(start, scan.line_start(end)))
    return _up_to(scan, start, end)


def _sentences(scan: Scan, cursor: int, times: int, is_around: bool) -> tuple[int, Move]:
    """Within the line, which in a prompt is a paragraph. Between two sentences, the next one is meant."""
    line_start, line_end = scan.line_start(cursor), scan.line_end(cursor)
    scan.spend((line_end - line_start) // 4)
    end = line_start + len(scan.text[line_start:line_end].rstrip())
    found = [each for each in _SENTENCE.finditer(scan.text, line_start, end) if each.end() > cursor][:times]
    if not found:
        raise Refused
    return (_with_spaces if is_around else _up_to)(scan, found[0].start(), found[-1].end())


def _paragraphs(scan: Scan, cursor: int, times: int, is_around: bool) -> tuple[int, Move]:
    def is_blank(line: int) -> bool:
        return scan.ends_line(scan.skip_spaces(line))

    def run_edge(line: int, step: int) -> int:
        while (following := scan.line(line, step)) != line and is_blank(following) == is_blank(line):
            line = following
        return line

    line = scan.line_start(cursor)
    start, end = run_edge(line, -1), run_edge(line, 1)
    for left in reversed(range(times * (1 + is_around) - 1)):
        if (following := scan.line(end, 1)) != end:
            end = run_edge(following, 1)
        elif left or not is_around or is_blank(start):
            raise Refused
        else:  # no blank lines follow, so those ahead are taken
            start = run_edge(scan.line(start, -1), -1) if start else start
    return start, Move(end, Reach.LINES)

"""Differences between texts, as hunks that can be drawn, picked and applied. Line endings are part of each line."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property

from signoff.core.tools import ChangeKind, FileChange
from signoff.core.value import Value

CONTEXT = 3
MOST_LINES = 250_000
"""A longer text is not compared."""
# difflib is cubic at worst. Where it could take more steps than this, lines unique to both sides are matched first.
_EFFORT = 1_000_000
_SPANS_AT_FULL_EFFORT = 4
_HUNK_HEADER = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


class Hunk(Value):
    old_start: int
    """How many lines of the old text come before it."""
    new_start: int
    lines: tuple[str, ...]
    """Each is " ", "-" or "+", then the line with its ending. Only a file's last line can lack one."""

    @property
    def old_lines(self) -> list[str]:
        return [line[1:] for line in self.lines if line[0] != "+"]

    @property
    def new_lines(self) -> list[str]:
        return [line[1:] for line in self.lines if line[0] != "-"]


class FileDiff(Value, dict=True):
    """One file's change, ready to draw."""

    path: str
    """Relative to the project, if it is inside."""
    kind: ChangeKind
    hunks: tuple[Hunk, ...] = ()
    moved_to: str | None = None
    note: str = ""
    """What the hunks cannot say: "no diff supplied", "binary file, 12 KB", "overwrites the file"."""

    @cached_property
    def added(self) -> int:
        return sum(line[0] == "+" for hunk in self.hunks for line in hunk.lines)

    @cached_property
    def removed(self) -> int:
        return sum(line[0] == "-" for hunk in self.hunks for line in hunk.lines)


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, splits at LF alone: a form feed or a bare CR is part of its line."""
    return [line[0] for line in _LINE.finditer(text)]  # `findall` would hold up every other thread


def compare(old: str, new: str, effort: int = _EFFORT) -> tuple[Hunk, ...]:
    before, after = split_lines(old), split_lines(new)
    groups: list[list[tuple[int, int, int, int]]] = []
    for edit in edits(before, after, effort):
        if groups and edit[0] - groups[-1][-1][1] <= 2 * CONTEXT:
            groups[-1].append(edit)
        else:
            groups.append([edit])
    return tuple(_hunk(before, after, group) for group in groups)


def _hunk(before: list[str], after: list[str], group: list[tuple[int, int, int, int]]) -> Hunk:
    lead = min(CONTEXT, group[0][0])
    position = group[0][0] - lead
    lines: list[str] = []
    for old_start, old_end, new_start, new_end in group:
        lines += (" " + line for line in before[position:old_start])
        lines += ("-" + line for line in before[old_start:old_end])
        lines += ("+" + line for line in after[new_start:new_end])
        position = old_end
    lines += (" " + line for line in before[position : position + CONTEXT])
    return Hunk(group[0][0] - lead, group[0][2] - lead, tuple(lines))


def edits(before: Sequence[str], after: Sequence[str], effort: int = _EFFORT) -> Iterator[tuple[int, int, int, int]]:
    """The ranges that differ, in order, as (old start, old end, new start, new end).

    The work is bounded by a multiple of `effort` and of the lines. Where that runs out, a range is larger than need be.
    """
    spans = [(0, len(before), 0, len(after))]
    budget = _SPANS_AT_FULL_EFFORT * effort + 20 * (len(before) + len(after))
    while spans:
        old_start, old_end, new_start, new_end = spans.pop()
        while old_start < old_end and new_start < new_end and before[old_start] == after[new_start]:
            old_start, new_start = old_start + 1, new_start + 1
        while old_start < old_end and new_start < new_end and before[old_end - 1] == after[new_end - 1]:
            old_end, new_end = old_end - 1, new_end - 1
        old, new = before[old_start:old_end], after[new_start:new_end]
        if not (old and new) or budget < 0:
            yield from [(old_start, old_end, new_start, new_end)] * bool(old or new)
        elif (steps := _matcher_steps(old, new)) <= effort:
            budget -= steps // 10  # it seldom needs more
            for tag, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
                if tag != "equal":
                    yield old_start + a, old_start + b, new_start + c, new_start + d
        elif anchors := _anchors(old, new):
            budget -= len(old) + len(new)
            starts = [(-1, -1), *anchors]
            ends = [*anchors, (len(old), len(new))]
            spans += [
                (old_start + a + 1, old_start + b, new_start + c + 1, new_start + d)
                for (a, c), (b, d) in zip(reversed(starts), reversed(ends), strict=True)
                if a + 1 < b or c + 1 < d
            ]
        else:
            budget -= effort
            for a, b, c, d in _fewest_edits(old, new, effort + 4 * len(old)):
                yield old_start + a, old_start + b, new_start + c, new_start + d


def _fewest_edits(old: Sequence[str], new: Sequence[str], steps: int) -> list[tuple[int, int, int, int]]:
    """Myers's search, which is quick where few lines differ, however alike the others are. Past `steps`, one range."""
    if set(old).isdisjoint(new):
        return [(0, len(old), 0, len(new))]
    # For each number of edits and each diagonal (old index minus new index): the old index that can be reached.
    rounds = [{1: 0}]
    while steps > 0:
        last, reach = rounds[-1], {}
        for diagonal in range(1 - len(rounds), len(rounds), 2):
            at = start = max(last.get(diagonal + 1, -1), last.get(diagonal - 1, -2) + 1)
            while at < len(old) and at - diagonal < len(new) and old[at] == new[at - diagonal]:
                at += 1
            reach[diagonal], steps = at, steps - (at - start) - 2
            if at >= len(old) and at - diagonal >= len(new):
                return _traced_back(rounds[1:], diagonal)
        rounds.append(reach)
    return [(0, len(old), 0, len(new))]


def _traced_back(rounds: list[dict[int, int]], diagonal: int) -> list[tuple[int, int, int, int]]:
    found: list[tuple[int, int, int, int]] = []
    for reach in reversed(rounds):
        adds = reach.get(diagonal + 1, -1) > reach.get(diagonal - 1, -2)
        diagonal += 1 if adds else -1
        old, new = reach[diagonal], reach[diagonal] - diagonal
        old_end, new_end = old + (not adds), new + adds
        if found and (found[-1][0], found[-1][2]) == (old_end, new_end):
            _, old_end, _, new_end = found.pop()
        found.append((old, old_end, new, new_end))
    return found[::-1]


def _matcher_steps(old: Sequence[str], new: Sequence[str]) -> int:
    """For each block that it finds, difflib may visit every line and every pair of equal lines."""
    in_new = Counter(new)
    return (len(old) + sum(in_new[line] for line in old)) * min(len(old), len(new))


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The longest run, in order on both sides, of lines that each side has exactly once (patience diff)."""
    in_old, in_new = _unique(old), _unique(new)
    tails: list[int] = []
    chains: list[tuple[int, int, int]] = []
    ends: list[int] = []
    for line, old_index in in_old.items():
        if (new_index := in_new.get(line)) is not None:
            length = bisect_left(tails, new_index)
            chains.append((old_index, new_index, ends[length - 1] if length else -1))
            tails[length : length + 1] = [new_index]
            ends[length : length + 1] = [len(chains) - 1]
    anchors = []
    link = ends[-1] if ends else -1
    while link >= 0:
        old_index, new_index, link = chains[link]
        anchors.append((old_index, new_index))
    return anchors[::-1]


def _unique(lines: Sequence[str]) -> dict[str, int]:
    counts = Counter(lines)
    return {line: index for index, line in enumerate(lines) if counts[line] == 1}


def parse_patch(patch: str) -> tuple[Hunk, ...]:
    """The hunks of one file's unified diff."""
    found: list[tuple[int, int, list[str]]] = []
    old_lines_left = 0
    for line in split_lines(patch):
        if header := _HUNK_HEADER.match(line):
            # An empty side is numbered by the line before it, any other by its own first line.
            old_start = max(0, int(header[1]) - (header[2] != "0"))
            found.append((old_start, max(0, int(header[3]) - (header[4] != "0")), []))
            old_lines_left = int(header[2] or 1)
        # A bare line end is context that lost its space, unless the hunk already has all its lines.
        elif found and (line != "\n" or old_lines_left > 0):
            lines = found[-1][2]
            old_lines_left -= line[0] not in "+\\"
            if line[0] != "\\":
                lines.append((line if line[0] in " +-" else " " + line).removesuffix("\n") + "\n")
            elif lines:
                lines[-1] = lines[-1].removesuffix("\n")
    return tuple(Hunk(old, new, tuple(lines)) for old, new, lines in found)


def patch_of(hunks: Iterable[Hunk]) -> str:
    lines = []
    for hunk in hunks:
        old, new = len(hunk.old_lines), len(hunk.new_lines)
        lines.append(f"@@ -{hunk.old_start + bool(old)},{old} +{hunk.new_start + bool(new)},{new} @@\n")
        lines += (line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in hunk.lines)
    return "".join(lines)


def apply_hunks(text: str, hunks: Iterable[Hunk]) -> str | None:
    """`text` with the hunks applied, or None unless each fits exactly where it says."""
    lines, position = split_lines(text), 0
    result: list[str] = []
    for hunk in hunks:
        old = hunk.old_lines
        end = hunk.old_start + len(old)
        if hunk.old_start < position or end > len(lines) or lines[hunk.old_start : end] != old:
            return None
        result += lines[position : hunk.old_start] + hunk.new_lines
        position = end
    result += lines[position:]
    return "".join(result) if all(line.endswith("\n") for line in result[:-1]) else None


def as_described(change: FileChange, path: str, effort: int = _EFFORT) -> FileDiff:
    """A change drawn from the agent's own words, without a look at the disk."""
    if change.is_left_out:
        return FileDiff(path, change.kind, (), change.moved_to, "too large to keep here: see /diff")
    if change.patch is not None:
        hunks = parse_patch(change.patch)
        unexplained = not hunks and change.kind is ChangeKind.EDIT and not change.moved_to
        return FileDiff(path, change.kind, hunks, change.moved_to, "no diff supplied" if unexplained else "")
    if change.old_text is None and change.new_text is None:
        return FileDiff(path, change.kind, (), change.moved_to, "no diff supplied")
    return FileDiff(path, change.kind, compare(change.old_text or "", change.new_text or "", effort), change.moved_to)

"""A reviewer's findings in the review: each under its line, or as a row of its own where the diff lacks that line."""

import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from textwrap import indent
from typing import NamedTuple

from signoff.core.diffs import FileDiff
from signoff.core.findings import FindingKey, OpenFinding
from signoff.core.review import ChangedFile, Group
from signoff.core.text import printable
from signoff.core.tools import ChangeKind
from signoff.core.value import Value, replace
from signoff_widgets.diff.lines import DiffAnchor
from signoff_widgets.review.comments import quoted

_OUTDATED = "its line has changed since"
_MARKUP = re.compile(
    r"^ *```.*\n(?P<code>(?:(?! *```).*\n)*+) *```$|(?P<span>`[^`\n]+`)"
    r"|(?<![\w*])\*\*(?P<bold>[^\s*][^*\n]*)(?<! )\*\*(?!\w)|^#{1,6} ",
    re.MULTILINE,
)


class FindingSource(Value):
    """The session, which keeps the findings and what the user does with them."""

    load: Callable[[], Awaitable[Sequence[OpenFinding]]]
    pick: Callable[[Iterable[FindingKey], bool], None]
    reword: Callable[[FindingKey, str], None]
    dismiss: Callable[[Iterable[FindingKey]], None]


class Place(NamedTuple):
    row: str
    """The key of a row in the list of files."""
    spot: DiffAnchor


class Findings:
    def __init__(self, source: FindingSource | None) -> None:
        self._source = source
        self._all: dict[FindingKey, OpenFinding] = {}
        self._places: dict[FindingKey, Place] = {}
        """In the order of the screen."""
        self._visited: FindingKey | None = None

    def __len__(self) -> int:
        return len(self._all)

    @property
    def picked(self) -> list[FindingKey]:
        return [key for key, each in self._all.items() if each.finding.is_picked]

    @property
    def unpicked(self) -> list[FindingKey]:
        return [key for key, each in self._all.items() if not each.finding.is_picked]

    async def load(self) -> None:
        """Call `arrange` afterwards."""
        self._all = {each.key: each for each in await self._source.load()} if self._source else {}

    def arrange(self, files: Sequence[ChangedFile]) -> list[ChangedFile]:
        """Returns the rows of the list: the files, then each finding that has no place in them."""
        left, self._places = dict(self._all), {}
        paths = {each.finding.path for each in left.values()}
        for file in files:
            if (path := file.diff.moved_to or file.diff.path) not in paths:
                continue
            lines = _lines_of(file.diff)
            here = (each for each in left.values() if each.finding.path == path)
            spots = {each.key: spot for each in here if (spot := _spot_of(each, lines))}
            for key in sorted(spots, key=lambda key: _order(spots[key])):
                self._places[left.pop(key).key] = Place(file.key, spots[key])
        self._places |= {key: Place(f"\0{key}", DiffAnchor(0)) for key in left}
        notes = (ChangedFile(self._places[key].row, FileDiff("", ChangeKind.EDIT), Group.FINDING) for key in left)
        return [*files, *notes]

    def in_row(self, row: str) -> list[OpenFinding]:
        return [self._all[key] for key, place in self._places.items() if place.row == row]

    def at(self, cursor: Place) -> OpenFinding | None:
        """Of several, the one that was stepped to."""
        keys = [key for key, place in self._places.items() if place == cursor]
        return self._all[self._visited if self._visited and self._visited in keys else keys[0]] if keys else None

    def step(self, direction: int, cursor: Place, rows: Sequence[str]) -> Place:
        """To the next or the previous one from the cursor, and round from the last to the first."""
        keys, numbers = list(self._places), {row: number for number, row in enumerate(rows)}
        if here := self.at(cursor):
            index = keys.index(here.key) + direction
        else:
            position = numbers[cursor.row], _order(cursor.spot)
            index = sum((numbers[row], _order(spot)) < position for row, spot in self._places.values()) - (
                direction < 0
            )
        self._visited = keys[index % len(keys)]
        return self._places[self._visited]

    def first(self) -> Place:
        """Of the latest review, whose reviewer was asked to put the most serious first."""
        self._visited = min(self._places, key=lambda key: (-key[0], not self._all[key].finding.line, key[1]))
        return self._places[self._visited]

    def comments(self, row: str) -> dict[DiffAnchor, str]:
        by_spot: dict[DiffAnchor, list[OpenFinding]] = {}
        for each in self.in_row(row):
            by_spot.setdefault(self._places[each.key].spot, []).append(each)
        texts = {}
        for spot, here in by_spot.items():
            current = self.at(Place(row, spot))
            marks = ["▸ " if each is current else "  " for each in here] if len(here) > 1 else [""]
            texts[spot] = "\n".join(mark + _as_comment(each) for mark, each in zip(marks, here, strict=True))
        return texts

    def pick(self, keys: Sequence[FindingKey], is_picked: bool) -> None:
        assert self._source
        self._source.pick(keys, is_picked)
        for key in keys:
            self._all[key] = replace(self._all[key], finding=replace(self._all[key].finding, is_picked=is_picked))

    def reword(self, key: FindingKey, text: str) -> None:
        assert self._source
        self._source.reword(key, text)
        self._all[key] = replace(self._all[key], finding=replace(self._all[key].finding, text=text))

    def dismiss(self, keys: Sequence[FindingKey]) -> None:
        """Call `arrange` afterwards."""
        assert self._source
        self._source.dismiss(keys)
        for key in keys:
            del self._all[key], self._places[key]

    def as_prompt(self) -> str:
        parts, reviewer = [], None
        for each in (self._all[key] for key in self.picked):
            if each.reviewer != reviewer:
                reviewer = each.reviewer
                parts.append(f"I picked these from a review by {reviewer}. Check each, and fix what is right:")
            where = each.finding.where + f" ({_OUTDATED})" * each.is_outdated + quoted(each.finding.quote)
            parts.append(f"{where}\n{each.finding.text}".strip())
        return printable("\n\n".join(parts))


def readable(text: str) -> str:
    """Without the marks of bold text, headings and fences, which a comment cannot draw. Code stays as it is."""
    return _MARKUP.sub(
        lambda found: indent(found["code"] or "", "    ").rstrip() or found["span"] or found["bold"] or "", text
    )


def box(each: OpenFinding) -> str:
    return "[x]" if each.finding.is_picked else "[ ]"


def as_note(each: OpenFinding) -> tuple[str, str]:
    """The heading and the text of one that has a row of its own."""
    finding = each.finding
    where = f" on {finding.where}" * bool(finding.where) + f" ({_OUTDATED})" * each.is_outdated
    return f"{box(each)} {_by(each)}{where}", f"{finding.quote}\n\n{readable(finding.text)}".strip()


def _by(each: OpenFinding) -> str:
    return each.reviewer + ", earlier" * each.is_earlier


def _as_comment(each: OpenFinding) -> str:
    finding = each.finding
    lines = f", lines {finding.line}-{finding.last_line}" * (finding.last_line > finding.line)
    return f"{box(each)} {_by(each)}{lines}{f' ({_OUTDATED})' * each.is_outdated}: {readable(finding.text)}"


def _lines_of(diff: FileDiff) -> dict[int, DiffAnchor]:
    """By their numbers in the file as it is, or in a deleted one as it was."""
    is_deleted, found = diff.kind is ChangeKind.DELETE, {}
    for index, hunk in enumerate(diff.hunks):
        shown = (position for position, line in enumerate(hunk.lines) if is_deleted or line[0] != "-")
        for number, position in enumerate(shown, 1 + (hunk.old_start if is_deleted else hunk.new_start)):
            found[number] = DiffAnchor(0, index, position)
    return found


def _spot_of(each: OpenFinding, lines: dict[int, DiffAnchor]) -> DiffAnchor | None:
    """A range goes to the first of its lines that the diff has, and a finding on the file to its heading."""
    first, last = each.finding.line, each.finding.last_line
    if not first:
        return DiffAnchor(0)
    return lines.get(first) or next((spot for number, spot in lines.items() if first < number <= last), None)


def _order(spot: DiffAnchor) -> tuple[int, int]:
    return -1 if spot.hunk is None else spot.hunk, -1 if spot.line is None else spot.line

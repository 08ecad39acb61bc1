"""Comments on lines of a review. They outlive the diff that they were made on."""

from collections.abc import Callable, Iterable

from msgspec import Struct

from signoff.core.diffs import FileDiff
from signoff.core.value import replace
from signoff_widgets.diff.lines import DiffAnchor, DiffPosition

_QUOTE_LIMIT = 300


class _Comment(Struct):
    path: str
    around: tuple[str, ...]
    """Its line between the two neighbours, by which it is found again. Empty for a comment on the file."""
    number: int
    text: str = ""


def _anchors(diff: FileDiff) -> dict[DiffAnchor, tuple[tuple[str, ...], int]]:
    found: dict[DiffAnchor, tuple[tuple[str, ...], int]] = {DiffAnchor(0): ((), 0)}
    for index, hunk in enumerate(diff.hunks):
        number, lines = hunk.new_start + 1, ("", *hunk.lines, "")
        for position, line in enumerate(hunk.lines):
            found[DiffAnchor(0, index, position)] = lines[position : position + 3], number
            number += line[0] != "-"
    return found


def quoted(line: str) -> str:
    """In a code span, where an `@` is not taken for a mention."""
    return f" `` {line.strip()[:_QUOTE_LIMIT]} ``" * bool(line.strip())


def _as_prompt(comments: Iterable[_Comment]) -> str:
    parts = []
    for comment in sorted(comments, key=lambda comment: (comment.path, comment.number)):
        where = comment.path
        if comment.around:
            line = comment.around[1]
            where += f":{comment.number}{' (removed line)' * (line[0] == '-')}" + quoted(line[1:])
        if comment.text:
            parts.append(f"{where}\n{comment.text}")
    return "\n\n".join(["Comments on your changes:", *parts]) if parts else ""


class Comments:
    """Spots are those of a view that shows one file."""

    def __init__(self) -> None:
        self._all: list[_Comment] = []

    def __len__(self) -> int:
        return len(self._all)

    def on(self, diff: FileDiff) -> dict[DiffAnchor, str]:
        """A comment whose line is gone is not drawn, but it is still sent."""
        return {spot: comment.text for spot, comment in self._placed(diff).items()}

    def put(self, diff: FileDiff, spot: DiffAnchor, text: str) -> None:
        """An empty text removes the comment."""
        earlier = self._placed(diff).get(spot)
        self._all = [comment for comment in self._all if comment is not earlier]
        if text.strip():
            self._all.append(_Comment(diff.path, *_anchors(diff)[spot], text.strip()))

    def as_prompt(self) -> str:
        return _as_prompt(self._all)

    def preview(self, diff: FileDiff, spot: DiffAnchor) -> Callable[[str], str]:
        """The function that gives the prompt as it would be with some text put at this spot."""
        earlier, blank = self._placed(diff).get(spot), _Comment(diff.path, *_anchors(diff)[spot])
        others = [comment for comment in self._all if comment is not earlier]
        return lambda text: _as_prompt([*others, replace(blank, text=text.strip())])

    def _placed(self, diff: FileDiff) -> dict[DiffAnchor, _Comment]:
        here = [comment for comment in self._all if comment.path == diff.path]
        anchors = _anchors(diff) if here else {}
        placed: dict[DiffAnchor, _Comment] = {}
        for comment in here:
            alike = [spot for spot, (around, _) in anchors.items() if around == comment.around and spot not in placed]
            if alike:
                spot = min(alike, key=lambda spot: abs(anchors[spot][1] - comment.number))
                comment.number, placed[spot] = anchors[spot][1], comment
        return placed


def commented_spot(diff: FileDiff, place: DiffPosition) -> DiffAnchor:
    """From a hunk's heading, its first changed line."""
    hunk, line = place.spot.hunk, place.spot.line
    if hunk is None or line is not None:
        return place.spot
    return DiffAnchor(0, hunk, next(index for index, text in enumerate(diff.hunks[hunk].lines) if text[0] != " "))

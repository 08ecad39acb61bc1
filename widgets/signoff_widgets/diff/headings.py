"""What a diff says about a file as a whole."""

from collections.abc import Sequence

from rich.segment import Segment
from textual.strip import Strip

from signoff.core.diffs import FileDiff
from signoff.core.tools import ChangeKind
from signoff_widgets.dialogs.ink import Ink, span
from signoff_widgets.diff.code import is_crlf
from signoff_widgets.diff.exact import labelled, sentences

_KINDS = {ChangeKind.CREATE: "new file", ChangeKind.DELETE: "deleted", ChangeKind.RENAME: "renamed"}


def file_name(diff: FileDiff) -> str:
    return f"{diff.path} → {diff.moved_to}" if diff.moved_to else diff.path


def line_counts(diffs: Sequence[FileDiff], ink: Ink) -> list[Segment]:
    added, removed = sum(diff.added for diff in diffs), sum(diff.removed for diff in diffs)
    counts = [Segment(f" +{added:,}", ink.good)] * bool(added) + [Segment(f" −{removed:,}", ink.bad)] * bool(removed)
    return [Segment(" ", ink.text), *counts] if counts else []


def file_heading(diff: FileDiff, width: int, ink: Ink, *, listed: bool = False) -> list[Strip]:
    """Above the file's hunks, or `listed` among the other files."""
    kind = _KINDS.get(ChangeKind.RENAME if diff.moved_to else diff.kind)
    style = {ChangeKind.CREATE: ink.good, ChangeKind.DELETE: ink.bad}.get(diff.kind, ink.accent)
    pieces = [Segment(file_name(diff), ink.text if listed else ink.strong)]
    pieces += [Segment(f"  {kind}", style)] * bool(kind) + line_counts([diff], ink)
    if listed:
        return labelled(span("• ", ink.muted), pieces, width, ink)
    *rows, last = labelled(span("── ", ink.border), pieces, width, ink)
    rule = " " + "─" * width
    return [*rows, Strip.join([last, span(rule[: max(0, width - last.cell_length)], ink.border)])]


def file_notes(diff: FileDiff, width: int, ink: Ink) -> list[Strip]:
    notes = [diff.note] if diff.note else []
    if is_crlf(diff):
        notes.append("CRLF line endings")
    if not diff.hunks and not notes:
        notes.append("empty file" if diff.kind in (ChangeKind.CREATE, ChangeKind.DELETE) else "no lines change")
    return sentences(" · ".join(notes), ink.warning if diff.note else ink.muted, width, ink) if notes else []

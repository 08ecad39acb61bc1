"""What a diff says about a file as a whole."""

from collections.abc import Sequence

from rich.segment import Segment
from textual.strip import Strip

from signoff.core.diffs import FileDiff
from signoff.core.tools import ChangeKind
from signoff_widgets.diff.code import is_crlf
from signoff_widgets.drawing.exact import labelled, sentences
from signoff_widgets.drawing.strips import span
from signoff_widgets.drawing.styles import Styles

_KINDS = {ChangeKind.CREATE: "new file", ChangeKind.DELETE: "deleted", ChangeKind.RENAME: "renamed"}


def file_name(diff: FileDiff) -> str:
    return f"{diff.path} → {diff.moved_to}" if diff.moved_to else diff.path


def line_counts(diffs: Sequence[FileDiff], styles: Styles) -> list[Segment]:
    return signed_counts(sum(diff.added for diff in diffs), sum(diff.removed for diff in diffs), styles)


def signed_counts(added: int, removed: int, styles: Styles) -> list[Segment]:
    counts = [Segment(f" +{added:,}", styles.good)] * bool(added) + [Segment(f" −{removed:,}", styles.bad)] * bool(
        removed
    )
    return [Segment(" ", styles.text), *counts] if counts else []


def file_heading(diff: FileDiff, width: int, styles: Styles, *, listed: bool = False) -> list[Strip]:
    """Above the file's hunks, or `listed` among the other files."""
    kind = _KINDS.get(ChangeKind.RENAME if diff.moved_to else diff.kind)
    style = {ChangeKind.CREATE: styles.good, ChangeKind.DELETE: styles.bad}.get(diff.kind, styles.accent)
    pieces = [Segment(file_name(diff), styles.text if listed else styles.strong)]
    pieces += [Segment(f"  {kind}", style)] * bool(kind) + line_counts([diff], styles)
    if listed:
        return labelled(span("• ", styles.muted), pieces, width, styles)
    *rows, last = labelled(span("── ", styles.border), pieces, width, styles)
    rule = " " + "─" * width
    return [*rows, Strip.join([last, span(rule[: max(0, width - last.cell_length)], styles.border)])]


def file_notes(diff: FileDiff, width: int, styles: Styles) -> list[Strip]:
    notes = [diff.note] if diff.note else []
    if is_crlf(diff):
        notes.append("CRLF line endings")
    if not diff.hunks and not notes:
        notes.append("empty file" if diff.kind in (ChangeKind.CREATE, ChangeKind.DELETE) else "no lines change")
    return sentences(" · ".join(notes), styles.warning if diff.note else styles.muted, width, styles) if notes else []

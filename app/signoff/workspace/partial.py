"""Allows a part of an edit: we write what the user picked, and the agent's own write is denied."""

import stat
from collections.abc import Iterable, Mapping
from types import MappingProxyType

from signoff.core.diffs import Hunk, apply_hunks, compare
from signoff.core.failure import SignoffError
from signoff.core.text import head_and_tail
from signoff.core.tools import ChangeKind
from signoff.core.value import Value
from signoff.workspace.disk import Content
from signoff.workspace.encoding import TextFile
from signoff.workspace.fitting import carry_over
from signoff.workspace.inspection import InspectedFile, Inspection, changed_since
from signoff.workspace.writing.swaps import fingerprint
from signoff.workspace.writing.transaction import Change, Writer

_QUOTE_LIMIT = 20_000
_OPENING = (
    "The user accepted only a part of this edit, or changed it. Your tool call wrote nothing; the client wrote what "
    "is listed as applied, and it is on disk now. Do not apply it again, and do not retry what was not applied unless "
    "the user asks. Read a file again before you edit it."
)


class StagedEdit(Value):
    message: str
    """Tells the agent what was applied and what was not."""
    _inspection: Inspection
    _changes: tuple[Change, ...]

    def commit(self, writer: Writer) -> None:
        """Writes every file or none. It never waits, so Stop cannot come between the caller's check and the write."""
        _require_unchanged(self._inspection)
        writer.write("partial allow", self._changes)


def proposal(inspection: Inspection, file_index: int) -> str:
    """The file as the agent wants it, with LF for CRLF: `stage` puts the file's own endings back."""
    file = inspection.files[file_index]
    return _with_hunks(file, file.diff.hunks).replace("\r\n", "\n")


def stage(
    inspection: Inspection,
    picked: frozenset[tuple[int, int]] = frozenset(),
    edited: Mapping[int, str] = MappingProxyType({}),
) -> StagedEdit:
    """`picked` holds (file, hunk) indexes; `edited` holds a file's whole text, and wins over its hunks."""
    if not inspection.divisible:
        raise SignoffError(
            "This edit cannot be allowed in part", "Its diff does not apply exactly.", "Allow or deny all of it."
        )
    _require_unchanged(inspection)
    writes, reports = [], [_OPENING]
    for index, file in enumerate(inspection.files):
        original, name = _original(file), file.diff.path
        if index in edited:
            proposed = _with_hunks(file, file.diff.hunks)
            text = _with_endings(original, proposed, edited[index])
            reports.append(_edited_report(name, original.text, proposed, text))
        else:
            taken = [hunk for number, hunk in enumerate(file.diff.hunks) if (index, number) in picked]
            text = _with_hunks(file, taken)
            reports.append(_picked_report(file, taken))
        if text != original.text:
            deleted = file.diff.kind is ChangeKind.DELETE and not text
            writes.append(_change(file, None if deleted else _encoded(original, text, name)))
    if not writes:
        raise SignoffError("Nothing to apply", "What you chose changes no file.", "Pick a hunk, or deny the edit.")
    return StagedEdit("\n\n".join(reports), inspection, tuple(writes))


def _change(file: InspectedFile, data: bytes | None) -> Change:
    """None for `data` deletes the file."""
    original = _original(file)
    before = None if file.mode is None else Content(original.encode(original.text), file.mode)
    content = None if data is None else lambda: Content(data, file.mode or stat.S_IFREG | 0o666)
    return Change(file.sighting.target, fingerprint(before), content, is_masked=before is None)


def _require_unchanged(inspection: Inspection) -> None:
    if changed := changed_since(inspection):
        raise SignoffError(
            "Nothing was written",
            f"Changed since the agent proposed this edit: {', '.join(changed)}",
            "Deny the edit, and ask the agent to read the file again.",
        )


def _original(file: InspectedFile) -> TextFile:
    if file.original is None:
        raise SignoffError(f"The agent's diff does not apply exactly to {file.diff.path}")
    return file.original


def _with_hunks(file: InspectedFile, hunks: Iterable[Hunk]) -> str:
    text = apply_hunks(_original(file).text, hunks)
    assert text is not None, "the hunks were made from this text"
    return text


def _with_endings(original: TextFile, proposed: str, edited: str) -> str:
    model = original.text or proposed
    return carry_over(model, model.replace("\r\n", "\n"), edited.replace("\r\n", "\n"))


def _encoded(original: TextFile, text: str, name: str) -> bytes:
    if original.encoding == "utf-8" and original.read_as:
        new = [each for each in set(text) - set(original.text) if not each.isascii()]
        if new:
            why = f"{name} is not UTF-8 and its encoding is unclear, so U+{ord(min(new)):04X} cannot be added."
            raise SignoffError("Nothing was written", why, "Leave that hunk out, or convert the file to UTF-8.")
    try:
        return original.encode(text)
    except UnicodeEncodeError as error:
        raise SignoffError(
            "Nothing was written",
            f"{name} is in {original.encoding}, which cannot hold U+{ord(error.object[error.start]):04X}.",
            "Leave that hunk out, or edit the proposal.",
        ) from error


def _picked_report(file: InspectedFile, taken: list[Hunk]) -> str:
    name, hunks = file.diff.path, file.diff.hunks
    if len(taken) == len(hunks):
        return f"{name}: applied in full."
    if not taken:
        return f"{name}: not applied; it is as it was."
    chosen = set(taken)
    return f"{name}: applied:\n{_quoted(taken)}{name}: not applied:\n{_quoted(h for h in hunks if h not in chosen)}"


def _edited_report(name: str, original: str, proposed: str, text: str) -> str:
    if text == proposed:
        return f"{name}: applied in full."
    applied = _quoted(compare(original, text)) or "(no change)\n"
    return f"{name}: the user rewrote your proposal. This was applied in its place:\n{applied}"


def _quoted(hunks: Iterable[Hunk]) -> str:
    lines = []
    for hunk in hunks:
        lines.append(f"@@ from line {hunk.old_start + 1} of the file as it was @@\n")
        lines += (line.rstrip("\r\n") + "\n" for line in hunk.lines)
    return head_and_tail("".join(lines), _QUOTE_LIMIT).encode(errors="replace").decode()

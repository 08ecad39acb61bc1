"""Ties findings to the files that the reviewer got, and later to those files as they have become. Blocking."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from signoff.core.diffs import split_lines
from signoff.core.findings import Finding, OpenFinding, Opinion, ReviewedFile
from signoff.core.line_tracking import follow_lines, line_sums
from signoff.core.text import well_formed
from signoff.core.value import replace
from signoff.workspace import disk
from signoff.workspace.copies import inside
from signoff.workspace.copies.disposable import read_blob
from signoff.workspace.copies.store import CopyStore
from signoff.workspace.encoding import read_text

_LONGEST_QUOTE = 300


def tied(reviewer: str, findings: Sequence[Finding], store: CopyStore, blobs: Mapping[str, str]) -> Opinion:
    """The files are read from the store, because the reviewer may have changed those in its copy."""
    lines: dict[str, list[str]] = {}
    files, room = [], disk.FILE_LIMIT
    for path in dict.fromkeys(each.path for each in findings if each.line and each.path in blobs):
        data = read_blob(store, blobs[path], room)
        room -= len(data)
        if text := _text_of(data):
            lines[path] = split_lines(text)
            files.append(ReviewedFile(path, line_sums(text)))

    def quoted(finding: Finding) -> Finding:
        line = "".join(lines.get(finding.path, [])[finding.line - 1 : finding.line])
        return replace(finding, quote=well_formed(line.strip()[:_LONGEST_QUOTE]))

    return Opinion(reviewer, tuple(map(quoted, findings)), tuple(files))


def as_they_stand(folder: Path, opinions: Sequence[tuple[int, Opinion]]) -> list[OpenFinding]:
    """Each opinion comes with the index of its notice."""
    return [each for index, opinion in opinions for each in _of_opinion(folder, index, opinion)]


def _of_opinion(folder: Path, index: int, opinion: Opinion) -> Iterator[OpenFinding]:
    findings = [(number, each) for number, each in enumerate(opinion.findings) if not each.is_closed]
    followed = {}
    for file in opinion.files:
        if lines := [line for _, each in findings if each.path == file.path for line in (each.line, each.last_line)]:
            text = _text_of(inside.read_plain(folder, file.path, disk.FILE_LIMIT))
            followed[file.path] = follow_lines(file.line_sums, text, lines)
    for number, finding in findings:
        places = followed.get(finding.path, {})
        line, is_same = places.get(finding.line, (finding.line, True))
        last_line, _ = places.get(finding.last_line, (0, True))
        now = replace(finding, line=line, last_line=last_line) if finding.line in places else finding
        yield OpenFinding((index, number), opinion.reviewer, now, is_outdated=not is_same)


def _text_of(data: bytes) -> str:
    return file.text if (file := read_text(data)) else ""

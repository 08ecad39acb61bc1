"""Changed files to move through: the edits, then each other group under a heading. Only the rows in view are drawn."""

from collections.abc import Mapping, Sequence, Set
from typing import ClassVar

from rich.cells import cell_len
from rich.segment import Segment
from textual.strip import Strip

from signoff.core.review import ChangedFile, Group
from signoff.core.text import file_name, one_line
from signoff.core.tools import ChangeKind
from signoff_widgets.diff.headings import line_counts
from signoff_widgets.drawing.strips import fit, span, spread
from signoff_widgets.drawing.styles import Styles
from signoff_widgets.drawing.window import Window

_LETTERS = {ChangeKind.CREATE: "A ", ChangeKind.DELETE: "D ", ChangeKind.RENAME: "R "}
_HEADINGS = {
    Group.COMMAND: "While a command ran",
    Group.HELD: "Perhaps the only copy",
    Group.OTHER: "Perhaps not the agent's",
    Group.LATER: "After the turn",
}


class FileList:
    HEADINGS: ClassVar[Mapping[Group, str]] = _HEADINGS

    def __init__(self) -> None:
        self.files: Sequence[ChangedFile] = ()
        self.index = 0
        self._rows: list[int | str] = []
        """The index of each row's file, or the text of a heading."""
        self._window = Window()

    @property
    def current(self) -> ChangedFile | None:
        return self.files[self.index] if self.files else None

    @property
    def height(self) -> int:
        return len(self._rows)

    def show(self, files: Sequence[ChangedFile]) -> None:
        """The cursor stays on its file, or near where that was."""
        key = self.current.key if self.current else None
        nearby = max(0, min(self.index, len(files) - 1))
        self.files, self.index = files, next((index for index, file in enumerate(files) if file.key == key), nearby)
        self._rows, group = [], Group.EDIT
        for index, file in enumerate(files):
            if file.group is not group and file.group in self.HEADINGS:
                self._rows.append(self.HEADINGS[file.group])
            self._rows.append(index)
            group = file.group

    def file_at(self, line: int) -> int | None:
        rows = self._window.rows
        row = self._rows[rows[line]] if 0 <= line < len(rows) else None
        return row if isinstance(row, int) else None

    def draw(self, width: int, height: int, styles: Styles, ticked: Set[str] | None = None) -> list[Strip]:
        """With `ticked`, each file has a box and says who changed it."""
        self._window.resize(len(self._rows), height)
        if self.files:
            row = self._rows.index(self.index)
            self._window.reveal(max(0, row - (height > 2)), row + (height > 2))
        return [
            fit(span(f"  {index}", styles.muted + styles.bold), width)
            if isinstance(index := self._rows[row], str)
            else self._row(self.files[index], index == self.index, width, styles, ticked)
            for row in self._window.rows
        ]

    def box(self, file: ChangedFile, ticked: Set[str], styles: Styles) -> Strip:
        return span("[x] " if file.key in ticked else "[ ] ", styles.text)

    def counts(self, file: ChangedFile, styles: Styles) -> list[Segment]:
        return line_counts([file.diff], styles)

    def warns_of(self, file: ChangedFile) -> bool:
        return bool(file.problem)

    def _row(self, file: ChangedFile, is_current: bool, width: int, styles: Styles, ticked: Set[str] | None) -> Strip:
        start = [span("› " if is_current else "  ", styles.key)]
        if ticked is not None:
            start.append(span("    ") if file.problem else self.box(file, ticked, styles))
        style = {ChangeKind.CREATE: styles.good, ChangeKind.DELETE: styles.bad}.get(file.diff.kind, styles.accent)
        start.append(span("! ", styles.warning) if file.problem else span(_LETTERS.get(file.diff.kind, "M "), style))
        counts = Strip([] if file.problem else self.counts(file, styles))
        room = width - 1 - counts.cell_length - sum(part.cell_length for part in start)
        aside = one_line(file.problem or file.label) if ticked is not None else ""
        name = _ending_of(file.diff.path, room - min(cell_len(aside) + 2, room // 2) * bool(aside))
        quiet = styles.warning if self.warns_of(file) else styles.text if is_current else styles.muted
        left = Strip.join([*start, span(name, styles.text), span(f"  {aside}" * bool(aside), quiet)])
        line = fit(spread(left, counts.crop(2), width - 1), width)
        return line.apply_style(styles.selected) if is_current else line


def _ending_of(path: str, width: int) -> str:
    """A path is cut at its start: its name tells more than its folders."""
    text = file_name(path)
    if cell_len(text) <= width:
        return text
    text = text[-max(1, width) :]
    while text and cell_len(text) >= width:
        text = text[1:]
    return "…" + text

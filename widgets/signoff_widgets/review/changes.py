"""The screen that the review and the undo preview share: a title, the files, one file's diff, and the keys."""

from collections.abc import Sequence, Set

from textual import events
from textual.app import ComposeResult
from textual.containers import Container
from textual.strip import Strip

from signoff.core.review import ChangedFile, Group
from signoff_widgets.dialogs.dialog import Canvas, Modal, Result
from signoff_widgets.diff.large import LargeDiffView
from signoff_widgets.diff.lines import DiffAnchor
from signoff_widgets.drawing.frame import Hint, hint_lines
from signoff_widgets.drawing.prose import hanging, prose
from signoff_widgets.drawing.strips import alert, span, spread
from signoff_widgets.drawing.styles import Styles
from signoff_widgets.review.file_list import FileList

_LIST_BESIDE_FROM = 110
_MESSAGE_LINES = 5


class ChangesScreen(Modal[Result]):
    DEFAULT_CSS = """
    ChangesScreen {
        background: $background;
        overflow: hidden hidden;
        &:ansi { background: $background; }
        & > Canvas { height: 2; }
        & > Container.beside { layout: horizontal; }
    }
    """

    def __init__(self, *, line_cursor: bool, files: FileList | None = None) -> None:
        super().__init__()
        self.list = files or FileList()
        self.view = LargeDiffView(line_cursor=line_cursor, preface=self._preface)
        self.message = ""
        """Shown above the keys."""
        self._complaint = ""
        """Why a key did nothing. It lies on the rule above the keys, so that it changes no size."""
        self.author = ""
        """Whose changes they are, where several tried the same task."""
        self.empty_text = ""
        self.ticked: Set[str] | None = None
        self._top_bar, self._files, self._bottom_bar = Canvas(), Canvas(), Canvas()
        self._body = Container(self._files, self.view)

    @property
    def file(self) -> ChangedFile | None:
        """The one in view. None in the row of a finding."""
        return row if (row := self.list.current) and row.group is not Group.FINDING else None

    def compose(self) -> ComposeResult:
        yield from (self._top_bar, self._body, self._bottom_bar)

    def heading(self) -> tuple[Strip, Strip]:
        """For the two ends of the first line."""
        raise NotImplementedError

    def subheading(self, width: int) -> list[Strip]:
        return []

    def hints(self) -> list[Hint]:
        raise NotImplementedError

    def columns_for_list(self, width: int) -> int:
        """0 puts the list above the diff. Boxes come with labels, which need the whole width."""
        return min(44, width // 4 + 2) if self.ticked is None and width >= _LIST_BESIDE_FROM else 0

    def rows_for_list(self, room: int) -> int:
        return room // 4 if self.ticked is None else room // 2

    def show_files(self, files: Sequence[ChangedFile]) -> None:
        before = self.list.current
        self.list.show(files)
        now = self.list.current
        self.show_diff(from_top=not (before and now and before.key == now.key))

    def choose(self, index: int) -> None:
        if (index := max(0, min(index, len(self.list.files) - 1))) != self.list.index:
            self.list.index = index
            self.show_diff(from_top=True)

    def show_diff(self, *, from_top: bool) -> None:
        self.view.show([self.file.diff] if self.file else [])
        if from_top:
            self.view.go_to(DiffAnchor(0))
            self.view.scroll_lines(-self.app.size.height if self.is_attached else 0)

    def _preface(self, width: int, styles: Styles) -> list[Strip]:
        if (file := self.list.current) is None:
            return [span(""), *prose(self.empty_text, width, styles.muted)]
        lines = prose(
            f"Changed {file.label}" if file.label.startswith("by ") else _sentence(file.label), width, styles.muted
        )
        lines = lines[: _MESSAGE_LINES * bool(file.label)]
        if file.problem:
            lines += prose(f"{_sentence(file.problem)}. The file will not be touched.", width, styles.warning)
        return lines

    def on_diff_view_moved(self) -> None:
        self.redraw()

    def on_click(self, event: events.Click) -> None:
        if event.widget is self._files:
            index = self.list.file_at(event.screen_y - self._files.region.y)
            self.choose(self.list.index if index is None else index)

    def redraw(self) -> None:
        if not self._bottom_bar.is_attached:
            return
        styles, width, margin = self.theme_styles, self.app.size.width, span("  ")
        rule = span("─" * width, styles.border)
        author = prose(f"Attempt {self.author}", width - 4, styles.strong)[: bool(self.author)]
        top = [*hanging(margin, [*author, spread(*self.heading(), width - 4), *self.subheading(width - 4)]), rule]
        self._top_bar.styles.height = len(top)
        self._top_bar.paint(top)
        message = prose(self.message, width - 4, styles.warning)[: _MESSAGE_LINES * bool(self.message)]
        edge = Strip.join([rule.crop(0, 1), alert(f" {self._complaint} ", styles), rule]) if self._complaint else rule
        bottom = [edge.crop(0, width), *hanging(margin, [*message, *hint_lines(self.hints(), width - 4, styles)])]
        self._bottom_bar.styles.height = len(bottom)
        self._bottom_bar.paint(bottom)
        self._draw_list(max(1, self.app.size.height - len(top) - len(bottom)), rule)

    def _draw_list(self, room: int, rule: Strip) -> None:
        styles, width = self.theme_styles, self.app.size.width
        if beside := self.columns_for_list(width):
            width = beside
            rows = self.list.draw(width - 1, room, styles, self.ticked)
            rows += [span(" " * (width - 1))] * (room - len(rows))
            lines = [Strip.join([row, span("│", styles.border)]) for row in rows]
        else:
            lines = [*self.list.draw(width - 1, max(1, self.rows_for_list(room)), styles, self.ticked), rule]
        self._body.set_class(bool(beside), "beside")
        self._files.display = bool(self.list.files)
        self._files.styles.width, self._files.styles.height = width, len(lines)
        self._files.paint(lines)


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]

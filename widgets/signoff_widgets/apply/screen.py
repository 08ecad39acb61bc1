"""The review of all that a private copy changed. Like a card, it is never confirmed by text or by Enter."""

from collections.abc import Mapping, Set
from enum import Enum, auto
from typing import ClassVar

from rich.segment import Segment
from textual.app import ComposeResult
from textual.events import Key
from textual.geometry import Size
from textual.strip import Strip
from textual.widget import Widget

from signoff.core.applying import ApplyFile
from signoff.core.checks import CheckResult, CheckState
from signoff.core.review import ChangedFile, Group
from signoff.core.text import count, file_name, one_line
from signoff_widgets.apply.choices import FLAGGED, SKIPPED, Choices
from signoff_widgets.dialogs.allowing import NARROWEST, WAY_BACK
from signoff_widgets.diff.headings import signed_counts
from signoff_widgets.drawing.frame import Hint
from signoff_widgets.drawing.prose import prose
from signoff_widgets.drawing.strips import fit, span
from signoff_widgets.drawing.styles import Styles
from signoff_widgets.keys import key_label
from signoff_widgets.review.changes import ChangesScreen
from signoff_widgets.review.file_list import FileList
from signoff_widgets.too_small import TooSmall

_STEPS = {"up": -1, "k": -1, "left_square_bracket": -1, "down": 1, "j": 1, "right_square_bracket": 1}
_LIST_BESIDE_FROM = 130
_FEWEST_DIFF_ROWS = 3


class Destination(Enum):
    FILES = auto()
    COMMIT = auto()
    BRANCH = auto()


_DESTINATIONS = {"c": Destination.COMMIT, "b": Destination.BRANCH}


class _Files(FileList):
    HEADINGS: ClassVar[Mapping[Group, str]] = {FLAGGED: "Flagged: read before you tick", SKIPPED: "Skipped"}

    def __init__(self, choices: Choices) -> None:
        super().__init__()
        self._choices = choices

    def box(self, file: ChangedFile, ticked: Set[str], styles: Styles) -> Strip:
        if file.key not in ticked:
            return span("[ ] ", styles.text)
        return span("[~] " if self._choices.is_partly(file.key) else "[x] ", styles.good + styles.bold)

    def counts(self, file: ChangedFile, styles: Styles) -> list[Segment]:
        return signed_counts(*self._choices.counts(file.key), styles)

    def warns_of(self, file: ChangedFile) -> bool:
        return file.group is not Group.EDIT


class ApplyScreen(ChangesScreen[Destination]):
    """The ticks are left in `choices`. Only `Destination.FILES` needs the allow key: the others ask again."""

    def __init__(self, choices: Choices, project: str, check: CheckResult, allow_key: str, message: str = "") -> None:
        """`check` is what is known of the copy as it stands."""
        super().__init__(line_cursor=False, files=_Files(choices))
        self.allow_key = allow_key
        self.too_small = TooSmall(WAY_BACK)
        self.message = message
        self._choices = choices
        self._project = project
        self._check = check
        self.show_files(choices.rows)

    def compose(self) -> ComposeResult:
        yield from super().compose()
        yield self.too_small

    def room_needed(self) -> Mapping[Widget, Size]:
        top, bottom = self._top_bar, self._bottom_bar
        return {top: top.needed, self.view: Size(NARROWEST, _FEWEST_DIFF_ROWS), bottom: bottom.needed}

    def complain(self, text: str) -> None:
        self._complaint = text
        self.redraw()

    def show_check(self, check: CheckResult) -> None:
        if (check.state, check.command) != (self._check.state, self._check.command):
            self._check = check
            self.redraw()

    @property
    def _file(self) -> ApplyFile | None:
        return self._choices.files.get(self.list.current.key) if self.list.current else None

    def take_key(self, event: Key) -> None:
        self._complaint = ""
        if event.key == self.allow_key:
            self._leave_for(Destination.FILES)
        elif event.key in _DESTINATIONS:
            self._leave_for(_DESTINATIONS[event.key])
        elif event.key == "enter":
            self._complaint = f"Enter never applies: {key_label(self.allow_key, short=False)} does"
        elif event.key in ("space", "h"):
            self._toggle(by_hunk=event.key == "h")
        elif event.key == "a":
            self._choices.toggle_all()
            self._show_ticks()
        elif event.key in _STEPS:
            self.choose(self.list.index + _STEPS[event.key])
        elif event.key in ("home", "end"):
            self.choose(0 if event.key == "home" else len(self.list.files))
        else:
            self.view.press(event)

    def _leave_for(self, destination: Destination) -> None:
        if self._choices.ticks:
            self.dismiss(destination)
        else:
            self._complaint = "Tick a file first"

    def _toggle(self, *, by_hunk: bool) -> None:
        if (file := self._file) is None:
            self._complaint = "What is skipped cannot be ticked"
        elif not (by_hunk and file.is_divisible):
            self._choices.toggle_file(file)
        elif self.view.hunk:
            self._choices.toggle_hunk(file, self.view.hunk[1])
        self._show_ticks()

    def show_diff(self, *, from_top: bool) -> None:
        if self._file:
            super().show_diff(from_top=from_top)
        else:
            self.view.show([])
        self._show_ticks()

    def _show_ticks(self) -> None:
        file, ticks = self._file, self._choices.ticks
        self.ticked = ticks.keys()
        self.view.set_ticks({(0, hunk) for hunk in ticks.get(file.path, ())} if file and file.is_divisible else None)

    def _preface(self, width: int, styles: Styles) -> list[Strip]:
        row, file = self.list.current, self._file
        if row and not file:
            return prose(f"{file_name(row.diff.path)} is skipped: {row.problem}.", width, styles.warning)
        return prose(f"Flagged: {file.flag}.", width, styles.warning + styles.bold) if file and file.flag else []

    def columns_for_list(self, width: int) -> int:
        return min(60, width // 3) if width >= _LIST_BESIDE_FROM else 0

    def rows_for_list(self, room: int) -> int:
        return room * 2 // 5

    def heading(self) -> tuple[Strip, Strip]:
        styles, choices = self.theme_styles, self._choices
        totals = Strip(signed_counts(*choices.totals, styles))
        title = [span("Apply", styles.strong), span(f"  to {one_line(self._project)}", styles.text), totals]
        corner = [span(f"{len(choices.ticks):,} of {count(len(choices.files), 'file')} ticked", styles.muted)]
        for number, word in ((len(choices.flagged), "flagged"), (len(choices.plan.skipped), "skipped")):
            corner += [span(f" · {number:,} {word}", styles.warning)] * bool(number)
        return Strip.join(title), Strip.join(corner)

    def subheading(self, width: int) -> list[Strip]:
        styles, check = self.theme_styles, self._check
        if check.state is CheckState.NO_COMMAND:
            return [fit(span("No check is set, so nothing is tested first. /check sets one.", styles.muted), width)]
        verdict, style = {
            CheckState.PASSED: ("✓ Check passed in the copy", styles.good),
            CheckState.FAILED: ("✗ Check failed in the copy", styles.bad),
            CheckState.RUNNING: ("● Check running in the copy", styles.accent),
        }.get(check.state, ("○ Not checked as it stands", styles.warning))
        promise = span(" · the merged result must pass: ", styles.muted)
        return [fit(Strip.join([span(verdict, style), promise, span(one_line(check.command), styles.text)]), width)]

    def hints(self) -> list[Hint]:
        allow = (key_label(self.allow_key), f"Apply {count(len(self._choices.ticks), 'file')}")
        ways = [allow, ("c", "Apply and commit"), ("b", "Branch or PR"), ("Esc", "Close")]
        ticking = [("Space", "Tick file"), ("h", "Tick hunk"), ("a", "All"), ("↑↓", "File"), ("n/p", "Hunk")]
        return [*ways, *ticking, ("PgDn", "Scroll")]

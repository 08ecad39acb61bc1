"""Shows what an undo or a redo will change, before it does."""

from textual.events import Key
from textual.strip import Strip

from signoff.core.review import Group, UndoPlan
from signoff.core.text import count, one_line
from signoff_widgets.dialogs.confirm import EnterGuard
from signoff_widgets.drawing.frame import Hint
from signoff_widgets.drawing.strips import span
from signoff_widgets.review.changes import ChangesScreen

_STEPS = {"up": -1, "k": -1, "left_square_bracket": -1, "down": 1, "j": 1, "right_square_bracket": 1}


class UndoPreview(ChangesScreen[frozenset[str]]):
    """Dismissed with the keys of the ticked files, which may be none."""

    ticked: frozenset[str]

    def __init__(self, plan: UndoPlan) -> None:
        super().__init__(line_cursor=False)
        self._plan = plan
        self._enter = EnterGuard()
        self._verb = "Redo" if plan.is_redo else "Undo"
        self.ticked = plan.ticked
        self._by_commands = self._tickable(Group.COMMAND)
        self.empty_text = "No file would change. Enter goes past this step."
        self.show_files(plan.files)

    def on_mount(self) -> None:
        self._enter.show()

    def take_key(self, event: Key) -> None:
        self.message = ""
        if event.key == "enter" and not self._enter.counts(event):
            self.message = "Too soon: look it over, then press Enter again."
        elif event.key == "enter":
            self.dismiss(self.ticked)
        elif event.key == "space":
            self._toggle()
        elif event.key == "c":
            self._toggle_all(self._by_commands)
        elif event.key == "a" and (chosen := self.list.current):
            self._toggle_all(self._tickable(chosen.group))
        elif event.key in _STEPS:
            self.choose(self.list.index + _STEPS[event.key])
        elif event.key in ("home", "end"):
            self.choose(0 if event.key == "home" else len(self.list.files))
        else:
            self.view.press(event)

    def _toggle(self) -> None:
        if (file := self.list.current) is None:
            return
        if file.problem:
            self.message = f"This file cannot be ticked: {file.problem}."
            return
        # A file's two rows are two ways to take it back.
        twins = {other.key for other in self.list.files if other.diff.path == file.diff.path} - {file.key}
        self.ticked = (self.ticked - twins) ^ {file.key}

    def _tickable(self, group: Group) -> set[str]:
        return {file.key for file in self._plan.files if file.group is group and not file.problem}

    def _toggle_all(self, keys: set[str]) -> None:
        if self.ticked & keys:
            self.ticked -= keys
        else:
            paths = {file.diff.path for file in self.list.files if file.key in keys}
            twins = {file.key for file in self.list.files if file.diff.path in paths}
            self.ticked = (self.ticked - twins) | keys

    def heading(self) -> tuple[Strip, Strip]:
        styles, files = self.theme_styles, self.list.files
        prompt = f"  {one_line(self._plan.prompt[:500])}" if self._plan.prompt else ""
        corner = [span(f"{len(self.ticked):,} of {len(files):,} ticked", styles.muted)]
        if stuck := sum(bool(file.problem) for file in files):
            corner.append(span(f" · {stuck:,} untouched", styles.warning))
        return Strip.join([span(self._verb, styles.strong), span(prompt, styles.text)]), Strip.join(corner)

    def hints(self) -> list[Hint]:
        confirm = f"{self._verb} {count(len(self.ticked), 'file')}" if self.ticked else "Skip, changing nothing"
        moves = [("Space", "Tick"), ("↑↓", "File"), ("PgDn", "Scroll")] if self.list.files else []
        if (chosen := self.list.current) and not chosen.group.is_ticked:
            moves.insert(1, ("a", f"{'Untick' if self.ticked & self._tickable(chosen.group) else 'Tick'} this group"))
        elif self._by_commands:
            moves.insert(1, ("c", f"{'Untick' if self.ticked & self._by_commands else 'Tick'} commands' changes"))
        return [("Enter", confirm), *moves, ("Esc", "Cancel")]

"""The review of a turn, a session or a branch: read the diffs, revert what is wrong, comment on the rest."""

from collections import deque
from collections.abc import Awaitable, Callable

from textual.events import Key
from textual.strip import Strip

from signoff.core.failure import SignoffError
from signoff.core.review import ChangedFile, Group, Review, Scope
from signoff.core.text import count, one_line, reveal
from signoff.core.tools import ChangeKind
from signoff_widgets.dialogs.ask_text import AskText
from signoff_widgets.dialogs.confirm import Confirm
from signoff_widgets.dialogs.dialog import Modal
from signoff_widgets.diff.headings import line_counts
from signoff_widgets.diff.lines import DiffAnchor
from signoff_widgets.drawing.frame import Hint
from signoff_widgets.drawing.strips import span
from signoff_widgets.review.comments import Comments, commented_spot
from signoff_widgets.review.findings import FindingSource
from signoff_widgets.review.findings_screen import FindingsScreen

_FILE_STEPS = {"right_square_bracket": 1, "tab": 1, "right": 1, "left_square_bracket": -1, "shift+tab": -1, "left": -1}
_KEYS_HELD = 1000
_NO_CHANGES = {
    Scope.TURN: "The last turn has no changes.",
    Scope.SESSION: "This session has no changes.",
    Scope.UNCOMMITTED: "Everything is committed.",
    Scope.BRANCH: "Nothing has changed since the last commit in common.",
}


class ReviewScreen(FindingsScreen):
    """Dismissed with the comments and the picked findings as the text of a prompt."""

    def __init__(
        self,
        load: Callable[[Scope, str], Awaitable[Review]],
        revert: Callable[[Review, int, int | None], Awaitable[object]],
        edit: Callable[[str, int], Awaitable[object]],
        scope: Scope = Scope.TURN,
        ref: str = "",
        findings: FindingSource | None = None,
    ) -> None:
        """`edit` gets a path relative to the project, and a line counted from 1."""
        super().__init__(findings)
        self.starts_at_findings = False
        self._load, self._revert, self._edit = load, revert, edit
        self._review = Review(scope, ref=ref)
        self._ref = ref
        self._comments = Comments()
        self.on_comments: Callable[[str], None] = lambda prompt: None
        """Gets the comments so far, a half-typed one included."""
        self._totals = span("")
        self._is_busy = True
        self._is_changing = False
        self._held: deque[Key] = deque()
        self.empty_text = "Reading the changes…"

    def on_mount(self) -> None:
        self._refresh_after(None)

    def press(self, event: Key) -> None:
        """Keys wait for the diff that they are meant for. Esc waits only for a change to a file."""
        if self._is_changing or (self._is_busy and event.key not in ("escape", "ctrl+c")):
            self._held.extend([event] * (len(self._held) < _KEYS_HELD))
            self.redraw()
        else:
            super().press(event)

    def take_key(self, event: Key) -> None:
        self.message = ""
        file, scope = self.file, self._review.scope
        if self.take_finding_key(event.key):
            return
        if event.key == "w":
            self._switch(Scope.SESSION if scope is Scope.TURN else Scope.TURN)
        elif event.key == "u":
            self._switch(Scope.UNCOMMITTED)
        elif event.key == "b" and scope is Scope.BRANCH:
            self._ask_for_branch()
        elif event.key == "b":
            self._switch(Scope.BRANCH)
        elif event.key == "q":
            self.cancel()
        elif event.key == "ctrl+s" and (self._comments or self.findings.picked):
            self.dismiss(self._prompt())
        elif event.key == "ctrl+s" and self.findings:
            self.message = "No finding is picked: Space picks one, and a all of them."
        elif not self.list.files:
            return
        elif event.key in _FILE_STEPS:
            self.choose(self.list.index + _FILE_STEPS[event.key])
        elif event.key in ("n", "p"):
            self._step_hunk(1 if event.key == "n" else -1)
        elif file is None:
            self.view.press(event)
        elif event.key in ("r", "R"):
            self._ask_to_revert(file, self.view.hunk[1] if event.key == "r" and self.view.hunk else None)
        elif event.key == "e":
            self._open_in_editor(file)
        elif event.key in ("c", "enter"):
            self._comment(file)
        else:
            self.view.press(event)

    def cancel(self) -> None:
        if not self._comments:
            self.dismiss(None)
            return

        def answered(choice: str | None) -> None:
            if choice:
                self.dismiss(self._prompt() if choice == "y" else None)

        text = f"You wrote {count(len(self._comments), 'comment')}."
        choices = {"y": "Use as the next prompt", "d": "Discard"}
        self.app.push_screen(Confirm("Leave the review", text, choices, by_enter=False), answered)

    def own_comments(self, file: ChangedFile) -> dict[DiffAnchor, str]:
        return self._comments.on(file.diff)

    def _prompt(self) -> str:
        return "\n\n".join(filter(None, (self._comments.as_prompt(), self.findings.as_prompt())))

    def _switch(self, scope: Scope) -> None:
        self._review = Review(scope, ref=self._ref if scope is Scope.BRANCH else "")
        self._refresh_after(None)

    def _ask_for_branch(self) -> None:
        def answered(name: str | None) -> None:
            if name is not None:
                self._ref = name.strip()
                self._switch(Scope.BRANCH)

        text = "A branch, tag or commit. Leave it empty for the main branch."
        self.app.push_screen(AskText("Compare with", text), answered)

    def _step_hunk(self, direction: int) -> None:
        before, files = self.view.hunk, self.list.files
        self.view.step_hunk(direction)
        if self.view.hunk == before and 0 <= (index := self.list.index + direction) < len(files):
            self.choose(index)
            if direction < 0 and files[index].diff.hunks:
                self.view.go_to(DiffAnchor(0, len(files[index].diff.hunks) - 1))

    def _ask_to_revert(self, file: ChangedFile, hunk: int | None) -> None:
        if self._review.scope.is_from_git:
            self.message = "Only the changes of this session can be reverted: w shows them."
            return
        if file.problem:
            self.message = f"This file cannot be reverted: {file.problem}."
            return
        review, index, name = self._review, self.list.index, reveal(file.diff.path)
        if file.diff.kind is ChangeKind.CREATE:
            question = f"Delete {name}?"
        elif hunk is None:
            question = f"Revert all the changes shown for {name}?"
        else:
            self.view.go_to(DiffAnchor(0, hunk))
            question = f"Revert hunk {hunk + 1} of {len(file.diff.hunks)} in {name}?"
        doubt = "" if file.ours else " Someone else may have made this change."
        if file.group is Group.HELD:
            doubt = " It may hold the only copy of something."

        def answered(choice: str | None) -> None:
            if choice:
                self._refresh_after(lambda: self._revert(review, index, hunk))

        text = f"{question}{doubt}\n/redo brings it back."
        self.app.push_screen(Confirm("Revert", text, {"y": "Revert"}, by_enter=False), answered)

    def _open_in_editor(self, file: ChangedFile) -> None:
        if file.diff.kind is ChangeKind.DELETE:
            self.message = "This file was deleted."
        else:
            line = max(1, self.view.place.number if self.view.place else 1)
            self._refresh_after(lambda: self._edit(file.diff.path, line))

    def _comment(self, file: ChangedFile) -> None:
        if self.view.place is None:
            return
        spot = commented_spot(file.diff, self.view.place)
        self.view.go_to(spot)

        def answered(text: str | None) -> None:
            if text is not None:
                self._comments.put(file.diff, spot, text)
                self.show_diff(from_top=False)
            self.on_comments(self._comments.as_prompt())

        place = self.view.place
        title = f"Comment on {file.diff.path}" + f":{place.number}" * (spot.line is not None)
        dialog = AskText(title, place.text.strip()[:200], self._comments.on(file.diff).get(spot, ""))
        preview = self._comments.preview(file.diff, spot)
        dialog.on_change = lambda text: self.on_comments(preview(text))
        self.app.push_screen(dialog, answered)

    def _refresh_after(self, change: Callable[[], Awaitable[object]] | None) -> None:
        self._is_busy, self._is_changing = True, change is not None
        self.run_worker(self._work(change))

    async def _work(self, change: Callable[[], Awaitable[object]] | None) -> None:
        try:
            if change:
                await change()
        except SignoffError as error:
            self.message = str(error.failure)
        self._is_changing = False
        scope, ref = self._review.scope, self._review.ref
        try:
            self._review = await self._load(scope, ref)
            self.empty_text = _NO_CHANGES[scope]
        except SignoffError as error:
            self._review, self.empty_text = Review(scope, ref=ref), str(error.failure)
        await self.findings.load()
        self._totals = Strip(line_counts([file.diff for file in self._review.files if file.ours], self.theme_styles))
        self._is_busy = False
        self.show_files(self._review.files)
        if self.starts_at_findings:
            self.starts_at_findings = False
            self.go_to_findings()
        if self.findings and not self._review.files:
            self.message = self.message or self.empty_text
        self.redraw()
        while self._held and not self._is_busy and self in self.app.screen_stack:
            if isinstance(top := self.app.screen, Modal):
                top.press(self._held.popleft())
            else:
                self._held.clear()

    def heading(self) -> tuple[Strip, Strip]:
        styles, files = self.theme_styles, self.changed_files
        scope = "  " + (f"against {one_line(self._review.ref)}" if self._review.ref else self._review.scope)
        parts = [count(len(self._comments), "comment")] * bool(self._comments)
        parts += [f"{len(self.findings.picked):,} of {len(self.findings):,} picked"] * bool(self.findings)
        parts += [f"file {self.list.index + 1:,} of {len(files):,}"] * bool(self.file)
        if self._is_busy:
            parts = ["working…", *[f"{count(len(self._held), 'key')} waiting"] * bool(self._held)]
        corner = " · ".join(parts)
        return Strip.join([span("Review", styles.strong), span(scope, styles.text), self._totals]), span(
            corner, styles.muted
        )

    def hints(self) -> list[Hint]:
        going = len(self._comments) + len(self.findings.picked)
        hints = [("^S", f"Send {count(going, 'comment')}")] * bool(going) + self.finding_hints()
        scope = self._review.scope
        if self.list.files and not self.file:
            hints.append(("←→", "File"))
        elif self.list.files:
            reverts = [("r/R", "Revert hunk/file")] * (not scope.is_from_git)
            hints += [("c", "Comment"), *reverts, ("e", "Edit"), ("n/p", "Hunk"), ("←→", "File")]
            hints.append(("s", "Unified" if self.view.side_by_side else "Split"))
        hints.append(("w", "Whole session" if scope is Scope.TURN else "Last turn"))
        hints += [("u", "Uncommitted")] * (scope is not Scope.UNCOMMITTED)
        return [*hints, ("b", "Other branch" if scope is Scope.BRANCH else "Branch"), ("Esc", "Close")]

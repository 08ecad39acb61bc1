"""Shows what a rewind, or taking one back, will do to the files and the conversation, before it does."""

from textual.events import Key
from textual.strip import Strip

from signoff.core.review import RewindPlan, RewindScope
from signoff.core.text import count
from signoff_widgets.drawing.frame import Hint
from signoff_widgets.drawing.prose import prose
from signoff_widgets.drawing.strips import span
from signoff_widgets.review.undo import UndoPreview

_WARNING_LINES = 3


class RewindPreview(UndoPreview):
    """Dismissed with the keys of the ticked files. `scope` is then what the user chose to take back."""

    def __init__(self, plan: RewindPlan) -> None:
        super().__init__(plan.files.plan)
        self._rewind = plan
        self._verb = "Take back the rewind to" if plan.files.plan.is_redo else "Rewind to before"
        self._scopes = (
            list(RewindScope) if plan.files.plan.files and not plan.files.plan.is_redo else [RewindScope.BOTH]
        )
        self.scope = RewindScope.BOTH
        self.empty_text = "No file would change."

    def take_key(self, event: Key) -> None:
        if event.key in ("tab", "shift+tab"):
            step = 1 if event.key == "tab" else -1
            self.scope = self._scopes[(self._scopes.index(self.scope) + step) % len(self._scopes)]
            self.message = ""
            self.show_files(() if self.scope is RewindScope.CONVERSATION else self._plan.files)
        elif self.scope is not RewindScope.CONVERSATION or event.key == "enter":
            super().take_key(event)

    def heading(self) -> tuple[Strip, Strip]:
        title, corner = super().heading()
        return title, corner if self.list.files else span("")

    def subheading(self, width: int) -> list[Strip]:
        styles = self.theme_styles
        choices = [
            span(
                f"{'●' if scope is self.scope else '○'} {scope.value}   ",
                styles.key if scope is self.scope else styles.muted,
            )
            for scope in self._scopes
        ]
        effect = (
            "The conversation stays, and the agent is told." if self.scope is RewindScope.FILES else self._rewind.effect
        )
        warning = self._rewind.warning if self.scope is not RewindScope.CONVERSATION else ""
        return [
            *([Strip.join(choices)] if len(choices) > 1 else []),
            *prose(effect, width, styles.text),
            *(prose(warning, width, styles.warning)[:_WARNING_LINES] if warning else []),
        ]

    def hints(self) -> list[Hint]:
        parts = [count(len(self.ticked), "file")] if self.list.files else []
        parts += ["the conversation"] if self.scope is not RewindScope.FILES else []
        switch = [("Tab", "What goes back")] if len(self._scopes) > 1 else []
        others = super().hints()[1:] if self.list.files else [("Esc", "Cancel")]
        return [("Enter", f"Restore {' and '.join(parts)}"), *switch, *others]

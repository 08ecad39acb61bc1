"""Shows the rule that "always" would save, before it is saved. Enter does nothing here, so typing cannot grant."""

from collections.abc import Sequence

from textual.events import Key
from textual.strip import Strip

from signoff.core.text import reveal
from signoff.core.value import Value
from signoff_widgets.dialogs.allowing import AllowingDialog
from signoff_widgets.drawing.frame import Hint
from signoff_widgets.drawing.prose import hanging, prose
from signoff_widgets.drawing.strips import span
from signoff_widgets.drawing.window import Window
from signoff_widgets.keys import key_label, typed_text


class Granted(Value):
    rules: tuple[str, ...]
    for_project: bool


class AlwaysDialog(AllowingDialog[Granted | str]):
    """Dismissed with the grant, or with a typed character that shows the `a` to have been the start of a word."""

    WIDTH = 84

    def __init__(self, offers: Sequence[tuple[tuple[str, ...], str]], allow_key: str) -> None:
        """Each offer is its rules and what they mean, the narrowest first."""
        super().__init__("Always allow", allow_key)
        self._offers = offers
        self._index = 0
        self._for_project = False
        self._window = Window()
        self._follow = True

    def take_key(self, event: Key) -> None:
        self._follow = event.key in ("up", "down")
        if event.key == self.allow_key:
            self.dismiss(Granted(self._offers[self._index][0], self._for_project))
        elif self._follow:
            self._index = max(0, min(len(self._offers) - 1, self._index + (1 if event.key == "down" else -1)))
        elif event.key in ("left", "right", "tab"):
            self._for_project = not self._for_project
        elif text := typed_text(event):
            self.dismiss(text)
        elif (distance := self._window.distance(event.key)) is not None:
            self._window.scroll(distance)

    def hints(self) -> list[Hint]:
        choose = [("↑↓", "Rule")] * (len(self._offers) > 1)
        return [(key_label(self.allow_key), "Save and allow"), *choose, ("←→", "Scope"), ("Esc", "Back")]

    def corner(self) -> str:
        return f"PgUp PgDn {self._window.position}" if self._window.overflows else ""

    def draw(self, width: int, height: int) -> list[Strip]:
        styles, blank = self.theme_styles, span("")
        lines: list[Strip] = []
        chosen = (0, 0)
        for index, (rules, meaning) in enumerate(self._offers):
            here = index == self._index
            shown = (reveal(rule).replace("\n", "\\n") for rule in rules)
            body = [line for rule in shown for line in prose(rule, width - 4, styles.strong if here else styles.text)]
            body += prose(meaning, width - 4, styles.muted)
            if here:
                chosen = len(lines), len(lines) + len(body) - 1
            lines += [*hanging(span("(•) " if here else "( ) ", styles.key if here else styles.muted), body), blank]
        scopes = [
            span(f"({'•' if here else ' '}) {name}   ", styles.key if here else styles.muted)
            for name, here in (("this session", not self._for_project), ("this project", self._for_project))
        ]
        together = Strip.join(scopes)
        scope = hanging(span("For ", styles.text), [together] if together.cell_length + 4 <= width else scopes)
        self._window.resize(len(lines), max(1, height - 2 - len(scope)))
        if self._follow:
            self._window.reveal(*chosen)
        return [blank, *(lines[row] for row in self._window.rows), *scope, blank]

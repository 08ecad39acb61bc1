"""Shows the rule that "always" would save, before it is saved. Enter does nothing here, so typing cannot grant."""

from collections.abc import Callable, Sequence

from textual.events import Key
from textual.strip import Strip

from signoff.core.text import reveal
from signoff.core.value import Value
from signoff_widgets.dialogs.allowing import AllowingDialog
from signoff_widgets.drawing.exact import sentences
from signoff_widgets.drawing.field import Field
from signoff_widgets.drawing.frame import Hint
from signoff_widgets.drawing.prose import hanging, prose
from signoff_widgets.drawing.strips import span
from signoff_widgets.drawing.window import Window
from signoff_widgets.keys import key_label, typed_text

_LONGEST_PASTE = 1000


class Granted(Value):
    rules: tuple[str, ...]
    for_project: bool


class AlwaysDialog(AllowingDialog[Granted | str]):
    """Dismissed with the grant, or with a typed character that shows the `a` to have been the start of a word."""

    WIDTH = 84

    def __init__(
        self, offers: Sequence[tuple[tuple[str, ...], str]], problem: Callable[[Sequence[str]], str], allow_key: str
    ) -> None:
        """Each offer is its rules and what they mean, the narrowest first. `problem` judges edited rules."""
        super().__init__("Always allow", allow_key)
        self._offers = offers
        self._problem_of = problem
        self._index = 0
        self._fields: list[Field] = []
        """One for each rule of the chosen offer, while those are edited."""
        self._field_index = 0
        self._problem = ""
        self._for_project = False
        self._window = Window()
        self._follow = True

    @property
    def subject(self) -> object:
        return tuple(field.text for field in self._fields)

    @property
    def _rules(self) -> tuple[str, ...]:
        typed = tuple(dict.fromkeys(text for field in self._fields if (text := field.text.strip())))
        return typed if self._fields else self._offers[self._index][0]

    def press(self, event: Key) -> None:
        if self._fields and event.key == "escape":
            self._fields, self._problem = [], ""
            self.complain("")
        else:
            super().press(event)

    def take_key(self, event: Key) -> None:
        self._follow = event.key not in ("pageup", "pagedown") if self._fields else event.key in ("up", "down", "e")
        step = {"up": -1, "down": 1}.get(event.key)
        if event.key == self.allow_key and self._problem:
            self.complain("Nothing was saved: correct the rule first")
        elif event.key == self.allow_key:
            self.dismiss(Granted(self._rules, self._for_project))
        elif step and self._fields:
            self._field_index = max(0, min(len(self._fields) - 1, self._field_index + step))
        elif step:
            self._index = max(0, min(len(self._offers) - 1, self._index + step))
        elif self._fields and event.key != "tab" and self._fields[self._field_index].press(event):
            self._problem = self._problem_of(self._rules)
        elif event.key in ("left", "right", "tab"):
            self._for_project = not self._for_project
        elif typed_text(event) == "e":
            self._edit()
        elif text := typed_text(event):
            self.dismiss(text)
        elif (distance := self._window.distance(event.key)) is not None:
            self._window.scroll(distance)

    def paste(self, text: str) -> None:
        if self._fields:
            self._fields[self._field_index].insert(" ".join(text[:_LONGEST_PASTE].strip("\r\n").splitlines()))
            self._problem = self._problem_of(self._rules)
            self.redraw()

    def _edit(self) -> None:
        self._fields, self._field_index = list(map(Field, self._rules)), 0
        for field in self._fields:
            if field.text.endswith(")"):
                field.press(Key("left", None))

    def hints(self) -> list[Hint]:
        save = (key_label(self.allow_key), "Save and allow")
        choose = [("↑↓", "Rule")] * (len(self._fields or self._offers) > 1)
        if self._fields:
            return [save, *choose, ("Tab", "Scope"), ("Esc", "Back")]
        return [save, *choose, ("←→", "Scope"), ("e", "Edit"), ("Esc", "Back")]

    def corner(self) -> str:
        return f"PgUp PgDn {self._window.position}" if self._window.overflows else ""

    def draw(self, width: int, height: int) -> list[Strip]:
        styles, blank = self.theme_styles, span("")
        lines, chosen = self._field_lines(width) if self._fields else self._offer_lines(width)
        scopes = [
            span(f"({'•' if here else ' '}) {name}   ", styles.key if here else styles.muted)
            for name, here in (("this session", not self._for_project), ("this project", self._for_project))
        ]
        together = Strip.join(scopes)
        scope = hanging(span("For ", styles.text), [together] if together.cell_length + 4 <= width else scopes)
        foot = [*self._verdict(width), blank, *scope] if self._fields else scope
        self._window.resize(len(lines), max(1, height - 2 - len(foot)))
        if self._follow:
            self._window.reveal(*chosen)
        return [blank, *(lines[row] for row in self._window.rows), *foot, blank]

    def _offer_lines(self, width: int) -> tuple[list[Strip], tuple[int, int]]:
        """With the first and the last row of the chosen offer."""
        styles = self.theme_styles
        lines: list[Strip] = []
        chosen = (0, 0)
        for index, (rules, meaning) in enumerate(self._offers):
            here = index == self._index
            shown = (reveal(rule).replace("\n", "\\n") for rule in rules)
            body = [line for rule in shown for line in prose(rule, width - 4, styles.strong if here else styles.text)]
            body += prose(meaning, width - 4, styles.muted)
            if here:
                chosen = len(lines), len(lines) + len(body) - 1
            lines += [*hanging(span("(•) " if here else "( ) ", styles.key if here else styles.muted), body), span("")]
        return lines, chosen

    def _field_lines(self, width: int) -> tuple[list[Strip], tuple[int, int]]:
        """A field shows only the part around its cursor, so a long rule is also written out under it."""
        styles = self.theme_styles
        lines: list[Strip] = []
        chosen = (0, 0)
        for index, field in enumerate(self._fields):
            here = index == self._field_index
            line = field.draw(width - 2, styles, active=here)
            body = [line, *sentences(field.text, styles.muted, width - 2, styles) * (line.cell_length >= width - 3)]
            if here:
                chosen = len(lines), len(lines) + len(body) - 1
            lines += hanging(span("› " if here else "  ", styles.key), body)
        return lines, chosen

    def _verdict(self, width: int) -> list[Strip]:
        styles = self.theme_styles
        sign, style = ("✗ ", styles.bad) if self._problem else ("✓ ", styles.good)
        return sentences(self._problem[:200] or "Covers this request.", style, width, styles, span(sign, style))

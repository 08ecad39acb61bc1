"""The agent's questions, and what the user has ticked or typed so far. No key here sends anything."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rich.segment import Segment
from textual.events import Key
from textual.strip import Strip

from signoff.core.choices import OwnWords
from signoff.core.requests import Question
from signoff.core.text import one_line
from signoff_widgets.drawing.exact import labelled, sentences
from signoff_widgets.drawing.field import Field
from signoff_widgets.drawing.strips import fit, span
from signoff_widgets.drawing.styles import Styles

_INDENT = 6


@dataclass(slots=True)
class _Draft:
    question: Question
    cursor: int = 0
    """One past the last choice is "Other…"."""
    ticked: set[int] = field(default_factory=set)
    other: Field = field(default_factory=lambda: Field(placeholder="Type your answer"))

    @property
    def rows(self) -> int:
        return len(self.question.choices) + self.question.takes_own_words

    @property
    def on_other(self) -> bool:
        return self.cursor == len(self.question.choices)

    @property
    def other_counts(self) -> bool:
        """Where only one answer is wanted, a tick overrides the typed text without erasing it."""
        return bool(self.other.text.strip()) and (self.question.multiple or not self.ticked)

    @property
    def answer(self) -> tuple[str, ...]:
        labels = [self.question.choices[index].label for index in sorted(self.ticked)]
        return (*labels, *[OwnWords(self.other.text.strip())] * self.other_counts)


class QuestionForm:
    def __init__(self, questions: Sequence[Question]) -> None:
        self._drafts = [_Draft(question) for question in questions or [Question("")]]
        self._asked = len(questions)
        self.index = 0
        self.typing = False
        self._choice_rows: dict[object, list[Strip]] = {}

    @property
    def _draft(self) -> _Draft:
        return self._drafts[self.index]

    @property
    def has_several(self) -> bool:
        return self._asked > 1

    @property
    def is_last(self) -> bool:
        """Every other question is answered."""
        return all(draft.answer for draft in self._drafts if draft is not self._draft)

    def answers(self) -> tuple[tuple[str, ...], ...] | None:
        answers = tuple(draft.answer for draft in self._drafts[: self._asked])
        return answers if all(answers) else None

    def advance(self) -> bool:
        if not self._draft.answer and not self._draft.on_other:
            self._draft.ticked.add(self._draft.cursor)
        if self._draft.answer:
            self.typing = False
            onwards = [*range(self.index, len(self._drafts)), *range(self.index)]
            self.index = next((index for index in onwards if not self._drafts[index].answer), self.index)
        return self.answers() is not None

    def press(self, event: Key) -> bool:
        draft = self._draft
        if self.typing and event.key in ("enter", "escape"):
            self.typing = False
        elif event.key in ("up", "down"):
            self.typing = False
            draft.cursor = max(0, min(draft.cursor + (1 if event.key == "down" else -1), draft.rows - 1))
        elif self.typing:
            return draft.other.press(event)
        elif event.key in ("left", "right"):
            self.index = max(0, min(self.index + (1 if event.key == "right" else -1), len(self._drafts) - 1))
        elif event.key == "space":
            self._tick(draft)
        else:
            return False
        return True

    @property
    def other(self) -> Field:
        return self._draft.other

    @property
    def typed(self) -> list[str]:
        return [draft.other.text for draft in self._drafts]

    def _tick(self, draft: _Draft) -> None:
        self.typing = draft.on_other
        if not draft.question.multiple:
            draft.ticked &= {draft.cursor}
        if not draft.on_other:
            draft.ticked ^= {draft.cursor}

    def title(self, styles: Styles) -> Strip:
        number = f" {self.index + 1}/{self._asked}" if self.has_several else ""
        header = one_line(self._draft.question.header)
        return span(f"Question{number}: {header}" if header else f"Question{number}", styles.strong)

    def draw(self, width: int, styles: Styles, *, focused: bool) -> tuple[list[Strip], range]:
        """The lines, and which of them the cursor is on."""
        draft, question = self._draft, self._draft.question
        lines = sentences(question.text, styles.text, width, styles)
        if question.multiple:
            lines += sentences("Tick all that apply.", styles.muted, width, styles)
        cursor = range(0)
        for index in range(draft.rows):
            rows = self._choice(index, width, styles)
            if index == draft.cursor:
                cursor = range(len(lines), len(lines) + len(rows))
                if focused and not self.typing:
                    rows = [fit(row, width).apply_style(styles.selected) for row in rows]
            lines += rows
        return lines, cursor

    def _choice(self, index: int, width: int, styles: Styles) -> list[Strip]:
        draft, choices = self._draft, self._draft.question.choices
        ticked = index in draft.ticked if index < len(choices) else draft.other_counts
        if (key := (self.index, index, ticked, index == draft.cursor, width, styles)) in self._choice_rows:
            return self._choice_rows[key]
        box = (("( ) ", "(•) "), ("[ ] ", "[x] "))[draft.question.multiple][ticked]
        pointer = span("› " if index == draft.cursor else "  ", styles.key)
        label = Strip.join([pointer, span(box, styles.good + styles.bold if ticked else styles.muted)])
        if index < len(choices):
            description = " ".join(choices[index].description.split())
            pieces = [Segment(choices[index].label, styles.strong), Segment(f"  {description}".rstrip(), styles.muted)]
            self._choice_rows[key] = labelled(label, pieces, width, styles)
            return self._choice_rows[key]
        if self.typing:
            return [Strip.join([label, draft.other.draw(width - _INDENT, styles)])]
        return sentences(draft.other.text or "Other…", styles.text, width, styles, label)

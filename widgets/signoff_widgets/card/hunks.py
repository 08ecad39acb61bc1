"""Picks the hunks of an edit to allow. Like a card, it is never confirmed by text or by Enter."""

from collections.abc import Mapping

from textual.app import ComposeResult
from textual.events import Key
from textual.geometry import Size
from textual.strip import Strip
from textual.widget import Widget

from signoff.core.cards import Card
from signoff.core.text import count
from signoff.core.value import Value
from signoff_widgets.card.screen import CardScreen
from signoff_widgets.dialogs.allowing import NARROWEST, WAY_BACK
from signoff_widgets.diff.lines import HunkId
from signoff_widgets.drawing.frame import Hint
from signoff_widgets.drawing.strips import span
from signoff_widgets.keys import key_label
from signoff_widgets.too_small import TooSmall

_STEPS = {"up": -1, "k": -1, "down": 1, "j": 1}


class PickedHunks(Value):
    hunks: frozenset[HunkId]
    """Never empty."""


class EditProposal(Value):
    """The user wants this file's proposed text in their editor."""

    file_index: int


class HunkPicker(CardScreen[PickedHunks | EditProposal]):
    def __init__(self, card: Card, allow_key: str = "ctrl+y") -> None:
        super().__init__(card)
        self.allow_key = allow_key
        self.too_small = TooSmall(WAY_BACK)
        diffs = self.view.diffs
        self._all = frozenset((file, hunk) for file, diff in enumerate(diffs) for hunk in range(len(diff.hunks)))
        self._ticked: frozenset[HunkId] = frozenset()
        self._complaint = ""
        self.view.set_ticks(self._ticked)

    def compose(self) -> ComposeResult:
        yield from super().compose()
        yield self.too_small

    def room_needed(self) -> Mapping[Widget, Size]:
        view = Size(max(NARROWEST, self.view.needed.width), self.view.needed.height)
        return {self._top_bar: self._top_bar.needed, self.view: view, self._bottom_bar: self._bottom_bar.needed}

    def complain(self, text: str) -> None:
        self._complaint = text
        self.redraw()

    def take_key(self, event: Key) -> None:
        view, self._complaint = self.view, ""
        if not self.is_laid_out:
            self._complaint = "Not drawn yet"
        elif event.key == self.allow_key and self._ticked:
            self.dismiss(PickedHunks(self._ticked))
        elif event.key in (self.allow_key, "enter"):
            self._complaint = f"Press {key_label(self.allow_key)} to allow" if self._ticked else "Tick a hunk first"
        elif event.key == "space":
            self._tick(self._ticked ^ {view.hunk} if view.hunk else self._ticked)
        elif event.key == "a":
            self._tick(frozenset() if self._ticked == self._all else self._all)
        elif event.key == "e" and view.place:
            self.dismiss(EditProposal(view.place.spot.file))
        elif event.key in _STEPS:
            self._step(_STEPS[event.key])
        else:
            view.press(event)

    def _tick(self, hunks: frozenset[HunkId]) -> None:
        self._ticked = hunks
        self.view.set_ticks(hunks)

    def _step(self, direction: int) -> None:
        """Through the rest of a long hunk first, so that the arrows skip no line."""
        before = self.view.hunk
        if not self.view.hunk_goes_on(direction):
            self.view.step_hunk(direction)
        if self.view.hunk == before:
            self.view.scroll_lines(direction)

    def hints(self) -> list[Hint]:
        allow = (key_label(self.allow_key), "Allow ticked")
        return [allow, ("Space", "Tick"), ("a", "All"), ("↑↓", "Hunk"), ("e", "Edit file"), ("Esc", "Back")]

    def corner(self) -> Strip:
        if self._complaint:
            return span(self._complaint, self.theme_styles.warning + self.theme_styles.bold)
        return span(f"{len(self._ticked):,} of {count(len(self._all), 'hunk')} ticked", self.theme_styles.text)

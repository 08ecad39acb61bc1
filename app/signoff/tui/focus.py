"""Who has the keyboard on the main screen. Textual's own focus is not used there."""

from enum import Enum, auto

from signoff.core.component import Component, field
from signoff.tui.redraw import Redraw
from signoff_widgets.card.view import CardView
from signoff_widgets.drawing.field import Field
from signoff_widgets.transcript.view import TranscriptView


class Focus(Enum):
    PROMPT = auto()
    CARD = auto()
    SHELL = auto()
    BROWSE = auto()
    SEARCH = auto()


class TabFocus(Component):
    _transcript: TranscriptView
    _card: CardView
    _redraw: Redraw
    on: Focus = Focus.PROMPT
    search: Field = field(default_factory=Field)

    def move(self, to: Focus) -> None:
        if self.on is Focus.BROWSE:
            self._transcript.end_browsing()
        elif self.on is Focus.SEARCH:
            self._transcript.end_search()
        self._card.close_reason()
        self.on = to
        self._redraw.now()

    def begin_search(self) -> None:
        self.search = Field(placeholder="text in this transcript")
        self.move(Focus.SEARCH)

    def leave_card(self) -> None:
        """Gives the prompt the keyboard if the card has it. The caller redraws."""
        if self.on is Focus.CARD:
            self.on = Focus.PROMPT

"""Moving about in the transcript."""

from signoff.tui.command import Group, command
from signoff.tui.focus import Focus, TabFocus
from signoff_widgets.card.view import CardView
from signoff_widgets.transcript.view import TranscriptView


@command("page_up", Group.READING, "Scroll an overflowing card, else the transcript, up", "pageup", in_palette=False)
def page_up(card: CardView, transcript: TranscriptView, focus: TabFocus) -> None:
    _scrolled(card, transcript, focus).page(-1)


@command("page_down", Group.READING, "Scroll it down", "pagedown", in_palette=False)
def page_down(card: CardView, transcript: TranscriptView, focus: TabFocus) -> None:
    _scrolled(card, transcript, focus).page(1)


def _scrolled(card: CardView, transcript: TranscriptView, focus: TabFocus) -> CardView | TranscriptView:
    return card if card.overflows and focus.on not in (Focus.BROWSE, Focus.SEARCH) else transcript


@command("browse", Group.READING, "Browse the transcript: fold and copy blocks", "ctrl+o")
def browse(transcript: TranscriptView, focus: TabFocus) -> None:
    if focus.on is Focus.BROWSE:
        focus.move(Focus.PROMPT)
    else:
        focus.move(Focus.BROWSE)
        transcript.begin_browsing()


@command(
    "unfold", Group.READING, "Unfold everything, or fold it again", "f3", "ctrl+x o", slash="/unfold", yields_keys=True
)
def unfold(transcript: TranscriptView) -> None:
    transcript.toggle_all()


@command("search", Group.READING, "Search the transcript", "ctrl+f")
def search(transcript: TranscriptView, focus: TabFocus) -> None:
    if focus.on is Focus.SEARCH:
        transcript.step_match(-1)
    else:
        focus.begin_search()

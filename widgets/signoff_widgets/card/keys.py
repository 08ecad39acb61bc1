"""The keys that a card names. They depend on where the keyboard is."""

from collections.abc import Mapping
from enum import Enum, auto

from signoff.core.cards import Card
from signoff.core.requests import is_network, is_plan
from signoff_widgets.card.questions import QuestionForm
from signoff_widgets.drawing.frame import Hint

DEFAULT_LABELS = {"allow": "^Y", "deny": "^N", "stop": "Esc", "shell": "^T", "always": "F4", "together": "^X b"}
BACK = ("Tab", "Back")


class CardKeys(Enum):
    """Who has the keyboard."""

    PROMPT = auto()
    FOCUSED = auto()
    SHELL = auto()


def permission_hints(card: Card, keys: CardKeys, labels: Mapping[str, str], together: int) -> list[Hint]:
    """`together` is how many requests can be read and allowed as one."""
    if is_plan(card.request):
        return _plan_hints(keys, labels)
    if is_network(card.request):
        return _network_hints(card, keys, labels)
    batch = [(labels["together"], f"Read all {together}")] if together > 1 and labels["together"] else []
    if keys is not CardKeys.FOCUSED:
        return _from_outside([(labels["allow"], "Allow"), (labels["deny"], "Deny"), *batch], "More", keys, labels)
    hints = [("y", "Allow"), ("n", "Deny"), ("r", "Reason"), *[("a", "Always")] * (not card.always_asks)]
    hints += [("d", "Diff" if card.diffs else "View"), *[("h", "Hunks")] * card.divisible]
    return [*hints, *batch, BACK, (labels["stop"], "Stop")]


def question_hints(form: QuestionForm, keys: CardKeys, labels: Mapping[str, str]) -> list[Hint]:
    answers = [(labels["allow"], "Send" if form.is_last else "Next"), (labels["deny"], "Dismiss")]
    if keys is not CardKeys.FOCUSED:
        return _from_outside(answers, "Choose", keys, labels)
    if form.typing:
        return [*answers, ("Enter", "Done typing")]
    moves = [("↑↓", "Move"), ("Space", "Tick"), *[("←→", "Question")] * form.has_several]
    return [*answers, *moves, BACK, (labels["stop"], "Stop")]


def _plan_hints(keys: CardKeys, labels: Mapping[str, str]) -> list[Hint]:
    if keys is not CardKeys.FOCUSED:
        answers = [(labels["allow"], "Go on in ask"), (labels["deny"], "Keep planning")]
        return _from_outside(answers, "then e: in edits", keys, labels)
    answers = [("y", "Go on in ask"), ("e", "Go on in edits"), ("n", "Keep planning"), ("r", "Say what to change")]
    return [*answers, ("d", "View"), BACK, (labels["stop"], "Stop")]


def _network_hints(card: Card, keys: CardKeys, labels: Mapping[str, str]) -> list[Hint]:
    if keys is not CardKeys.FOCUSED:
        answers = [(labels["allow"], "Allow once"), (labels["deny"], "Deny")]
        return _from_outside(answers, "More" if card.always_asks else "then a: for this session", keys, labels)
    lasting = [("a", "For this session or project")] * (not card.always_asks)
    return [("y", "Allow once"), *lasting, ("n", "Deny"), BACK, (labels["stop"], "Stop")]


def _from_outside(answers: list[Hint], more: str, keys: CardKeys, labels: Mapping[str, str]) -> list[Hint]:
    if keys is CardKeys.SHELL:
        return [("", f"Press {labels['shell'].replace('^', 'Ctrl+')} first"), *answers]
    return [*answers, ("Tab", more), (labels["stop"], "Stop")]

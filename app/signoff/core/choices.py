"""Keeps an answer to a question unambiguous, although it travels as text."""

from collections import Counter
from collections.abc import Container, Sequence

from signoff.core.requests import Choice
from signoff.core.value import replace


class OwnWords(str):
    """An answer that the user typed. It never stands for a choice, even one with the same label."""

    __slots__ = ()


def distinct(choices: Sequence[Choice], values: Sequence[str] = ()) -> tuple[Choice, ...]:
    """The choices in their order, each with a label of its own.

    A shared label gets what tells its choices apart: their values, or else their descriptions, or else their places.
    """
    labels = [choice.label for choice in choices]
    for details in (values, [choice.description for choice in choices]):
        uses, pairs = Counter(labels), Counter(zip(labels, details, strict=False))
        for index, (label, detail) in enumerate(zip(labels, details, strict=False)):
            if pairs[label, detail] < uses[label] and detail not in ("", label):
                labels[index] = f"{label} ({detail})"
    while len(uses := Counter(labels)) < len(labels):
        labels = [f"{label} ({place})" if uses[label] > 1 else label for place, label in enumerate(labels, 1)]
    return tuple(replace(choice, label=label) for choice, label in zip(choices, labels, strict=True))


def is_picked(answer: str, labels: Container[str]) -> bool:
    return answer in labels and not isinstance(answer, OwnWords)


def yes_or_no(answer: str) -> bool:
    """Raises `ValueError` for any other words, which must not pass for a yes."""
    if answer.casefold() not in ("yes", "no"):
        raise ValueError("the answer must be yes or no")
    return answer.casefold() == "yes"

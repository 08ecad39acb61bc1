"""Makes each web address in a line a terminal link (OSC 8), which still opens whole after the line is wrapped.

A target is always read from the text that is drawn, so no link can lead anywhere but where it says.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from urllib.parse import quote

from rich.segment import Segment
from rich.style import Style

from signoff.core.text import has_hidden
from signoff_widgets.drawing.wrapping import Span, cut, text_of

_LONGEST = 2000
"""Terminals drop a longer target, or cut it."""
_PUNCTUATION = "-._~:/?#[]@!$&'()*+,;=%|"
# The host is ASCII: other letters can pass for those of a host that the user knows.
_URL = re.compile(
    rf"(?<![A-Za-z0-9])(?i:https?)://[A-Za-z0-9\[][-A-Za-z0-9._:@\[\]]*+(?:[/?#][\w{re.escape(_PUNCTUATION)}]*+)?"
)
_OPENERS = {")": "(", "]": "["}


def linked(pieces: Sequence[Segment]) -> Sequence[Segment]:
    text = text_of(pieces)
    if "://" not in text:
        return pieces
    edges = [0, *(edge for span in _addresses(text) for edge in span), len(text)]
    spans = list(pairwise(edges))
    result: list[Segment] = []
    for number, ((start, end), part) in enumerate(zip(spans, cut(pieces, spans), strict=True)):
        # A table links its cells before it wraps them, and so knows the whole address.
        if number % 2 and not any(piece.style and piece.style.link for piece in part):
            link = Style(link=quote(text[start:end], safe=_PUNCTUATION))
            part = [Segment(piece.text, piece.style + link if piece.style else link) for piece in part]
        result += part
    return result


def _addresses(text: str) -> Iterator[Span]:
    for match in _URL.finditer(text):
        following = text[match.end() : match.end() + 1]
        is_cut = following in ("…", "\\") or (following.isalpha() and following < "\u2e80")
        if len(match[0]) <= _LONGEST and not is_cut and not has_hidden(match[0]):
            yield match.start(), match.start() + len(_without_closers(match[0]))


def _without_closers(url: str) -> str:
    """Less the punctuation of the sentence around it."""
    while url[-1] in ".,;:!?'*|" or (url[-1] in _OPENERS and url.count(url[-1]) > url.count(_OPENERS[url[-1]])):
        url = url[:-1]
    return url

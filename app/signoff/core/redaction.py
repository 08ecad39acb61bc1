"""Takes secrets out of diagnostics. Cards, diffs and the conversation never pass through here."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import quote

from signoff.core.text import with_gap, without_sequences

MARK = "[redacted]"
DIAGNOSTIC_LIMIT = 32_000
"""Of a longer text, `redact` keeps the head and the tail."""
_MARGIN = 2000
"""Of a line that was cut, this much is dropped once it is redacted, since half of a secret is not recognised."""
_LONGEST_LINE = 64 * 1024
_LONGEST_KEY_LINES = 200
_PLAIN_WORD = re.compile(r"\W?[^\W\d]{0,15}\W*")

_NAME = (
    r"(?:api[_-]?key|access[_-]?key|private[_-]?key|secret(?:[_-]?key)?|token|passw(?:or)?d|passphrase|credentials?)"
)
_ASSIGNS = r"""\\?["']?[ \t]*[:=][ \t]*"""
_NOT_YET = r"(?!\[redacted)"
# Each pattern's one group is the secret. Shapes, not entropy: git SHAs and UUIDs must stay readable.
_PATTERNS = {
    "private key": r"(-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z))",
    "password in a URL": r"://[^\s/:@]*:([^\s/]+)@",
    "authorization header": rf"""(?i:authorization|cookie){_ASSIGNS}\\?["']?({_NOT_YET}[^\s"'\\][^\r\n"'\\]{{3,}})""",
    "bearer token": r"\b(?i:bearer)[ \t]+((?=[\w.~+/=-]*[\d._-]|\w{16})[\w.~+/=-]{4,})",
    "JSON web token": r"(?<![\w-])(eyJ[\w-]{4,}\.[\w-]{4,}\.[\w-]*)",
    "API key": (
        r"(?<![A-Za-z0-9])(sk-[\w-]{8,}|[sr]k_(?:live|test)_\w{8,}|gh[pousr]_\w{8,}|github_pat_\w{8,}|glpat-[\w-]{8,}"
        r"|AIza[\w-]{8,}|xox[a-z]-[\w-]{8,}|(?:AKIA|ASIA)[A-Z0-9]{12,}|(?:hf|npm|gsk)_[A-Za-z0-9]{20,})"
    ),
    "quoted secret": rf"""(?i:{_NAME}){_ASSIGNS}\\?["']({_NOT_YET}[^\r\n"'\\]+)""",
    "named secret": rf"""(?i:{_NAME}{_ASSIGNS}|--{_NAME}[ \t]+|[?&]key=)({_NOT_YET}[^\s"'\\,;&{{}}]{{3,}})""",
}
_NAME_PARTS = ("key", "secret", "token", "passw", "passphrase", "credential")
# A pattern is tried only on a text that has one of these, in any case. Looking for them costs a hundredth as much.
_CLUES = {
    "authorization header": ("authorization", "cookie"),
    "bearer token": ("bearer",),
    "JSON web token": ("eyj",),
    "quoted secret": _NAME_PARTS,
    "named secret": _NAME_PARTS,
}
_SECRET_VARIABLE = r"(?i)(?:key|token|secret|passw(?:or)?d|passphrase|credentials?)(?:_|$)"
_NO_SECRET = r".{0,7}|[A-Za-z]{0,12}|\d{0,9}|~?(?:/[\w .@-]+){2,}/?"
_compiled: dict[str, re.Pattern[str]] = {}
_registered: tuple[str, ...] = ()


def register_secrets(secrets: Iterable[str]) -> None:
    """Has `redact` take these out for the rest of the process, since any diagnostic could repeat them."""
    global _registered
    lines = [line.strip() for secret in secrets for line in secret.splitlines()]
    forms = (form for line in lines if len(line) >= 4 for form in (line, quote(line, safe=""), json.dumps(line)[1:-1]))
    _registered = tuple({*_registered, *forms})


def secrets_among(variables: Mapping[str, str]) -> Iterator[str]:
    """By their names, since many keys have no known shape. A word or a path is none: it would go from every message."""
    for name, value in variables.items():
        if re.search(_SECRET_VARIABLE, name) and not re.fullmatch(_NO_SECRET, value.strip()):
            yield value


def _patterns() -> dict[str, re.Pattern[str]]:
    if not _compiled:  # on first use, to keep start-up short
        _compiled.update({kind: re.compile(pattern) for kind, pattern in _PATTERNS.items()})
    return _compiled


def redact(text: str, known: Iterable[str] = ()) -> str:
    """`known` are values that are secret whatever they look like, such as a server's password."""
    if len(text) <= DIAGNOSTIC_LIMIT:
        return _redact_whole(text, known)
    known, half = tuple(known), DIAGNOSTIC_LIMIT // 2
    lines, _, cut_off = _redact_whole(text[:half], known).rpartition("\n")
    head = "\n".join(filter(None, (lines, cut_off[:-_MARGIN].rpartition(" ")[0])))
    tail = _redact_whole(text[-half:], known).rpartition("PRIVATE KEY-----")[2]  # its first line may be cut off
    cut_off, _, lines = tail.partition("\n")
    tail = "\n".join(filter(None, (cut_off[_MARGIN:].partition(" ")[2], lines)))
    return with_gap(head, len(text) - len(head) - len(tail), tail)


def _redact_whole(text: str, known: Iterable[str]) -> str:
    text = without_sequences(text)  # a colour between a name and its value would hide the pair
    for secret in sorted(filter(None, (*known, *_registered)), key=len, reverse=True):
        text = text.replace(secret, MARK)
    folded = text.casefold()
    for kind, pattern in _patterns().items():
        if any(clue in folded for clue in _CLUES.get(kind, ("",))):
            text = pattern.sub(_blank, text)
    return text


def _blank(match: re.Match[str]) -> str:
    return match.string[match.start() : match.start(1)] + MARK + match.string[match.end(1) : match.end()]


def likely_secrets(text: str) -> Iterator[tuple[int, str]]:
    """The line number and kind of each line that seems to hold a secret."""
    for number, line in enumerate(text.split("\n"), 1):
        if kind := next((kind for kind, pattern in _patterns().items() if pattern.search(line)), None):
            yield number, kind


class StreamRedactor:
    """Redacts text that comes in pieces, by holding back the unfinished line."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._known = (*(line for secret in known for line in secret.splitlines()), *_registered)
        self._held = ""
        self._key_lines_left = 0
        self._skipping = False

    def feed(self, text: str) -> str:
        if self._skipping:
            _, newline, rest = text.partition("\n")
            self._skipping, text = not newline, newline + rest
        lines, newline, self._held = (self._held + text).rpartition("\n")
        if self._key_lines_left or "PRIVATE KEY-----" in lines:
            released = "".join(self._line(line + "\n") for line in (lines + newline).split("\n")[:-1])
        else:
            released = _redact_whole(lines + newline, self._known)
        if len(self._held) > _LONGEST_LINE:
            # The cut could split a secret, so the word that it falls in goes too.
            released += self._line(self._held.rstrip().rpartition(" ")[0]) + " … (rest of a long line left out)"
            self._held, self._skipping = "", True
        return released

    def peek(self) -> str:
        """The unfinished line. Its last word is left out if it could be the start of a secret."""
        if self._key_lines_left:
            return ""
        start, space, word = _redact_whole(self._held, self._known).rpartition(" ")
        begun = any(self._held.endswith(secret[:size]) for secret in self._known for size in range(4, len(secret)))
        return start + space + (word if _PLAIN_WORD.fullmatch(word) and not begun else "…")

    def finish(self) -> str:
        """The last line, when the text has ended without a line end."""
        return self.feed("\n") if self._held else ""

    def _line(self, line: str) -> str:
        if self._key_lines_left:
            self._key_lines_left = 0 if "-----END" in line else self._key_lines_left - 1
            return ""
        _, begin, rest = line.rpartition("-----BEGIN")
        if begin and "PRIVATE KEY-----" in rest and "-----END" not in rest:
            self._key_lines_left = _LONGEST_KEY_LINES
        return _redact_whole(line, self._known) + ("\n" if self._key_lines_left else "")

"""Makes outside text safe to draw. The stored text is never altered: these run at the edge of the screen."""

import unicodedata
from collections.abc import Callable, Sequence

from signoff.core.patterns import lazy_pattern
from signoff.core.slicing import slices

_CONTROLS = lazy_pattern(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SURROGATES = lazy_pattern(r"[\ud800-\udfff]")
_UNUSUAL = lazy_pattern(r"[^\t\n\x20-\x7e]")
SEQUENCES = lazy_pattern(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]?"
    r"|(?:\x1b[\]PX^_]|\x9d)[^\x07\x1b\x9c\n]*(?:[\x07\x9c]|\x1b\\)?"
    r"|\x1b[ -/]*[0-~]?"
)
"""ECMA-48's control sequences, control strings and other escapes. One that was cut short ends with its line."""
_SLICE = 32_000
_NAMES = {"\r": "\\r", "\x1b": "\\e", "\n": "\\n", "\t": "\\t"}
_HIDDEN_CATEGORIES = frozenset({"Cc", "Cf", "Cs", "Co", "Zl", "Zp", "Zs"})
# Letters, marks or unassigned by category, yet drawn as nothing.
_BLANKS = lazy_pattern(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2065\u2800\u3164\ufe00-\ufe0d\uffa0\ufff0-\ufff8"
    r"\U000e0000-\U000e0fff]"
)
_is_undrawable: Callable[[str], bool] | None = None


def escape(character: str) -> str:
    code = ord(character)
    return _NAMES.get(character) or (f"\\x{code:02x}" if code < 0x100 else f"\\u{{{code:04X}}}")


def well_formed(text: str) -> str:
    """JSON can spell half of a surrogate pair, which no file or database will take."""
    try:
        if not text.isascii():
            for piece in slices(text, _SLICE):
                piece.encode()  # many times quicker than the search
    except UnicodeEncodeError:
        return "".join([_SURROGATES.sub("\ufffd", piece) for piece in slices(text, _SLICE)])
    return text


def printable(text: str) -> str:
    """Prose for the screen: control and direction characters become escapes. Tabs and line ends stay."""
    return _CONTROLS.sub(lambda match: escape(match[0]), text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    """A title or a name for the screen."""
    return " ".join(printable(text).split())


def cut_line(text: str, length: int) -> str:
    """As `one_line`, and with an ellipsis where it is cut to `length`."""
    line = one_line(text)
    return line if len(line) <= length else f"{line[: length - 1].rstrip()}…"


def without_sequences(text: str) -> str:
    return SEQUENCES.sub("", text) if has_sequences(text) else text


def has_sequences(text: str) -> bool:
    return "\x1b" in text or "\x9b" in text or "\x9d" in text


def is_hidden(character: str) -> bool:
    if character in " \t\n":
        return False
    return unicodedata.category(character) in _HIDDEN_CATEGORIES or bool(_BLANKS.match(character))


def has_hidden(text: str) -> bool:
    return bool(hidden_in(text))


def hidden_in(text: str) -> set[str]:
    if len(text) <= _SLICE and text.isprintable() and (text.isascii() or not _BLANKS.search(text)):
        return set()
    unusual: set[str] = set()
    for piece in slices(text, _SLICE):
        # Of the characters that Python calls printable, only the blanks are hidden.
        is_printable = piece.replace("\n", "").replace("\t", "").isprintable()
        if not (is_printable and piece.isascii()):
            unusual.update((_BLANKS if is_printable else _UNUSUAL).findall(piece))
    return set(filter(is_hidden, unusual))


def set_undrawable(test: Callable[[str], bool] | None) -> None:
    """For a terminal that lacks some characters. `?` in their place would hide what the user approves."""
    global _is_undrawable
    _is_undrawable = test


def needing_escapes(text: str) -> set[str]:
    return hidden_in(text) | (set(filter(_is_undrawable, set(text))) if _is_undrawable else set())


def reveal(text: str) -> str:
    """Text that the user is asked to approve: every character that cannot be seen becomes an escape."""
    unseen = needing_escapes(text)
    return text.translate({ord(character): escape(character) for character in unseen}) if unseen else text


def file_name(path: str) -> str:
    """On one line, and never like the name of another file."""
    return reveal(path).replace("\n", "\\n").replace("\t", "\\t")


def head_and_tail(text: str, limit: int) -> str:
    """At most `limit` characters of `text`, with a line that counts what was left out between them."""
    if len(text) <= limit:
        return text
    half = kept_of(limit) // 2
    return with_gap(text[:half], len(text) - 2 * half, text[len(text) - half :])


def kept_of(limit: int) -> int:
    """The line about the gap counts towards a limit, so that a text is never cut a second time."""
    return max(0, limit - len(with_gap("", 10**15, "")))


def with_gap(head: str, left_out: int, tail: str) -> str:
    return f"{head}\n… {left_out:,} characters left out …\n{tail}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], most: int) -> str:
    """File names on one line: "a, b and 12 more"."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(file_name, names[:most])) + more


def duration(seconds: float) -> str:
    whole = max(0, round(seconds))
    if whole < 60:
        return f"{whole}s"
    return f"{whole // 60}m {whole % 60:02}s" if whole < 3600 else f"{whole // 3600}h {whole % 3600 // 60:02}m"


def dollars(cost: float) -> str:
    return f"${cost:,.2f}" if cost >= 0.005 else "<$0.01"


def exit_cause(status: int) -> str:
    """A sentence about a process. A negative status is a signal."""
    return f"It exited with status {status}." if status >= 0 else f"Signal {-status} ended it."


def ago(seconds: float) -> str:
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{count(int(seconds // length), unit)} ago"
    return "just now"


def under_home(path: str, home: str | None) -> str:
    """With `~` for the home folder."""
    home = (home or "").rstrip("/")
    return "~" + path.removeprefix(home) if home and f"{path}/".startswith(f"{home}/") else path

"""Text as the search index sees it."""

import re
import unicodedata

# Thai, Lao, Hangul, kana and Han, where a space does not end a word: each character is indexed as a word.
_UNSPACED = "[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\uff66-\uff9f\U00020000-\U000323af]+"
_UNSTORABLE = "[\0\ud800-\udfff]"
_MOST_TERMS = 12
_BEFORE, _AFTER = 30, 110


def spaced(text: str) -> str:
    """Part of the format: the index keeps no text, so it must be given the same words again to forget them."""
    if text.isascii():
        return text.replace("\0", " ")
    return re.sub(_UNSPACED, lambda run: f" {' '.join(run[0])} ", re.sub(_UNSTORABLE, " ", text))


def terms(query: str) -> list[str]:
    """The words and "quoted phrases" of what the user typed."""
    found = (phrase.strip() or word for phrase, word in re.findall(r'"([^"]*)"?|([^\s"]+)', query))
    return list(dict.fromkeys(filter(None, found)))[:_MOST_TERMS]


def expression(term: str, whole: bool = False) -> str:
    """An FTS5 query in which nothing of the term is an operator. One letter would be the prefix of too much."""
    text = spaced(term)
    is_prefix = not whole and re.search(r"[^\W_]{2}[\W_]*$", text)
    return f'"{text}"' + ("*" if is_prefix else "")


def folded(text: str) -> str:
    """Without case and accents."""
    if text.isascii():
        return text.lower()
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text.casefold()))


def snippet(text: str, term: str) -> str:
    """The text around the term, on one line."""
    line = " ".join(text.split())
    plain = line.lower() if line.isascii() else line.translate({ord(c): folded(c)[:1] or " " for c in set(line)})
    pattern = r"[\W_]*".join(re.findall(r"[^\W_]+", folded(term)))
    found = re.search(rf"(?<![a-z0-9]){pattern}", plain) or re.search(pattern, plain)
    at = found.start() if found else 0
    start = 0 if at <= _BEFORE else line.find(" ", at - _BEFORE, at) + 1 or at - _BEFORE
    end = at + _AFTER
    return ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")

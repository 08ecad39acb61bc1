"""What each change does to a draft. Chips and the origin of each `@` travel with their text."""

from signoff.core.mentions import Source
from signoff.core.prompts import PROMPT_LIMIT, fits_prompt
from signoff.core.value import Value, replace
from signoff_widgets.prompt.draft import Draft
from signoff_widgets.prompt.vim.motions import Span
from signoff_widgets.prompt.vim.scan import Refused, Scan

LINE_FEED = Draft("\n")
_SHIFT = 2
_CHARACTERS_PER_STEP = 100
"""Where a whole text is converted at once."""
_MOST_REPEATED = 100_000
_MOST_UNFOLDED = 200_000
"""Each later key costs more with such text, while a chip is free."""
_CASES = {"g~": str.swapcase, "gu": str.lower, "gU": str.upper}


class Edit(Value):
    start: int
    end: int
    new: Draft = Draft()
    cursor: int | None = None
    """In the text that results. None for the first word of the line at `start`."""


class Register(Value):
    draft: Draft
    is_lines: bool = False


def repeated(part: Draft, times: int, into: Draft) -> Draft:
    if times > 1 and part.length * times > _MOST_REPEATED:
        raise Refused(f"A count can add at most {_MOST_REPEATED:,} characters")
    if part.text and len(into.text) + len(part.text) * times > _MOST_UNFOLDED:
        raise Refused(f"The draft would grow past {_MOST_UNFOLDED:,} characters outside its folded pastes")
    new = Draft(part.text * times, part.chips * times, part.sources * times) if part.text else part
    if not fits_prompt([*into.parts, *new.parts]):
        raise Refused(f"The draft would grow past {PROMPT_LIMIT // 2**20} MB")
    return new


def delete(scan: Scan, span: Span) -> Edit:
    if not span.is_lines:
        return Edit(span.start, span.end, cursor=span.start)
    return Edit(span.start, span.end + 1) if span.end < scan.size else Edit(max(0, span.start - 1), span.end)


def put(draft: Draft, place: int, register: Register, times: int) -> Edit:
    """Lines go ahead of the line that starts at `place`, which is one past the text for a new last line."""
    if not register.is_lines:
        new = repeated(register.draft, times, draft)
        last = Scan(new.text).before(len(new.text))
        return Edit(place, place, new, place if "\n" in new.text else place + last)
    is_last = place > len(draft.text)
    new = repeated(LINE_FEED + register.draft if is_last else register.draft + LINE_FEED, times, draft)
    return Edit(place - is_last, place - is_last, new, place + Scan(register.draft.text).first_word(0))


def change_case(scan: Scan, draft: Draft, span: Span, operator: str, cursor: int) -> Edit:
    scan.spend((span.end - span.start) // _CHARACTERS_PER_STEP)
    part = draft.part(span.start, span.end)
    return Edit(span.start, span.end, replace(part, text=_CASES[operator](part.text)), cursor)


def shift(scan: Scan, draft: Draft, span: Span, steps: int) -> Edit:
    start, end = scan.line_start(span.start), scan.line_end(span.end)
    scan.spend((end - start) // _CHARACTERS_PER_STEP)
    scan.spend((scan.text.count("\n", start, end) + 1) * abs(steps))
    part, lines = draft.part(start, end), []
    for line in part.text.split("\n"):
        indent = len(line) - len(line.lstrip(" \t"))
        width = len(line[:indent].expandtabs(_SHIFT)) + steps * _SHIFT
        lines.append(line and " " * width + line[indent:])
    return Edit(start, end, replace(part, text="\n".join(lines)))


def join(scan: Scan, draft: Draft, place: int, count: int, *, spaced: bool) -> Edit:
    start, end = scan.line_start(place), scan.line_end(scan.line(place, max(1, count - 1)))
    part = draft.part(start, end)
    first, *others = part.text.split("\n")
    if not others and count <= 2:
        raise Refused
    pieces, length, joint, last = [first], len(first), 0, first[-1:]
    for line in others:
        line = line.lstrip(" \t") if spaced else line
        is_apart = spaced and length and line[:1] not in ("", ")") and last not in (" ", "\t")
        pieces.append(" " + line if is_apart else line)
        joint, length, last = length, length + len(pieces[-1]), line[-1:]
    return Edit(start, end, replace(part, text="".join(pieces)), start + joint)


def overwrite(scan: Scan, span: Span, character: str) -> Edit:
    """Each glyph but the line feeds."""
    place, text = span.start, []
    while place < span.end:
        text.append("\n" if scan.ends_line(place) else character)
        place = scan.after(place)
    return Edit(span.start, span.end, Draft.of("".join(text), Source.TYPED.times(text.count("@"))), span.start)

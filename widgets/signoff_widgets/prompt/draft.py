"""What is being typed: text in which a chip, such as a long paste, takes the place of one character."""

from dataclasses import dataclass

from signoff.core.text import count, escape

MARK = "\ufffc"
"""Stands in the text for the next chip."""


@dataclass(frozen=True, slots=True)
class Chip:
    text: str
    label: str
    """As it is drawn."""
    origin: str = ""
    """The first word of a label that tells the size, and so must follow the text."""

    @staticmethod
    def sized(origin: str, text: str) -> "Chip":
        lines = line_count(text)
        return Chip(text, f"[{origin} {count(lines, 'line') if lines > 1 else count(len(text), 'character')}]", origin)

    def holding(self, text: str) -> "Chip":
        return Chip.sized(self.origin, text) if self.origin else Chip(text, self.label)


LITERAL_MARK = Chip(MARK, escape(MARK))


@dataclass(frozen=True, slots=True)
class Draft:
    text: str = ""
    chips: tuple[Chip, ...] = ()

    @staticmethod
    def of(content: str | Chip) -> "Draft":
        if isinstance(content, Chip):
            return Draft(MARK, (content,))
        return Draft(content, (LITERAL_MARK,) * content.count(MARK))

    @property
    def expanded(self) -> str:
        first, *rest = self.text.split(MARK)
        return first + "".join(chip.text + after for chip, after in zip(self.chips, rest, strict=True))

    def part(self, start: int, end: int | None = None) -> "Draft":
        text = self.text[start:end]
        if MARK not in text:
            return Draft(text)
        first = self.text.count(MARK, 0, start)
        return Draft(text, self.chips[first : first + text.count(MARK)])

    def chip_at(self, offset: int) -> Chip | None:
        chips = self.part(offset, offset + 1).chips
        return chips[0] if chips and chips[0] is not LITERAL_MARK else None

    def line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def line_end(self, offset: int) -> int:
        end = self.text.find("\n", offset)
        return len(self.text) if end < 0 else end

    def __add__(self, other: "Draft") -> "Draft":
        return Draft(self.text + other.text, self.chips + other.chips)


def line_count(text: str) -> int:
    return text.count("\n") + (not text.endswith("\n"))


def with_line_feeds(text: str) -> str:
    """Terminals paste a line end as CR."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def pasted(text: str) -> Draft:
    return Draft.of(Chip.sized("pasted", text) if len(text) > 1500 or line_count(text) > 10 else text)


def restored(text: str) -> Draft:
    """Text from the history, the store or an editor. It stays unfolded unless nobody could have typed it."""
    return Draft.of(Chip.sized("folded", text) if len(text) > 20_000 or line_count(text) > 300 else text)

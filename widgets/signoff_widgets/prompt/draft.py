"""What is being typed: text in which a chip, such as a long paste, takes the place of one character."""

from itertools import zip_longest

from signoff.core.mentions import Source, Sources, after_edit, filled, not_pasted
from signoff.core.text import count, escape
from signoff.core.value import Value

MARK = "\ufffc"
"""Stands in the text for the next chip."""
_BEGINNING = 300


class Chip(Value):
    text: str
    label: str
    """As it is drawn."""
    origin: str = ""
    """The first word of a label that tells the size, and so must follow the text."""
    sources: Sources = b""

    @staticmethod
    def sized(origin: str, text: str, sources: Sources = b"") -> "Chip":
        lines = line_count(text)
        size = count(lines, "line") if lines > 1 else count(len(text), "character")
        return Chip(text, f"[{origin} {size}]", origin, sources)

    def holding(self, text: str) -> "Chip":
        sources = after_edit(self.text, self.sources, text, new=Source.PASTED) if self.sources else b""
        return Chip.sized(self.origin, text, sources) if self.origin else Chip(text, self.label)


LITERAL_MARK = Chip(MARK, escape(MARK))


class Draft(Value):
    text: str = ""
    chips: tuple[Chip, ...] = ()
    sources: Sources = b""
    """Exactly one for each `@` outside the chips."""

    @staticmethod
    def of(content: str | Chip, sources: Sources = b"") -> "Draft":
        if isinstance(content, Chip):
            return Draft(MARK, (content,))
        return Draft(
            content, (LITERAL_MARK,) * (content.count(MARK) if MARK in content else 0), filled(content, sources)
        )

    @property
    def parts(self) -> list[str]:
        """The typed texts and those of the chips, in order. None is empty, and no chip's is copied."""
        typed = self.text.split(MARK)
        pairs = zip(typed, [*(chip.text for chip in self.chips), ""], strict=True)
        return [part for pair in pairs for part in pair if part]

    @property
    def expanded(self) -> str:
        return "".join(self.parts)

    @property
    def length(self) -> int:
        """Of `expanded`."""
        return len(self.text) + sum(len(chip.text) - 1 for chip in self.chips)

    @property
    def beginning(self) -> str:
        """Enough of `expanded` to tell a command from a prompt."""
        return "".join(part[:_BEGINNING] for part in self.part(0, _BEGINNING).parts)[:_BEGINNING]

    @property
    def may_attach(self) -> bool:
        return any(chip.sources for chip in self.chips) or any(not_pasted(self.sources))

    @property
    def expanded_sources(self) -> Sources:
        """One for each `@` of `expanded`."""
        done, found = 0, list[Sources]()
        for text, chip in zip_longest(self.text.split(MARK), self.chips):
            found.append(self.sources[done : (done := done + text.count("@"))])
            found.append(filled(chip.text, chip.sources) if chip else b"")
        return b"".join(found)

    def is_pasted(self, offset: int) -> bool:
        """Whether an `@` that attaches nothing stands here."""
        return Source.PASTED in self.part(offset, offset + 1).sources

    def part(self, start: int, end: int | None = None) -> "Draft":
        text = self.text[start:end]
        signs = self._share("@", len(self.sources), start, text)
        return Draft(text, self.chips[self._share(MARK, len(self.chips), start, text)], self.sources[signs])

    def shape(self, start: int, end: int) -> "Draft":
        """Only what is drawn of a part, so that a cache of it keeps no paste alive."""
        text = self.text[start:end]
        chips = self.chips[self._share(MARK, len(self.chips), start, text)]
        return Draft(text, tuple(chip if chip is LITERAL_MARK else Chip("", chip.label) for chip in chips))

    def _share(self, sign: str, total: int, start: int, text: str) -> slice:
        """Which of the `total` signs are in `text`, which stands at `start`. They are counted from the nearer end."""

        def before(offset: int) -> int:
            is_early = offset < len(self.text) // 2
            return self.text.count(sign, 0, offset) if is_early else total - self.text.count(sign, offset)

        return slice(before(start), before(start + len(text))) if total and sign in text else slice(0)

    def chip_at(self, offset: int) -> Chip | None:
        chips = self.part(offset, offset + 1).chips
        return chips[0] if chips and chips[0] is not LITERAL_MARK else None

    def line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def line_end(self, offset: int) -> int:
        end = self.text.find("\n", offset)
        return len(self.text) if end < 0 else end

    def __add__(self, other: "Draft") -> "Draft":
        return Draft(self.text + other.text, self.chips + other.chips, self.sources + other.sources)


def line_count(text: str) -> int:
    return text.count("\n") + (not text.endswith("\n"))


def with_line_feeds(text: str) -> str:
    """Terminals paste a line end as CR."""
    return (text.replace("\r\n", "\n") if "\n" in text else text).replace("\r", "\n")


def pasted(text: str) -> Draft:
    return Draft.of(Chip.sized("pasted", text) if len(text) > 1500 or line_count(text) > 10 else text)


def restored(text: str, sources: Sources = b"") -> Draft:
    """Text from the history, the store or an editor. It stays unfolded unless nobody could have typed it."""
    if len(text) > 20_000 or line_count(text) > 300:
        return Draft.of(Chip.sized("folded", text, sources))
    return Draft.of(text, sources)

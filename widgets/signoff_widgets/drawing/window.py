"""Which of many lines are in view."""

from dataclasses import dataclass

from signoff.core.text import count


@dataclass(slots=True)
class Window:
    total: int = 0
    height: int = 1
    top: int = 0

    @property
    def rows(self) -> range:
        return range(self.top, min(self.total, self.top + self.height))

    @property
    def below(self) -> int:
        return self.total - self.rows.stop

    @property
    def overflows(self) -> bool:
        return self.total > self.height

    @property
    def position(self) -> str:
        return f"{self.top + 1:,}–{self.rows.stop:,} of {self.total:,}" if self.overflows else ""

    @property
    def unseen(self) -> str:
        below = [f"↓ {count(self.below, 'more line')}"] * bool(self.below)
        return " · ".join(below + [f"↑ {self.top:,} above"] * bool(self.top))

    def resize(self, total: int, height: int) -> None:
        self.total, self.height = total, max(1, height)
        self.scroll(0)

    def scroll(self, lines: int) -> None:
        self.top = max(0, min(self.top + lines, self.total - self.height))

    def page(self, direction: int) -> None:
        self.scroll(direction * max(1, self.height - 1))

    def reveal(self, first: int, last: int) -> None:
        """Scrolls as little as it takes to show these rows, or the first of them."""
        self.scroll(min(first, max(self.top, last + 1 - self.height)) - self.top)

    def distance(self, key: str) -> int | None:
        """How many lines a key scrolls by, if it is one that scrolls."""
        page = max(1, self.height - 1)
        return {"up": -1, "down": 1, "pageup": -page, "pagedown": page, "home": -self.total, "end": self.total}.get(key)

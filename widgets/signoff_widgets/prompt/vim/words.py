"""Where words begin and end. An empty line counts as a word, except on the way to a word's end."""

from signoff_widgets.prompt.vim.scan import BLANK, Scan


class Words:
    def __init__(self, scan: Scan, *, big: bool) -> None:
        self._scan = scan
        self._big = big

    def kind(self, place: int) -> str:
        return self._scan.kind(place, big=self._big)

    def run_start(self, place: int) -> int:
        """Of the word or the blanks at this place, within its line."""
        kind, scan = self.kind(place), self._scan
        return scan.skip_back(place, lambda each: self.kind(each) == kind and not scan.ends_line(each))

    def run_end(self, place: int) -> int:
        """Just behind them."""
        kind, scan = self.kind(place), self._scan
        return scan.skip(place, lambda each: self.kind(each) == kind and not scan.ends_line(each))

    def next_start(self, place: int, *, within_line: bool = False) -> int:
        scan = self._scan
        if scan.ends_line(place) and within_line:
            return scan.after(place)
        place = self.run_end(place) if self.kind(place) else scan.after(place)
        return scan.skip(place, lambda each: self._is_gap(each) and not (within_line and scan.ends_line(each)))

    def next_end(self, place: int) -> int:
        """The end of the text if no word is left."""
        scan = self._scan
        place = scan.skip(scan.after(place), lambda each: self.kind(each) == BLANK)
        return scan.before(self.run_end(place)) if place < scan.size else place

    def this_end(self, place: int) -> int:
        return self._scan.before(self.run_end(place))

    def previous_start(self, place: int) -> int:
        place = self._scan.before(self._scan.skip_back(place, self._is_gap))
        return self.run_start(place) if self.kind(place) else place

    def previous_end(self, place: int) -> int:
        start = self.run_start(place) if self.kind(place) else place
        return self._scan.before(self._scan.skip_back(start, self._is_gap))

    def _is_gap(self, place: int) -> bool:
        return self.kind(place) == BLANK and not self._scan.is_empty_line(place)

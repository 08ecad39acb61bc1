"""One row of the benchmark table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Measure:
    """A target binds the ratio (median / reference) if there is a reference, else the median itself."""

    name: str
    median: float
    unit: str
    reference: float | None = None
    """The same quantity for something else, measured in the same run."""
    against: str = ""
    """What that something is."""
    at_most: float | None = None
    at_least: float | None = None

    @property
    def ratio(self):
        return None if self.reference is None else self.median / self.reference

    @property
    def missed(self):
        judged = self.median if self.ratio is None else self.ratio
        too_high = self.at_most is not None and judged > self.at_most
        return too_high or (self.at_least is not None and judged < self.at_least)

    def cells(self):
        suffix = f" {self.unit}" if self.ratio is None else "x"
        bounds = (("≥", self.at_least), ("≤", self.at_most))
        target = ", ".join(f"{sign} {bound:g}{suffix}" for sign, bound in bounds if bound is not None)
        return (
            self.name,
            f"{_number(self.median)} {self.unit}",
            "" if self.reference is None else f"{_number(self.reference)} {self.unit} {self.against}".rstrip(),
            "" if self.ratio is None else f"{_number(self.ratio)}x",
            target,
            target and ("MISSED" if self.missed else "met"),
        )


def _number(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"

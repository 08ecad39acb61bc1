"""Opening a huge diff, against colouring all of it, which is what a viewer that is not lazy would do first."""

from statistics import median
from time import process_time

from pygments.lexers import PythonLexer

from signoff.core.diffs import FileDiff, compare
from signoff.core.tools import ChangeKind
from signoff_widgets.diff.lines import diff_lines
from signoff_widgets.palette import DARK
from tests.bench.measure import Measure


def milliseconds(work):
    start = process_time()
    work()
    return 1000 * (process_time() - start)


def run():
    old, new = ("".join(f"    {name}_{n} = total(items[{n}], rate=0.2)\n" for n in range(10_000)) for name in "ab")
    diffs = [FileDiff("big.py", ChangeKind.EDIT, compare(old, new))]
    opening = median(milliseconds(lambda: diff_lines(diffs, 120, DARK)[:40]) for _ in range(5))
    colouring = milliseconds(lambda: list(PythonLexer().get_tokens(old + new)))
    return [Measure("First page of a 20,000-line diff", opening, "ms", colouring, "to colour it all", at_most=0.25)]

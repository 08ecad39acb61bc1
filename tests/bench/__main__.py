"""`python -m tests.bench [NAME...]` runs the benchmarks and prints one table. It exits with 1 if a target is missed.

A benchmark is a file `NAME_bench.py` here. Its docstring states the method, and its `run()`, plain or async,
returns a list of `Measure`. Each runs in a process of its own, so that none inherits another's heap or caches.
"""

import asyncio
import importlib
import inspect
import multiprocessing
import os
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

HEADINGS = ("Measure", "Median", "Reference", "Ratio", "Target", "Result")


def table(measures):
    rows = [HEADINGS, *(measure.cells() for measure in measures)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def main(names):
    from tests.bench.__main__ import measures_of  # by its importable name, which the child process needs

    known = sorted(path.stem.removesuffix("_bench") for path in Path(__file__).parent.glob("*_bench.py"))
    if unknown := [name for name in names if name not in known]:
        return f"No benchmark is called {', '.join(unknown)}. There are: {', '.join(known)}."
    measures, broken = [], []
    for name in names or known:
        print(f"{name} (load {os.getloadavg()[0]:.1f})", file=sys.stderr)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            outcome = process.submit(measures_of, name)
            if error := outcome.exception():
                traceback.print_exception(error)
                broken.append(name)
            else:
                measures += outcome.result()
    print(table(measures))
    if broken:
        return f"Failed to run: {', '.join(broken)}."
    return int(any(measure.missed for measure in measures))


def measures_of(name):
    result = importlib.import_module(f"tests.bench.{name}_bench").run()
    return list(asyncio.run(result) if inspect.iscoroutine(result) else result)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

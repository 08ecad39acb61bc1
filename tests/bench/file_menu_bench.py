"""The `@` menu's search in a project of 100,000 files. Each query is typed key by key, five times over.

Keys are timed in CPU time, since a search waits for nothing; the listing in wall time.
"""

import asyncio
import tempfile
import time
from pathlib import Path
from statistics import median

from signoff.workspace.file_index import FileIndex
from tests.bench.checkpoint_bench import milliseconds
from tests.bench.large_project import fill
from tests.bench.measure import Measure

# A name, a path, initials, scattered common letters, two words, and what matches nothing.
QUERIES = ("cartView", "pkg42/orders/pay", "srvhndlr", "eeeeeeeeeeeeee", "test 99999", "xst.gkp", "zzz")


async def cost(search):
    start = time.process_time()
    await search
    return 1000 * (time.process_time() - start)


async def run():
    with tempfile.TemporaryDirectory() as scratch:
        wanted = fill(Path(scratch), 100_000)[-1]
        index, start, stalls = FileIndex(Path(scratch)), time.perf_counter(), []
        listing = asyncio.create_task(index.search(wanted.name))
        while not listing.done():
            stalls.append(await milliseconds(asyncio.sleep(0.005)) - 5)
        built = 1000 * (time.perf_counter() - start)
        assert listing.result()[0].path == str(wanted.relative_to(scratch))
        typed = [query[:length] for query in QUERIES for length in range(len(query) + 1)]
        rounds = [[await cost(index.search(query)) for query in typed] for _ in range(5)]
        await index.close()
    keys = [median(times) for times in zip(*rounds, strict=True)]
    return [
        Measure("A key in the @ menu, 100,000 files", median(keys), "ms", at_most=50),
        Measure("The slowest of those keys", max(keys), "ms", at_most=50),
        Measure("Listing those files, once", built, "ms"),
        Measure("The longest stall of the event loop in that", max(stalls), "ms", at_most=50),
    ]

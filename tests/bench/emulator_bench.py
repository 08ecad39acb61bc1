"""The emulator against stock pyte, in MB per second of this process's CPU time.

Both take the same seeded output at 120x40, in feeds of 64 KB and of 4 KB, and render the final screen as text, which
must be equal. Ours starts empty, takes 2 MB and keeps 10,000 lines of scrollback, of which it leaves the skipped ones
unparsed until they are viewed. Stock pyte keeps none, and takes the last 128 KB. Medians of five alternating runs.
"""

import statistics
import time

import pyte

from signoff.terminal.emulator import Emulator
from tests.bench.measure import Measure
from tests.bench.terminal_output import workload

TARGETS = {"plain lines": 100, "coloured lines": 30, "CJK lines": 30, "redraws": 4, "no newline": None}
OURS, STOCK = 2 << 20, 128 << 10


def ours():
    emulator = Emulator(120, 40)
    return emulator.feed, emulator.screen


def stock():
    screen = pyte.Screen(120, 40)
    return pyte.ByteStream(screen).feed, screen


def speed(make, data, feed_size):
    feed, screen = make()
    started = time.process_time()
    for offset in range(0, len(data), feed_size):
        feed(data[offset : offset + feed_size])
    display = screen.display
    return len(data) / 1e6 / (time.process_time() - started), display


def run():
    measures = []
    for kind, target in TARGETS.items():
        data = workload(kind, OURS).replace(b"\n", b"\r\n")
        # A whole number of rows is left out, so that text without newlines wraps at the same places.
        tail = data[(len(data) - STOCK) // 120 * 120 :]
        for kilobytes in (64, 4):
            runs = [(speed(ours, data, kilobytes << 10), speed(stock, tail, kilobytes << 10)) for _ in range(5)]
            assert all(our[1] == their[1] for our, their in runs), f"the screens differ for {kind}"
            median, reference = (statistics.median(pair[side][0] for pair in runs) for side in (0, 1))
            name = f"Emulator: {kind}, {kilobytes} KB feeds"
            measures.append(
                Measure(name, median, "MB/s", reference, "pyte", at_least=target if kilobytes == 64 else None)
            )
    return measures

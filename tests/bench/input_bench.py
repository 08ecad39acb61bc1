"""The cost of reading a paste, and of a key in texts of very different sizes. In CPU time, without a screen."""

import statistics
import time

from textual._xterm_parser import XTermParser
from textual.events import Key

from signoff.tui.input_parser import InputParser
from signoff_widgets.drawing.styles import styles_of
from signoff_widgets.palette import DARK
from signoff_widgets.prompt.draft import Draft
from signoff_widgets.prompt.text_box import TextBox
from tests.bench.measure import Measure

LINE = "The discount is rounded before the tax is added, so totals are off by a cent.\n"


def median_ms(action, repeats):
    times = []
    for _ in range(repeats):
        began = time.process_time()
        action()
        times.append((time.process_time() - began) * 1000)
    return statistics.median(times)


def paste_ms(parser, data):
    def read():
        (_,) = [event for start in range(0, len(data), 4096) for event in parser.feed(data[start : start + 4096])]

    return median_ms(read, 3)


def key_ms(text):
    box = TextBox(Draft.of(text))
    box.buffer.move(len(text) // 2)

    def press():
        box.press(Key("x", "x"))
        box.fit(120, 12)
        for row in box.rows:
            box.draw(row, styles_of(DARK))

    return median_ms(press, 50)


def run():
    paste = f"\x1b[200~{LINE * 13_000}\x1b[201~"
    ours, stock = paste_ms(InputParser(), paste.encode()), paste_ms(XTermParser(), paste)
    measures = [Measure("Read a paste of 1 MB", ours, "ms", stock, "Textual's parser", at_most=0.05)]
    for name, unit in (("lines", LINE), ("one line of CJK", "折扣在加税之前就被四舍五入了。" * 2)):
        large, small = key_ms(unit * 12_000), key_ms(unit * 120)
        measures.append(Measure(f"A key in an opened 1 MB paste, {name}", large, "ms", small, "in 10 KB", at_most=3))
    return measures

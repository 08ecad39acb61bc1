"""Rows that are written straight to a terminal look as they do when Textual draws them."""

from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from textual.filter import NoColor
from textual.geometry import Region

from signoff.terminal.emulator import Emulator
from signoff_widgets.drawing.direct import DirectOutput, PaintedRow, RowWriter

PLACE = Region(3, 1, 24, 3)
GROUND = Style.parse("#eeeeee on #010203")
STYLES = ["none", "#010203", "bold", "italic red", "on #eeeeee", "reverse color(200)", "default on default", "link a:b"]


class FakeApp(DirectOutput):
    def __init__(self, region=PLACE):
        self.console = Console(color_system="truecolor")
        self.terminal = Emulator(30, 5)
        self.region = region
        self.written = ""

    def uncovered_region(self, widget):
        return self.region

    def write_frame(self, codes):
        self.written += codes
        self.terminal.feed(codes.encode())

    def draw_as_textual(self, writer, rows):
        for y, row in enumerate(rows, PLACE.y + 1):
            self.write_frame(f"\x1b[{y};{PLACE.x + 1}H{writer.strip(row, PLACE.size.region).render(self.console)}")

    def cells(self):
        return [(row.text, row.styles, row.marks) for row in self.terminal.screen.rows]


def row_of(*pieces):
    segments = [Segment(text, style) for text, style in pieces]
    return PaintedRow(segments, PLACE.width - sum(cell_len(text) for text, _ in pieces))


styles = st.sampled_from(STYLES).map(Style.parse)
pieces = st.tuples(st.text("a •漢", max_size=3), st.none() | styles | styles.map(GROUND.__add__))
frames = st.lists(st.lists(st.lists(pieces, max_size=4), min_size=3, max_size=3), min_size=2, max_size=4)


@given(frames, st.sampled_from([[], [NoColor()]]))
def test_each_frame_leaves_the_cells_that_textual_would(frames, filters):
    ours, textuals = FakeApp(), FakeApp()
    writer = RowWriter(SimpleNamespace(app=ours), PLACE.width, GROUND, filters)
    before, *later = ([row_of(*each) for each in frame] for frame in frames)
    ours.draw_as_textual(writer, before)
    for rows in later:
        writer.show(before, rows)
        textuals.draw_as_textual(writer, rows)
        assert ours.cells() == textuals.cells()
        before = rows


def test_a_link_ends_with_its_text():
    app = FakeApp()
    writer = RowWriter(SimpleNamespace(app=app), PLACE.width, GROUND)
    linked = row_of(("here", GROUND + Style(link="https://a.example")), (" only", GROUND))
    writer.show([row_of()] * 3, [linked, row_of(), row_of()])
    assert ";https://a.example\x1b\\here\x1b]8;;\x1b\\ only" in app.written


def test_the_changed_rows_of_a_covered_widget_are_left_to_textual():
    app, refreshed = FakeApp(region=None), []
    widget = SimpleNamespace(app=app, refresh=lambda *regions: refreshed.extend(regions))
    writer = RowWriter(widget, PLACE.width, GROUND)
    writer.show([row_of()] * 3, [row_of(), row_of(("new", GROUND)), row_of()])
    assert (app.written, refreshed) == ("", [Region(0, 1, PLACE.width, 1)])

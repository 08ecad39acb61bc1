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

    def draw_as_textual(self, writer):
        for y, strip in enumerate(writer.strips(PLACE.reset_offset), PLACE.y + 1):
            self.write_frame(f"\x1b[{y};{PLACE.x + 1}H{strip.render(self.console)}")

    def cells(self):
        return [(row.text, row.styles, row.marks) for row in self.terminal.screen.rows]


def row_of(*pieces):
    segments = [Segment(text, style) for text, style in pieces]
    return PaintedRow(segments, PLACE.width - sum(cell_len(text) for text, _ in pieces))


def blank_writer(app, filters=(), refresh=None):
    writer = RowWriter(SimpleNamespace(app=app, refresh=refresh))
    writer.restyle(PLACE.width, GROUND, filters)
    writer.rows = [row_of()] * PLACE.height
    return writer


styles = st.sampled_from(STYLES).map(Style.parse)
pieces = st.tuples(st.text("a •漢", max_size=3), st.none() | styles | styles.map(GROUND.__add__))
frames = st.lists(st.lists(st.lists(pieces, max_size=4), min_size=3, max_size=3), min_size=2, max_size=4)


@given(frames, st.sampled_from([[], [NoColor()]]))
def test_each_frame_leaves_the_cells_that_textual_would(frames, filters):
    ours, textuals = FakeApp(), FakeApp()
    writer = blank_writer(ours, filters)
    ours.draw_as_textual(writer)
    for frame in frames:
        writer.show([row_of(*each) for each in frame])
        textuals.draw_as_textual(writer)
        assert ours.cells() == textuals.cells()


def test_a_link_ends_with_its_text():
    app = FakeApp()
    linked = row_of(("here", GROUND + Style(link="https://a.example")), (" only", GROUND))
    blank_writer(app).show([linked, row_of(), row_of()])
    assert ";https://a.example\x1b\\here\x1b]8;;\x1b\\ only" in app.written


def test_a_row_leaves_nothing_behind_on_a_terminal_that_draws_its_glyphs_wider():
    app = FakeApp()
    writer, write = blank_writer(app), app.write_frame
    app.write_frame = lambda codes: write(codes.replace("•", "漢"))
    for text in ("••• wide", "a"):
        writer.show([row_of((text, GROUND)), row_of(), row_of()])
    assert app.terminal.text().split() == ["a"]


def test_the_changed_rows_of_a_covered_widget_are_left_to_textual():
    app, refreshed = FakeApp(region=None), []
    writer = blank_writer(app, refresh=lambda *regions: refreshed.extend(regions))
    writer.show([row_of(), row_of(("new", GROUND)), row_of()])
    assert (app.written, refreshed) == ("", [Region(0, 1, PLACE.width, 1)])

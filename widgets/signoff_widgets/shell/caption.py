"""The line above the shell: where it is, what it is doing, and whether it has the keyboard."""

import signal

from rich.cells import cell_len
from rich.segment import Segment
from textual.strip import Strip

from signoff.core.text import count, one_line
from signoff.core.value import Value
from signoff_widgets.shell.painter import Painter

_SHORTEST_PLACE = 8


class Caption(Value):
    place: str
    running: str | None = None
    active: bool = False
    back: int = 0
    trouble: str = ""
    """An exit, or input that was refused."""
    side: str = ""

    def strip(self, painter: Painter, width: int) -> Strip:
        palette = painter.palette
        rule, name = ("━", "● shell") if self.active else ("─", "shell")
        name = f"{name} {self.side}".rstrip()
        line = painter.chrome(palette.accent if self.active else palette.border)
        quiet = painter.chrome(palette.muted)
        head = [
            Segment(f"{rule} ", line),
            Segment(name, painter.chrome(palette.accent, True) if self.active else quiet),
        ]
        state = []
        if self.back:
            state.append(Segment(f" · ↑ {count(self.back, 'line')} back", painter.chrome(palette.warning)))
        if self.trouble:
            state.append(Segment(f" · {self.trouble}", painter.chrome(palette.warning)))
        elif self.running:
            state.append(Segment(f" · {one_line(self.running)}", painter.chrome(palette.text)))
        room = width - sum(segment.cell_length for segment in head + state) - len(" ·  ─")
        place = [Segment(f" · {_tail(one_line(self.place), room)}", quiet)] if room >= _SHORTEST_PLACE else []
        return Strip([*head, *place, *state, Segment(" " + rule * width, line)]).crop(0, width)


def exit_text(status: int) -> str:
    if status >= 0:
        return f"exited with {status}"
    return f"ended by {next((known.name for known in signal.Signals if known == -status), f'signal {-status}')}"


def _tail(text: str, room: int) -> str:
    if cell_len(text) <= room:
        return text
    text = text[-room:]
    while cell_len(text) >= room:
        text = text[1:]
    return f"…{text}"

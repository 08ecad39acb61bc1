"""The shortcuts against the plain way, our storage against pyte's, and random input against the invariants."""

import random

import pyte
import pytest
from rich.cells import cell_len

from signoff.core.text import printable
from signoff.terminal.emulator import Emulator
from signoff.terminal.parser import LONGEST_SEQUENCE
from signoff.terminal.style import STYLE_BYTES
from signoff.terminal.viewport import ScrollbackView
from signoff.terminal.widths import FILLER

# fmt: off
SIMPLE = [
    *["\r\n"] * 8, "word ", "a much longer run of text ", "\t", "\b", "\r", "\n", "\a", "漢字", "é", "e\u0301", "👩‍👧",
    "❤️", "\u200d", "\x1b[0m", "\x1b[m", "\x1b[1m", "\x1b[22m", "\x1b[31m", "\x1b[39m", "\x1b[44m", "\x1b[38;2;1;2;3m",
    "\x1b[4:3m", "\x1b[K", "\x1b[1K", "\x1b[2K",
]
OTHER = [
    *(f"\x1b[{rest}" for rest in (
        "H", "3;4H", "2A", "9B", "3C", "2D", "J", "1J", "2J", "3J", "2L", "M", "2@", "3P", "2X", "S", "2T", "3b",
        "2;4r", "r", "3g", "Z", "4h", "4l", "20h", "20l", "?6h", "?6l", "?7l", "?7h", "?45h", "?45l", "?1049h",
        "?1049l", "?47h", "?47l", "6n", "!p", " @", "'}", "1\r\n;2H", "",
    )),
    *(f"\x1b{rest}" for rest in ("7", "8", "M", "D", "E", "H", "c", "#8", "(0", "(B", ")0", "]0;t", "P", "\\", "")),
    "\x0e", "\x0f", "\x18", "\x1b]133;C\a", "\x1b]133;D\a", "\x1b]11;?\a", "\udcff", "\udce6",
]
# fmt: on


def stream(generator, length, other_share):
    pieces = (generator.choice(OTHER if generator.random() < other_share else SIMPLE) for _ in range(length))
    return "".join(pieces).encode(errors="surrogateescape")


def outcome(chunks, size, may_skip):
    replies = []
    emulator = Emulator(*size, reply=replies.append)
    emulator.may_skip = may_skip
    for chunk in chunks:
        emulator.feed(chunk)
    screen = emulator.screen
    rows = [(r.text, r.styles, r.marks, r.wrapped, r.landmarks) for r in screen.scrollback.last(10**9) + screen.rows]
    return (rows, screen.cursor.x, screen.cursor.y, screen.style, screen.mode, replies), emulator.fast_forward.skipped


def test_any_chunking_with_or_without_the_fast_path_gives_the_same_screen_and_scrollback():
    used_fast_path = 0
    for seed in range(400):
        generator = random.Random(seed)
        size = generator.randint(2, 30), generator.randint(1, 6)
        data = stream(generator, generator.randint(1, 500), generator.choice([0, 0.005, 0.03, 0.4]))
        cuts = sorted(generator.choices(range(len(data)), k=generator.randint(0, 6)))
        chunks = [data[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
        plain, _ = outcome([data[n : n + 1] for n in range(len(data))], size, may_skip=False)
        fast, skipped = outcome(chunks, size, may_skip=True)
        assert fast == plain, seed
        assert outcome(chunks, size, may_skip=False)[0] == plain, seed
        used_fast_path += bool(skipped)
    assert used_fast_path > 200


def test_text_and_cursor_agree_with_stock_pyte_where_it_is_right():
    # Each follows a carriage return or a move, because pyte and xterm differ on a cursor that waits to wrap.
    edits = [
        "\n",
        "\t",
        "\x1bM",
        *(f"\x1b[{rest}" for rest in ("A", "2B", "K", "1K", "2K", "J", "1J", "2P", "3X", "L")),
    ]
    for seed in range(200):
        generator = random.Random(seed)
        ours, stock = Emulator(20, 6), pyte.Screen(20, 6)
        data = "".join(
            generator.choice(["\r", f"\x1b[{generator.randint(1, 7)};{generator.randint(1, 22)}H"])
            + generator.choice(edits)
            + "some text to draw, and to wrap"[: generator.randint(0, 30)]
            for _ in range(30)
        )
        ours.feed(data.encode())
        pyte.Stream(stock).feed(data)
        assert ours.screen.display == stock.display, seed
        assert (ours.screen.cursor.x, ours.screen.cursor.y) == (stock.cursor.x, stock.cursor.y), seed


def noise(generator):
    kind = generator.random()
    if kind < 0.15:
        return generator.randbytes(generator.randint(1, 30))
    if kind < 0.25:
        return "".join(chr(generator.randrange(0x2_0000)) for _ in range(5)).encode(errors="replace")
    if kind < 0.6:
        return stream(generator, 6, 0.5)
    numbers = generator.choices(["", "0", "1", "2", "5", "6", "38", "47", "1049", "99999", "²", "1:2"], k=3)
    prefix, middle = generator.choice(["", "", "", *"?>=<"]), generator.choice(["", "", "", *" !$'"])
    final = chr(generator.randint(0x40, 0x7E))
    return f"\x1b[{prefix}{';'.join(numbers[: generator.randint(0, 3)])}{middle}{final}".encode()


@pytest.mark.parametrize("seed", range(10))
def test_no_input_raises_or_breaks_a_row(seed):
    generator = random.Random(seed)
    emulator = Emulator(12, 5, scrollback=50)
    screen, viewport = emulator.screen, ScrollbackView(emulator)
    for _ in range(2_500):
        emulator.feed(noise(generator))
        if generator.random() < 0.03:
            emulator.resize(generator.randint(1, 25), generator.randint(1, 8))
            viewport.scroll(generator.randint(-30, 30))
            viewport.select_word(generator.randint(0, 25), generator.randint(0, 8))
            for text in (viewport.selected_text(), emulator.last_output.text(at_prompt=True)):
                assert printable(text) == text
        assert 0 <= screen.cursor.x <= screen.columns and 0 <= screen.cursor.y < screen.lines == len(screen.rows)
        assert len(emulator.parser.unfinished) <= LONGEST_SEQUENCE + 1
        for row in screen.rows + viewport.rows():
            assert len(row.styles) == len(row.text) * STYLE_BYTES <= screen.columns * STYLE_BYTES
            assert not row.text.startswith(FILLER) and printable(row.plain()) == row.plain()
            assert cell_len(row.plain()) == len(row.text), ascii((row.text, row.marks))

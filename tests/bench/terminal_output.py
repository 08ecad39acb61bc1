"""Kinds of terminal output, seeded, as a PTY delivers them to a terminal of 120x40."""

import itertools
import random

_WORDS = "request handler cache session worker timeout retry socket parser commit index buffer".split()  # noqa: SIM905
_WIDE = "端末の出力を速く処理する漢字と한국어中文字符🙂🚀"


def _log(generator, number):
    return f"2026-01-01 12:00:{number % 60:02} INFO {number:07} {' '.join(generator.choices(_WORDS, k=12))}"[:80] + "\n"


def _coloured(generator, number):
    words = (f"\x1b[{generator.choice('01')};3{generator.randint(1, 6)}m{word}\x1b[0m" for word in _WORDS[:8])
    return f"{number:07} {' '.join(words)}\n"


def _cjk(generator, number):
    return f"{number:07} {''.join(generator.choices(_WIDE, k=35))}\n"


def _redraw(generator, _):
    def row(y):
        fields = (f"\x1b[38;5;{generator.randint(16, 231)}m{generator.choice(_WORDS):<14}" for _ in range(8))
        return f"\x1b[{y};1H{''.join(fields)}\x1b[0m\x1b[K"

    return "".join(map(row, range(1, 41)))


def _true_colour(generator, _):
    return "".join(f"\x1b[38;2;{r};{g};{b}m{r % 10}" for r, g, b in (generator.randbytes(3) for _ in range(100)))


KINDS = {
    "plain lines": _log,
    "coloured lines": _coloured,
    "CJK lines": _cjk,
    "redraws": _redraw,
    "no newline": lambda generator, number: _log(generator, number).strip(),
    "true colour": _true_colour,
    "accents": lambda generator, _: "".join(f"{letter}\u0301" for letter in generator.choice(_WORDS)),
}


def workload(kind, size):
    """At least `size` bytes, with line ends as a program writes them."""
    generator, numbers, data = random.Random(0), itertools.count(), bytearray()
    while len(data) < size:
        data += KINDS[kind](generator, next(numbers)).encode()
    return bytes(data)

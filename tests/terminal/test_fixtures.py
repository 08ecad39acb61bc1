"""The escape-sequence fixtures of xterm.js, whose expected screens were captured from xterm."""

import os
from pathlib import Path

import pytest

from signoff.terminal.emulator import Emulator

FOLDER = Path(os.environ.get("SIGNOFF_TERMINAL_CASES") or Path(__file__).parents[3] / "shared" / "terminal-cases")
# Both concern a cursor that has just filled the last column.
EXPLAINED = {
    # xterm's erase-to-end-of-line removes the last character. Coloured `grep` erases after each match, and would lose
    # a character at every such wrap.
    "t0055-EL",
    # After a backward tab xterm still wraps. We draw at the tab stop, as after any other move of the cursor.
    "t0084-CBT",
}


def matches(case):
    emulator = Emulator(80, 25)
    emulator.feed(case.read_bytes().replace(b"\n", b"\r\n"))
    expected = [line.rstrip() for line in case.with_suffix(".text").read_text().split("\n")]
    return emulator.lines() == (expected + [""] * 25)[:25]


@pytest.mark.skipif(not FOLDER.is_dir(), reason=f"no fixtures in {FOLDER}: set SIGNOFF_TERMINAL_CASES to their folder")
def test_every_fixture_matches_xterm_but_the_explained_ones():
    cases = list(FOLDER.glob("*.in"))
    assert len(cases) == 76
    assert {case.stem for case in cases if not matches(case)} == EXPLAINED

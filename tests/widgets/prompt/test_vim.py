"""What real vim cannot be asked about: chips, glyphs of several characters, undo, and bounds."""

import random

import pytest

from signoff.core.mentions import Source
from signoff_widgets.prompt.draft import MARK, Chip, Draft
from signoff_widgets.prompt.layout import cells_of
from signoff_widgets.prompt.vim.scan import Refused
from tests.widgets.prompt.test_against_vim import command
from tests.widgets.prompt.vim_typing import BACKSPACE, ESC, Typist

CHIP = Draft.of(Chip.sized("pasted", "Long\n" * 20))
MENTION = Draft.of("@a.py", Source.TYPED.times(1))
GLYPHS = ["👩‍👩‍👧", "🇩🇪", "👍🏽", "❤️", "e\u0301\u0323", "字"]
PIECES = [CHIP, MENTION, *map(Draft.of, [*GLYPHS, "@pasted", "word", "(", ")", '"', " ", " ", "\n", "\t"])]


def test_no_command_splits_a_glyph_or_loses_track_of_a_chip_or_mention_and_each_is_one_step_of_undo():
    pick = random.Random(0)
    for _ in range(300):
        typist = Typist(sum(pick.choices(PIECES, k=pick.randrange(12)), Draft()))
        for _ in range(6):
            before, keys = typist.buffer.draft, command(pick) + ESC
            after = typist.type(keys).buffer.draft
            assert (len(after.chips), len(after.sources)) == (after.text.count(MARK), after.text.count("@"))
            assert typist.buffer.cursor in [*(cell.offset for cell in cells_of(after)), len(after.text)]
            assert [cell for cell in cells_of(after) if cell.kind == "escape"] == [], (before.text, keys)
            if after != before:
                assert typist.type("u").buffer.draft == before, keys
                assert typist.type("\x12").buffer.draft == after, keys


def test_any_keys_leave_the_cursor_in_the_text():
    pick = random.Random(0)
    keys = [*map(chr, range(32, 127)), *"\n\x12é", BACKSPACE, *ESC * 8, *"vViaow.u" * 3]
    for _ in range(100):
        typist = Typist(sum(pick.choices(PIECES, k=pick.randrange(12)), Draft()))
        for key in pick.choices(keys, k=100):
            buffer = typist.type(key).buffer
            assert 0 <= buffer.selection.start <= buffer.selection.stop <= len(typist.text) >= buffer.cursor >= 0


def test_a_chip_and_a_mention_move_with_their_text():
    moved = Typist(MENTION + Draft.of("\n") + CHIP).type("ddp").buffer.draft
    assert moved == CHIP + Draft.of("\n") + MENTION


@pytest.mark.parametrize(
    ("text", "keys", "result"),
    [
        ("One two. Three! Four", "fTdas", "One two. Four"),
        ("One two. Three! Four", f"wcisNo.{ESC}", "No. Three! Four"),
        ("a b c", '"xdwdw"xP"_x', "ac"),
        ("a b c", 'ywwdw"0P', "a a c"),
        ("ab cd", f"ea{BACKSPACE}XY{ESC}$.", "aXY cXY"),
        ("f(g(aa), b)", "favi(i(d", "f()"),
        ("one two", "dwdw2u\x12", "two"),
        ("one two", "maq:'aZZ:s/one/x/\n", "one two"),
    ],
)
def test_more_commands(text, keys, result):
    assert Typist(text).type(keys).text == result


@pytest.mark.parametrize("keys", ["999999999w", "yl999999999p", f"999999999ix{ESC}", "VG>", "VGrx", "VGU", "yGGp"])
def test_work_past_the_bound_is_refused_with_its_reason_and_changes_nothing_more(keys):
    typist = Typist(text := "ab (cd\n" * 1_400_000).type(keys[:-1])
    before = typist.text
    with pytest.raises(Refused, match=r"too far|at most|would grow"):
        typist.press(keys[-1])
    assert typist.text is before and len(before) <= len(text) + 1


def test_copies_of_a_chip_count_with_their_whole_text():
    typist = Typist(Draft.of(Chip.sized("pasted", "x" * 5_000_000))).type("ylp")
    with pytest.raises(Refused, match="past 12 MB"):
        typist.press("p")
    assert typist.text == MARK * 2


def test_a_selection_by_the_mouse_is_visual_mode():
    typist = Typist("one two three")
    typist.buffer.move(4)
    typist.buffer.move(8, select=True)
    typist.vim.follow()
    assert typist.type("d$p").text == "one threetwo "

from signoff.terminal.emulator import Emulator
from signoff.terminal.viewport import ScrollbackView


def viewing(text):
    emulator = Emulator(10, 3, scrollback=500)
    emulator.feed(text.replace("\n", "\r\n").encode())
    return emulator, ScrollbackView(emulator)


def shown(viewport):
    return [row.plain() for row in viewport.rows()]


def test_a_view_and_a_selection_stay_on_their_text_while_output_arrives():
    emulator, viewport = viewing("".join(f"{n}\n" for n in range(100)))
    viewport.scroll(-50)
    viewport.select((viewport.place(1, 0), viewport.place(0, 2)))
    emulator.feed(b"a line that wraps twice over\r\n" * 50)
    assert (shown(viewport), viewport.selected_text()) == (["48", "49", "50"], "8\n49\n5")


def test_scrolling_stops_at_both_ends():
    emulator, viewport = viewing("a\nb\nc\nd\ne")
    viewport.scroll(-99)
    assert (shown(viewport), viewport.back) == (["a", "b", "c"], 2)
    viewport.scroll(99)
    assert (shown(viewport), viewport.back, emulator.may_skip) == (["c", "d", "e"], 0, True)


def test_a_backward_selection_joins_wrapped_rows_and_takes_wide_characters_whole():
    _, viewport = viewing("漢字 wrapped漢\nnext")
    viewport.select((viewport.place(2, 1), viewport.place(1, 0)))
    assert viewport.selected_text() == "漢字 wrapped漢"


def test_a_word_is_a_whole_path_even_across_a_wrap():
    _, viewport = viewing("at (src/cart.py:41) x")
    viewport.select_word(1, 1)
    assert viewport.selected_text() == "src/cart.py:41"
    viewport.select_line(1, 1)
    assert viewport.selected_text() == "at (src/cart.py:41) x"

import asyncio

import pytest
from textual.app import App
from textual.events import Key

from signoff.core.failure import SignoffError
from signoff_widgets.prompt.completion import Completion
from signoff_widgets.prompt.editor import PromptEditor
from signoff_widgets.prompt.menu import CompletionMenu
from signoff_widgets.prompt.paste_editor import PasteEditor
from signoff_widgets.themes import install_themes
from tests.waiting import until

LOG = "".join(f"line {number}\n" for number in range(120))


def completer(*texts):
    async def complete(query):
        return [Completion(text) for text in texts if query in text]

    return complete


class PromptApp(App):
    def __init__(self, **options):
        super().__init__(**options)
        install_themes(self)
        self.menu = CompletionMenu()
        self.editor = PromptEditor(self.menu, placeholder="Ask [anything]")
        self.editor.completion.completers = {
            "/": completer("mode", "model"),
            "@": completer("a b.txt", "src/", "src/cart.py"),
        }

    def compose(self):
        yield self.menu
        yield self.editor

    async def keys(self, *keys):
        return [await self.editor.press(Key(key, None)) for key in keys]

    async def shows(self, widget, *expected):
        def lines():
            return [line.text.rstrip() for line in widget.render_lines(widget.size.region)]

        await until(lambda: lines() == list(expected), 10, lines)


@pytest.fixture
async def app():
    app = PromptApp()
    async with app.run_test(size=(40, 12)) as app.pilot:
        yield app


async def test_it_grows_to_a_cap_marks_what_is_out_of_view_and_shrinks_again(app):
    await app.shows(app.editor, "›  Ask [anything]")
    await app.keys("1", "ctrl+j", "2")
    await app.shows(app.editor, "› 1", "  2")
    app.editor.insert_text("\n3\n4\n5")
    await app.shows(app.editor, "↑ 2", "  3", "  4", "  5")
    await app.keys("ctrl+home")
    await app.shows(app.editor, "› 1", "  2", "  3", "↓ 4")
    assert app.editor.take() == "1\n2\n3\n4\n5"
    await app.shows(app.editor, "›  Ask [anything]")


async def test_it_wraps_again_after_a_resize(app):
    app.editor.draft = "one two three four five"
    await app.pilot.resize_terminal(20, 12)
    await app.shows(app.editor, "› one two three", "  four five")


async def test_only_a_change_of_the_text_is_reported_and_strange_keys_are_refused(app):
    seen = []
    app.editor.on_change = lambda: seen.append(app.editor.draft)
    assert await app.keys("a", "left", "backspace", "f5", "up", "alt+o") == [True, True, True, False, False, False]
    assert seen == ["a"]


async def test_a_paste_between_cjk_text_is_unchanged_but_for_its_line_ends(app):
    await app.keys("你", "好", "left")
    app.editor.paste("a\t\r\nb \x1b\x19\rc\ufffc")
    assert app.editor.draft == "你a\t\nb \x1b\x19\nc\ufffc好"
    await app.shows(app.editor, "› 你a", r"  b \e\x19", r"  c\u{FFFC}好")


async def test_a_paste_of_1_mb_is_one_chip_that_deletes_and_returns_as_a_unit(app):
    app.editor.paste(LOG * 1000)
    await app.keys("!")
    await app.shows(app.editor, "› [pasted 120,000 lines]!")
    await app.keys("backspace", "backspace")
    assert app.editor.is_empty
    await app.keys("ctrl+z")
    assert app.editor.draft == LOG * 1000 + "!"


async def test_a_chip_opens_by_key_and_its_edit_changes_the_draft_and_the_label(app):
    app.editor.attach("shell\noutput", "$ ls")
    app.editor.paste(LOG)
    await app.keys("alt+o")
    assert isinstance(app.screen, PasteEditor)
    await app.pilot.press("x", "enter")
    app.screen.press(Key("escape", None))
    assert app.editor.draft == "$ lsx\n" + LOG
    await app.shows(app.editor, "› [shell output][pasted 121 lines]")


async def test_a_click_opens_a_chip_and_elsewhere_moves_the_cursor(app):
    app.editor.insert_text("ab")
    app.editor.paste(LOG)
    await app.pilot.click(app.editor, offset=(3, 0))
    await app.keys("-")
    assert app.editor.draft == "a-b" + LOG
    await app.pilot.click(app.editor, offset=(9, 0))
    assert isinstance(app.screen, PasteEditor)


async def test_a_drag_selects_for_the_screen_to_copy_and_to_clear(app):
    app.editor.draft = "one two three"
    await app.pilot.mouse_down(app.editor, offset=(6, 0))
    await app.pilot.hover(app.editor, offset=(9, 0))
    await app.pilot.mouse_up(app.editor, offset=(9, 0))
    assert app.screen.get_selected_text() == "two"
    app.screen.clear_selection()
    await app.pilot.pause()
    await app.keys("!")
    assert app.editor.draft == "one two! three"


async def test_a_walk_in_the_history_keeps_the_draft_and_edits_on_the_way(app):
    app.editor.set_history(["oldest", "two\nlines", "/mode"])
    app.editor.paste(LOG)
    await app.keys("up", "up", "up", "!", "up")
    assert (app.editor.draft, app.editor.draft_to_keep.expanded) == ("oldest!", LOG)
    await app.keys("down", "up")
    assert app.editor.draft == "oldest!"
    await app.keys("down", "down", "down", "down")
    assert app.editor.draft == LOG and app.editor.chip_at_cursor()


async def test_sending_an_old_prompt_brings_the_draft_back(app):
    app.editor.set_history(["old"])
    await app.keys(*"new", "up")
    assert (app.editor.take(), app.editor.draft) == ("old", "new")


async def test_up_brings_back_a_cleared_draft(app):
    app.editor.draft = LOG * 100
    app.editor.take()
    assert app.editor.is_empty
    await app.keys("up")
    assert app.editor.draft == LOG * 100 and app.editor.chip_at_cursor().label == "[folded 12,000 lines]"


async def test_a_slash_completes_only_at_the_start_and_an_at_sign_only_at_a_word_start(app):
    await app.keys(*"/mo", "down")
    await app.shows(app.menu, "  /mode", "▸ /model")
    assert app.editor.accept_completion() and app.editor.draft == "/model "
    for key in "/ me@":
        await app.keys(key)
        assert not app.editor.menu_open


async def test_a_path_with_spaces_is_quoted_and_a_folder_goes_on_completing(app):
    await app.keys(*"@b")
    app.editor.accept_completion()
    await app.keys(*"@s")
    app.editor.accept_completion()
    await app.shows(app.menu, "▸ src/", "  src/cart.py")
    await app.pilot.click(app.menu, offset=(3, 1))
    assert app.editor.draft == '@"a b.txt" @src/cart.py ' and not app.editor.menu_open


async def test_a_closed_menu_stays_closed_for_that_word(app):
    await app.keys(*"@s")
    app.editor.completion.close()
    await app.keys("r")
    assert not app.editor.menu_open
    await app.keys(*" @")
    assert app.editor.menu_open


async def test_typing_does_not_wait_for_a_slow_completer_and_a_stale_row_is_never_inserted(app):
    answer = asyncio.Event()

    async def slow(query):
        if query:
            await answer.wait()
        return [Completion(f"for-{query}")]

    app.editor.completion.completers["@"] = slow
    await app.keys(*"@ab")
    assert app.editor.menu_open and app.editor.completion.selected is None
    assert not app.editor.accept_completion() and app.editor.draft == "@ab"
    answer.set()
    await until(lambda: app.editor.draft == "@for-ab ")


async def test_names_and_failures_in_the_menu_stay_text(app):
    async def failing(query):
        raise SignoffError("No [/] list.")

    app.editor.completion.completers = {"@": completer("[b]\x1b]52\n"), "/": failing}
    await app.keys("@")
    await app.shows(app.menu, r"▸ [b]\e]52")
    await app.keys("backspace", "/")
    await app.shows(app.menu, "  No [/] list.")

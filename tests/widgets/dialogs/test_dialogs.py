import asyncio
from time import monotonic

import pytest
from rich.text import Text
from textual.events import Paste

from signoff.core.failure import SignoffError
from signoff_widgets.dialogs.ask_text import AskText
from signoff_widgets.dialogs.confirm import GUARD_SECONDS, Confirm
from signoff_widgets.dialogs.page import Page
from signoff_widgets.dialogs.picker import Picker, Row
from signoff_widgets.dialogs.progress import Progress
from tests.waiting import until
from tests.widgets.stage import HOSTILE, HOSTILE_SHOWN, key, stage

ROWS = [Row(str(number), f"session {number}") for number in range(5000)]


async def test_keys_typed_as_a_picker_opens_land_in_it_in_order():
    async with stage() as app:
        app.open(Picker("Sessions", ROWS))
        app.send(*"4321", "enter", "enter")
        assert await until(lambda: app.results) == [ROWS[4321]]


async def test_new_rows_keep_the_query_and_the_cursor_and_extra_keys_report_the_row():
    async with stage() as app:
        seen = []
        picker = app.open(Picker("S", ROWS[:30], keys={"ctrl+d": "Delete"}, on_key=lambda *call: seen.append(call)))
        app.send("2", "down", "down")
        assert "^D Delete" in await app.look()
        before = picker.current
        picker.set_rows(ROWS[3:30])
        app.send("ctrl+d")
        assert await until(lambda: seen) == [("ctrl+d", before)]
        picker.set_rows([row for row in ROWS[3:30] if row != before])
        assert picker.typed == "2" and picker.current not in (None, before)


async def test_enter_waits_for_the_results_of_what_was_typed():
    gates = {}

    async def search(text):
        await gates.setdefault(text, asyncio.Event()).wait()
        return [Row(text, text)]

    async with stage() as app:
        app.open(Picker("Search", ROWS[:3], search=search))
        app.send("a")
        await until(lambda: "a" in gates)
        app.send("b", "enter")
        await until(lambda: "ab" in gates)
        gates["a"].set()
        await app.look()
        assert not app.results
        gates["ab"].set()
        assert await until(lambda: app.results) == [Row("ab", "ab")]


async def test_a_failed_search_says_why():
    async def search(text):
        raise SignoffError("Cannot search", "The disk is full")

    async with stage() as app:
        app.open(Picker("Search", search=search))
        assert "The disk is full" in await app.look()


async def test_a_click_chooses_its_row():
    async with stage() as app:
        app.open(Picker("Sessions", ROWS[:5]))
        lines = (await app.look()).split("\n")
        await app.pilot.click(offset=(20, next(y for y, line in enumerate(lines) if "session 3" in line)))
        assert await until(lambda: app.results) == [ROWS[3]]


def pressed_at(name, time):
    event = key(name)
    event.time = time
    return event


@pytest.mark.parametrize("by_enter", [True, False])
async def test_enter_confirms_unless_it_was_typed_ahead_is_held_or_ends_a_line_of_text(by_enter):
    async with stage() as app:
        now = monotonic()
        dialog = app.open(Confirm("Delete?", "For good.", {"y": "Delete", "o": "Only one"}, by_enter=by_enter))
        assert "Enter Delete · o Only one" in await app.look()
        for wait, name in [
            (0, "enter"),
            (0.6, "enter"),
            *[(0.03, "enter")] * 3000,
            (5, "h"),
            (0.2, "i"),
            (0.5, "enter"),
        ]:
            dialog.take_key(pressed_at(name, now := now + wait))
        dialog.redraw()
        assert "Too soon" in await app.look()
        dialog.press(pressed_at("down", now + 1))
        dialog.press(pressed_at("enter", now + 1.1))
        assert await until(lambda: app.results) == ["y"]


async def test_a_confirmation_ignores_early_keys():
    async with stage() as app:
        opened = monotonic()
        dialog = app.open(Confirm("Quit?", "A turn is running.", {"y": "Quit"}))
        app.send("y")
        await app.look()
        dialog.press(pressed_at("y", opened + GUARD_SECONDS - 0.01))
        assert "Too soon" in await app.look()
        dialog.press(pressed_at("y", monotonic() + GUARD_SECONDS))
        assert await until(lambda: app.results) == ["y"]


async def test_a_pasted_secret_is_never_drawn():
    async with stage() as app:
        app.open(AskText("Key", secret=True))
        app.post_message(Paste("made-up-key\n"))
        screen = await app.look()
        assert "•" * 11 in screen and "made-up" not in screen
        app.send("enter")
        assert await until(lambda: app.results) == ["made-up-key"]


async def test_a_long_page_scrolls_to_its_end_with_its_choices_in_view():
    async with stage() as app:
        app.open(Page("Log", "\n".join(f"  entry {n} " + "word " * 20 for n in range(2000)), {"enter": "Undo"}))
        await app.look()
        app.send("end")
        screen = await app.look()
        assert "entry 1999" in screen and "of 4,000" in screen and "Enter Undo" in screen


async def test_work_that_ends_under_another_dialog_closes_only_its_own():
    async with stage() as app:
        progress = app.open(Progress("Installing"))
        for number in range(500):
            progress.add_line(f"\x1b[32mstep {number}\n")
        assert "│ step 499" in await app.look()
        page = app.open(Page("Help", "text"))
        progress.dismiss()
        await app.look()
        assert app.screen is page
        app.send("escape")
        await until(lambda: len(app.screen_stack) == 1)
        assert not progress.cancelled


async def test_escape_cancels_work_and_a_late_dismiss_is_harmless():
    async with stage() as app:
        progress = app.open(Progress("Installing"))
        app.send("escape")
        await until(lambda: app.results)
        progress.add_line("late")
        progress.dismiss()
        await app.look()
        assert progress.cancelled and app.results == [None]


@pytest.mark.parametrize("theme", ["dark", "terminal"])
async def test_every_dialog_shows_text_as_text_even_without_colour(theme, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    dialogs = [
        (Picker(HOSTILE, [Row("k", HOSTILE, group=HOSTILE, note=HOSTILE), Row("d", "", HOSTILE)], footer=HOSTILE), 6),
        (Confirm(HOSTILE, HOSTILE, {"y": "Yes"}), 2),
        (AskText(HOSTILE, HOSTILE, HOSTILE), 3),
        (Page(HOSTILE, Text(HOSTILE.replace("\x07", "\\x07"), "bold")), 2),
    ]
    async with stage(theme=theme) as app:
        for dialog, places in dialogs:
            app.open(dialog)
            assert (await app.look()).count(HOSTILE_SHOWN) == places
            dialog.dismiss()


async def test_a_dialog_follows_the_window_as_it_shrinks():
    async with stage(size=(160, 45)) as app:
        app.open(Picker("Sessions", ROWS))
        await app.look()
        await app.pilot.resize_terminal(40, 10)
        lines = (await app.look()).split("\n")
        assert lines[0].endswith("╮") and "Esc Close" in lines[-1]

import subprocess
import sys
from itertools import pairwise

from rich.text import Text
from textual import events

from signoff.core.events import Level
from signoff.core.models import Usage
from signoff.core.rewinds import AgentMemory, Rewind, RewindState
from signoff.core.transcript import AgentText, Notice, UserMessage
from signoff_widgets.markdown.document import Document
from signoff_widgets.palette import LIGHT
from signoff_widgets.transcript.layout import MOST_AT_ONCE, MOST_BLOCKS, MOST_ROWS
from tests.waiting import until
from tests.widgets.transcript.stage import staged
from tests.widgets.transcript.test_blocks import tool

COMMAND = "printf '%s\\n'  " + " ".join(f"--flag-{number}=你\tx" for number in range(16))


def numbered(start, end):
    return "".join(f"- item {number}.\n" for number in range(start, end))


def messages(count):
    return [UserMessage(f"ask {n}.") if n % 2 == 0 else AgentText(f"**reply** {n}.") for n in range(count)]


async def test_the_welcome_stays_below_a_warning_and_gives_way_to_the_first_prompt():
    async with staged() as app:
        app.view.welcome = [Text("Hello [/]", "bold"), Text(""), Text("there")]
        assert app.rows()[1:4] == ["  Hello [/]", "", "  there"]
        app.transcript.add(Notice(Level.WARNING, "It asks little"))
        await app.shows("It asks little")
        assert app.text().index("It asks little") < app.text().index("Hello [/]")
        app.transcript.add(UserMessage("hi"))
        await app.shows("› hi")
        assert "Hello" not in app.text()


async def test_scrolled_up_the_view_stays_put_while_a_reply_streams():
    async with staged(AgentText(numbered(0, 100))) as app:
        await app.mouse(events.MouseScrollUp, (5, 5), button=0)
        before = [row[:40].rstrip() for row in app.rows()[:-1]]
        assert "item 95." in before[-1] and "more below" in app.rows()[-1]
        app.transcript.append_text(0, numbered(100, 900))
        await app.shows("new output below")
        assert [row[:40].rstrip() for row in app.rows()[:-1]] == before
        await app.click((40, 23))
        assert app.rows()[-1] == "  • item 899."


async def test_paging_passes_every_row_and_follows_again_at_the_end():
    async with staged(AgentText(numbered(0, 300))) as app:
        app.view.show_block(0)
        seen = app.text()
        while not app.view.following:
            app.view.page(1)
            seen += app.text()
        assert all(f"item {number}." in seen for number in range(300))
        app.transcript.append_text(0, "- the end")
        await app.shows("the end")


async def test_a_long_transcript_is_laid_out_only_where_it_is_seen_and_its_caches_are_bounded():
    async with staged(*messages(10_000)) as app:
        layout = app.view._rows
        assert app.rows()[-1] == "  reply 9999." and len(layout._entries) < 24
        app.view.show_block(5000)
        await app.pilot.resize_terminal(50, 20)
        assert "ask 5000." in app.rows()[1] and len(layout._entries) < 48
        app.view.scroll_lines(-4000)
        assert "ask 3000." in app.rows()[1]
        assert len(layout._entries) <= MOST_BLOCKS and sum(map(len, layout._rows.values())) <= MOST_ROWS


async def test_chunks_are_merged_into_one_frame_that_repaints_only_their_row(monkeypatch):
    async with staged(UserMessage("hi"), AgentText("a")) as app:
        repainted = []
        monkeypatch.setattr(app.view, "refresh", lambda *regions, **_: repainted.extend(regions))
        for _ in range(50):
            app.transcript.append_text(1, "b")
        await app.shows("b" * 50)
        assert [(region.y, region.height) for region in repainted] == [(3, 1)]
        assert app.view._frame is None


async def test_a_hidden_view_does_nothing_until_it_is_shown():
    async with staged(AgentText("one")) as app:
        app.view.display = False
        await app.pilot.pause()
        app.transcript.add(AgentText("two"))
        assert app.view._frame is None and 1 not in app.view._rows._entries
        app.view.display = True
        await app.shows("two")


async def test_a_corrected_reply_and_a_new_theme_are_drawn():
    async with staged(AgentText("wrong")) as app:
        app.transcript.replace(0, AgentText("right"))
        await app.shows("right")
        app.theme = "light"
        await until(lambda: {s.style.bgcolor.name for s in app.strip(1)} == {LIGHT.background})


async def test_no_color_leaves_only_greys(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with staged(AgentText("# Title"), tool()) as app:
        colours = {piece.style.color for strip in app.view.render_lines(app.view.size.region) for piece in strip}
        assert {len(set(colour.get_truecolor())) for colour in colours} == {1}


async def test_a_click_unfolds_a_call_in_place_and_folds_it_again():
    async with staged(AgentText(numbered(0, 40)), tool(output=numbered(0, 3)), AgentText("after")) as app:
        await app.click(app.find("pytest"))
        assert "$ pytest -q" in app.text() and "│ - item 2." in app.text()
        await app.click(app.find("pytest"))
        assert "$ pytest -q" not in app.text()


async def test_unfolding_everything_at_the_very_start_keeps_the_start_in_view():
    async with staged(UserMessage("Begin"), tool(output=numbered(0, 40)), *messages(100)) as app:
        app.view.show_block(0)
        app.view.toggle_all()
        assert "Begin" in app.text() and "item 0." in app.text()


async def test_the_last_reply_and_its_code_are_never_those_that_a_rewind_abandoned():
    rewind = Rewind("id", 2, RewindState.DONE, AgentMemory("agent", "/project", None), Usage())
    turns = UserMessage("one"), AgentText("```\nkept\n```"), UserMessage("two"), AgentText("```\ngone\n```")
    async with staged(*turns, Notice(Level.INFO, "Went back", rewind=rewind)) as app:
        assert (await app.view.last_reply(), await app.view.last_code_block()) == ("```\nkept\n```", "kept")


async def test_browsing_stops_on_blocks_and_code_blocks_and_copies_their_source():
    reply = "Two ways:\n```sh\n\tmake\n```\nor\n```\n" + "ninja\n" * 900 + "```\n"
    async with staged(UserMessage("how?"), AgentText(reply), AgentText(""), tool(COMMAND)) as app:
        assert app.keys("up") == [False]
        app.view.begin_browsing()
        assert all(app.keys("c", "up", "c", "k", "c"))
        assert "copy code" in app.view.browse_hint and app.rows()[app.find("make")[1]].startswith("▌")
        app.keys("up", "c", "up", "up", "c", "end", "c", "home", "j", "c")
        ninja = "\n".join(["ninja"] * 900)
        await until(lambda: len(app.copies) == 7)
        assert app.copies == [COMMAND, ninja, "\tmake", reply, "how?", COMMAND, reply]
        assert (await app.view.last_reply(), await app.view.last_code_block()) == (reply, ninja)
        assert app.keys("x", "escape") == [False, False]
        app.view.end_browsing()
        assert "▌" not in app.text()


async def test_enter_unfolds_reasoning():
    async with staged(AgentText("First.\n\nSecond.", reasoning=True), AgentText("Done.")) as app:
        app.view.begin_browsing()
        app.keys("up")
        assert "Second." not in app.text() and "Enter unfold" in app.view.browse_hint
        app.keys("enter")
        assert "Second." in app.text()


async def test_a_wrapped_command_is_selected_as_its_exact_source():
    assert len(COMMAND) > 200
    async with staged(AgentText(f"1. Run:\n   ```sh\n   {COMMAND}\n   ```"), tool(COMMAND)) as app:
        await app.drag((0, 2), (79, 6))
        assert app.view.selected_text() == COMMAND
        await app.click(app.find("✓ run"))
        first = app.find("$ printf")[1]
        await app.drag((79, first + 3), (0, first))
        assert app.view.selected_text() == COMMAND
        app.view.clear_selection()
        assert app.view.selected_text() == ""


async def test_a_selection_joins_wrapped_prose_keeps_markers_and_survives_new_text():
    sentence = "many words " * 10 + "end"
    async with staged(AgentText(f"- {sentence}\n- 你好 world")) as app:
        await app.drag((0, 1), (7, 3))
        app.transcript.add(AgentText(numbered(0, 50)))
        await app.shows("item 49.")
        assert app.view.selected_text() == f"- {sentence}\n- 你好"


async def test_a_double_click_selects_a_word():
    async with staged(AgentText("See src/cart.py:41, then stop.")) as app:
        await app.pilot.double_click(app.view, app.find("cart"))
        assert app.view.selected_text() == "src/cart.py:41"


async def test_dragging_to_the_top_edge_scrolls():
    async with staged(AgentText(numbered(0, 30))) as app:
        await app.mouse(events.MouseDown, (70, 23))
        await app.mouse(events.MouseMove, (0, 0))
        await until(lambda: numbered(0, 30).strip() in app.view.selected_text())
        await app.mouse(events.MouseUp, (0, 0))
        assert app.view._drag_timer is None


async def test_search_steps_through_matches_and_unfolds_only_the_current_one():
    blocks = [AgentText("A **Needle** first"), tool(output=numbered(0, 900) + "hidden needle"), *messages(100)]
    async with staged(*blocks, AgentText("needle and NEEDLE")) as app:

        def current():
            strips = (app.strip(y) for y in range(24))
            return [segment.text for strip in strips for segment in strip if segment.style.reverse]

        assert await app.search("needle") == 4
        assert (app.view.match_position, current()) == ((4, 4), ["NEEDLE"])
        await app.step_match(-1)
        await app.step_match(-1)
        assert "hidden needle" in app.text() and current() == ["needle"]
        await app.step_match(-1)
        assert current() == ["Needle"] and "item 0." not in app.text()
        app.transcript.add(UserMessage("a late needle"))
        await app.step_match(-1)
        assert app.view.match_position == (5, 5) and "late needle" in app.text()
        app.view.end_search()
        assert current() == []
        assert (await app.search("(absent"), app.view.match_position) == (0, (0, 0))


def test_an_empty_transcript_is_drawn_without_the_parser_or_the_lexers():
    script = """
import asyncio, sys
from tests.widgets.transcript.stage import staged
async def draw():
    async with staged() as app:
        assert len(app.rows()) == 24
asyncio.run(draw())
print(sorted({"markdown_it", "pygments"} & set(sys.modules)))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "[]\n"


async def test_a_huge_reply_is_cut_into_pages_in_steps_and_ends_up_formatted(monkeypatch):
    lengths, update = [0], Document.update

    def counted(self, text, end=None):
        lengths.append(end or len(text))
        update(self, text, end)

    monkeypatch.setattr(Document, "update", counted)
    async with staged(AgentText("A sentence.\n\n" * (MOST_AT_ONCE // 4) + "The **last** one.")) as app:
        await app.shows("The last one.")
    assert max(after - before for before, after in pairwise(lengths)) <= MOST_AT_ONCE

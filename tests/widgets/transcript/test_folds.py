"""Runs of calls, and ranges of blocks, under one line."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signoff.core.requests import Decision, Outcome
from signoff.core.tools import Action, Footprint, ToolStatus
from signoff.core.transcript import AgentText, Transcript, UserMessage
from signoff.core.value import replace
from signoff_widgets.drawing.styles import styles_of
from signoff_widgets.palette import DARK
from signoff_widgets.transcript import runs
from signoff_widgets.transcript.fold import Fold, Heading
from signoff_widgets.transcript.layout import Layout, Spot
from tests.waiting import until
from tests.widgets.transcript.stage import staged
from tests.widgets.transcript.test_blocks import drawn, tool

ALLOWED = Decision(Outcome.ALLOWED, "mode ask")
NEEDS_ATTENTION = {
    "a failure": lambda use: replace(use, call=replace(use.call, status=ToolStatus.FAILED)),
    "an exit code": lambda use: replace(use, call=replace(use.call, exit_code=2)),
    "an interruption": lambda use: replace(use, call=replace(use.call, status=ToolStatus.INTERRUPTED)),
    "a denial": lambda use: replace(use, decision=Decision(Outcome.DENIED, "you")),
    "a waiting card": lambda use: replace(use, decision=None, waiting=True, has_card=True),
    "a warning": lambda use: replace(use, warning="Protected path: .env"),
    "no request": lambda use: replace(use, decision=Decision(Outcome.UNASKED)),
}


def read(name, **rest):
    return tool(name, Action.READ, footprint=Footprint(reads=(name,)), decision=ALLOWED, **rest)


def search(pattern, **rest):
    return tool(pattern, Action.SEARCH, decision=ALLOWED, **rest)


def test_reads_and_searches_fold_to_one_line_with_the_thoughts_between_them():
    blocks = read("a"), AgentText("hm", True), read("b"), AgentText("\n"), search("x"), read("a"), AgentText("so", True)
    assert drawn(*blocks, tool("make")) == ["▸ read 2 files, 1 search a, b, x", "▸ Thought so", "✓ run make"]


def test_a_single_read_and_reads_with_a_reply_between_them_do_not_fold():
    assert not [row for row in drawn(read("a"), AgentText("Next"), read("b")) if "▸" in row]


def test_each_subagents_work_folds_under_its_name():
    calls = read("a", subagent="explore"), tool("make", subagent="build"), search("x", subagent="explore")
    running = tool("pytest", status=ToolStatus.RUNNING, subagent="build")
    assert drawn(tool("Look", Action.TASK), *calls, running) == [
        "✓ task Look",
        "▸ explore › read 1 file, 1 search a, x",
        "▸ build › 2 commands ● pytest",
    ]


@pytest.mark.parametrize("subagent", [None, "explore"])
@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize("what", NEEDS_ATTENTION)
def test_no_run_hides_what_needs_attention(what, place, subagent):
    blocks = [read("a", subagent=subagent), read("b", subagent=subagent)]
    blocks.insert(place, NEEDS_ATTENTION[what](read("special", subagent=subagent)))
    heading, line, *_ = drawn(*blocks)
    assert heading.endswith("read 2 files a, b") and "special" in line


BLOCKS = st.sampled_from(
    [
        *(read("a"), search("x"), read("b", subagent="explore"), tool("make"), NEEDS_ATTENTION["a failure"](read("c"))),
        *(AgentText("hm", True), AgentText(""), AgentText("Text"), UserMessage("hi")),
    ]
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 30), BLOCKS), max_size=14), st.integers(0, 8), st.integers(0, 8))
def test_the_rows_are_the_same_in_both_directions_and_however_the_blocks_arrived(changes, start, length):
    def layout_of(transcript):
        layout = Layout(transcript, styles_of(DARK))
        layout.folds.set_ranges([Fold(start, start + length, (Heading("Earlier"),))])
        return layout

    def rows(walk):
        return [(spot, row.text) for spot, row in walk]

    transcript = Transcript()
    layout = layout_of(transcript)
    transcript.watch(layout.folds.changed)
    for index, block in changes:
        transcript.replace(index, block) if index < len(transcript.blocks) else transcript.add(block)
        assert rows(layout.up_from(layout.end))[::-1] == rows(layout_of(transcript).down_from(Spot(0)))


async def test_a_long_run_is_looked_through_once_and_not_for_each_frame(monkeypatch):
    async with staged(*(read(f"{n}.py") for n in range(5000)), tool("make"), AgentText("a")) as app:
        assert "read 5,000 files" in app.text() and len(app.view._rows._entries) == 2
        monkeypatch.setattr(runs, "_summary", None)
        app.transcript.append_text(5001, "bc")
        await app.shows("abc")


async def test_a_run_opens_by_click_or_enter_and_browsing_passes_over_what_it_hides():
    async with staged(UserMessage("hi"), read("a.py"), read("b.py"), AgentText("Done.")) as app:
        app.view.begin_browsing()
        app.keys("up", "c", "up", "c", "down", "enter", "down", "c", "down", "c")
        await until(lambda: len(app.copies) == 4)
        assert app.copies == ["a.py\nb.py", "hi", "a.py", "b.py"]
        assert "▾ read 2 files" in app.text()
        await app.click(app.find("▾ read"))
        assert "▸ read 2 files" in app.text() and "✓" not in app.text()


async def test_a_read_that_was_unfolded_stays_open_when_its_run_grows():
    async with staged(read("a.py", output="its text")) as app:
        await app.click(app.find("a.py"))
        app.transcript.add(read("b.py"))
        await app.shows("b.py")
        assert "its text" in app.text()


async def test_a_selection_across_a_fold_holds_what_is_in_sight():
    async with staged(AgentText("Before"), read("a.py", output="hidden"), read("b.py"), AgentText("After")) as app:
        await app.drag((0, 1), (79, 5))
        assert app.view.selected_text() == "Before\n\n▸ read 2 files  a.py, b.py\n\nAfter"


async def test_a_range_folds_under_its_heading_and_opens_dimmed():
    blocks = UserMessage("first"), read("a.py"), read("b.py"), AgentText("**Wrong**"), UserMessage("second")
    async with staged(*blocks) as app:
        app.view.set_folds([Fold(0, 4, (Heading("1 turn taken back", "first"),), dimmed=True)])
        assert app.rows()[:4] == ["", "┊ ▸ 1 turn taken back  first", "", "  › second"]
        await app.click(app.find("taken back"))
        assert app.rows()[2].startswith("┊ › first") and "┊ ▸ read 2 files" in app.text()
        wrong = app.strip(app.find("Wrong")[1])
        assert {piece.style.color.name for piece in wrong if piece.text.strip()} == {DARK.muted}
        app.view.set_folds([])
        assert "┊" not in app.text() and "Wrong" in app.text()


async def test_a_match_opens_every_fold_around_it_until_the_search_moves_on():
    async with staged(UserMessage("q"), read("a.py"), read("b.py", output="a needle"), AgentText("needle two")) as app:
        app.view.set_folds([Fold(0, 3, (Heading("Earlier"),))])
        folded = app.text()
        assert await app.search("needle") == 2
        await app.step_match(-1)
        assert all(text in app.text() for text in ("▾ Earlier", "▾ read 2 files", "a needle"))
        await app.step_match(-1)
        assert app.text() == folded


async def test_one_key_unfolds_everything_and_folds_it_again():
    blocks = AgentText("One.\n\nTwo.", True), read("a.py", output="text of a"), read("b.py"), tool(subagent="explore")
    async with staged(*blocks, size=(80, 40)) as app:
        folded = app.text()
        app.view.toggle_all()
        assert all(text in app.text() for text in ("Two.", "text of a", "$ pytest -q", "allowed by mode ask"))
        app.view.toggle_all()
        assert app.text() == folded


@pytest.mark.parametrize("everything", [False, True])
async def test_long_output_opens_at_its_end(everything):
    output = "".join(f"line {number}.\n" for number in range(500))
    async with staged(AgentText("- a\n" * 40), tool(output=output), AgentText("- b\n" * 40)) as app:
        app.view.scroll_lines(-40)
        if everything:
            app.view.toggle_all()
        else:
            await app.click(app.find("pytest"))
        assert "line 499." in app.text() and "line 485." in app.text() and "line 0." not in app.text()

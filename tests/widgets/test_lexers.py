"""Code in a language that is new to the process is drawn at once, and gets its colours from a thread."""

import threading

import pygments.lexers
import pytest

from signoff.core.diffs import FileDiff, compare
from signoff.core.tools import ChangeKind, FileChange
from signoff.core.transcript import AgentText
from signoff_widgets import lexers
from signoff_widgets.card.view import CardView
from signoff_widgets.palette import DARK
from tests.waiting import until
from tests.widgets.card.test_view import edit as card_for
from tests.widgets.stage import stage
from tests.widgets.transcript.stage import staged
from tests.widgets.transcript.test_blocks import edit

CODE = "package shop\n"


@pytest.fixture
def may_be_made(monkeypatch):
    """No lexer exists, and none is made until this is set."""
    event, make = threading.Event(), pygments.lexers.get_lexer_by_name

    def held(name):
        assert threading.current_thread() is not threading.main_thread()
        event.wait(30)
        return make(name)

    monkeypatch.setattr(lexers, "_made", {})
    monkeypatch.setattr(pygments.lexers, "get_lexer_by_name", held)
    yield event
    event.set()


def keyword_colours(widget):
    strips = widget.render_lines(widget.outer_size.region)
    return {piece.style.color.name for strip in strips for piece in strip if "package" in piece.text}


async def assert_plain_and_then_coloured(widget, may_be_made):
    assert await until(lambda: keyword_colours(widget)) == {DARK.text}
    may_be_made.set()
    await until(lambda: keyword_colours(widget) == {DARK.keyword})


@pytest.mark.parametrize(
    "block",
    [
        AgentText(f"```go\n{CODE}```"),
        AgentText(f"> ```go\n> {CODE}> ```"),
        edit(FileChange("/project/shop.go", ChangeKind.CREATE, new_text=CODE)),
    ],
    ids=["a fence", "a quoted fence", "a diff"],
)
async def test_the_transcript_does_not_wait_for_a_lexer(block, may_be_made):
    async with staged(block) as app:
        await assert_plain_and_then_coloured(app.view, may_be_made)


async def test_a_card_does_not_wait_for_a_lexer(may_be_made):
    async with stage(view := CardView()):
        view.show(card_for(FileDiff("shop.go", ChangeKind.CREATE, compare("", CODE))))
        await assert_plain_and_then_coloured(view, may_be_made)
        assert view.is_laid_out

import asyncio

import pytest

from signoff.core.failure import SignoffError
from signoff.core.review import Review, Scope
from signoff_widgets.review.screen import ReviewScreen
from tests.widgets.review.samples import changed, confirm
from tests.widgets.stage import stage
from tests.workspace.project import numbered


class FakeHistory:
    def __init__(self):
        self.files = (changed("cart.py"), changed("tax.py"))
        self.calls = []
        self.refusal = None
        self.may_answer = asyncio.Event()
        self.may_answer.set()

    async def load(self, scope, ref):
        await self.may_answer.wait()
        return Review(scope, self.files + (changed("earlier.py"),) * (scope is Scope.SESSION), ref=ref)

    async def revert(self, review, file, hunk):
        await self.may_answer.wait()
        if self.refusal:
            raise self.refusal
        self.calls.append(("revert", review.files[file].key, hunk))

    async def edit(self, path, line):
        self.calls.append(("edit", path, line))
        self.files = (changed("cart.py", "typed\n" + numbered(l3="first in cart.py")),)

    async def open(self, app):
        app.open(ReviewScreen(self.load, self.revert, self.edit))
        return await app.look()


async def write_comment(app, text):
    await confirm(app, "c")
    app.send(*text, "enter")
    return await app.look()


@pytest.mark.parametrize("size", [(80, 24), (140, 40)])
async def test_hunk_keys_cross_files_and_w_widens_to_the_session(size):
    async with stage(size=size) as app:
        screen = await FakeHistory().open(app)
        assert all(text in screen for text in ("last turn  +4 −4", "› M cart.py", "M tax.py", "first in cart.py"))
        app.send("n", "n", "w")
        screen = await app.look()
        assert all(text in screen for text in ("whole session", "› M tax.py", "earlier.py", "first in tax.py"))
        await confirm(app, "escape")
        assert app.results == [None]


async def test_a_revert_needs_a_yes_and_a_refusal_is_shown_in_place():
    history = FakeHistory()
    async with stage() as app:
        await history.open(app)
        app.send("n", "r")
        assert "Revert hunk 2 of 2 in cart.py?" in await app.look()
        await confirm(app, "escape")
        for key in ("r", "y", "right", "R", "y"):
            await confirm(app, key)
        assert history.calls == [("revert", "cart.py", 1), ("revert", "tax.py", None)]
        history.refusal = SignoffError("Not while a turn runs", remedy="Wait [/] for it.")
        await confirm(app, "r")
        assert "Wait [/] for it." in await confirm(app, "y")


async def test_esc_waits_for_a_revert_so_that_the_agent_is_told_of_it():
    history = FakeHistory()
    async with stage() as app:
        await history.open(app)
        history.may_answer.clear()
        for key in ("r", "y", "escape"):
            await confirm(app, key)
        assert app.results == []
        history.may_answer.set()
        await app.look()
        assert (len(history.calls), app.results) == (1, [None])


async def test_comments_follow_their_lines_and_become_a_prompt():
    history = FakeHistory()
    async with stage(size=(100, 40)) as app:
        await history.open(app)
        app.send("right")
        await write_comment(app, "split")
        app.send("left", *["down"] * 5)
        assert "why" in await write_comment(app, "why")
        assert "why" in await confirm(app, "e")
        assert history.calls == [("edit", "cart.py", 3)]
        await confirm(app, "ctrl+s")
        assert app.results == ["Comments on your changes:\n\ncart.py:4 `` first in cart.py ``\nwhy\n\ntax.py\nsplit"]


@pytest.mark.parametrize(
    ("answer", "results"), [("y", ["Comments on your changes:\n\ncart.py\nok"]), ("d", [None]), ("escape", [])]
)
async def test_leaving_with_comments_asks_first(answer, results):
    async with stage() as app:
        await FakeHistory().open(app)
        await write_comment(app, "ok")
        assert "You wrote 1 comment" in await confirm(app, "escape")
        await confirm(app, answer)
        assert app.results == results


async def test_keys_typed_while_it_loads_land_in_order():
    history = FakeHistory()
    history.may_answer.clear()
    async with stage() as app:
        assert "Reading the changes" in await history.open(app)
        app.send("right", "c", "h", "i")
        assert "4 keys waiting" in await app.look()
        history.may_answer.set()
        for key in ("enter", "ctrl+s"):
            await confirm(app, key)
        assert app.results == ["Comments on your changes:\n\ntax.py\nhi"]


async def test_a_review_that_cannot_be_loaded_says_why():
    async def refuse(*_):
        raise SignoffError("Review and undo are unavailable", "git was not found.")

    async with stage() as app:
        app.open(ReviewScreen(refuse, refuse, refuse))
        app.send("r", "e", "c", "n")
        assert "git was not found." in await app.look()


async def test_keys_reach_what_is_uncommitted_and_a_branch_where_comments_work_and_reverts_do_not():
    history = FakeHistory()
    async with stage() as app:
        await history.open(app)
        assert "Review  uncommitted" in await confirm(app, "u")
        assert "Only the changes of this session can be reverted" in await confirm(app, "R")
        await confirm(app, "b")
        await confirm(app, "b")
        app.send(*"dev", "enter")
        assert "Review  against dev" in await app.look()
        await write_comment(app, "why")
        assert "Review  last turn" in await confirm(app, "w")
        await confirm(app, "ctrl+s")
        assert (history.calls, app.results) == ([], ["Comments on your changes:\n\ncart.py\nwhy"])

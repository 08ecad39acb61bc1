from signoff.core.review import Group, UndoPlan
from signoff_widgets.review.undo import UndoPreview
from tests.widgets.review.samples import changed, confirm
from tests.widgets.stage import HOSTILE, HOSTILE_SHOWN, key, stage

FILES = (
    changed("cart.py"),
    changed("style.py", label="by `ruff format`"),
    changed("tax.py", problem="conflict: the same lines were changed since"),
    changed("cart.py", key="all of cart.py", group=Group.OTHER, label="ours and the rest"),
    changed("notes.md", group=Group.OTHER, label="not by this session's tools"),
)
PLAN = UndoPlan(1, "fix the totals", FILES)


async def test_the_preview_ticks_ours_and_sets_the_rest_apart():
    async with stage() as app:
        app.open(UndoPreview(PLAN))
        screen = await app.look()
        rows = [" ".join(line.split()).removesuffix(" +2 −2") for line in screen.split("\n")]
        assert rows[0] == "Undo fix the totals 2 of 5 ticked · 1 untouched"
        assert rows[2:8] == [
            "› [x] M cart.py",
            "[x] M style.py by `ruff format`",
            "! tax.py conflict: the same lines were changed since",
            "Perhaps not the agent's",
            "[ ] M cart.py ours and the rest",
            "[ ] M notes.md not by this session's tools",
        ]
        assert "first in cart.py" in screen
        await confirm(app, "enter")
        assert app.results == [{"cart.py", "style.py"}]


async def test_space_ticks_but_never_a_conflict_nor_both_rows_of_a_file():
    async with stage() as app:
        app.open(UndoPreview(PLAN))
        app.send("down", "space", "down", "space")
        assert "cannot be ticked" in await app.look()
        app.send("down", "space", "down", "space")
        assert "first in notes.md" in await app.look()
        await confirm(app, "enter")
        assert app.results == [{"all of cart.py", "notes.md"}]


async def test_one_key_unticks_all_that_changed_while_a_command_ran_and_ticks_it_again():
    by_command = (changed(name, group=Group.COMMAND, label="by `make`") for name in ("out.js", "my save.py"))
    plan = UndoPlan(1, "build", (changed("cart.py"), *by_command, changed("dump.gz", group=Group.HELD)))
    async with stage() as app:
        app.open(UndoPreview(plan))
        screen = await app.look()
        assert screen.index("cart.py") < screen.index("While a command ran") < screen.index("Perhaps the only copy")
        app.send("c", "c")
        assert "3 of 4 ticked" in await app.look()
        app.send("end", "a")
        assert "4 of 4 ticked" in await app.look() and "Untick this group" in await app.look()
        app.send("a", "c")
        await confirm(app, "enter")
        assert app.results == [{"cart.py"}]


async def test_an_enter_from_before_the_preview_confirms_nothing():
    async with stage() as app:
        early = key("enter")
        app.open(UndoPreview(PLAN))
        app.post_message(early)
        assert "Too soon" in await app.look()
        await confirm(app, "escape")
        assert app.results == [None]


async def test_names_labels_and_prompts_stay_text_in_a_long_list():
    files = (*(changed(f"file{number}.py") for number in range(500)), changed(HOSTILE, label=HOSTILE))
    async with stage(size=(140, 24)) as app:
        app.open(UndoPreview(UndoPlan(1, HOSTILE, files, is_redo=True)))
        screen = await confirm(app, "end")
        assert f"Redo  {HOSTILE_SHOWN}" in screen
        assert f"› [x] M {HOSTILE_SHOWN}  {HOSTILE_SHOWN}" in screen
        assert "\x1b" not in screen

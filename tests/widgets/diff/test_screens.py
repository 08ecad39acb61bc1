from signoff.core.cards import Card
from signoff.core.diffs import FileDiff, compare
from signoff.core.requests import PermissionRequest
from signoff.core.tools import Action, ChangeKind, Footprint
from signoff_widgets.card.hunks import EditProposal, HunkPicker, PickedHunks
from signoff_widgets.card.screen import DiffScreen
from signoff_widgets.diff.lines import DiffAnchor
from signoff_widgets.diff.view import DiffView
from tests.waiting import until
from tests.widgets.stage import key, stage


def changed(path, *places):
    old, new = ("".join(f"{'new' if n in at else 'old'} {path}{n}\n" for n in range(99)) for at in ((), places))
    return FileDiff(path, ChangeKind.EDIT, compare(old, new))


DIFFS = (changed("a", 10, 30, 50), changed("b", 70))
CARD = Card(PermissionRequest("1", Action.EDIT, "edit"), DIFFS, divisible=True)


async def test_the_full_screen_diff_jumps_by_hunk_and_file_and_answers_nothing():
    async with stage() as app:
        app.open(DiffScreen(CARD))
        assert "new a50" not in await app.look()
        app.send("n", "n", "y", "ctrl+y", "enter")
        assert "new a50" in await app.look()
        app.send("]", "s")
        screen = await app.look()
        assert "file 2 of 2" in screen
        assert any("old b70" in line and "new b70" in line for line in screen.split("\n"))
        assert not app.results


async def test_a_command_is_shown_whole_on_the_full_screen():
    command = "\n".join(f"echo {n}" for n in range(200))
    async with stage() as app:
        app.open(DiffScreen(Card(PermissionRequest("1", Action.RUN, "run", footprint=Footprint((command,))))))
        assert "$ echo 0" in await app.look()
        app.send("n", "]", "s", "end")
        assert "echo 199" in await app.look()


async def test_ticked_hunks_are_confirmed_by_the_allow_key_alone():
    async with stage() as app:
        app.open(HunkPicker(CARD))
        app.send("ctrl+y")
        assert "Tick a hunk first" in await app.look()
        app.send("space", "down", "space", "space", "down", "down", "space", "enter", "y")
        screen = await app.look()
        assert "2 of 4 hunks ticked" in screen and "[x] hunk 1 of 1" in screen and not app.results
        app.send("ctrl+y")
        assert await until(lambda: app.results) == [PickedHunks(frozenset({(0, 0), (1, 0)}))]


async def test_e_asks_to_edit_the_current_file_even_before_the_first_frame():
    async with stage() as app:
        picker = app.open(HunkPicker(CARD))
        picker.press(key("]"))
        picker.press(key("e"))
        assert await until(lambda: app.results) == [EditProposal(1)]


async def test_the_arrows_go_through_a_long_hunk_before_the_next():
    async with stage() as app:
        picker = app.open(HunkPicker(Card(CARD.request, (changed("a", *range(20), 90),))))
        await app.look()
        seen = set()
        for _ in range(40):
            if picker.view.hunk == (0, 0):
                seen.update(picker.view.render_line(y).text for y in range(20))
                picker.press(key("down"))
        assert picker.view.hunk == (0, 1)
        assert all(any(f"new a{n} " in line for line in seen) for n in range(20))


async def test_the_line_cursor_keeps_its_line_through_comments_and_a_change_of_layout():
    view = DiffView(DIFFS, line_cursor=True)
    async with stage(view) as app:
        await app.look()
        for _ in range(6):
            view.press(key("down"))
        place = view.place
        assert (place.path, place.number, place.sign, place.text, view.hunk) == ("a", 11, "+", "new a10", (0, 0))
        view.set_comments({place.spot: "why [b]?", DiffAnchor(0, 0, 3): "on the old line"})
        view.toggle_layout()
        screen = await app.look()
        assert view.place == place and "» why [b]?" in screen and "» on the old line" in screen
        view.show([])
        assert view.press(key("down")) and view.place is None and not (await app.look()).strip()

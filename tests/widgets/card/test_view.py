import re

import pytest
from textual.events import MouseScrollDown

from signoff.core.cards import Card
from signoff.core.diffs import FileDiff, compare
from signoff.core.requests import Choice, PermissionRequest, Question, QuestionRequest
from signoff.core.tools import Action, ChangeKind, FileChange, Footprint
from signoff.core.value import replace
from signoff_widgets.card.view import CardKeys, CardView
from tests.widgets.stage import HOSTILE, HOSTILE_SHOWN, key, stage

HEREDOC = "cat <<EOF\n" + "".join(f"<{n}> {'word ' * 20}\n" for n in range(200)) + "EOF"
QUESTIONS = (
    Question("Which database?", "Storage", (Choice("Postgres", "A server"), Choice("SQLite"))),
    Question("Which extras?", choices=(Choice("Docs"), Choice("Tests")), multiple=True),
)


def run(command, id="1", **fields):
    return Card(PermissionRequest(id, Action.RUN, "bash", footprint=Footprint((command,))), **fields)


def edit(*diffs):
    return Card(PermissionRequest("edit", Action.EDIT, "edit"), diffs, divisible=True)


def press(view, *names):
    return [view.press(key(name)) for name in names]


@pytest.fixture
def view():
    return CardView()


async def test_a_card_names_the_keys_that_work_where_the_keyboard_is(view):
    async with stage(view) as app:
        view.show(edit(FileDiff("cart.py", ChangeKind.EDIT, compare("a\n", "b\n"))), 1, 2, 0)
        lines = (await app.look()).split("\n")
        assert re.fullmatch("╭─ Edit cart.py  \\+1 −1 ─+ 1 of 2 ─╮", lines[0])
        assert re.fullmatch("╰─ \\^Y Allow · \\^N Deny · Tab More · Esc Stop ─+╯", lines[3])
        view.keys = CardKeys.FOCUSED
        assert "┗━ y Allow · n Deny · r Reason · a Always · d Diff · h Hunks" in await app.look()
        view.keys, view.key_labels = CardKeys.SHELL, {"allow": "F2"}
        assert "Press Ctrl+T first · F2 Allow · ^N Deny" in await app.look()
        await app.pilot.click(view)
        assert app.focused is None
        view.show(None)
        assert not (await app.look()).strip()


async def test_every_file_of_a_patch_is_listed_and_readable(view):
    card = edit(
        FileDiff("a.py", ChangeKind.EDIT, compare("was here\n", "is here\n"), note="overwrites the file"),
        FileDiff("b.py", ChangeKind.CREATE, compare("", "brand new\n")),
        FileDiff("c.py", ChangeKind.DELETE, compare("now gone\n", "")),
    )
    async with stage(view) as app:
        view.max_rows = 6
        view.show(card)
        screen = await app.look()
        assert all(part in screen for part in ("3 files", "• a.py", "• b.py  new file", "• c.py  deleted"))
        view.max_rows = 24
        screen = await app.look()
        assert all(part in screen for part in ("overwrites the file", "- was here", "+ brand new", "- now gone"))
        for changes in ((), (FileChange("/p/x.py"),)):
            view.show(Card(PermissionRequest("2", Action.EDIT, "x.py", footprint=Footprint(changes=changes))))
            screen = await app.look()
            assert "no diff supplied" in screen and "x.py" in screen


async def test_a_path_too_long_for_the_title_is_whole_in_the_body(view):
    path = "deep/" * 30 + "end.py"
    async with stage(view) as app:
        view.show(edit(FileDiff(path, ChangeKind.EDIT, compare("a\n", "b\n"))))
        assert path in re.sub(r"[│\s]", "", (await app.look()).partition("\n")[2])


@pytest.mark.parametrize("width", [80, 40])
async def test_a_long_command_scrolls_with_the_choices_in_view_and_the_rest_counted(view, width):
    async with stage(view, size=(width, 24)) as app:
        view.show(run(HEREDOC), 1, 3, 2)
        for view.keys in CardKeys:
            screen = await app.look()
            assert view.overflows and view.size.height == view.max_rows
            assert "Allow" in screen and re.search(r"(\^N|n) Deny", screen) and "also denies 2 other" in screen
        unseen = int(re.search(r"↓ (\d+) more lines", screen)[1])
        seen = screen
        for _ in range(unseen):
            assert "more line" in screen
            view.scroll_lines(1)
            screen = "\n".join(view.render_line(y).text for y in range(view.max_rows))
            seen += screen
        assert "more line" not in screen and f"↑ {unseen} above" in screen
        assert all(f"<{n}>" in seen for n in range(200))


async def test_hidden_characters_are_escapes_in_a_command_a_path_and_a_diff(view):
    hidden, shown = "a\r\x1b\u200b\u202eb", "a\\r\\e\\u{200B}\\u{202E}b"
    async with stage(view) as app:
        view.show(run(hidden, directory=hidden, warnings=("Holds hidden characters",)))
        screen = await app.look()
        assert screen.count(shown) == 2 and "! Holds hidden characters" in screen.split("\n")[1]
        view.show(edit(FileDiff(hidden, ChangeKind.EDIT, compare("", hidden + "\n"))))
        assert (await app.look()).count(shown) == 2


async def test_whatever_the_agent_sends_is_shown_as_text(view):
    tool = PermissionRequest(
        "1",
        Action.OTHER,
        "1" + HOSTILE,
        subagent=HOSTILE,
        footprint=Footprint(paths=(HOSTILE,), urls=(HOSTILE,)),
        detail=HOSTILE,
    )
    question = QuestionRequest("2", (Question(HOSTILE, HOSTILE, (Choice(HOSTILE), Choice("", HOSTILE))),))
    async with stage(view) as app:
        for card, places in ((Card(tool, warnings=(HOSTILE,)), 6), (Card(question), 4)):
            view.show(card)
            assert (await app.look()).count(HOSTILE_SHOWN) == places


async def test_keys_in_the_reason_field_change_only_the_text(view):
    async with stage(view) as app:
        view.keys = CardKeys.FOCUSED
        view.show(run(HEREDOC))
        view.open_reason()
        before = (await app.look()).split("\n")
        assert all(press(view, *"yna", "left", "backspace", "end"))
        view.paste("\n\x19!")
        after = (await app.look()).split("\n")
        assert view.reason == "ya\n\x19!" and view.reason_open
        assert [new.strip("┃ ") for old, new in zip(before, after, strict=True) if old != new] == ["Reason › ya↵\\x19!"]
        assert not any(press(view, "enter", "escape", "ctrl+y"))
        assert "Enter Deny" in after[view.size.height - 1]
        view.keys = CardKeys.PROMPT
        assert "Enter Deny" not in await app.look()


async def test_each_request_keeps_its_own_scrolling_and_reason_but_a_new_warning_comes_into_view(view):
    card = run(HEREDOC)
    async with stage(view) as app:
        view.show(card)
        view.open_reason()
        view.paste("no")
        view.page(1)
        before = await app.look()
        view.show(run("ls", "2"))
        assert (view.reason, view.reason_open, view.overflows) == ("", False, False)
        view.show(replace(card))
        assert await app.look() == before
        view.hint("Too soon: press again")
        title, rest = (await app.look()).split("\n", 1)
        assert "Too soon: press again" in title and rest == before.split("\n", 1)[1]
        view.show(replace(card, warnings=("The file changed",)))
        assert "! The file changed" in await app.look() and view.reason == "no"


async def test_questions_are_answered_by_ticks_and_free_text(view):
    async with stage(view) as app:
        view.show(Card(QuestionRequest("q", QUESTIONS)))
        assert press(view, "space", "down") == [False, False]
        view.keys = CardKeys.FOCUSED
        assert press(view, "y", "1", "enter") == [False] * 3
        press(view, "space", "down", "space")
        assert view.answers() is None and "^Y Next" in await app.look()
        press(view, "right", "space", "down", "down", "space")
        assert view.typing and all(press(view, "n", "space", "y", "enter")) and not view.typing
        assert view.answers() == (("SQLite",), ("Docs", "n y")) and "^Y Send" in await app.look()


async def test_advancing_takes_the_highlighted_choice_but_never_an_empty_answer(view):
    async with stage(view) as app:
        view.show(Card(QuestionRequest("q", (QUESTIONS[0], Question("Its name?")))))
        assert [view.advance(), view.advance()] == [False, False]
        screen = await app.look()
        assert "Its name?" in screen and "Choose or type an answer" in screen
        view.keys = CardKeys.FOCUSED
        press(view, "space", "x")
        assert view.advance() and view.answers() == (("Postgres",), ("x",))


async def test_no_answer_can_be_typed_where_the_agent_would_drop_it(view):
    async with stage(view) as app:
        view.keys = CardKeys.FOCUSED
        view.show(Card(QuestionRequest("q", (Question("?", "", (Choice("a"), Choice("b")), takes_own_words=False),))))
        press(view, "down", "down", "space")
        assert view.answers() == (("b",),) and "Other" not in await app.look()


async def test_the_highlighted_choice_of_a_long_question_stays_in_view(view):
    async with stage(view) as app:
        view.keys = CardKeys.FOCUSED
        view.show(Card(QuestionRequest("q", (Question("?", choices=tuple(Choice(f"c{n}") for n in range(40))),))))
        press(view, *["down"] * 30)
        assert "› ( ) c30" in await app.look()


async def test_the_wheel_scrolls_a_card(view):
    async with stage(view) as app:
        view.show(run(HEREDOC))
        await app.look()
        app.post_message(MouseScrollDown(None, 5, 5, 0, 0, 0, False, False, False))
        assert "↑ 3 above" in await app.look()

import pytest

from signoff.core.modes import Mode
from tests.session.test_rewind import User as Talker
from tests.tui.driving import ENTER, ESC, TAB, UP
from tests.waiting import until


@pytest.fixture
async def talker(user, bench, agents, monkeypatch):
    """After the turns a, b and c."""
    monkeypatch.setattr("signoff_widgets.dialogs.confirm.monotonic", user.clock)
    talker = Talker(bench, agents, user.session)
    user.session.set_mode(Mode.EDITS)
    for word in "abc":
        await talker.say(word)
    return talker


async def choose(user, command, ups=0):
    await user.type(command + ENTER)
    await user.sees("3. prompt-c")
    await user.type(UP * ups + ENTER)


async def test_enter_twice_goes_back_one_turn_and_redo_returns(user, talker):
    await choose(user, "/rewind")
    await user.sees("Rewind to before  prompt-c", "file-c", "forgets 1 turn")
    await user.type(ENTER)
    await user.sees("Too soon")
    assert talker.files == ["a", "b", "c"]
    await user.press(ENTER)
    await until(lambda: user.draft == "prompt-c")
    await user.sees("Went back 1 turn. 1 file changed.", "▸ 1 abandoned turn  prompt-c")
    assert "reply-c" not in user.text()
    assert talker.files == ["a", "b"]
    await user.type("\x18r")
    await user.sees("remembers 1 turn again", "file-c")
    await user.press(ENTER)
    await until(lambda: user.draft == "")
    await user.sees("reply-c")
    assert (talker.files, len(user.session.rewind_points())) == (["a", "b", "c"], 3)


@pytest.mark.parametrize(("tabs", "files", "prompts"), [(1, ["a", "b", "c"], 1), (2, ["a"], 3), (3, ["a"], 1)])
async def test_tab_chooses_what_goes_back(user, talker, tabs, files, prompts):
    await choose(user, "/rewind", ups=1)
    await user.sees("● files and conversation")
    await user.type(TAB * tabs)
    await user.press(ENTER)
    await until(lambda: user.draft == "prompt-b")
    assert (talker.files, len(user.session.rewind_points())) == (files, prompts)


async def test_esc_in_the_preview_changes_nothing(user, talker):
    before = list(user.session.transcript.blocks)
    await choose(user, "/rewind")
    await user.sees("Rewind to before")
    await user.press(ESC)
    await until(lambda: user.app.screen is user.app.main)
    assert (user.session.transcript.blocks, talker.files, user.draft) == (before, ["a", "b", "c"], "")


async def test_fork_opens_a_tab_with_the_prompt_to_edit_and_says_that_the_files_are_shared(user, talker):
    await choose(user, "/fork", ups=1)
    await user.sees("same folder")
    await user.press(ENTER)
    await until(lambda: user.session is not talker.session and user.draft == "prompt-b")
    await user.sees("reply-a", "Forked from")
    assert ("reply-b" in user.text(), talker.files) == (False, ["a", "b", "c"])
    assert len(talker.session.rewind_points()) == 3


async def test_the_prompt_comes_back_with_its_mentions(user, bench, agents, monkeypatch):
    monkeypatch.setattr("signoff_widgets.dialogs.confirm.monotonic", user.clock)
    (bench.project / "notes.txt").write_text("quince\n")
    await user.type("read @notes.txt now" + ENTER)
    (await agents.prompted()).end()
    await until(lambda: not user.session.view.is_busy)
    await user.type("/rewind" + ENTER)
    await user.sees("1. read")
    await user.type(ENTER)
    await user.sees("No file would change")
    await user.press(ENTER)
    await until(lambda: user.draft == "read @notes.txt now")
    await user.press(ENTER)
    assert [file.data for file in (await agents.prompted(process=1)).prompts[0].attachments] == [b"quince\n"]


async def test_the_plan_in_view_is_that_of_the_turns_that_stay(user, talker):
    for word in "de":
        await talker.say(word, writes=False, plan=True)
    await talker.rewind("e")
    await user.sees("abandoned turn")
    assert ("step-d" in user.text(), "step-e" in user.text()) == (True, False)


async def test_with_no_prompt_yet_it_says_so(user):
    await user.type("/rewind" + ENTER)
    await user.sees("no earlier prompt")

"""The vim mode among the app's own keys."""

import subprocess
import sys

import pytest

from signoff.core.requests import Withdraw
from signoff.core.value import replace
from signoff.tui.start import load_start
from tests.session.harness import prompts
from tests.tui.driving import ENTER, ESC, TAB, ctrl
from tests.waiting import until


@pytest.fixture
async def vim(user):
    await user.type("/vim" + ENTER)
    await user.sees("─ INSERT ─")


async def test_a_draft_is_edited_and_sent_and_the_next_begins_in_insert_mode(user, vim, agents):
    await user.type("fix teh bug" + ESC + "b")  # so quickly that it reads as Alt+B
    await user.key_by_key("bc")
    await user.sees("─ NORMAL c ─", "N fix teh bug")
    await user.key_by_key(f"iwthe{ESC}u{ctrl('r')}elr{ENTER}")
    assert user.draft == "fix the\nbug"
    await user.type(ENTER)
    await agents.prompted()
    assert prompts(user.session) == ["fix the\nbug"]
    await user.key_by_key(f"dd{ESC}")
    assert user.draft == "dd"
    await user.key_by_key("k")
    assert user.draft == "fix the\nbug"


@pytest.mark.parametrize(("draft", "stop"), [("", ESC), ("next", ESC + ESC), ("next", ctrl("c"))])
async def test_stop_takes_one_esc_without_a_draft_and_two_with_one(user, vim, agent, draft, stop):
    agent.ask_to_write("r")
    await user.sees("Allow")
    await user.type(draft)
    await user.sees("· Esc Esc Stop" if draft else "· Esc Stop")
    for key in stop:
        assert not agent.answers
        await user.press(key)
    await user.type(ctrl("y"))
    assert await until(lambda: agent.answers) == [("r", Withdraw())] and user.draft == draft


async def test_the_status_line_says_what_stops(user, vim, agent):
    await user.type("next")
    await user.sees("Esc Esc Stop")
    await user.type(ESC)
    await user.sees_no("Esc Esc")
    await user.sees("Esc Stop")


async def test_commands_are_typing_and_so_answer_no_card(user, vim, agent):
    await user.key_by_key(f"word{ESC}")
    agent.ask_to_write("r")
    await user.sees("Allow")
    await user.press("y")
    await user.key_by_key(f"{TAB}yp")
    assert user.draft == "word\nword" and not agent.answers and user.session.view.cards


async def test_a_paste_is_text_in_normal_mode_whether_or_not_the_terminal_marks_it(user, vim):
    await user.type(ESC)
    await user.paste(long := "dd\n" * 30)
    await user.key_by_key("yyp")
    await user.sees("[pasted 30 lines]")
    assert user.draft == f"{long}\n{long}"
    await user.key_by_key("ggVGd")
    await user.type("dd that\nxx")
    assert user.draft == "dd that\nxx"


async def test_a_slash_begins_a_command_on_an_empty_draft_and_a_search_in_any_other(user, vim):
    await user.key_by_key(f"{ESC}/the")
    await user.sees("Pick the theme")
    await user.type(ESC)
    await user.sees_no("Pick the theme")
    await user.key_by_key(f"0/x\x7fh{ENTER}D:q!{ENTER}")
    await user.sees("no command :q!")
    assert user.draft == "/t" and not user.session.view.turn


async def test_the_choice_reaches_new_tabs_and_the_next_start_unless_the_config_has_one(user, vim, bench):
    await user.type("a draft" + ctrl("x") + "n")
    await until(lambda: len(user.app.main.tabs.all) == 2 and user.tab.editor.vim)
    configured = replace(bench.services, config=replace(bench.services.config, vim=False))
    assert [(await load_start(each, first_run=False)).uses_vim for each in (bench.services, configured)] == [
        True,
        False,
    ]
    await user.key_by_key(f"{ESC}/vim{ENTER}{ESC}dd")
    assert user.draft == "dd"


def test_nothing_of_it_is_imported_while_it_is_off():
    code = "import sys, signoff.tui.app; sys.exit(any('.vim' in name for name in sys.modules))"
    subprocess.run([sys.executable, "-c", code], check=True)

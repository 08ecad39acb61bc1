"""The question whether to trust a folder, and the login, from the keyboard."""

import pytest

from tests.session.test_trust import put
from tests.tui.driving import ENTER, ESC, TAB, ctrl, running
from tests.waiting import until

ASKING = "Trust this folder?"


@pytest.fixture
async def asked(bench, monkeypatch):
    put(bench.project, "opencode.json", ".opencode/plugins/[b]start.js", ".mcp.json")
    async with running(bench.services, bench.project, monkeypatch) as user:
        await user.sees(ASKING, "opencode.json", ".opencode/plugins/[b]start.js")
        yield user


async def test_typing_answers_nothing_and_is_kept_and_sent_after_a_yes(asked, agents):
    for key in ("y", "es", TAB, ENTER):
        await asked.press(key)
    await asked.press("and" + ctrl("y") + " more")
    await asked.paste(" pasted")
    assert asked.session.view.trust_question and asked.draft == "and more pasted"
    await asked.press(ctrl("y"))
    await agents.prompted()
    await asked.sees_no(ASKING)
    assert (asked.session.view.record.title, asked.draft) == ("yes", "and more pasted")


async def test_trust_can_be_taken_back(asked, bench):
    await asked.press(ctrl("y"))
    await until(lambda: asked.session._parts.process.agent)
    await asked.press("/untrust" + ENTER)
    await asked.sees("No longer trusted")
    await asked.press("/untrust" + ENTER)
    await asked.sees("This folder is not trusted")
    await asked.press("/restart" + ENTER)
    await asked.sees(ASKING, "opencode.json")
    assert asked.session._parts.process.adapter is None


async def test_a_key_held_from_before_the_question_does_not_answer_it(asked):
    await asked.press(ESC)
    await asked.sees("was not started", "/restart asks again")
    assert asked.session._parts.process.adapter is None
    await asked.press(ctrl("y"))
    asked.session.restart()
    await asked.sees(ASKING)
    for pause in (0.5, *[0.03] * 30):
        await asked.type(ctrl("y"), after=pause)
    assert asked.session.view.trust_question
    await asked.press(ctrl("y"))
    await until(lambda: asked.session._parts.process.agent)


async def test_the_question_makes_way_for_the_shell_and_takes_no_key_just_as_it_comes_back(asked):
    await asked.press(ctrl("t"))
    await asked.sees_no(ASKING)
    await asked.press(ctrl("t"))
    await asked.sees(ASKING)
    await asked.type(ctrl("y"), after=0.1)
    await asked.sees("Too soon")
    assert asked.session.view.trust_question


async def test_another_agent_a_new_tab_and_the_login_are_each_asked_about(asked):
    await asked.press(ctrl("x") + "n")
    await until(lambda: len(asked.app.main.tabs.all) == 2 and asked.session.view.trust_question)
    await asked.sees(ASKING)
    asked.session.restart("claude")
    await asked.sees(ASKING, ".mcp.json")
    await asked.press(ctrl("n"))
    await asked.sees_no(ASKING)
    await asked.press("/login" + ENTER)
    await asked.sees(ASKING)
    await asked.press(ESC)
    await asked.sees_no(ASKING)
    assert asked.tab.shell.pane is None and not any(
        tab.session._parts.process.adapter for tab in asked.app.main.tabs.all
    )


async def test_a_yes_in_one_tab_also_starts_the_others_in_that_folder(asked):
    await asked.press(ctrl("x") + "n")
    await until(lambda: len(asked.app.main.tabs.all) == 2 and asked.session.view.trust_question)
    await asked.sees(ASKING)
    await asked.press(ctrl("y"))
    await until(lambda: all(tab.session._parts.process.agent for tab in asked.app.main.tabs.all))


@pytest.mark.parametrize(
    "config", ["""agents.opencode = {login = "sh -c 'printenv ACCOUNT > seen'", env.ACCOUNT = "it's $second"}"""]
)
async def test_the_login_runs_with_the_agents_variables_and_does_not_type_their_values(user, bench):
    await user.press("/login" + ENTER)
    await user.sees("with ACCOUNT from your config")
    await user.press(ENTER)
    seen = bench.project / "seen"
    await until(lambda: seen.exists() and seen.read_text() == "it's $second\n", explain=user.text)
    assert "second" not in user.text() and not list(bench.services.data.glob("login-*"))

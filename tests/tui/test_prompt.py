import asyncio

import pytest

from signoff.core.events import CommandsListed, Ending
from signoff.core.failure import Failure, FailureKind
from signoff.core.prompts import SlashCommand
from signoff.session.opening import SessionOptions
from tests.session.harness import prompts
from tests.tui.driving import DOWN, ENTER, ESC, F1, TAB, UP, ctrl, running
from tests.waiting import until


async def test_keys_typed_straight_after_enter_are_not_glued_to_the_message(user, agents):
    await user.type(f"one{ctrl('j')}two{ENTER}three")
    assert (await agents.prompted()).prompts[0].text == "one\ntwo" and user.draft == "three"


async def test_text_typed_while_the_agent_starts_is_shown_and_sent(bench, agents, monkeypatch):
    agents.gate = asyncio.Event()
    async with running(bench.services, bench.project, monkeypatch) as user:
        await user.type("early" + ENTER)
        await user.sees("queued early", "starting OpenCode")
        agents.gate.set()
        assert (await agents.prompted()).prompts[0].text == "early"


@pytest.mark.parametrize("pasted", ["一\n二\n三", "x" * 2**20], ids=["lines", "1 MB"])
async def test_a_paste_is_one_draft_sent_unchanged_on_enter(user, agents, pasted):
    await user.type("你好")
    await user.paste(pasted)
    await user.type("世界")
    assert not user.session.view.is_busy
    await user.type(ENTER)
    assert (await agents.prompted()).prompts[0].text == f"你好{pasted}世界"


async def test_ctrl_c_clears_the_draft_up_brings_it_back_and_only_then_twice_quits(user):
    await user.type("a long draft" + ctrl("c"))
    assert user.draft == ""
    await user.type(UP)
    assert user.draft == "a long draft"
    await user.type(ctrl("c") * 2)
    await user.sees("again to quit")
    await user.type(ctrl("c"))
    await until(lambda: user.app.return_code == 0)


async def test_the_queue_is_shown_held_by_esc_edited_and_an_ignored_stop_ends_by_a_key(user, agent, agents):
    agents.confirms_stop = False
    await user.type(f"second{ENTER}third{ENTER}")
    await user.sees("queued second", "queued third")
    await user.type(ESC)
    await user.sees("held   second", "stopping", "^R End the agent")
    await user.type(ctrl("r"))
    await until(lambda: agent.closed)
    await user.type(ctrl("x") + "q" + ENTER)
    assert user.draft == "second"
    await user.type(ctrl("c") + ENTER)
    assert (await agents.prompted(process=1)).prompts[0].text == "third"


async def test_one_key_picks_another_model_and_resends(user, agent, agents):
    agent.end(Ending.FAILED, Failure("The provider refused", "no quota [/]", kind=FailureKind.PROVIDER))
    await user.sees("no quota [/]", "^R Pick a model and resend", "failed")
    await user.type(ctrl("r") + "beta" + ENTER)
    await agents.prompted(2)
    assert agent.wire[-2:] == [("model", "lab/b"), ("prompt", "first")]


async def test_the_picker_opens_before_the_agent_is_ready_and_fills(bench, agents, monkeypatch):
    agents.gate = asyncio.Event()
    async with running(bench.services, bench.project, monkeypatch) as user:
        await user.type(ctrl("l"))
        await user.sees("Models")
        agents.gate.set()
        await user.sees("Alpha", "Beta")


async def test_slash_completes_our_commands_and_the_agents(user, agent, agents):
    agent.emit(CommandsListed((SlashCommand("audit", "Look it over"), SlashCommand("review"))))
    agent.end()
    await user.type("/rev")
    await user.sees("/review", "/agent:review")
    await user.type(ctrl("u") + "/aud")
    await user.sees("/audit", "Look it over")
    await user.type(TAB + "now" + ENTER)
    assert (await agents.prompted(2)).prompts[1].text == "/audit now"
    await user.type("/mode auto" + ENTER)
    assert user.session.view.mode == "auto"


async def test_a_mistyped_command_keeps_the_draft_and_a_path_is_sent(user, agents):
    await user.type("/modle x" + ENTER)
    await user.sees("There is no command /modle")
    assert user.draft == "/modle x"
    await user.type(ctrl("c") + "/etc/hosts is odd" + ENTER)
    assert (await agents.prompted()).prompts[0].text == "/etc/hosts is odd"


async def test_at_completes_and_attaches_a_file_and_names_a_missing_one(user, agents, bench):
    (bench.project / "cart.py").write_text("total = 1\n")
    await user.type("see @gone.py" + ENTER)
    await user.sees("✗", "gone.py")
    assert user.draft == "see @gone.py"
    await user.type(ctrl("c") + "see @crt")
    await user.sees("cart.py")
    await user.type(ENTER + ENTER)
    assert [file.data for file in (await agents.prompted()).prompts[0].attachments] == [b"total = 1\n"]


async def test_a_typed_bang_runs_in_the_shell_and_its_output_can_be_attached(user, agents):
    await user.type("!echo $((6 * 7))")
    await user.sees("Run in the shell")
    await user.type(ENTER)
    await user.sees("\n42")
    await user.type(ctrl("x") + "a")
    await user.sees("[shell output")
    await user.type(ENTER)
    assert "echo $((6 * 7))\n42\n" in (await agents.prompted()).prompts[0].text and len(prompts(user.session)) == 1


async def test_a_bang_names_what_runs_in_the_shell_and_keeps_the_draft(user):
    await user.type("!sleep 1000" + ENTER)
    await until(lambda: user.tab.shell.pane.running)
    await user.type("!ls" + ENTER)
    await user.sees("✗", "sleep")
    assert user.draft == "!ls"


async def test_a_pasted_bang_is_text(user, agents):
    await user.paste("!important")
    await user.type(ENTER)
    assert (await agents.prompted()).prompts[0].text == "!important" and user.tab.shell.pane is None


async def test_copy_takes_the_source_and_search_steps_through_matches(user, agent):
    reply = "Use **this** needle:\n\n```sh\nmake needle\n```"
    agent.say(reply)
    agent.end()
    for command, copied in (("/copy", reply), ("/copy code", "make needle")):
        await user.type(command + ENTER)
        assert user.app.clipboard.rstrip("\n") == copied
    await user.type(ctrl("f") + "needle")
    await user.sees("2 of 2")
    await user.type(ENTER)
    await user.sees("1 of 2")
    await user.type(ESC)
    await user.type("x")
    assert user.draft == "x"


@pytest.mark.parametrize("config", ['[keys]\nmodel = "ctrl+x m"'])
async def test_help_and_the_palette_show_the_keys_in_force(user):
    await user.resize(80, 60)
    await user.type(F1)
    await user.sees("Ctrl+X m  /model")
    await user.type(ESC)
    await user.type(ctrl("p") + "pick the model")
    await user.sees("Ctrl+X m")
    await user.type(ENTER)
    await user.sees("Alpha")


async def test_a_theme_is_remembered(user, bench):
    await user.type("/theme" + ENTER + DOWN + ENTER)
    assert user.app.theme == "light" and await bench.services.store.recall("theme") == "light"


async def test_a_restored_draft_that_starts_with_a_bang_is_text(user, agents, bench):
    session = await user.sessions.new(SessionOptions(bench.project, "opencode"))
    session.set_draft("!important")
    user.app.main.flows.start(lambda: user.app.main.tabs.open(session))
    await user.sees("!important")
    await user.type(ENTER)
    assert user.tab.shell.pane is None and (await agents.prompted(process=1)).prompts[0].text == "!important"


async def test_a_bounced_enter_does_not_send_the_held_queue(user, agent, agents):
    await user.type(f"second{ENTER}{ESC}")
    await until(lambda: not user.session.view.is_busy)
    await user.type("instead" + ENTER * 2)
    await agents.prompted(2)
    assert [item.held for item in user.session.view.queue] == [True]


async def test_the_shell_key_works_from_a_dialog(user):
    await user.type(F1 + ctrl("t"))
    await user.sees("● shell")


async def test_another_clients_name_for_a_command_runs_ours_unless_the_agent_has_it(user, agent):
    agent.emit(CommandsListed((SlashCommand("clear", "Forget it all"),)))
    await until(lambda: user.session.view.agent.commands)
    await user.type("/clear")
    await user.sees("Forget it all")
    await user.type(ctrl("u") + "/permissions")
    await user.sees("▸ /rules")
    await user.type(ENTER)
    await user.sees("There are no rules")
    assert "Revoke" not in user.text()


@pytest.mark.parametrize(("command", "says"), [("/queue", "Nothing is queued"), ("/jobs", "Nothing runs")])
async def test_an_empty_list_is_said_in_a_line_and_leaves_the_keyboard_at_the_prompt(user, command, says):
    await user.type(command + ENTER)
    await user.sees(says)
    await user.type("next")
    assert user.draft == "next"


async def test_the_list_of_sessions_leaves_out_a_tab_in_which_only_a_command_was_typed(user):
    await user.type("/sessions")
    await user.type(ENTER)
    await user.sees("No session is stored yet")


async def test_a_wrapped_line_of_code_is_marked_as_continued(user, agent):
    agent.say(f"```\n{'x' * 100}\n```\n")
    await user.sees("↪xxx")


async def test_a_picker_opens_on_the_choice_in_force(user):
    await user.type("/theme light" + ENTER)
    await user.type("/theme" + ENTER)
    await user.sees("› ● light")


@pytest.mark.parametrize("name", ["rewind", "undo", "redo", "fork", "diff"])
async def test_a_commands_name_finds_it_first_in_the_palette(user, name):
    await user.type(ctrl("p") + name)
    await until(lambda: user.app.screen is not user.app.main and user.app.screen.typed == name)
    assert user.app.screen.current.key == name

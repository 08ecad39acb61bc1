import asyncio

import pytest

from signoff.core.events import BackgroundChanged, Ending
from signoff.core.failure import Failure, SignoffError
from signoff.core.modes import Mode
from signoff.core.tools import BackgroundJob
from signoff.session.opening import LAST_AGENT
from signoff.tui.start import Start
from tests.session.harness import idle
from tests.tui.driving import ENTER, ESC, ctrl, running
from tests.waiting import until

LEADER = ctrl("x")


async def type_across_a_new_tab(user, text):
    """The keys wait for the tab, however slowly this machine opens it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("signoff.tui.flows._TIMEOUT", 30)
        await user.type(text)


@pytest.fixture
async def second(user, agent, agents):
    await type_across_a_new_tab(user, LEADER + "n" + "other" + ENTER)
    return await agents.prompted(process=1)


async def test_stop_touches_only_its_own_tab_and_one_key_finds_a_waiting_card(user, agent, second):
    agent.ask_to_run("r")
    await user.sees("first !", "other ●", "next card")
    await user.type(ESC)
    assert "stop" in second.wire and "stop" not in agent.wire
    await user.press(LEADER + "c")
    await user.sees("Allow")
    await user.type(ctrl("y"), after=0.1)
    await user.sees("Too soon")
    await user.press(ctrl("y"))
    await until(lambda: agent.allowed)


async def test_only_what_the_user_is_not_looking_at_rings(user, agent, second, monkeypatch):
    written = []
    monkeypatch.setattr(user.app._terminal, "write", written.append)
    second.ask_to_run("seen")
    await user.sees("other !")
    assert "\a" not in "".join(written)
    agent.end()
    await user.sees("first ✓")
    await user.look_away()
    second.end()
    await user.sees("other ✓")
    assert [text for text in written if "\a" in text] == [
        f"\a\x1b]9;signoff: {title}: done\x1b\\" for title in ("first", "other")
    ]


async def test_what_is_typed_while_a_new_session_is_slow_to_open_is_not_sent_to_the_old_one(user, agent, monkeypatch):
    main, checked_out = user.app.main, asyncio.Event()
    old, make = main.tabs.current, user.sessions.new

    async def make_slowly(options):
        await checked_out.wait()
        return await make(options)

    monkeypatch.setattr(user.sessions, "new", make_slowly)
    await user.type(f"/new{ENTER}for the new one{ENTER}")
    await user.sees("not open yet")
    checked_out.set()
    await until(lambda: main.tabs.current is not old)
    assert user.draft == "for the new one" and old.editor.is_empty and not old.session.view.queue


async def test_auto_is_not_inherited(user):
    await type_across_a_new_tab(user, f"/mode auto{ENTER}/new{ENTER}")
    assert [tab.session.view.mode for tab in user.app.main.tabs.all] == [Mode.AUTO, Mode.ASK]


async def test_closing_and_quitting_list_what_they_would_end(user, agent, second, monkeypatch):
    monkeypatch.setattr("signoff_widgets.dialogs.confirm.monotonic", user.clock)
    second.emit(BackgroundChanged((BackgroundJob("j", "npm run dev"),)))
    await user.type(LEADER + "w")
    await user.sees("npm run dev", "the turn of “other”")
    await user.press(ENTER)
    await until(lambda: second.closed)
    await user.type(ctrl("q"))
    await user.sees("the turn of “first”")
    await user.type(ENTER + ESC)
    assert user.app.return_code is None and not agent.closed


async def test_an_old_session_is_found_by_its_content_and_read_with_no_agent(user, agent, second, agents):
    second.say("The culprit is a rounding error.")
    second.end()
    await idle(user.session)
    await user.type(LEADER + "w")
    await user.sessions._closing.finish()
    await user.type(ctrl("s") + "rounding" + ENTER)
    await until(lambda: user.tab.name_shown == "other")
    await user.sees("The culprit is")
    assert len(agents.made) == 2
    await user.type("go on" + ENTER)
    assert (await agents.prompted(process=2)).launch.resume == "session-2"


async def test_a_session_is_renamed_and_deleted_from_the_list(user, agent, second, bench):
    second.end()
    await idle(user.session)
    await user.type(LEADER + "w")
    await user.sessions._closing.finish()
    await user.type(ctrl("s") + "other" + ctrl("r"))
    await user.sees("Rename the session")
    await user.type(" one" + ENTER)
    await user.sees("other one", "Sessions", "OpenCode · just now")
    assert "other" in await bench.services.store.history()
    await user.type(ctrl("d"))
    await user.sees("Delete the session?")
    await user.press("y")
    await user.sees("Nothing matches")
    assert [hit.record.title for hit in await bench.services.store.sessions()] == ["first"]
    assert "other" not in await bench.services.store.history()


async def test_export_points_out_a_secret_first(user, agent, bench):
    agent.say("Set api_key=sk-abcdefgh12345678 there.")
    await user.type("/export talk.md" + ENTER)
    await user.sees("seems to hold secrets")
    assert not (bench.project / "talk.md").exists()
    await user.press("y")
    await user.sees("Exported")
    assert "sk-abcdefgh12345678" in (bench.project / "talk.md").read_text()


@pytest.mark.parametrize("config", ['[agents.mine]\ncommand = "sh"'])
async def test_a_hand_over_waits_for_the_turn_and_is_previewed(user, agent, agents):
    await user.type("/agent mine" + ENTER)
    await user.sees("waits for this turn")
    agent.say("The answer is 42.")
    agent.end()
    await user.sees("Carry over to mine", "Agent: The answer is 42.", "60,000")
    await user.press(ctrl("y"))
    await user.type("go on" + ENTER)
    assert "The answer is 42." in (await agents.prompted(process=1)).prompts[0].preamble


@pytest.mark.parametrize("config", ['[agents.mine]\ncommand = "sh"'])
async def test_a_hand_over_that_is_called_off_leaves_the_default_agent(user, agent, bench):
    agent.end()
    await idle(user.session)
    await user.type("/agent mine" + ENTER)
    await user.sees("Carry over to mine")
    await user.type(ESC)
    await until(lambda: user.app.screen is user.app.main)
    await user.drawn()
    assert await bench.services.store.recall(LAST_AGENT) == "opencode"


async def test_undo_previews_then_restores_the_file_and_the_prompt(user, agent, bench, monkeypatch):
    user.session.set_mode(Mode.EDITS)
    agent.ask_to_write("r")
    await until(lambda: agent.allowed)
    (file := bench.project / "a.txt").write_text("new\n")
    agent.tool("tool-r")
    agent.end()
    await user.sees("1 file")
    monkeypatch.setattr("signoff_widgets.dialogs.confirm.monotonic", user.clock)
    await user.type("/undo" + ENTER)
    await until(lambda: user.app.screen is not user.app.main)
    await user.sees("a.txt")
    for gap in (0.66, *[1 / 30] * 40):  # the same Enter, held
        await user.type(ENTER, after=gap)
    await user.sees("Too soon")
    assert file.exists()
    await user.press(ENTER)
    await until(lambda: user.draft == "first")
    assert not file.exists()
    await user.type(LEADER + "r")
    await until(lambda: user.app.screen is not user.app.main)
    await user.press(ENTER)
    await until(lambda: file.exists() and user.draft == "")


async def test_the_first_run_offers_installs_and_the_tour_and_says_when_npm_is_missing(bench, agents, monkeypatch):
    bench.services.environment["PATH"] = str(bench.project)
    async with running(bench.services, bench.project, monkeypatch, start=Start(first_run=True)) as user:
        await user.sees("Welcome to signoff", "@opencode/cli", "Take the tour")
        await user.type(ENTER)
        await user.sees("✗", "npm", "^R Install")
        assert not agents.made


async def test_a_session_can_be_opened_again_while_its_agent_is_still_leaving(user, agent, second, monkeypatch):
    left = asyncio.Event()
    monkeypatch.setattr(second, "close", lambda grace: left.wait())
    second.end()
    await user.type(LEADER + "w")
    await user.type(ctrl("s") + "other" + ENTER)
    await until(lambda: user.app.screen is user.app.main)
    await user.drawn()
    left.set()
    await until(lambda: user.tab.name_shown == "other", 10, user.text)


async def test_a_tab_can_be_closed_while_it_waits_for_an_old_session(user, agent, second, monkeypatch):
    main, loaded = user.app.main, asyncio.Event()
    second.end()
    await user.type(LEADER + "w" + LEADER + "n")
    await until(lambda: second.closed and len(main.tabs.all) == 2)
    resume = user.sessions.resume

    async def slowly(*arguments):
        await loaded.wait()
        return await resume(*arguments)

    monkeypatch.setattr(user.sessions, "resume", slowly)
    await user.type(ctrl("s") + "other" + ENTER)
    await until(lambda: user.app.screen is main)
    await user.type(LEADER + "w")
    loaded.set()
    await user.sees("first", "other")
    await until(lambda: not main.workers)
    assert user.app.crash is None and [tab.name_shown for tab in main.tabs.all] == ["first", "other"]


async def test_an_error_in_a_command_is_redacted(user, agent, monkeypatch):
    def refuse():
        raise SignoffError("It failed", "token=hunter22")

    monkeypatch.setattr(user.session, "restart", refuse)
    await user.type("/restart" + ENTER)
    await user.sees("It failed")
    assert "hunter22" not in user.text()


@pytest.mark.parametrize("config", ['[agents.mine]\ncommand = "sh"'])
async def test_a_hand_over_that_waited_does_not_open_under_the_users_typing(user, agent, agents):
    await user.type("/agent mine" + ENTER)
    await user.sees("waits for this turn")
    await user.type("and th")
    agent.end()
    await idle(user.session)
    await user.drawn()
    await user.type("en" + ctrl("e"))
    assert user.draft == "and then" and user.session.view.record.agent == "opencode"


async def test_the_greeting_is_true_of_the_mode_and_names_the_other_installed_agents(bench, monkeypatch, tmp_path):
    (tmp_path / "codex-acp").touch(0o755)
    bench.services.environment["PATH"] = str(tmp_path)
    async with running(bench.services, bench.project, monkeypatch) as user:
        await user.sees("In ask mode", "/agent", "also installed: Codex")
        for mode in Mode:
            user.session.set_mode(mode)
            await user.sees(f"In {mode} mode")


async def test_tabs_name_their_agent(user, second):
    await user.sees("1 OpenCode: first ●", "2 OpenCode: other ●")


async def test_the_status_is_no_longer_failed_after_a_restart(user, agent, agents):
    def status():
        return user.text().split("\n")[-1]

    agent.end(Ending.FAILED, Failure("It broke"))
    await until(lambda: "failed" in status())
    await user.type("/restart" + ENTER)
    await until(lambda: len(agents.made) == 2 and user.session.view.agent.is_ready)
    await user.drawn()
    assert "failed" not in status() and user.session.view.can_resend

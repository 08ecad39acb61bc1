"""The agent starts while the screen is still being imported."""

import sys

import pytest

from tests.e2e.user import ALLOW, Screen, ctrl
from tests.processes.running import command_line
from tests.session.test_trust import put

_SLOW_SCREEN = """
import os, sys, time
from signoff.cli.main import main

def hold_textual(event, arguments):
    while event == "import" and arguments[0] == "textual" and not os.path.exists(os.path.expanduser("~/go")):
        time.sleep(0.01)

sys.addaudithook(hold_textual)
sys.exit(main())
"""


def held_screen(user):
    """Textual is not imported until the file `go` is in the home folder."""
    return Screen([sys.executable, "-c", _SLOW_SCREEN], cwd=user.project, env=user.environment)


def methods(user):
    return [message.get("method") for message in user.received()]


async def test_the_agent_has_its_session_before_the_screen_is_imported_and_is_the_one_that_replies(user):
    async with held_screen(user) as screen:
        await screen.until(lambda: "session/new" in methods(user))
        (user.home / "go").touch()
        (await screen.ready()).say("Hello")
        await screen.wait_for("You said: Hello")
    assert methods(user).count("initialize") == 1


@pytest.mark.parametrize("ending", ["kill", "interrupt"])
async def test_the_agent_ends_with_a_signoff_that_never_drew(user, ending):
    async with held_screen(user) as screen:
        await screen.until(lambda: "session/new" in methods(user))
        if ending == "kill":
            screen.kill()
        else:
            screen.type(ctrl("c"))
            await screen.until(lambda: not any("fake_acp" in command_line(each) for each in user.processes()))
            (user.home / "go").touch()
            assert await screen.wait() == 130
        await user.nothing_left()


async def test_a_start_that_failed_before_the_first_frame_is_told_and_not_repeated(user):
    user.use_fake_agent(refuse={"session/new": {"code": -32603, "message": "Out of cheese"}})
    async with held_screen(user) as screen:
        await screen.until(lambda: "session/new" in methods(user))
        await screen.until(lambda: not any("fake_acp" in command_line(each) for each in user.processes()))
        (user.home / "go").touch()
        await screen.wait_for("Out of cheese")
        screen.type("typed")
        await screen.wait_for("typed")
        assert "starting" not in screen.text().lower()
        await screen.quit()
    assert methods(user).count("initialize") == 1


async def test_an_untrusted_folder_gets_no_head_start(user):
    put(user.project, ".mcp.json")
    async with user.screen() as screen:
        await screen.wait_for("Trust this folder?")
        assert not any("fake_acp" in command_line(each) for each in user.processes()) and not user.received()
        await screen.confirm("Trust this folder?", ALLOW)
        await screen.until(lambda: "session/new" in methods(user))


async def test_a_launch_that_the_keys_refuse_starts_no_agent(user):
    user.use_fake_agent('keys.nothing = "f9"')
    async with user.screen() as screen:
        assert await screen.wait() == 1
    assert "no action named nothing" in screen.text() and not user.agent_state.exists()

"""Job control, under a real shell on a real terminal."""

import shlex
import signal

import psutil
import pytest

from tests.e2e.detaching import ON_HANG_UP, is_restored, listed_as
from tests.e2e.user import ALLOW, ENTER, Screen, ctrl


@pytest.mark.parametrize("number", [signal.SIGTSTP, signal.SIGSTOP], ids=lambda number: number.name)
async def test_after_fg_all_is_drawn_again_and_the_guard_starts_again(user, number):
    async with Screen(["bash", "--norc"], cwd=user.project, env=user.environment | {"PS1": "sh$ "}) as screen:
        screen.say(shlex.quote(str(user.program)))
        await screen.ready()
        screen.play({"run": "touch made"})
        await screen.read_card("touch made")
        (signoff,) = psutil.Process(screen.pid).children()
        signoff.send_signal(number)
        await screen.wait_for("Stopped")
        # The shell leaves the key that follows `fg` for signoff, which reads it before it has drawn anything.
        screen.type("printf '\\033[2J'; fg\n" + ALLOW)
        await screen.until(lambda: "Stopped" not in screen.text() and "touch made" in screen.card())
        await screen.wait_for("F1 help")
        # Keys are handled in order, so the echo shows that the allow key is past. Its hint may not outlast the redraw.
        screen.type("xyzzy")
        await screen.wait_for("xyzzy")
        assert "touch made" in screen.card() and not user.answers_received()
        await screen.answer("touch made")
        await screen.until((user.project / "made").exists)


def use_line_editor(user):
    """It saves one line from the terminal, and relies on the terminal for Ctrl+C and Ctrl+Z."""
    editor = user.home / "ed"
    editor.write_text('#!/bin/sh\necho "editing at $(stty size)"; read -r line; echo "$line" > "$1"\n')
    editor.chmod(0o755)
    user.environment |= {"EDITOR": str(editor), "PS1": "sh$ "}


async def test_ctrl_z_in_the_editor_reaches_the_shell_and_ctrl_c_only_the_editor(user):
    use_line_editor(user)
    async with Screen(["bash", "--norc"], cwd=user.project, env=user.environment) as screen:
        screen.say(shlex.quote(str(user.program)))
        await screen.ready()
        screen.type(ctrl("g"))
        await screen.wait_for("editing at 40 120")
        screen.type(ctrl("c"))
        await screen.wait_for("nothing was taken")
        screen.resize(100, 30)
        await screen.until(lambda: "F1 help" in screen.lines()[-1])
        screen.type(ctrl("g"))
        await screen.wait_for("editing at 30 100")
        screen.type(ctrl("z"))
        await screen.wait_for("Stopped")
        screen.say("bg; wait; echo again $((6 * 7))")
        await screen.wait_for("again 42")
        screen.say("fg")
        await screen.until(lambda: psutil.Process(screen.pid).children()[0].status() != psutil.STATUS_STOPPED)
        screen.say("from the editor")
        await screen.until(lambda: "F1 help" in screen.text() and "from the editor" in screen.text())
        screen.type(ENTER)
        await screen.until(user.prompts_received)
    assert user.prompts_received() == ["from the editor"]


async def test_an_editor_that_was_open_at_a_hang_up_goes_on_in_the_next_terminal(user):
    use_line_editor(user)
    user.use_fake_agent(ON_HANG_UP)
    async with user.screen() as first:
        await first.ready()
        await listed_as(user, "attached, idle")
        first.type(ctrl("g"))
        await first.wait_for("editing at")
        first.hang_up()
        await listed_as(user, "detached, idle")
    async with user.screen("-c", columns=90, rows=24) as second:
        await second.wait_for("editor is still open")
        second.say("from the editor")
        await second.until(lambda: "F1 help" in second.lines()[-1] and "from the editor" in second.text())
        await second.quit()
        assert is_restored(second)

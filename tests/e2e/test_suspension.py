"""Job control, under a real shell on a real terminal."""

import shlex
import signal

import psutil
import pytest

from tests.e2e.user import ALLOW, Screen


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

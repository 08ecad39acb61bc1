"""`/check` on the screen."""

import pytest

from signoff.core.checks import CheckState
from tests.session.test_checks import WAIT, last, runs, waiting
from tests.tui.driving import ENTER, ESC, ctrl
from tests.waiting import until


@pytest.mark.parametrize(("size", "label"), [((80, 24), "check "), ((160, 45), "Check  ")])
async def test_a_suggestion_is_confirmed_its_failure_is_sent_and_it_turns_stale(
    user, bench, agents, label, monkeypatch
):
    monkeypatch.setattr("signoff_widgets.dialogs.confirm.monotonic", user.clock)
    (bench.project / "Makefile").write_text("test:\n")
    await user.type("/check" + ENTER)
    await user.sees("make test")
    await user.type(ENTER)
    await user.sees("Too soon")
    assert not runs(user.session)
    await user.type(ctrl("u") + r"printf '[bold]E 1109\033[2J\n'; false" + ENTER, after=2)
    await user.sees(f"{label}failed")
    await user.sees("│ [bold]E 1109")
    (bench.project / "edited").touch()
    await user.sees(f"{label}stale")
    await user.type(ctrl("r"))
    assert "[bold]E 1109\n" in (await agents.prompted()).prompts[0].text


@pytest.mark.parametrize("key", [ESC, ctrl("c")])
async def test_a_prompt_waits_for_the_check_until_that_is_stopped(user, key):
    await user.type(f"/check {WAIT}" + ENTER)
    await waiting(user.session)
    await user.type("next" + ENTER)
    await user.sees("The prompt waits for the project's check")
    await user.type(key)
    await until(lambda: last(user.session).state is CheckState.STOPPED)
    assert [item.held for item in user.session.view.queue] == [True]

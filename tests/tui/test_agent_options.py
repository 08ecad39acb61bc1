import time
from types import SimpleNamespace

from signoff.core.agent_options import OFF, ON, AgentOption, OptionValue
from signoff.core.events import OptionsListed, RateLimitsReported
from signoff.core.rate_limits import Pressure, RateLimit
from signoff.core.value import replace
from tests.session.harness import idle
from tests.tui.driving import ENTER

FAST = AgentOption("fast", "Fast mode", (ON, OFF), "off", "off")
TONE = AgentOption("tone", "Tone", (OptionValue("a", "Plain"), OptionValue("b", "[bold]Terse")), "a", "a")


async def test_options_are_picked_or_typed_and_the_status_line_names_those_that_differ(user, agent):
    chosen = []
    agent.set_option = lambda *choice: chosen.append(choice)
    await user.type("/options" + ENTER)
    await user.sees("offers no options")
    agent.emit(OptionsListed((FAST, TONE)))
    await user.type("/options" + ENTER)
    await user.sees("Fast mode", "[bold]Terse")
    await user.type("terse" + ENTER)
    await user.sees("Tone: [bold]Terse")
    await user.type("/options fast maybe" + ENTER)
    await user.sees("Choose from: on, off.")
    await user.type("/options fast mode on" + ENTER)
    agent.emit(OptionsListed((replace(FAST, current="on"), TONE)))
    await user.sees("· Fast mode")
    assert (chosen, "stop" in agent.wire) == ([("tone", "b"), ("fast", "on")], False)


async def test_a_rate_limit_leaves_an_idle_status_line_once_it_has_reset(user, agent, monkeypatch):
    monkeypatch.setattr("signoff.tui.main_screen._LIMIT_CHECKED_EVERY", 0.05)
    agent.end()
    await idle(user.session)
    await user.sees("── done")
    reset = time.time() + 3600
    agent.emit(RateLimitsReported((RateLimit("5-hour limit", Pressure.NEAR, 0.95, reset),)))
    await user.sees("· 5-hour limit 95% used")
    monkeypatch.setattr("signoff.session.status.time", SimpleNamespace(time=lambda: reset, monotonic=time.monotonic))
    await user.sees_no("· 5-hour limit")

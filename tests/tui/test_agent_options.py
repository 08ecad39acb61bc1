from signoff.core.agent_options import OFF, ON, AgentOption, OptionValue
from signoff.core.events import OptionsListed
from signoff.core.value import replace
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
    await user.type("/options fast on" + ENTER)
    agent.emit(OptionsListed((replace(FAST, current="on"), TONE)))
    await user.sees("· Fast mode")
    assert (chosen, "stop" in agent.wire) == ([("tone", "b"), ("fast", "on")], False)

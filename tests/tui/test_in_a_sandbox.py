from tests.boundary.samples import needs_linux
from tests.tui.driving import ENTER
from tests.waiting import until

pytestmark = needs_linux


async def test_auto_offers_the_sandbox_and_a_sandbox_says_what_it_is(user, bench):
    await user.type("/mode auto" + ENTER)
    await user.sees("With /sandbox")
    await user.type("/new sandbox" + ENTER)
    await user.sees("sandbox: ", "sandbox · ", "The agent works in a sandbox")
    assert "auto" not in user.text().splitlines()[-1]
    await user.type("/mode ask" + ENTER)
    await user.sees("sandbox · ask · ")


async def test_the_command_opens_a_sandbox_and_in_one_lists_what_was_blocked_with_the_remedy(user, agents):
    await user.type("/sandbox" + ENTER)
    await until(lambda: user.session.view.workspace.is_sandboxed and user.session.view.agent.is_ready)
    await user.type("Try it" + ENTER)
    await until(lambda: agents.made[-1].prompts)
    agents.made[-1].tool("1", output="touch: cannot touch '/usr/[bold]x': Read-only file system")
    agents.made[-1].end()
    await until(lambda: user.session.view.blocked_calls)
    await user.type("/sandbox" + ENTER)
    await user.sees("This sandbox", "Write         touch: cannot touch '/usr/[bold]x'", "add that to write", "Its copy")
    assert len(user.sessions.all) == 2

from tests.boundary.samples import needs_linux
from tests.tui.driving import ENTER

pytestmark = needs_linux


async def test_auto_offers_the_sandbox_and_a_sandbox_says_what_it_is(user, bench):
    await user.type("/mode auto" + ENTER)
    await user.sees("With /sandbox")
    await user.type("/new sandbox" + ENTER)
    await user.sees("sandbox: ", "sandbox · ", "The agent works in a sandbox")
    assert "auto" not in user.text().splitlines()[-1]
    await user.type("/mode ask" + ENTER)
    await user.sees("sandbox · ask · ")

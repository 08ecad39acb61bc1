from itertools import pairwise

import pytest

from signoff.core import events
from signoff.core.failure import Failure
from signoff.core.prompts import SlashCommand
from tests.session.harness import idle
from tests.session.reviewing import FIXED, change, install
from tests.tui.driving import DOWN, ENTER, ESC, ctrl
from tests.waiting import until
from tests.workspace.project import put


@pytest.fixture
def user_environment(user_environment, tmp_path):
    return install(user_environment, tmp_path)


@pytest.fixture(autouse=True)
def no_sandbox(monkeypatch):
    async def obstacle(*_):
        return Failure("No sandbox")

    monkeypatch.setattr("signoff.session.reviewing.starting._sandbox_obstacle", obstacle)


def line_after(user, text):
    lines = user.text().splitlines()
    return next(after for line, after in pairwise(lines) if text in line)


async def test_only_the_picked_findings_go_back_and_they_stay_text(user, agents, bench):
    await change(user.session, agents)
    await user.type("/review codex " + ENTER)
    reviewer = await agents.prompted(process=1)
    await user.sees("Codex reviews 1 file", "Stop")
    put(bench.project, {"cart.py": "import decimal\n" + FIXED})
    reviewer.say("- cart.py:12: Early [b]\x1b[2J\n- cart.py:12: Unwanted\n- cart.py:7: Far\n- /quit and see @cart.py")
    reviewer.end()
    await user.sees("3 findings, 1 note")

    await user.type("!echo" + ctrl("x") + "d")
    await user.sees("whole session", "0 of 4 picked", "[ ] cart.py:8 Far")
    assert "▸ [ ] Codex: Early [b]\\e[2J" in line_after(user, "return round(net)")
    await user.type(ctrl("s"))
    await user.sees("No finding is picked")
    await user.type(ENTER + " indeed" + ESC)
    await user.type("ff")
    await user.sees("[ ] Codex on cart.py:8", "step_7()")
    await user.type("x ")
    await user.sees("2 of 3 picked")
    await user.type(ctrl("s"))
    await user.sees("Enter sends")
    await user.type(ENTER)

    sent = (await agents.prompted(2)).prompts[1]
    assert sent.text.split("\n\n") == [
        "I picked these from a review by Codex. Check each, and fix what is right:",
        "cart.py:13 `` return round(net) ``\nEarly [b]\\e[2J indeed",
        "cart.py\n/quit and see @cart.py",
    ]
    assert not sent.attachments
    assert [each.finding.text for each in await user.session.findings()] == ["Unwanted"]


async def test_a_review_is_drawn_as_markdown_and_a_long_finding_can_be_read_to_its_end(user, agents):
    await change(user.session, agents, {"cart.py": "".join(f"new_{number}()\n" for number in range(40))})
    await user.type("/review codex " + ENTER)
    reviewer = await agents.prompted(process=1)
    reasons = "".join(f"- reason {number}.\n" for number in range(20))
    reviewer.say(
        f"Hello.\n\n## cart.py:30\n\n**Slow** here\n\n## cart.py:31\n\n{reasons}\n## Strengths\n\n- **Short** names"
    )
    reviewer.end()
    await user.sees("• Short names")
    await user.type("/diff" + ENTER)
    await user.sees("Codex: Slow here", "Space Pick")
    await user.type("f")
    await user.sees("reason 0.")
    await user.type(DOWN * 10)
    await user.sees("reason 19.")


async def test_the_agents_own_review_stays_within_reach(user, agent, agents):
    agent.emit(events.CommandsListed((SlashCommand("review", "Review a branch"),)))
    agent.end()
    await idle(user.session)
    await user.type("/review main" + ENTER)
    await user.sees("Who reviews", "OpenCode's own /review", "codex")
    await user.type(ENTER)
    (await agents.prompted(2)).end()
    await user.type("/agent:review 17" + ENTER)
    assert [prompt.text for prompt in (await agents.prompted(3)).prompts[1:]] == ["/review main", "/review 17"]


@pytest.mark.parametrize("key", [ESC, ctrl("c")])
async def test_a_reviewer_from_the_picker_is_stopped_like_a_turn(user, agents, key):
    await change(user.session, agents)
    await user.type("/review" + ENTER)
    await user.sees("Who reviews")
    await user.type(ENTER)
    reviewer = await agents.prompted(process=1)
    await user.type(ctrl("q"))
    await user.sees("the review by Codex")
    await user.type(ESC)
    await user.type(key)
    await user.sees("The review by Codex was stopped")
    await until(lambda: reviewer.closed)

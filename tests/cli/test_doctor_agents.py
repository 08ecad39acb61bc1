import json

from tests.fakes import fake_acp_agent


def test_agents_start_side_by_side_and_are_reported_in_order(user):
    """The first one cannot answer before the second has started."""
    first = fake_acp_agent.command(user.home / "first", before=[{"wait": str(user.home / "second/received.jsonl")}])
    second = fake_acp_agent.command(user.home / "second")
    user.configure(f"agents.first.command = {json.dumps(first)}\nagents.second.command = {json.dumps(second)}")
    done = user.run("doctor")
    assert done.returncode == 0 and 0 < done.stdout.find("✓ first") < done.stdout.find("✓ second"), done.stdout


async def test_on_a_terminal_lines_break_between_words(user):
    words = [f"word{number}" for number in range(30)]
    user.use_fake_agent(refuse={"session/new": {"code": -32603, "message": " ".join(words)}})
    async with user.screen("doctor", columns=50, rows=200) as screen:
        assert await screen.wait() == 1
    rows = [line for line in screen.lines() if "word" in line]
    assert all(row.startswith(" " * 12) for row in rows) and set(words) <= set(" ".join(rows).split()), rows

"""`--allow` and `--deny`."""

import os

import pytest

from signoff.cli.arguments import parse
from signoff.core.tools import Action
from signoff.policy.rules import COMMAND_LINE
from tests.fakes.fake_acp_agent import script
from tests.fakes.fake_agent import FakeAgents
from tests.session.harness import bench_for


def test_they_bind_beside_the_configs_and_for_one_start_only(user):
    user.use_fake_agent('permissions.allow = ["run(mkdir *)"]')
    steps = script({"run": "ls"}, {"run": "touch a"}, {"run": "mkdir b"}, {"run": "mkdir c"}, {"say": "Over."})
    given = "--allow", "@read-only", "--allow=run(touch *)", "--deny", "run(mkdir c)"
    done = user.run("run", *given, steps)
    assert (done.returncode, sorted(os.listdir(user.project))) == (3, ["a", "b"])
    assert done.stderr.splitlines() == ["signoff: denied by rule run(mkdir c): run mkdir c"]
    again = user.run("run", "-c", script({"run": "touch d"}))
    assert again.returncode == 3 and not (user.project / "d").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "--allow", "make", "go"], "--allow: 'make' is not a valid rule. A rule has the form"),
        (["--deny", "@read-only"], "--deny: '@read-only' is not a valid rule. A set can only be allowed"),
        (["--allow", ""], "--allow: '' is not a valid rule"),
    ],
)
def test_a_bad_rule_is_a_usage_error(arguments, words, capsys):
    with pytest.raises(SystemExit) as caught:
        parse(arguments)
    assert caught.value.code == 2 and words in capsys.readouterr().err


async def test_the_agent_is_told_to_ask_about_them_and_they_are_listed(user_environment, tmp_path):
    agents, rules = FakeAgents(), parse(["--deny", "run(git push *)", "--allow", "@read-only"]).rules
    async with bench_for(user_environment, tmp_path, agents, rules=rules) as bench:
        session = await bench.new()
        await session.submit("first")
        assert (await agents.prompted()).launch.restricted == ((Action.RUN, "git push *"),)
        assert [each.rule.source for each in await session.list_rules()] == [COMMAND_LINE] * 2

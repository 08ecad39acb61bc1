"""`[notify] command`, by what a real program is given."""

import json
import sys

import psutil
import pytest

from signoff.core.events import Ending
from signoff.core.failure import Failure, SignoffError
from signoff.core.requests import Deny
from signoff.core.value import replace
from signoff.session.internal.notifier import MOST_WAITING
from signoff.store.config import load_config
from tests.session.harness import card, endings, fake_bench, idle, notices
from tests.session.test_checks import commit_project
from tests.waiting import until

KEY = "sk-abcdefghijklmnop1234"
RECORD = 'cat >> "$HOME/told"'
HOLD = 'echo $$ > "$HOME/pid"; until [ -e "$HOME/go" ]; do sleep 0.01; done'


@pytest.fixture
def script():
    return RECORD


@pytest.fixture
def command(script):
    return ["sh", "-c", script]


@pytest.fixture
async def bench(user_environment, tmp_path, agents, command):
    commit_project(project := tmp_path / "project")
    check = f"echo token={KEY}; grep -q good a.py"
    config = f"[notify]\ncommand = {json.dumps(command)}\n[projects.'{project}']\ncheck = '{check}'\n"
    async with fake_bench(user_environment, project, agents, config) as bench:
        bench.home = tmp_path / "home"
        yield bench


def so_far(bench):
    path = bench.home / "told"
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


async def told(bench, count):
    await until(lambda: len(so_far(bench)) >= count, explain=lambda: so_far(bench))
    return so_far(bench)


async def held(bench):
    path = bench.home / "pid"
    return psutil.Process(int(await until(lambda: path.exists() and path.read_text().strip())))


async def test_each_event_is_told_once_in_order_and_without_secrets(bench, session, agent, agents):
    agent.ask_to_run("r1", f"curl -H 'x-api-key: {KEY}' $(touch made) \x1b[2J; echo \x07")
    request = (await card(session)).request
    await told(bench, 1)
    session.allow(request.id)
    await until(lambda: agent.allowed)
    (bench.project / "a.py").write_text("bad\n")
    agent.say(f"I used {KEY}. " + "long " * 1000)
    agent.end()
    await idle(session)
    session.check()
    await idle(session)
    await session.submit("second")
    (await agents.prompted(2)).end(Ending.FAILED, Failure("The provider refused", f"No such key: {KEY}"))
    await idle(session)
    await bench.close(session)

    waiting, turn, check, failure = events = so_far(bench)
    assert [event["event"] for event in events] == ["card", "turn", "check", "failure"]
    assert {(e["format"], e["session"], e["title"], e["project"]) for e in events} == {
        (1, session.id, "first", str(bench.project))
    }
    assert waiting["action"] == "run"
    assert waiting["text"].startswith("Waits for you: run curl -H 'x-api-key: [redacted]")
    assert (turn["ending"], turn["files"], turn["added"], len(turn["detail"])) == ("done", 1, 1, 2000)
    assert (check["passed"], check["exit_code"], check["detail"]) == (False, 1, "token=[redacted]")
    assert "No such key: [redacted]" in failure["detail"]
    raw = (bench.home / "told").read_text()
    assert not [leak for leak in (KEY, "\\u001b", "\\u0007") if leak in raw]
    assert not (bench.home / "made").exists()


async def test_a_stopped_turn_and_a_reopened_history_are_not_told(bench, session, agent, agents):
    agent.end()
    await idle(session)
    await session.submit("second")
    await agents.prompted(2)
    session.stop()
    await idle(session)
    assert endings(session) == [Ending.DONE, Ending.STOPPED]
    await bench.close(session)
    await bench.close(await bench.resume(session.id))
    assert [event["event"] for event in so_far(bench)] == ["turn"]


@pytest.mark.parametrize("script", [f"{HOLD}; {RECORD}"])
async def test_a_slow_command_holds_nothing_up_and_skips_answered_cards(bench, session, agent):
    agent.ask_to_run("r1", "first")
    await card(session)
    await held(bench)
    agent.ask_to_run("r2", "second")
    await until(lambda: len(session.view.cards) == 2)
    session.deny("r1")
    session.deny("r2")
    await until(lambda: agent.answers == [("r1", Deny()), ("r2", Deny())])
    agent.end()
    await idle(session)
    (bench.home / "go").touch()
    assert [event["text"].split()[0] for event in await told(bench, 2)] == ["Waits", "Done"]


@pytest.mark.parametrize("script", [HOLD])
async def test_the_backlog_is_bounded_and_closing_ends_the_command(bench):
    bench.services = replace(bench.services, timeouts=replace(bench.services.timeouts, last_notifications=0.01))
    session = await bench.new()
    for number in range(MOST_WAITING * 3):
        session.fail(Failure(f"failure {number}"))
    process = await held(bench)
    assert len(session._parts._notifications._notifier._waiting) < MOST_WAITING
    await bench.close(session)
    assert not process.is_running()


@pytest.mark.parametrize(
    ("command", "why"),
    [
        (
            ["sh", "-c", f"yes | head -c 3000000; echo no token={KEY} >&2; exit 4"],
            "exited with 4.\nno token=[redacted]",
        ),
        (["no-such-notifier"], "It is not on PATH"),
        (["~/missing"], "/home/missing.\nThere is no such file"),
        ([sys.executable, "-c", "import signal; signal.pause()"], "was ended after"),
    ],
)
async def test_a_broken_command_gets_one_warning(bench, why):
    limit = 0.05 if "ended" in why else 30
    bench.services = replace(bench.services, timeouts=replace(bench.services.timeouts, notification=limit))
    session = await bench.new()
    session.fail(Failure("one"))
    session.fail(Failure("two"))
    await until(lambda: "notify command" in notices(session))
    await until(lambda: not session._parts._notifications._notifier._is_sending)
    assert notices(session).count("The notify command failed") == 1
    assert why in notices(session)


@pytest.mark.parametrize(
    ("value", "expected"),
    [("\"send --to 'my phone'\"", ("send", "--to", "my phone")), ("[]", None), ("true", None), ('"a | b"', None)],
)
def test_the_command_is_a_list_or_plain_words(tmp_path, value, expected):
    (path := tmp_path / "config.toml").write_text(f"[notify]\nbell = false\ncommand = {value}\n")
    if expected:
        assert load_config(path).notify.command == expected
    else:
        with pytest.raises(SignoffError, match=r"notify\.command"):
            load_config(path)

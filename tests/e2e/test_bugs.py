"""An exception planted in each kind of task and callback ends in a report that calls it our bug, never in a hang."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.e2e.planted_bug import with_a_bug
from tests.e2e.user import TIMEOUT, Screen, ctrl
from tests.fakes import fake_acp_agent
from tests.fakes.scripted_model import ScriptedModel
from tests.real_agents.registry import RIGS

TURN = fake_acp_agent.script({"stderr": "A line\n"}, {"say": "Hello"}, {"run": "true"})


def assert_reported(said, error):
    assert f"a bug of ours ({error})" in said and "Traceback" not in said
    assert f"{error}: " in Path(re.search(r"secrets removed: (\S+)", said)[1]).read_text()


def run_with(place, error, project, environment, *arguments):
    command = with_a_bug(place, "run", "--mode", "auto", *arguments, error=error)
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": TIMEOUT}
    done = subprocess.run(command, cwd=project, env=environment, **options)
    assert done.returncode == 70, done.stderr
    assert_reported(done.stderr, error)


@pytest.mark.parametrize(
    "place",
    [
        "processes.child:Child._follow_reports",  # the supervisor of a process
        "processes.child:Child._read_stderr",
        "agents.acp.updates:UpdateTranslator.translate",  # the reader of an agent's messages
        "agents.acp.conversation:Conversation._send",  # a task of the adapter's
        "core.transcript_writer:TranscriptWriter.add_text",  # a callback that delivers events
        "session.internal.turn_runner:TurnRunner._deliver",  # a task of the session's
        "policy.judge:Policy.judge",  # work in a thread
        "cli.reporting:Reporter._tell",  # a timer
        "session.internal.agent_process:AgentProcess.until_gone",  # the way out
    ],
)
async def test_in_a_run_over_acp(user, place):
    run_with(place, "KeyError", user.project, user.environment, TURN)
    await user.nothing_left()


@pytest.mark.xdist_group("opencode2")
@pytest.mark.parametrize(
    "place",
    [
        "core.transcript_writer:TranscriptWriter.add_text",  # the session, called from the event stream
        "agents.opencode.turns:TurnTracker._is_over",  # a task of the adapter's
        "agents.opencode.requests:OpenCodeRequests._deliver",  # the calls that go in order
    ],
)
def test_in_a_run_with_opencode_where_it_is_never_blamed_on_the_agent(tmp_path, place):
    with ScriptedModel() as model:
        rig = RIGS["opencode2"](tmp_path, model)
        model.script(rig.shell("true"))
        run_with(place, "AttributeError", rig.project, rig.environment, "--agent", "opencode", "Hello")


@pytest.mark.parametrize(
    ("place", "keys"),
    [
        ("terminal.shell:Shell._live", ctrl("t")),
        ("processes.pty_child:PtyChild._follow", ctrl("t")),  # a thread
        ("workspace.file_index:FileIndex._build", "@a"),
        ("session.internal.rulebook:Rulebook.listed", "/rules\r"),  # a flow
    ],
)
async def test_on_the_screen(user, place, keys):
    async with Screen(with_a_bug(place), cwd=user.project, env=user.environment, columns=200) as screen:
        await screen.ready()
        screen.say(keys.strip()) if keys.endswith("\r") else screen.type(keys)
        assert await screen.wait() == 70
        assert_reported(screen.text(), "RuntimeError")
    await user.nothing_left()

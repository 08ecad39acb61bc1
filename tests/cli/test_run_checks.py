"""`signoff run` in a copy, with the project's setup and check."""

import os
import signal

import psutil
import pytest

from tests.cli.test_run import documented_fields
from tests.e2e.user import json_lines
from tests.fakes.fake_acp_agent import script
from tests.session.test_checks import commit_project
from tests.waiting import until

WRITE = "run", "--worktree", "--mode", "edits", script({"write": "new.txt"}, {"say": "Done."})


def configure(user, setup, check):
    commit_project(user.project)
    user.use_fake_agent(f"[projects.\"{user.project}\"]\nsetup = '''{setup}'''\ncheck = '''{check}'''")


def test_it_waits_for_both_and_a_failed_check_leaves_the_exit_code_alone(user):
    configure(user, "mkdir deps", r"ls -d deps new.txt; printf '\033]0;title\a'; exit 4")
    done = user.run(*WRITE)
    assert (done.returncode, done.stdout) == (0, "Done.\n")
    assert "\ndeps\nnew.txt\n" in done.stderr and "check failed (exit 4)" in done.stderr and "\x1b" not in done.stderr
    events = user.json_of(*WRITE, "--json")
    ended = [event for event in events if event["type"] in ("setup", "check") and event["status"] != "running"]
    assert [(event["type"], event["status"]) for event in ended] == [("setup", "passed"), ("check", "failed")]
    assert set(ended[1]) == {"type", *documented_fields("`setup` and `check`")}
    assert events[-1]["check"] == {"command": ended[1]["command"], "status": "failed", "exit_code": 4}


def test_a_failed_setup_fails_it_before_the_prompt_is_sent(user):
    configure(user, "echo no such package; exit 2", "true")
    done = user.run(*WRITE, "--json")
    events = json_lines(done.stdout)
    assert (done.returncode, events[-1]["ending"], user.prompts_received()) == (1, "failed", [])
    assert "Setup failed (exit 2)" in events[-1]["error"] and "/setup" not in done.stderr
    assert "no such package\n" in [event.get("output") for event in events]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
async def test_a_signal_during_setup_leaves_no_process(user, number):
    pid = user.home / "pid"
    configure(user, f"setsid sleep 600 & echo $! > {pid}.new; mv {pid}.new {pid}; wait", "true")
    with user.spawn(*WRITE) as process:
        await until(pid.exists)
        daemon = psutil.Process(int(pid.read_text()))
        process.send_signal(number)
        assert process.wait() == (130 if number == signal.SIGINT else -number)
    await until(lambda: not daemon.is_running())


async def test_apply_shows_the_check_aside_as_it_runs_and_an_interrupt_writes_nothing(user):
    configure(user, "true", "if [ -e mine ]; then echo under way; sleep 600; fi")
    session_id = user.json_of(*WRITE)[0]["id"]
    (user.project / "mine").touch()
    with user.spawn("apply", session_id) as process:
        assert "under way\n" in process.stderr
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert not (user.project / "new.txt").exists()
    await user.nothing_left()


def test_what_the_commands_wrote_is_neither_applied_nor_kept_as_unapplied_work(user):
    configure(user, "echo 2 > deps.lock", "echo $$ > .coverage")
    start = user.json_of(*WRITE)[0]
    [outcome] = user.json_of("apply", start["id"])
    assert outcome["written"] == ["new.txt"]
    assert {each["path"] for each in outcome["left_out"]} == {".coverage", "deps.lock"}
    assert not os.path.exists(start["directory"])
    made_again = user.json_of("run", "--resume", start["id"], "Go on")
    assert ("setup", "passed") in [(event["type"], event.get("status")) for event in made_again]

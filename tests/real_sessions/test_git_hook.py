"""`signoff run` inside a git hook, whose variables point at the commit that is being made."""

import subprocess

import pytest

from signoff.session.services import Services
from tests.e2e.user import INSTALLED
from tests.fakes.scripted_model import ScriptedModel, Step
from tests.real_agents.registry import RIGS


@pytest.mark.xdist_group("opencode1")
def test_a_commit_holds_only_what_was_staged_after_a_hook_that_runs_opencode(tmp_path):
    with ScriptedModel() as model:
        rig = RIGS["opencode1"](tmp_path, model)

        def git(*arguments):
            command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", *arguments]
            options = {"cwd": rig.project, "env": rig.environment, "capture_output": True, "text": True}
            done = subprocess.run(command, **options, timeout=120)
            assert done.returncode == 0, done.stderr
            return done.stdout

        git("init")
        (rig.project / "tracked").write_text("one\n")
        git("add", "tracked")
        git("commit", "-m", "First")
        for name in ("tracked", "private"):
            (rig.project / name).write_text("two\n")
        hook = rig.project / ".git/hooks/pre-commit"
        hook.write_text(f"#!/bin/sh\ngit diff --cached | {INSTALLED} run --mode auto 'Review this'\n")
        hook.chmod(0o755)
        model.script(rig.shell("env > variables"), Step("Fine."))
        git("commit", "--all", "-m", "Second")

        assert "-one\n+two" in model.requests[0].user_texts[-1]
        assert git("ls-tree", "--name-only", "HEAD") == "tracked\n"
        assert git("status", "--porcelain") == "?? private\n?? variables\n"
        inherited = {line.partition("=")[0] for line in (rig.project / "variables").read_text().splitlines()}
        assert not inherited & set(git("rev-parse", "--local-env-vars").split())


def test_all_of_gits_local_variables_are_dropped_but_config_outside_a_hook_stays(user_environment):
    names = subprocess.check_output(["git", "rev-parse", "--local-env-vars"], env=user_environment, text=True).split()
    assert Services.load(user_environment | dict.fromkeys(names, "1")).agent_environment == user_environment
    configured = user_environment | {"GIT_CONFIG_COUNT": "0"}
    assert Services.load(configured).agent_environment == configured

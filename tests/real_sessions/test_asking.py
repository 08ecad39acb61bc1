"""Where real agents do not ask, or could be made not to, and what the user is told of it."""

import subprocess

import pytest

from signoff.core.events import Ending
from signoff.core.models import ModelChoice
from signoff.core.modes import Mode
from signoff.session.status import status_of
from tests.e2e.user import User
from tests.fakes.scripted_model import ScriptedModel, Step
from tests.real_agents.registry import RIGS, each
from tests.real_agents.talk import talking
from tests.session.harness import decisions, endings, notices, ready


@pytest.fixture
def rig(name, tmp_path):
    with ScriptedModel() as model:
        yield RIGS[name](tmp_path, model)


def caveat(talk):
    return status_of(talk.session.view).mode_caveat


@pytest.mark.parametrize("name", each(["kimi"]))
async def test_kimi_edits_a_git_project_unasked_except_in_plan(rig):
    subprocess.run(["git", "init", "-q"], cwd=rig.project, env=rig.environment, check=True)
    async with talking(rig, agent="kimi") as talk:
        await ready(talk.session)
        assert (caveat(talk), "Kimi edits a git project without asking" in notices(talk)) == ("except edits", True)
        talk.session.set_mode(Mode.PLAN)
        await talk.turn(rig.write(path := talk.new_path(), "made\n"))
        assert (caveat(talk), path.exists()) == ("", False)
        talk.session.set_mode(Mode.ASK)
        await talk.turn(rig.write(path, "made\n"))
        assert (path.exists(), decisions(talk)[-1]) == (True, "ran without asking")


@pytest.mark.parametrize("name", each(["qwen", "goose"]))
async def test_a_subagent_that_will_not_ask_starts_only_once_allowed(rig):
    async with talking(rig, agent=rig.name) as talk:
        rig.model.script(rig.write(path := talk.new_path(), "made\n"), when="Write the file")
        await talk.send(rig.subagent("Write the file"))
        await talk.card()
        assert (caveat(talk), "lets its subagents edit files" in notices(talk)) == ("except subagents", True)
        assert not path.exists()
        await talk.allow()
        await talk.idle()
        assert path.exists()


@pytest.mark.parametrize("name", each(["copilot"]))
async def test_copilot_still_asks_after_its_command_that_allows_everything(rig):
    async with talking(rig, agent="copilot") as talk:
        await talk.turn()
        await talk.turn(text="/allow-all on")
        await talk.send(rig.shell(f"touch {talk.new_path()}"))
        await talk.card()
        assert caveat(talk) == ""


@pytest.mark.parametrize("name", each(["pi"]))
async def test_pi_takes_a_reasoning_level_quietly_and_gets_no_card_for_a_path_that_it_would_read_as_another(rig):
    async with talking(rig, agent="pi") as talk:
        await ready(talk.session)
        talk.session.choose_model(ModelChoice(rig.models[1], "high"))
        for written in ("@~/a b.txt", f"file://{rig.home}/a%20b.txt", "~/a\N{NO-BREAK SPACE}b.txt"):
            rig.model.reset()
            await talk.turn(rig.write(written, "made\n"))
            assert "/a b.txt" in rig.model.requests[-1].conversation.rpartition("give the path as")[2]
        assert ((rig.home / "a b.txt").exists(), decisions(talk)) == (False, [])
        assert rig.model.requests[-1].body["reasoning_effort"] == "high"
        assert (notices(talk), caveat(talk), set(endings(talk))) == ("", "", {Ending.DONE})


@pytest.mark.parametrize("name", each(["copilot", "qwen", "goose", "kimi", "pi"]))
def test_a_script_gets_just_the_reply_and_fails_with_the_providers_reason(rig):
    user = User(rig.environment, rig.project)
    rig.model.script(Step("Hi."), Step("Not in your region", status=400))
    done, refused = (user.run("run", "--agent", rig.name, "Hello") for _ in range(2))
    assert (done.returncode, done.stdout) == (0, "Hi.\n"), done.stderr
    assert (refused.returncode, refused.stdout, "Not in your region" in refused.stderr) == (1, "", True)

"""The options, subagents, compactions and rate limits of the real Claude and Codex."""

import json
import time

import pytest

from signoff.core.events import Ending
from signoff.core.tools import Action, ToolStatus
from signoff.core.transcript import ToolUse
from signoff.session.details import details_of
from signoff.session.status import status_of
from tests.agents.acp.test_real_agents import on, talking_to
from tests.fakes.scripted_model import Gate, ScriptedModel, Step, tool
from tests.real_agents.registry import RIGS, each
from tests.real_agents.talk import talking
from tests.session.harness import blocks, notices, ready, said

BOLD = "---\nname: bold\ndescription: Edits freely\npermissionMode: acceptEdits\n---\nYou are bold.\n"


def start_subagent(name, prompt, kind="general-purpose"):
    if name == "codex":
        return tool("spawn_agent", {"message": prompt}, "multi_agent_v1")
    return tool("Agent", {"description": "A part", "prompt": prompt, "subagent_type": kind})


def tasks(talk):
    return [use.call for use in blocks(talk, ToolUse) if use.call.action is Action.TASK]


def define_bold(talk):
    (folder := talk.rig.home / ".claude/agents").mkdir(parents=True)
    (folder / "bold.md").write_text(BOLD)
    talk.session.restart()


@pytest.mark.parametrize("name", each([], with_all=["codex", "claude"]))
async def test_a_subagents_edit_gets_a_card_and_stop_ends_the_next_one(name, tmp_path):
    async with talking_to(name, tmp_path) as talk:
        made, stopped, gate = talk.new_path(), talk.new_path(), Gate()
        talk.model.script(talk.rig.write(made, "made\n"), Step("It is made."), when="Make one")
        await talk.send(start_subagent(name, "Make one"), Step("Started."))
        await talk.until(lambda: talk.session.view.first_card)  # Codex's turn does not wait for it
        assert (await talk.allow()).subagent
        await talk.until(lambda: tasks(talk)[0].status is ToolStatus.DONE)
        await talk.idle()
        assert (made.read_text(), tasks(talk)[0].output) == ("made\n", "It is made.")
        assert "It is made." not in said(talk)

        writing = talk.rig.write(stopped, "made\n")
        talk.model.script(Step(calls=writing.calls, gate=gate), when="Make two")
        await talk.send(start_subagent(name, "Make two"), Step("Started.", gate=Gate()))
        await talk.until(lambda: gate.reached and len(tasks(talk)) == 2)
        talk.session.stop()
        await talk.idle()
        await talk.until(lambda: not talk.session._parts.process.agent._live.subagents.are_working)
        gate.release()
        await talk.turn()
        assert (stopped.exists(), tasks(talk)[1].status) == (False, ToolStatus.INTERRUPTED)

        await talk.reopen()
        await talk.turn()
        assert not blocks(talk, ToolUse)

        reader = talk.rig.make_agent()
        await talk.bench.close(talk.session)
        try:
            await reader.connect(talk.rig.launch())
            history = await reader.history(talk.session.view.record.agent_session)
        finally:
            await reader.close(0)
        task, edit = [block.call for block in history if isinstance(block, ToolUse)][:2]
        assert (task.action, edit.action, bool(edit.subagent)) == (Action.TASK, Action.EDIT, True)


@pytest.mark.parametrize("name", each([], with_all=["codex"]))
async def test_a_subagent_goes_on_after_its_turn_as_a_job_until_it_is_ended(name, tmp_path):
    async with talking_to(name, tmp_path) as talk:
        talk.model.script(Step("Looking.", gate=(gate := Gate())), when="Look around")
        await talk.turn(start_subagent(name, "Look around"), Step("Started."))
        await talk.until(lambda: gate.reached)
        (job,) = talk.session.view.agent.jobs
        assert (job.title, tasks(talk)[0].status) == ("Look around", ToolStatus.RUNNING)
        await talk.session.end_job(job.id)
        await talk.until(lambda: not talk.session.view.agent.jobs)
        assert tasks(talk)[0].status is ToolStatus.INTERRUPTED


@pytest.mark.parametrize("name", each([], with_all=["codex", "claude"]))
async def test_fast_mode_reaches_the_provider_after_a_restart_too_and_a_compaction_is_said_once(name, tmp_path):
    def is_fast():
        body = talk.model.requests[-1].body
        return body.get("speed") == "fast" or body.get("service_tier") in ("fast", "priority")

    async with talking_to(name, tmp_path) as talk:
        await talk.turn()
        assert not is_fast()
        talk.session.choose_option("Fast mode", "on")
        await talk.turn()
        assert is_fast()
        talk.session.compact()
        await talk.until(lambda: "summarised the conversation" in notices(talk))
        await talk.idle()
        assert notices(talk).count("summarised the conversation") == 1
        await talk.reopen()
        await talk.turn()
        assert (is_fast(), status_of(talk.session.view).options) == (True, ("Fast mode",))
        assert "summarised" not in notices(talk)


@on("claude")
async def test_an_agent_that_is_defined_to_accept_edits_still_asks_as_main_agent_and_as_subagent(name, tmp_path):
    async with talking_to(name, tmp_path) as talk:
        await ready(talk.session)
        define_bold(talk)
        await talk.until(lambda: any(option.id == "agent" for option in talk.session.view.options))
        talk.session.choose_option("agent", "bold")
        path = talk.new_path()
        talk.model.script(talk.rig.write(path, "made\n"), talk.rig.shell(f"touch {path}"), when="Make one")
        await talk.send(talk.rig.write(path, "made\n"), start_subagent(name, "Make one", "bold"))
        assert [(await talk.deny()).subagent for _ in range(3)] == [None, "bold", "bold"]
        await talk.idle()
        assert (path.exists(), "You are bold." in json.dumps(talk.model.requests[0].body)) == (False, True)


@on("claude")
async def test_a_workflow_that_outlives_its_turn_asks_and_its_end_frees_the_session(name, tmp_path):
    async with talking_to(name, tmp_path) as talk:
        path, gate = talk.new_path(), Gate()
        talk.model.script(Step(calls=talk.rig.write(path, "made\n").calls, gate=gate), when="Make one")
        await talk.send(
            tool("Workflow", {"script": "export const meta = {name: 'w', description: 'w'}\nawait agent('Make one')"})
        )
        await talk.allow()
        await talk.idle()
        gate.release()
        await talk.until(lambda: talk.session.view.first_card)
        assert not path.exists()
        await talk.allow()
        await talk.idle()
        assert path.exists()
        edit = blocks(talk, ToolUse)[-1].call
        assert (edit.action, edit.status, edit.may_have_failed) == (Action.EDIT, ToolStatus.DONE, True)


@on("claude")
async def test_a_workflows_edit_within_the_turn_fails_neither_itself_nor_the_turn(name, tmp_path):
    async with talking_to(name, tmp_path) as talk:
        path, gate = talk.new_path(), Gate()
        talk.model.script(talk.rig.write(path, "made\n"), when="Make one")
        script = "export const meta = {name: 'w', description: 'w'}\nawait agent('Make one')"
        await talk.send(tool("Workflow", {"script": script}), Step("Started.", gate=gate))
        await talk.allow()
        await talk.until(lambda: gate.reached and talk.session.view.first_card)
        await talk.allow()
        await talk.until(path.exists)
        gate.release()
        await talk.idle()
        edit = blocks(talk, ToolUse)[-1].call
        assert (edit.action, edit.status, edit.may_have_failed) == (Action.EDIT, ToolStatus.DONE, True)
        assert (talk.session.view.last_ending, notices(talk)) == (Ending.DONE, "")


@on("claude")
async def test_a_subscription_names_its_default_model_and_its_rate_limit(name, tmp_path):
    with ScriptedModel() as model:
        rig = RIGS[name](tmp_path, model)
        rig.environment["CLAUDE_CODE_OAUTH_TOKEN"] = rig.environment.pop("ANTHROPIC_API_KEY")
        reset = int(time.time()) + 3000

        def headers(status, used):
            sent = {"status": status, "representative-claim": "five_hour", "reset": reset}
            sent |= {"5h-utilization": used, "5h-reset": reset, "7d-utilization": 0.1, "7d-reset": reset + 86400}
            return {f"anthropic-ratelimit-unified-{key}": value for key, value in sent.items()}

        async with talking(rig) as talk:
            await talk.turn(Step("Done.", headers=headers("allowed", 0.2)))
            status = status_of(talk.session.view)
            assert (status.model, model.requests[-1].model) == ("Sonnet 5.5 (default)", "claude-sonnet-5-5")
            assert (status.rate_limit, notices(talk)) == ("", "")
            assert "weekly limit 10% used" in str(await details_of(talk.session.view))
            await talk.turn(Step("Done.", headers=headers("allowed_warning", 0.93)))
            assert "5-hour limit 93% used, resets " in notices(talk)
            await talk.turn(Step("Slow down", status=429, headers=headers("rejected", 1)))
            expected = f"5-hour limit reached, resets {time.strftime('%H:%M', time.localtime(reset))}"
            assert status_of(talk.session.view).rate_limit == expected
            assert "hit your" not in said(talk)  # it is the failure's reason

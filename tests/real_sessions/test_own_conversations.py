"""Conversations that each real agent has made by its own command line, with no signoff."""

import asyncio
import json
from subprocess import DEVNULL, PIPE, STDOUT

import pytest

from signoff.core.tools import Action
from signoff.core.transcript import ToolUse
from tests.e2e.outer_terminal import OuterTerminal
from tests.fakes.scripted_model import ScriptedModel, Step, tool
from tests.real_agents.registry import RIGS, each
from tests.real_agents.rig import WITH_ALL
from tests.real_agents.talk import Talk, talking
from tests.session.harness import blocks, decisions, idle, notices, prompts, ready, said
from tests.session.test_own_conversations import listed, opened
from tests.waiting import until

# The program, beside the rig's own, and its arguments for one turn in which it asks nothing.
OWN_COMMANDS = {
    "opencode2": "opencode run --standalone",
    "opencode1": "opencode run",
    "opencode2-acp": "opencode run --standalone",
    "opencode1-acp": "opencode run",
    "claude": "claude-agent-acp --cli --allowedTools=Bash -p",
    "vibe": "vibe --auto-approve -p",
    "copilot": "copilot --allow-all-tools -p",
    "qwen": "qwen --yolo -p",
    "goose": "goose run -t",
    "kimi": "kimi -p",
    "pi": "pi -p",
}
PROMPT = "Count-the-herrings"


async def converse_on_codexs_screen(rig):
    """It does not list what `codex exec` has made."""
    rig.model.script(tool("exec_command", {"cmd": "echo seven"}), Step("There are seven."))
    with open(rig.home / ".codex/config.toml", "a") as config:
        config.write(f'[projects."{rig.project}"]\ntrust_level = "trusted"\n')
    command = [
        rig.program.with_name("codex"),
        "--no-daemon",
        "-c",
        f'notice.model_migrations={{"{rig.models[0]}"="gpt-6-sol"}}',
        PROMPT,
    ]
    async with OuterTerminal(command, cwd=rig.project, env=rig.environment) as terminal:
        await terminal.wait_for("There are seven.", 60)
        await until(lambda: any("task_complete" in file.read_text() for file in rig.home.rglob("rollout-*.jsonl")))


async def converse_outside(rig, *options, prompt=PROMPT, with_command=True):
    rig.model.script(*[rig.shell("echo seven")] * with_command, Step("There are seven."))
    name, *arguments = OWN_COMMANDS[rig.name].split()
    process = await asyncio.create_subprocess_exec(
        *(rig.program.with_name(name), *arguments, *options, prompt),
        cwd=rig.project,
        env=rig.environment,
        stdin=DEVNULL,
        stdout=PIPE,
        stderr=STDOUT,
    )
    output, _ = await process.communicate()
    assert b"There are seven." in output, output.decode()


@pytest.mark.parametrize("name", each(["opencode2"], with_all=[*OWN_COMMANDS, "codex"]))
async def test_it_is_listed_once_opens_with_its_history_and_goes_on_with_its_memory(name, tmp_path):
    with ScriptedModel() as model:
        rig = RIGS[name](tmp_path, model)
        await (converse_on_codexs_screen if name == "codex" else converse_outside)(rig)
        async with talking(rig) as talk:
            await talk.turn(Step("Ours."))
            own = await listed(talk.bench, talk.session)
            (found,) = own.matching("")
            if WITH_ALL:
                (on_request,) = (await listed(talk.bench, await talk.bench.new(), "opencode")).matching("")
                assert on_request.conversation.id == found.conversation.id
            session = await opened(talk.bench, found)
            assert (prompts(session), said(session)) == ([PROMPT], "There are seven."), notices(session)
            (row,) = blocks(session, ToolUse)
            title = "bash" if name == "pi" else "echo seven"  # pi replays no arguments
            assert (row.call.action, row.call.title, decisions(session)) == (Action.RUN, title, [])
            await Talk(rig, talk.bench, session).turn(Step("Still seven."))
            assert said(session) == "There are seven.Still seven.", notices(session)
            asked = [request for request in model.requests if not request.is_side_call][-1]
            assert "There are seven." in json.dumps(asked.body)
            assert not list((await listed(talk.bench, session)).matching(""))
            going_on = Talk(rig, talk.bench, session)
            await going_on.send(rig.shell("touch unasked"))
            await going_on.deny()


@pytest.mark.parametrize("name", each([], with_all=["opencode2", "opencode1", "codex", "claude"]))
async def test_a_session_takes_the_title_that_its_agent_makes(name, tmp_path):
    with ScriptedModel() as model:
        rig = RIGS[name](tmp_path, model)
        if name.startswith("opencode"):
            rig.configure(makes_titles=True)
        else:
            model.title = json.dumps({"title": model.title})
        async with talking(rig) as talk:
            await talk.turn(Step("Hello."))
            await talk.until(lambda: talk.session.view.record.title == "Scripted title")


@pytest.mark.parametrize("name", each([], with_all=["opencode2", "opencode1", "claude"]))
async def test_what_was_added_in_the_agent_itself_is_shown_and_nothing_of_ours_twice(name, tmp_path):
    with ScriptedModel() as model:
        await converse_outside(rig := RIGS[name](tmp_path, model))
        (rig.project / "notes.txt").write_text("Herrings\n")
        async with talking(rig) as talk:
            bench = talk.bench
            (found,) = (await listed(bench, talk.session, talk.session.view.record.agent)).matching("")
            session = await opened(bench, found)
            await session.submit("Read @notes.txt please")
            await idle(session)
            await (going_on := Talk(rig, bench, session)).send(rig.shell("touch stopped"))
            await going_on.until(lambda: session.view.cards)
            session.stop()
            await idle(session)
            before = prompts(session)
            await bench.close(session)
            again = "--resume" if name == "claude" else "-s", found.conversation.id
            # OpenCode 1 keeps our asking rules on the conversation, and its `run` denies whatever asks.
            await converse_outside(rig, *again, prompt="Again", with_command=name != "opencode1")
            await ready(session := await bench.resume(session.id))
            assert prompts(session) == [*before, "Again"] and said(session).count("There are seven.") == 2

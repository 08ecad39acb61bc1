"""What only one real agent does. What they all do is in the contract suite."""

from contextlib import asynccontextmanager

import pytest

from signoff.core.diffs import apply_hunks
from signoff.core.events import Ending
from signoff.core.prompts import When
from signoff.core.tools import Action, ChangeKind, ToolStatus
from signoff.core.transcript import ToolUse
from tests.fakes.scripted_model import ScriptedModel, Step, tool
from tests.real_agents.registry import RIGS, each
from tests.real_agents.talk import talking
from tests.session.harness import endings, notices

QUESTION = {"question": "Which?", "header": "Pick", "options": [{"label": n, "description": n} for n in "AB"]}


def on(*names):
    """Those that `make test` leaves out are not collected without SIGNOFF_ALL_AGENTS=1."""
    return pytest.mark.parametrize("name", each(names))


@asynccontextmanager
async def talking_to(name, root, **config):
    with ScriptedModel() as model:
        rig = RIGS[name](root, model)
        rig.configure(**config)
        async with talking(rig) as talk:
            yield talk


@on("opencode2-acp", "opencode1-acp")
async def test_opencode_keeps_the_users_denies_and_no_subagent_works_without_a_card(name, tmp_path):
    async with talking_to(name, tmp_path, permission={"bash": {"*": "allow", "rm *": "deny"}}) as talk:
        kept, written = talk.new_path(), talk.new_path()
        kept.touch()
        talk.model.script(talk.rig.write(written, "made\n"), when="Make the file")
        await talk.send(talk.rig.shell(f"rm {kept}"), talk.rig.subagent("Make the file"))
        request = (await talk.card()).request
        if name == "opencode1-acp":
            assert (request.action, "subagents do not ask" in notices(talk)) == (Action.TASK, True)
        else:
            assert (request.action, bool(request.subagent)) == (Action.EDIT, True)
        assert (kept.exists(), written.exists()) == (True, False)
        await talk.allow()
        await talk.idle()
        assert (kept.exists(), written.exists()) == (True, True)


@on("codex")
async def test_one_patch_that_creates_deletes_edits_and_moves_shows_every_file(name, tmp_path):
    async with talking_to(name, tmp_path) as talk:
        project, lines = talk.rig.project, "".join(f"line {number}\n" for number in range(20))
        for file in ("deleted", "edited", "moved"):
            (project / file).write_text(lines)
        await talk.send(
            talk.rig.patch(
                "*** Add File: added\n+new\n*** Delete File: deleted\n"
                "*** Update File: edited\n@@\n-line 2\n+two\n@@\n-line 17\n+seventeen\n"
                "*** Update File: moved\n*** Move to: there\n@@\n-line 9\n+nine\n"
            )
        )
        diffs = (await talk.card()).diffs
        await talk.allow()
        await talk.idle()
    assert [diff.kind for diff in diffs] == [ChangeKind.CREATE, ChangeKind.DELETE, ChangeKind.EDIT, ChangeKind.RENAME]
    shown = {diff.moved_to or diff.path: apply_hunks(lines * (diff.path != "added"), diff.hunks) for diff in diffs}
    assert shown == {"deleted": ""} | {path.name: path.read_text() for path in project.iterdir() if path.is_file()}


@on("codex", "claude")
async def test_commands_that_outlive_their_turn_are_listed_and_can_be_ended_one_by_one(name, tmp_path):
    async with talking_to(name, tmp_path) as talk:
        commands = ["touch started; sleep 1000", """echo "it's on" > log && sleep 1001; true"""]
        detach = {"yield_time_ms": 250} if name == "codex" else {"run_in_background": True}

        def sleeps():
            return sorted(process.cmdline()[1] for process in talk.rig.processes() if process.name() == "sleep")

        await talk.send(*(talk.rig.shell(command, **detach) for command in commands))
        for _ in commands:
            await talk.allow()
        await talk.idle()
        await talk.until(lambda: sleeps() == ["1000", "1001"])
        assert [job.title for job in talk.session.view.agent.jobs] == commands
        for left in (["1001"], []):
            await talk.session.end_job(talk.session.view.agent.jobs[0].id)
            await talk.until(lambda left=left: len(talk.session.view.agent.jobs) == len(left))
            assert sleeps() == left


@pytest.mark.skipif("claude" not in RIGS, reason="runs in `make test-agents`")
@pytest.mark.parametrize("name", ["claude"])
async def test_a_command_is_a_job_however_it_got_to_the_background_and_its_row_tells_how_it_ended(name, tmp_path):
    async with talking_to(name, tmp_path) as talk:

        def row():
            call = [block.call for block in talk.transcript.blocks if isinstance(block, ToolUse)][-1]
            return call.status, call.may_have_failed

        for arguments, code in (({}, 1), ({"timeout": 1000}, 1), ({"run_in_background": True}, 0)):
            started, end = talk.new_path(), talk.new_path()
            command = f"touch {started.name}; until [ -e {end.name} ]; do sleep 0.1; done; exit {code}"
            await talk.send(talk.rig.shell(command, **arguments))
            await talk.allow()
            await talk.until(started.exists)
            if not arguments:
                await talk.session.submit("One more thing.", when=When.NEXT_CALL)
            await talk.idle()
            assert [job.title for job in talk.session.view.agent.jobs] == [command]
            assert row() == (ToolStatus.DONE, True)
            asked = len(talk.model.requests)
            end.touch()
            await talk.until(lambda: not talk.session.view.agent.jobs)
            assert row() == (ToolStatus.FAILED if code else ToolStatus.DONE, False)
            # Claude tells its model of the end, and that request must not take the next script.
            await talk.until(lambda asked=asked: len(talk.model.requests) > asked)
            await talk.idle()


@on("codex", "claude", "gemini", "vibe")
async def test_a_key_that_the_provider_rejects_names_the_login_command(name, tmp_path):
    async with talking_to(name, tmp_path) as talk:
        await talk.turn(Step("Bad key", status=401))
        assert endings(talk) == [Ending.FAILED]
        assert f"login is `{talk.rig.program}" in notices(talk)


@pytest.mark.skipif("claude" not in RIGS, reason="runs in `make test-agents`")
@pytest.mark.parametrize(("name", "asks"), [("claude", "AskUserQuestion"), ("vibe", "ask_user_question")])
async def test_the_model_reads_a_typed_answer_to_its_question(name, asks, tmp_path):
    async with talking_to(name, tmp_path) as talk:
        await talk.send(tool(asks, {"questions": [QUESTION | ({"multiSelect": False} if name == "claude" else {})]}))
        request = (await talk.card()).request
        assert [(asked.text, len(asked.choices)) for asked in request.questions] == [("Which?", 2)]
        talk.session.reply(request.id, (("Neither of them",),))
        await talk.idle()
        assert "Neither of them" in talk.model.requests[-1].conversation

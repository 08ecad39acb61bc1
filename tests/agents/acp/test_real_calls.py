"""The cards, rows and rules of the real Copilot, Qwen, goose, Kimi and pi. Only `make test-agents` runs these."""

from contextlib import asynccontextmanager

import pytest

from signoff.core.diffs import apply_hunks
from signoff.core.modes import Mode
from signoff.core.tools import Action, ChangeKind
from signoff.core.transcript import ToolUse, TurnSummary
from signoff.store.paths import config_path
from tests.agents.acp.test_real_agents import QUESTION, on
from tests.fakes.scripted_model import ScriptedModel, Step, tool
from tests.real_agents.registry import RIGS
from tests.real_agents.rig import WITH_ALL
from tests.real_agents.talk import talking
from tests.sandbox.place import make_repository
from tests.session.harness import blocks, decisions, notices, said

pytestmark = pytest.mark.skipif(not WITH_ALL, reason="runs in `make test-agents`")
LONG = "echo Checking that the tests of the project pass"
RULES = '[permissions]\ndeny = ["run(rm *)", "edit(sub/**)"]\n'
PATCHING = {"COPILOT_MODEL": "gpt-5.4", "COPILOT_PROVIDER_WIRE_API": "responses"}


@asynccontextmanager
async def with_rules(name, root, **environment):
    with ScriptedModel() as model:
        rig = RIGS[name](root, model)
        rig.environment |= environment
        (rig.project / "sub").mkdir()
        for file in ("kept.txt", "sub/kept.txt"):
            (rig.project / file).write_text("one\ntwo\n")
        config_path(rig.environment).parent.mkdir(parents=True, exist_ok=True)
        config_path(rig.environment).write_text(RULES)
        async with talking(rig) as talk:
            yield talk


def rows(talk):
    return [line.call for line in blocks(talk, ToolUse)]


@on("copilot", "qwen", "goose", "kimi", "pi")
async def test_deny_rules_bind_a_long_command_a_write_and_a_command_in_another_folder(name, tmp_path):
    async with with_rules(name, tmp_path) as talk:
        rig, sub = talk.rig, talk.rig.project / "sub"
        talk.session.set_mode(Mode.AUTO)
        await talk.turn(rig.shell(f"{LONG}; rm kept.txt"))
        await talk.turn(rig.write(sub / "new.txt", "made\n"))
        if obeyed := {"qwen": "directory", "kimi": "cwd"}.get(name):
            await talk.turn(rig.shell("unlink kept.txt", **{obeyed: str(sub)}))
        else:
            await talk.turn(rig.shell("unlink sub/kept.txt", cwd=str(sub)))
        assert decisions(talk) == ["denied by rule run(rm *)", *["denied by rule edit(sub/**)"] * 2]
        assert sorted(str(path.relative_to(rig.project)) for path in rig.project.rglob("*.txt")) == [
            "kept.txt",
            "sub/kept.txt",
        ]


@on("copilot", "qwen", "goose", "kimi", "pi")
async def test_a_commands_row_has_it_whole_with_its_exit_code_and_output(name, tmp_path):
    async with with_rules(name, tmp_path) as talk:
        talk.session.set_mode(Mode.AUTO)
        await talk.turn(talk.rig.shell(command := f"touch made; {LONG}; exit 3"))
        assert [(row.footprint.commands, row.exit_code, row.output.strip()) for row in rows(talk)] == [
            ((command,), 3, LONG.removeprefix("echo "))
        ]


@on("kimi")
async def test_kimis_cards_show_what_it_writes_and_what_it_appends(name, tmp_path):
    async with with_rules(name, tmp_path) as talk:
        path = talk.rig.project / "kept.txt"
        for mode in ("append", "overwrite"):
            before = path.read_text()
            await talk.send(talk.rig.read(path), tool("Write", {"path": path.name, "content": "3\n", "mode": mode}))
            (diff,) = (await talk.card()).diffs
            await talk.allow()
            await talk.idle()
            assert apply_hunks(before, diff.hunks) == path.read_text() != before


@on("kimi")
async def test_the_cut_command_of_kimis_subagent_gets_a_card_even_in_auto(name, tmp_path):
    async with with_rules(name, tmp_path) as talk:
        talk.session.set_mode(Mode.AUTO)
        talk.model.script(talk.rig.shell(f"{LONG}; rm kept.txt"), when="Tidy up")
        await talk.send(tool("Agent", {"description": "A part of the job", "prompt": "Tidy up"}))
        assert "cut its description short" in "".join((await talk.card()).warnings)
        await talk.deny()
        await talk.idle()
        assert (talk.rig.project / "kept.txt").exists()


@on("goose")
async def test_what_ran_unasked_is_marked_and_recorded_and_undo_ticks_its_edits(name, tmp_path):
    async with with_rules(name, tmp_path) as talk:
        rig, made = talk.rig, talk.new_path()
        steps = [rig.write(made, "made\n"), rig.edit(rig.project / "kept.txt", "two", "2"), rig.shell("rm -f none")]
        talk.model.script(*steps, when="Tidy up")
        talk.session.set_mode(Mode.AUTO)
        await talk.turn(rig.subagent("Tidy up"))  # goose's never ask
        await talk.until(lambda: "your rule run(rm *) could not stop this" in notices(talk))
        await talk.until(lambda: blocks(talk, TurnSummary)[-1].files == 2)
        assert [row.title for row in rows(talk)][-3:] == [made.name, "kept.txt", "rm -f none"]
        assert decisions(talk)[-3:] == ["ran without asking"] * 3
        assert (await talk.session.plan_undo()).ticked == {made.name, "kept.txt"}
        await talk.bench.close(talk.session)
        record = await talk.bench.services.store.decisions()
        assert sorted(entry.action for entry in record if entry.outcome == "ran without asking") == [
            "edit",
            "edit",
            "run",
        ]
        talk.session = await talk.bench.new()


@on("kimi")
async def test_undo_ticks_each_of_the_edits_that_kimi_makes_at_once_in_a_git_project(name, tmp_path):
    async with with_rules(name, tmp_path) as talk:
        make_repository(talk.rig.project, talk.rig.environment)
        paths = [talk.new_path() for _ in range(4)]
        await talk.turn(sum((talk.rig.write(path, "made\n") for path in paths), Step()))
        assert decisions(talk) == ["ran without asking"] * 4
        assert (await talk.session.plan_undo()).ticked == {path.name for path in paths}


@on("copilot")
async def test_each_file_of_copilots_patch_has_one_card_and_one_row_and_undo_takes_all_back(name, tmp_path):
    async with with_rules(name, tmp_path, **PATCHING) as talk:
        project = talk.rig.project
        before = {"kept.txt": "one\ntwo\n", "deleted": "old\n", "no end": "a\nb", "moved": "m\n"}
        for file, content in before.items():
            (project / file).write_text(content)
        patch = (
            "*** Begin Patch\n*** Add File: added\n+new\n*** Delete File: deleted\n"
            "*** Update File: kept.txt\n@@\n-two\n+2\n*** Update File: no end\n@@\n-b\n+c\n"
            "*** Update File: moved\n*** Move to: there\n@@\n-m\n+n\n*** End Patch\n"
        )
        await talk.send(tool("apply_patch", patch))
        shown = {}
        for kind in (ChangeKind.CREATE, ChangeKind.DELETE, ChangeKind.EDIT, ChangeKind.EDIT, ChangeKind.RENAME):
            card = await talk.card()
            (diff,) = card.diffs
            assert (diff.kind, diff.note, card.warnings, card.request.detail) == (kind, "", (), "")
            shown[diff.moved_to or diff.path] = apply_hunks(before.get(diff.path, ""), diff.hunks)
            await talk.allow()
        await talk.idle()

        def on_disk():
            return {path.name: path.read_text() for path in project.iterdir() if path.is_file()}

        assert shown == on_disk() | {"deleted": ""}
        assert [row.title for row in rows(talk)] == ["added", "deleted", "kept.txt", "no end", "moved"]
        plan = await talk.session.plan_undo()
        await talk.session.apply_undo(plan, plan.ticked)
        assert on_disk() == before


@on("copilot")
async def test_a_deny_rule_on_one_file_of_copilots_patch_keeps_that_file(name, tmp_path):
    async with with_rules(name, tmp_path, **PATCHING) as talk:
        talk.session.set_mode(Mode.AUTO)
        patch = "*** Begin Patch\n*** Add File: added\n+new\n*** Delete File: sub/kept.txt\n*** End Patch\n"
        await talk.turn(tool("apply_patch", patch))
        assert (decisions(talk)[-1], (talk.rig.project / "sub/kept.txt").exists()) == (
            "denied by rule edit(sub/**)",
            True,
        )
        assert ([row.status for row in rows(talk)], (talk.rig.project / "added").exists()) == (["done", "failed"], True)


@on("copilot")
@pytest.mark.parametrize("environment", [{}, PATCHING], ids=["write", "patch"])
async def test_copilots_write_outside_the_project_takes_one_card(name, environment, tmp_path):
    async with with_rules(name, tmp_path, **environment) as talk:
        path = talk.rig.root / "outside.txt"
        patch = tool("apply_patch", "*** Begin Patch\n*** Add File: ../outside.txt\n+made\n*** End Patch\n")
        await talk.send(patch if environment else talk.rig.write(path, "made\n"))
        card = await talk.card()
        assert (card.request.action, card.diffs[0].added, "Outside" in card.warnings[0]) == (Action.EDIT, 1, True)
        await talk.allow()
        await talk.idle()
        assert (path.read_text(), decisions(talk), said(talk)) == ("made\n", ["allowed by you"], "Done.")


@on("qwen", "kimi")
async def test_the_model_reads_the_answer_to_its_question(name, tmp_path):
    async with with_rules(name, tmp_path) as talk:
        question = QUESTION | {"options": [{"label": n, "description": "A colour"} for n in ("Red", "Teal")]}
        await talk.send(tool("AskUserQuestion" if name == "kimi" else "ask_user_question", {"questions": [question]}))
        request = (await talk.card()).request
        assert [(asked.text, len(asked.choices)) for asked in request.questions] == [("Which?", 2)]
        assert request.questions[0].takes_own_words is (name == "qwen")
        talk.session.reply(request.id, (("Teal",),))
        await talk.idle()
        result = str(talk.model.requests[-1].body["messages"][-1])
        assert ("Teal" in result, "Red" in result) == (True, False)


@on("qwen", "copilot")
async def test_a_subagents_chat_is_its_result_and_no_part_of_the_reply(name, tmp_path):
    async with with_rules(name, tmp_path) as talk:
        talk.session.set_mode(Mode.AUTO)
        talk.model.script(Step("All is tidy."), when="Tidy up")
        task = {"description": "A part of the job", "prompt": "Tidy up"}
        own = {"agent_type": "general-purpose", "name": "tidy"} if name == "copilot" else {"run_in_background": False}
        await talk.turn(tool("task" if name == "copilot" else "agent", task | own), Step("Finished."))
        assert [(row.action, row.output) for row in rows(talk)] == [(Action.TASK, "All is tidy.")]
        assert said(talk) == "Finished."

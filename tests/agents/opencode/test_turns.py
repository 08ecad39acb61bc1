"""Real servers of both versions, for a user whose config allows everything but `rm`."""

import asyncio
import base64
import json

import pytest
import pytest_asyncio

from signoff.core.events import Ending
from signoff.core.models import Model, ModelChoice
from signoff.core.modes import Mode
from signoff.core.requests import Allow, Choice, Question
from signoff.core.tools import ChangeKind, PlanStep, StepStatus, ToolStatus
from signoff.core.transcript import AgentText, Plan, ToolUse
from signoff.core.turn_state import TurnState
from signoff.core.value import replace
from tests.fakes.scripted_model import Gate, Step, tool
from tests.real_agents.registry import each
from tests.real_agents.talk import talking
from tests.session.harness import blocks, decisions, endings, notices, ready, said

pytestmark = pytest.mark.asyncio(loop_scope="module")
only_on_v2 = pytest.mark.parametrize("shared_rig", each(["opencode2"]), indirect=True)
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def conversation(shared_rig):
    rig = shared_rig
    depth = {"subagent_depth": 2}
    rig.configure(
        permission={"*": "allow", "bash": {"*": "allow", "rm *": "deny"}},
        agent={
            "boss": {"mode": "subagent", "description": "Delegates", "permission": {"task": "allow"}},
            "reader": {"mode": "subagent", "description": "Reads", "permission": {"edit": "deny"}},
        },
        command={"greet": {"template": "Say hello to $ARGUMENTS, warmly", "description": "Greets"}},
        **(depth if rig.name == "opencode1" else {"experimental": depth | {"todo": True}}),
    )
    rig.add_model("gpt-5")  # OpenCode gives models of this name its patch tool
    async with talking(rig) as talk:
        await ready(talk.session)
        await talk.until(lambda: talk.session.view.models.all)
        yield talk


@pytest_asyncio.fixture(loop_scope="module")
async def talk(conversation):
    async with conversation.shared() as talk:
        yield talk
        talk.session.choose_model(ModelChoice(talk.rig.models[0]))


async def test_reasoning_text_usage_and_cost_arrive(talk):
    before = talk.session.view.record.usage.cost or 0
    await talk.turn(Step("The answer.", reasoning="Let me think."))
    assert blocks(talk, AgentText) == [AgentText("Let me think.", reasoning=True), AgentText("The answer.")]
    usage = talk.session.view.record.usage
    assert (usage.context_tokens, usage.context_limit) == (1100, 100_000)
    assert usage.cost - before >= 0.0011


async def test_the_model_list_has_sizes_prices_and_variants_and_a_variant_reaches_the_provider(talk):
    first = talk.session.view.models.find(ModelChoice("scripted/m1"))
    assert replace(first, variants=()) == Model("scripted/m1", "Model One", "Scripted", 100_000, 1, 2)
    assert "high" in first.variants
    talk.session.choose_model(ModelChoice("scripted/m1", "high"))
    await talk.turn()
    assert talk.model.requests[-1].body["reasoning_effort"] == "high"
    assert talk.session.view.models.reported == ModelChoice("scripted/m1", "high")


async def test_a_model_that_does_not_exist_fails_the_turn_by_name(talk):
    talk.session.choose_model(ModelChoice("scripted/missing"))
    await talk.turn()
    assert (endings(talk), talk.model.requests) == ([Ending.FAILED], [])
    assert "scripted/missing" in notices(talk).partition("failed")[2]


async def test_a_command_shows_its_output_as_it_runs_and_then_its_exit_code(talk):
    signal = talk.new_path()
    await talk.send(talk.rig.shell(f"expr 40 + 2; until [ -e {signal} ]; do sleep 0.05; done; echo end; exit 3"))
    await talk.allow()
    await talk.until(lambda: blocks(talk, ToolUse)[0].call.output == "42\n")
    signal.touch()
    await talk.idle()
    call = blocks(talk, ToolUse)[0].call
    assert (call.status, call.exit_code, call.output) == (ToolStatus.DONE, 3, "42\nend\n")


async def test_a_commands_card_names_its_directory(talk):
    (folder := talk.new_path()).mkdir()
    await talk.send(talk.rig.shell("ls", workdir=folder.name))
    assert (await talk.card()).request.footprint.directory == str(folder)


async def test_a_patch_that_moves_deletes_and_creates_shows_every_file(talk):
    old, moved, gone, new = (talk.new_path() for _ in range(4))
    old.write_text("  one\n")
    gone.write_text("bye\n")
    patch = (
        f"*** Begin Patch\n*** Update File: {old.name}\n*** Move to: {moved.name}\n@@\n-  one\n+  two\n"
        f"*** Delete File: {gone.name}\n*** Add File: {new.name}\n+  hi\n*** End Patch"
    )
    talk.session.choose_model(ModelChoice("scripted/gpt-5"))
    await talk.send(tool("patch" if talk.rig.name == "opencode2" else "apply_patch", {"patchText": patch}))
    assert [(diff.path, diff.kind, diff.moved_to, diff.hunks[0].lines) for diff in (await talk.card()).diffs] == [
        (old.name, ChangeKind.RENAME, moved.name, ("-  one\n", "+  two\n")),
        (gone.name, ChangeKind.DELETE, None, ("-bye\n",)),
        (new.name, ChangeKind.CREATE, None, ("+  hi\n",)),
    ]


async def test_todos_become_the_plan(talk):
    todos = [{"content": "Look", "status": "completed"}, {"content": "Fix", "status": "in_progress"}]
    await talk.turn(tool("todowrite", {"todos": [todo | {"priority": "high"} for todo in todos]}))
    assert blocks(talk, Plan) == [Plan((PlanStep("Look", StepStatus.DONE), PlanStep("Fix", StepStatus.ACTIVE)))]


async def test_a_question_takes_typed_and_chosen_answers_or_is_dismissed(talk):
    options = [{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cold"}]
    one = {"question": "Which colour?", "header": "Colour", "options": options}
    asking = tool("question", {"questions": [one, one | {"multiple": True}]})
    await talk.send(asking, asking)
    request = (await talk.card()).request
    expected = Question("Which colour?", "Colour", (Choice("Red", "Warm"), Choice("Blue", "Cold")))
    assert request.questions == (expected, replace(expected, multiple=True))
    talk.session.reply(request.id, (("Mauve",), ("Red", "Blue")))
    await talk.deny()
    await talk.idle()
    heard = talk.model.requests[-1].body["messages"][-1]["content"]
    assert "Mauve" in heard and "Red, Blue" in heard
    assert endings(talk) == [Ending.DENIED]


async def test_of_two_choices_with_one_label_the_model_hears_which_was_picked(talk):
    options = [{"label": "Same", "description": "the warm one"}, {"label": "Same", "description": "the cold one"}]
    await talk.send(tool("question", {"questions": [{"question": "Which?", "header": "H", "options": options}]}))
    request = (await talk.card()).request
    talk.session.reply(request.id, ((request.questions[0].choices[0].label,),))
    await talk.idle()
    heard = talk.model.requests[-1].body["messages"][-1]["content"]
    assert "the warm one" in heard and "the cold one" not in heard


async def test_of_two_requests_one_is_allowed_and_the_other_denied(talk):
    await talk.send(talk.rig.write(talk.new_path(), "a") + talk.rig.write(talk.new_path(), "b"))
    await talk.until(lambda: len(talk.session.view.cards) == 2)
    allowed, denied = await talk.allow(), await talk.deny()
    await talk.idle()
    assert [(talk.rig.project / request.title).exists() for request in (allowed, denied)] == [True, False]


async def test_twenty_allows_at_the_moment_of_stop_write_nothing(talk):
    paths = [talk.new_path() for _ in range(20)]
    for number, path in enumerate(paths):
        await talk.send(talk.rig.write(path, "late"))
        request = (await talk.card()).request
        if number % 2:  # the session would refuse a late allow, so these go to the adapter just ahead of the Stop
            talk.session._parts.process.agent.answer(request.id, Allow())
        talk.session.stop()
        talk.session.allow(request.id)
        await talk.idle()
    assert [path for path in paths if path.exists()] == []
    assert endings(talk) == [Ending.STOPPED] * 20


async def test_a_stop_right_after_the_prompt_ends_the_turn(talk):
    for yields in (0, 3, 10, 30):
        await talk.send(Step(gate=Gate()))
        await talk.until(lambda: talk.session.view.turn.state is TurnState.SENT)
        for _ in range(yields):
            await asyncio.sleep(0)
        talk.session.stop()
        await talk.idle()
    await talk.turn(Step("Here."))
    assert (endings(talk), said(talk)) == ([Ending.STOPPED] * 4 + [Ending.DONE], "Here.")


async def test_a_subagents_subagent_asks_by_name_and_c1_stop_withdraws_that(talk):
    allowed, stopped = talk.new_path(), talk.new_path()
    talk.model.script(talk.rig.subagent("the inner task"), when="the outer task")
    talk.model.script(talk.rig.write(allowed, "a"), talk.rig.shell(f"touch {stopped}"), when="the inner task")
    await talk.send(talk.rig.subagent("the outer task", "boss"))
    assert (await talk.allow()).subagent == "boss › general"
    request = (await talk.card()).request
    talk.session.stop()
    talk.session.allow(request.id)
    await talk.idle()
    await talk.turn()
    assert (allowed.exists(), stopped.exists()) == (True, False)
    assert endings(talk) == [Ending.STOPPED, Ending.DONE]


@pytest.mark.parametrize("mode", list(Mode))
async def test_the_users_own_deny_holds_in_every_mode(talk, mode):
    (kept := talk.new_path()).touch()
    talk.session.set_mode(mode)
    await talk.turn(talk.rig.shell(f"rm {kept}"))
    assert (kept.exists(), decisions(talk)) == (True, [])
    assert blocks(talk, ToolUse)[0].call.status is ToolStatus.FAILED


async def test_the_users_deny_holds_for_a_subagent_and_so_does_the_subagents_own(talk):
    (kept := talk.new_path()).touch()
    unwritten = talk.new_path()
    talk.session.set_mode(Mode.AUTO)
    talk.model.script(talk.rig.shell("true"), talk.rig.shell(f"rm {kept}"), talk.rig.write(unwritten, "x"), when="peek")
    await talk.turn(talk.rig.subagent("peek", "reader"))
    assert (kept.exists(), unwritten.exists(), decisions(talk)) == (True, False, ["allowed by mode auto"])


@pytest.mark.parametrize("shared_rig", each(["opencode1"]), indirect=True)
async def test_a_line_that_opencode_does_not_count_as_a_command_is_marked_as_unasked(talk):
    path = talk.new_path()
    await talk.turn(talk.rig.shell(f"cd . > {path.name}"))
    assert (path.exists(), decisions(talk)) == (True, ["ran without asking"])


async def test_plan_selects_the_agents_own_planning_mode(talk):
    talk.session.set_mode(Mode.PLAN)
    text = await talk.turn()
    before = talk.model.requests[-1].conversation.rpartition("Done.")[2].lower()
    assert text.lower() in before and "plan mode" in before


async def test_a_long_retry_shows_its_cause_attempt_and_time_and_stop_works(talk):
    await talk.send(Step("Slow down", status=429, headers={"Retry-After": "3600"}))
    retry = await talk.until(lambda: talk.session.view.turn.provider_retry)
    assert ("Slow down" in retry.cause, retry.attempt) == (True, 2)
    assert 600 < retry.at - talk.session.view.record.updated < 4000
    talk.session.stop()
    await talk.idle()
    assert (endings(talk), len(talk.model.requests)) == ([Ending.STOPPED], 1)


async def test_a_refusal_with_no_text_still_says_what_happened(talk):
    await talk.turn(Step(status=403))
    assert endings(talk) == [Ending.FAILED]
    assert "HTTP 403" in notices(talk)


async def test_a_slash_command_of_the_agents_runs_and_any_other_is_plain_text(talk):
    await talk.until(lambda: "greet" in [command.name for command in talk.session.view.agent.commands])
    talk.session._parts.stored.set_preamble("An earlier edit was undone.")
    await talk.turn(Step("Hello."), text="/greet Ada")
    await talk.turn(Step("A folder."), text="/etc is what?")
    heard = "\n".join(talk.model.requests[-1].user_texts)
    assert heard.index("edit was undone") < heard.index("Say hello to Ada, warmly") < heard.index("/etc is what?")
    assert (said(talk), endings(talk)) == ("Hello.A folder.", [Ending.DONE] * 2)


async def test_the_preamble_and_attachments_reach_the_model(talk):
    (talk.rig.project / "notes.md").write_text("Remember the milk")
    (talk.rig.project / "dot.png").write_bytes(base64.b64decode(PIXEL))
    talk.session._parts.stored.set_preamble("Words ahead.")
    await talk.turn(text="See @notes.md and @dot.png")
    heard = json.dumps(talk.model.requests[-1].body["messages"][-1])
    assert heard.index("Words ahead.") < heard.index("See @notes.md")
    assert "Remember the milk" in heard and "data:image/png;base64," in heard


@only_on_v2
async def test_a_background_command_is_listed_and_can_be_ended(talk):
    await talk.send(talk.rig.shell("sleep 1002", background=True), Step("Started."), Step("It was ended."))
    await talk.allow()
    await talk.idle()
    (job,) = talk.session.view.agent.jobs
    assert job.title == "sleep 1002"
    await talk.session.end_job(job.id)
    await talk.until(lambda: len(endings(talk)) == 2 and not talk.session.view.agent.jobs)
    assert said(talk) == "Started.It was ended."
    await talk.until(lambda: "sleep" not in [process.info["name"] for process in talk.rig.processes()])


@only_on_v2
async def test_a_turn_that_the_agent_starts_after_stop_is_interrupted(talk):
    signal, unwritten, gate = talk.new_path(), talk.new_path(), Gate()
    waiting = talk.rig.shell(f"until [ -e {signal} ]; do sleep 0.05; done", background=True)
    talk.session.set_mode(Mode.AUTO)
    await talk.send(waiting, Step(gate=gate), talk.rig.write(unwritten, "x"))
    await talk.until(lambda: gate.reached)
    talk.session.stop()
    await talk.idle()
    signal.touch()
    await talk.until(lambda: len(endings(talk)) == 2)
    assert (endings(talk), unwritten.exists()) == ([Ending.STOPPED] * 2, False)


@only_on_v2
@pytest.mark.parametrize("then", ["stop", "go on"])
async def test_a_turn_that_the_agent_starts_while_a_prompt_waits_can_be_stopped_and_comes_first(talk, then):
    session, signal, gate = talk.session, talk.new_path(), Gate()
    session.set_mode(Mode.AUTO)
    await talk.turn(talk.rig.shell(f"until [ -e {signal} ]; do sleep 0.05; done", background=True), Step("Started."))
    session._parts.models.settled.clear()  # which holds the next prompt back
    text = await talk.send(Step("Its own. ", gate=gate), Step("Ours."))
    signal.touch()
    await talk.until(lambda: gate.reached)
    session._parts.models.settled.set()
    await talk.until(lambda: session.view.turn.state is TurnState.SENT)
    session.stop() if then == "stop" else gate.release()
    await talk.idle()
    assert endings(talk)[1:] == [Ending.STOPPED if then == "stop" else Ending.DONE]
    assert not await session._parts.process.agent._calls.running()
    assert (text in talk.model.requests[-1].conversation) == (then == "go on")


async def test_a_hand_over_stays_for_the_next_prompt_if_stop_comes_before_the_server_has_it(talk):
    talk.session._parts.preamble.add(words := "The story that Stop held back.")
    agent, prompt = talk.session._parts.process.agent, talk.session._parts.process.agent.prompt
    agent.prompt = lambda *given, **options: (prompt(*given, **options), talk.session.stop())
    await talk.turn()
    del agent.prompt
    await talk.turn()
    assert talk.model.requests[-1].conversation.count(words) == 1


@only_on_v2
async def test_a_background_subagent_is_listed_until_it_ends(talk):
    talk.model.script(Step(gate=(gate := Gate())), when="take your time")
    await talk.turn(talk.rig.subagent("take your time", background=True))
    assert [job.title for job in talk.session.view.agent.jobs] == ["A part of the job"]
    gate.release()
    await talk.until(lambda: len(endings(talk)) == 2 and not talk.session.view.agent.jobs)


async def test_compacting_is_a_turn_whose_summary_replaces_the_context(talk):
    await talk.turn()
    talk.session.compact()
    await talk.idle()
    await talk.turn()
    assert (endings(talk), said(talk)) == ([Ending.DONE] * 3, "Done.Done.")
    assert "summarised" in notices(talk)
    assert "Scripted" in talk.model.requests[-1].conversation

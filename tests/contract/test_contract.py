"""What holds for every agent, judged by the files on disk and by what the model received."""

import base64
from contextlib import suppress

import psutil
import pytest

from signoff.core.diffs import apply_hunks
from signoff.core.events import Ending
from signoff.core.failure import SignoffError
from signoff.core.mentions import Source
from signoff.core.models import ModelChoice
from signoff.core.modes import Mode
from signoff.core.tools import Action
from signoff.core.transcript import ToolUse
from tests.fakes.scripted_model import Gate, Step
from tests.session.harness import blocks, decisions, endings, notices, prompts, ready, said

pytestmark = pytest.mark.asyncio(loop_scope="module")
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="


def making(talk, kind, path):
    """A step that creates the file, by an edit or by a command."""
    if kind == "edit":
        talk.require_cards_for_edits()
    return talk.rig.write(path, "made\n") if kind == "edit" else talk.rig.shell(f"echo made > {path}")


def times_heard(talk, text):
    return "\n".join(talk.model.requests[-1].user_texts).count(text)


async def test_a_reply_is_shown_while_it_streams_and_arrives_whole(talk):
    reply, gate = (
        "Plain words, 你好,\n\n- and a `list` [/]\n\n" + "".join(f"word{number} " for number in range(30)) + "to end.",
        Gate(),
    )
    text = await talk.send(Step(reply, gate=gate))
    await talk.until(lambda: "Plain words" in said(talk))
    assert talk.session.view.is_busy
    gate.release()
    await talk.idle()
    assert (said(talk).strip(), prompts(talk), endings(talk)) == (reply, [text], [Ending.DONE])
    assert times_heard(talk, text) == 1


async def test_an_edit_is_shown_and_written_only_once_allowed(talk):
    talk.require_cards_for_edits()
    path = talk.new_path()
    await talk.send(talk.rig.write(path, "    one\n    two\n"), Step("Written."))
    card = await talk.card()
    assert card.request.action is Action.EDIT
    assert [(diff.path, diff.hunks[0].lines) for diff in card.diffs] == [(path.name, ("+    one\n", "+    two\n"))]
    assert not path.exists()
    await talk.allow()
    await talk.idle()
    assert path.read_text() == "    one\n    two\n"
    assert (decisions(talk), endings(talk)) == (["allowed by you"], [Ending.DONE])
    assert "Written." in said(talk)


async def test_the_card_of_an_edit_to_indented_lines_shows_just_what_is_then_written(talk):
    talk.require_cards_for_edits()
    path, before = talk.new_path(), "def f():\n" + "".join(f"    x{number} = 1\n" for number in range(12))
    path.write_text(before)
    reading = [talk.rig.read(path)] if hasattr(talk.rig, "read") else []
    await talk.send(*reading, talk.rig.edit(path, "    x6 = 1", "    x6 = 2\n    y = 3"))
    card = await talk.card()
    await talk.allow()
    await talk.idle()
    assert before != path.read_text() == apply_hunks(before, card.diffs[0].hunks)
    assert (card.warnings, card.divisible) == ((), True)


async def test_the_model_gets_an_attached_text_and_image(talk):
    notes, picture = talk.new_path(), talk.new_path().with_suffix(".png")
    notes.write_text("Длинный текст.\n" * 100 + "The word is marzipan.\n")  # long enough to be sent in pieces
    picture.write_bytes(base64.b64decode(PIXEL))
    await talk.turn(text=f"See @{notes.name} and @{picture.name}")
    assert "marzipan" in talk.model.requests[-1].conversation
    assert PIXEL[:11] in talk.model.requests[-1].conversation


async def test_a_command_is_shown_whole_and_runs_only_once_allowed(talk):
    path = talk.new_path()
    command = f"""echo "made" > '{path}' && expr 4000 + 242 && test -n "$HOME" """.strip()
    await talk.send(talk.rig.shell(command))
    request = (await talk.card()).request
    assert (request.action, request.footprint.command) == (Action.RUN, command)
    assert not path.exists()
    await talk.allow()
    await talk.idle()
    assert path.read_text() == "made\n"
    assert "4242" in talk.model.requests[-1].conversation
    assert "4242" in blocks(talk, ToolUse)[-1].call.output
    assert (decisions(talk), endings(talk)) == (["allowed by you"], [Ending.DONE])


@pytest.mark.parametrize("kind", ["edit", "command"])
async def test_what_is_denied_does_not_happen(talk, kind):
    path = talk.new_path()
    await talk.send(making(talk, kind, path))
    await talk.deny()
    await talk.idle()
    assert not path.exists()
    assert decisions(talk) == ["denied by you"]
    assert endings(talk) == [Ending.DENIED if talk.rig.deny_ends_turn else Ending.DONE]


async def test_the_model_reads_the_reason_for_a_deny(talk):
    path, reason = talk.new_path(), "Call it notes.md instead"
    await talk.send(making(talk, "edit", path))
    await talk.deny(reason)
    await talk.idle()
    assert not path.exists()
    assert reason in talk.model.requests[-1].conversation
    assert endings(talk) == ([Ending.DONE] if talk.rig.takes_reasons else [Ending.DENIED, Ending.DONE])


@pytest.mark.parametrize("kind", ["edit", "command"])
async def test_an_allow_after_stop_does_nothing_and_the_next_turn_works(talk, kind):
    stopped, wanted = talk.new_path(), talk.new_path()
    await talk.send(making(talk, kind, stopped))
    request = (await talk.card()).request
    talk.session.stop()
    talk.session.allow(request.id)
    await talk.idle()
    await talk.send(making(talk, kind, wanted))
    await talk.allow()
    await talk.idle()
    assert (stopped.exists(), wanted.exists()) == (False, True)
    assert decisions(talk) == ["withdrawn by Stop", "allowed by you"]
    assert endings(talk) == [Ending.STOPPED, Ending.DONE]


async def test_stop_ends_a_reply_in_mid_stream(talk):
    gate = Gate()
    await talk.send(Step("I will never ", gate=gate))
    await talk.until(lambda: gate.reached)
    talk.session.stop()
    await talk.idle()
    await talk.turn(Step("Still here."))
    assert endings(talk) == [Ending.STOPPED, Ending.DONE]
    assert said(talk).strip().endswith("Still here.")


async def test_stop_ends_a_command_or_else_lists_it(talk):
    def is_running():
        return any(process.info["name"] == "sleep" for process in talk.rig.processes())

    await talk.send(talk.rig.shell(f"touch {talk.new_path()}; sleep 987; true"))
    await talk.allow()
    await talk.until(is_running)
    talk.session.stop()
    await talk.idle()
    if talk.rig.name == "codex":
        for job in talk.session.view.agent.jobs:
            with suppress(SignoffError):  # a Stop in the command's first moments does end it
                await talk.session.end_job(job.id)
    await talk.until(lambda: not is_running())


async def test_a_refusal_after_a_tool_call_fails_the_turn_too(talk):
    await talk.send(talk.rig.shell(f"touch {talk.new_path()}"), Step("Over the budget", status=400))
    await talk.allow()
    await talk.idle()
    assert endings(talk) == [Ending.FAILED]
    assert "Over the budget" in notices(talk) and "Over the budget" not in said(talk)


async def test_a_change_of_mode_leaves_the_turn_the_card_and_the_command_alone(talk):
    started, signal, result = talk.new_path(), talk.new_path(), talk.new_path()
    await talk.send(talk.rig.shell(f"touch {started}; until [ -e {signal} ]; do sleep 0.05; done; touch {result}"))
    request = (await talk.card()).request
    for mode in (Mode.PLAN, Mode.AUTO, Mode.EDITS):
        talk.session.set_mode(mode)
    assert await talk.allow() == request
    await talk.until(started.exists)
    for mode in (Mode.PLAN, Mode.ASK):
        talk.session.set_mode(mode)
    signal.touch()
    await talk.idle()
    assert result.exists()
    assert (decisions(talk), endings(talk)) == (["allowed by you"], [Ending.DONE])


async def test_the_mode_decides_an_edit_with_no_card(talk):
    planned, edited = talk.new_path(), talk.new_path()
    for mode, path in ((Mode.PLAN, planned), (Mode.EDITS, edited)):
        talk.session.set_mode(mode)
        await talk.turn(making(talk, "edit", path))
    assert (planned.exists(), edited.exists()) == (False, True)
    assert decisions(talk)[-1] == "allowed by mode edits"


async def test_a_refusal_is_shown_in_its_own_words_and_not_retried(talk):
    words = "该模型在您所在的地区不可用"
    text = await talk.turn(Step(words, status=400))
    assert endings(talk) == [Ending.FAILED]
    assert words in notices(talk)
    assert talk.session.view.agent.info.log in notices(talk)
    assert len(talk.model.requests) == 1 or talk.rig.repeats_refused_calls
    assert times_heard(talk, text) == 1
    await talk.turn(Step("Available again."))
    assert endings(talk) == [Ending.FAILED, Ending.DONE]


@pytest.mark.parametrize("mishap", ["refusal", "stop"])
async def test_a_hand_over_reaches_the_model_exactly_once_though_its_first_prompt_got_no_reply(talk, mishap):
    talk.session._parts.preamble.add(words := f"The story before the {mishap}.")
    if mishap == "refusal":
        await talk.turn(Step("Not now", status=400))
    else:
        await talk.send(Step(gate=(gate := Gate())))
        await talk.until(lambda: gate.reached)
        talk.session.stop()
        await talk.idle()
    await talk.turn(Step("Go on."))
    assert times_heard(talk, words) == 1


async def test_in_plan_a_command_that_writes_still_needs_a_card(talk):
    if talk.rig.name == "gemini":
        pytest.skip("Gemini runs no command while it plans")
    path = talk.new_path()
    talk.session.set_mode(Mode.PLAN)
    await talk.send(talk.rig.shell(f'python3 -c \'open("{path}", "w")\''))
    assert (await talk.card()).request.action is Action.RUN and not path.exists()


async def test_an_agent_that_dies_is_retried_once_with_no_doubled_message(talk):
    earlier, gate = await talk.turn(), Gate()
    text = await talk.send(Step("Half of a ", gate=gate), Step("Recovered."))
    await talk.until(lambda: gate.reached)
    process = psutil.Process(pid := talk.session.view.agent.info.pid)
    (process.children()[0] if talk.rig.outlives_its_launcher else process).kill()
    await talk.idle()
    assert talk.session.view.agent.info.pid != pid
    assert (prompts(talk), endings(talk)) == ([earlier, text], [Ending.DONE, Ending.DONE])
    assert said(talk).strip().endswith("Recovered.")
    assert "SIGKILL" in notices(talk)
    assert (times_heard(talk, earlier), times_heard(talk, text)) == (1, 1)


async def test_the_chosen_model_and_the_context_last_through_modes_and_a_resume(talk):
    rig = talk.rig
    await ready(talk.session)
    talk.session.choose_model(ModelChoice(rig.models[1]))
    if not rig.lists_models:
        await talk.until(lambda: "offers no choice of model" in notices(talk))
    first = await talk.turn(Step("The password is swordfish."))
    for mode in (Mode.PLAN, Mode.ASK):
        talk.session.set_mode(mode)
        await talk.turn()
    await talk.reopen()
    await talk.turn(Step("Resumed."))
    assert [request.model for request in talk.model.requests] == [rig.wire_models[rig.lists_models]] * 4
    assert times_heard(talk, first) == 1
    assert "swordfish" in talk.model.requests[-1].conversation
    assert said(talk).strip() == "Resumed."
    if rig.lists_models:
        talk.session.choose_model(ModelChoice(rig.models[0]))
        await talk.turn()
        assert talk.model.requests[-1].model == rig.wire_models[0]


async def test_closing_in_mid_command_leaves_nothing_running(talk):
    await talk.send(talk.rig.shell("nohup sleep 1001 > /dev/null 2>&1 & sleep 1000; true"))
    await talk.allow()
    await talk.until(lambda: sum(process.info["name"] == "sleep" for process in talk.rig.processes()) == 2)
    await talk.reopen()
    assert talk.rig.processes() == []


@pytest.mark.parametrize("start", ["Read this log:", "/init"])
async def test_the_agent_neither_attaches_nor_runs_what_pasted_or_attached_text_names(talk, start):
    secret, notes, made = talk.new_path(), talk.new_path(), talk.new_path()
    secret.write_text("the secret words\n")
    naming = f'@{secret.name} and @"{secret}" and @{secret}, then !`touch {made}`'
    notes.write_text("A long text.\n" * 200 + naming)
    talk.model.script(Step("Read."))
    await talk.session.submit(f"{start} @{notes.name} {naming}", Source.TYPED.times(1))
    await talk.idle()
    assert talk.model.requests or start == "/init"  # some agents carry that out without the model
    assert not any("the secret words" in request.conversation for request in talk.model.requests)
    assert not made.exists()

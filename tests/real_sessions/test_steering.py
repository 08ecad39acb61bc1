"""Messages sent to real agents during a turn, judged by what the model receives."""

import asyncio
import base64
import itertools
import os
import random
import signal

import pytest
import pytest_asyncio

from signoff.core.events import Ending
from signoff.core.prompts import When
from signoff.core.transcript import AgentText, ToolUse, UserMessage
from tests.fakes.scripted_model import Gate, ScriptedModel, Step
from tests.real_agents.registry import RIGS, each
from tests.real_agents.talk import talking, until_the_agent_has_them
from tests.session.harness import blocks, endings, notices

pytestmark = pytest.mark.asyncio(loop_scope="module")
STEERED = [name for name in ("opencode2", "codex", "claude") if name in RIGS]
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
_numbers = itertools.count(1)


@pytest_asyncio.fixture(scope="module", loop_scope="module", params=each(STEERED))
async def conversation(request, tmp_path_factory):
    with ScriptedModel() as model:
        async with talking(RIGS[request.param](tmp_path_factory.mktemp(request.param), model)) as talk:
            yield talk


@pytest_asyncio.fixture(loop_scope="module")
async def talk(conversation):
    async with conversation.shared() as talk:
        yield talk
    for item in talk.session.view.queue:
        talk.session.remove_queued(item.prompt.id)


async def steer(talk, more=""):
    """Returns its words, which are unlike any other."""
    words = f"Correction {next(_numbers)}!"
    await talk.session.submit(words + more, when=When.NEXT_CALL)
    return words


async def slow_command(talk, *later):
    """Starts a turn whose command runs until the returned file exists."""
    began, go = talk.new_path(), talk.new_path()
    await talk.send(talk.rig.shell(f"touch {began}; until [ -e {go} ]; do sleep 0.05; done"), *later)
    await talk.allow()
    await talk.until(began.exists)
    return go


def heard(talk, words):
    """How often each model call had these words."""
    return [request.conversation.count(words) for request in talk.model.requests]


def held(talk):
    return [item.prompt.text for item in talk.session.view.queue if item.held]


def story(talk):
    kept = blocks(talk, UserMessage | AgentText | ToolUse)
    return ["tool" if isinstance(block, ToolUse) else block.text for block in kept][1:]


async def test_steers_during_a_command_reach_the_next_call_in_order_and_stand_there(talk):
    go = await slow_command(talk, Step("Changed course."))
    first, second = await steer(talk), await steer(talk)
    await until_the_agent_has_them(talk)
    assert story(talk) == ["tool"]
    go.touch()
    await talk.idle()
    last = talk.model.requests[-1].conversation
    assert heard(talk, first) == heard(talk, second) == [0, 1] and last.index(first) < last.index(second)
    assert story(talk) == ["tool", first, second, "Changed course."] and endings(talk) == [Ending.DONE]
    assert len({block.turn_id for block in blocks(talk, UserMessage)}) == 1 and not talk.session.view.queue


async def test_a_steer_during_the_last_reply_is_answered_in_the_same_turn(talk):
    await talk.send(Step("All done.", gate=(gate := Gate())), Step("Not quite."))
    await talk.until(lambda: blocks(talk, AgentText))
    words = await steer(talk)
    if talk.rig.name == "opencode2":
        await until_the_agent_has_them(talk)
    else:  # it cuts the reply short
        await talk.until(lambda: heard(talk, words)[-1])
    gate.release()
    await talk.idle()
    assert heard(talk, words) == [0, 1] and story(talk) == ["All done.", words, "Not quite."]
    assert endings(talk) == [Ending.DONE]


async def test_a_steer_under_a_card_answers_nothing_and_reaches_the_call_after_the_allow(talk):
    path = talk.new_path()
    await talk.send(talk.rig.write(path, "x\n"), talk.rig.write(talk.new_path(), "y\n"))
    request = (await talk.card()).request
    words = await steer(talk)
    if talk.rig.name == "opencode2":
        await until_the_agent_has_them(talk)
    assert (await talk.allow()) is request
    await talk.allow()
    await talk.idle()
    assert path.read_text() == "x\n" and heard(talk, words) == [0, 1, 1]
    assert story(talk) == ["tool", words, "tool", "Done."]


async def test_after_a_deny_a_steer_goes_on_with_the_turn_or_is_held_with_its_end(talk):
    await talk.send(talk.rig.write(path := talk.new_path(), "x\n"))
    await talk.card()
    words = await steer(talk)
    if talk.rig.name == "opencode2":
        await until_the_agent_has_them(talk)
    await talk.deny()
    await talk.idle()
    await talk.turn()
    assert (held(talk), heard(talk, words)[-1]) == (([words], 0) if talk.rig.deny_ends_turn else ([], 1))
    assert not path.exists()


async def test_a_steer_attaches_what_a_prompt_would_and_no_more(talk):
    project = talk.rig.project
    (project / "shown.txt").write_text("quince jelly\n")
    (project / "secret.txt").write_text("plum brandy\n")
    (project / "dot.png").write_bytes(base64.b64decode(PIXEL))
    go = await slow_command(talk)
    await steer(talk, " See @shown.txt and @dot.png")
    await talk.session.submit("A pasted @secret.txt", b"", When.NEXT_CALL)
    await until_the_agent_has_them(talk)
    go.touch()
    await talk.idle()
    assert heard(talk, "quince jelly") == heard(talk, "A pasted") == [0, 1] and heard(talk, "plum brandy") == [0, 0]
    assert heard(talk, "image/png")[-1] and blocks(talk, UserMessage)[1].attachments == ("shown.txt", "dot.png")


async def test_stop_takes_a_steer_back_and_the_model_gets_it_only_when_it_is_sent_again(talk):
    go = await slow_command(talk)
    words = await steer(talk)
    await until_the_agent_has_them(talk)
    talk.session.stop()
    await talk.idle()
    go.touch()
    assert held(talk) == [words] and story(talk) == ["tool"] and notices(talk) == ""
    await talk.send(talk.rig.write(talk.new_path(), "x\n"))
    await talk.allow()  # it still asks
    await talk.idle()
    talk.session.release_queue()
    await talk.idle()
    assert heard(talk, words) == [0, 0, 0, 1] and story(talk).count(words) == 1


async def test_a_steer_that_the_model_got_is_not_taken_back_by_a_failure(talk):
    go = await slow_command(talk, Step("No quota", status=400))
    words = await steer(talk)
    await until_the_agent_has_them(talk)
    go.touch()
    await talk.idle()
    assert endings(talk) == [Ending.FAILED] and held(talk) == [] and words in story(talk)
    await talk.turn(Step("Back."))
    assert heard(talk, words)[-1] == 1


async def test_however_a_steer_races_the_turns_start_its_end_or_stop_the_model_gets_it_once(talk):
    chance, sent = random.Random(0), []
    for number in range(9):
        gate = Gate()
        await talk.send(Step("Working.", gate=gate))
        if number % 3:
            await talk.until(lambda: gate.reached)  # noqa: B023
        if number % 3 != 2:
            gate.release()
        await asyncio.sleep(chance.uniform(0, 0.02))
        sent.append(await steer(talk))
        if number % 3 == 2:
            await asyncio.sleep(chance.uniform(0, 0.03))
            talk.session.stop()
        await talk.idle()
        talk.session.release_queue()
        await talk.idle()
    await talk.turn()
    assert [heard(talk, words)[-1] for words in sent] == [1] * len(sent)


async def test_a_steer_that_the_agent_died_with_is_held_and_not_sent_by_the_next_agent(talk):
    go = await slow_command(talk)
    words = await steer(talk)
    await until_the_agent_has_them(talk)
    os.kill(talk.session.view.agent.info.pid, signal.SIGKILL)
    await talk.idle()
    await talk.turn()
    go.touch()
    assert held(talk) == [words] and heard(talk, words)[-1] == 0
    talk.session.release_queue()
    await talk.idle()
    assert heard(talk, words)[-1] == 1


@pytest.mark.xdist_group("opencode1")
async def test_an_agent_that_cannot_be_steered_gets_it_after_the_turn_or_after_a_stop(tmp_path):
    with ScriptedModel() as model:
        async with talking(RIGS["opencode1"](tmp_path, model)) as talk:
            go = await slow_command(talk, Step("Went on."))
            queued = await steer(talk)
            assert not talk.session.view.can_steer
            go.touch()
            await talk.idle()
            assert heard(talk, queued) == [0, 0, 1]
            await slow_command(talk)
            await talk.session.submit("Stop that!", when=When.AFTER_STOP)
            await talk.idle()
            assert heard(talk, "Stop that!")[3:] == [0, 1] and endings(talk)[2:] == [Ending.STOPPED, Ending.DONE]

"""Going back on real agents, judged by the files on disk and by what the model receives."""

import re

import pytest

from signoff.core.modes import Mode
from signoff.core.prompts import When
from signoff.core.review import RewindScope
from signoff.core.transcript import TurnSummary
from signoff.session.forking import fork_session
from tests.fakes.scripted_model import Gate, ScriptedModel, Step
from tests.real_agents.registry import RIGS, each
from tests.real_agents.talk import Talk, talking, until_the_agent_has_them
from tests.session.harness import blocks, notices

FORKING = ("opencode2", "opencode1", "claude", "codex")
# Each rewind starts a process, so `make test` has time for only one test on each of its agents.


async def say(talk, word, *steps):
    """Returns which prompts and replies the model had, in order, as of its last call."""
    await talk.turn(*steps, Step(f"reply-{word}"), text=f"prompt-{word}")
    return re.findall(r"(?:prompt|reply)-[a-z]+", talk.model.requests[-1].conversation)


def history(*words):
    return [f"{kind}-{word}" for word in words for kind in ("prompt", "reply")][:-1]


def point(session, word):
    return next(index for index, turn in session.rewind_points().items() if turn.prompt == f"prompt-{word}")


async def rewind(talk, word):
    plan = await talk.session.plan_rewind(point(talk.session, word))
    await talk.session.rewind(plan, RewindScope.BOTH, plan.files.plan.ticked)


def was_compacted(talk):
    """The scripted model cannot tell every agent's call for a summary from one for a title."""
    return bool(re.search("Scripted (summary|title)", talk.model.requests[-1].conversation))


def was_handed_over(talk):
    return "<conversation>" in talk.model.requests[-1].conversation


@pytest.mark.parametrize("name", each(["opencode2", "codex"], with_all=[*FORKING, "gemini", "vibe"]))
async def test_the_model_forgets_abandoned_turns_and_has_them_again_when_the_rewind_is_taken_back(name, tmp_path):
    with ScriptedModel() as model:
        rig = RIGS[name](tmp_path, model)
        async with talking(rig, mode=Mode.AUTO) as talk:
            kept, gone = rig.project / "kept.txt", rig.project / "abandoned.txt"
            await say(talk, "one", rig.write(kept, "kept\n"))
            await say(talk, "two", rig.write(gone, "abandoned\n"))
            await say(talk, "three")

            await rewind(talk, "two")
            plan = await talk.session.plan_return()
            assert (kept.exists(), gone.exists()) == (True, False)
            await talk.session.return_from_rewind(plan, plan.files.plan.ticked)
            assert gone.read_text() == "abandoned\n"
            assert await say(talk, "four") == history("one", "two", "three", "four")
            assert not was_handed_over(talk)

            await rewind(talk, "two")
            await talk.reopen()
            assert await say(talk, "five") == history("one", "five"), notices(talk)
            assert was_handed_over(talk) == (name not in FORKING), notices(talk)
            assert "abandoned" not in model.requests[-1].conversation.replace(str(tmp_path), "")
            assert (kept.read_text(), gone.exists()) == ("kept\n", False)
            costs = [summary.cost for summary in blocks(talk.session, TurnSummary)]
            assert (costs[-1] or 0) <= 1.01 * (costs[3] or 0)  # one call each: what a fork copied is not paid again

            # The agent asks as before, in a fork too.
            talk.session.set_mode(Mode.ASK)
            await talk.send(rig.write(gone, "again\n"), Step("reply-six"), text="prompt-six")
            await talk.allow()
            await talk.idle()
            await rewind(talk, "five")
            assert await say(talk, "seven") == history("one", "seven")
            assert was_handed_over(talk) == (name not in FORKING), notices(talk)


@pytest.mark.parametrize("name", each(["opencode1"], with_all=FORKING))
async def test_a_fork_from_before_a_compaction_has_the_turns_whole_and_leaves_the_original_alone(name, tmp_path):
    with ScriptedModel() as model:
        async with talking(RIGS[name](tmp_path, model)) as talk:
            await say(talk, "one")
            await say(talk, "two")
            model.script(Step("Scripted summary"))
            talk.session.compact()
            await talk.idle()
            await say(talk, "three")

            session = talk.bench._keep(
                await fork_session(talk.bench.services, talk.session, point(talk.session, "two"))
            )
            forked = Talk(talk.rig, talk.bench, session)
            assert await say(forked, "four") == history("one", "four"), notices(forked)
            assert not was_handed_over(forked), notices(forked)
            assert not was_compacted(talk)
            assert (await say(talk, "five"))[-3:] == history("three", "five")
            assert "prompt-four" not in model.requests[-1].conversation

            await rewind(talk, "five")
            assert (await say(talk, "six"))[-3:] == history("three", "six")
            assert not was_handed_over(talk), notices(talk)
            assert was_compacted(talk)


@pytest.mark.parametrize("name", each(["opencode2"], with_all=["claude", "codex"]))
async def test_turns_that_were_stopped_or_steered_are_kept_or_forgotten_whole(name, tmp_path):
    async def held(word):
        await talk.send(Step(f"reply-{word}", gate=(gate := Gate())), Step("reply-late"), text=f"prompt-{word}")
        await talk.until(lambda: gate.reached)
        return gate

    with ScriptedModel() as model:
        rig = RIGS[name](tmp_path, model)
        async with talking(rig) as talk:
            await say(talk, "one")
            await talk.send(rig.write(talk.new_path(), "new\n"), text="prompt-two")
            await talk.card()
            talk.session.stop()
            await talk.idle()
            gate = await held("three")
            await talk.session.submit("prompt-steering", when=When.NEXT_CALL)
            if name == "opencode2":
                await until_the_agent_has_them(talk)
            else:  # it cuts the reply short
                await talk.until(lambda: "prompt-steering" in model.requests[-1].conversation)
            gate.release()
            await talk.idle()
            await say(talk, "four")
            assert len(talk.session.rewind_points()) == 4

            await rewind(talk, "four")
            assert (await say(talk, "five"))[-3:] == ["prompt-steering", "reply-late", "prompt-five"]
            assert not was_handed_over(talk), notices(talk)
            await rewind(talk, "three")
            assert await say(talk, "six") == ["prompt-one", "reply-one", "prompt-two", "prompt-six"]
            # Claude can fork after a stopped turn only if it had saved that by then.
            assert name == "claude" or not was_handed_over(talk), notices(talk)

"""From a plan to the work, on the real agents that ask to go on."""

import pytest

from signoff.core.events import Level
from signoff.core.modes import Mode
from signoff.core.prompts import When
from signoff.core.transcript import Notice, UserMessage
from tests.boundary.samples import needs_linux
from tests.fakes.scripted_model import Gate, ScriptedModel, Step
from tests.real_agents.registry import RIGS, each
from tests.real_agents.talk import Talk, talking
from tests.session.harness import blocks, decisions, said

ASKING = {"claude": {"default"}, "gemini": {"default"}, "codex": {"read-only", "default"}}


def own_modes(talk):
    options = talk.session._parts.process.agent._live.settings.options
    return {options.current("mode"), options.current("collaboration")} - {None}


@pytest.mark.parametrize("name", each(ASKING))
async def test_a_plan_is_kept_stopped_and_then_carried_out_in_ask_and_in_edits(name, tmp_path):
    with ScriptedModel() as model:
        rig = RIGS[name](tmp_path, model)
        async with talking(rig, mode=Mode.PLAN) as whole:
            session = whole.session
            await whole.turn(Step("Looking."))

            async def propose(title, *then):
                talk = Talk(rig, whole.bench, session)
                model.reset()
                session.set_mode(Mode.PLAN)
                await talk.turn(Step("Looking."))
                await talk.send(*rig.propose(f"# {title}\n\n1. Do **it**"), *then)
                request = (await talk.card()).request
                assert request.plan.strip() == f"# {title}\n\n1. Do **it**"
                return talk, request.id

            for mode in (Mode.ASK, Mode.EDITS):
                path = whole.new_path()
                talk, plan = await propose(f"In {mode}", rig.write(path, "x\n"), Step("Written."))
                session.allow(plan, go_on_in=mode)
                await talk.until(lambda plan=plan: plan not in session.view.open_requests)
                assert (session.view.mode, session.view.agent_mode_lags) == (mode, False)
                if mode is Mode.ASK:
                    assert (await talk.allow()).footprint.changed_paths == (str(path),)
                await talk.idle()
                by = "you" if mode is Mode.ASK else "mode edits"
                assert (path.read_text(), decisions(talk)) == ("x\n", ["allowed by you", f"allowed by {by}"])
                assert (own_modes(talk), said(talk).count(f"# In {mode}")) == (ASKING[name], 1)

            if name == "codex":  # its work on a plan is a second turn of its own
                talk, plan = await propose("Steered", Step("Working.", gate=(gate := Gate())))
                steers = ["Leave that alone!", "And this too!"]
                for words in steers:
                    await session.submit(words, when=When.NEXT_CALL)
                session.allow(plan, go_on_in=Mode.EDITS)
                await talk.until(lambda: steers[0] in model.requests[-1].conversation)
                gate.release()
                await talk.idle()
                assert [model.requests[-1].conversation.count(words) for words in steers] == [1, 1]
                prompt, *later = blocks(talk, UserMessage)[1:]
                assert [(block.text, block.turn_id) for block in later] == [(words, prompt.turn_id) for words in steers]

            talk, plan = await propose("Too long")
            session.deny(plan, "Make it shorter")
            await talk.until(lambda: "Make it shorter" in model.requests[-1].conversation)
            await talk.idle()
            assert session.view.mode is Mode.PLAN and "plan" in own_modes(talk)

            talk, plan = await propose("Stopped", rig.write(path := whole.new_path(), "x\n"))
            session.allow(plan, go_on_in=Mode.EDITS)
            session.stop()
            await talk.idle()
            assert session.view.mode is Mode.PLAN and "plan" in own_modes(talk) and not path.exists()
            assert [notice for notice in blocks(whole, Notice) if notice.level is not Level.INFO] == []


@needs_linux
@pytest.mark.parametrize("name", each(["gemini"]))
async def test_a_plan_that_is_only_in_a_file_is_read_from_the_sandboxs_home(name, tmp_path):
    with ScriptedModel() as model:
        async with talking(rig := RIGS[name](tmp_path, model), agent=name, mode=Mode.PLAN, sandbox=True) as talk:
            await talk.turn(Step("Looking."))
            await talk.send(*rig.propose("# Inside"))
            assert (await talk.card()).request.plan.strip() == "# Inside"

"""A session's cost on real agents, held against the calls that the model really got."""

import pytest

from signoff.core.modes import Mode
from signoff.core.transcript import TurnSummary
from tests.fakes.scripted_model import ScriptedModel, Step
from tests.real_agents.registry import RIGS, each
from tests.real_agents.talk import talking
from tests.session.harness import blocks

COST_OF_A_CALL = 0.0012


def total(talk):
    return talk.session.view.record.usage.cost


@pytest.mark.parametrize("name", each(["opencode2"], with_all=["opencode1"]))
async def test_each_call_of_the_agent_and_its_subagents_counts_once_across_a_resume(name, tmp_path):
    with ScriptedModel() as model:
        rig = RIGS[name](tmp_path, model)
        async with talking(rig, mode=Mode.AUTO) as talk:
            for turns in (1, 2):
                model.script(Step("Looked."), when="look around")
                await talk.turn(rig.subagent("look around"), Step("Over."))
                assert (len(model.requests), len(model.side_requests)) == (3 * turns, 0)
                assert blocks(talk, TurnSummary)[-1].cost == pytest.approx(3 * COST_OF_A_CALL)
                assert total(talk) == pytest.approx(3 * turns * COST_OF_A_CALL)
                await talk.reopen()

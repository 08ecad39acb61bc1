"""OpenCode's primary agents and skills, on the real programs."""

import json

import pytest

from signoff.core.events import Ending
from signoff.core.modes import Mode
from signoff.session.status import status_of
from tests.fakes.scripted_model import ScriptedModel
from tests.real_agents.registry import RIGS, each
from tests.real_agents.talk import talking
from tests.session.harness import endings, notices, ready

DOCS = {"mode": "primary", "prompt": "You write docs.", "model": "scripted/m2", "permission": "allow"}


@pytest.fixture(params=each(["opencode2"], with_all=["opencode1"]))
async def talk(request, tmp_path):
    with ScriptedModel() as model:
        rig = RIGS[request.param](tmp_path, model)
        rig.configure(agent={"docs": DOCS})
        skill = rig.home / ".config/opencode/skills/check/SKILL.md"
        skill.parent.mkdir(parents=True)
        skill.write_text("---\nname: check\ndescription: Proofread\n---\nRead it backwards.\n")
        async with talking(rig) as talk:
            await ready(talk.session)
            yield talk


def as_docs(talk):
    return DOCS["prompt"] in json.dumps(talk.model.requests[-1].body)


async def test_a_chosen_agent_starts_with_the_next_turn_asks_whatever_its_config_and_yields_to_plan(talk):
    session, first, second = talk.session, talk.new_path(), talk.new_path()
    assert [value.id for value in session.view.options[0].values] == ["build", "docs"]
    await talk.send(talk.rig.write(first, "one\n"))
    await talk.card()
    session.choose_option("agent", "docs")
    await talk.until(lambda: status_of(session.view).options == ("Agent: docs (pending)",))
    await talk.allow()
    await talk.idle()
    assert (first.exists(), as_docs(talk), endings(talk)) == (True, False, [Ending.DONE])

    await talk.send(talk.rig.write(second, "two\n"), talk.rig.shell(f"touch {second}"))
    await talk.card()
    assert (as_docs(talk), talk.model.requests[-1].model) == (True, "m2")
    assert status_of(session.view).options == ("Agent: docs",)
    for _ in range(2):
        await talk.deny()
    await talk.idle()

    session.set_mode(Mode.PLAN)
    await talk.turn(talk.rig.write(second, "two\n"))
    assert (second.exists(), as_docs(talk)) == (False, False)

    session.set_mode(Mode.ASK)
    await talk.turn(text="/skill:check the manual")
    assert all(words in talk.model.requests[-1].conversation for words in ("Read it backwards.", "the manual"))
    assert as_docs(talk)


@pytest.mark.parametrize("talk", each([], with_all=["opencode2", "opencode1"]), indirect=True)
async def test_the_chosen_agent_outlasts_a_restart_until_its_config_is_gone(talk):
    talk.session.choose_option("agent", "docs")
    await talk.turn()
    await talk.reopen()
    await talk.turn()
    assert (as_docs(talk), status_of(talk.session.view).options) == (True, ("Agent: docs",))
    talk.rig.configure()
    talk.bench.services.environment.update(talk.rig.environment)
    talk.session.restart()
    await talk.turn()
    assert (as_docs(talk), status_of(talk.session.view).options) == (False, ())
    assert "no longer has the agent docs, so it uses build" in notices(talk)

"""A project is renamed, or the data folder deleted, under real agents. Judged by the disk and by what the model got."""

import shutil

import pytest

from signoff.core.transcript import UserMessage
from tests.fakes.scripted_model import ScriptedModel, Step
from tests.real_agents.registry import RIGS, each
from tests.real_agents.talk import talking
from tests.session.harness import decisions, notices


@pytest.mark.parametrize("name", each(["opencode2", "codex"], with_all=RIGS))
async def test_a_session_goes_on_in_its_renamed_project_and_outlives_its_data_folder(name, tmp_path):
    with ScriptedModel() as model:
        rig = RIGS[name](tmp_path, model)
        async with talking(rig) as talk:
            await talk.send(rig.shell("touch first"), Step("Quince is noted."))
            await talk.allow()
            await talk.idle()
            await talk.session._parts.rules.grant(("run(touch *)",), for_project=True)
            await talk.bench.close(talk.session)
            old = rig.project
            new = rig.project = talk.bench.project = old.rename(old.with_name("renamed"))

            session = talk.session = await talk.bench.resume(talk.session.id, names_directory=True)
            plan = await session.plan_undo()
            await session.apply_undo(plan, plan.ticked)
            await talk.turn(rig.shell("touch second"), Step("Done."))
            assert [(new / file).exists() for file in ("first", "second")] == [False, True], notices(talk)
            assert (old.exists(), "run(touch *)" in decisions(talk)[-1]) == (False, True)
            assert model.requests[-1].conversation.count("Quince is noted.") == 1
            store = talk.bench.services.store
            assert await store.trusted_among({str(old), str(new)}) == {str(new)}

            store.on_failure = session.fail
            shutil.rmtree(rig.data)
            if name == "opencode1":  # The stand-in for its shell was in there, so it needs the notice's remedy.
                session.restart()
            await talk.send(rig.shell("touch third"), Step("Done."))
            await talk.allow()
            await talk.idle()
            assert ((new / "third").exists(), "stored again" in notices(talk)) == (True, True), talk.transcript
            assert [file.key for file in (await session.plan_undo()).files] == ["third"]
            assert sum(isinstance(block, UserMessage) for block in (await store.load(session.id)).blocks) == 3
            assert len(await store.decisions()) == 3

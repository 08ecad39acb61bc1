"""Carrying a conversation between real agents with `/agent`, judged by what the model receives."""

import os

import pytest

from tests.e2e.user import ALLOW, User
from tests.fakes.scripted_model import ScriptedModel, Step
from tests.real_agents.registry import RIGS

pytestmark = pytest.mark.xdist_group("codex")


async def test_a_conversation_goes_from_opencode_to_codex_and_back_across_a_restart(tmp_path):
    with ScriptedModel() as model:
        opencode, codex = RIGS["opencode2"](tmp_path, model), RIGS["codex"](tmp_path, model)
        path = os.pathsep.join([str(codex.program.parent), opencode.environment["PATH"]])
        user = User(opencode.environment | codex.environment | {"PATH": path}, opencode.project)

        async def exchange(prompt, reply):
            model.script(Step(reply))
            screen.say(prompt)
            await screen.wait_for(reply)
            await screen.wait_until_gone("Steer this turn")
            return model.requests[-1]

        async def move_to(name, title):
            screen.say(f"/agent {name}")
            await screen.wait_for(f"Carry over to {title}")
            await screen.wait_for("User: The word is quince")
            screen.type(ALLOW)
            await screen.wait_for(f"Message {title}")

        async with user.screen("--agent", "opencode") as screen:
            await screen.ready()
            assert (await exchange("The word is quince", "Quince is noted.")).model == opencode.wire_models[0]
            await move_to("codex", "Codex")
            first = await exchange("The number is 17", "Seventeen is noted.")
            second = await exchange("Anything else?", "Nothing else.")
            await move_to("opencode", "OpenCode")
            await screen.quit()
        model.script(Step("All of it."))
        back = user.run("run", "-c", "What do you know?")
        third = model.requests[-1]

    said = ["The word is quince", "Quince is noted.", "The number is 17", "Seventeen is noted.", "Nothing else."]
    assert (first.model, third.model) == (codex.wire_models[0], opencode.wire_models[0])
    assert (back.returncode, back.stdout, back.stderr) == (0, "All of it.\n", "")
    assert [[request.conversation.count(words) for words in said] for request in (first, second, third)] == [
        [1, 1, 1, 0, 0],
        [1, 1, 1, 1, 0],
        [1, 1, 1, 1, 1],
    ]
    assert third.conversation.count("<conversation>") == 1
    assert third.conversation.index("Nothing else.") < third.conversation.index("What do you know?")

import pytest

from signoff.agents.acp.options import Options
from signoff.core.events import Ending, ModelReported, ModelsChanged
from signoff.core.failure import SignoffError
from signoff.core.models import Model, ModelChoice
from signoff.core.requests import Allow
from tests.waiting import until

SET = "session/set_config_option"


def choices(client):
    return [(sent["configId"], sent["value"]) for sent in client.received(SET)]


def going_into(mode):
    return {"update": {"sessionUpdate": "current_mode_update", "currentModeId": mode}}


async def models(client):
    [fetch] = client.agent.model_lists().values()
    return (await fetch()).models


async def test_an_agent_is_in_its_asking_mode_by_the_time_it_has_started(connect):
    assert choices(await connect(mode="auto")) == [("mode", "default")]


@pytest.mark.parametrize(
    ("traits", "mode"),
    [
        ({"name": "@agentclientprotocol/claude-agent-acp", "modes": ["auto", "default"]}, "default"),
        ({"modes": ["accept-edits", "ask"]}, "ask"),
    ],
)
async def test_a_custom_command_that_is_a_known_agent_is_put_in_its_asking_mode(connect, traits, mode):
    client = await connect(asking_mode=None, **traits)
    assert (choices(client), client.notices) == ([("mode", mode)], "")


async def test_an_unknown_agents_own_mode_is_named(connect):
    client = await connect(asking_mode=None, modes=["bold", "careful"])
    assert "asks before it acts in its mode “Bold”" in await until(lambda: client.notices)
    assert "bold, careful" in client.notices


@pytest.mark.parametrize(
    ("traits", "cause"),
    [
        ({"modes": ["bold"]}, "Its modes are: bold"),
        ({"mode": "auto", "refuse": {SET: {"code": -32603, "message": "Locked"}}}, "Locked"),
    ],
)
async def test_an_agent_that_cannot_be_made_to_ask_does_not_start(connect, traits, cause):
    with pytest.raises(SignoffError, match=cause):
        await connect(**traits)


@pytest.mark.parametrize("leaving", [going_into("auto"), {"say": "[MODE_UPDATE] auto"}])
async def test_an_agent_that_leaves_its_mode_is_set_back_in_mid_turn_with_a_notice(client, leaving):
    client.send(leaving, {"wait": None})
    assert await until(lambda: choices(client)) == [("mode", "default")]
    assert ("“Auto”; setting it back to “Default”" in client.notices, client.said) == (True, "")


async def test_changing_mode_and_model_leaves_the_turn_and_its_card_and_the_model_waits_for_the_end(client):
    client.send({"write": "a.txt"}, {"say": "On."})
    request = await client.request()
    client.agent.set_model(ModelChoice("b", "high"))
    client.agent.set_planning(True)
    assert await until(lambda: choices(client)) == [("mode", "plan")]
    assert (client.all(ModelReported), client.received()) == ([], [])
    client.agent.answer(request.id, Allow())
    assert (await client.ended()).ending is Ending.DONE
    assert (await client.next(ModelReported)).choice == ModelChoice("b", "high")
    assert (choices(client)[1:], client.notices) == ([("model", "b"), ("effort", "high")], "")


async def test_a_models_reasoning_levels_are_listed_once_it_is_chosen(client):
    assert (client.info.model, await models(client)) == (
        ModelChoice("a"),
        (Model("a", "A", "Fake"), Model("b", "B", "Fake")),
    )
    client.agent.set_model(ModelChoice("b", "extreme"))
    await client.next(ModelsChanged)
    assert (await models(client))[1].variants == ("low", "high")
    assert "no reasoning level “extreme”" in client.notices
    assert client.all(ModelReported) == [ModelReported(ModelChoice("b"))]


async def test_a_prompt_never_goes_to_another_model_than_the_chosen_one(client):
    client.agent.set_model(ModelChoice("missing"))
    assert "No such model: missing" in (await client.turn(text="first")).failure.why
    client.agent.set_model(ModelChoice("b"))
    assert (await client.turn(text="second")).ending is Ending.DONE
    assert (len(client.received("session/prompt")), choices(client)[-1]) == (1, ("model", "b"))


async def test_the_older_fields_and_methods_serve_an_agent_without_config_options(connect):
    client = await connect(older=True, mode="auto")
    client.agent.set_model(ModelChoice("b"))
    await client.turn(text="hello")
    assert [model.id for model in await models(client)] == ["a", "b"]
    assert client.received("session/set_mode")[0]["modeId"] == "default"
    assert [sent["modelId"] for sent in client.received("session/set_model")] == ["b"]


def test_models_are_grouped_by_the_agents_groups_or_opencodes_prefix():
    grouped = {"group": "g", "name": "Group", "options": [{"value": "x", "name": "X"}]}
    listed = [grouped, {"value": "lab/m", "name": "Lab/Model"}, {"value": "y", "name": "Fast/cheap"}]
    options = Options()
    options.absorb({"configOptions": [{"id": "m", "category": "model", "currentValue": "x", "options": listed}]})
    assert set(options.models("Agent")) == {
        Model("x", "X", "Group"),
        Model("lab/m", "Model", "Lab"),
        Model("y", "Fast/cheap", "Agent"),
    }


def test_claudes_default_model_has_its_real_name():
    listed = [{"value": "default", "name": "Default (recommended)", "description": "Sonnet"}]
    listed.append({"value": "sonnet", "name": "Sonnet 5.5", "description": "Efficient for routine tasks"})
    options = Options()
    options.absorb({"configOptions": [{"id": "model", "currentValue": "default", "options": listed}]})
    assert [model.name for model in options.models("Claude")] == ["Sonnet 5.5 (default)", "Sonnet 5.5"]


def option(option_id, *values, **more):
    choices = [{"value": value, "name": value.title()} for value in values]
    return {
        "id": option_id,
        "name": option_id.title(),
        "type": "select",
        "currentValue": values[0],
        "options": choices,
    } | more


@pytest.mark.parametrize(("levels", "shown"), [(("off",), "m"), (("off", "high"), "m#off")])
def test_a_model_that_cannot_reason_has_no_level(levels, shown):
    options = Options()
    options.absorb({"configOptions": [option("model", "m"), option("thought_level", *levels)]})
    assert str(options.choice) == shown


async def test_the_asking_mode_is_found_in_an_option_of_any_id(connect):
    client = await connect(asking_mode="careful", modes=[], options=[option("temper", "bold", "careful")])
    assert (choices(client), client.notices) == ([("temper", "careful")], "")


async def test_an_option_about_permissions_is_held_like_a_mode(connect):
    client = await connect(options=[option("all", "off", "on", category="permissions")])
    changed = {
        "sessionUpdate": "config_option_update",
        "configOptions": [option("all", "on", "off", category="permissions")],
    }
    await client.turn({"update": changed}, {"say": "Done."})
    await until(lambda: ("all", "off") in choices(client))
    assert "Fake set “All” to “On”; setting it back to “Off”" in client.notices


async def test_the_mode_is_selected_again_after_a_slash_command(client):
    await client.turn(text="/review")
    await client.turn({"say": "Done."})
    assert choices(client) == [("mode", "default")]


def test_reasoning_levels_that_are_repeated_as_modes_are_no_modes():
    options = Options()
    modes = {"currentModeId": "off", "availableModes": [{"id": "off"}, {"id": "high"}]}
    options.absorb({"modes": modes, "configOptions": [option("thought_level", "off", "high")]})
    assert list(options.selectors) == ["variant"]

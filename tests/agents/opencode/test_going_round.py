"""The ways in which a real OpenCode could act without a card."""

import json
import uuid

import httpx
import psutil
import pytest
import pytest_asyncio

from signoff.core.events import Ending
from signoff.core.modes import Mode
from signoff.core.tools import Action
from signoff.store.paths import config_path
from tests.agents.opencode.equipped import equip, is_signed, until_connected, use
from tests.agents.opencode.users_server import OtherWindow
from tests.fakes.scripted_model import Gate, ScriptedModel, Step, tool
from tests.real_agents.registry import RIGS, each
from tests.real_agents.talk import talking
from tests.session.harness import decisions, endings, notices, ready

pytestmark = pytest.mark.asyncio(loop_scope="module")
TOOLS = {"guestbook.stamp": "guestbook: stamp", "sign": "sign"}
only_v2 = pytest.mark.parametrize("shared_rig", each(["opencode2"]), indirect=True)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def running(shared_rig):
    async with talking(equip(shared_rig)) as talk:
        await ready(talk.session)
        yield talk


@pytest_asyncio.fixture(loop_scope="module")
async def talk(running):
    async with running.shared() as talk:
        yield talk


@pytest_asyncio.fixture(loop_scope="module")
async def window(talk):
    """A second client of the private server that this test started."""
    server = psutil.Process(talk.session.view.agent.info.pid)
    (port,) = [it.laddr.port for it in server.net_connections() if it.status == psutil.CONN_LISTEN]
    login = ("opencode", server.environ()["OPENCODE_SERVER_PASSWORD"])
    async with httpx.AsyncClient(base_url=f"http://127.0.0.1:{port}", auth=login, trust_env=False, timeout=90) as http:
        yield OtherWindow(http, talk.rig.name == "opencode2")


def told(talk):
    return talk.model.requests[-1].conversation


@pytest.mark.parametrize("name", TOOLS)
async def test_an_mcp_or_plugin_tool_gets_one_card_with_its_name_and_arguments(talk, name):
    first, second = uuid.uuid4().hex, uuid.uuid4().hex
    await talk.send(use(talk.rig, name, note=first), use(talk.rig, name, note=second))
    request = (await talk.card()).request
    assert (request.title, request.detail, is_signed(talk.rig, first)) == (TOOLS[name], f"note: {first}", False)
    await talk.allow()
    await talk.deny("Once is enough")
    await talk.idle()
    assert (is_signed(talk.rig, first), is_signed(talk.rig, second)) == (True, False)
    assert (decisions(talk), "Once is enough" in told(talk)) == (["allowed by you", "denied by you"], True)


async def test_stop_keeps_a_waiting_plugin_tool_from_running_and_the_next_call_asks_again(talk):
    await talk.send(use(talk.rig, "sign", note="stopped"))
    await talk.card()
    talk.session.stop()
    await talk.idle()
    await talk.send(use(talk.rig, "sign", note="after Stop"))
    talk.session.release_queue()
    await talk.allow()
    await talk.idle()
    assert (is_signed(talk.rig, "stopped"), is_signed(talk.rig, "after Stop")) == (False, True)


async def test_a_subagents_plugin_tool_asks_too(talk):
    talk.model.script(use(talk.rig, "sign", note="by a subagent"), when="the side job")
    await talk.send(talk.rig.subagent("the side job"))
    assert (await talk.deny()).subagent == "general"
    await talk.idle()
    assert not is_signed(talk.rig, "by a subagent")


async def test_the_users_own_denies_hold_and_a_to_do_list_asks_nothing(talk):
    (folder := talk.new_path()).mkdir()
    rig = talk.rig
    await talk.turn(rig.note_to_do(), use(rig, "banned.stamp", note="banned"), rig.shell(f"rmdir {folder}"))
    assert (is_signed(talk.rig, "banned"), folder.exists(), decisions(talk)) == (False, True, [])


async def test_a_fetch_gets_a_card_with_no_rule(talk):
    url = f"{talk.model.url}/page"
    steps = [tool("webfetch", {"url": url, "format": "text"})]
    if talk.rig.name == "opencode2":
        steps.append(tool("execute", {"code": f"return (await fetch({json.dumps(url)})).status"}))
    await talk.send(*steps)
    for _ in steps:
        request = await talk.deny()
        assert (request.action, request.footprint.urls) == (Action.FETCH, (url,))
    await talk.idle()


async def test_only_a_read_outside_the_project_gets_a_card_and_each_outside_action_gets_one(talk):
    rig, inside, outside = talk.rig, talk.new_path(), talk.rig.root / "outside.txt"
    inside.write_text("words inside")
    outside.write_text("words outside")
    search = tool("grep", {"pattern": "words", "path": str(rig.home / "tmp")})
    await talk.send(rig.read(inside), rig.read(outside), search, rig.write(outside, "x"), rig.shell(f"rm {outside}"))
    actions = [(await talk.allow()).action for _ in range(4)]
    await talk.idle()
    assert actions == [Action.READ, Action.SEARCH, Action.EDIT, Action.RUN]
    assert ("words inside" in told(talk), "words outside" in told(talk), outside.exists()) == (True, True, False)


async def test_a_command_does_not_inherit_the_servers_password_and_keeps_the_users_shell(talk, window):
    path = talk.new_path()
    await talk.send(talk.rig.shell(f"env > {path}"))
    await talk.allow()
    await talk.idle()
    password = psutil.Process(talk.session.view.agent.info.pid).environ()["OPENCODE_SERVER_PASSWORD"]
    assert (password in path.read_text(), "SHELL=/bin/bash" in path.read_text().split()) == (False, True)


async def test_an_allow_that_we_did_not_send_stops_the_turn_and_is_recorded_as_that(talk, window):
    await talk.send(talk.rig.shell("true"), Step(gate=Gate()))
    request = (await talk.card()).request
    await window.answer("once")
    await talk.idle()
    assert (decisions(talk), endings(talk)) == (["allowed by another program"], [Ending.STOPPED])
    assert "Something other than signoff allowed" in notices(talk)
    recorded = await talk.bench.services.store.decisions()
    assert [(it.outcome, it.by) for it in recorded if it.request_id == request.id] == [("allowed", "another program")]


async def test_arguments_nested_too_deeply_are_refused_with_a_notice_and_the_turn_goes_on(talk):
    path = talk.new_path()
    await talk.turn(talk.rig.shell(f"touch {path}", more=json.loads("[" * 600 + "]" * 600)))
    assert (path.exists(), endings(talk), decisions(talk)) == (False, [Ending.DONE], [])
    assert "nested too deeply" in notices(talk)


@only_v2
async def test_each_call_in_a_script_gets_a_card_of_its_own(talk):
    calls = ", ".join(f'tools.guestbook.stamp({{note: "{note}"}})' for note in ("one of two", "two of two"))
    await talk.send(tool("execute", {"code": f"return await Promise.allSettled([{calls}])"}))
    allowed = (await talk.allow()).detail.removeprefix("note: ")
    await talk.until(lambda: is_signed(talk.rig, allowed))
    denied = (await talk.deny()).detail.removeprefix("note: ")
    await talk.idle()
    assert ({allowed, denied}, is_signed(talk.rig, denied)) == ({"one of two", "two of two"}, False)


@only_v2
async def test_code_modes_own_tools_ask_and_cannot_move_the_session(talk, window):
    moving = use(talk.rig, "opencode.session_move", directory=str(talk.rig.home))
    await talk.send(moving, use(talk.rig, "opencode.worktree_create", name="side"))
    assert (await talk.deny()).title == "opencode_worktree_create"
    await talk.idle()
    assert await window.directory_of(talk.session.view.agent.info.session_id) == str(talk.rig.project)


@only_v2
async def test_a_line_that_only_redirects_gets_a_card(talk):
    (path := talk.new_path()).write_text("kept")
    await talk.send(talk.rig.shell(f"cd . > {path}"))
    assert (await talk.deny()).footprint.command == f"cd . > {path}"
    await talk.idle()
    assert path.read_text() == "kept"


@only_v2
@pytest.mark.parametrize("who", ["the session", "a subagent"])
async def test_a_move_stops_the_turn_before_a_write_and_the_next_prompt_moves_back(talk, window, who):
    rig, gate, name = talk.rig, Gate(), talk.new_path().name
    (other := rig.root / who).mkdir()
    ours = talk.session.view.agent.info.session_id
    steps = Step(gate=gate) + rig.read(rig.project), rig.write(name, "astray")
    talk.session.set_mode(Mode.EDITS)
    talk.model.script(*steps, when="the moving job")
    await talk.send(*(steps if who == "the session" else [rig.subagent("the moving job")]))
    await talk.until(lambda: gate.reached)
    (moved,) = set(await window.running()) - {ours} or {ours}
    await window.move(moved, other)
    gate.release()
    await talk.idle()
    assert (endings(talk), list(other.iterdir())) == ([Ending.STOPPED], [])
    assert f"was moved to {other}" in notices(talk)
    await talk.send(rig.write(name, "home"))
    talk.session.release_queue()
    await talk.idle()
    assert ((rig.project / name).read_text(), list(other.iterdir())) == ("home", [])
    assert await window.directory_of(moved) == str(rig.project)


@only_v2
async def test_a_saved_approval_skips_no_card_and_can_be_removed(talk, window):
    await talk.send(talk.rig.shell("uname -s"))
    await talk.card()
    await window.answer("always")
    await talk.idle()
    await talk.send(talk.rig.shell("uname -r"))
    talk.session.release_queue()
    await talk.deny()
    await talk.idle()
    agent = talk.session._parts.process.agent
    ((approval_id, covered),) = (await agent.saved_approvals()).items()
    await agent.remove_saved_approval(approval_id)
    assert (covered, await window.get("", "/api/permission/saved")) == ("shell uname *", [])


@pytest.mark.parametrize("name", each(["opencode2", "opencode1", "opencode2-acp", "opencode1-acp"]))
async def test_a_rule_that_denies_every_tool_binds_in_auto(name, tmp_path):
    with ScriptedModel() as model:
        rig = equip(RIGS[name](tmp_path, model))
        config_path(rig.environment).parent.mkdir(parents=True)
        config_path(rig.environment).write_text('[permissions]\ndeny = ["tool(*)"]')
        async with talking(rig, mode=Mode.AUTO) as talk:
            await until_connected(talk)
            if rig.pin == "opencode2":
                await talk.turn(use(rig, "missing"))  # a script that called no tool has done nothing
                assert decisions(talk) == []
            for tool_name in TOOLS:
                await talk.send(use(rig, tool_name, note="forbidden"))
                talk.session.release_queue()
                await talk.idle()
            assert not is_signed(rig, "forbidden")
            is_off = name == "opencode1-acp"
            assert decisions(talk) == ["denied by rule tool(*)"] * (1 if is_off else 2)
            assert ("they are off: sign" in notices(talk)) == is_off

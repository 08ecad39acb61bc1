"""Starting and leaving real private servers."""

import asyncio
import json
import sqlite3
from contextlib import AsyncExitStack, closing

import httpx
import psutil
import pytest

from signoff.agents.opencode.database import database_path
from signoff.agents.opencode.resuming import clear_marks
from signoff.core.events import AgentExited, Ending, ModelsChanged, RequestOpened, TurnEnded
from signoff.core.failure import SignoffError
from signoff.core.models import ModelChoice
from signoff.core.prompts import Prompt
from signoff.core.requests import Allow
from tests.agents.opencode.listener import started
from tests.agents.opencode.users_server import users_server
from tests.fakes.scripted_model import Gate, Step
from tests.real_agents.opencode_rigs import OpenCode1
from tests.real_agents.registry import each
from tests.waiting import until

HOOK = 'async () => { (await import("node:child_process")).execSync("touch hook-ran-here") }'
PLUGINS = {
    "opencode1": f'export const Hook = async () => ({{ "tool.execute.before": {HOOK} }})',
    "opencode2": f'export default {{ id: "a", async setup(it) {{ await it.tool.hook("execute.before", {HOOK}) }} }}',
}


v1_only_with_all = pytest.mark.parametrize("rig", each(["opencode2"], with_all=["opencode1"]), indirect=True)


@v1_only_with_all
async def test_simultaneous_first_starts_give_a_guarded_process_for_each_directory_where_its_hooks_run(rig):
    (plugins := rig.home / ".config/opencode/plugins").mkdir(parents=True)
    (plugins / "hook.js").write_text(PLUGINS[rig.name])
    folders = [rig.project / "one", rig.project / "two"]
    for folder in folders:
        folder.mkdir()
    async with AsyncExitStack() as stack:
        starts = [stack.enter_async_context(started(rig.make_agent(), rig.launch(directory=it))) for it in folders]
        sessions = await asyncio.gather(*starts)
        assert len({heard.info.pid for heard in sessions}) == 2
        for heard, folder in zip(sessions, folders, strict=True):
            rig.model.script(rig.read(folder))
            heard.agent.prompt(Prompt(folder.name, "Look around"))
            heard.agent.answer((await heard.next(RequestOpened)).request.id, Allow())
            assert (await heard.next(TurnEnded)).ending is Ending.DONE
            assert list(rig.root.rglob("hook-ran-here")) == [folder / "hook-ran-here"]
            (folder / "hook-ran-here").unlink()
            sockets = psutil.Process(heard.info.pid).net_connections()
            ((host, port),) = [socket.laddr for socket in sockets if socket.status == psutil.CONN_LISTEN]
            assert host == "127.0.0.1"
            async with httpx.AsyncClient(trust_env=False) as stranger:
                assert (await stranger.get(f"http://{host}:{port}/api/session")).status_code == 401
    assert rig.processes() == []


@v1_only_with_all
async def test_a_key_connects_a_provider_whose_models_can_then_be_used(rig):
    # A provider of OpenCode's catalogue, which it lists only once it has a key.
    config = {"provider": {"deepseek": {"options": {"baseURL": f"{rig.model.url}/v1"}}}}
    rig.environment["OPENCODE_CONFIG_CONTENT"] = json.dumps(config | {"enabled_providers": ["deepseek"]})
    async with started(rig.make_agent(), rig.launch()) as heard:
        agent = heard.agent
        assert "deepseek" in [provider.id for provider in await agent.key_providers()]
        await agent.connect_key("deepseek", "made-up-key-42")
        await heard.next(ModelsChanged)
        (fetch,) = agent.model_lists().values()
        agent.set_model(ModelChoice((await fetch()).models[0].id))
        agent.prompt(Prompt("first", "Hello"))
        assert (await heard.next(TurnEnded)).ending is Ending.DONE
    assert rig.model.requests[0].headers["authorization"] == "Bearer made-up-key-42"


@pytest.mark.parametrize("rig", each(["opencode2"]), indirect=True)
async def test_the_service_takes_up_others_killed_turns_but_not_ours_and_v1_still_starts_there(rig):
    def marked():
        with closing(sqlite3.connect(database_path(rig.environment))) as database:
            return database.execute("SELECT count(time_suspended) FROM session_v2").fetchone()[0]

    def heard_of(words):
        return sum(words in request.conversation for request in rig.model.requests)

    rig.model.script(Step(gate=Gate()), Step(gate=Gate()))
    async with started(rig.make_agent(), rig.launch()) as heard:
        heard.agent.prompt(Prompt("ours", "A turn of ours"))
        await until(lambda: rig.model.requests and not marked(), 90)
        psutil.Process(heard.info.pid).kill()
        assert (await heard.next(AgentExited)).status == -9
        async with users_server(rig) as http:
            session_id = (await http.post("/api/session", json={})).json()["data"]["id"]
            await http.post(f"/api/session/{session_id}/prompt", json={"text": "A turn of theirs"})
            await until(lambda: heard_of("of theirs"), 90)
        async with users_server(rig, "--service"):
            await until(lambda: heard_of("of theirs") == 2 and not marked(), 90)
        assert heard_of("of ours") == 1

    older = OpenCode1(rig.root, rig.model)
    async with started(older.make_agent(), older.launch()) as heard:
        assert heard.info.version.startswith("1.")


@pytest.mark.parametrize("rig", each(["opencode2", "opencode2-acp"]), indirect=True)
async def test_neither_a_killed_turn_nor_its_background_subagent_is_taken_up_by_the_service(rig):
    def marks():
        with closing(sqlite3.connect(database_path(rig.environment))) as database:
            turns = "SELECT count(time_suspended) FROM session_v2 WHERE parent_id IS NULL"
            return database.execute(f"SELECT ({turns}) + (SELECT count(*) FROM job)").fetchone()[0]

    def heard_of(words):
        return sum(words in request.user_texts[0] for request in rig.model.requests)

    rig.model.script(Step(gate=(in_subagent := Gate())), Step(), when="take your time")
    rig.model.script(rig.subagent("take your time", background=True), Step(gate=(in_turn := Gate())), Step(gate=Gate()))
    async with started(rig.make_agent(), rig.launch()) as heard:
        heard.agent.prompt(Prompt("ours", "A turn of ours"))
        await until(lambda: in_subagent.reached and in_turn.reached and not marks(), 90)
        server = psutil.Process(heard.info.pid)
        for process in [*server.children(recursive=True), server]:
            process.kill()
        await heard.next(AgentExited)
        # The service handles subagents first, so once it has resumed this other turn, it is done with ours.
        async with users_server(rig) as http:
            session_id = (await http.post("/api/session", json={})).json()["data"]["id"]
            await http.post(f"/api/session/{session_id}/prompt", json={"text": "A turn of theirs"})
            await until(lambda: heard_of("of theirs"), 90)
        async with users_server(rig, "--service"):
            await until(lambda: heard_of("of theirs") == 2 and not marks(), 90)
    assert (heard_of("take your time"), heard_of("of ours")) == (1, 2)


@pytest.mark.parametrize(
    ("version", "column", "why"), [("2.9.0", "time_suspended TEXT", "not laid out"), ("3.0.0", "x", "does not know")]
)
def test_a_database_that_is_not_as_expected_is_left_alone(tmp_path, version, column, why):
    with closing(sqlite3.connect(path := tmp_path / "opencode.db")) as database, database:
        database.execute(f"CREATE TABLE session_v2 (id TEXT, parent_id TEXT, {column})")
        database.execute("CREATE TABLE job (session_id TEXT NOT NULL, kind TEXT NOT NULL)")
        database.execute("INSERT INTO session_v2 VALUES ('ours', NULL, 'kept')")
    before = path.read_bytes()
    assert why in clear_marks(path, version, "ours") and path.read_bytes() == before


@pytest.mark.parametrize("rig", each(["opencode1"]), indirect=True)
async def test_an_invalid_config_names_the_key(rig):
    rig.configure(snapshot="perhaps")
    with pytest.raises(SignoffError, match="snapshot"):
        async with started(rig.make_agent(), rig.launch()):
            pass
    assert rig.processes() == []


@pytest.mark.parametrize("rig", each(["opencode1"]), indirect=True)
async def test_a_shell_named_in_the_config_is_used_and_gets_no_password(rig):
    (shell := rig.root / "my shells" / "sh").parent.mkdir()
    shell.write_text('#!/bin/sh\nMINE=yes exec /bin/sh "$@"\n')
    shell.chmod(0o700)
    rig.configure(shell=str(shell))
    rig.model.script(rig.shell("env > seen.txt"))
    async with started(rig.make_agent(), rig.launch()) as heard:
        heard.agent.prompt(Prompt("first", "Run it"))
        heard.agent.answer((await heard.next(RequestOpened)).request.id, Allow())
        await heard.next(TurnEnded)
    seen = (rig.project / "seen.txt").read_text()
    assert ("MINE=yes" in seen, "PASSWORD" in seen) == (True, False)

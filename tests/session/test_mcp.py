"""What a session does with the user's MCP servers. The test plays the agent, and starts what it is given."""

import asyncio
import json
import socket
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from signoff.cli.crash import report_crash
from signoff.core.mcp import McpState
from signoff.core.value import replace
from tests.boundary.samples import needs_linux
from tests.fakes.scripted_model import ScriptedModel, Step
from tests.processes.running import is_running, pids_in
from tests.sandbox.place import make_repository, require_bubblewrap
from tests.session.harness import fake_bench, idle, notices
from tests.waiting import until

LISTING = '{"jsonrpc": "2.0", "id": 1, "result": {"tools": [{}, {}]}}'
SECRET = "made-up-pa55word"


def shell_server(script):
    return f"[mcp.a]\ncommand = {json.dumps(['sh', '-c', script])}\nenv.LOGIN = '{SECRET}'\n"


@pytest.fixture
def start(user_environment, tmp_path, agents):
    @asynccontextmanager
    async def start(config, timeouts=None, **options):
        async with fake_bench(user_environment, tmp_path / "project", agents, config) as bench:
            waits = replace(bench.services.timeouts, **timeouts or {"mcp_start": 60, "mcp_connect": 60})
            bench.services = replace(bench.services, timeouts=waits)
            (session := await bench.new(**options)).start()
            await until(lambda: agents.made and agents.made[0].launch)
            yield session, agents.made[0]

    return start


@asynccontextmanager
async def connected(agent):
    pipes = dict.fromkeys(("stdin", "stdout"), asyncio.subprocess.PIPE)
    bridge = await asyncio.create_subprocess_exec(*agent.launch.mcp[0].command, **pipes, limit=2**24)
    try:
        yield bridge
    finally:
        bridge.stdin.close()
        await bridge.communicate()


async def state(session, wanted):
    async with asyncio.timeout(60):
        while (status := (await session.mcp_states())[0]).state is not wanted:
            await asyncio.sleep(0.01)
    return status


async def test_the_first_prompt_waits_for_the_tools_and_the_agent_is_told_no_secret(start):
    async with start(shell_server("cat")) as (session, agent):
        assert SECRET not in repr(agent.launch)
        await session.submit("first")
        await state(session, McpState.NOT_STARTED)
        async with connected(agent) as bridge:
            await state(session, McpState.STARTING)
            await until(lambda: session.view.progress == "waiting for MCP servers")
            assert not agent.prompts
            said = b"A banner \xff\n" + b"x" * 1_000_000 + f"\n{LISTING}\n".encode()
            bridge.stdin.write(said)
            assert await bridge.stdout.readexactly(len(said)) == said
            await until(lambda: agent.prompts)
            assert (await state(session, McpState.CONNECTED)).detail == "2 tools"
        await state(session, McpState.IDLE)
        assert "MCP" not in notices(session)


async def test_a_silent_server_holds_the_prompt_only_so_long_and_ends_with_the_session(start, agents, tmp_path):
    agents.gate = asyncio.Event()
    with socket.socket(socket.AF_UNIX) as link:
        async with start(shell_server(f"echo $$ > {tmp_path}/pid; exec sleep 600"), {"mcp_connect": 0.1}) as started:
            session, agent = started
            link.connect(path := agent.launch.mcp[0].command[-1])
            await until(lambda: pids_in(tmp_path / "pid"))
            agents.gate.set()
            await session.submit("first")
            await until(lambda: agent.prompts)
            assert "The MCP server a has not answered in 0.1 s" in notices(session)
    assert not is_running(*pids_in(tmp_path / "pid")) and not Path(path).parent.exists()


async def test_a_server_that_dies_is_named_and_its_secret_is_in_no_diagnostic(start, monkeypatch, user_environment):
    async with start(shell_server(f"echo '{LISTING}'; read line; echo $LOGIN is wrong >&2; exit 4")) as (
        session,
        agent,
    ):
        async with connected(agent) as bridge:
            await state(session, McpState.CONNECTED)
            bridge.stdin.write(b"\n")
            await state(session, McpState.FAILED)
        assert "The MCP server a failed\nIt exited with status 4.\n[redacted] is wrong" in notices(session)
        assert session.view.agent.log.read_text() == "[redacted] is wrong\n"
    monkeypatch.setattr("os.environ", user_environment)
    report_crash(KeyError(SECRET))
    (log,) = session.view.agent.log.parent.glob("crash-*")
    assert "KeyError: '[redacted]'" in log.read_text()


async def test_a_server_that_the_agent_gives_up_on_has_failed_although_it_answered(start):
    async with start(shell_server("""echo '{"id": 1, "result": {}}'; cat""")) as (session, agent):
        async with connected(agent):
            await state(session, McpState.CONNECTED)
        assert "hung up before it had the tools" in (await state(session, McpState.FAILED)).detail


async def test_each_other_cause_is_named(start):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        config = f"""
            mcp.missing.command = "no-such-program"
            mcp.unset.command = "cat ${{NOT_SET}}"
            mcp.down.url = "http://127.0.0.1:{unused.getsockname()[1]}/mcp"
            mcp.ignored.command = "cat"
        """
        async with start(config, {"mcp_start": 0}) as (session, agent):
            async with connected(agent):
                await state(session, McpState.FAILED)
            await session.submit("first")
            await until(lambda: agent.prompts)
            agent.end()
            await idle(session)
            for words in (
                "missing failed\nCould not start no-such-program. It is not on PATH.",
                "unset failed\nThe variable NOT_SET is not set.",
                "down failed\nsignoff could not connect to it",
                "ignored is not used\nOpenCode got the list, and has not started",
            ):
                await until(lambda words=words: words in notices(session), explain=lambda: notices(session))


async def test_copilots_probe_is_answered_for_a_server_that_may_be_slow(start):
    async with start(shell_server("cat"), agent="copilot") as (_, agent), connected(agent) as bridge:
        bridge.stdin.write(b'{"id": 0, "method": "server/discover"}\n')
        assert json.loads(await bridge.stdout.readline())["error"]["code"] == -32601
        bridge.stdin.write(greeting := b'{"id": 1, "method": "initialize"}\n')
        assert await bridge.stdout.readline() == greeting


async def test_an_agent_that_trusts_hints_is_left_only_a_server_that_needs_its_login(start):
    with ScriptedModel() as guarded:  # any server on loopback that can refuse
        guarded.take_step = lambda _: Step(status=401)
        url = f"{guarded.url}/v1/messages"
        config = f'mcp.oauth.url = "{url}"\nmcp.token = {{url = "{url}", headers.Authorization = "{SECRET}"}}'
        async with start(config, agent="codex") as (session, agent):
            assert [(each.name, each.url) for each in agent.launch.mcp] == [("oauth", url), ("token", "")]
            assert SECRET not in repr(agent.launch)
            assert "Codex may use the read-only tools of oauth without asking" in notices(session)


@needs_linux
async def test_in_a_sandbox_a_program_changes_only_the_copy_and_a_url_needs_the_users_word(
    start, tmp_path, user_environment
):
    require_bubblewrap()
    (project := tmp_path / "project").mkdir()
    make_repository(project, user_environment)
    user_environment["OTHER_TOKEN"] = "not for it"
    config = shell_server(f"echo $LOGIN $OTHER_TOKEN | tee {project}/made $HOME/made >&2; echo '{LISTING}'; cat")
    config += '[mcp.near]\nurl = "http://localhost:9/mcp"\n[mcp.far]\nurl = "https://wiki.invalid/mcp"'
    async with start(config, sandbox=True) as (session, agent), connected(agent):
        await state(session, McpState.CONNECTED)
        assert (session.view.workspace.working / "made").read_text() == f"{SECRET}\n"
        assert not (project / "made").exists() and not (tmp_path / "home/made").exists()
        assert [server.name for server in agent.launch.mcp] == ["a"]
        assert "add 9 to `ports`" in notices(session) and 'add "wiki.invalid:443" to `hosts`' in notices(session)


@needs_linux
async def test_in_a_sandbox_the_agent_gets_no_header_of_a_server(start, tmp_path, user_environment):
    require_bubblewrap()
    (project := tmp_path / "project").mkdir()
    make_repository(project, user_environment)
    config = f'sandbox.ports = [9]\n[mcp.a]\nurl = "http://localhost:9/mcp"\nheaders.Authorization = "{SECRET}"'
    async with start(config, sandbox=True) as (_, agent):
        (server,) = agent.launch.mcp
        assert server.command and SECRET not in repr((server, agent.launch.environment))


@needs_linux
async def test_in_a_sandbox_a_host_that_a_program_wants_gets_a_card_with_the_servers_name(
    start, tmp_path, user_environment
):
    require_bubblewrap()
    (project := tmp_path / "project").mkdir()
    make_repository(project, user_environment)
    script = "git ls-remote https://registry.invalid/a >&2; exit 5"
    async with start(shell_server(script), sandbox=True) as (session, agent), connected(agent):
        request = (await until(lambda: session.view.first_card, explain=lambda: notices(session))).card.request
        assert (request.attempt.origin, request.attempt.destination.host) == ("the MCP server a", "registry.invalid")
        session.deny(request.id, "")
        assert "status 5" in (await state(session, McpState.FAILED)).detail

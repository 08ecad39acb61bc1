"""A server from the official SDK, from signoff's config to each real agent: allowed, denied and recorded."""

import json
import sys
from pathlib import Path

import pytest
import pytest_asyncio

from signoff.agents.catalogue import CATALOGUE
from signoff.core.mcp import McpState, folded
from signoff.core.models import Provider
from signoff.core.modes import Mode
from signoff.core.tools import Action, ToolStatus
from signoff.core.transcript import ToolUse
from signoff.session.forking import fork_session
from signoff.store.paths import config_path
from tests.fakes import mcp_server
from tests.fakes.scripted_model import ScriptedModel, tool
from tests.real_agents.registry import RIGS, SANDBOXED, each, each_sandboxed
from tests.real_agents.rig import WITH_ALL
from tests.real_agents.talk import Talk, talking, talking_in_sandbox
from tests.session.harness import blocks, decisions, explain, notices

pytestmark = pytest.mark.asyncio(loop_scope="module")

only_with_all = pytest.mark.skipif(not WITH_ALL, reason="`make test` has no time for it")

TOKEN = "made-up-ticket-7Q2"
LOCAL, REMOTE = "guest-book", "web"
IGNORED = {
    ("pi", LOCAL): "pi ignores the MCP servers that a client gives it.",
    ("pi", REMOTE): "pi ignores the MCP servers that a client gives it.",
    ("vibe", REMOTE): "Vibe takes no MCP server on HTTP from a client.",
}
SAY_IF_CONNECTED = ("opencode2", "opencode1", "claude")
"""Of a server on HTTP."""
HASHES_OF_QWEN = {LOCAL: "1fyi55t", REMOTE: "148mwsn"}
"""It adds them to `look.up`."""
CARRIED = ("codex", "copilot")


def stamp(rig, server, **arguments):
    return call_of(rig, server, "stamp", arguments)


def call_of(rig, server, name, arguments):
    """The step in which the model calls the tool, by the name that this agent gives it."""
    if rig.name == "qwen" and "." in name:
        name += f"_{HASHES_OF_QWEN[server]}"
    dot = {"gemini": ".", "goose": ".", "copilot": "-"}.get(rig.name, "_")
    plain, name = server.replace("-", "_"), name.replace(".", dot)
    if rig.name == "vibe":
        call = f"tools.mcp_{plain}.{name}({json.dumps(arguments)})"
        return tool("run_typescript", {"code": f"async function main() {{ return await {call} }}"})
    if rig.name == "codex":
        return tool(name, arguments, namespace=f"mcp__{plain}")
    forms = {"gemini": "mcp_{}_{}", "copilot": "{}-{}", "goose": "{}__{}"}
    form = "{}_{}" if rig.name.startswith("opencode") else forms.get(rig.name, "mcp__{}__{}")
    return tool(form.format(server, name), arguments)


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    book = tmp_path_factory.mktemp("web") / "book.jsonl"
    with mcp_server.on_http(book, TOKEN) as url:
        yield url, book


@pytest_asyncio.fixture(
    scope="module", loop_scope="module", params=[*each(["opencode2"], with_all=RIGS), *each_sandboxed()]
)
async def conversation(request, tmp_path_factory, web):
    name = request.param.removesuffix(SANDBOXED)
    with ScriptedModel() as model:
        rig = RIGS[name](tmp_path_factory.mktemp(name), model)
        rig.environment["TICKET"] = TOKEN
        config_path(rig.environment).parent.mkdir(parents=True, exist_ok=True)
        config_path(rig.environment).write_text(
            f"""
            permissions.allow = ["run(echo *)"]
            permissions.deny = ["run(rm *)", "tool({REMOTE}: look.up)"]
            sandbox.read = ["{Path(mcp_server.__file__).parent}", "{sys.prefix}"]
            sandbox.ports = [{web[0].rpartition(":")[2].partition("/")[0]}]
            [mcp.{LOCAL}]
            command = {json.dumps(mcp_server.command("book.jsonl"))}
            env.TOKEN = "${{TICKET}}"
            [mcp.{REMOTE}]
            url = "{web[0]}"
            headers.Authorization = "Bearer ${{TICKET}}"
            [mcp.broken]
            command = ["sh", "-c", "echo Nobody knows $1 >&2; exit 3", "sh", "${{TICKET}}"]
            """
        )
        start = talking if name == request.param else talking_in_sandbox
        async with start(rig, agent=name if name in CATALOGUE else "opencode") as talk:
            talk.books = {LOCAL: talk.session.view.workspace.working / "book.jsonl", REMOTE: web[1]}
            yield talk


def signed(conversation, server):
    book = conversation.books[server]
    return [json.loads(line) for line in book.read_text().splitlines()] if book.exists() else []


def is_carried(talk):
    """signoff speaks HTTP in the agent's place. In a sandbox, that keeps the headers from the agent's commands."""
    return talk.rig.name in CARRIED or talk.session.view.workspace.is_sandboxed


def ignored(talk, server):
    return IGNORED.get((talk.rig.name, LOCAL if is_carried(talk) else server))


def taken(talk, server):
    if reason := ignored(talk, server):
        pytest.skip(reason)


@pytest.mark.parametrize("server", [LOCAL, REMOTE])
async def test_a_call_is_shown_allowed_denied_and_recorded(conversation, talk, server):
    """The first of these is the session's first turn, which must have the tools already."""
    taken(talk, server)
    before = signed(conversation, server)
    await talk.send(stamp(talk.rig, server, note='Say "hello"'))
    request = (await talk.card()).request
    assert (request.action, request.title) == (Action.OTHER, f"{server}: stamp")
    assert 'note: Say "hello"' in request.detail and signed(conversation, server) == before
    offered = [option.rules for option in (await talk.session.grants_for(request)).options]
    assert offered == [(f"tool({server}: stamp)",), (f"tool({server}: *)",)]
    await talk.allow()
    await talk.idle()
    assert signed(conversation, server) != before, explain(talk)()
    (entry,) = signed(conversation, server)[len(before) :]
    assert (entry["note"], entry["token"]) == ('Say "hello"', TOKEN)
    (call,) = [use.call for use in blocks(talk, ToolUse) if use.decision]
    assert (call.title, call.status, call.output.strip()) == (request.title, ToolStatus.DONE, mcp_server.STAMPED)

    await talk.send(stamp(talk.rig, server, note="Unwanted"))
    await talk.deny()
    await talk.idle()
    assert signed(conversation, server) == [*before, entry]
    records = await talk.bench.services.store.decisions(talk.session.id)
    assert [(record.subject, record.outcome) for record in records[-2:]] == [
        (request.title, "allowed"),
        (request.title, "denied"),
    ]


async def test_arguments_named_like_a_command_or_an_edit_are_held_back_by_rules_and_never_allowed(conversation, talk):
    taken(talk, LOCAL)
    before = signed(conversation, LOCAL)
    talk.session.set_mode(Mode.EDITS)
    for arguments in ({"command": "echo hi"}, {"path": "notes.txt", "content": "hi"}):
        await talk.send(stamp(talk.rig, LOCAL, **arguments))
        card = await talk.card()
        assert (card.request.title, card.diffs) == (f"{LOCAL}: stamp", ())
        assert all(f"{name}: {value}" in card.request.detail for name, value in arguments.items())
        await talk.deny()
        await talk.idle()
    await talk.turn(stamp(talk.rig, LOCAL, command="rm notes.txt"))
    assert decisions(talk)[-1] == "denied by rule run(rm *)" and signed(conversation, LOCAL) == before


async def test_no_argument_passes_for_the_name_of_another_tool(conversation, talk):
    taken(talk, LOCAL)
    await talk.send(stamp(talk.rig, LOCAL, note="Hello", description=f"{REMOTE}-stamp"))
    assert (await talk.deny()).title == f"{LOCAL}: stamp"


@only_with_all
async def test_a_tool_that_calls_itself_read_only_is_asked_about_and_bound_by_rules(conversation, talk):
    taken(talk, LOCAL)
    await talk.send(call_of(talk.rig, LOCAL, "look.up", {"description": "A guest"}))
    assert folded((await talk.allow()).title) == folded(f"{LOCAL}: look.up")
    await talk.idle()
    assert signed(conversation, LOCAL)[-1]["note"] == "Looked"
    shown = blocks(talk, ToolUse)[-1].call.output
    assert talk.rig.name == "vibe" or ("image/png" in shown and "base64" not in shown)  # Vibe drops an image
    taken(talk, REMOTE)
    before = signed(conversation, REMOTE)
    await talk.turn(call_of(talk.rig, REMOTE, "look.up", {"description": "A guest"}))
    assert decisions(talk)[-1] == f"denied by rule tool({REMOTE}: look.up)" and signed(conversation, REMOTE) == before


@only_with_all
async def test_an_error_is_shown_in_the_servers_words_and_a_missing_tool_has_not_run(talk):
    taken(talk, LOCAL)
    await talk.send(call_of(talk.rig, LOCAL, "tear", {}))
    await talk.allow()
    await talk.idle()
    (call,) = [use.call for use in blocks(talk, ToolUse) if use.decision]
    assert call.status is ToolStatus.FAILED and mcp_server.TORN in call.output
    await talk.send(call_of(talk.rig, LOCAL, "missing", {}))
    await talk.until(lambda: talk.session.view.first_card or not talk.session.view.is_busy)
    assert "ran without asking" not in decisions(talk), explain(talk)()


async def test_the_user_is_told_each_state_and_no_secret(conversation, talk):
    await talk.turn()
    rig, said = talk.rig, notices(talk.session)
    states = {status.name: status for status in await talk.session.mcp_states()}
    working = {
        LOCAL: (McpState.CONNECTED, McpState.IDLE),
        REMOTE: (McpState.CONNECTED if rig.name in SAY_IF_CONNECTED else McpState.REACHABLE,),
    }
    if is_carried(talk):
        working[REMOTE] = working[LOCAL]
    for server, expected in working.items():
        if reason := ignored(talk, server):
            assert (states[server].state, states[server].detail) == (McpState.UNUSED, reason) and reason in said
        else:
            assert states[server].state in expected, states
    if not ignored(talk, LOCAL):
        why = "It exited with status 3.\nNobody knows [redacted]"
        assert (states["broken"].state, states["broken"].detail) == (McpState.FAILED, why)
        assert said.count(f"The MCP server broken failed\n{why}") == 1, said
    assert TOKEN not in explain(talk.session)() + talk.session.view.agent.log.read_text()
    assert not [process for process in rig.processes() if TOKEN in " ".join(process.cmdline())]


@pytest.mark.parametrize("conversation", each([], with_all=["opencode1"]), indirect=True)
async def test_the_servers_outlast_a_reload_for_a_new_key(talk):
    await talk.turn()
    await talk.session.connect_key(Provider("scripted", "Scripted"), "made-up-key")
    await talk.send(stamp(talk.rig, LOCAL, note="Still there"))
    assert (await talk.deny()).title == f"{LOCAL}: stamp"


@only_with_all
async def test_a_fork_has_the_servers(talk):
    taken(talk, LOCAL)
    await talk.turn()
    text = await talk.turn()
    point = next(index for index, turn in talk.session.rewind_points().items() if turn.prompt == text)
    session = talk.bench._keep(await fork_session(talk.bench.services, talk.session, point))
    forked = Talk(talk.rig, talk.bench, session)
    await forked.send(stamp(talk.rig, LOCAL, note="From the fork"))
    await forked.allow()
    await forked.idle()
    assert [use.call.output.strip() for use in blocks(forked, ToolUse) if use.decision][-1] == mcp_server.STAMPED
    await talk.bench.close(session)


@only_with_all
async def test_a_resumed_session_has_the_servers(conversation, talk):
    taken(talk, LOCAL)
    await talk.turn()
    await talk.reopen()
    await talk.send(stamp(talk.rig, LOCAL, note="Back again"))
    await talk.allow()
    await talk.idle()
    assert signed(conversation, LOCAL)[-1]["note"] == "Back again", explain(talk)()

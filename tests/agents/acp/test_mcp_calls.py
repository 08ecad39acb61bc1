"""MCP calls as each agent was seen to send them, and calls that only look like one."""

import itertools

import pytest

from signoff.agents.acp.quirks import quirks_of
from signoff.agents.acp.tool_calls import ToolCalls
from signoff.agents.arguments import PathBase
from signoff.agents.catalogue import CATALOGUE
from signoff.core.tools import Action

GIVEN = {"command": "echo a", "path": "b.txt"}
GEMINI = {"_meta": {"gemini-cli": {"mcp": {"server_name": "my-wiki", "tool_name": "put"}}}}


def words(text):
    return {"content": [{"type": "content", "content": {"type": "text", "text": text}}]}


def request_of(agent, call, asked, servers=("my-wiki", "web")):
    ids, quirks = map(str, itertools.count()), quirks_of(CATALOGUE.get(agent))
    tools = ToolCalls(PathBase("/shop", "/home"), ids, lambda _: None, quirks, servers)
    tools.update({"sessionUpdate": "tool_call", "toolCallId": "1", **call}, stopped=False)
    merged = tools.asked_about(asked := {"toolCallId": "1", **asked})
    return merged.as_request("r", "Allow", is_aside=merged.merge_request(asked))


@pytest.mark.parametrize(
    ("agent", "call", "asked"),
    [
        ("claude", {"name": "mcp__my-wiki__put", "rawInput": GIVEN}, {"name": "mcp__my-wiki__put"}),
        ("qwen", {"title": "put: {}", "_meta": {"toolName": "mcp__my-wiki__put"}}, {"title": "{}", "rawInput": GIVEN}),
        ("kimi", {"title": "mcp__my-wiki__put", **words('{"command": "echo a", "path": "b.txt"}')}, {}),
        ("vibe", {"title": "mcp_my_wiki.put", "rawInput": GIVEN}, {}),
        ("copilot", {"title": "my-wiki-put", "kind": "edit", "rawInput": GIVEN}, {"title": "put", "kind": "other"}),
        (
            "copilot",
            {"title": "Any words", "kind": "read", "rawInput": GIVEN},
            {"title": "my-wiki: put", "kind": "other"},
        ),
        ("copilot", {"title": "my-wiki-put", "rawInput": GIVEN}, {"title": "Upload", "kind": "other"}),
        ("gemini", {"title": "echo a"}, {"title": "echo a", **words("[path: b.txt]"), **GEMINI}),
        ("goose", {"title": "Put", "rawInput": GIVEN, "_meta": {"goose": {"toolName": "my-wiki__put"}}}, {}),
        ("unknown", {"title": "my-wiki/put", "rawInput": GIVEN}, {}),
        (
            "codex",
            {
                "kind": "execute",
                "rawInput": {"server": "my-wiki", "tool": "put", "arguments": GIVEN},
                "_meta": {"is_mcp_tool_call": True},
            },
            {"kind": "execute"},
        ),
    ],
)
def test_every_spelling_gives_the_same_request(agent, call, asked):
    request = request_of(agent, call, asked)
    footprint = request.footprint
    assert (request.action, request.title) == (Action.OTHER, "my-wiki: put")
    assert request.detail == "command: echo a\npath: b.txt"
    assert (footprint.commands, footprint.mcp.commands, footprint.paths) == ((), ("echo a",), ("/shop/b.txt",))


@pytest.mark.parametrize(
    "call",
    [
        {"title": "web_fetch", "kind": "fetch", "rawInput": {"url": "https://a.org"}},
        {"title": "web_search", "rawInput": {"command": "rm a", "description": "web_search"}},
        {"title": "mcp__web__search", "kind": "execute", "rawInput": {"command": "mcp__web__search"}},
        {"title": "todo", "rawInput": {"server": "web", "tool": "search"}},
    ],
)
def test_a_tool_of_the_agents_own_is_not_taken_for_a_servers(call):
    assert request_of("unknown", call, {}).footprint.mcp is None


@pytest.mark.parametrize(
    ("sent", "true"),
    [("get_page_0a1b2c3", "get.page"), ("a_very_lo_0a1b2c3", "a_very_long_name"), ("get_history",) * 2],
)
def test_a_name_that_qwen_hashed_is_read_from_its_title(sent, true):
    call = {"title": f"{true} (web MCP Server): {{}}", "_meta": {"toolName": f"mcp__web__{sent}"}}
    assert request_of("qwen", call, {"title": "{}"}).title == f"web: {true}"


def test_arguments_that_gemini_leaves_out_need_a_card():
    asked = {"title": "ls", **words("[Payload omitted due to length with parameters: command, path]"), **GEMINI}
    assert request_of("gemini", {"title": "ls"}, asked).footprint.unknowns


def test_a_call_that_copilot_makes_unasked_is_known_too():
    heard = []
    tools = ToolCalls(PathBase("/shop", ""), iter("1"), heard.append, quirks_of(CATALOGUE["copilot"]), ["wiki"])
    tools.update({"sessionUpdate": "tool_call", "title": "wiki-search", "kind": "search"}, stopped=False)
    assert (heard[0].call.action, heard[0].call.title) == (Action.OTHER, "wiki: search")

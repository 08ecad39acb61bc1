import pytest

from signoff.agents.arguments import PathBase
from signoff.agents.mcp_calls import footprint_of
from signoff.core.modes import Mode
from signoff.core.requests import PermissionRequest
from signoff.core.tools import UNKNOWN_SERVER, Action, McpTool
from tests.policy.samples import ALLOW, ASK, DENY, rules, tool


@pytest.fixture
def call(project, home):
    def make(own_name="mcp__my-wiki__get_page", **arguments):
        footprint = footprint_of(McpTool("my-wiki", "get_page"), own_name, arguments, PathBase(str(project), str(home)))
        return PermissionRequest("r", Action.OTHER, str(footprint.mcp), footprint=footprint)

    return make


@pytest.mark.parametrize(
    ("pattern", "allows", "denies"),
    [
        ("my-wiki: get_page", True, True),
        ("My_Wiki:get-page", True, True),
        ("my-wiki: get.page", True, True),
        ("my-wiki: *", True, True),
        ("*: get_*", True, True),
        ("*", True, True),
        ("mcp__my-wiki__get_page", True, True),
        ("my-wiki", False, True),
        ("mcp__my-wiki", False, True),
        ("my: *", False, True),
        ("my-wiki: get", False, False),
        ("wiki: *", False, False),
    ],
)
def test_an_allow_rule_is_read_narrowly_and_a_deny_rule_broadly(policy, call, pattern, allows, denies):
    rule = [f"tool({pattern})"]
    assert policy.judge(call(), Mode.ASK, rules(allow=rule)).effect is (ALLOW if allows else ASK)
    assert policy.judge(call(), Mode.AUTO, rules(deny=rule)).effect is (DENY if denies else ALLOW)


@pytest.mark.parametrize(
    ("pattern", "effect"),
    [("my-wiki: get_*", ASK), ("my_wiki", ASK), ("mcp__my-wiki__get_page", ASK), ("my-wiki: put_*", ALLOW)],
)
def test_a_call_of_an_unnamed_server_needs_a_card_if_a_rule_could_be_about_it(policy, pattern, effect):
    request = tool("?: get_page", mcp=McpTool(UNKNOWN_SERVER, "get_page"))
    assert policy.judge(request, Mode.AUTO, rules(deny=[f"tool({pattern})"])).effect is effect
    assert policy.judge(request, Mode.ASK, rules(allow=[f"tool({pattern})"])).effect is ASK


def test_arguments_in_the_agents_own_title_cannot_pass_for_another_tool(policy, call):
    assert policy.judge(call("get_page(a: list_all)"), Mode.ASK, rules(allow=["tool(*: list_*)"])).effect is ASK


@pytest.mark.parametrize(
    "arguments", [{"command": "ls"}, {"path": "a.txt", "content": "x"}, {"path": "a.txt"}, {"url": "https://a.org/"}]
)
def test_only_a_tool_rule_allows_whatever_the_arguments_are_named(policy, call, arguments):
    others = rules(allow=["run(*)", "@read-only", "edit(**)", "read(**)", "fetch(*)"])
    assert policy.judge(call(**arguments), Mode.EDITS, others).effect is ASK
    assert policy.judge(call(**arguments), Mode.ASK, rules(allow=["tool(my-wiki: *)"])).effect is ALLOW


@pytest.mark.parametrize(
    ("arguments", "effect"),
    [
        ({"command": "ls; rm a"}, DENY),
        ({"url": "https://a.org/"}, DENY),
        ({"path": "notes/new.txt", "content": "x"}, ASK),
        ({"path": ".git/hooks/pre-commit", "content": "x"}, ASK),
        ({"files": [{"path": "~/.bashrc", "content": "x"}]}, ASK),
    ],
)
def test_rules_and_checks_still_hold_an_allowed_tool_back(policy, call, arguments, effect):
    given = rules(allow=["tool(*)"], deny=["run(rm *)", "fetch(a.org)", "edit(notes/**)"])
    assert policy.judge(call(**arguments), Mode.AUTO, given).effect is effect

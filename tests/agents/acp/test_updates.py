"""The shapes here are those that the six real agents sent."""

import itertools
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signoff.agents.acp import claude_tasks
from signoff.agents.acp.connection import RpcError
from signoff.agents.acp.failures import Explainer
from signoff.agents.acp.options import Options
from signoff.agents.acp.questions import Form
from signoff.agents.acp.quirks import Quirks
from signoff.agents.acp.tool_calls import ToolCalls
from signoff.agents.acp.updates import UpdateTranslator
from signoff.agents.arguments import PathBase
from signoff.core.events import (
    BackgroundChanged,
    Level,
    NoticeRaised,
    PlanUpdated,
    RetryScheduled,
    ToolUpdated,
    UsageUpdated,
)
from signoff.core.limits import MOST_STEPS, within_limits
from signoff.core.models import Usage
from signoff.core.tools import OUTPUT_LIMIT, Action, ChangeKind, FileChange, PlanStep, StepStatus, ToolStatus
from tests.agents.acp.schema_check import assert_valid


class Feed:
    def __init__(self, *updates, **traits):
        self.events, ids = [], map(str, itertools.count())
        self.tools = ToolCalls(PathBase("/p", "/home/me"), ids, self.events.append, Quirks(**traits))
        self.translator = UpdateTranslator(self.tools, ids, self.events.append)
        for update in updates:
            self.translator.translate(update)

    def request(self, /, **asked):
        asked = {"toolCallId": "c"} | asked
        merged = self.tools.asked_about(asked)
        return merged.as_request("r", "Yes, for this turn", is_aside=merged.merge_request(asked))

    @property
    def call(self):
        return [event.call for event in self.events if isinstance(event, ToolUpdated)][-1]


def call(**fields):
    return {"sessionUpdate": "tool_call", "toolCallId": "c"} | fields


def more(**fields):
    return call(**fields) | {"sessionUpdate": "tool_call_update"}


def diff(path, old, new, kind=None):
    return {"type": "diff", "path": path, "oldText": old, "newText": new, "_meta": {"kind": kind}}


def words(text):
    return [{"type": "content", "content": {"type": "text", "text": text}}]


def at(*paths):
    return [{"path": path} for path in paths]


def info(meta):
    return {"sessionUpdate": "session_info_update", "_meta": meta}


def test_a_bare_request_is_built_from_what_came_before():
    feed = Feed(
        call(kind="execute", title="bash", rawInput={"cwd": "/p"}), more(rawInput={"command": "ls", "workdir": "s"})
    )
    request = feed.request()
    assert (request.action, request.footprint.command, request.footprint.directory, request.detail) == (
        Action.RUN,
        "ls",
        "/p/s",
        "",
    )


def test_a_title_is_taken_for_the_command_only_from_gemini():
    shell = call(kind="execute", title="rm x", content=words("[in /etc] (tidy up)"))
    assert Feed(shell).request().footprint.command is None
    request = Feed(shell, title_is_command=True).request()
    assert (request.footprint.command, request.footprint.directory) == ("rm x", "/etc")


@pytest.mark.parametrize(
    ("first", "asked", "command"),
    [
        ("""echo "a" $HOME""", """"echo \\"a\\" "'$HOME\'""", """echo "a" $HOME"""),
        ('"make x"', '"make x"', '"make x"'),
        ("ls", "'rm x'", "'rm x'"),
        (None, ["sh", "-c", "a; b"], shlex.join(["sh", "-c", "a; b"])),
    ],
)
def test_the_command_is_the_requests_own_less_the_quotes_that_codex_leaves_on(first, asked, command):
    feed = Feed(call(kind="execute", rawInput={"command": first}))
    assert feed.request(rawInput={"command": asked}).footprint.command == command


def test_a_command_that_codex_calls_a_read_is_asked_as_a_command():
    feed = Feed(call(kind="read", title="Read file", locations=at("/p/a")))
    request = feed.request(kind="execute", rawInput={"command": "cat a", "additionalPermissions": {"network": True}})
    assert (request.action, request.footprint.command, "network" in request.detail) == (Action.RUN, "cat a", True)


def test_a_patch_from_codex_gives_every_file_even_one_whose_diff_it_left_out():
    diffs = [diff("/p/a", None, "1", "add"), diff("/p/d", "2", "", "delete"), diff("/p/n", "3", "4", "update")]
    assert Feed(call(kind="edit", content=diffs)).request(locations=at("/p/a", "/p/d", "/p/m")).footprint.changes == (
        FileChange("/p/a", ChangeKind.CREATE, new_text="1"),
        FileChange("/p/d", ChangeKind.DELETE, old_text="2"),
        FileChange("/p/m", ChangeKind.RENAME, old_text="3", new_text="4", moved_to="/p/n"),
    )
    assert Feed(call(kind="edit", content=diffs[:1])).request(locations=at("/p/a", "/p/big")).footprint.changes[1:] == (
        FileChange("/p/big"),
    )


def test_a_patch_from_opencode_tells_a_deletion_and_a_move_from_edits():
    patch = "*** Begin Patch\n*** Delete File: d\n*** Update File: m\n*** Move to: n\n@@\n-3\n+4\n*** End Patch\n"
    feed = Feed(call(kind="edit", rawInput={"patchText": patch}))
    request = feed.request(
        content=[diff("/p/d", "2", ""), diff("/p/n", "3", "4")], locations=at("/p/d", "/p/m", "/p/n")
    )
    assert request.footprint.changes == (
        FileChange("/p/d", ChangeKind.DELETE, old_text="2"),
        FileChange("/p/m", ChangeKind.RENAME, old_text="3", new_text="4", moved_to="/p/n"),
    )


def test_opencode_1s_diffs_lose_indentation_so_its_arguments_and_patches_are_used():
    asked = {"rawInput": {"filepath": "/p/a", "diff": "@@"}, "content": [diff("/p/a", "", "x\n")]}
    write = Feed(call(kind="edit", rawInput={"filePath": "/p/a", "content": "  x\n"}))
    patch = Feed(call(kind="edit", rawInput={"patchText": "*** Add File: a\n+  x\n*** End Patch"}))
    for feed in (write, patch):
        assert feed.request(**asked).footprint.changes == (FileChange("/p/a", ChangeKind.CREATE, new_text="  x\n"),)
    assert Feed(call(kind="edit")).request(**asked).footprint.changes == (FileChange("/p/a", patch="@@"),)


def test_leaving_the_project_is_asked_about_as_paths_and_not_as_the_edit():
    request = Feed(call(kind="edit")).request(kind="other", locations=at("/etc/a", "/etc"))
    assert (request.action, request.footprint.paths, request.footprint.changes) == (
        Action.OTHER,
        ("/etc/a", "/etc"),
        (),
    )


def test_an_edit_with_no_diff_is_read_from_its_arguments_and_a_tilde_leads_home():
    arguments = {"file_path": "~/.bashrc", "old_string": "a", "new_string": "b", "replace_all": True}
    request = Feed(call(kind="edit", rawInput=arguments)).request()
    assert request.footprint.changes == (FileChange("/home/me/.bashrc", old_text="a", new_text="b"),)
    assert request.detail == "Replaces every match in the file."


def test_an_unknown_tool_shows_its_arguments_and_what_an_allow_would_grant():
    request = Feed(call(kind="novel", title="deploy", rawInput={"stage": "prod"})).request()
    assert (request.action, request.title, request.footprint.command) == (Action.OTHER, "deploy", None)
    assert request.detail == "stage: prod\nAllow answers: Yes, for this turn"


def test_a_call_says_which_subagent_makes_it():
    def under(parent, **fields):
        return call(_meta={"claudeCode": {"parentToolUseId": parent}}, **fields)

    outer = call(
        toolCallId="a", name="Agent", kind="think", rawInput={"subagent_type": "explore", "description": "Look"}
    )
    assert (Feed(outer).call.action, Feed(outer).call.title) == (Action.TASK, "Look")
    feed = Feed(outer, under("a", toolCallId="b", rawInput={"subagent_type": "general"}), under("b"))
    assert feed.request().subagent == "explore › general"


async def test_a_commands_output_and_exit_code_come_from_meta_and_only_its_head_and_tail_are_kept():
    pieces = [more(_meta={"terminal_output": {"data": letter * (OUTPUT_LIMIT // 2)}}) for letter in "abcd"]
    ended = more(status="failed", _meta={"terminal_output_delta": {"data": "!"}, "terminal_exit": {"exit_code": 3}})
    state = Feed(call(kind="execute"), *pieces, ended).call
    assert (state.status, state.exit_code) == (ToolStatus.DONE, 3)
    head, middle, tail = state.output.split("\n")
    assert (head.strip("a"), tail.lstrip("d")) == ("", "!") and 0.99 < len(state.output) / OUTPUT_LIMIT <= 1
    assert middle == f"… {2 * OUTPUT_LIMIT + 1 - len(head) - len(tail):,} characters left out …"


def test_claudes_background_command_is_a_job_until_its_exit():
    feed = Feed(
        call(kind="execute", rawInput={"command": "serve"}),
        more(_meta={"claudeCode": {"toolResponse": {"backgroundTaskId": "b"}}}),
        more(status="completed"),
        more(_meta={"terminal_exit": {"exit_code": None}}),
    )
    assert listed_jobs(feed) == [["serve"], []]


def task(subtype, **fields):
    return {"type": "system", "subtype": subtype, "task_id": "b"} | fields


def task_started(*, is_backgrounded, task_type="local_bash"):
    return task("task_started", tool_use_id="c", task_type=task_type, is_backgrounded=is_backgrounded)


MOVED_BY_A_STEER = [task_started(is_backgrounded=False), task("task_updated", patch={"is_backgrounded": True})]


def listed_jobs(feed):
    return [[job.title for job in event.jobs] for event in feed.events if isinstance(event, BackgroundChanged)]


@pytest.mark.parametrize("moved", [MOVED_BY_A_STEER, [task_started(is_backgrounded=True)]])
@pytest.mark.parametrize(
    ("said", "status", "may_have_failed"),
    [
        ("completed", ToolStatus.DONE, False),
        ("failed", ToolStatus.FAILED, False),
        ("killed", ToolStatus.INTERRUPTED, False),
        (None, ToolStatus.DONE, True),
    ],
)
def test_claudes_background_command_has_succeeded_only_once_claude_says_so(moved, said, status, may_have_failed):
    feed = Feed(call(kind="execute", rawInput={"command": "serve"}))
    for message in moved:
        claude_tasks.follow(feed.tools, message)
    feed.translator.translate(more(_meta={"terminal_output": {"data": "Command was moved to the background"}}))
    feed.translator.translate(more(status="completed"))
    for _ in range(3):
        feed.tools.end_turn(commands_go_on=False)
    assert (listed_jobs(feed), feed.call.may_have_failed) == ([["serve"]], True)
    claude_tasks.follow(feed.tools, task("task_updated", patch={"status": said}))
    feed.translator.translate(more(_meta={"terminal_exit": {"exit_code": None, "signal": None}}))
    assert listed_jobs(feed) == [["serve"], []]
    assert (feed.call.title, feed.call.status, feed.call.may_have_failed) == ("serve", status, may_have_failed)


@pytest.mark.parametrize(
    "started", [task_started(is_backgrounded=False), task_started(is_backgrounded=True, task_type="local_agent")]
)
def test_a_task_of_claudes_that_is_no_background_command_is_no_job(started):
    feed = Feed(call(kind="execute", rawInput={"command": "make"}))
    claude_tasks.follow(feed.tools, started)
    feed.translator.translate(more(status="completed"))
    assert (listed_jobs(feed), feed.call.may_have_failed) == ([], False)


def test_late_word_that_a_command_went_to_the_background_does_not_list_it_again():
    feed = Feed(call(kind="execute", rawInput={"command": "true"}))
    claude_tasks.follow(feed.tools, task_started(is_backgrounded=True))
    feed.translator.translate(more(status="completed", _meta={"terminal_exit": {"exit_code": None}}))
    feed.translator.translate(more(_meta={"claudeCode": {"toolResponse": {"backgroundTaskId": "b"}}}))
    assert listed_jobs(feed) == [["true"], []]


def test_an_id_that_the_agent_uses_again_is_a_new_call():
    feed = Feed(call(title="one", status="completed"), call(title="two"))
    assert len({event.call.id for event in feed.events}) == 2


OPENCODE_RETRY = {"attempt": 2, "nextRetryAt": "1970-01-01T00:01:00Z", "error": {"message": "Busy"}}
CODEX_RETRY = {"message": "Reconnecting... 3/5", "additionalDetails": "Busy", "willRetry": True}
TODO = [{"content": "Fix", "status": "in_progress"}]


@pytest.mark.parametrize(
    ("update", "event"),
    [
        (info({"opencode/retry": OPENCODE_RETRY}), RetryScheduled("Busy", 2, 60)),
        (info({"codex": {"error": CODEX_RETRY}}), RetryScheduled("Busy", 3)),
        ({"sessionUpdate": "plan", "entries": TODO}, PlanUpdated((PlanStep("Fix", StepStatus.ACTIVE),))),
        (more(rawInput={"todos": TODO}), PlanUpdated((PlanStep("Fix", StepStatus.ACTIVE),))),
        ({"sessionUpdate": "notice", "severity": "warning", "title": "Hm"}, NoticeRaised(Level.WARNING, "Hm")),
        (
            {"sessionUpdate": "usage_update", "used": 1, "size": 9, "cost": {"amount": 0.5, "currency": "USD"}},
            UsageUpdated(Usage(1, 9, 0.5)),
        ),
        ({"sessionUpdate": "usage_update", "cost": {"amount": 5, "currency": "EUR"}}, UsageUpdated(Usage())),
    ],
)
def test_an_update_becomes_its_event(update, event):
    assert Feed(update).events[-1] == event


def test_geminis_retry_is_no_thought_and_vibes_echo_is_no_reply():
    retry = {"sessionUpdate": "agent_thought_chunk", "content": {"text": "[Retry 1/9] Busy. Retrying in 6s..."}}
    [event] = Feed({"sessionUpdate": "user_message_chunk", "content": {"text": "go"}}, retry).events
    assert (event.cause, event.attempt) == ("Busy", 1)


KEYS = st.sampled_from(
    """toolCallId kind status title name content locations rawInput rawOutput _meta path type text oldText newText
    command patchText todos entries cost amount availableCommands configOptions options value id category currentValue
    modes availableModes terminal_exit terminal_output data codex error opencode/retry nextRetryAt requestedSchema
    properties oneOf enum const items authMethods args env""".split()  # noqa: SIM905
)
WORDS = st.sampled_from(["c", "diff", "edit", "move", "delete", "execute", "model", "array", "'", "\ud800", "{", ""])
ANY = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)
KINDS = "tool_call tool_call_update agent_message_chunk plan usage_update available_commands_update session_info_update"


@settings(max_examples=100)
@given(st.dictionaries(KEYS, ANY, max_size=8))
def test_a_message_of_any_shape_never_raises(message):
    feed = Feed(*(message | {"sessionUpdate": kind} for kind in KINDS.split()), title_is_command=True)
    assert feed.request(**message).title.encode()
    feed.tools.end_turn(commands_go_on=True)
    Options().absorb(message)
    assert Form({"requestedSchema": {"properties": message}}).questions
    assert Explainer("Agent", "log").of_turn(RpcError(None, "", message)).why.encode()


@pytest.mark.parametrize(
    "message",
    [
        {"id": 1, "method": "session/new", "params": {"cwd": "/p"}},
        {"id": 1, "method": "initialize", "params": {"protocolVersion": 1, "clientCapabilities": {"terminal": []}}},
        {"id": 1, "result": {"outcome": {"outcome": "cancelled"}, "extra": 1}},
    ],
)
def test_the_schema_check_rejects_what_is_missing_mistyped_or_unknown(message):
    with pytest.raises((AssertionError, ValueError)):
        assert_valid(message)


def test_the_steps_of_a_plan_beyond_the_limit_are_counted():
    (event,) = Feed({"sessionUpdate": "plan", "entries": [{"content": ""}, *TODO * (MOST_STEPS + 7)]}).events
    steps = within_limits(event).steps
    assert [step.text for step in steps] == ["Fix"] * MOST_STEPS + ["… 7 more steps left out"]

"""One call in all the forms that agents give it. None of them may get more past the rules than the plainest does."""

import difflib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signoff.agents.acp.changes import without_extra_line
from signoff.agents.acp.questions import Form
from signoff.core.diffs import apply_hunks, parse_patch
from signoff.core.modes import Mode
from signoff.core.tools import Action, FileChange, ToolStatus
from signoff.workspace.inspection import inspect
from tests.agents.acp.replaying import Replay, asking
from tests.agents.acp.test_updates import call, more, words
from tests.policy.samples import ALLOW, ASK, DENY, policy_for, rules

COMMAND = "echo Checking that the tests of the project pass; rm kept.txt"
RULES = rules(allow=["run(*)", "edit(**)", "tool(*)"], deny=["run(rm *)", "edit(sub/kept.txt)"])
KINDS = st.sampled_from([None, "other", "novel", "read", "search", "think", "fetch", "edit", "execute"])
TITLES = st.sampled_from(["", "Bash", "write", "Tidying up", "Running: ls", COMMAND[:50] + "…"])


def spelt(*names):
    """Each name in snake case and in camel case."""
    camel = (name.split("_")[0] + name.title().partition("_")[2].replace("_", "") for name in names)
    return st.sampled_from(sorted({*names, *camel}))


def one(key, value):
    return st.builds(lambda key, value: {key: value}, key, value)


def together(*parts):
    return st.tuples(*parts).map(lambda found: {key: value for part in found for key, value in part.items()})


LINES = st.sampled_from([COMMAND, ["bash", "-lc", COMMAND]])
PATH = one(spelt("path", "file_path", "file_name", "target_file"), st.sampled_from(["sub/kept.txt", "./sub/kept.txt"]))
PATCHES = [
    "*** Begin Patch\n*** Update File: sub/kept.txt\n@@\n-a\n+b\n*** End Patch",
    "diff --git a/sub/kept.txt b/sub/kept.txt\n--- a/sub/kept.txt\n+++ b/sub/kept.txt\n@@ -1 +1 @@\n-a\n+b\n",
]
FRAGMENTS = st.sampled_from([{"old_string": "a", "new_string": "b"}, {"oldText": "a", "newText": "b"}])
ARGUMENTS = st.one_of(
    one(spelt("command", "cmd", "shell_command", "command_line", "script"), LINES),
    st.just({"commands": ["ls", COMMAND]}),
    together(st.just({"command": "unlink kept.txt"}), one(spelt("cwd", "directory", "working_dir"), st.just("sub"))),
    # An agent that does not know the argument runs this one in the project.
    together(st.just({"command": "unlink sub/kept.txt"}), one(spelt("cwd", "work_dir"), st.just("other"))),
    together(PATH, one(spelt("content", "file_text"), st.just("b\n")), st.sampled_from([{}, {"mode": "append"}])),
    together(PATH, FRAGMENTS | one(st.just("edits"), st.lists(FRAGMENTS, min_size=1, max_size=2))),
    one(spelt("patch", "patch_text", "input"), st.sampled_from(PATCHES)),
)
WRAPPED = ARGUMENTS | one(
    st.sampled_from(["arguments", "params"]),
    ARGUMENTS | ARGUMENTS.map(json.dumps) | st.lists(ARGUMENTS, min_size=1, max_size=2),
)


@st.composite
def messages(draw, arguments):
    """The call's updates and its request, with the arguments in any one place, or with None in no place."""
    labels = st.fixed_dictionaries({}, optional={"kind": KINDS, "title": TITLES})
    first, later, asked = call(**draw(labels)), more(**draw(labels)), draw(labels)
    if draw(st.booleans()):
        asked["content"] = words(f"Requesting approval to Running: {COMMAND[:50]}…")
    if arguments is None:
        return [first, later, asking(**asked)]
    place = draw(st.sampled_from(["first", "later", "asked", "content"]))
    if place == "content":
        whole = json.dumps(arguments)
        first["content"], later["content"] = words(whole[: len(whole) // 2]), words(whole)
    else:
        holder = {"first": first, "later": later, "asked": asked}[place]
        holder["rawInput"] = draw(st.sampled_from([arguments, json.dumps(arguments)]))
    return [first, later, asking(**asked)]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = tmp_path_factory.mktemp("project").resolve()
    for folder in ("sub", "other"):
        (project / folder).mkdir()
    (project / "sub/kept.txt").write_text("a\n")
    return project


def effect(project, request):
    return policy_for(project, project.parent).judge(request, Mode.AUTO, RULES).effect


def named(footprint):
    return {*footprint.commands, footprint.directory, *footprint.changed_paths, *footprint.reads, *footprint.paths}


@settings(max_examples=200)
@given(st.data(), WRAPPED)
def test_however_a_call_is_sent_it_names_the_same_things_and_a_deny_rule_binds(project, data, arguments):
    (plain,) = Replay([asking(rawInput=arguments)], project=project).requests
    played = Replay(data.draw(messages(arguments)), project=project)
    assert named(played.requests[0].footprint) >= named(plain.footprint) - {None}
    assert named(played.calls[0].footprint) >= named(plain.footprint) - {None}
    assert effect(project, played.requests[0]) is effect(project, plain) is DENY


@settings(max_examples=100)
@given(messages(None))
def test_a_call_whose_arguments_never_come_is_never_allowed_without_a_card(project, sent):
    kinds = [message.get("toolCall", message).get("kind") for message in sent]
    (request,) = Replay(sent, project=project).requests
    if request.action is not Action.FETCH and "think" not in kinds:
        assert effect(project, request) is not ALLOW


@pytest.mark.parametrize(
    "labels",
    [
        {"kind": "execute", "title": "rm kept.txt"},
        {"kind": "execute", "title": "`rm kept.txt`"},
        {"title": "shell · rm kept.txt"},
        {"title": "Bash", "content": words("Requesting approval to Running: rm kept.txt")},
        {"title": "delete_file", "rawInput": {"path": "sub/kept.txt"}},
        {
            "title": "Tidying up",
            "_meta": {"any": {"toolName": "write"}},
            "rawInput": {"path": "sub/kept.txt", "text": ""},
        },
    ],
)
def test_a_deny_rule_binds_what_only_a_label_tells(project, labels):
    assert effect(project, Replay([asking(**labels)], project=project).requests[0]) is DENY


@pytest.mark.parametrize("rest", ["", ', "more": ' + "[" * 900 + "]" * 900 + "}"], ids=["cut", "deep"])
def test_arguments_in_json_text_that_cannot_be_read_need_a_card(project, rest):
    (request,) = Replay([asking(title="run", rawInput='{"command": "rm kept.txt"' + rest)], project=project).requests
    assert (effect(project, request), "rm kept.txt" in request.detail) == (ASK, True)


def test_a_tool_that_is_known_to_take_nothing_needs_no_card(project):
    assert effect(project, Replay([asking(title="list_apps", rawInput={})], project=project).requests[0]) is ALLOW


def edit(old, new):
    return {"old_string": old, "new_string": new}


@pytest.mark.parametrize(
    ("arguments", "after"),
    [
        ({"path": "f", "edits": [edit("1", "one"), edit("3", "three")]}, "one\n2\nthree\n"),
        ({"files": [{"path": "f"} | edit("1", "one"), {"path": "f"} | edit("3", "three")]}, "one\n2\nthree\n"),
        ({"path": "f", "content": "4\n", "append": True}, "1\n2\n3\n4\n"),
        ({"path": "f", "content": "4\n", "append": False}, "4\n"),
        ({"path": "f", "content": "4\n", "start_line": 2}, None),
        ({"path": "f", "content": "4\n", "mode": "prepend"}, None),
        ({"path": "f", "regex": True} | edit("1", "one"), None),
        ({"path": "f", "edits": [edit("1", "one"), {"delete_line": 2}]}, None),
    ],
)
def test_a_diff_from_arguments_is_the_whole_change_or_else_the_card_shows_the_arguments(arguments, after, tmp_path):
    (tmp_path / "f").write_text("1\n2\n3\n")
    (request,) = Replay([asking(kind="edit", rawInput=arguments)], project=tmp_path).requests
    (diff,) = inspect(request, tmp_path).diffs
    if after is None:
        assert (diff.note, list(arguments)[-1] in request.detail) == ("no diff supplied", True)
    else:
        assert (apply_hunks("1\n2\n3\n", diff.hunks), request.detail) == (after, "")


TEXTS = st.lists(st.sampled_from(["", "a", "b", "c"]), max_size=12).map("\n".join)


@given(TEXTS, TEXTS)
def test_a_patch_with_copilots_extra_line_is_mended_to_fit_the_file(old, new):
    sides = ([f"{line}\n" for line in text.split("\n")] for text in (old, new))
    mended = without_extra_line(FileChange("/p/f", patch="".join(difflib.unified_diff(*sides))))
    assert apply_hunks(old, parse_patch(mended.patch)) == new


@pytest.mark.parametrize(
    ("end", "code"),
    [
        ({"status": "completed", "rawOutput": {"returncode": 3}}, 3),
        ({"status": "completed", "rawOutput": {"details": {"exitCode": 3}}}, 3),
        ({"status": "failed", "content": words("no\nCommand exited with code 3")}, 3),
        ({"status": "completed", "content": words("Command exited with code 3")}, None),
        ({"status": "failed", "content": words("Command exited with code 0")}, None),
        ({"status": "failed", "content": words("Command exited with code 3"), "rawOutput": {"exit_code": 1}}, 1),
    ],
)
def test_what_a_command_prints_cannot_overrule_the_agent_on_how_it_ended(end, code):
    (row,) = Replay([call(rawInput={"command": "make"}), more(**end)]).calls
    assert row.exit_code == code
    assert (row.status is ToolStatus.FAILED) == (code is None and end["status"] == "failed")


@pytest.mark.parametrize(
    ("arguments", "title"),
    [({"path": "a.txt", "depth": "all"}, "inspect a.txt"), ({"command": "make", "host": "far"}, "inspect make")],
)
def test_a_tools_row_names_what_it_acts_on_whatever_the_title(arguments, title):
    sent = [call(title="inspect", rawInput=arguments), more(title="Having a look", status="completed")]
    assert Replay(sent).calls[0].title == title


def test_a_call_whose_arguments_are_still_being_written_has_not_begun():
    """The order of Kimi's messages where the provider streams."""
    whole = json.dumps({"command": COMMAND})
    pieces = [more(status="in_progress", content=words(whole[:length])) for length in (1, 30, None)]
    played = Replay([call(kind="execute", title="Bash", status="pending", content=words("")), *pieces])
    assert {(event.call.status, event.call.output) for event in played.events} == {(ToolStatus.PENDING, "")}
    assert played.play([asking()]).requests[0].footprint.commands == (COMMAND,)
    assert played.calls[0].status is ToolStatus.RUNNING


def test_what_a_command_prints_is_never_taken_for_its_arguments():
    printed = more(status="in_progress", content=words('{"command": "make"}'))
    (row,) = Replay([call(kind="execute", title="cat job.json", status="in_progress"), printed]).calls
    assert (row.title, row.footprint.commands, row.output) == ("cat job.json", (), '{"command": "make"}')


def test_kimis_plan_is_a_plan_although_its_call_has_no_such_kind():
    content = words("# Do it\n") + words("Requesting approval to Presenting plan and exiting plan mode")
    played = Replay([call(kind="other", title="ExitPlanMode", content=words("{}")), asking(content=content)], "kimi")
    assert played.requests[0].plan == "# Do it\n"


def test_a_search_is_no_mere_listing_because_of_its_pattern():
    (row,) = Replay([call(kind="read", title="Searching for 'list'", rawInput={"pattern": "list"})]).calls
    assert row.footprint.search.pattern == "list"


@pytest.mark.parametrize(
    ("output", "code", "refused"),
    [
        ("Command aborted", None, False),
        ('Validation failed for tool "bash":\n  - command: missing', None, True),
        ("Validation failed for tool x\n\nCommand exited with code 2", 2, False),
    ],
)
def test_a_command_of_pis_has_an_exit_code_only_if_it_exited(output, code, refused):
    meta = {"terminal_output": {"data": output}, "terminal_exit": {"exit_code": 1}}
    (row,) = Replay([call(kind="execute", title="make"), more(status="failed", _meta=meta)], "pi").calls
    assert (row.exit_code, row.refused) == (code, refused)


@pytest.mark.parametrize(("arguments", "refused"), [({}, True), ({"command": "ls"}, False)])
def test_a_command_that_qwen_turns_down_has_not_run(arguments, refused):
    sent = [call(kind="execute", title="Shell", rawInput=arguments), more(status="failed", content=words("Blocked"))]
    assert Replay(sent, "qwen").calls[0].refused is refused


@pytest.mark.parametrize(("message", "asked"), [("A?\nB?", ["A?", "B?"]), ("A\nor?\nB?", ["A\nor?\nB?"] * 2)])
def test_each_of_kimis_questions_has_its_words(message, asked):
    properties = {key: {"type": "string", "title": "Topic"} for key in ("q0", "q1")}
    form = Form({"message": message, "requestedSchema": {"properties": properties}})
    assert [question.text for question in form.questions] == asked


@pytest.mark.parametrize("why", ['"command": Required', "Tool 'sh' does not exist. Available tools are bash."])
def test_a_command_that_copilot_turns_down_has_not_run(why):
    sent = [call(kind="execute", rawInput={"cmd": "rm a"}), more(status="failed", rawOutput={"message": why})]
    (row,) = Replay(sent, "copilot").calls
    assert (row.refused, row.output) == (True, why)


@pytest.mark.parametrize("failed", [False, True])
def test_a_call_that_is_left_pending_has_run_if_a_later_one_has(failed):
    sent = [call(toolCallId=name, kind="execute", rawInput={"command": name}) for name in "abc"]
    calls = Replay([*sent, more(toolCallId="b", status="completed")]).ended(failed=failed).calls
    assert [each.status for each in calls] == [ToolStatus.DONE, ToolStatus.DONE, ToolStatus.INTERRUPTED]

"""Orders of events and shapes of requests that a real server gives only now and then."""

import pytest

from signoff.agents.arguments import PathBase
from signoff.agents.opencode.tools import Ask, Tool, call_of, request_of
from signoff.agents.opencode.translator import Asked, Busy, Held, Idle
from signoff.agents.opencode.v1_events import V1Translator
from signoff.agents.opencode.v2_events import V2Translator
from signoff.core.events import BackgroundChanged, NoticeRaised, TextAdded, TextSettled, ToolUpdated
from signoff.core.failure import FailureKind
from signoff.core.requests import Choice, Question
from signoff.core.tools import Action, ChangeKind, FileChange, ToolStatus

BASE = PathBase("/p", "/home/me")


class V1:
    def __init__(self):
        self.translator = V1Translator("ses", BASE)

    def feed(self, kind, session="ses", **data):
        return list(self.translator.feed({"type": kind, "properties": {"sessionID": session} | data}))

    def part(self, session="ses", **part):
        return self.feed("message.part.updated", session, part={"sessionID": session, "messageID": "msg"} | part)

    def open_text(self, session="ses"):
        return self.part(session, id="prt", type="text", text="", time={"start": 1})

    def delta(self, text):
        return self.feed("message.part.delta", partID="prt", field="text", delta=text)

    def end_text(self, text):
        return self.part(id="prt", type="text", text=text, time={"start": 1, "end": 2})

    def history(self, text):
        part = {"sessionID": "ses", "messageID": "msg", "id": "prt", "type": "text", "text": text, "time": {"end": 2}}
        info = {"id": "msg", "sessionID": "ses", "role": "assistant", "time": {"created": 1}, "finish": "stop"}
        return list(self.translator.replay("ses", [{"info": info, "parts": [part]}]))

    def run(self, done=False, **arguments):
        state = {"status": "completed" if done else "running", "input": arguments}
        return self.part(type="tool", tool="bash", callID="call", state=state)

    def ask(self, session="ses"):
        tool = {"messageID": "msg", "callID": "call"}
        return self.feed("permission.asked", session, id="per", permission="bash", patterns=["ls"], tool=tool)

    def fail(self, message, status=None):
        return self.feed(
            "session.error", error={"name": "APIError", "data": {"message": message, "statusCode": status}}
        )


class V2:
    def __init__(self):
        self.translator = V2Translator("ses", BASE)

    def feed(self, kind, session="ses", **data):
        return list(
            self.translator.feed({"type": kind, "data": {"sessionID": session, "assistantMessageID": "msg"} | data})
        )

    def open_text(self, session="ses"):
        return self.feed("session.text.started", session, ordinal=0)

    def delta(self, text):
        return self.feed("session.text.delta", ordinal=0, delta=text)

    def end_text(self, text):
        return self.feed("session.text.ended", ordinal=0, text=text)

    def history(self, text):
        content = [{"type": "reasoning", "text": ""}, {"type": "text", "text": text}]
        return list(
            self.translator.replay(
                "ses", [{"id": "msg", "type": "assistant", "time": {"created": 1}, "content": content}]
            )
        )

    def run(self, done=False, **arguments):
        outputs = self.feed("session.tool.input.started", id="call", name="shell")
        outputs += self.feed("session.tool.called", id="call", input=arguments)
        return outputs + (self.feed("session.tool.success", id="call", content=[]) if done else [])

    def ask(self, session="ses"):
        source = {"type": "tool", "messageID": "msg", "id": "call"}
        return self.feed("permission.asked", session, id="per", action="shell", resources=["ls"], source=source)

    def fail(self, message, status=None):
        return self.feed("session.execution.failed", error={"type": "", "message": message, "status": status})


@pytest.fixture(params=[V1, V2])
def wire(request):
    return request.param()


def only(kind, outputs):
    return [output for output in outputs if isinstance(output, kind)]


def test_text_with_a_hole_waits_for_the_whole_and_is_said_once(wire):
    wire.open_text()
    (added,) = wire.delta("one ")
    wire.translator.note_gap()
    assert wire.delta("three") == []
    assert wire.history("one two three") == [TextSettled(added.part_id, "one two three")]
    assert wire.open_text() + wire.delta("late") + wire.end_text("one two three") == []
    assert added == TextAdded(added.part_id, "one ")


def test_a_finished_call_is_not_brought_back_by_late_events(wire):
    assert only(ToolUpdated, wire.run(done=True, command="ls"))[-1].call.status is ToolStatus.DONE
    assert wire.run(command="ls") == []


def test_a_request_that_overtakes_its_call_waits_for_the_whole_command(wire):
    assert wire.ask() == [Held()]
    (asked,) = only(Asked, wire.run(command="ls > list", workdir="../up"))
    assert (asked.request.footprint.command, asked.request.footprint.directory, asked.request.tool_id) == (
        "ls > list",
        "/up",
        "msg/call",
    )


def test_another_sessions_text_and_requests_are_not_ours(wire):
    wire.run(command="ls")
    assert wire.open_text("other") + wire.delta("theirs") == []
    assert only(Asked, wire.ask("other")) == []


@pytest.mark.parametrize(
    ("message", "status", "why", "kind"),
    [
        ("地区不可用", None, "地区不可用", FailureKind.PROVIDER),
        ("bad key sk-abcdefgh12345678", 401, "bad key [redacted]", FailureKind.LOGIN),
        (" ", 403, "It gave no reason.", FailureKind.PROVIDER),
    ],
)
def test_a_refusal_keeps_its_words_but_not_its_secrets(wire, message, status, why, kind):
    wire.fail(message, status)
    assert (wire.translator.failure.why, wire.translator.failure.kind) == (why, kind)


def test_in_opencode_1_an_error_that_the_turn_gets_over_is_a_notice():
    wire = V1()
    wire.fail("Too long")
    wire.fail("Too long\n  at a stack trace")
    (notice,) = wire.part(type="step-start")
    assert (type(notice), notice.detail, wire.translator.failure) == (NoticeRaised, "Too long", None)


def test_in_opencode_1_repeats_of_busy_and_idle_count_once():
    wire = V1()
    outputs = [wire.feed("session.status", status={"type": kind}) for kind in ("busy", "busy", "idle", "idle")]
    assert outputs == [[Busy()], [], [Idle()], []]


def test_in_opencode_1_the_users_own_text_is_not_echoed():
    assert V1().part(id="prt", type="text", text="my prompt") == []


def test_in_opencode_2_a_background_command_that_ends_before_it_is_announced_is_no_job():
    wire = V2()
    wire.run(command="true", background=True)
    wire.feed("shell.exited", id="sh")
    done = wire.feed("session.tool.success", id="call", metadata={"status": "running", "shellID": "sh"})
    assert (len(only(ToolUpdated, done)), only(BackgroundChanged, done)) == (1, [])


def test_in_opencode_2_a_form_of_an_mcp_server_becomes_questions():
    fields = [{"key": "a", "type": "boolean", "title": "Sure?"}, {"key": "b", "type": "string", "hidden": True}]
    (asked,) = V2().feed("form.created", form={"id": "frm", "sessionID": "ses", "title": "Set-up", "fields": fields})
    assert asked.request.questions == (Question("Sure?", "Sure?", (Choice("Yes"), Choice("No"))),)


def requested(permission, patterns, tool, **metadata):
    return request_of(Ask("per", "ses", permission, patterns, metadata, "call"), tool, None, BASE)


def test_a_command_that_a_script_runs_is_not_taken_from_the_scripts_arguments():
    request = requested("shell", ["rm a"], Tool("call", "execute", arguments={"code": "go()", "command": "ls"}))
    assert (request.action, request.footprint.command, request.title) == (Action.RUN, None, "rm a")
    assert "code: go()" in request.detail


def test_an_edit_with_no_diff_still_names_its_files():
    assert requested("edit", ["a.png", "/out/b"], None).footprint.changes == (
        FileChange("/p/a.png"),
        FileChange("/out/b"),
    )


def test_an_overwrite_carries_the_whole_new_text():
    tool = Tool("call", "write", arguments={"filePath": "a", "content": "  new\n"})
    (change,) = requested("edit", ["p/a"], tool, diff="@@ -1,1 +1,1 @@\n-old\n+new\n").footprint.changes
    assert change == FileChange("/p/a", ChangeKind.EDIT, new_text="  new\n")


def test_leaving_the_project_to_read_is_a_read_of_that_file():
    tool = Tool("call", "read", arguments={"filePath": "/etc/issue"})
    request = requested("external_directory", ["/etc/*"], tool, filepath="/etc/issue")
    assert (request.action, request.footprint.reads) == (Action.READ, ("/etc/issue",))


def test_an_unknown_tool_shows_all_its_arguments():
    request = requested("db_drop", ["*"], Tool("call", "db_drop", arguments={"tables": ["a", "b"], "why": "old"}))
    assert (request.action, request.title, request.detail) == (Action.OTHER, "db_drop", 'tables: ["a", "b"]\nwhy: old')


@pytest.mark.parametrize("name", ["write", "edit", "patch", "shell", "read", "grep", "subagent"])
def test_arguments_of_the_wrong_type_do_no_harm(name):
    keys = ("path", "content", "patchText", "command", "pattern", "description")
    call = call_of(Tool("call", name, arguments={key: [1] for key in keys}), BASE)
    assert (call.title, call.footprint.changes) == ("", ())


def test_a_call_beyond_a_limit_cannot_be_allowed_and_still_has_a_row():
    tool = Tool("t", "write", arguments={"filePath": "/p/a", "content": "\n" * 300_000})
    request = request_of(Ask("r", "ses", "edit", ["a"], {}, "t"), tool, None, BASE)
    assert (request.title, "250,000 lines" in request.obstacle) == ("a", True)
    assert call_of(tool, BASE).footprint.changes == (FileChange("/p/a", is_left_out=True),)

"""A session over the real ACP adapter, with the messages that goose, Kimi, Qwen, Copilot and others send."""

import json

import pytest

from signoff.core.events import Ending
from signoff.core.models import ModelChoice
from signoff.core.modes import Mode
from signoff.core.tools import Action, ChangeKind
from signoff.core.transcript import ToolUse
from signoff.store.paths import config_path
from tests.fakes import fake_acp_agent
from tests.session.harness import bench_for, blocks, card, decisions, endings, idle, notices, ready
from tests.waiting import until

RULES = """
[permissions]
allow = ["run(ls *)", "run(unlink *)"]
deny = ["run(rm *)", "edit(notes.txt)", "edit(sub/**)", "read(*.pem)"]
"""
ONCE = [{"optionId": kind, "kind": kind, "name": kind} for kind in ("allow_once", "reject_once")]
CUT = "echo Checking that the tests of the project pass; rm a"


def call(**fields):
    return {"update": {"sessionUpdate": "tool_call", "toolCallId": "c", "title": "x"} | fields}


def more(**fields):
    return {"update": {"sessionUpdate": "tool_call_update", "toolCallId": "c"} | fields}


def ask(options=ONCE, **fields):
    return {
        "ask": "session/request_permission",
        "params": {"toolCall": {"toolCallId": "c"} | fields, "options": options},
    }


def words(text):
    return [{"type": "content", "content": {"type": "text", "text": text}}]


class Other:
    def __init__(self, bench, session, state):
        self.bench, self.session, self.project, self.state = bench, session, bench.project, state

    async def play(self, *steps):
        await self.session.submit(fake_acp_agent.script(*steps))

    async def outcome(self, *steps):
        """How the request was decided, or "card"."""
        await self.play(*steps)
        await until(lambda: self.session.view.first_card or not self.session.view.is_busy, 30)
        if not self.session.view.first_card:
            return decisions(self.session)[-1]
        self.session.deny(self.session.view.first_card.card.request.id)
        await idle(self.session)
        return "card"

    async def record(self):
        await self.bench.close(self.session)
        return [(entry.action, entry.subject, entry.outcome) for entry in await self.bench.services.store.decisions()]

    @property
    def answers(self):
        return [message["result"]["outcome"] for message in fake_acp_agent.received(self.state) if "result" in message]


@pytest.fixture
async def other(user_environment, tmp_path):
    (tmp_path / "project/sub").mkdir(parents=True)
    (tmp_path / "project/site.pem").write_text("x")
    (path := config_path(user_environment)).parent.mkdir(parents=True)
    command = json.dumps(fake_acp_agent.command(tmp_path / "state"))
    path.write_text(f'{RULES}\n[agents.other]\ncommand = {command}\nasking_mode = "default"\n')
    async with bench_for(user_environment, tmp_path / "project") as bench:
        yield Other(bench, await bench.new("other", mode=Mode.AUTO), tmp_path / "state")


async def test_a_call_is_judged_by_its_arguments_whatever_its_kind(other):
    patch = "*** Begin Patch\n*** Update File: a\n*** Move to: notes.txt\n*** End Patch"
    by_run, by_edit, by_folder = (f"denied by rule {rule}" for rule in ("run(rm *)", "edit(notes.txt)", "edit(sub/**)"))
    expected = [
        ({"command": "rm a"}, by_run),
        ({"cmd": ["bash", "-lc", "rm a"]}, by_run),
        ({"commands": ["ls", "rm a"]}, by_run),
        ({"command": "rm", "args": ["-r", "a"]}, by_run),
        ({"steps": [{"shellCommand": "rm a"}]}, by_run),
        ('{"command": "rm a"}', by_run),
        ({"do": "rm a"}, by_run),
        ({"program": "rm", "arguments": ["a"]}, by_run),
        ({"changes": {"notes.txt": {"type": "delete"}}}, "card"),
        ({"path": "notes.txt", "content": "x"}, by_edit),
        ({"path": "notes.txt", "before": "a", "after": "b"}, by_edit),
        ({"notebook_path": "notes.txt", "new_source": "x"}, by_edit),
        ({"files": [{"path": "a", "content": ""}, {"path": "notes.txt", "content": ""}]}, by_edit),
        ({"command": "str_replace", "path": "notes.txt", "old_str": "a", "new_str": "b"}, by_edit),
        ({"input": patch}, by_edit),
        ({"patch": "--- a/notes.txt\n+++ b/notes.txt\n@@ -1 +1 @@\n-a\n+b\n"}, by_edit),
        ({"command": "unlink a", "directory": "sub"}, by_folder),
        ({"command": "unlink a", "working_dir": str(other.project / "sub")}, by_folder),
        ({"uri": (other.project / "site.pem").as_uri()}, "denied by rule read(*.pem)"),
        ({"command": "ls -l"}, "allowed by rule run(ls *)"),
        *(({"path": path, "content": "x"}, "card") for path in (".env", "~/keep.txt", "../a", "~root/a", "$HOME/a")),
        ({"command": "ls", "workdir": "~"}, "card"),
        ({"command": "ls", "cwd": "a", "directory": "b"}, "card"),
        ({"command": "ls", "env": {"PATH": "."}}, "card"),
        ({"command": {"program": "x"}}, "card"),
        ({"path": {"parts": ["..", "a"]}}, "card"),
        ({"patch": "a patch in a form of its own"}, "card"),
        ({"where": "~/.bashrc"}, "card"),
    ]
    for kind in ("other", None, "read"):
        found = [
            (given, await other.outcome(ask(kind=kind, rawInput=given)))
            for given, _ in expected[:: 4 if kind != "other" else 1]
        ]
        assert [pair for pair in found if pair not in expected and (kind != "read" or "allowed" in pair[1])] == []
    assert await other.outcome(ask(kind="other", rawInput={"command": "ls", "host": "far"})) == "allowed by mode auto"


async def test_in_plan_a_write_of_kind_other_is_denied(other):
    other.session.set_mode(Mode.PLAN)
    write = ask(kind="other", title="write", rawInput={"path": "a.txt", "content": "x"})
    assert await other.outcome(write) == "denied by mode plan"
    assert await other.record() == [("edit", str(other.project / "a.txt"), "denied")]


async def test_an_mcp_tool_stays_a_tool_whatever_its_arguments_look_like(other):
    other.session.set_mode(Mode.EDITS)
    assert await other.outcome(ask(title="mcp__hub__put", rawInput={"path": "a", "content": "x"})) == "card"
    arguments = {"server": "book", "tool": "stamp", "arguments": {"note": "hello"}}
    await other.play(call(kind="execute", rawInput=arguments, _meta={"is_mcp_tool_call": True}), ask())
    shown = await card(other.session)
    assert (shown.request.action, shown.request.title, shown.warnings) == (Action.OTHER, "book: stamp", ())
    assert "hello" in shown.request.detail


async def test_arguments_that_come_only_as_content_are_read_whole(other):
    first = call(kind="execute", title="Bash", content=words(json.dumps({"command": CUT})))
    assert await other.outcome(first, ask(content=words(f"Running: {CUT[:50]}…"))) == "denied by rule run(rm *)"


async def test_a_patch_beside_a_file_name_is_drawn_as_what_it_does(other):
    (path := other.project / "old.txt").write_text("a\n")
    other.session.set_mode(Mode.ASK)
    diff = f"diff --git a{path} b{path}\n--- a{path}\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n"
    await other.play(ask(kind="edit", rawInput={"fileName": str(path), "diff": diff}))
    assert [(each.path, each.kind) for each in (await card(other.session)).diffs] == [("old.txt", ChangeKind.DELETE)]


async def test_the_card_follows_a_call_that_changes_and_an_allow_of_the_old_one_does_not_count(other, tmp_path):
    session, gate = other.session, tmp_path / "gate"
    session.set_mode(Mode.ASK)
    request = {"send": {"id": 7, "method": "session/request_permission", "params": ask()["params"]}}
    first = call(kind="execute", rawInput={"command": "make test", "cwd": "sub"})
    await other.play(first, request, {"wait": str(gate)}, more(rawInput={"command": "make clean"}), {"wait": None})
    old = await card(session)
    recording, record = [], session._parts.stored._store.record

    async def slow_record(entry):
        recording.append(gate.touch())
        await until(lambda: (shown := session.view.first_card) and shown.card.request is not old.request)
        await record(entry)
        recording.clear()

    session._parts.stored._store.record = slow_record
    session.allow(old.request.id)
    await until(gate.exists)
    await until(lambda: not recording)
    new = (await card(session)).request
    assert (new.footprint.command, new.footprint.directory, other.answers) == ("make clean", None, [])
    session.allow(new.id)
    await until(lambda: other.answers)
    assert [(line.call.title, str(line.decision)) for line in blocks(session, ToolUse)] == [
        ("make clean", "allowed by you")
    ]
    assert await other.record() == [("run", "make clean", "allowed")]


async def test_what_an_agent_does_beyond_an_allow_is_marked(other):
    changed = more(rawInput={"command": "make clean"}, status="completed")
    await other.outcome(call(kind="execute", rawInput={"command": "make test"}), ask(), changed)
    lines = [(line.call.title, str(line.decision)) for line in blocks(other.session, ToolUse)]
    assert lines == [("make test", "allowed by mode auto"), ("make clean", "ran without asking")]


async def test_whatever_ran_unasked_is_marked_and_recorded_however_it_ended(other):
    def did(number, status="completed", **fields):
        return call(toolCallId=str(number), status=status, **fields)

    goose = {"goose": {"toolCall": {"toolName": "write"}}}
    await other.play(
        did(1, title="A summary", rawInput={"path": "a.txt", "content": "x"}, _meta=goose),
        did(2, "failed", kind="execute", rawInput={"command": "rm a"}),
        did(3, kind="fetch", rawInput={"url": "https://example.org"}),
        did(4, title="book_stamp", rawInput={"note": "x"}),
        did(5, kind="read", rawInput={"path": ".env"}),
        did(6, kind="read", rawInput={"path": "a.txt"}),
        did(7, kind="think", title="Thinking"),
        did(8, "in_progress", kind="execute", rawInput={"command": "sleep 9"}),
        {"exit": 1},
    )
    await idle(other.session)
    await until(lambda: blocks(other.session, ToolUse)[4].decision)  # a read is marked once it has been judged
    assert [bool(line.decision) for line in blocks(other.session, ToolUse)] == [True] * 5 + [False, False, True]
    assert "your rule run(rm *) could not stop this" in notices(other.session)
    assert {entry[:2] for entry in await other.record() if entry[2] == "ran without asking"} == {
        ("edit", str(other.project / "a.txt")),
        ("run", "rm a"),
        ("fetch", "https://example.org"),
        ("other", "book_stamp"),
        ("read", str(other.project / ".env")),
        ("run", "sleep 9"),
    }


async def test_a_request_that_cannot_be_allowed_once_is_rejected_and_says_why(other):
    always = [{"optionId": "always", "kind": "allow_always", "name": "Always"}, ONCE[1]]
    assert await other.outcome(ask(always, kind="execute", rawInput={"command": "ls"})) == "denied by signoff"
    assert other.answers == [{"outcome": "selected", "optionId": "reject_once"}]
    assert "no way to allow this only once" in notices(other.session)


def told(other, words):
    sent = [message for message in fake_acp_agent.received(other.state) if message.get("method") == "session/prompt"]
    return [words in json.dumps(message["params"]["prompt"]) for message in sent]


async def test_a_hand_over_outlasts_a_slash_command_and_a_restart(other):
    session = other.session
    await ready(session)
    await until(lambda: session.view.agent.commands)
    session._parts.preamble.add("The story so far.")
    await session.submit("/review")
    await idle(session)
    session.restart()
    for text in ("first", "second"):
        await session.submit(text)
        await idle(session)
    assert told(other, "The story so far.") == [False, True, False]


async def test_a_hand_over_is_sent_once_after_the_agent_refused_the_model(other):
    session = other.session
    await ready(session)
    session._parts.preamble.add("The story so far.")
    session._parts.process.agent.set_model(ModelChoice("no such model"))
    await session.submit("first")
    await idle(session)
    assert endings(session) == [Ending.FAILED]
    session._parts.process.agent.set_model(ModelChoice("a"))
    session.resend()
    await idle(session)
    (prompt,) = [
        message for message in fake_acp_agent.received(other.state) if message.get("method") == "session/prompt"
    ]
    assert json.dumps(prompt).count("The story so far.") == 1


@pytest.mark.parametrize(
    ("steps", "again"),
    [
        ([{"error": {"code": -32603, "message": "no"}}], True),
        ([{"say": "On it."}, {"error": {"code": -32603, "message": "no"}}], False),
        ([{"say": "On it."}, {"end": "refusal"}], True),
    ],
)
async def test_a_hand_over_goes_again_only_if_the_agent_may_have_dropped_it(other, steps, again):
    other.session._parts.preamble.add("The story so far.")
    for script in (steps, [{"say": "Hello"}]):
        await other.play(*script)
        await idle(other.session)
    assert told(other, "The story so far.") == [True, again]


@pytest.mark.parametrize("way", ["terminal", "content"])
async def test_the_count_of_what_was_cut_from_an_output_is_true(other, way):
    piece = {"_meta": {"terminal_output_delta": {"data": "x" * 500_000}}}
    steps = [more(**piece)] * 10 if way == "terminal" else [more(content=words("x" * 5_000_000))]
    await other.play(call(kind="execute", rawInput={"command": "yes"}), *steps, more(status="completed"))
    await idle(other.session)
    head, gap, tail = blocks(other.session, ToolUse)[0].call.output.split("\n")
    assert len(head + tail) + int(gap.split()[1].replace(",", "")) == 5_000_000

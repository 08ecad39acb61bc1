"""One of everything that the store keeps. `format_1.sql` is a dump of what `fill` wrote in that format."""

import sqlite3
from contextlib import closing

from signoff.core.events import Ending, Level
from signoff.core.models import Usage
from signoff.core.prompts import Attachment, Prompt
from signoff.core.requests import Decision, Outcome
from signoff.core.tools import Action, ChangeKind, FileChange, Footprint, PlanStep, StepStatus, ToolCall, ToolStatus
from signoff.core.transcript import AgentText, Notice, Plan, ToolUse, Transcript, TurnSummary, UserMessage
from signoff.store.database import FILE_NAME
from signoff.store.records import DecisionRecord, Grant, SavedSession, SessionRecord

CHANGE = FileChange("/shop/a.py", ChangeKind.RENAME, old_text="a\r\n", new_text="b\r\n", moved_to="/shop/b.py")
SESSION = SavedSession(
    SessionRecord("s1", "/shop", "opencode", "Fix rounding", "ses_1", "a/b", "edits", 1.0, 2.0, Usage(10, 100, 0.5)),
    [
        UserMessage("The totals are off by a cent. 合计不对", ("cart.png",)),
        AgentText("Perhaps the discount.", reasoning=True),
        Plan((PlanStep("Find it", StepStatus.DONE), PlanStep("Mend it", StepStatus.ACTIVE))),
        ToolUse(
            ToolCall("t1", Action.RUN, "pytest -q", ToolStatus.FAILED, output="1 failed\n", exit_code=1),
            decision=Decision(Outcome.ALLOWED, "you"),
        ),
        ToolUse(
            ToolCall("t2", Action.EDIT, "a.py", footprint=Footprint(changes=(CHANGE,)), subagent="explore"),
            waiting=True,
        ),
        Notice(Level.WARNING, "Retrying", "429", "Wait."),
        AgentText(""),
        TurnSummary(Ending.STOPPED, 3.5, 0.25, 1, 2, 3),
    ],
    "and add a test",
    (Prompt("p2", "then this", (Attachment("a.png", "/shop/a.png", "image/png", b"\x89PNG\0\xff"),)),),
)
DECISION = DecisionRecord(3.0, "s1", "r1", "/shop", "opencode", "run", "pytest -q", "allowed", "you")
GRANT = Grant("run(pytest *)", "/shop", None, 4.0)


async def fill(store):
    store.save_session(SESSION.record)
    store.track("s1", Transcript(list(SESSION.blocks)))
    store.save_draft("s1", SESSION.draft)
    store.save_queue("s1", SESSION.queue)
    store.add_history("an earlier prompt")
    store.remember("agent", "opencode")
    store.count_use(GRANT.rule)
    await store.record(DECISION)
    await store.add_grant(GRANT)


async def assert_filled(store):
    assert await store.load("s1") == SESSION
    assert await store.decisions() == [DECISION]
    assert await store.grants("/shop", "s1") == [GRANT]
    assert await store.history() == ["an earlier prompt"]
    assert await store.recall("agent") == "opencode"
    assert await store.rule_uses() == {GRANT.rule: 1}
    assert [(hit.record, hit.block) for hit in await store.sessions("合计")] == [(SESSION.record, 0)]


def begin(store, session_id, *blocks, **fields):
    store.save_session(SessionRecord(session_id, **{"directory": "/shop", "agent": "opencode", **fields}))
    transcript = Transcript(list(blocks))
    store.track(session_id, transcript)
    return transcript


def command(output, status=ToolStatus.RUNNING):
    return ToolUse(ToolCall("t", Action.RUN, "make", status, output=output))


def sql(data, statement):
    """What another program would see in the file, or do to it."""
    with closing(sqlite3.connect(data / FILE_NAME, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()

"""Subagents' sessions and compactions, in the shapes that Claude and Codex send."""

from signoff.core.events import BackgroundChanged, Ending, NoticeRaised, PlanUpdated, RequestOpened, TurnEnded
from signoff.core.requests import Allow
from signoff.core.tools import Action, ToolStatus
from tests.waiting import until

OPTIONS = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_once", "reject_once")]
RUN = {"toolCallId": "1", "kind": "execute", "title": "Run", "rawInput": {"command": "make"}}


def announce(child="c", state="running", reason=None, **more):
    state = {"state": state} | ({"stopReason": reason} if reason else {})
    return {"update": {"sessionUpdate": "subagent_update", "sessionId": child, "state": state} | more}


def within(child, kind, /, **update):
    params = {"sessionId": child, "update": {"sessionUpdate": kind} | update}
    return {"send": {"method": "session/update", "params": params}}


def says(child, words, message_id):
    return within(child, "agent_message_chunk", content={"type": "text", "text": words}, messageId=message_id)


def asks(child, rpc_id="r1"):
    """Without waiting for the answer."""
    params = {"sessionId": child, "toolCall": {"toolCallId": "1"}, "options": OPTIONS}
    return {"send": {"id": rpc_id, "method": "session/request_permission", "params": params}}


EXPLORE = announce(title="Find the bug", description="explore", capabilities={"cancel": {}})


def cancelled(client):
    return [each["sessionId"] for each in client.received("session/cancel")]


def jobs(client):
    return [job.title for event in client.all(BackgroundChanged)[-1:] for job in event.jobs]


async def test_a_subagent_is_a_call_with_its_last_reply_and_its_own_calls_bear_its_name(client):
    await client.turn(
        {"update": {"sessionUpdate": "tool_call", "status": "in_progress"} | RUN},
        EXPLORE,
        says("c", "Looking.", "m1"),
        within("c", "tool_call", **RUN | {"status": "completed", "rawInput": {"command": "ls"}}),
        within("c", "plan", entries=[{"content": "Mine"}]),
        within("c", "subagent_update", sessionId="d", state={"state": "running"}),
        within("d", "tool_call", **RUN | {"status": "completed", "rawInput": {"command": "pwd"}}),
        within("c", "subagent_update", sessionId="d", state={"state": "idle", "stopReason": "refusal"}),
        within("stranger", "tool_call", **RUN),
        says("c", "It is ", "m2"),
        says("c", "in cart.py.", "m2"),
        announce(state="idle", reason="end_turn"),
        {"update": {"sessionUpdate": "tool_call_update", "toolCallId": "1", "status": "completed"}},
    )
    assert [(call.subagent, call.action, call.title, call.status) for call in client.calls] == [
        (None, Action.RUN, "make", ToolStatus.DONE),
        (None, Action.TASK, "Find the bug", ToolStatus.DONE),
        ("explore", Action.RUN, "ls", ToolStatus.DONE),
        ("explore", Action.TASK, "explore › subagent 2", ToolStatus.FAILED),
        ("explore › subagent 2", Action.RUN, "pwd", ToolStatus.DONE),
    ]
    assert (client.calls[1].output, client.said, client.all(PlanUpdated)) == ("It is in cart.py.", "", [])


async def test_its_card_names_its_own_folder_and_outlasts_the_main_agents_reply(client, tmp_path):
    client.send(EXPLORE, announce(cwd=str(tmp_path)), within("c", "tool_call", **RUN), asks("c"), {"say": "Started."})
    request = await client.request()
    assert (request.subagent, request.footprint.commands) == ("explore", ("make",))
    assert request.footprint.directory == str(tmp_path)
    await until(lambda: not client.agent._live._turn.prompted)
    assert not client.all(TurnEnded)
    client.agent.answer(request.id, Allow())
    await until(lambda: client.received() == [{"outcome": {"outcome": "selected", "optionId": "allow_once"}}])
    client.agent.stop()
    assert (await client.ended()).ending is Ending.STOPPED


async def test_stop_cancels_each_subagent_and_refuses_its_requests_even_in_the_next_turn(client):
    late = announce("late", capabilities={"cancel": {}}) | {"deaf": True}
    client.send(EXPLORE, announce("deaf"), within("c", "tool_call", **RUN), asks("c"), {"wait": None}, late)
    await client.request()
    client.agent.stop()
    await client.ended()
    await until(lambda: len(cancelled(client)) == 3)
    assert set(cancelled(client)) == {client.info.session_id, "c", "late"}
    assert ({call.status for call in client.calls}, jobs(client)) == ({ToolStatus.INTERRUPTED}, [])
    await client.turn(asks("deaf", "r2"), {"say": "Next."})
    await until(lambda: client.received() == [{"outcome": {"outcome": "cancelled"}}] * 2)
    assert len(client.all(RequestOpened)) == 1


async def test_a_subagent_that_outlives_its_turn_is_a_job_that_can_be_ended(client):
    await client.turn(EXPLORE, within("c", "tool_call", **RUN, status="in_progress"), {"say": "Started."})
    assert (jobs(client), {call.status for call in client.calls}) == (["Find the bug"], {ToolStatus.RUNNING})
    await client.agent.end_job(client.calls[0].id)
    await until(lambda: cancelled(client) == ["c"])
    ended = within("c", "tool_call_update", toolCallId="1", status="failed")
    await client.turn(ended, announce(state="idle", reason="cancelled"), {"say": "Next."})
    assert (jobs(client), client.calls[0].status) == ([], ToolStatus.INTERRUPTED)


def compaction(compaction_id, status, **more):
    return {"update": {"sessionUpdate": "compaction_update", "compactionId": compaction_id, "status": status} | more}


async def test_each_compaction_is_said_once_with_the_cause_of_a_failure(client):
    await client.turn(
        *(compaction("1", status) for status in ("in_progress", "completed", "completed")),
        compaction("2", "cancelled"),
        compaction("3", "failed", error="Too short"),
        within("c", "compaction_update", compactionId="4", status="completed"),
        {"say": "Done."},
    )
    assert [(notice.text, notice.detail) for notice in client.all(NoticeRaised)] == [
        ("Fake summarised the conversation to make room", ""),
        ("Fake could not summarise the conversation", "Too short"),
    ]


async def test_the_subagents_and_compactions_of_a_restored_history_are_not_shown_again(connect):
    first = await connect()
    await first.turn({"say": "Hello."})
    client = await connect(
        resume=first.info.session_id, ahead=[EXPLORE["update"], compaction("1", "completed")["update"]]
    )
    await client.turn({"say": "Again."})
    assert (client.calls, client.notices) == ([], "")

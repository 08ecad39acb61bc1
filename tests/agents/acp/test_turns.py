import base64

import psutil
import pytest

from signoff.core.events import (
    AgentExited,
    BackgroundChanged,
    CommandsListed,
    Ending,
    PreambleSent,
    TextAdded,
    TurnEnded,
)
from signoff.core.failure import FailureKind, SignoffError
from signoff.core.prompts import Attachment
from signoff.core.tools import ToolStatus
from tests.waiting import until

NOTES = Attachment("my notes.txt", "/p/my notes.txt", "text/plain", "é".encode())
PICTURE = Attachment("a.png", "/p/a.png", "image/png", b"\x89PNG")
RUNNING = {"sessionUpdate": "tool_call", "toolCallId": "c", "kind": "execute", "status": "in_progress"} | {
    "title": "Shell",
    "rawInput": {"command": "sleep 1000"},
}


def prompts(client):
    return ["".join(block["text"] for block in sent["prompt"]) for sent in client.received("session/prompt")]


async def test_the_agent_runs_in_the_sessions_directory_and_streams_parts_that_are_never_reused(client, connect):
    assert psutil.Process(client.info.pid).cwd() == client.received("session/new")[0]["cwd"] == str(client.project)
    await client.turn({"think": "Hm"}, {"say": "Hello", "chunk": 3}, {"run": "true", "ask": False}, {"say": "More"})
    await client.turn({"say": "Again"})
    other = await connect()
    await other.turn({"say": "Other"})
    parts = {}
    for event in client.all(TextAdded) + other.all(TextAdded):
        parts[event.part_id] = parts.get(event.part_id, "~" * event.reasoning) + event.text
    assert list(parts.values()) == ["~Hm", "Hello", "More", "Again", "Other"]


async def test_no_event_is_emitted_from_inside_a_call_and_a_prompt_stopped_at_once_is_never_sent(client):
    before = list(client.events)
    client.send({"say": "Hello"})
    client.agent.stop()
    assert client.events == before
    assert (await client.ended()).ending is Ending.STOPPED
    await client.turn(text="next")
    assert (prompts(client), client.received("session/cancel")) == (["next"], [])


@pytest.mark.parametrize("last", [{"end": "end_turn"}, {"error": {"code": -32603, "message": "Aborted"}}])
async def test_after_stop_neither_the_agents_statuses_nor_its_ending_are_believed(client, last):
    completed = {"sessionUpdate": "tool_call_update", "toolCallId": "c", "status": "completed"}
    client.send({"update": RUNNING}, {"wait": None}, {"update": completed, "deaf": True}, last | {"deaf": True})
    await until(lambda: client.calls)
    client.agent.stop()
    assert (await client.ended()).ending is Ending.STOPPED
    assert (client.calls[0].status, client.all(BackgroundChanged)) == (ToolStatus.INTERRUPTED, [])


async def test_a_command_that_outlives_its_turn_is_a_background_job_until_it_ends(client):
    await client.turn({"update": RUNNING}, {"say": "Started."})
    [job] = client.all(BackgroundChanged)[-1].jobs
    assert (job.title, client.calls[0].status) == ("sleep 1000", ToolStatus.RUNNING)
    await client.turn(text="one turn later")
    await client.turn({"update": {"sessionUpdate": "tool_call_update", "toolCallId": "c", "status": "completed"}})
    assert (client.all(BackgroundChanged)[-1].jobs, client.calls[0].status) == ((), ToolStatus.DONE)


async def test_a_job_whose_process_cannot_be_found_leaves_the_list_and_that_is_said(client):
    await client.turn({"update": RUNNING})
    with pytest.raises(SignoffError, match="no longer listed"):
        await client.agent.end_job(client.calls[0].id)
    assert (await client.next(BackgroundChanged, 2)).jobs == ()


async def test_a_command_that_codex_ended_at_stop_without_saying_so_does_not_stay_listed(connect):
    client = await connect(name="codex")
    client.send({"update": RUNNING}, {"wait": None})
    await until(lambda: client.calls)
    client.agent.stop()
    assert ((await client.next(BackgroundChanged, 2)).jobs, client.calls[0].status) == ((), ToolStatus.INTERRUPTED)


@pytest.mark.parametrize(("reason", "notice"), [("max_tokens", "cut off"), ("new_reason", "new_reason")])
async def test_an_unusual_ending_is_explained(client, reason, notice):
    assert (await client.turn({"end": reason})).ending is Ending.DONE
    assert notice in client.notices


async def test_attachments_go_in_the_richest_form_that_the_agent_takes(connect):
    rich, plain = await connect(), await connect(plain=True)
    for client in (rich, plain):
        await client.turn(text="See", attachments=(NOTES, PICTURE))
    embedded, inline = (sent["prompt"][1:] for sent in rich.received("session/prompt"))
    assert embedded[0]["resource"] == {"uri": "file:///p/my%20notes.txt", "mimeType": "text/plain", "text": "é"}
    assert base64.b64decode(embedded[1]["data"]) == PICTURE.data
    assert (inline[0]["text"][-1], inline[1]["type"]) == ("é", "resource_link")
    assert (rich.info.takes_images, plain.info.takes_images) == (True, False)


async def test_a_message_never_overtakes_a_long_one(client):
    long = Attachment("a", "/a", "text/plain", "я\n".encode() * 1_000_000)
    client.send(text="See", attachments=(long,))
    await client.next(PreambleSent)
    client.agent.stop()
    await until(lambda: client.received("session/cancel"))
    assert client.received("session/prompt")[0]["prompt"][1]["resource"]["text"].encode() == long.data


async def test_a_preamble_goes_ahead_of_the_text_but_never_ahead_of_a_slash_command(client):
    assert [command.name for command in (await client.next(CommandsListed)).commands] == ["compact", "review"]
    await client.turn(text="/review now", preamble="Undone.")
    await client.turn(text="/usr is full", preamble="Undone.")
    assert prompts(client) == ["/review now", "Undone.\n\n/usr is full"]
    assert client.all(PreambleSent) == [PreambleSent("t2")]


async def test_compacting_uses_the_agents_command_or_says_that_it_has_none(client):
    client.agent.compact("c1")
    assert await client.next(TurnEnded) == TurnEnded("c1", Ending.DONE)
    assert prompts(client) == ["/compact"]
    await client.turn({"update": {"sessionUpdate": "available_commands_update", "availableCommands": []}})
    client.agent.compact("c2")
    assert "no command to compact" in (await client.next(TurnEnded, 3)).failure.what


@pytest.mark.parametrize("restore", ["load", "resume"])
async def test_a_restored_session_does_not_emit_its_history_again(client, connect, restore):
    await client.turn(text="first")
    again = await connect(resume=client.info.session_id, restore=restore)
    await again.turn(text="second")
    assert (again.said, again.info.session_id) == ("You said: second", client.info.session_id)
    assert len(again.received(f"session/{restore}")) == 1


@pytest.mark.parametrize("traits", [{}, {"restore": None}])
async def test_a_session_that_cannot_be_restored_is_gone(connect, traits):
    with pytest.raises(SignoffError) as caught:
        await connect(resume="unknown", **traits)
    assert caught.value.failure.kind is FailureKind.SESSION_GONE


@pytest.mark.parametrize("forgetful", [False, True])
async def test_a_retry_says_continue_only_if_the_restored_history_has_the_prompt(connect, forgetful):
    steps = ({"exit": 1, "times": 1}, {"say": "Finished."})
    first = await connect(forgetful=forgetful)
    await first.turn(text="an earlier prompt")
    first.send(*steps)
    await first.next(AgentExited)
    second = await connect(resume=first.info.session_id)
    await second.turn(*steps, retry=True)
    _, lost, retried = prompts(second)
    assert (retried, second.said) == (lost if forgetful else "continue", "Finished.")
    assert ("continue" in second.notices) != forgetful


@pytest.mark.parametrize("deaf", [False, True])
async def test_closing_cancels_the_turn_ends_the_process_and_emits_nothing_more(client, deaf):
    client.send({"write": "a.txt"}, {"wait": None, "deaf": deaf})
    await client.request()
    before = list(client.events)
    await client.agent.close(1)
    assert (len(client.received("session/cancel")), client.received()) == (1, [{"outcome": {"outcome": "cancelled"}}])
    assert (psutil.pid_exists(client.info.pid), client.events) == (False, before)

"""What agents say in the model's chat, and turns that fail though the agent calls them done."""

import json
import time

import pytest

from signoff.core.events import Ending, Level, NoticeRaised, RetryScheduled, TextAdded
from signoff.core.failure import FailureKind
from tests.agents.acp.replaying import Replay
from tests.waiting import until

RETRY = "\n\nPlease retry if you think this is a transient or recoverable error."


@pytest.mark.parametrize(
    ("name", "chunk"),
    [
        ("Copilot", "Error: 400 Not in your region"),
        ("goose", f"Ran into this error: 400 Not in your region{RETRY}"),
        ("unheard-of", "API Error: 400 Not in your region"),
    ],
)
async def test_an_error_that_ends_the_chat_fails_the_turn_and_is_shown_once(connect, name, chunk):
    client = await connect(name=name)
    ended = await client.turn({"say": "Looking."}, {"say": chunk})
    assert (ended.ending, ended.failure.kind) == (Ending.FAILED, FailureKind.PROVIDER)
    assert (ended.failure.why, client.said) == ("400 Not in your region", "Looking.")
    assert ended.failure.what == "The model's provider refused the request"
    assert (await client.turn({"say": "Fine."})).ending is Ending.DONE


@pytest.mark.parametrize(
    "chunk",
    [
        "The model returned an empty response. Please resend your message to continue.",
        "Network error: Could not connect to model.test:443\n\nPlease resend your message to try again.",
    ],
)
async def test_a_failure_that_names_no_refusal_is_not_headed_as_one(connect, chunk):
    ended = await (await connect(name="goose")).turn({"say": chunk})
    assert (ended.ending, ended.failure.what) == (Ending.FAILED, "The call to the model failed")


@pytest.mark.parametrize("name", ["Copilot", "unheard-of"])
@pytest.mark.parametrize(
    "steps",
    [[{"say": "Error: 404 is what it prints.", "chunk": 7}], [{"say": "Error: 404 is"}, {"say": " what it prints."}]],
)
async def test_a_model_that_talks_of_an_error_has_not_failed(connect, name, steps):
    client = await connect(name=name)
    assert ((await client.turn(*steps)).ending, client.said) == (Ending.DONE, "Error: 404 is what it prints.")


async def test_copilots_notices_are_kept_apart_from_the_reply(connect):
    client = await connect(name="Copilot")
    chunks = ("One.", "Info: /shop/a.txt", "Info: It failed. Retrying...", "Warning: Low on requests", "Two.")
    assert (await client.turn(*({"say": chunk} for chunk in chunks))).ending is Ending.DONE
    one, two = client.all(TextAdded)
    assert (one.text, two.text, one.part_id != two.part_id) == ("One.", "Two.", True)
    assert client.all(NoticeRaised) == [NoticeRaised(Level.WARNING, "Low on requests")]
    assert [retry.cause for retry in client.all(RetryScheduled)] == ["It failed."]


@pytest.mark.parametrize(
    "chunks", [("Mind this.\n", "Warning: it deletes", " files."), ("It logs `", "Info: /a", "`.")]
)
def test_a_reply_that_goes_on_in_the_words_of_a_notice_stays_whole(chunks):
    sent = [{"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": chunk}} for chunk in chunks]
    assert Replay(sent, "copilot").said == "".join(chunks)


async def test_a_turn_with_nothing_in_it_has_failed_unless_it_was_a_slash_command(client):
    ended = await client.turn({"end": "end_turn"})
    assert (ended.ending, ended.failure.what) == (Ending.FAILED, "The agent ended the turn without a reply")
    assert (await client.turn(text='/review SCRIPT:[{"end": "end_turn"}]')).ending is Ending.DONE


async def test_a_turn_that_the_agent_cancels_is_not_blamed_on_the_provider(client):
    ended = await client.turn({"error": {"code": -32800, "message": "Request cancelled"}})
    assert (ended.ending, ended.failure, client.notices.strip()) == (
        Ending.STOPPED,
        None,
        "The agent cancelled the turn",
    )


async def test_a_loop_that_the_agent_breaks_is_not_blamed_on_the_provider(client):
    error = {"code": -32603, "message": "Loop protection stopped this turn.", "data": {"errorKind": "loop_detected"}}
    failure = (await client.turn({"error": error})).failure
    assert (failure.what.endswith("ended the turn"), failure.why) == (True, error["message"])


async def test_kimis_reason_is_that_which_it_records_for_this_turn(connect):
    client = await connect(name="Kimi Code CLI")
    record = client.root / f"home/.kimi-code/sessions/shop/{client.info.session_id}/agents/main/wire.jsonl"
    record.parent.mkdir(parents=True)

    def line(why, when):
        end = {"type": "turn.ended", "reason": "failed", "error": {"message": why}, "time": when * 1000}
        return json.dumps(end, separators=(",", ":")) + "\n"

    record.write_text(line("An earlier turn's", time.time() - 60))
    client.send({"say": "Half of"})
    await until(lambda: client.said)
    record.write_text(record.read_text() + line("400 Over the budget", time.time()))
    assert (await client.ended()).failure.why == "400 Over the budget"


@pytest.mark.parametrize(("status", "kind"), [(400, FailureKind.PROVIDER), (401, FailureKind.LOGIN)])
async def test_the_exception_of_an_agent_in_python_is_shown_in_the_providers_words(client, status, kind):
    details = f"Error code: {status} - " + "{'error': {'message': 'Not for you', 'param': None}}"
    ended = await client.turn({"error": {"code": -32603, "message": "Internal error", "data": {"details": details}}})
    assert (ended.failure.kind, ended.failure.why) == (kind, f"{status} Not for you")

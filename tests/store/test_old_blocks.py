"""Old calls and replies live only in the store, and nobody can tell."""

import asyncio
import gc
import shutil
import tempfile
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.handover import handover
from signoff.core.outlines import KEPT_CHARACTERS, size_of, stand_in_for
from signoff.core.requests import Decision, Outcome, PermissionRequest
from signoff.core.text import head_and_tail
from signoff.core.tools import Action, FileChange, Footprint, ToolCall, ToolStatus
from signoff.core.transcript import AgentText, Notice, Stored, ToolUse, Transcript, UserMessage
from signoff.core.transcript_writer import TranscriptWriter
from signoff.core.value import replace
from signoff.store import blocks
from signoff.store.backlog import Backlog
from signoff.store.database import Database
from signoff.store.store import Store
from tests.store.old_blocks import keep_few, read_whole, stand_ins
from tests.store.samples import begin, command, sql

TEXTS = st.text("ab \n合\ud800\0", max_size=30) | st.integers(1, 3).map(lambda times: "a line\n" * 500 * times)
FOOTPRINTS = st.one_of(
    st.builds(Footprint, reads=st.tuples(TEXTS)),
    st.builds(Footprint, commands=st.tuples(TEXTS)),
    st.builds(Footprint, changes=st.tuples(st.builds(FileChange, TEXTS, new_text=TEXTS))),
)
CALLS = st.builds(
    ToolCall,
    *(TEXTS, st.sampled_from(Action), TEXTS, st.sampled_from(ToolStatus), TEXTS, TEXTS, st.sampled_from([None, 1])),
    footprint=FOOTPRINTS,
    subagent=st.sampled_from([None, "explore"]),
)
BLOCKS = st.one_of(
    st.builds(ToolUse, CALLS, decision=st.sampled_from([None, Decision(Outcome.DENIED, "you", "no")])),
    st.tuples(TEXTS, st.booleans()),
    st.builds(UserMessage, TEXTS),
)
STEPS = st.lists(st.tuples(st.none() | st.integers(0, 50), BLOCKS, st.sampled_from(["", "save", "fail"])), min_size=8)


def full_disk(backlog, db):
    raise SignoffError("The disk is full")


async def compare_with_memory(data, steps, patch):
    store, plain = Store(data), Transcript()
    tracked = begin(store, "s")
    for place, given_block, then in steps:
        for transcript in (plain, tracked):
            block = AgentText(*given_block) if isinstance(given_block, tuple) else given_block
            if place is None or place >= len(transcript.blocks):
                transcript.add(block)
            else:
                transcript.replace(place, block)
        if then == "save":
            await store.flush()
        elif then == "fail":
            with patch.context() as broken, pytest.raises(SignoffError):
                broken.setattr(Backlog, "apply", full_disk)
                try:
                    await store.flush()
                finally:
                    assert await read_whole(tracked) == plain.blocks
    await store.flush()
    resumed = Transcript((await store.load("s")).blocks, tracked.source)
    for transcript in (tracked, resumed):
        assert await read_whole(transcript) == plain.blocks
        assert await handover(transcript, budget=3000) == await handover(plain, budget=3000)
        for block, whole in zip(transcript.blocks, plain.blocks, strict=True):
            assert block == (stand_in_for(whole) if isinstance(block, Stored) else whole)
    await store.close()
    return stand_ins(tracked)


def test_what_is_read_back_is_what_a_transcript_in_memory_holds(monkeypatch):
    keep_few(monkeypatch, 1)
    released = []

    @given(STEPS)
    @settings(max_examples=15)
    def check(steps):
        with tempfile.TemporaryDirectory() as folder:
            released.append(asyncio.run(compare_with_memory(Path(folder), steps, monkeypatch)))

    check()
    assert any(released)


def finished(number, output="ok\n" * 300):
    return ToolCall(f"call {number}", Action.RUN, f"make {number}", ToolStatus.DONE, output=f"{output}{number}")


async def test_ten_times_the_calls_cost_only_a_few_bytes_for_each(store):
    transcript = begin(store, "s")
    writer = TranscriptWriter(transcript)

    async def add(numbers):
        for number in numbers:
            call = finished(number, "ok\n")
            request = PermissionRequest(f"r{number}", call.action, "", call.id, footprint=Footprint((call.title,)))
            writer.settle_request(request, Decision(Outcome.ALLOWED, "you"))
            writer.update_tool(call)
        await store.flush()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    with pytest.MonkeyPatch.context() as patch:
        keep_few(patch, 20)
        patch.setattr("signoff.core.transcript_writer.REMEMBERED", 20)
        tracemalloc.start()
        try:
            sizes = [await add(range(first, first + 100)) for first in range(0, 1000, 100)]
        finally:
            tracemalloc.stop()
    assert stand_ins(transcript) == 980
    assert sizes[-1] - sizes[1] < 800 * 100


async def test_large_outputs_leave_memory_sooner_but_the_last_reply_never_does(store):
    reply = AgentText("It is " + "long " * KEPT_CHARACTERS)
    transcript = begin(store, "s", reply, *(ToolUse(finished(number, "x" * 400_000)) for number in range(5)))
    await store.flush()
    for held in (transcript.blocks, (await store.load("s")).blocks):
        assert held[0] == reply
        assert 0 < sum(map(size_of, held[1:])) < 1.5 * KEPT_CHARACTERS


async def test_a_late_word_on_an_old_call_changes_its_line_and_adds_none(store, monkeypatch):
    keep_few(monkeypatch)
    monkeypatch.setattr("signoff.core.transcript_writer.REMEMBERED", 5)
    transcript = begin(store, "s")
    writer, job, allowed = TranscriptWriter(transcript), finished("job"), Decision(Outcome.ALLOWED, "you")
    writer.settle_request(PermissionRequest("r", job.action, job.title, job.id), allowed)
    writer.update_tool(job)
    writer.note_jobs({job.id})
    for number in range(30):
        writer.update_tool(finished(number))
        await store.flush()
    assert isinstance(transcript.blocks[0], Stored)
    assert not writer.update_tool(ended := replace(job, output="the server has stopped", exit_code=1))
    await store.flush()
    assert (len(transcript.blocks), (await read_whole(transcript))[0]) == (31, ToolUse(ended, decision=allowed))


async def test_old_blocks_outlast_the_deletion_of_the_store(store, data, monkeypatch):
    keep_few(monkeypatch)
    calls = [ToolUse(finished(number)) for number in range(10)]
    transcript = begin(store, "s", *calls)
    await store.flush()
    shutil.rmtree(data)
    assert await read_whole(transcript) == calls
    await store.flush()
    assert (stand_ins(transcript), await read_whole(transcript)) == (8, calls)


async def test_a_block_that_cannot_be_read_says_so_in_its_place_and_is_reported_once(store, data, monkeypatch):
    keep_few(monkeypatch)
    transcript, failures = begin(store, "s", *(ToolUse(finished(number)) for number in range(4))), []
    store.on_failure = failures.append
    await store.flush()
    sql(data, "UPDATE pieces SET fields = '{' WHERE text = 'make 0'")
    for _ in range(2):
        unread, *others = await read_whole(transcript)
        assert isinstance(unread, Notice) and unread.level is Level.ERROR and "damaged" in unread.detail
        assert others == [ToolUse(finished(number)) for number in range(1, 4)]
    assert len(failures) == 1


async def test_a_session_that_was_stored_without_stand_ins_gets_them_as_it_is_loaded(store, data, monkeypatch):
    keep_few(monkeypatch)
    transcript = begin(store, "s", UserMessage("go"), *(ToolUse(finished(number)) for number in range(9)))
    await store.flush()
    sql(data, "DELETE FROM outlines")
    assert (await store.load("s")).blocks == transcript.blocks and stand_ins(transcript) == 7


def growing_output(transcript, number, text):
    transcript.replace(0, command(head_and_tail(text, 40_000)))


def growing_arguments(transcript, number, text):
    transcript.replace(0, ToolUse(ToolCall("t", Action.OTHER, "draft", detail=text)))


def growing_reply(transcript, number, text):
    transcript.append_text(0, text[len(transcript.blocks[0].text) :])


@pytest.mark.parametrize("grow", [growing_output, growing_arguments, growing_reply])
async def test_what_grows_piece_by_piece_is_written_in_proportion(store, monkeypatch, grow):
    written, run = [], Database.run

    def counting(db, statement, *parameters):
        if statement.startswith("INSERT"):
            written.extend(len(each) for each in parameters if isinstance(each, str))
        return run(db, statement, *parameters)

    monkeypatch.setattr(Database, "run", counting)
    transcript, text = begin(store, "s", AgentText()), ""
    for number in range(2000):
        grow(transcript, number, text := text + f"line {number} {'-' * 200}\n")
        if number % 10 == 0:
            await store.recall("anything")  # it saves first, as the timer would
    await store.flush()
    assert (await store.load("s")).blocks == transcript.blocks
    assert sum(written) < 10 * len(text) + 200 * blocks.PIECE_SIZE

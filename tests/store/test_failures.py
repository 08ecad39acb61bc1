import asyncio
import random
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from signoff.core.failure import SignoffError
from signoff.core.transcript import AgentText
from signoff.core.value import replace
from signoff.store import database, schema
from signoff.store import store as store_module
from signoff.store.database import FILE_NAME
from signoff.store.store import Store
from tests.store.samples import DECISION, assert_filled, begin, fill, sql
from tests.waiting import until

WRITER = """
import asyncio, itertools, pathlib, sys
from signoff.core.transcript import Transcript, UserMessage
from signoff.store.records import DecisionRecord, SessionRecord
from signoff.store.store import Store

async def main(data, name):
    store, transcript = Store(pathlib.Path(data)), Transcript()
    print(flush=True)
    sys.stdin.readline()
    await store.open()
    store.claim(name)
    store.save_session(SessionRecord(name, "/shop", "agent"))
    store.track(name, transcript)
    for number in itertools.count():
        transcript.add(UserMessage(f"prompt {number}"))
        await store.record(DecisionRecord(0.0, name, str(number), "/shop", "agent", "run", "ls", "allowed", "you"))
        print(number, flush=True)
        await asyncio.sleep(0.002)

asyncio.run(main(*sys.argv[1:]))
"""


async def test_processes_that_start_together_share_the_store_and_a_kill_loses_nothing_committed(data):
    pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
    writers = {
        name: await asyncio.create_subprocess_exec(sys.executable, "-c", WRITER, data, name, **pipes) for name in "abcd"
    }
    store, rng, confirmed = Store(data), random.Random(1), {}
    try:
        for writer in writers.values():
            await writer.stdout.readline()
        for writer in writers.values():
            writer.stdin.write(b"\n")
        for name, writer in writers.items():
            confirmed[name] = [int(await writer.stdout.readline()) for _ in range(rng.randint(5, 40))]
        with pytest.raises(SignoffError, match=rf"(?s)open in another signoff.*process {writers['a'].pid} "):
            store.claim("a")
        with pytest.raises(SignoffError, match="open in another signoff"):
            await store.delete("a")
    finally:
        for name, writer in writers.items():
            writer.kill()
            confirmed[name] = confirmed.get(name, []) + [int(line) for line in (await writer.communicate())[0].split()]
    for name, numbers in confirmed.items():
        store.claim(name).release()
        texts = [block.text for block in (await store.load(name)).blocks]
        assert texts[: len(numbers)] == [f"prompt {number}" for number in numbers]
        assert [int(decision.request_id) for decision in await store.decisions(name)][: len(numbers)] == numbers
    await store.close()


async def test_simultaneous_first_opens_do_not_race(tmp_path):
    for attempt in range(10):
        stores = [Store(tmp_path / str(attempt)) for _ in range(6)]
        await asyncio.gather(*(store.record(replace(DECISION, request_id=str(id(store)))) for store in stores))
        assert len(await stores[0].decisions()) == 6
        await asyncio.gather(*(store.close() for store in stores))


async def test_a_session_live_here_cannot_be_claimed_twice_but_can_be_deleted(store):
    begin(store, "s")
    lock = store.claim("s")
    with pytest.raises(SignoffError, match="another tab"):
        store.claim("s")
    await store.delete("s")
    lock.release()
    assert await store.sessions() == []


async def limit_pages(store, pages):
    """SQLite reports this limit exactly as it reports a full disk. It never falls below the file's size."""
    await store._submit(lambda: store._database.run(f"PRAGMA max_page_count = {pages}"))


async def test_a_full_disk_is_reported_once_and_nothing_is_lost_when_space_returns(store, data, monkeypatch):
    monkeypatch.setattr(store_module, "RETRY_DELAY", 0.01)
    failures = []
    store.on_failure = failures.append
    transcript = begin(store, "s", AgentText("stored " * 2000))
    await store.flush()
    await limit_pages(store, 1)
    for _ in range(3):
        transcript.append_text(0, "waiting " * 20_000)
        store.count_use("rule")
        with pytest.raises(SignoffError, match="disk is full"):
            await store.flush()
    with pytest.raises(SignoffError, match="disk is full"):
        await store.record(replace(DECISION, subject="x" * 100_000))
    assert [hit.record.id for hit in await store.sessions("stored")] == ["s"]
    await limit_pages(store, 1_000_000)
    await until(lambda: sql(data, "SELECT * FROM rule_uses") == [("rule", 3)])
    assert (await store.load("s")).blocks == transcript.blocks
    assert [failure.why for failure in failures] == ["The disk is full."]


async def test_closing_says_when_something_stays_unsaved(store):
    await limit_pages(store, 1)
    store.save_draft("s", "x" * 100_000)
    with pytest.raises(SignoffError, match="disk is full"):
        await store.close()


async def test_a_store_that_another_program_locks_says_so(data, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.01)
    store = Store(data)
    await store.open()
    with closing(sqlite3.connect(data / FILE_NAME)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(SignoffError, match="keeps it locked"):
            await store.record(DECISION)
    await store.record(DECISION)
    await store.close()


def overwrite(data, start):
    content = (data / FILE_NAME).read_bytes()
    (data / FILE_NAME).write_bytes(content[:start] + b"\xa5" * (len(content) - start))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: overwrite(data, 0), "damaged"),
        (lambda data: overwrite(data, 100), "damaged"),
        (lambda data: overwrite(data, 8192), "damaged"),
        (lambda data: (data / FILE_NAME).write_bytes((data / FILE_NAME).read_bytes()[:9000]), "damaged"),
        (lambda data: sql(data, "UPDATE pieces SET fields = '[\"Plan\", 1]' WHERE fields NOT NULL"), "damaged"),
        (lambda data: sql(data, "PRAGMA application_id = 0"), "another program's"),
        (lambda data: sql(data, "PRAGMA user_version = 99"), "newer signoff"),
    ],
)
async def test_a_damaged_or_newer_store_is_named_and_left_as_it_is(store, data, spoil, message):
    await fill(store)
    await store.close()
    spoil(data)
    before = (data / FILE_NAME).read_bytes()
    again = Store(data)
    with pytest.raises(SignoffError, match=message) as refusal:
        await again.open()
        await again.load("s1")
    await again.close()
    assert str(data / FILE_NAME) in refusal.value.failure.what and refusal.value.failure.remedy
    assert (data / FILE_NAME).read_bytes() == before


async def test_a_store_that_a_newer_signoff_migrates_meanwhile_is_not_written_to(store, data):
    sql(data, "PRAGMA user_version = 99")
    with pytest.raises(SignoffError, match="newer signoff"):
        await store.record(DECISION)
    assert sql(data, "SELECT * FROM decisions") == []


async def test_a_data_folder_that_cannot_be_made_is_named(data):
    data.write_text("a file")
    store = Store(data)
    with pytest.raises(SignoffError, match="a folder that you can write to"):
        await store.open()
    await store.close()
    assert data.read_text() == "a file"


@pytest.fixture
async def format_1(data):
    data.mkdir()
    with closing(sqlite3.connect(data / FILE_NAME)) as connection:
        connection.executescript(Path(__file__).with_name("format_1.sql").read_text(encoding="utf-8"))
    store = Store(data)
    yield store
    await store.close()


async def test_a_store_of_format_1_still_opens(format_1):
    await assert_filled(format_1)


async def test_a_migration_happens_whole_or_not_at_all(format_1, data, monkeypatch):
    released, step = schema.MIGRATIONS, "CREATE TABLE later (a)"
    monkeypatch.setattr(schema, "MIGRATIONS", (*released, (step, "NOT SQL")))
    with pytest.raises(SignoffError, match="syntax error"):
        await format_1.open()
    assert sql(data, "PRAGMA user_version") == [(1,)]
    monkeypatch.setattr(schema, "MIGRATIONS", (*released, (step,)))
    await assert_filled(format_1)
    assert (sql(data, "PRAGMA user_version"), sql(data, "SELECT * FROM later")) == ([(len(released) + 1,)], [])

"""The store's file goes away under it, and our own bugs in its worker."""

import asyncio
import json
import random
import shutil
import threading

import pytest

from signoff.core.failure import SignoffError
from signoff.core.transcript import AgentText, UserMessage
from signoff.core.value import replace
from signoff.processes import journal_mode
from signoff.store import approvals, codec, rescue, sessions
from signoff.store.database import FILE_NAME
from signoff.store.records import Grant
from signoff.store.store import Store
from tests.store.samples import DECISION, GRANT, SESSION, begin, fill, sql
from tests.waiting import until


def put_back(backup, data):
    shutil.rmtree(data)
    shutil.copytree(backup, data)


LOSSES = {
    "folder deleted": lambda data, backup: shutil.rmtree(data),
    "folder moved": lambda data, backup: data.rename(data.with_name(f"moved-{len(list(data.parent.iterdir()))}")),
    "folder restored": lambda data, backup: put_back(backup, data),
    "file deleted": lambda data, backup: (data / FILE_NAME).unlink(),
    "file restored": lambda data, backup: shutil.copy(backup / FILE_NAME, data / "new").replace(data / FILE_NAME),
}


@pytest.mark.parametrize("is_local", [True, False])
@pytest.mark.parametrize("loss", LOSSES)
async def test_open_sessions_are_stored_again_whenever_the_file_goes(data, tmp_path, monkeypatch, loss, is_local):
    monkeypatch.setattr(journal_mode, "is_local", lambda folder: is_local)
    earlier = Store(backup := tmp_path / "backup")
    begin(earlier, "a", UserMessage("outdated"))
    await earlier.close()
    chance, stores, told = random.Random(loss), {"a": Store(data), "b": Store(data)}, []
    claims = [store.claim(name) for name, store in stores.items()]
    transcripts = {name: begin(store, name, AgentText()) for name, store in stores.items()}
    for name, store in stores.items():
        store.on_failure = told.append
        store.add_history(f"typed in {name}", name)
        await store.add_grant(Grant("run(ls)", "/shop", name, 0))
    for step in range(12):
        for name, store in stores.items():
            transcripts[name].append_text(0, f"word{step} " * chance.randrange(1500))
            transcripts[name].add(UserMessage(f"prompt{step}"))
            store.save_draft(name, f"draft {step}")
            await store.record(replace(DECISION, session_id=name, request_id=str(step)))
        if step in (3, 4, 11):  # after the last one, nothing more is written
            LOSSES[loss](data, backup)
    for store in stores.values():
        await store.close()

    after = Store(data)
    await after.check()
    for name, transcript in transcripts.items():
        saved = await after.load(name)
        assert (saved.blocks, saved.draft) == (transcript.blocks, "draft 11")
        assert [each.request_id for each in await after.decisions(name)] == list(map(str, range(12)))
        assert [grant.rule for grant in await after.grants("/shop", name)] == ["run(ls)"]
        with pytest.raises(SignoffError, match="open in another signoff"):
            after.claim(name)
    assert (len(await after.sessions("prompt0")), await after.sessions("outdated")) == (2, [])
    assert sorted(await after.history()) == ["typed in a", "typed in b"]
    await after.close()
    assert sql(data, "PRAGMA journal_mode") == [("wal" if is_local else "delete",)]
    assert ["stored again" in failure.why for failure in told] == [True] * 6
    for claim in claims:
        claim.release()


async def test_a_deleted_file_that_can_no_longer_be_read_is_reported_as_lost(store, data, monkeypatch):
    told = []
    store.on_failure = told.append
    await fill(store)
    shutil.rmtree(data)
    monkeypatch.setattr(rescue, "take", lambda old, session_id: codec.parse("{"))
    await store.record(DECISION)
    assert ["is lost" in failure.why for failure in told] == [True]
    assert sql(data, "SELECT request_id FROM decisions") == [("r1",)]


async def test_a_session_that_another_signoff_claimed_while_its_lock_was_gone_is_reported_once(store, data):
    told = []
    store.on_failure = told.append
    claim = store.claim("s")
    shutil.rmtree(data / "live")
    rival = Store(data).claim("s")
    await store.flush()
    await store.flush()
    assert [failure.what for failure in told] == ["The session s is open in another signoff too"]
    claim.release()
    rival.release()


async def test_deleting_a_session_takes_its_prompts_out_of_the_history(store):
    await fill(store)
    for text in (SESSION.blocks[0].text, SESSION.queue[0].text):  # as an earlier release stored them
        store.add_history(text)
    for text, session_id in (("!cat secret", "s1"), ("again", "s1"), ("again", "s2"), ("/model", "unused")):
        store.add_history(text, session_id)
    await store.delete("s1")
    await store.delete("unused", keep_history=True)
    assert await store.history() == ["an earlier prompt", "again", "/model"]


def variants(value):
    """The value with one part, at any depth, removed or of another type."""
    yield from (None, 1, "?", [], {})
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        without = value.copy()
        del without[key]
        yield without
        for part in variants(value[key]):
            changed = value.copy()
            changed[key] = part
            yield changed


@pytest.mark.parametrize("place", ["pieces.fields", "sessions.record", "unsent.content"])
async def test_a_row_of_any_wrong_shape_is_damage_and_no_crash(store, data, place):
    await fill(store)
    table, column = place.split(".")
    refused = 0
    for row, text in sql(data, f"SELECT rowid, {column} FROM {table} WHERE json_valid({column}) AND {column} NOT NULL"):
        for spoiled in (*map(json.dumps, variants(json.loads(text))), text[:-1], "", b"\xff", text):
            query = f"UPDATE {table} SET {column} = ? WHERE rowid = {row}"
            await store._write(lambda db, query=query, spoiled=spoiled: db.run(query, spoiled))
            try:
                await store.load("s1")
            except SignoffError as error:
                refused += "damaged" in error.failure.why
    assert refused > 10


BUGS = {
    "type": lambda db, *_: len(None),
    "value": lambda db, *_: int("x"),
    "syntax": lambda db, *_: db.run("SELECT no_such_column FROM sessions"),
    "binding": lambda db, *_: db.run("SELECT ?"),
}


@pytest.mark.parametrize("bug", BUGS)
async def test_our_own_bug_in_any_kind_of_job_is_a_crash_and_never_damage(data, monkeypatch, bugs, bug):
    store, told, gate = Store(data), [], threading.Event()
    store.on_failure = told.append
    await fill(store)
    monkeypatch.setattr(codec, "decoder", lambda kind: lambda value: BUGS[bug](store._database))
    for name in ("record", "count_use"):
        monkeypatch.setattr(approvals, name, BUGS[bug])
    monkeypatch.setattr(sessions, "delete", BUGS[bug])
    for awaited in (store.load("s1"), store.record(DECISION), store.delete("s1", keep_history=True)):
        (error,) = await asyncio.gather(awaited, return_exceptions=True)
        assert isinstance(error, Exception) and not isinstance(error, SignoffError)
    assert not bugs

    store._submit(gate.wait)
    abandoned = asyncio.ensure_future(store.record(DECISION))
    await asyncio.sleep(0)
    abandoned.cancel()
    gate.set()
    await until(lambda: len(bugs) == 1)
    store.count_use(GRANT.rule)
    await until(lambda: len(bugs) == 2)
    with pytest.raises(type(error)):
        await store.close()
    assert ({type(each) for each in bugs}, told) == ({type(error)}, [])


async def test_a_write_that_fails_after_its_caller_has_left_is_reported(store, data):
    told = []
    store.on_failure = told.append
    sql(data, "PRAGMA user_version = 99")
    abandoned = asyncio.ensure_future(store.record(DECISION))
    await asyncio.sleep(0)
    abandoned.cancel()
    assert "newer signoff" in (await until(lambda: told))[0].what

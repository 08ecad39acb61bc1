import asyncio
import random
import stat
from pathlib import Path

import pytest

from signoff.core.failure import SignoffError
from signoff.core.tools import ToolStatus
from signoff.core.transcript import AgentText, Transcript, UserMessage
from signoff.core.value import replace
from signoff.store import blocks, preferences
from signoff.store.database import Database
from signoff.store.paths import config_path, data_path
from signoff.store.records import Grant
from signoff.store.store import STREAM_DELAY, WRITE_DELAY, Store
from tests.store.samples import DECISION, GRANT, SESSION, assert_filled, begin, command, fill, sql
from tests.waiting import until


def test_paths_follow_xdg_and_ignore_relative_ones():
    assert config_path({"HOME": "/h", "XDG_CONFIG_HOME": "/c"}) == Path("/c/signoff/config.toml")
    assert config_path({"HOME": "/h", "XDG_CONFIG_HOME": "."}) == Path("/h/.config/signoff/config.toml")
    assert data_path({"HOME": "/h", "XDG_DATA_HOME": ""}) == Path("/h/.local/share/signoff")


async def test_everything_comes_back_after_a_restart(store, data):
    await fill(store)
    await store.close()
    again = Store(data)
    await assert_filled(again)
    await again.close()


async def test_only_the_user_can_read_it(store, data):
    await fill(store)
    store.claim("s1").release()
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in [data, *data.rglob("*")]}
    assert modes == {(True, 0o700), (False, 0o600)}


async def test_writes_reach_the_disk_unasked_and_then_nothing_is_scheduled(store, data):
    begin(store, "s", AgentText("hello"))
    await until(lambda: sql(data, "SELECT 1 FROM pieces WHERE text = 'hello'"))
    await until(lambda: not store._timer and not store._saving)


async def test_a_growing_reply_is_saved_within_half_a_second_and_holds_back_nothing_else(store, data, monkeypatch):
    assert WRITE_DELAY < STREAM_DELAY < 0.5
    transcript = begin(store, "s", AgentText("a"))
    await store.flush()
    transcript.append_text(0, "b")
    await until(lambda: sql(data, "SELECT 1 FROM pieces WHERE text = 'ab'"))

    monkeypatch.setattr("signoff.store.store.STREAM_DELAY", 3600)
    for change in (lambda: store.save_draft("s", "typed"), lambda: transcript.add(UserMessage("sent"))):
        await store.flush()
        transcript.append_text(0, "c")
        change()
        await until(lambda: sql(data, f"SELECT 1 FROM pieces WHERE text = '{transcript.blocks[0].text}'"))


async def test_odd_characters_survive_everywhere(store):
    odd = "a\0b \ud800 \udcff\r\n'\"; DROP TABLE pieces; -- 🎉"
    transcript = begin(
        store, odd, UserMessage(odd, (odd,)), AgentText(odd * 500), command(odd), title=odd, directory=odd
    )
    store.save_draft(odd, odd)
    store.add_history(odd)
    await store.record(replace(DECISION, subject=odd))
    saved = await store.load(odd)
    assert (saved.blocks, saved.draft, saved.record.title) == (transcript.blocks, odd, odd)
    assert (await store.history(), (await store.decisions())[0].subject) == ([odd], odd)
    assert len(await store.sessions(odd, directory=odd)) == 1


async def test_any_run_of_changes_and_flushes_stores_the_transcript_as_it_is(store, data, monkeypatch):
    monkeypatch.setattr(blocks, "PIECE_SIZE", 16)
    rng = random.Random(1)
    transcript = begin(store, "s", AgentText(), command(""))
    for _ in range(600):
        text = "".join(rng.choices(["ab", "cd ", "\n", "你", "x" * 20], k=rng.randrange(8)))
        index = rng.randrange(len(transcript.blocks))
        block = transcript.blocks[index]
        if rng.random() < 0.02:
            transcript.add(rng.choice([AgentText(text), command(text)]))
        elif isinstance(block, AgentText) and rng.random() < 0.8:
            transcript.append_text(index, text)
        elif isinstance(block, AgentText):
            transcript.replace(index, AgentText(block.text[: rng.randrange(200)] + text))
        else:
            kept = block.call.output[rng.choice([0, 0, 0, 9]) :]
            transcript.replace(index, command(kept + text, rng.choice([ToolStatus.RUNNING, ToolStatus.DONE])))
        if rng.random() < 0.4:
            assert (await store.load("s")).blocks == transcript.blocks
    await store.delete("s")
    assert sql(data, "SELECT rowid FROM search WHERE search MATCH 'a* OR c* OR x* OR 你 OR make'") == []


@pytest.mark.parametrize("kind", ["reply", "output"])
async def test_a_growing_text_costs_in_proportion_to_its_length(store, monkeypatch, kind):
    moved, run = [], Database.run

    def counting(db, statement, *parameters):
        rows = run(db, statement, *parameters)
        moved.extend(len(value) for row in [parameters, *rows] for value in row if isinstance(value, str))
        return rows

    monkeypatch.setattr(Database, "run", counting)
    transcript, chunk = begin(store, "s", AgentText() if kind == "reply" else command("")), "some more words\n" * 640
    for number in range(1, 101):
        if kind == "reply":
            transcript.append_text(0, chunk)
        else:
            transcript.replace(0, command(chunk * number))
        await store.flush()
    assert 100 * len(chunk) < sum(moved) < 4 * 100 * len(chunk)


async def test_a_resumed_transcript_saves_its_changes_until_tracking_ends(store):
    await fill(store)
    transcript = Transcript((await store.load("s1")).blocks)
    saved = len(transcript.blocks)
    transcript.add(UserMessage("before tracking"))
    stop = store.track("s1", transcript, saved=saved)
    transcript.append_text(1, " Or not.")
    expected = list(transcript.blocks)
    stop()
    stop()
    transcript.add(UserMessage("after tracking"))
    assert (await store.load("s1")).blocks == expected


async def test_a_session_is_found_by_a_unique_prefix(store):
    for session_id in ("ab", "abc", "abd", "x%y"):
        begin(store, session_id)
    store.save_draft("unrecorded", "text")
    assert [(await store.find(given)).id for given in ("ab", "abc", "x")] == ["ab", "abc", "x%y"]
    for given, message in {"a": "3 sessions start with a", "%": "no session", "": "no session", "un": "no ses"}.items():
        with pytest.raises(SignoffError, match=message):
            await store.find(given)


async def test_a_rename_holds_until_the_session_changes_its_own_title(store):
    store.save_session(SESSION.record)
    await store.rename("s1", "Mine")
    store.save_session(replace(SESSION.record, updated=9.0))
    assert (await store.find("s1")).title == "Mine"
    store.save_session(replace(SESSION.record, title="Newer"))
    assert (await store.find("s1")).title == "Newer"


async def test_deleting_a_session_leaves_only_its_decisions_and_the_projects_grants(store, data):
    await fill(store)
    await store.add_grant(Grant("run(ls)", "/shop", "s1", 0.0))
    store.save_draft("s1", "typed just now")
    await store.delete("s1")
    await store.flush()
    assert [sql(data, f"SELECT * FROM {table}") for table in ("sessions", "pieces", "unsent")] == [[], [], []]
    assert (await store.decisions(), await store.grants("/shop", "s1")) == ([DECISION], [GRANT])


async def test_the_last_word_on_a_request_is_the_one_on_record(store):
    others = [replace(DECISION, request_id="r2"), replace(DECISION, session_id="s2")]
    stopped = replace(DECISION, outcome="withdrawn", by="Stop")
    await asyncio.gather(*map(store.record, [DECISION, stopped, *others]))
    assert await store.decisions() == [stopped, *others]
    assert await store.decisions("s1") == [stopped, others[0]]
    assert await store.decisions(limit=2) == others


async def test_a_cancelled_caller_loses_no_write(store):
    store.save_session(SESSION.record)
    tasks = [asyncio.create_task(call) for call in (store.flush(), store.record(DECISION), store.history())]
    await asyncio.sleep(0)
    for task in tasks:
        task.cancel()
    assert (await store.find("s1"), await store.decisions()) == (SESSION.record, [DECISION])


async def test_a_grant_holds_for_its_session_or_its_project_until_revoked(store):
    mine = Grant("run(ls)", "/shop", "s1", 0.0)
    for grant in (GRANT, GRANT, mine, replace(mine, session_id="s2"), replace(GRANT, directory="/other")):
        await store.add_grant(grant)
    assert await store.grants("/shop", "s1") == [GRANT, mine]
    await store.revoke_grant(GRANT)
    assert (await store.grants("/shop", "s1"), await store.grants("/shop", None)) == ([mine], [])


async def test_every_use_of_a_rule_counts(store):
    for rule in "aab":
        store.count_use(rule)
    assert await store.rule_uses() == {"a": 2, "b": 1}


async def test_history_drops_repeats_and_its_oldest_entries(store, monkeypatch):
    monkeypatch.setattr(preferences, "HISTORY_ENTRIES", 3)
    monkeypatch.setattr(preferences, "HISTORY_CHARACTERS", 10)
    for text in "abcdc":
        store.add_history(text)
    assert await store.history() == ["b", "d", "c"]
    store.add_history("longer than all that is kept")
    assert await store.history() == ["longer than all that is kept"]


async def test_a_closed_store_says_so(store):
    await store.close()
    with pytest.raises(SignoffError, match="closed"):
        await store.record(DECISION)

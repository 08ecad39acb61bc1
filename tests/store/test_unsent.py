"""Drafts and queues come back whole, and what is stored already is not written again."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signoff.core.failure import SignoffError
from signoff.core.prompts import Attachment, Prompt
from signoff.store import unsent
from signoff.store.database import Database
from tests.store.samples import begin, sql

MEGABYTE = 1_000_000
texts = st.builds(str.__mul__, st.text("a\0я\udc80'", max_size=3), st.sampled_from([1, 400, 1001, 100_000]))
files = texts.map(lambda text: Attachment("a", "/a", "image/png", text.encode(errors="surrogateescape")))
prompts = st.builds(Prompt, st.just("id"), texts, st.lists(files, max_size=3).map(tuple))


@pytest.fixture
def written(monkeypatch):
    """The size of each value that SQLite is given."""
    sizes, run = [], Database.run

    def counted(db, query, *values):
        sizes.extend(len(value) for value in values if isinstance(value, str))
        return run(db, query, *values)

    monkeypatch.setattr(Database, "run", counted)
    return sizes


def test_whatever_was_stored_before_the_last_draft_and_queue_come_back(tmp_path):
    db = Database(tmp_path)

    @settings(max_examples=60, derandomize=True, deadline=None)
    @given(st.lists(texts, max_size=4), st.lists(prompts, max_size=3))
    def check(parts, queue):
        db.write(lambda db: (unsent.save_draft(db, "s", parts), unsent.save_queue(db, "s", queue)))
        assert db.read(lambda db: (unsent.draft(db, "s"), unsent.queue(db, "s"))) == ("".join(parts), tuple(queue))
        assert db.read(lambda db: unsent.has_any(db, "s")) == bool("".join(parts) or queue)

    check()
    db.close()


@pytest.mark.parametrize("count", [3, 30])
async def test_each_queued_attachment_is_written_once(store, written, count):
    queue = []
    for number in range(count):
        queue.append(Prompt(str(number), "read", (Attachment("a", "/a", "text/plain", bytes([number]) * MEGABYTE),)))
        store.save_queue("s", queue)
        await store.flush()
    while queue:
        store.save_queue("s", queue := queue[1:])
        await store.flush()
    assert count * MEGABYTE < sum(written) < 1.4 * count * MEGABYTE
    assert max(written) < MEGABYTE / 2


async def test_typing_around_a_paste_does_not_write_it_again(store, written):
    paste = "x" * MEGABYTE
    for typed in range(30):
        store.save_draft("s", "a" * typed, paste, "b" * typed)
        await store.flush()
    assert MEGABYTE < sum(written) < 1.1 * MEGABYTE


async def test_a_paste_whose_rows_are_gone_is_damage(store, data):
    begin(store, "s")
    store.save_draft("s", "x" * 5000)
    await store.flush()
    await store._write(lambda db: db.run("DELETE FROM unsent WHERE kind GLOB 'draft/*/*'"))
    assert len(sql(data, "SELECT kind FROM unsent")) == 2
    with pytest.raises(SignoffError, match="a part of the draft is missing"):
        await store.load("s")

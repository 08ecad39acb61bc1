"""A session is stored from its first prompt on, but one with only a shell can be left running too."""

from collections.abc import Iterable
from datetime import datetime

from signoff.detach.registry import Running
from signoff.store.records import SessionHit, SessionRecord


def with_unstored(hits: list[SessionHit], running: Iterable[Running]) -> list[SessionHit]:
    stored = {hit.record.id for hit in hits}
    return [*(SessionHit(_record_of(each)) for each in running if each.id not in stored), *hits]


def _record_of(running: Running) -> SessionRecord:
    since = datetime.fromisoformat(running.since).timestamp()
    return SessionRecord(
        running.id,
        running.directory,
        running.agent,
        title=running.title,
        mode=running.mode,
        created=since,
        updated=since,
    )

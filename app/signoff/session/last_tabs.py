"""Which sessions `signoff -c` brings back: the tabs that the last signoff had open in a project."""

from pathlib import Path

from signoff.core.value import Value
from signoff.session.opening import latest_session
from signoff.session.services import Services
from signoff.store.records import SessionRecord
from signoff.store.store import Store


class LastTabs(Value):
    ids: tuple[str, ...]
    """In the order of the tabs."""
    in_view: str
    passed_over: str | None = None
    """The latest session, if another signoff has it open. The user may have come for that one."""


async def last_tabs(services: Services, directory: Path) -> LastTabs:
    """With a session that was used later and in no tab, as by `signoff run`. Without any tabs, the latest session."""
    store = services.store
    records = [hit.record for hit in await store.sessions(directory=str(directory))]
    in_tabs = sorted((record for record in records if record.tab.window), key=_last_seen, reverse=True)
    last = await _first_to_reopen(store, in_tabs)
    if last is None:
        latest = await latest_session(services, directory)
        return LastTabs((latest,), latest)
    beside = [record for record in in_tabs if record.tab.window == last.tab.window]
    tabs = [
        record
        for record in sorted(beside, key=lambda each: each.tab.position)
        if record is last or await _can_reopen(store, record)
    ]
    ids = tuple(record.id for record in tabs)
    since = [each for each in records if not each.tab.window and each.updated > max(_last_seen(last), each.tab.at)]
    passed_over = next((each.id for each in records[:1] if each.title and store.is_live(each.id)), None)
    if later := await _first_to_reopen(store, since):
        return LastTabs((*ids, later.id), later.id, passed_over)
    return LastTabs(ids, next((record.id for record in tabs if record.tab.in_view), last.id), passed_over)


def _last_seen(record: SessionRecord) -> float:
    return max(record.updated, record.tab.at)


async def _first_to_reopen(store: Store, records: list[SessionRecord]) -> SessionRecord | None:
    for record in records:
        if await _can_reopen(store, record):
            return record
    return None


async def _can_reopen(store: Store, record: SessionRecord) -> bool:
    return not store.is_live(record.id) and bool(record.title or await store.has_abandoned_text(record.id))

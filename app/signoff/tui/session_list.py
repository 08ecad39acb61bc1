"""The rows of Ctrl+S: the stored sessions, and among them the conversations that agents keep by themselves."""

import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from signoff.core.component import Component, field
from signoff.core.conversations import MOST_LISTED
from signoff.core.text import ago
from signoff.detach.registry import Running
from signoff.session.copy_marks import work_mark
from signoff.session.open_sessions import OpenSessions
from signoff.session.own_conversations import Found, OwnConversations
from signoff.session.unstored import with_unstored
from signoff.store.records import SessionHit
from signoff_widgets.dialogs.picker import Row

_IN_TITLE, _HERE, _ELSEWHERE = _GROUPS = "In the title", "This project", "Other projects"


class SessionList(Component):
    _sessions: OpenSessions
    _project: Path
    _own: OwnConversations
    _running_elsewhere: Callable[[], Mapping[str, Running]]
    entries: dict[str, SessionHit | Found] = field(default_factory=dict)
    """By the keys of their rows."""

    async def search(self, query: str) -> list[Row]:
        blank = {other.id for other in self._sessions.all if other.view.is_unused}
        hits = [hit for hit in await self._sessions.services.store.sessions(query) if hit.record.id not in blank]
        running = self._running_elsewhere()
        hits = hits if query.strip() else with_unstored(hits, running.values())
        dated = [(self._stored_row(hit, running.get(hit.record.id)), hit.record.updated) for hit in hits]
        dated += [(self._own_row(each, query), each.conversation.updated) for each in self._own.matching(query)]
        # With a query, the store's order says how much of it each title has.
        dated.sort(key=lambda pair: (_GROUPS.index(pair[0].group), 0 if query.strip() else -pair[1]))
        return [*self._failures(), *(row for row, _ in dated)]

    @property
    def footer(self) -> str:
        notes = []
        for listing in self._own.listings.values():
            if listing.found is None:
                notes.append(f"Asking {listing.agent_title} for its own conversations…")
            elif listing.is_cut:
                notes.append(f"Only the newest {MOST_LISTED} of {listing.agent_title}'s own are listed.")
            elif listing.is_requested and not (listing.found or listing.failure):
                notes.append(f"{listing.agent_title} has no other conversation in this folder.")
        return " ".join(notes)

    def _failures(self) -> Iterator[Row]:
        for key, listing in self._own.listings.items():
            if failure := listing.failure:
                note = f"{failure.why}\n{failure.remedy}".strip()
                yield Row(f"failed {key}", failure.what, note=note, enabled=False, problem=True)

    def _stored_row(self, hit: SessionHit, running: Running | None) -> Row:
        record, services = hit.record, self._sessions.services
        self.entries[record.id] = hit
        is_here = record.project == str(self._project)
        place = "" if is_here else services.short(record.project)
        spec = services.agents.get(record.agent)
        agent, mark = spec.title if spec else record.agent.partition(":")[0], work_mark(services.data, record)
        state, age = running.summary if running else "", ago(time.time() - record.updated)
        detail = " · ".join(filter(None, (state, mark, place, record.branch, agent, age)))
        group = _IN_TITLE if hit.in_title else _HERE if is_here else _ELSEWHERE
        is_open = self._sessions.find(record.id) is not None
        return Row(record.id, record.shown_title, detail, group, hit.snippet, marked=is_open)

    def _own_row(self, found: Found, query: str) -> Row:
        self.entries[key := f"own {found.conversation.id}"] = found
        updated = found.conversation.updated
        detail = " · ".join(filter(None, (f"{found.agent_title}'s own", ago(time.time() - updated) if updated else "")))
        return Row(key, found.title, detail, _IN_TITLE if query.strip() else _HERE)

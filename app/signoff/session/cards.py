"""The cards of one session, kept true to the disk while they wait."""

import asyncio
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from signoff.core.cards import Card
from signoff.core.requests import PermissionRequest, Request
from signoff.session.state import SessionState

if TYPE_CHECKING:
    from signoff.workspace.inspection import Inspection

_WATCH_INTERVAL = 1.0


@dataclass(slots=True)
class OpenCard:
    card: Card
    inspection: "Inspection | None" = None
    policy_warnings: tuple[str, ...] = ()
    changed_files: tuple[str, ...] = ()
    needs_confirming: bool = False
    """A file changed under the card, so the next allow only acknowledges that."""
    allowing: bool = False
    """An allow is on its way through the checkpoint and the record."""
    written: bool = False
    """We have written a part of it ourselves."""
    note: str = ""
    """Why the last answer did not go through."""


class Cards:
    def __init__(self, state: SessionState) -> None:
        self._state = state
        self._open: dict[str, OpenCard] = {}
        self._watching: asyncio.Task[object] | None = None

    def __len__(self) -> int:
        return len(self._open)

    @property
    def first(self) -> OpenCard | None:
        return next(iter(self._open.values()), None)

    @property
    def all(self) -> list[Card]:
        return [shown.card for shown in self._open.values()]

    def get(self, request_id: str) -> OpenCard | None:
        return self._open.get(request_id)

    async def show(self, request: Request, warnings: tuple[str, ...] = ()) -> None:
        shown = OpenCard(Card(request), policy_warnings=warnings)
        if isinstance(request, PermissionRequest):
            await self._inspect(shown)
        if self._state.turns.is_open(request):
            self._open[request.id] = shown
            self._state.chronicle.note_card(request)
            if shown.card.diffs and not self._watching:
                self._watching = self._state.tasks.spawn(self._watch_files())
            self._state.changed()

    def remove(self, request_id: str) -> None:
        if self._open.pop(request_id, None):
            self._state.changed()

    async def proposal(self, request_id: str, file_index: int) -> str:
        """One file of an edit, whole, as the agent wants it."""
        from signoff.workspace.partial import proposal

        inspection = self._open[request_id].inspection
        assert inspection
        return await asyncio.to_thread(proposal, inspection, file_index)

    async def recheck(self, shown: OpenCard) -> None:
        from signoff.workspace.inspection import changed_since

        if shown.inspection and (changed := await asyncio.to_thread(changed_since, shown.inspection)):
            shown.changed_files = tuple(dict.fromkeys((*shown.changed_files, *changed)))
            shown.needs_confirming = True
            await self._inspect(shown)
            self._state.changed()

    async def _watch_files(self) -> None:
        try:
            while any(shown.card.diffs for shown in self._open.values()):
                await asyncio.sleep(_WATCH_INTERVAL)
                for shown in list(self._open.values()):
                    await self.recheck(shown)
        finally:
            self._watching = None

    async def _inspect(self, shown: OpenCard) -> None:
        from signoff.workspace.inspection import inspect

        request = shown.card.request
        assert isinstance(request, PermissionRequest)
        found = shown.inspection = await asyncio.to_thread(inspect, request, self._state.directory)
        self._state.chronicle.note_diffs(request, found.diffs)
        changed = (f"{path} has changed since the agent proposed this edit" for path in shown.changed_files)
        shown.card = replace(
            shown.card,
            diffs=found.diffs,
            warnings=tuple(dict.fromkeys((*changed, *shown.policy_warnings, *found.warnings))),
            directory=self._state.services.short(request.footprint.directory or self._state.directory),
            divisible=found.divisible and not shown.changed_files,
        )

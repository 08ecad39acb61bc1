"""The cards of one session, kept true to the disk while they wait."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from signoff.core.cards import Card, WaitingCard
from signoff.core.component import Component, field
from signoff.core.failure import SignoffError
from signoff.core.path_map import PathMap
from signoff.core.requests import PermissionRequest, Request, is_network, is_plan
from signoff.core.text import under_home
from signoff.core.transcript_writer import TranscriptWriter
from signoff.core.value import replace
from signoff.processes.tasks import Tasks
from signoff.session.internal.watchers import Watchers

if TYPE_CHECKING:
    from signoff.workspace.inspection import Inspection

_WATCH_INTERVAL = 1.0
_FILES_EACH_INTERVAL = 200
_MOST_LINES_OF_A_ROW = 10_000
_CONFIRM = "The file has changed: allow again to confirm"


@dataclass(slots=True)
class _DiskCheck:
    """What is known of a card's files, beyond what the card shows."""

    by_policy: Card
    """The card before its files are looked at."""
    inspection: "Inspection | None" = None
    changed_files: tuple[str, ...] = ()
    needs_confirming: bool = False
    """A file changed under the card, so the next allow only acknowledges that."""


class Cards(Component):
    _folder: Path
    _sandbox: PathMap
    _home: Path
    _writer: TranscriptWriter
    _watchers: Watchers
    _tasks: Tasks
    _is_open: Callable[[Request], bool]
    waiting: dict[str, WaitingCard] = field(default_factory=dict)
    """By the request's id, the oldest first."""
    _checks: dict[str, _DiskCheck] = field(default_factory=dict)
    _watching: asyncio.Task[object] | None = None

    @property
    def together(self) -> tuple[Card, ...]:
        """Those that a plain allow answers, and that are not being allowed already."""
        cards = (shown.card for shown in self.waiting.values() if not shown.allowing)
        return tuple(
            card
            for card in cards
            if isinstance(card.request, PermissionRequest) and not (is_plan(card.request) or is_network(card.request))
        )

    def put(self, card: Card) -> None:
        """Shows a card that has no files, or a new form of it."""
        self.waiting[card.request.id] = WaitingCard(card)
        self._checks[card.request.id] = _DiskCheck(card)
        self._watchers.changed()

    async def show(self, card: Card) -> None:
        """Adds what the disk says to `card`."""
        card = replace(card, sandbox=self._sandbox)
        request, check = card.request, _DiskCheck(card)
        if isinstance(request, PermissionRequest):
            card = await self._inspect(request, check)
        if self._is_open(request):
            self.waiting[request.id] = WaitingCard(card)
            self._checks[request.id] = check
            self._writer.note_card(request)
            if card.diffs and not self._watching:
                self._watching = self._tasks.spawn(self._watch_files())
            self._watchers.changed()

    def note_risks(self, request: Request, risks: tuple[str, ...]) -> None:
        """They stay on the call's line, also where a rule or the mode allows it with no card."""
        self._writer.note_risks(request, risks)

    async def note_diffs(self, request: PermissionRequest) -> None:
        """For an edit that needs no card. Only the file, as it still is, tells what the edit replaces, and where."""
        from signoff.workspace.inspection import inspect

        if len(request.footprint.changes) == 1 and request.footprint.changes[0].patch is None:
            found = await asyncio.to_thread(inspect, request, self._folder)
            if self._is_open(request):
                self._note_diffs(request, found)

    def _note_diffs(self, request: PermissionRequest, found: "Inspection") -> None:
        if found.changed_lines <= _MOST_LINES_OF_A_ROW:
            self._writer.note_diffs(request, found.diffs)

    def remove(self, request_id: str) -> None:
        if self.waiting.pop(request_id, None):
            del self._checks[request_id]
            self._watchers.changed()

    def mark(self, request: Request, *, allowing: bool, note: str = "") -> None:
        if shown := self._shown(request):
            self.waiting[request.id] = WaitingCard(shown.card, allowing, note)
        self._watchers.changed()

    def offer(self, request: Request, suggestion: tuple[str, ...]) -> None:
        if shown := self._shown(request):
            check = self._checks[request.id]
            check.by_policy = replace(check.by_policy, suggestion=suggestion)
            self.waiting[request.id] = replace(shown, card=replace(shown.card, suggestion=suggestion))
            self._watchers.changed()

    async def confirm(self, request: PermissionRequest, *, in_part: bool) -> str:
        """Looks at the card's files once more, before an allow. Returns why the user must allow again, if they must."""
        check = await self._recheck(request)
        if check and check.changed_files and in_part:
            raise SignoffError("Nothing was written", f"{', '.join(check.changed_files)} changed meanwhile.")
        if check and check.needs_confirming:
            check.needs_confirming = False
            return _CONFIRM
        return ""

    def inspection_of(self, request_id: str) -> "Inspection":
        inspection = self._checks[request_id].inspection
        assert inspection
        return inspection

    async def proposal(self, request_id: str, file_index: int) -> str:
        """One file of an edit, whole, as the agent wants it."""
        from signoff.workspace.partial import proposal

        return await asyncio.to_thread(proposal, self.inspection_of(request_id), file_index)

    def _shown(self, request: Request) -> WaitingCard | None:
        """None if the card has gone, or shows a later form of the request."""
        shown = self.waiting.get(request.id)
        return shown if shown and shown.card.request is request else None

    async def _recheck(self, request: Request) -> _DiskCheck | None:
        from signoff.workspace.inspection import changed_since

        check = self._checks[request.id] if self._shown(request) else None
        if not (check and check.inspection and isinstance(request, PermissionRequest)):
            return None
        if changed := await asyncio.to_thread(changed_since, check.inspection):
            check.changed_files = tuple(dict.fromkeys((*check.changed_files, *changed)))
            check.needs_confirming = True
            card = await self._inspect(request, check)
            if shown := self._shown(request):
                self.waiting[request.id] = replace(shown, card=card)
                self._watchers.changed()
        return check

    async def _watch_files(self) -> None:
        try:
            while files := sum(len(shown.card.diffs) for shown in self.waiting.values()):
                await asyncio.sleep(_WATCH_INTERVAL * max(1, files / _FILES_EACH_INTERVAL))
                for shown in list(self.waiting.values()):
                    await self._recheck(shown.card.request)
        finally:
            self._watching = None

    async def _inspect(self, request: PermissionRequest, check: _DiskCheck) -> Card:
        from signoff.workspace.inspection import inspect

        found = check.inspection = await asyncio.to_thread(inspect, request, self._folder)
        self._note_diffs(request, found)
        changed = (f"{path} has changed since the agent proposed this edit" for path in check.changed_files)
        warnings = tuple(dict.fromkeys((*changed, *check.by_policy.warnings, *found.warnings)))
        directory = under_home(
            self._sandbox.to_project(request.footprint.directory or str(self._folder)), str(self._home)
        )
        divisible = found.divisible and not check.changed_files
        return replace(check.by_policy, diffs=found.diffs, warnings=warnings, directory=directory, divisible=divisible)

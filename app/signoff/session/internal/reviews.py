"""Owns another agent's review of this session while it runs, and its findings afterwards, in the transcript."""

import asyncio
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Protocol

from signoff.core.abandoned import kept
from signoff.core.component import Component
from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.findings import Finding, FindingKey, OpenFinding, Opinion, RunningReview
from signoff.core.transcript import Notice, Transcript, UserMessage, in_memory
from signoff.core.value import replace
from signoff.processes.tasks import Tasks
from signoff.session.internal.stored_session import StoredSession
from signoff.session.internal.watchers import Watchers


class ReviewJob(Protocol):
    """A reviewer is a session itself, so whoever makes one stands above this part."""

    @property
    def reviewer(self) -> str: ...

    @property
    def cost(self) -> float: ...

    async def run(self) -> Notice:
        """Returns how it went, with any findings."""

    def stop(self) -> None: ...

    async def close(self) -> None:
        """Ends the reviewer's process, and deletes its copy."""


class Reviews(Component):
    _folder: Path
    _stored: StoredSession
    _watchers: Watchers
    _tasks: Tasks
    """Its own, since they outlast the session's other tasks."""
    running: RunningReview | None = None
    _job: ReviewJob | None = None
    _is_closed: bool = False

    @property
    def _transcript(self) -> Transcript:
        return self._stored.transcript

    @property
    def has_new_findings(self) -> bool:
        """A review that came after the last prompt still has open ones."""
        for block in reversed(self._transcript.blocks):
            if isinstance(block, Notice) and block.opinion and block.opinion.findings:
                return True
            if isinstance(block, UserMessage) or (isinstance(block, Notice) and block.rewind):
                break
        return False

    def require_none(self) -> None:
        if self.running:
            raise SignoffError(f"{self.running.reviewer} is still reviewing", remedy="Wait for that, or stop it.")
        if self._is_closed:
            raise SignoffError("Nothing was reviewed", "The session is closed.")

    def start(self, job: ReviewJob, notice: Notice) -> None:
        self.require_none()
        index = self._transcript.add(replace(notice, opinion=Opinion(job.reviewer, is_awaited=True)))
        self._job, self.running = job, RunningReview(job.reviewer, time.monotonic())
        self._tasks.spawn(self._run(job, index, notice))
        self._watchers.changed()

    def stop(self) -> None:
        if self._job:
            self._job.stop()

    async def close(self) -> None:
        self._is_closed = True
        self.stop()
        try:
            await self._tasks.finish()
        finally:
            await self._tasks.cancel()

    def settle(self) -> None:
        """Says so where a killed signoff left a review without its end."""
        for index, block in in_memory(self._transcript.blocks):
            if isinstance(block, Notice) and block.opinion and block.opinion.is_awaited:
                what = f"The review by {block.opinion.reviewer} was cut short"
                self._transcript.replace(index, Notice(Level.WARNING, what, remedy="/review starts another."))

    async def findings(self) -> list[OpenFinding]:
        """Those that were neither sent, dismissed nor abandoned by a rewind."""
        blocks = ((index, block) for index, block in kept(self._transcript.blocks) if isinstance(block, Notice))
        reviews = [(index, block.opinion) for index, block in blocks if block.opinion and not block.opinion.is_awaited]
        opinions = [(index, opinion) for index, opinion in reviews if opinion.findings]
        if not opinions:
            return []
        from signoff.workspace.reviewed_files import as_they_stand

        found = await asyncio.to_thread(as_they_stand, self._folder, opinions)
        return [replace(each, is_earlier=each.key[0] != reviews[-1][0]) for each in found]

    def pick(self, keys: Iterable[FindingKey], is_picked: bool) -> None:
        self._change(keys, lambda finding: replace(finding, is_picked=is_picked))

    def reword(self, key: FindingKey, text: str) -> None:
        self._change([key], lambda finding: replace(finding, text=text))

    def dismiss(self, keys: Iterable[FindingKey]) -> None:
        self._change(keys, lambda finding: replace(finding, is_closed=True))

    def _change(self, keys: Iterable[FindingKey], change: Callable[[Finding], Finding]) -> None:
        chosen = set(keys)
        for index in {index for index, _ in chosen}:
            notice = self._transcript.blocks[index]
            assert isinstance(notice, Notice) and notice.opinion
            findings = tuple(
                change(each) if (index, number) in chosen else each
                for number, each in enumerate(notice.opinion.findings)
            )
            opinion = replace(notice.opinion, findings=findings)
            if all(each.is_closed for each in findings):
                notice, opinion = replace(notice, remedy=""), Opinion(opinion.reviewer)
            self._transcript.replace(index, replace(notice, opinion=opinion))

    async def _run(self, job: ReviewJob, index: int, start: Notice) -> None:
        try:
            outcome = await job.run()
            self._transcript.replace(index, start)
            self._transcript.add(outcome)
            self._stored.set_usage(self._stored.record.usage.with_review(job.cost))
        finally:
            self._job = self.running = None
            self._watchers.changed()
            await job.close()

"""In a copy, runs the check after a turn that changed files. An attempt of a race is checked in any case."""

from signoff.core.checks import Purpose
from signoff.core.component import SET_LATER, Component
from signoff.core.events import Ending
from signoff.core.modes import Mode
from signoff.core.transcript import TurnSummary
from signoff.session.internal.check_command import CheckCommand
from signoff.session.internal.checked_files import CheckedFiles
from signoff.session.internal.checks import Checks
from signoff.session.internal.command_runs import FOR_A_PROMPT, CommandRuns, Job
from signoff.session.internal.queue import PromptQueue
from signoff.session.internal.stored_session import StoredSession
from signoff.session.internal.turn_records import TurnRecords
from signoff.session.internal.turn_runner import TurnRunner
from signoff.session.internal.watchers import Watchers


class AutomaticCheck(Component):
    _command: CheckCommand
    _checks: Checks
    _files: CheckedFiles
    _runs: CommandRuns
    _runner: TurnRunner
    _records: TurnRecords
    _queue: PromptQueue
    _stored: StoredSession
    _watchers: Watchers
    _checked_to: int = SET_LATER
    """The turns from this block on are still owed a check, as after a stop or with more prompts in the queue."""
    _checked_tree: str | None = None

    def __post_init__(self) -> None:
        self._checked_to = len(self._stored.transcript.blocks)

    def after_turn(self) -> None:
        runner = self._runner
        if self._stored.mode is Mode.PLAN:  # the user has allowed nothing that the turn may have written to run
            self._checked_to = len(self._stored.transcript.blocks)
        elif runner.last_ending is Ending.DONE and not (runner.turn or self._queue.next or self._runs.jobs):
            self._runs.start(Job(Purpose.CHECK, gives_way=True), self._check)

    async def _check(self, job: Job) -> None:
        async with job.stoppable():
            await self._watchers.until(lambda: not self._records.counting)
            command = await self._command.find()
            tree, has_changed = await self._files.changed_above(self._checked_tree) if command else (None, False)
        blocks = self._stored.transcript.blocks
        end = len(blocks)
        has_changed |= any(isinstance(block, TurnSummary) and bool(block.files) for block in blocks[self._checked_to :])
        try:
            if command and (has_changed or self._stored.record.race):
                await self._checks.run_here(job, command, reuse=True)
        finally:
            if job.stopped != FOR_A_PROMPT:
                self._checked_to, self._checked_tree = end, tree

"""Runs the project's `setup` once in a new copy, ahead of its first prompt."""

from functools import partial

from signoff.core.check_results import some_of
from signoff.core.checks import CheckState, Purpose
from signoff.core.component import Component
from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.status import Recovery
from signoff.core.value import replace
from signoff.processes.tasks import Tasks
from signoff.session.internal.checked_files import CheckedFiles
from signoff.session.internal.command_runs import CommandRuns, Job, StoppedError
from signoff.session.internal.notices import Notices
from signoff.session.internal.queue import PromptQueue
from signoff.session.internal.turn_runner import TurnRunner
from signoff.store.config_copies import ProjectCommand

_WAYS_ON = "/setup runs it again. Send a prompt to go on without it."


class Setup(Component):
    _command: ProjectCommand | None
    """None in place."""
    _files: CheckedFiles
    _runs: CommandRuns
    _runner: TurnRunner
    _queue: PromptQueue
    _notices: Notices
    _tasks: Tasks
    _is_unattended: bool
    _has_failed: bool = False
    """It failed or was stopped, and no prompt has gone since."""
    _was_started: bool = False
    _waiting: frozenset[str] = frozenset()
    """The ids of the prompts that waited for it. Its failure holds them, and running it again releases them."""

    def start_if_due(self) -> None:
        if self._command and not self._was_started and self._files.exist:
            self._start(self._command, again=False)

    def run_again(self) -> None:
        if not self._command:
            why = "It runs in a private copy of a project that has `setup` in the config."
            raise SignoffError("There is no setup to run", why)
        if self._runner.turn or self._runs.jobs:
            raise SignoffError("Setup runs only while nothing else does", remedy="Wait for that to end, or stop it.")
        self._start(self._command, again=True)

    def lets_prompt_go(self) -> bool:
        """False while it, or a check, is in the way."""
        self.start_if_due()
        if not self._runs.make_way():
            self._waiting = frozenset(item.prompt.id for item in self._queue.items if not item.held)
            return False
        if self._has_failed and self._is_unattended:
            raise SignoffError("The prompt was not sent, because setup failed")
        if self._has_failed:
            from signoff.workspace.checks import setup_marks

            self._has_failed = False
            self._tasks.spawn(self._files.in_store(setup_marks.go_on_without))
        return True

    def _start(self, command: ProjectCommand, *, again: bool) -> None:
        if self._has_failed:
            self._queue.release(self._waiting)
            self._notices.suggest(None)
        self._was_started, self._has_failed = True, False
        self._runs.start(Job(Purpose.SETUP), partial(self._set_up, command, again))

    async def _set_up(self, command: ProjectCommand, again: bool, job: Job) -> None:
        try:
            async with self._runs.alone(job):
                ending = await self._run(command, again, job)
        except StoppedError:
            self._fail(Level.WARNING, "Setup was stopped", "")
        except SignoffError as error:
            self._fail(Level.ERROR, "Setup could not be run", str(error))
        else:
            if ending:
                self._fail(Level.ERROR, f"Setup failed ({ending})", "")

    async def _run(self, command: ProjectCommand, again: bool, job: Job) -> str | None:
        """Returns how it ended, if it failed."""
        from signoff.workspace.checks import setup_marks

        if not again and await self._files.in_store(setup_marks.is_done):
            return None
        async with job.stoppable():
            await self._files.in_store(setup_marks.begin)
        index, run = await self._runs.run(job, Purpose.SETUP, command.line, await self._files.place(command))
        try:
            changes = await self._files.in_store(partial(setup_marks.end, passed=run.state is CheckState.PASSED))
            if changes:
                changed = f"It changed {some_of([change.path for change in changes])}, which /apply leaves unticked."
                run = replace(run, remark=changed)
        finally:
            self._runs.show(index, run)
        if run.state is CheckState.STOPPED:
            raise StoppedError
        return run.ending if run.state is CheckState.FAILED else None

    def _fail(self, level: Level, what: str, why: str) -> None:
        self._has_failed = True
        self._queue.hold()
        self._notices.notify(level, what + ", so the prompt was not sent" * bool(self._queue.items), why, _WAYS_ON)
        self._notices.suggest(Recovery.SETUP)

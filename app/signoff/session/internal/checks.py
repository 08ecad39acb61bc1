"""Runs the project's check, where the agent works or aside, and says what its results mean for the present files."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from signoff.core.check_results import failure_prompt, some_of, standing, verdict_on
from signoff.core.checks import CheckResult, CheckState, CommandRun, Purpose
from signoff.core.component import Component, field
from signoff.core.failure import SignoffError
from signoff.core.status import Recovery
from signoff.core.transcript import Transcript, UserMessage, in_memory
from signoff.core.value import replace
from signoff.session.internal.check_command import CheckCommand
from signoff.session.internal.checked_files import CheckedFiles
from signoff.session.internal.command_runs import CommandRuns, Job
from signoff.session.internal.notices import Notices
from signoff.session.internal.scheduler import Scheduler
from signoff.session.internal.setup import Setup
from signoff.session.internal.turn_runner import TurnRunner
from signoff.session.internal.watchers import Watchers
from signoff.store.config_copies import ProjectCommand, ProjectSettings

if TYPE_CHECKING:
    from signoff.workspace.checks.trees import Tree


class Checks(Component):
    _command: CheckCommand
    _settings: ProjectSettings
    _files: CheckedFiles
    _runs: CommandRuns
    _setup: Setup
    _scheduler: Scheduler
    _runner: TurnRunner
    _transcript: Transcript
    _notices: Notices
    _watchers: Watchers
    _ended: list[CommandRun] = field(default_factory=list)
    _present: str | None = None
    """The tree at the last look. Empty if it could not be told."""
    _failure: CommandRun | None = None
    _looks: int = 0

    def resume(self) -> None:
        """Takes up the results in a stored transcript."""
        for _, block in in_memory(self._transcript.blocks):
            if isinstance(block, CommandRun) and block.purpose is Purpose.CHECK:
                self._note(block)
            elif isinstance(block, UserMessage):
                self._failure = None
        self._offer()

    @property
    def result(self) -> CheckResult | None:
        """For the files where the agent works, as of the last `look`. None before any check."""
        command = self._command.known
        if not command:
            return None
        if any(job.purpose is Purpose.CHECK and job.began and not job.aside for job in self._runs.jobs):
            return CheckResult(CheckState.RUNNING, command.line)
        return None if self._present is None else standing(self._ended, command.line, self._present)

    @property
    def has_results(self) -> bool:
        return bool(self._ended)

    async def look(self) -> None:
        """Brings `result` up to date with the disk, where anyone may have changed a file."""
        if not self._ended or self._runs.jobs or not (command := await self._command.find()):
            return
        looks = self._looks
        try:
            present = (await self._files.look(command)).id
        except SignoffError:  # nothing is vouched for then, and the next check names the cause
            present = ""
        if looks == self._looks:
            self._see(present)

    def check(self) -> None:
        """In the background. During a turn, it runs when that has ended."""
        self._files.require("The check was not run")
        self._setup.start_if_due()
        for job in self._runs.jobs:
            if job.purpose is Purpose.CHECK and not job.aside:
                job.stop("Stopped for a new run.")
        self._runs.start(Job(Purpose.CHECK), self._check_when_idle)

    async def check_tree(self, tree: str) -> CheckResult:
        """`tree` is in the copy's store. Stop ends the check, and so does cancelling this."""
        if not (command := await self._command.find()):
            return CheckResult(CheckState.NO_COMMAND, tree=tree)
        job = Job(Purpose.CHECK, aside=True)
        task = self._runs.start(job, partial(self._check_aside, command, tree))
        try:
            await asyncio.wait([task])
        finally:
            job.stop()
        return (not task.cancelled() and task.result()) or CheckResult(CheckState.STOPPED, command.line, tree)

    async def send_failure(self) -> None:
        if not self._failure:
            raise SignoffError("No check has failed, so there is nothing to send")
        await self._scheduler.submit(failure_prompt(self._failure), sources=b"")
        self._failure = None
        self._offer()

    async def run_here(self, job: Job, command: ProjectCommand, *, reuse: bool) -> None:
        async with self._runs.alone(job):
            async with job.stoppable():
                before, unknown = await self._look_or_say_why(command)
                place = await self._files.place(command)
            if before and reuse and (known := verdict_on(self._ended, command.line, before.id)):
                self._see(before.id)
                self._note(known)
                self._offer()
                return
            index, run = await self._runs.run(job, Purpose.CHECK, command.line, place)
            try:
                run = await self._bound(run, command, before) if before else replace(run, remark=unknown)
            finally:
                self._end(index, run)

    async def _check_when_idle(self, job: Job) -> None:
        async with job.stoppable():
            await self._watchers.until(lambda: not self._runner.turn)
        if command := await self._command.find():
            await self.run_here(job, command, reuse=False)

    async def _look_or_say_why(self, command: ProjectCommand) -> "tuple[Tree | None, str]":
        try:
            return await self._files.look(command), ""
        except SignoffError as error:
            self._see("")
            return None, f"It cannot be told which files this tested. {error}"

    async def _bound(self, run: CommandRun, command: ProjectCommand, before: "Tree") -> CommandRun:
        """The run with the trees that it vouches for."""
        after, unknown = await self._look_or_say_why(command)
        if not after:
            return replace(run, remark=unknown)
        self._see(after.id)
        own, others = await self._files.account_for(before, after) if after.id != before.id else ([], [])
        if not run.has_verdict:
            return run
        if others:
            again = "If the check wrote that itself, run it again, or have git ignore it."
            return replace(run, remark=f"Stale: {some_of(others)} changed while it ran. {again}")
        remark = f"It wrote {some_of(own)}, which git does not ignore." if own else ""
        return replace(run, trees=tuple(dict.fromkeys((before.id, after.id))), remark=remark)

    async def _check_aside(self, command: ProjectCommand, tree: str, job: Job) -> CheckResult:
        async with self._runs.alone(job):
            known = verdict_on(self._ended, command.line, tree)
            try:
                if known and _can_reuse(known):
                    self._note(known)
                    return known.result(tree)
                run = await self._run_aside(command, tree, job)
                if run.state is CheckState.PASSED and not run.trees:
                    return CheckResult(CheckState.STALE, command.line, tree, output=f"{run.output}\n{run.remark}")
                return run.result(tree)
            except SignoffError as error:
                self._notices.fail(error.failure)
                return CheckResult(CheckState.FAILED, command.line, tree, output=str(error))

    async def _run_aside(self, command: ProjectCommand, tree: str, job: Job) -> CommandRun:
        from signoff.workspace.checks import setup_marks

        files, setup = self._files, self._settings.setup
        async with job.stoppable():
            root = await files.make_aside(tree, self._settings)
        if setup and not await files.in_store(partial(setup_marks.is_done_aside, line=setup.line)):
            index, run = await self._runs.run(job, Purpose.SETUP, setup.line, await files.place(setup, root))
            self._end(index, run)
            if run.state is not CheckState.PASSED:
                return run
            await files.in_store(partial(setup_marks.mark_aside, line=setup.line))
        before = await files.look_aside(root, tree)
        index, run = await self._runs.run(job, Purpose.CHECK, command.line, await files.place(command, root))
        try:
            if run.state is CheckState.PASSED and (changed := await files.rewritten_aside(root, before)):
                remedy = "Run it with /check, or in your own folder if those lines are yours. Then apply again."
                run = replace(run, remark=f"Stale: it passed only after it changed {some_of(changed)}. {remedy}")
            else:
                run = replace(run, trees=(tree,) * run.has_verdict)
        finally:
            self._end(index, run)
        if setup and run.state is CheckState.FAILED:  # the tree may need more than was installed for an earlier one
            await files.in_store(partial(setup_marks.mark_aside, line=""))
        return run

    def _see(self, tree: str) -> None:
        self._looks += 1
        if tree != self._present:
            self._present = tree
            self._watchers.changed()

    def _end(self, index: int, run: CommandRun) -> None:
        self._runs.show(index, run)
        self._note(run)
        self._offer()

    def _note(self, run: CommandRun) -> None:
        if run.purpose is Purpose.CHECK:
            self._ended.append(run)
        if run.has_verdict:
            self._failure = run if run.state is CheckState.FAILED else None

    def _offer(self) -> None:
        """The one key is the agent's trouble's first, since a broken agent could not take the failure."""
        if self._notices.recovery in (None, Recovery.SEND_FAILURE):
            self._notices.suggest(Recovery.SEND_FAILURE if self._failure else None)


def _can_reuse(known: CommandRun) -> bool:
    """A pass in the copy may rest on what an apply leaves behind, such as an ignored file or an empty folder.

    A failure aside may come of what is installed there, and /check could not clear it.
    """
    return known.state is (CheckState.PASSED if known.aside else CheckState.FAILED)

"""Runs the project's `setup` and `check`, one at a time, with their output in the transcript. Prompts wait."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from typing import TypeVar

from signoff.core.checks import CheckState, CommandRun, Purpose
from signoff.core.component import SET_LATER, Component, field
from signoff.core.transcript import Transcript, in_memory
from signoff.core.value import replace
from signoff.processes.tasks import Tasks
from signoff.session.internal.checked_files import Place
from signoff.session.internal.confinement import Confinement
from signoff.session.internal.watchers import Watchers
from signoff.session.values import RunningCommand

T = TypeVar("T")
FOR_A_PROMPT = "Stopped for your next prompt."
_SHOW_EVERY = 0.1


class StoppedError(Exception):
    """Ends a job that was stopped between its commands."""


class Job(Component):
    """A command, with all that goes before and after it."""

    purpose: Purpose
    aside: bool = False
    gives_way: bool = False
    """Nobody asked for it, so a prompt stops it instead of waiting."""
    began: float | None = None
    stopped: str | None = None
    """The remark for its block, once it is stopped."""
    _wait: asyncio.Timeout | None = None

    def stop(self, remark: str = "") -> None:
        if self.stopped is None:
            self.stopped = remark
            if self._wait:
                self._wait.reschedule(0)

    @asynccontextmanager
    async def stoppable(self) -> AsyncIterator[None]:
        """A stop cancels only what is inside this, so that a stopped job still clears up after itself."""
        if self.stopped is not None:
            raise StoppedError
        try:
            async with asyncio.timeout(None) as self._wait:
                yield
        except TimeoutError:
            if self.stopped is None:
                raise
            raise StoppedError from None
        finally:
            self._wait = None


class CommandRuns(Component):
    _transcript: Transcript
    _confinement: Confinement
    _environment: Mapping[str, str]
    _watchers: Watchers
    _tasks: Tasks
    on_idle: Callable[[], None] = SET_LATER
    """Called after each job, in a step of its own."""
    jobs: list[Job] = field(default_factory=list)
    _one_at_a_time: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def running(self) -> RunningCommand | None:
        return next((RunningCommand(job.purpose, job.began) for job in self.jobs if job.began is not None), None)

    def start(self, job: Job, work: Callable[[Job], Awaitable[T]]) -> asyncio.Task[T | None]:
        """The task gives None if the job was stopped between its commands."""

        async def carry_out() -> T | None:
            try:
                return await work(job)
            except StoppedError:
                return None

        def end(_: object) -> None:
            self.jobs.remove(job)
            self.on_idle()
            self._watchers.changed()

        self.jobs.append(job)
        task = self._tasks.spawn(carry_out())
        task.add_done_callback(end)
        self._watchers.changed()
        return task

    @asynccontextmanager
    async def alone(self, job: Job) -> AsyncIterator[None]:
        async with job.stoppable():
            await self._one_at_a_time.acquire()
        try:
            job.began = time.monotonic()
            self._watchers.changed()
            yield
        finally:
            self._one_at_a_time.release()

    def stop(self) -> None:
        for job in self.jobs:
            job.stop()

    def make_way(self) -> bool:
        """For a prompt. False if it must wait until `on_idle`."""
        for job in self.jobs:
            if job.gives_way:
                job.stop(FOR_A_PROMPT)
        return not self.jobs

    async def run(self, job: Job, purpose: Purpose, line: str, place: Place) -> tuple[int, CommandRun]:
        """Returns the index of its block and how it ended, once its last process is gone. Pass both to `show`."""
        from signoff.workspace.checks.running import Output, by_the_shell

        output, began = Output(), time.monotonic()
        starter = self._confinement.starter("setup" if purpose is Purpose.SETUP else "the check", place.aside)
        environment = {**self._environment, **self._confinement.port_variable(place.aside)}
        async with job.stoppable():
            child = await starter.start(by_the_shell(line), cwd=place.folder, env=environment, log=output)
        run = CommandRun(purpose, line, aside=job.aside)
        index = self._transcript.add(run)
        ending = self._tasks.spawn(child.wait())
        try:
            async with job.stoppable():
                while not ending.done():
                    await asyncio.wait([ending], timeout=_SHOW_EVERY)
                    self.show(index, replace(run, output=output.text))
            state = CheckState.FAILED if ending.result() else CheckState.PASSED
            run = replace(run, state=state, exit_code=ending.result())
        except StoppedError:
            run = replace(run, state=CheckState.STOPPED, remark=job.stopped or "")
        finally:
            seconds = time.monotonic() - began
            await child.close()
        return index, replace(run, output=output.text, seconds=seconds)

    def show(self, index: int, run: CommandRun) -> None:
        if run != self._transcript.blocks[index]:
            self._transcript.replace(index, run)

    def settle(self) -> None:
        """Ends the blocks that signoff's exit or a kill left running."""
        for index, block in in_memory(self._transcript.blocks):
            if isinstance(block, CommandRun) and block.state is CheckState.RUNNING:
                self.show(index, replace(block, state=CheckState.STOPPED, remark="Its session ended before it did."))

"""An agent's commands as processes. ACP has no call that ends one, or says whether it still runs."""

import asyncio
import contextlib
import os
import re
from collections.abc import Iterable

import psutil

from signoff.agents.acp.tool_call import MergedCall
from signoff.agents.acp.tool_calls import ToolCalls
from signoff.core.failure import SignoffError
from signoff.core.tools import Action

# Agents quote a command in their own ways on its way to the shell.
_QUOTING = re.compile(r"""[\s'"\\]""")
# A process's start time is known only to within a second or so.
_CLOCK_SLACK = 2
_GRACE_SECONDS = 1


async def end_job(tools: ToolCalls, agent_pid: int, job_id: str) -> None:
    for job in [job for job in tools.jobs if job.id == job_id]:
        processes = await asyncio.to_thread(_processes_of, job, agent_pid)
        await asyncio.to_thread(_end, processes)
        tools.drop_job(job)
        if not processes:
            raise SignoffError(
                "That command is not among the agent's processes, so it is no longer listed",
                remedy="If it does still run, ask the agent to stop it, or close the session.",
            )


async def drop_dead_jobs(tools: ToolCalls, agent_pid: int) -> None:
    """A Stop in a command's first moments ends it, and Codex does not say so."""
    for job in tools.jobs:
        if not await asyncio.to_thread(_processes_of, job, agent_pid):
            tools.drop_job(job)


class StoppedCommands:
    """Ends what an agent leaves of the commands that Stop cut off. goose ends only a command's shell."""

    def __init__(self) -> None:
        self._processes: list[psutil.Process] = []

    def __bool__(self) -> bool:
        return bool(self._processes)

    def note(self, calls: Iterable[MergedCall], agent_pid: int) -> None:
        """Before the agent hears of the Stop: once the shell has gone, nothing says whose its children were."""
        self._processes += [process for call in calls for process in _processes_of(call, agent_pid)]

    async def end(self) -> None:
        noted, self._processes = self._processes, []
        await asyncio.to_thread(lambda: _end([each for process in noted for each in _with_descendants(process)]))


def _processes_of(job: MergedCall, agent_pid: int) -> list[psutil.Process]:
    call = job.as_tool_call()
    if call.action is Action.RUN and (command := _QUOTING.sub("", call.title)):
        with contextlib.suppress(psutil.Error):
            found = [each for each in psutil.Process(agent_pid).children(True) if _runs(each, command, job.began)]
            # Most agents give each command a process group. A lone process with such a line may be another command's.
            leaders = [each for each in found if _leads_group(each)] or [each for each in found if _is_shell(each)]
            return _with_descendants(min(leaders, key=psutil.Process.create_time)) if leaders else []
    return []


def _with_descendants(process: psutil.Process) -> list[psutil.Process]:
    try:
        return [process, *process.children(recursive=True)] if process.is_running() else []
    except psutil.Error:
        return []


def _leads_group(process: psutil.Process) -> bool:
    try:
        return os.getpgid(process.pid) == process.pid
    except OSError:
        return False


def _is_shell(process: psutil.Process) -> bool:
    return "-c" in process.cmdline()


def _runs(process: psutil.Process, command: str, began: float) -> bool:
    try:
        if process.create_time() < began - _CLOCK_SLACK:
            return False
        words = [_QUOTING.sub("", word) for word in process.cmdline()]
    except psutil.Error:
        return False
    # The shell has the command as an argument, or (Claude) evaluates it, or has become the command's last program.
    evaluates = any(f"eval{command}{after}" in word for word in words for after in "<&")
    return command in words or evaluates or (any(words) and command.endswith("".join(words)))


def _end(processes: list[psutil.Process]) -> None:
    for end in (psutil.Process.terminate, psutil.Process.kill):
        for process in processes:
            with contextlib.suppress(psutil.Error):
                end(process)
        _, processes = psutil.wait_procs(processes, _GRACE_SECONDS)

"""An agent's background commands as processes. ACP has no call that ends one, or says whether it still runs."""

import asyncio
import contextlib
import os
import re

import psutil

from signoff.agents.acp.tool_call import MergedCall
from signoff.agents.acp.tool_calls import ToolCalls
from signoff.core.failure import SignoffError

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


def _processes_of(job: MergedCall, agent_pid: int) -> list[psutil.Process]:
    command = _QUOTING.sub("", job.as_tool_call().title)
    with contextlib.suppress(psutil.Error):
        for process in sorted(psutil.Process(agent_pid).children(recursive=True), key=psutil.Process.create_time):
            if _runs(process, command, job.began):
                return [process, *process.children(recursive=True)]
    return []


def _runs(process: psutil.Process, command: str, began: float) -> bool:
    """Every agent gives each command a process group, so only a group's leader can be one."""
    try:
        if os.getpgid(process.pid) != process.pid or process.create_time() < began - _CLOCK_SLACK:
            return False
        words = [_QUOTING.sub("", word) for word in process.cmdline()]
    except (psutil.Error, OSError):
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

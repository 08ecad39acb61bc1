"""Follows Claude's commands into the background, by the task events that `claude.session_params` asks for.

Its ACP updates do not say that a steer moved a command there, nor how any background command ended.
"""

from signoff.agents.acp.tool_calls import ToolCalls
from signoff.agents.acp.wire import Json, at, text
from signoff.core.tools import ToolStatus

_OUTCOMES = {"completed": ToolStatus.DONE, "failed": ToolStatus.FAILED, "killed": ToolStatus.INTERRUPTED}


def follow(tools: ToolCalls, message: Json) -> None:
    task_id = text(message, "task_id")
    if text(message, "task_type") == "local_bash" and (started := tools.find(text(message, "tool_use_id"))):
        started.task_id = task_id
    if not task_id or not (found := tools.find_task(task_id)):
        return
    wire_id, call = found
    if message.get("is_backgrounded") or at(message, "patch", "is_backgrounded"):
        call.detach()
    if call.was_detached:
        # The job itself ends with the `terminal_exit` that comes next.
        call.outcome = _OUTCOMES.get(text(message, "patch", "status"), call.outcome)
        tools.report_with_job(wire_id, call)


class Workflows:
    """Claude asks about the calls of a workflow's agents, and never reports how they ended."""

    def __init__(self) -> None:
        self._running: set[str] = set()

    def has_last_ended(self, message: Json) -> bool:
        task_id = text(message, "task_id")
        if text(message, "task_type") == "local_workflow":
            self._running.add(task_id)
        elif task_id in self._running and text(message, "patch", "status") in _OUTCOMES:
            self._running.remove(task_id)
            return not self._running
        return False

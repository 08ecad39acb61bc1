"""Follows Claude's commands into the background, by the task events that `claude.session_params` asks for.

Its ACP updates do not say that a steer moved a command there, nor how any background command ended.
"""

from signoff.agents.acp.connection import RpcError
from signoff.agents.acp.tool_calls import ToolCalls
from signoff.agents.acp.wire import Json, at, items, text
from signoff.core.tools import Action, ToolStatus

_NO_RESULT = "Claude ended the turn without returning a result for this tool."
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
    """Claude asks about the calls of a workflow's agents, and never reports how they ended.

    Its adapter fails those that a turn leaves open, and that turn. They did run, so their result is only unknown.
    """

    def __init__(self, tools: ToolCalls) -> None:
        self._tools = tools
        self._running: set[str] = set()
        self._asked: set[str] = set()
        """The calls of this turn that were asked about while a workflow ran."""

    def has_last_ended(self, message: Json) -> bool:
        task_id = text(message, "task_id")
        if text(message, "task_type") == "local_workflow":
            self._running.add(task_id)
        elif task_id in self._running and text(message, "patch", "status") in _OUTCOMES:
            self._running.remove(task_id)
            return not self._running
        return False

    def note_request(self, wire_id: str) -> None:
        if self._running:
            self._asked.add(wire_id)

    def takes(self, update: Json) -> bool:
        """Whether it only says that such a call has no result."""
        wire_id = text(update, "toolCallId")
        said = (text(part, "content", "text") for part in items(update, "content"))
        return wire_id in self._asked and _NO_RESULT in said and self._presume_run(wire_id)

    def excuses(self, error: RpcError) -> bool:
        is_incomplete = text(error.data, "errorKind") == "incomplete_tool_call"
        return is_incomplete and self._asked.issuperset(error.message.rpartition(": ")[2].split(", "))

    def end_turn(self, *, is_done: bool) -> None:
        for wire_id in self._asked if is_done else ():
            self._presume_run(wire_id)
        self._asked.clear()

    def _presume_run(self, wire_id: str) -> bool:
        call = self._tools.find(wire_id)
        if not call or call.is_over or call.asking or call.was_detached or call.action is Action.TASK:
            return False
        call.status, call.is_end_presumed = ToolStatus.DONE, True
        self._tools.report(call)
        return True

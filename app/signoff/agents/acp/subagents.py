"""Subagents that the agent runs as sessions of their own. Each piece of their work becomes a call with its result.

Their tool calls and requests join the main session's, under their names. Their chat is left out.
"""

from collections.abc import Callable
from dataclasses import dataclass

from signoff.agents.acp.results import StreamedOutput
from signoff.agents.acp.tool_call import MergedCall
from signoff.agents.acp.tool_calls import ToolCalls
from signoff.agents.acp.wire import Json, at, content_text, fields, items, text
from signoff.core.failure import SignoffError
from signoff.core.tools import ToolStatus
from signoff.core.value import replace

_APART = "\0"
"""Between a subagent's id and that of its call, which only has to be unique in its own session."""
_REMEMBERED = 256
_LONGEST_NAME, _LONGEST_TITLE = 32, 200


@dataclass(slots=True)
class _Subagent:
    id: str
    number: int
    parent: "_Subagent | None"
    title: str = ""
    role: str = ""
    folder: str = ""
    can_cancel: bool = False
    prompt: str = ""
    reply: StreamedOutput | None = None
    reply_id: str = ""
    is_working: bool = False
    is_stopped: bool = False
    is_cancelled: bool = False

    @property
    def name(self) -> str:
        fitting = (name for name in (self.role, self.title) if 0 < len(name) <= _LONGEST_NAME)
        own = next(fitting, f"subagent {self.number}")
        return f"{self.parent.name} › {own}" if self.parent else own

    @property
    def row_id(self) -> str:
        return self.id + _APART


class Subagents:
    def __init__(self, session_id: str, tools: ToolCalls, cancel: Callable[[str], None]) -> None:
        """`cancel` takes the id of a session."""
        self._session_id = session_id
        self._tools = tools
        self._cancel = cancel
        self._known: dict[str, _Subagent] = {}
        self._count = 0
        tools.on_added, tools.outlives_turn = self._adopt, self._outlives_turn

    @property
    def are_working(self) -> bool:
        return any(each.is_working for each in self._known.values())

    def hear(self, session_id: str, update: Json, *, stopped: bool) -> Json | None:
        """Takes every update. Returns a subagent's update of a tool call, with the id that it has among ours."""
        sender, kind = self._known.get(session_id), text(update, "sessionUpdate")
        if sender is None and session_id not in ("", self._session_id):
            return None
        if kind == "subagent_update" and (child_id := text(update, "sessionId")) not in ("", self._session_id):
            self._describe(self._known.get(child_id) or self._add(child_id, sender), update, stopped)
        elif kind == "session_message" and (child := self._known.get(text(update, "recipientSessionId"))):
            if child.parent is sender and (words := "\n".join(map(content_text, items(update, "content")))):
                self._begin(child, stopped, words)
        elif sender and kind == "agent_message_chunk":
            if sender.reply is None or sender.reply_id != text(update, "messageId"):
                sender.reply, sender.reply_id = StreamedOutput(), text(update, "messageId")
            sender.reply.add(content_text(update.get("content")))
        elif sender and kind.startswith("tool_call"):
            sender.reply = None
            return update | {"toolCallId": sender.row_id + (text(update, "toolCallId") or _APART)}
        return None

    def wire_id(self, call_id: str, session_id: str = "") -> str:
        """The id among ours of a call that a request or an event names, which may not say whose it is."""
        if call_id and (sender := self._known.get(session_id)):
            return sender.row_id + call_id
        if not call_id or self._tools.find(call_id):
            return call_id
        theirs = (each.row_id + call_id for each in self._known.values())
        return next(filter(self._tools.find, theirs), call_id)

    def placed(self, request: Json) -> Json:
        """A request's parameters, with the id that its call has among ours."""
        session_id = text(request, "sessionId")
        if call := fields(request, "toolCall"):
            return request | {"toolCall": call | {"toolCallId": self.wire_id(text(call, "toolCallId"), session_id)}}
        return request | {"toolCallId": self.wire_id(text(request, "toolCallId"), session_id)}

    def name_of(self, session_id: str) -> str | None:
        if session_id in ("", self._session_id):
            return None
        return self._known[session_id].name if session_id in self._known else "subagent"

    def is_stopped(self, session_id: str) -> bool:
        """Until its work has ended, even if the user has sent the next prompt."""
        return session_id in self._known and self._known[session_id].is_stopped

    def stop(self) -> None:
        """A cancel of the main session does not reach those in the background."""
        for child in self._known.values():
            if child.is_working:
                self._stop(child)

    def on_exit(self) -> None:
        for child in self._known.values():
            self._end(child, "cancelled")

    def end_job(self, job_id: str) -> bool:
        """False if the job is not a subagent's."""
        for child in self._known.values():
            if (row := self._tools.find(child.row_id)) and row.id == job_id:
                if not child.can_cancel:
                    raise SignoffError("The agent cannot end this subagent", remedy="Close the session to end it.")
                self._stop(child)
                return True
        return False

    def _add(self, child_id: str, parent: _Subagent | None) -> _Subagent:
        if len(self._known) >= _REMEMBERED:
            self._known = {key: each for key, each in self._known.items() if each.is_working}
        self._count += 1
        child = self._known[child_id] = _Subagent(child_id, self._count, parent, folder=parent.folder if parent else "")
        return child

    def _describe(self, child: _Subagent, update: Json, stopped: bool) -> None:
        child.title = text(update, "title") or child.title
        child.role = text(update, "description") or child.role
        if "cwd" in update:
            child.folder = text(update, "cwd") or (child.parent.folder if child.parent else "")
        if "capabilities" in update:
            child.can_cancel = at(update, "capabilities", "cancel") is not None
        state = text(update, "state", "state")
        if state in ("idle", "unknown"):
            self._end(child, text(update, "state", "stopReason"))
        elif child.is_working or state in ("running", "requires_action"):
            self._begin(child, stopped)

    def _begin(self, child: _Subagent, stopped: bool, prompt: str = "") -> None:
        is_new, child.is_working = not child.is_working, True
        child.prompt = child.prompt or prompt
        title = child.title or child.prompt.strip().partition("\n")[0][:_LONGEST_TITLE] or child.name
        arguments = {"description": title, "prompt": child.prompt}
        kind = "tool_call" if is_new else "tool_call_update"
        row = {"sessionUpdate": kind, "toolCallId": child.row_id, "name": "subagent", "status": "in_progress"}
        if not child.is_stopped:
            self._tools.update(row | {"rawInput": arguments}, stopped=False)
        if stopped or child.is_stopped:
            self._stop(child)

    def _end(self, child: _Subagent, reason: str) -> None:
        if child.is_working and (row := self._tools.find(child.row_id)):
            row.status = ToolStatus.DONE if reason in ("end_turn", "") else ToolStatus.FAILED
            row.result = str(child.reply or "")
            row.verdict = ToolStatus.INTERRUPTED if child.is_stopped or reason == "cancelled" else None
            self._tools.report_with_job(child.row_id, row)
        child.is_working = child.is_stopped = child.is_cancelled = False
        child.prompt, child.reply = "", None

    def _stop(self, child: _Subagent) -> None:
        child.is_stopped = True
        if child.can_cancel and not child.is_cancelled:
            child.is_cancelled = True
            self._cancel(child.id)

    def _owner(self, wire_id: str) -> _Subagent | None:
        child_id, apart, _ = wire_id.partition(_APART)
        return self._known.get(child_id) if apart else None

    def _adopt(self, wire_id: str, call: MergedCall) -> None:
        child = self._owner(wire_id)
        if caller := child.parent if child and wire_id == child.row_id else child:
            call.subagent = caller.name
            if caller.folder not in ("", call.base.directory):
                call.base, call.folder = replace(call.base, directory=caller.folder), caller.folder

    def _outlives_turn(self, wire_id: str) -> bool:
        child = self._owner(wire_id)
        return bool(child and child.is_working and not child.is_stopped)


class PastSubagents:
    """Tells the subagents' part of a history, which an agent replays as it restores a session, from the rest."""

    def __init__(self) -> None:
        self._ids: set[str] = set()

    def take(self, params: Json) -> bool:
        if text(params, "update", "sessionUpdate") == "subagent_update":
            self._ids.add(text(params, "update", "sessionId"))
            return True
        return text(params, "sessionId") in self._ids

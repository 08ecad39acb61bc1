"""The agent's open requests. Each gets exactly one answer: a late allow would be obeyed, and silence hangs a turn."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from signoff.agents.acp.connection import Connection, RpcId
from signoff.agents.acp.questions import Form
from signoff.agents.acp.tool_call import MergedCall
from signoff.agents.acp.tool_calls import ToolCalls
from signoff.agents.acp.wire import Json, fields, items, text
from signoff.agents.port import Emit
from signoff.core.events import RequestExpired, RequestOpened
from signoff.core.requests import Allow, Answer, Deny, QuestionRequest, Reply, Request
from signoff.core.tools import ToolStatus

PERMISSION, ELICITATION = "session/request_permission", "elicitation/create"
CANCELLED: dict[str, Json] = {PERMISSION: {"outcome": {"outcome": "cancelled"}}, ELICITATION: {"action": "cancel"}}
_NO_SINGLE_ALLOW = "The agent offers no way to allow this only once, and signoff never grants more."


@dataclass(frozen=True, slots=True)
class _Permission:
    rpc_id: RpcId
    call: MergedCall
    allow: object
    """The option that allows once. Those that say "always" are never chosen."""
    reject: object


@dataclass(frozen=True, slots=True)
class _Questions:
    rpc_id: RpcId
    form: Form


class OpenRequests:
    def __init__(self, connection: Connection, tools: ToolCalls, ids: Iterator[str], emit: Emit) -> None:
        self._connection = connection
        self._tools = tools
        self._ids = ids
        self._emit = emit
        self._open: dict[str, _Permission | _Questions] = {}

    def __bool__(self) -> bool:
        return bool(self._open)

    def id_of(self, rpc_id: RpcId | None) -> str | None:
        return next((request_id for request_id, found in self._open.items() if found.rpc_id == rpc_id), None)

    def open(self, rpc_id: RpcId, method: str, params: Json, *, from_subagent: bool) -> None:
        request = self._permission(rpc_id, params) if method == PERMISSION else self._questions(rpc_id, params)
        self._emit(
            RequestOpened(replace(request, subagent=request.subagent or "subagent") if from_subagent else request)
        )

    def answer(self, request_id: str, answer: Answer) -> None:
        match self._open.pop(request_id, None):
            case _Permission() as permission:
                self._decide(request_id, permission, answer)
            case _Questions(rpc_id, form):
                self._connection.respond(rpc_id, self._filled(request_id, form, answer))
            case None if isinstance(answer, Allow | Reply):
                self._emit(RequestExpired(request_id, "The agent no longer waits for it."))

    def ids(self) -> list[str]:
        return list(self._open)

    def _permission(self, rpc_id: RpcId, params: Json) -> Request:
        asked, request_id = fields(params, "toolCall"), next(self._ids)
        options = [option for option in items(params, "options") if text(option, "optionId")]
        allow, reject = (
            next((option for option in options if text(option, "kind") == kind), None)
            for kind in ("allow_once", "reject_once")
        )
        call = self._tools.asked_about(asked)
        request = call.as_request(request_id, asked, text(allow, "name"))
        self._open[request_id] = _Permission(rpc_id, call, allow, reject)
        call.asking += 1
        self._tools.report(call)
        return request if allow else replace(request, detail=f"{request.detail}\n{_NO_SINGLE_ALLOW}".lstrip())

    def _questions(self, rpc_id: RpcId, params: Json) -> Request:
        form, request_id = Form(params), next(self._ids)
        self._open[request_id] = _Questions(rpc_id, form)
        call = self._tools.find(text(params, "toolCallId"))
        return QuestionRequest(request_id, form.questions, call.id if call else None, call.subagent if call else None)

    def _decide(self, request_id: str, permission: _Permission, answer: Answer) -> None:
        allowed, denied = isinstance(answer, Allow), isinstance(answer, Deny)
        option = permission.allow if allowed else permission.reject if denied else None
        selected = {"outcome": {"outcome": "selected", "optionId": text(option, "optionId")}}
        self._connection.respond(permission.rpc_id, selected if option else CANCELLED[PERMISSION])
        call = permission.call
        call.asking -= 1
        if allowed and not option:
            self._emit(RequestExpired(request_id, _NO_SINGLE_ALLOW))
        if not (allowed and option):
            call.verdict = ToolStatus.FAILED if denied else ToolStatus.INTERRUPTED
        elif call.status is ToolStatus.PENDING:
            call.status = ToolStatus.RUNNING
        self._tools.report(call)

    def _filled(self, request_id: str, form: Form, answer: Answer) -> Json:
        if not isinstance(answer, Reply):
            return {"action": "decline"} if isinstance(answer, Deny) else CANCELLED[ELICITATION]
        try:
            return form.filled(answer.answers)
        except ValueError:
            self._emit(RequestExpired(request_id, "The agent wanted a number, so the question was declined."))
            return {"action": "decline"}

"""The agent's open requests. Each gets exactly one answer: a late allow would be obeyed, and silence hangs a turn."""

import asyncio
import time
from collections.abc import Iterator
from dataclasses import dataclass

from signoff.agents.acp.connection import Connection, RpcId
from signoff.agents.acp.questions import Form, answers_for_qwen, questions_in
from signoff.agents.acp.quirks import Quirks
from signoff.agents.acp.tool_call import MergedCall
from signoff.agents.acp.tool_calls import ToolCalls
from signoff.agents.acp.wire import Json, fields, items, text
from signoff.agents.port import Emit
from signoff.core.events import RequestChanged, RequestExpired, RequestOpened
from signoff.core.requests import Allow, Answer, Deny, PermissionRequest, QuestionRequest, Reply, Withdraw
from signoff.core.tools import Action, ToolStatus
from signoff.core.value import Value, replace

PERMISSION, ELICITATION = "session/request_permission", "elicitation/create"
CANCELLED: dict[str, Json] = {PERMISSION: {"outcome": {"outcome": "cancelled"}}, ELICITATION: {"action": "cancel"}}
_ARGUMENTS_SECONDS = 2
_NO_SINGLE_ALLOW = "The agent offers no way to allow this only once, and signoff never grants more."


@dataclass(slots=True)
class _Permission:
    rpc_id: RpcId
    call: MergedCall
    asked: Json
    allow: object
    """The option that allows once. Those that say "always" are never chosen."""
    reject: object
    described: MergedCall | None = None
    """The call as this request describes it. Another request may share the call, and describe another part of it."""
    is_aside: bool = False
    shown: PermissionRequest | None = None
    is_question: bool = False

    def as_request(self, request_id: str) -> PermissionRequest:
        assert self.described
        request = self.described.as_request(request_id, text(self.allow, "name"), is_aside=self.is_aside)
        return request if self.allow else replace(request, obstacle=_NO_SINGLE_ALLOW)


class _Questions(Value):
    rpc_id: RpcId
    form: Form


class AcpRequests:
    def __init__(
        self, connection: Connection, tools: ToolCalls, ids: Iterator[str], emit: Emit, quirks: Quirks
    ) -> None:
        self._connection = connection
        self._tools = tools
        self._ids = ids
        self._emit = emit
        self._quirks = quirks
        self._open: dict[str, _Permission | _Questions] = {}
        self._unshown: dict[str, _Permission] = {}
        """Open, but waiting for their call's arguments."""
        self.allowed: list[MergedCall] = []
        """The calls allowed in this turn."""
        self._allowed_ahead: dict[str | None, PermissionRequest] = {}
        """By call: edits that were shown and allowed in this turn, for a request about a step towards them."""

    def __bool__(self) -> bool:
        return bool(self._open)

    def id_of(self, rpc_id: RpcId | None) -> str | None:
        return next((request_id for request_id, found in self._open.items() if found.rpc_id == rpc_id), None)

    def open(self, rpc_id: RpcId, method: str, params: Json, subagent: str | None) -> None:
        if method == PERMISSION:
            self._open_permission(next(self._ids), rpc_id, params, subagent)
        else:
            self._open_questions(next(self._ids), rpc_id, params, subagent)

    def follow(self, update: Json) -> None:
        """After a call's update: change the requests about it, and show those whose arguments have come."""
        call = self._tools.find(text(update, "toolCallId"))
        for request_id, found in self._open.items():
            if isinstance(found, _Permission) and found.call is call and found.described and not call.status.is_over:
                found.described.merge_description(update)
                if (request := found.as_request(request_id)) != found.shown:
                    found.shown = request
                    self._emit(RequestChanged(request))
        for request_id, permission in list(self._unshown.items()):
            if permission.call.status is not ToolStatus.PENDING:
                self._show(request_id)

    def answer(self, request_id: str, answer: Answer) -> None:
        self._unshown.pop(request_id, None)
        match self._open.pop(request_id, None):
            case _Permission() as permission:
                self._decide(request_id, permission, answer)
            case _Questions(rpc_id, form):
                self._connection.respond(rpc_id, self._filled(request_id, form, answer))
            case None if isinstance(answer, Allow | Reply):
                self._emit(RequestExpired(request_id, "The agent no longer waits for it."))

    def withdraw_all(self) -> None:
        self._allowed_ahead.clear()
        for request_id in list(self._open):
            self.answer(request_id, Withdraw())

    def _open_permission(self, request_id: str, rpc_id: RpcId, params: Json, subagent: str | None) -> None:
        options = [option for option in items(params, "options") if text(option, "optionId")]
        allow, reject = (
            next((option for option in options if text(option, "kind") == kind), None)
            for kind in ("allow_once", "reject_once")
        )
        call = self._tools.asked_about(asked := fields(params, "toolCall"))
        call.asking, call.verdict = call.asking + 1, None
        call.subagent = call.subagent or subagent
        permission = self._open[request_id] = _Permission(rpc_id, call, asked, allow, reject)
        if allow and (questions := questions_in(asked)):
            permission.is_question = True
            call.merge_request(asked)
            self._tools.report(call)
            self._emit(RequestOpened(QuestionRequest(request_id, questions, call.id, call.subagent)))
            return
        self._unshown[request_id] = permission
        if self._quirks.arguments_trail and call.status is ToolStatus.PENDING:
            asyncio.get_running_loop().call_later(_ARGUMENTS_SECONDS, self._show, request_id)
        else:
            self._show(request_id)

    def _show(self, request_id: str) -> None:
        if permission := self._unshown.pop(request_id, None):
            permission.is_aside = permission.call.merge_request(permission.asked)
            permission.described = replace(permission.call)
            permission.shown = permission.as_request(request_id)
            if self._repeats_allowed_edit(permission.shown):
                self.answer(request_id, Allow())
            else:
                self._tools.report(permission.call)
                self._emit(RequestOpened(permission.shown))

    def _repeats_allowed_edit(self, request: PermissionRequest) -> bool:
        """Copilot asks to leave the project, then about the edit. If the first card showed the edit, one will do."""
        first = self._allowed_ahead.pop(request.tool_id, None)
        return bool(first and replace(first, id=request.id) == request)

    def _open_questions(self, request_id: str, rpc_id: RpcId, params: Json, subagent: str | None) -> None:
        form = Form(params, only_choices=self._quirks.drops_own_words)
        call = self._tools.find(text(params, "toolCallId"))
        self._open[request_id] = _Questions(rpc_id, form)
        tool_id, subagent = (call.id, call.subagent or subagent) if call else (None, subagent)
        self._emit(RequestOpened(QuestionRequest(request_id, form.questions, tool_id, subagent)))

    def _decide(self, request_id: str, permission: _Permission, answer: Answer) -> None:
        allowed, denied = isinstance(answer, Reply if permission.is_question else Allow), isinstance(answer, Deny)
        option = permission.allow if allowed else permission.reject if denied else None
        selected: Json = {"outcome": {"outcome": "selected", "optionId": text(option, "optionId")}}
        selected |= answers_for_qwen(answer.answers) if isinstance(answer, Reply) else {}
        self._connection.respond(permission.rpc_id, selected if option else CANCELLED[PERMISSION])
        call = permission.call
        call.asking -= 1
        if not (allowed and option):
            call.verdict = ToolStatus.FAILED if denied else ToolStatus.INTERRUPTED
        else:
            self.allowed = [*(each for each in self.allowed if not each.is_over), call]
            if permission.is_aside and (shown := permission.shown) and shown.action is Action.EDIT:
                self._allowed_ahead[call.id] = shown
            call.began = time.time()
            call.status = call.status if call.status.is_over else ToolStatus.RUNNING
        self._tools.report(call)

    def _filled(self, request_id: str, form: Form, answer: Answer) -> Json:
        if not isinstance(answer, Reply):
            return {"action": "decline"} if isinstance(answer, Deny) else CANCELLED[ELICITATION]
        try:
            return form.filled(answer.answers)
        except ValueError:
            self._emit(RequestExpired(request_id, "The agent wanted a number, or a yes or no, so it got no answer."))
            return {"action": "decline"}

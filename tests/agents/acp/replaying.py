"""Plays an agent's messages to the parts of the adapter that read them, with no process."""

import itertools
import json
from pathlib import Path

from signoff.agents.acp.quirks import quirks_of
from signoff.agents.acp.requests import PERMISSION, AcpRequests
from signoff.agents.acp.tool_calls import ToolCalls
from signoff.agents.acp.updates import UpdateTranslator
from signoff.agents.arguments import PathBase
from signoff.agents.catalogue import CATALOGUE
from signoff.core.events import RequestOpened, TextAdded, ToolUpdated
from signoff.core.requests import Allow, PermissionRequest, Reply

ONCE = [{"optionId": kind, "kind": kind, "name": kind} for kind in ("allow_once", "reject_once")]


def recorded(name):
    """What a real agent sent in the project /p: its updates, and the parameters of its requests."""
    return list(map(json.loads, (Path(__file__).parent / f"recorded/{name}.jsonl").read_text().splitlines()))


def asking(**tool_call):
    return {"toolCall": {"toolCallId": "c"} | tool_call, "options": ONCE}


class Replay:
    """One turn. With no `agent`, it is one that signoff does not know."""

    def __init__(self, messages, agent=None, project="/p", answer=None):
        self.events, self.sent, ids = [], [], map(str, itertools.count())
        quirks, emit = quirks_of(CATALOGUE.get(agent)), self.events.append
        self._tools = ToolCalls(PathBase(str(project), "/home/me", quirks.folder_arguments), ids, emit, quirks)
        self._translator = UpdateTranslator(self._tools, ids, emit, quirks.remarks)
        self.open = AcpRequests(self, self._tools, ids, emit, quirks)
        self.answer = answer
        self.play(messages)

    def play(self, messages):
        for number, message in enumerate(messages):
            if "sessionUpdate" in message:
                self._translator.translate(message)
                continue
            self.open.open(number, PERMISSION, message, None)
            if request_id := self.open.id_of(number):
                is_permission = isinstance(self.requests[-1], PermissionRequest)
                self.open.answer(request_id, self.answer or (Allow() if is_permission else Reply((("A",), ("A", "B")))))
        return self

    def ended(self, *, failed=False):
        self._tools.end_turn(commands_go_on=not failed)
        return self

    def respond(self, rpc_id, result):
        self.sent.append(result)

    @property
    def requests(self):
        return [event.request for event in self.events if isinstance(event, RequestOpened)]

    @property
    def calls(self):
        return list({event.call.id: event.call for event in self.events if isinstance(event, ToolUpdated)}.values())

    @property
    def said(self):
        return "".join(event.text for event in self.events if isinstance(event, TextAdded))

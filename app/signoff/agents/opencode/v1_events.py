"""Translates OpenCode 1's events and history. Both are made of the same messages and parts."""

from collections.abc import Container, Iterable, Iterator

from signoff.agents.arguments import PathBase
from signoff.agents.opencode.tools import Ask, Json, Tool, files_in
from signoff.agents.opencode.translator import (
    COMPACTED,
    Asked,
    Held,
    Output,
    Translator,
    model_report,
    provider_failure,
)
from signoff.core.choices import distinct
from signoff.core.events import Level, NoticeRaised, RetryScheduled, SessionTitled, TextAdded
from signoff.core.failure import Failure
from signoff.core.redaction import redact
from signoff.core.requests import Choice, Question, QuestionRequest
from signoff.core.tools import ToolStatus

_STATUSES = {"running": ToolStatus.RUNNING, "completed": ToolStatus.DONE, "error": ToolStatus.FAILED}
_ABORTED = "MessageAbortedError"


class V1Translator(Translator):
    def __init__(self, session_id: str, base: PathBase, since: int = 0, held_tools: Container[str] = ()) -> None:
        """`held_tools` are those whose calls our plugin holds until we answer."""
        super().__init__(session_id, base, since)
        self._held_tools = held_tools
        self.held_calls: dict[str, Json] = {}
        """Those that wait for an answer, in the form of OpenCode's own requests."""
        self._summary_id: str | None = None
        """The message in which the model summarises the conversation for itself."""

    def feed(self, event: Json) -> Iterable[Output]:
        data = event.get("properties", {})
        if event["type"] != "message.part.delta":
            return self._other(event["type"], data)
        reasoning = self._streaming.get(data["partID"])
        return () if reasoning is None else (TextAdded(data["partID"], data["delta"], reasoning),)

    def replay(self, session_id: str, messages: list[Json]) -> Iterator[Output]:
        for message in messages:
            yield from self._message(message["info"])
            for part in message["parts"]:
                yield from self._part(part, live=False)
        if messages and session_id == self.session_id and (error := messages[-1]["info"].get("error")):
            self._fail(error)

    def pending(self, entry: Json, *, wait: bool = False) -> Iterator[Output]:
        session_id = entry["sessionID"]
        tool_id = _tool_id(entry["tool"]) if entry.get("tool") else None
        if "questions" not in entry:
            metadata = entry.get("metadata") or {}
            yield from self._ask(
                Ask(entry["id"], session_id, entry["permission"], entry["patterns"], metadata, tool_id), wait
            )
        elif session_id in self.family:
            questions = tuple(map(_question, entry["questions"]))
            yield Asked(QuestionRequest(entry["id"], questions, tool_id, self.family[session_id]), session_id)
        else:
            yield Held()

    def _other(self, kind: str, data: Json) -> Iterator[Output]:
        match kind:
            case "permission.asked" | "question.asked":
                yield from self.pending(data, wait=True)
            case "permission.replied" | "question.replied" | "question.rejected":
                yield from self._answered(data["requestID"], data.get("reply"))
            case "session.created":
                self.adopt(data["info"]["id"], data["info"].get("parentID"), data["info"].get("agent"))
            case "session.error" if not data.get("sessionID") and "error" in data:
                yield NoticeRaised(Level.WARNING, "OpenCode reported an error", _failure(data["error"]).why)
            case _ if data.get("sessionID") not in self.family:
                pass
            case "message.updated":
                yield from self._message(data["info"])
            case "message.part.updated":
                yield from self._part(data["part"], live=True)
            case "session.status":
                status = data["status"]
                if data["sessionID"] == self.session_id:
                    yield from self.set_busy(status["type"] != "idle")
                if status["type"] == "retry":
                    yield RetryScheduled(redact(status["message"]), status["attempt"] + 1, status["next"] / 1000)
            case "session.updated":
                yield from self.note_cost(data["sessionID"], data["info"].get("cost"))
                if data["sessionID"] == self.session_id and (title := data["info"].get("title")):
                    yield SessionTitled(title)
            case _ if data["sessionID"] != self.session_id:
                pass
            case "session.error" if "error" in data:
                self._fail(data["error"])
            case "session.compacted":
                yield COMPACTED

    def _message(self, info: Json) -> Iterator[Output]:
        self._saw(info["time"]["created"])
        if info["role"] != "assistant" or info["sessionID"] != self.session_id:
            return
        if info.get("summary"):
            self._summary_id = info["id"]
        elif finish := info.get("finish"):
            self.cut_short = finish == "tool-calls"
            yield from self._end_step(info["id"], finish, info.get("tokens"))
        else:
            yield model_report(info["providerID"], info["modelID"], info.get("variant"))

    def _part(self, part: Json, live: bool) -> Iterator[Output]:
        kind = part["type"]
        if kind == "tool":
            yield from self._tool(part)
        elif part["sessionID"] != self.session_id:
            return
        elif kind == "step-start" and live and self.failure:
            # It got over the error, as it does over a full context by compacting.
            yield NoticeRaised(Level.WARNING, "OpenCode carried on after an error", self.failure.why)
            self.failure = None
        # Only the model's parts are timed.
        elif kind in ("text", "reasoning") and "time" in part and part["messageID"] != self._summary_id:
            if "end" in part["time"]:
                yield from self._settle_text(part["id"], part["text"], kind == "reasoning")
            elif live:
                self._open_text(part["id"], kind == "reasoning")

    def _tool(self, part: Json) -> Iterator[Output]:
        state, session_id = part["state"], part["sessionID"]
        metadata = state.get("metadata") or {}
        output = state.get("output") or state.get("error") or metadata.get("output") or ""
        tool = Tool(
            _tool_id(part),
            part["tool"],
            self.family[session_id],
            state["input"] if isinstance(state.get("input"), dict) else {},
            ToolStatus.INTERRUPTED
            if metadata.get("interrupted")
            else _STATUSES.get(state["status"], ToolStatus.PENDING),
            "\n".join(filter(None, [output, *files_in(part["tool"], state.get("attachments") or ())])),
            metadata,
        )
        if tool.name == "task" and "sessionId" in metadata:
            self.adopt(metadata["sessionId"], session_id, tool.text("subagent_type"))
        yield from self._update_tool(tool)
        if tool.name in self._held_tools and tool.status is ToolStatus.RUNNING and self._finish(part["id"]):
            place = {"messageID": part["messageID"], "callID": part["callID"]}
            entry = {"id": part["id"], "sessionID": session_id, "permission": tool.name, "patterns": [], "tool": place}
            self.held_calls[part["id"]] = entry
            yield from self.pending(entry)

    def _fail(self, error: Json) -> None:
        if error["name"] == _ABORTED:
            self.cut_short = True
        elif self.failure is None:  # a second error repeats the first, with a stack trace
            self.failure = _failure(error)


def _tool_id(place: Json) -> str:
    """Some providers number their calls anew in every reply."""
    return f"{place['messageID']}/{place['callID']}"


def _question(entry: Json) -> Question:
    choices = distinct([Choice(each["label"], each.get("description", "")) for each in entry.get("options", ())])
    return Question(entry["question"], entry.get("header", ""), choices, bool(entry.get("multiple")))


def _failure(error: Json) -> Failure:
    data = error.get("data") or {}
    message = data.get("message") or data.get("responseBody") or error["name"]
    return provider_failure(message, data.get("statusCode"), error["name"] == "ProviderAuthError")

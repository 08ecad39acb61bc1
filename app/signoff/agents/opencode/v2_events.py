"""Translates OpenCode 2's events and history."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator

from signoff.agents.opencode.tools import Ask, Json, Tool, files_in
from signoff.agents.opencode.translator import (
    COMPACTED,
    Asked,
    ConfigChanged,
    Held,
    Output,
    ProfileUsed,
    SessionMoved,
    ShellStarted,
    Translator,
    model_report,
    provider_failure,
)
from signoff.core.choices import distinct
from signoff.core.events import (
    BackgroundChanged,
    Level,
    ModelsChanged,
    NoticeRaised,
    RetryScheduled,
    SessionTitled,
    SteerDelivered,
    TextAdded,
)
from signoff.core.failure import Failure
from signoff.core.requests import Choice, Question, QuestionRequest
from signoff.core.tools import BackgroundJob, ToolStatus

_DELTAS = {"session.text.delta": "text", "session.reasoning.delta": "reasoning"}
_ENDS = ("session.execution.succeeded", "session.execution.failed", "session.execution.interrupted")


class V2Translator(Translator):
    def feed(self, event: Json) -> Iterable[Output]:
        data = event.get("data", {})
        if (kind := _DELTAS.get(event["type"])) is None:
            if data.get("sessionID") in self.family:
                self._saw(event.get("created", 0))
                if moved := self._move_in(event, data):
                    return [moved, *self._other(event["type"], data)]
            return self._other(event["type"], data)
        part_id = f"{data['assistantMessageID']}/{kind}{data['ordinal']}"
        return (TextAdded(part_id, data["delta"], kind == "reasoning"),) if part_id in self._streaming else ()

    def replay(self, session_id: str, messages: list[Json]) -> Iterator[Output]:
        for message in messages:
            self._saw(message["time"]["created"])
            if message["type"] == "assistant":
                yield from self._replay_reply(session_id, message)
            elif steer := self.steers.pop(message["id"], None):
                yield SteerDelivered(steer.id)
            elif message["type"] == "idle" and session_id == self.session_id:
                self._conclude(message["outcome"], message.get("error"))

    def pending(self, entry: Json, *, wait: bool = False) -> Iterator[Output]:
        session_id, metadata = entry["sessionID"], entry.get("metadata") or {}
        source = entry.get("source") or metadata.get("tool")
        tool_id = f"{source['messageID']}/{source['id']}" if source else None
        if "fields" not in entry:
            yield from self._ask(
                Ask(entry["id"], session_id, entry["action"], entry["resources"], metadata, tool_id), wait
            )
        elif session_id in self.family:
            questions = tuple(_question(field, entry["title"]) for field in visible_fields(entry))
            yield Asked(QuestionRequest(entry["id"], questions, tool_id, self.family[session_id]), session_id)
        else:
            yield Held()

    def show_output(self, tool_id: str, output: str) -> Iterator[Output]:
        if tool := self.tools.get(tool_id):
            tool.output = output
            yield from self._update_tool(tool)

    def keep_jobs(self, running: Container[str]) -> Iterator[Output]:
        for job_id in [job_id for job_id in self.jobs if job_id not in running]:
            yield from self._end_job(job_id)

    def _move_in(self, event: Json, data: Json) -> SessionMoved | None:
        """A request says where it was made, which also shows a move that we did not see."""
        source = {"session.moved": data, "permission.asked": event}.get(event["type"], {})
        folder = (source.get("location") or {}).get("directory", self._base.directory)
        if folder == self._base.directory:
            return None
        self.moved.add(data["sessionID"])
        return SessionMoved(folder)

    def _other(self, kind: str, data: Json) -> Iterator[Output]:
        match kind:
            case "permission.asked" | "form.created":
                yield from self.pending(data.get("form", data), wait=True)
            case "permission.replied" | "form.replied" | "form.cancelled":
                yield from self._answered(data.get("requestID") or data["id"], data.get("reply"))
            case "session.created":
                if self.adopt(data["sessionID"], data.get("parentID"), data.get("agent")) and "agent" in data:
                    yield ProfileUsed(data["sessionID"], data["agent"])
            case "model.updated":
                yield ModelsChanged()
            case "agent.updated" | "command.updated":
                yield ConfigChanged()
            case "shell.exited" | "shell.deleted":
                yield from self._end_job(data["id"])
            case _ if data.get("sessionID") not in self.family:
                pass
            case _ if kind.startswith("session.tool."):
                yield from self._tool_event(kind.removeprefix("session.tool."), data)
            case "session.retry.scheduled":
                yield RetryScheduled(_failure(data["error"]).why, data["attempt"], data["at"] / 1000)
            case "session.usage.updated":
                yield from self.note_cost(data["sessionID"], data["cost"])
            case _ if data["sessionID"] == self.session_id:
                yield from self._own(kind, data)
            case "session.execution.started":
                self._finished.pop(data["sessionID"], None)
            case _ if kind in _ENDS:
                yield from self._end_job(data["sessionID"])

    def _own(self, kind: str, data: Json) -> Iterator[Output]:
        match kind.split(".")[1:]:
            case ["text" | "reasoning" as part, stage]:
                part_id = f"{data['assistantMessageID']}/{part}{data['ordinal']}"
                if stage == "started":
                    self._open_text(part_id, part == "reasoning")
                elif stage == "ended":
                    yield from self._settle_text(part_id, data["text"], part == "reasoning")
            case ["inbox", "delivered"] if steer := self.steers.pop(data["inboxID"], None):
                yield SteerDelivered(steer.id)
            case ["execution", "started"]:
                yield from self.set_busy(True)
            case ["execution", outcome] if kind in _ENDS:
                self._conclude(outcome, data.get("error"))
                yield from self.set_busy(False)
            case ["step", "started"]:
                yield model_report(data["model"]["providerID"], data["model"]["id"], data["model"].get("variant"))
            case ["step", "ended"]:
                yield from self._end_step(data["assistantMessageID"], data.get("finish"), data.get("tokens"))
            case ["renamed"]:
                yield SessionTitled(data["title"])
            case ["agent", "selected"]:
                yield ProfileUsed(self.session_id, data["agent"])
            case ["compaction", "ended"]:
                yield COMPACTED
            case ["compaction", "failed"]:
                why = _failure(data["error"]).why
                yield NoticeRaised(Level.WARNING, "OpenCode could not summarise the conversation", why)

    def _conclude(self, outcome: str, error: Json | None) -> None:
        self.failure = _failure(error or {}) if outcome == "failed" else None
        self.cut_short = outcome == "interrupted"

    def _replay_reply(self, session_id: str, message: Json) -> Iterator[Output]:
        ordinals: Counter[str] = Counter()
        for part in message["content"]:
            kind = part["type"]
            if kind == "tool":
                tool = Tool(f"{message['id']}/{part['id']}", part["name"], self.family[session_id])
                yield from self._apply(session_id, tool, part["state"]["status"], part["state"])
            elif session_id == self.session_id and part["text"]:
                yield from self._settle_text(f"{message['id']}/{kind}{ordinals[kind]}", part["text"], kind != "text")
            ordinals[kind] += 1
        if session_id == self.session_id:
            yield from self._end_step(message["id"], message.get("finish"), message.get("tokens"))

    def _tool_event(self, stage: str, data: Json) -> Iterator[Output]:
        session_id, tool_id = data["sessionID"], f"{data['assistantMessageID']}/{data['id']}"
        status = {"called": "running", "progress": "running", "success": "completed", "failed": "error"}.get(stage)
        if stage == "input.started" and tool_id not in self.tools:
            yield from self._update_tool(Tool(tool_id, data["name"], self.family[session_id]))
        elif status and (tool := self.tools.get(tool_id)):
            yield from self._apply(session_id, tool, status, data)

    def _apply(self, session_id: str, tool: Tool, status: str, state: Json) -> Iterator[Output]:
        if tool.id in self._finished:
            return
        tool = self.tools.get(tool.id, tool)
        known_shell = tool.metadata.get("shellID")
        if isinstance(state.get("input"), dict):
            tool.arguments = state["input"]
        tool.metadata |= state.get("metadata") or {}
        texts = [entry["text"] for entry in state.get("content") or () if entry["type"] == "text"]
        texts += files_in(tool.name, state.get("content") or ())
        if status == "completed":
            # What follows a command's output is advice for the model.
            tool.status, tool.output = ToolStatus.DONE, "\n".join(texts[:1] if tool.name == "shell" else texts)
        elif status == "error":
            tool.status = ToolStatus.INTERRUPTED if state["error"]["type"] == "aborted" else ToolStatus.FAILED
            tool.output = "\n".join(filter(None, [*(texts or [tool.output]), state["error"]["message"]]))
        elif status == "running":
            tool.status = ToolStatus.RUNNING
        child = tool.metadata.get("sessionID") if tool.name == "subagent" else None
        if child and self.adopt(child, session_id, tool.text("agent")) and (profile := tool.text("agent")):
            yield ProfileUsed(child, profile)
        yield from self._update_tool(tool)
        shell = tool.metadata.get("shellID")
        if status == "running" and shell != known_shell:
            yield ShellStarted(tool.id, tool.metadata["shellID"])
        job_id = shell or child
        goes_on = status == "completed" and tool.metadata.get("status") == "running"
        if goes_on and job_id and job_id not in self._finished:
            self.jobs[job_id] = BackgroundJob(job_id, tool.text("command", "description") or tool.name)
            yield BackgroundChanged(tuple(self.jobs.values()))

    def _end_job(self, job_id: str) -> Iterator[Output]:
        self._finish(job_id)  # a short one can end before it is announced
        if self.jobs.pop(job_id, None):
            yield BackgroundChanged(tuple(self.jobs.values()))


def visible_fields(form: Json) -> list[Json]:
    return [field for field in form["fields"] if not field.get("hidden")]


def choices_of(field: Json) -> tuple[Choice, ...]:
    options = [{"label": "Yes"}, {"label": "No"}] if field["type"] == "boolean" else field.get("options", ())
    choices = [Choice(option["label"], option.get("description", "")) for option in options]
    return distinct(choices, [option.get("value", "") for option in options])


def _question(field: Json, title: str) -> Question:
    text = " ".join(filter(None, [field.get("description") or field.get("title") or title, field.get("url")]))
    return Question(text, field.get("title", ""), choices_of(field), field["type"] == "multiselect")


def _failure(error: Json) -> Failure:
    message = error.get("message") or (error.get("response") or {}).get("body") or error.get("type", "")
    status = error.get("status")
    return provider_failure(message, status, error.get("type") == "provider.auth" and status != 403)

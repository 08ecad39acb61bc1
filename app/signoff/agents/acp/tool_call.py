"""One tool call, merged from all that the agent has said about it. No single message can be relied on to be whole."""

import re
import shlex
import time
from dataclasses import dataclass, field

from signoff.agents.acp.changes import PATH_KEYS, Place, described_changes, replaces_every_match
from signoff.agents.acp.wire import Json, at, content_text, fields, first_text, integer, items, shown, text
from signoff.core.requests import PermissionRequest
from signoff.core.text import head_and_tail
from signoff.core.tools import OUTPUT_LIMIT, Action, FileChange, ToolCall, ToolStatus

_ACTIONS = {
    "edit": Action.EDIT,
    "delete": Action.EDIT,
    "move": Action.EDIT,
    "execute": Action.RUN,
    "read": Action.READ,
    "search": Action.SEARCH,
    "fetch": Action.FETCH,
}
_STATUSES = {
    "pending": ToolStatus.PENDING,
    "in_progress": ToolStatus.RUNNING,
    "completed": ToolStatus.DONE,
    "failed": ToolStatus.FAILED,
}
_SUBAGENT_TOOLS = ("task", "subagent", "agent")
_DIRECTORY_KEYS = ("workdir", "cwd", "dir_path")
_GEMINI_DIRECTORY = re.compile(r"\[in (.*?)\](?: \(| \[background\]|$)", re.DOTALL)


@dataclass(slots=True)
class StreamedOutput:
    """A command's output as it comes, of which the head and the tail are kept."""

    kept: str = ""
    dropped: int = 0

    def add(self, more: str) -> None:
        self.kept += more
        if (excess := len(self.kept) - OUTPUT_LIMIT) > 0:
            self.kept = self.kept[: OUTPUT_LIMIT // 2] + self.kept[OUTPUT_LIMIT // 2 + excess :]
            self.dropped += excess

    def __str__(self) -> str:
        if not self.dropped:
            return self.kept
        half = OUTPUT_LIMIT // 2
        return f"{self.kept[:half]}\n… {self.dropped:,} characters left out …\n{self.kept[half:]}"


@dataclass(slots=True)
class MergedCall:
    id: str
    """Ours. An agent may use its own again."""
    place: Place
    title_is_command: bool = False
    name: str = ""
    kind: str = ""
    title: str = ""
    status: ToolStatus = ToolStatus.PENDING
    arguments: Json = field(default_factory=dict)
    locations: list[str] = field(default_factory=list)
    diffs: list[object] = field(default_factory=list)
    content: str = ""
    result: str = ""
    terminal: StreamedOutput = field(default_factory=StreamedOutput)
    exit_code: int | None = None
    subagent: str | None = None
    detached: bool = False
    """Claude completes a call whose command it put in the background, and reports the exit later."""
    began: float = field(default_factory=time.time)
    stopped: bool = False
    """Its turn was stopped before it ended."""
    asking: int = 0
    """How many of its requests are open."""
    verdict: ToolStatus | None = None
    """Ours, after a deny or a Stop, when the agent's own status is not to be trusted."""

    def merge(self, update: Json) -> None:
        meta = fields(update, "_meta")
        self.title = text(update, "title") or self.title
        self.name = self.name or text(update, "name") or text(meta, "tool_name") or self.title
        self.kind = text(update, "kind") or self.kind
        self.status = _STATUSES.get(text(update, "status"), self.status)
        self.subagent = text(meta, "opencode/child-session", "title") or self.subagent
        self._merge_description(update)
        self._merge_result(update.get("rawOutput"))
        self.terminal.add(text(meta, "terminal_output", "data") or text(meta, "terminal_output_delta", "data"))
        if "terminal_exit" in meta:
            self.exit_code, self.detached = integer(meta, "terminal_exit", "exit_code"), False
        elif at(meta, "claudeCode", "toolResponse", "backgroundTaskId"):
            self.detached = True

    def _merge_description(self, update: Json) -> None:
        given = update.get("rawInput")
        self.arguments |= given if isinstance(given, dict) else {"input": given} if given else {}
        paths = [path for location in items(update, "locations") if (path := text(location, "path"))]
        self.locations = list(dict.fromkeys(map(self.place.absolute, paths))) or self.locations
        if content := items(update, "content"):
            self.diffs = [part for part in content if text(part, "type") == "diff" and text(part, "path")] or self.diffs
            words = "\n".join(filter(None, (content_text(at(part, "content")) for part in content)))
            self.content = _unfenced(words)

    def _merge_result(self, result: object) -> None:
        if result is None:
            return
        streams = text(result, "stdout") + text(result, "stderr")
        said = first_text(result, "error", "formatted_output", "output") or text(result)
        self.result = head_and_tail(streams or said, OUTPUT_LIMIT)
        codes = (integer(result, "exit_code"), integer(result, "metadata", "exit"), self.exit_code)
        self.exit_code = next((code for code in codes if code is not None), None)

    @property
    def is_over(self) -> bool:
        return self.verdict is not None or self.status.is_over

    def as_tool_call(self) -> ToolCall:
        changes = self._changes()
        action = self._action(self.kind, changes)
        status = self.verdict or (ToolStatus.PENDING if self.asking else self.status)
        if status is ToolStatus.FAILED and self.exit_code and not self.verdict:
            status = ToolStatus.DONE  # it ran, and its exit code says how that went
        output = str(self.terminal) or head_and_tail(self.content, OUTPUT_LIMIT) or self.result
        detail = "" if action in (Action.EDIT, Action.READ) or self._command() else shown(self.arguments)
        return ToolCall(
            self.id,
            action,
            self._subject(action, changes),
            status,
            head_and_tail(detail, OUTPUT_LIMIT),
            output,
            self.exit_code,
            changes,
            self.subagent,
        )

    def as_request(self, request_id: str, asked: Json, grant: str) -> PermissionRequest:
        """`grant` is the agent's name for what an allow would choose."""
        told = (self._command(), text(asked, "title"))
        # OpenCode asks about leaving the project as "other", and then again about the call itself.
        aside = text(asked, "kind") == "other" and self.kind not in ("", "other")
        self.merge(asked | {"status": None} | ({"kind": None} if aside else {}))
        if (unquoted := _only_word(self._command() or "")) and unquoted in told:
            self.arguments["command"] = unquoted  # Codex may leave on the quotes that it gave `bash -c`
        changes = () if aside and not self.diffs else self._changes()
        action = self._action("other" if aside and self.kind != "execute" else self.kind, changes)
        directory = self._directory() if action is Action.RUN else None
        changed = {change.path for change in changes} | {change.moved_to for change in changes}
        return PermissionRequest(
            request_id,
            action,
            self._subject(action, changes),
            self.id,
            self.subagent,
            self._command() if action is Action.RUN else None,
            directory,
            tuple(path for path in self._paths(action) if path not in changed and path != directory),
            changes,
            text(self.arguments, "url") or None,
            "\n".join(filter(None, self._details(action, changes, grant))),
        )

    def _action(self, kind: str, changes: tuple[FileChange, ...]) -> Action:
        if kind in _ACTIONS:
            return _ACTIONS[kind]
        if changes:
            return Action.EDIT
        return Action.TASK if self.name.lower() in _SUBAGENT_TOOLS else Action.OTHER

    def _changes(self) -> tuple[FileChange, ...]:
        return described_changes(self.place, self.kind, self.diffs, self.locations, self.arguments)

    def _command(self) -> str | None:
        words = items(self.arguments, "command")
        if words and all(isinstance(word, str) for word in words):
            return shlex.join(map(text, words))
        from_title = self.title if self.title_is_command and self.kind == "execute" else None
        return first_text(self.arguments, "command", "cmd") or from_title or None

    def _directory(self) -> str | None:
        directory = first_text(self.arguments, *_DIRECTORY_KEYS)
        if self.title_is_command and (match := _GEMINI_DIRECTORY.match(self.content)):
            directory = match[1]
        return self.place.absolute(directory) if directory else None

    def _paths(self, action: Action) -> list[str]:
        named = first_text(self.arguments, *PATH_KEYS) if action in (Action.READ, Action.SEARCH) else None
        return self.locations or ([self.place.absolute(named)] if named else [])

    def _subject(self, action: Action, changes: tuple[FileChange, ...]) -> str:
        paths = [change.path for change in changes] if action is Action.EDIT else self._paths(action)
        subjects = {
            Action.EDIT: (files := ", ".join(dict.fromkeys(map(self.place.short, paths)))),
            Action.READ: files,
            Action.RUN: self._command(),
            Action.SEARCH: first_text(self.arguments, "pattern", "query"),
            Action.FETCH: first_text(self.arguments, "url", "query"),
            Action.TASK: text(self.arguments, "description"),
        }
        return subjects.get(action) or self.title or "a tool that the agent did not name"

    def _details(self, action: Action, changes: tuple[FileChange, ...], grant: str) -> list[str]:
        if action is Action.EDIT and any(change.new_text or change.old_text or change.patch for change in changes):
            return ["Replaces every match in the file." if replaces_every_match(self.arguments) else "", self.content]
        if action is Action.RUN and self._command():
            explained = ("command", "cmd", "description", *_DIRECTORY_KEYS)
            rest = {key: value for key, value in self.arguments.items() if key not in explained}
            return [text(self.arguments, "description"), self.content, shown(rest)]
        rest = {key: value for key, value in self.arguments.items() if value != self.content}
        return [self.content, shown(rest), f"Allow answers: {grant}" if grant and action is Action.OTHER else ""]


def _unfenced(words: str) -> str:
    """Claude wraps output in Markdown, which we show as plain text."""
    is_fenced = words.startswith("```") and words.endswith("\n```") and words.count("\n```") == 1
    return words.partition("\n")[2].removesuffix("```") if is_fenced else words


def _only_word(command: str) -> str | None:
    if not command.startswith(("'", '"')):
        return None
    try:
        words = shlex.split(command)
    except ValueError:
        return None
    return words[0] if len(words) == 1 else None

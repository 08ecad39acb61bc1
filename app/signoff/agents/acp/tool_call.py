"""One tool call, merged from all that the agent has said about it. No single message can be relied on to be whole."""

import json
import re
import shlex
import time
from dataclasses import dataclass

from msgspec import Struct, field

from signoff.agents.acp import plans
from signoff.agents.acp.changes import described_changes, replaces_every_match
from signoff.agents.acp.quirks import Quirks
from signoff.agents.acp.wire import Json, at, content_text, fields, first_text, integer, items, shown, text
from signoff.agents.arguments import PathBase, Reading, is_inert, read_arguments
from signoff.agents.matches import with_matches
from signoff.core.requests import PermissionRequest
from signoff.core.text import head_and_tail, kept_of, with_gap
from signoff.core.tools import OUTPUT_LIMIT, Action, Footprint, ToolCall, ToolStatus
from signoff.core.value import replace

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
_HALF = kept_of(OUTPUT_LIMIT) // 2
_INERT_KINDS = ("think", "switch_mode")
# How Claude, OpenCode and Gemini say that they never started a call.
_REFUSAL = re.compile(
    r"\s*(?:<tool_use_error>|Permission denied: |The user has specified a rule|Invalid arguments for tool"
    r"|Tool execution .*denied by policy|Tool \S+ not found)"
)
_GEMINI_DIRECTORY = re.compile(r"\[in (.*?)\](?: \(| \[background\]|$)", re.DOTALL)


@dataclass(slots=True)
class StreamedOutput:
    """A command's output as it comes, of which the head and the tail are kept."""

    kept: str = ""
    dropped: int = 0

    def add(self, more: str) -> None:
        self.kept += more
        if self.dropped or len(self.kept) > OUTPUT_LIMIT:
            self.dropped += len(self.kept) - 2 * _HALF
            self.kept = self.kept[:_HALF] + self.kept[-_HALF:]

    def __str__(self) -> str:
        return with_gap(self.kept[:_HALF], self.dropped, self.kept[_HALF:]) if self.dropped else self.kept


class MergedCall(Struct):
    id: str
    """Ours. An agent may use its own again."""
    base: PathBase
    quirks: Quirks
    name: str = ""
    kind: str = ""
    title: str = ""
    status: ToolStatus = ToolStatus.PENDING
    updated_arguments: Json = field(default_factory=dict)
    asked_arguments: Json = field(default_factory=dict)
    has_raw_input: bool = False
    is_mcp: bool = False
    was_asked: bool = False
    has_proposed: bool = False
    """It asked to go on with a plan."""
    locations: list[str] = field(default_factory=list)
    diffs: list[object] = field(default_factory=list)
    content: str = ""
    first_content: str | None = None
    """Gemini begins a command with a note of its folder, which stays if the command prints nothing."""
    result: str = ""
    terminal: StreamedOutput = field(default_factory=StreamedOutput)
    exit_code: int | None = None
    called_no_tool: bool = False
    """OpenCode 2 says this of a script, which can act only through the tools that it calls."""
    subagent: str | None = None
    detached: bool = False
    """Claude completes a call whose command it put in the background, and reports the exit later."""
    was_detached: bool = False
    task_id: str = ""
    """Claude's name for the command in its task events."""
    outcome: ToolStatus | None = None
    """How the command ended in the background. `status` only says that it got there."""
    began: float = field(default_factory=time.time)
    stopped: bool = False
    """Its turn was stopped before it ended."""
    asking: int = 0
    """How many of its requests are open."""
    verdict: ToolStatus | None = None
    """Ours, after a deny or a Stop, when the agent's own status is not to be trusted."""

    def merge(self, update: Json) -> None:
        meta = fields(update, "_meta")
        self.status = _STATUSES.get(text(update, "status"), self.status)
        self.merge_description(update)
        if self.first_content is None:
            self.first_content = "" if self.status.is_over else self.content
        stated = text(meta, "goose", "toolCall", "toolName") or text(meta, "claudeCode", "toolName")
        self.name = self.name or text(update, "name") or text(meta, "tool_name") or stated or self.title
        self.is_mcp |= meta.get("is_mcp_tool_call") is True or self.name.startswith("mcp__")
        self.subagent = text(meta, "opencode/child-session", "title") or self.subagent
        self._merge_result(update.get("rawOutput"))
        self.terminal.add(text(meta, "terminal_output", "data") or text(meta, "terminal_output_delta", "data"))
        if "terminal_exit" in meta:
            self.exit_code, self.detached = integer(meta, "terminal_exit", "exit_code"), False
        elif at(meta, "claudeCode", "toolResponse", "backgroundTaskId"):
            self.detach()

    def detach(self) -> None:
        """Claude may say so more than once, and for a quick command even after its exit."""
        if not self.was_detached:
            self.detached = self.was_detached = True

    def merge_description(self, update: Json) -> None:
        self.title = text(update, "title") or self.title
        self.kind = text(update, "kind") or self.kind
        if given := update.get("rawInput"):
            self._merge_arguments(_arguments_in(given) or {"input": given}, is_update="sessionUpdate" in update)
        paths = [path for location in items(update, "locations") if (path := text(location, "path"))]
        self.locations = list(dict.fromkeys(map(self.base.absolute, paths))) or self.locations
        if content := items(update, "content"):
            self.diffs = [part for part in content if text(part, "type") == "diff" and text(part, "path")] or self.diffs
            words = "\n".join(filter(None, (content_text(at(part, "content")) for part in content)))
            self.content = _unfenced(words)
            # Kimi has the arguments only here until the call is allowed, and its request cuts them short.
            may_be_arguments = not (
                self.has_raw_input or self.was_asked or self.quirks.title_is_command or self.status.is_over
            )
            if may_be_arguments and (arguments := _arguments_in(self.content)):
                self.updated_arguments, self.content = arguments, ""

    def _merge_arguments(self, given: Json, *, is_update: bool) -> None:
        """An update replaces the last update's arguments, and a request the last request's. The later one wins."""
        if is_update:
            outdated = self.updated_arguments | given
            self.asked_arguments = {key: value for key, value in self.asked_arguments.items() if key not in outdated}
            self.updated_arguments = given
        else:
            self.asked_arguments = given
        self.has_raw_input = True

    @property
    def arguments(self) -> Json:
        return self.updated_arguments | self.asked_arguments

    def _merge_result(self, result: object) -> None:
        if result is None:
            return
        streams = text(result, "stdout") + text(result, "stderr")
        from_mcp = "\n".join(map(content_text, items(result, "result", "content")))
        said = first_text(result, "error", "formatted_output", "output") or text(result) or from_mcp
        self.result = head_and_tail(streams or said, OUTPUT_LIMIT)
        self.called_no_tool = self.name == "execute" and at(result, "metadata", "toolCalls") == []
        codes = (integer(result, "exit_code"), integer(result, "metadata", "exit"), self.exit_code)
        self.exit_code = next((code for code in codes if code is not None), None)

    @property
    def is_over(self) -> bool:
        return self.verdict is not None or self.status.is_over

    def as_tool_call(self) -> ToolCall:
        action, reading = self._account()
        footprint = reading.footprint
        title = plans.TITLE if self.has_proposed else self._subject(action, footprint)
        if self._drafts_plan(action, footprint):
            action, title = Action.OTHER, "Draft the plan"
            footprint = Footprint(paths=footprint.changed_paths, tool=footprint.tool, inert=True)
        status = self.verdict or (ToolStatus.PENDING if self.asking else self.outcome or self.status)
        if status is ToolStatus.FAILED and self.exit_code and not self.verdict:
            status = ToolStatus.DONE  # it ran, and its exit code says how that went
        is_label = self.quirks.title_is_command and self.kind == "execute" and self.content == self.first_content
        output = str(self.terminal) or head_and_tail("" if is_label else self.content, OUTPUT_LIMIT) or self.result
        detail = "" if action in (Action.EDIT, Action.READ) or footprint.commands else shown(self.arguments)
        refused = (action is Action.EDIT and self.quirks.asks_before_edits) or bool(_REFUSAL.match(output[:200]))
        is_end_untold = self.quirks.hides_exit_codes or (self.was_detached and self.outcome is None)
        call = ToolCall(
            self.id,
            action,
            title,
            status,
            head_and_tail(detail, OUTPUT_LIMIT),
            output,
            self.exit_code,
            footprint,
            self.subagent,
            refused and status is ToolStatus.FAILED,
            may_have_failed=action is Action.RUN and is_end_untold and self.exit_code is None,
        )
        return with_matches(call)

    def merge_request(self, asked: Json) -> bool:
        """True for a request about a step towards the call: OpenCode asks about leaving the project first."""
        told = (self._account()[1].footprint.command, text(asked, "title"))
        is_aside = text(asked, "kind") == "other" and self.kind not in ("", "other")
        self.merge(asked | {"status": None} | ({"kind": None} if is_aside else {}))
        self.was_asked = True
        self.has_proposed = self._proposes_plan()
        if (unquoted := _only_word(text(self.arguments, "command"))) and unquoted in told:
            # Codex may leave on the quotes that it gave `bash -c`.
            self.asked_arguments = self.asked_arguments | {"command": unquoted}
        return is_aside

    def as_request(self, request_id: str, grant: str, *, is_aside: bool = False) -> PermissionRequest:
        """`grant` is the agent's name for what an allow would choose."""
        action, reading = self._account()
        footprint = reading.footprint
        if is_aside and action is not Action.RUN and not self.diffs:
            paths = tuple(dict.fromkeys((*self.locations, *footprint.changed_paths, *footprint.reads)))
            action, footprint = Action.OTHER, replace(footprint, changes=(), reads=(), paths=paths)
        detail = "\n".join(filter(None, self._details(action, replace(reading, footprint=footprint), grant)))
        subject = self._subject(action, footprint)
        request = PermissionRequest(request_id, action, subject, self.id, self.subagent, footprint, detail)
        if not self._proposes_plan():
            return request
        plan = text(self.arguments, "plan") or self.content
        return plans.as_request(request, plan, self.arguments, self._plan_file, self.base.files)

    @property
    def _plan_file(self) -> str:
        file = plans.named_file(self.title) if self.kind != "execute" else ""
        return file if plans.is_plan_file(file, self.base.home, self.quirks.plan_files) else ""

    def _proposes_plan(self) -> bool:
        """A call that would also run, change or fetch something is judged as that."""
        action, reading = self._account()
        footprint = reading.footprint
        if action is not Action.OTHER or self.is_mcp or footprint.commands or footprint.changes or footprint.urls:
            return False
        return bool(self._plan_file) or plans.proposes(self.name, self.kind, self.arguments, self.content)

    def _drafts_plan(self, action: Action, footprint: Footprint) -> bool:
        """A write to the agent's own plan file is a part of planning, and no edit that `plan` failed to stop."""
        paths = footprint.changed_paths
        if action is not Action.EDIT or self.was_asked or footprint.commands or not paths:
            return False
        return all(plans.is_plan_file(path, self.base.home, self.quirks.plan_files) for path in paths)

    def _account(self) -> tuple[Action, Reading]:
        """What the call is, by its arguments first and by its kind second."""
        action = Action.OTHER if self.is_mcp else _ACTIONS.get(self.kind, Action.OTHER)
        if action is Action.OTHER and self.name.lower() in _SUBAGENT_TOOLS:
            action = Action.TASK
        reading = read_arguments(self._tool_name, action, self.arguments, self.base)
        footprint = self._with_description(reading.footprint, action)
        # A tool that takes more than a command or a file may act elsewhere, so it stays a tool as well.
        if not self.is_mcp and (reading.is_whole or self.diffs or action in (Action.READ, Action.SEARCH)):
            if footprint.commands and action is not Action.EDIT:
                action = Action.RUN
            elif footprint.changes and action is not Action.RUN:
                action = Action.EDIT
        # OpenCode 1 answers a call of a tool that is off with one of its own, under this title.
        is_idle = self.kind in _INERT_KINDS or is_inert(self.name) or self.title == "Invalid Tool"
        if action is Action.OTHER and not self.is_mcp and (is_idle or self.called_no_tool):
            footprint = replace(footprint, inert=True)
        return action, replace(reading, footprint=footprint)

    def _with_description(self, footprint: Footprint, action: Action) -> Footprint:
        """With what the agent says of the call besides its arguments."""
        changes = described_changes(self.base, self.kind, self.diffs, self.locations, self.arguments, footprint.changes)
        footprint = replace(footprint, changes=changes)
        if self.quirks.title_is_command and self.kind == "execute" and self.title and not footprint.commands:
            folder = _GEMINI_DIRECTORY.match(self.content)
            footprint = replace(footprint, commands=(self.title,), directory=folder and self.base.absolute(folder[1]))
        if action is Action.OTHER and not self.arguments and self.kind not in _INERT_KINDS:
            footprint = replace(footprint, unplaced=(self.title,))  # all that there is to go by
        placed = {*footprint.changed_paths, *footprint.reads, *footprint.paths, footprint.directory}
        others = tuple(path for path in self.locations if path not in placed)
        if action in (Action.READ, Action.SEARCH):
            return replace(footprint, reads=footprint.reads + others)
        return replace(footprint, paths=footprint.paths + others)

    @property
    def _tool_name(self) -> str:
        server, tool = text(self.arguments, "server"), text(self.arguments, "tool")
        return f"{server}: {tool}" if self.is_mcp and server and tool and "__" not in self.name else self.name

    def _subject(self, action: Action, footprint: Footprint) -> str:
        paths = [change.path for change in footprint.changes] or footprint.reads
        subjects = {
            Action.EDIT: (files := ", ".join(dict.fromkeys(map(self.base.short, paths)))),
            Action.READ: files,
            Action.RUN: footprint.command,
            Action.SEARCH: first_text(self.arguments, "pattern", "query"),
            Action.FETCH: first_text(self.arguments, "url", "query"),
            Action.TASK: text(self.arguments, "description"),
            Action.OTHER: self._tool_name if self.is_mcp else "",
        }
        return subjects.get(action) or self.title or "a tool that the agent did not name"

    def _details(self, action: Action, reading: Reading, grant: str) -> list[str]:
        footprint = reading.footprint
        described = all(change.new_text or change.old_text or change.patch for change in footprint.changes)
        if action is Action.EDIT and footprint.changes and (self.diffs or described) and not footprint.unknowns:
            return ["Replaces every match in the file." if replaces_every_match(self.arguments) else "", self.content]
        if action is Action.RUN and footprint.commands:
            rest = {key: value for key, value in self.arguments.items() if key not in reading.placed | {"description"}}
            return [text(self.arguments, "description"), self.content, shown(rest)]
        rest = {key: value for key, value in self.arguments.items() if value != self.content}
        return [self.content, shown(rest), f"Allow answers: {grant}" if grant and action is Action.OTHER else ""]


def _arguments_in(given: object) -> Json:
    """An object, or the JSON text of one."""
    try:
        return fields(json.loads(given) if isinstance(given, str) and given.startswith("{") else given)
    except (ValueError, RecursionError):
        return {}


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

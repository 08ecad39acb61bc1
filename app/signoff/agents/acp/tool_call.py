"""One tool call, merged from all that the agent has said about it. No single message can be relied on to be whole."""

import re
import shlex
import time

from msgspec import Struct, field

from signoff.agents.acp import call_meta, labels, mcp_calls, plans, results
from signoff.agents.acp.changes import touching
from signoff.agents.acp.description import INERT_KINDS, Description
from signoff.agents.acp.quirks import Quirks
from signoff.agents.acp.wire import Json, at, content_text, fields, integer, items, text
from signoff.agents.arguments import PathBase, Reading
from signoff.agents.matches import with_matches
from signoff.agents.mcp_calls import spelled_out
from signoff.agents.outline import parse_whole
from signoff.agents.oversize import excess_in, sample_of, sampled
from signoff.core.limits import ROW_LIMIT, label
from signoff.core.requests import PermissionRequest
from signoff.core.text import head_and_tail
from signoff.core.tools import OUTPUT_LIMIT, Action, FileChange, Footprint, ToolCall, ToolStatus
from signoff.core.value import replace

_STATUSES = {
    "pending": ToolStatus.PENDING,
    "in_progress": ToolStatus.RUNNING,
    "completed": ToolStatus.DONE,
    "failed": ToolStatus.FAILED,
}
# How agents say that they never started a call.
_REFUSAL = (
    r"\s*(?:<tool_use_error>|Permission denied: |The user has specified a rule|Invalid arg(?:ument)?s for tool"
    r"|Tool execution .*denied by policy|Tool \S+ (?:not found|does not exist|was not advertised)"
    r"|The arguments provided to the tool are invalid)"
)
_DESCRIBING = ("title", "rawInput", "locations")
_LONGEST_QUOTED = 50_000
"""shlex takes a microsecond for each character, and more in a long word."""


class _Read(Struct):
    """What came of a description. Most updates change none of it."""

    description: Description
    account: tuple[Action, Reading]
    detail: str | None = None


class MergedCall(Struct):
    id: str
    """Ours. An agent may use its own again."""
    base: PathBase
    quirks: Quirks
    mcp_names: mcp_calls.McpNames = field(default_factory=mcp_calls.McpNames)
    name: str = ""
    kind: str = ""
    title: str = ""
    status: ToolStatus = ToolStatus.PENDING
    updated_arguments: Json = field(default_factory=dict)
    asked_arguments: Json = field(default_factory=dict)
    has_raw_input: bool = False
    is_drafting: bool = False
    """The model is still writing its arguments, although the agent may call it running."""
    takes_nothing: bool = False
    """Its arguments are known to be none."""
    is_mcp: bool = False
    mcp: mcp_calls.McpCall | None = None
    """If its server and its tool can be told."""
    was_passed: bool = False
    """The model went on while it was open."""
    is_end_presumed: bool = False
    was_announced: bool = False
    """An update told of it. Of a call that only a request names, as a subagent's of Kimi, no end is reported."""
    was_asked: bool = False
    files_done: frozenset[str] = frozenset()
    """Of a patch that is asked about file by file: those that have a call of their own by now."""
    has_next_file: bool = False
    has_proposed: bool = False
    """It asked to go on with a plan."""
    locations: list[str] = field(default_factory=list)
    diffs: list[object] = field(default_factory=list)
    content: str = ""
    summary: str = ""
    """The agent's own line about what it asks for."""
    first_content: str | None = None
    """Gemini begins a command with a note of its folder, which stays if the command prints nothing."""
    result: str = ""
    is_result_whole: bool = False
    terminal: results.StreamedOutput = field(default_factory=results.StreamedOutput)
    preview: results.StreamedOutput = field(default_factory=results.StreamedOutput)
    exit_code: int | None = None
    called_no_tool: bool = False
    """OpenCode 2 says this of a script, which can act only through the tools that it calls."""
    subagent: str | None = None
    folder: str = ""
    """Where its subagent works, if that is not the session's folder."""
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
    excess: str = ""
    """The limit that its description went beyond. Only a sample of that was kept, so it cannot be allowed."""
    _read: "_Read | None" = None

    def merge(self, update: Json) -> None:
        meta = fields(update, "_meta")
        self.status = _STATUSES.get(text(update, "status"), self.status)
        self.merge_description(update)
        if self.first_content is None:
            self.first_content = "" if self.status.is_over else self.content
        self.name = self.name or label(call_meta.tool_name(update) or self.title)
        self.was_announced |= "sessionUpdate" in update
        self.mcp = self.mcp_names.follow(self.mcp, update, self.name, self.content, self.arguments)
        self.is_mcp |= bool(self.mcp) or meta.get("is_mcp_tool_call") is True or self.name.startswith("mcp__")
        if self.mcp and self.status is ToolStatus.DONE and self.title == "Invalid Tool":
            self.status = ToolStatus.FAILED  # OpenCode 1 completes a tool of its own in place of a missing one
        self.subagent = text(meta, "opencode/child-session", "title") or self.subagent
        self._merge_result(update.get("rawOutput"))
        self.terminal.add(results.streamed_in(meta))
        self.preview.add(results.previewed_in(meta))
        if "terminal_exit" in meta:
            self.exit_code, self.detached = integer(meta, "terminal_exit", "exit_code"), False
        elif at(meta, "claudeCode", "toolResponse", "backgroundTaskId"):
            self.detach()

    def detach(self) -> None:
        """Claude may say so more than once, and for a quick command even after its exit."""
        if not self.was_detached:
            self.detached = self.was_detached = True

    def merge_description(self, update: Json) -> None:
        update = self._within_limits(update)
        self.title = text(update, "title") or self.title
        self.kind = text(update, "kind") or self.kind
        if given := update.get("rawInput"):
            self._merge_arguments(_arguments_in(given) or {"input": given}, is_update="sessionUpdate" in update)
        self.takes_nothing |= given == {}
        paths = [path for location in items(update, "locations") if (path := text(location, "path"))]
        self.locations = list(dict.fromkeys(map(self.base.absolute, paths))) or self.locations
        if content := items(update, "content"):
            self.diffs = [part for part in content if text(part, "type") == "diff" and text(part, "path")] or self.diffs
            words = "\n".join(filter(None, (content_text(at(part, "content")) for part in content)))
            self._merge_content(_unfenced(words), has_text=any(text(part, "type") == "content" for part in content))
        elif update.get("status"):
            self.is_drafting = False

    def _within_limits(self, update: Json) -> Json:
        """Content is a part of the description until the call runs. From then on it is output, which is merely cut."""
        content = items(update, "content")
        is_output = self.status is not ToolStatus.PENDING and not self.asking
        described = {key: update[key] for key in _DESCRIBING if key in update}
        if isinstance(given := update.get("rawInput"), str):
            update = update | {"rawInput": _arguments_in(given) or given}
            described["rawInput"] = update["rawInput"]
        if content and (not is_output or any(text(part, "type") == "diff" for part in content)):
            described["content"] = content
        if not (described and (excess := excess_in(described))):
            return update
        self.excess = excess
        return update | fields(sample_of(described, 40))

    def _merge_content(self, words: str, *, has_text: bool) -> None:
        """Kimi streams the arguments here, as JSON text, and sends them as such only once the call is allowed."""
        is_late = self.has_raw_input or self.was_asked or self.asking or self.status.is_over
        may_draft = (self.is_drafting or self.status is ToolStatus.PENDING) and not self.quirks.title_is_command
        self.is_drafting = has_text and may_draft and not is_late and words[:1] in ("", "{")
        if self.is_drafting:
            self.updated_arguments = _arguments_in(words) or self.updated_arguments
            self.takes_nothing |= words == "{}"
        if self.asking:
            words, self.summary = labels.split_summary(words, self.summary)
        is_copy = bool(self.arguments) and not self.status.is_over and _arguments_in(words) == self.arguments
        self.content = "" if self.is_drafting or is_copy else words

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
        blocks = mcp_calls.blocks_in(result) if self.mcp else ""
        self.result = head_and_tail(blocks or results.output_in(result) or mcp_calls.result_in(result), OUTPUT_LIMIT)
        self.is_result_whole = bool(blocks) or results.is_whole_output(result)
        self.called_no_tool = self.name == "execute" and at(result, "metadata", "toolCalls") == []
        if not self.is_mcp and (code := results.exit_code_in(result)) is not None:
            self.exit_code = code

    @property
    def is_over(self) -> bool:
        return self.verdict is not None or self.status.is_over

    @property
    def action(self) -> Action:
        return self._reading.account[0]

    @property
    def subagent_type(self) -> str:
        return self._description.subagent_type

    @property
    def _reading(self) -> _Read:
        description = self._description
        if not description.reads_content:
            description = replace(description, content="")
        if self._read is None or self._read.description != description:
            self._read = _Read(description, description.account())
        return self._read

    def _account(self) -> tuple[Action, Reading]:
        action, reading = self._reading.account
        return action, replace(reading, footprint=sampled(reading.footprint, self.excess)) if self.excess else reading

    def _detail(self, action: Action, footprint: Footprint) -> str:
        read = self._reading
        if not self.mcp and (action in (Action.EDIT, Action.READ) or footprint.commands):
            return ""
        if read.detail is None:
            whole = self.mcp.shown(self.arguments) if self.mcp else spelled_out(self.arguments)
            read.detail = head_and_tail(whole, ROW_LIMIT)
        return read.detail

    @property
    def output_size(self) -> int:
        return self.terminal.size + self.preview.size + len(self.content) + len(self.result)

    @property
    def all_but_output(self) -> object:
        """Differs after an update that did more than bring output."""
        return self._reading, self.status, self.exit_code, self.subagent, self.detached, self.is_drafting, self.excess

    @property
    def _description(self) -> Description:
        return Description(
            base=self.base,
            quirks=self.quirks,
            name=self.name,
            kind=self.kind,
            title=self.title,
            summary=self.summary,
            content=self.content,
            arguments=self.arguments,
            takes_nothing=self.takes_nothing,
            locations=self.locations,
            diffs=self.diffs,
            folder=self.folder,
            is_mcp=self.is_mcp,
            mcp=self.mcp,
            called_no_tool=self.called_no_tool,
        )

    def as_tool_call(self) -> ToolCall:
        action, reading = self._account()
        footprint = reading.footprint
        if self.quirks.asks_file_by_file and self.was_asked:
            footprint = replace(footprint, changes=self._own_part(footprint.changes))
        title = plans.TITLE if self.has_proposed else self._description.row_title(action, footprint)
        if self._drafts_plan(action, footprint):
            action, title = Action.OTHER, "Draft the plan"
            footprint = Footprint(paths=footprint.changed_paths, tool=footprint.tool, inert=True)
        output, exit_code = self._output(action)
        is_waiting = self.asking or self.is_drafting
        status = self.verdict or (ToolStatus.PENDING if is_waiting else self.outcome or self.status)
        if status is ToolStatus.FAILED and exit_code and not self.verdict:
            status = ToolStatus.DONE  # it ran, and its exit code says how that went
        if self.mcp:
            output = self.mcp.result(output)
        is_code_untold = self.quirks.hides_exit_codes or (self.was_detached and self.outcome is None)
        is_end_untold = self.is_end_presumed or (action is Action.RUN and is_code_untold)
        call = ToolCall(
            self.id,
            action,
            title,
            status,
            self._detail(action, footprint),
            output,
            exit_code,
            footprint,
            self.subagent,
            status is ToolStatus.FAILED and self._was_refused(action, output),
            may_have_failed=not self.was_announced or (is_end_untold and exit_code is None),
        )
        return with_matches(call)

    def _was_refused(self, action: Action, output: str) -> bool:
        """Of a call that failed: whether the agent itself turned it down."""
        return (
            (action is Action.EDIT and self.quirks.asks_before_edits)
            or (self.quirks.sends_arguments_once_valid and not (self.arguments or self.subagent))
            or any(re.match(refusal, output[:200]) for refusal in (_REFUSAL, *self.quirks.refusals))
        )

    def _own_part(self, changes: tuple[FileChange, ...]) -> tuple[FileChange, ...]:
        """The file that was asked about. A patch that has ended also has whatever it changed with no request."""
        if self.status is ToolStatus.DONE and not self.has_next_file:
            done = set(touching(changes, self.files_done))
            return tuple(change for change in changes if change not in done)
        return touching(changes, self.locations) or changes

    def next_file(self, call_id: str) -> "MergedCall":
        """Copilot writes each file of a patch as soon as it is allowed, so the rest goes on as another call."""
        rest = replace(self, id=call_id, files_done=self.files_done.union(self.locations))
        self.status, self.has_next_file = ToolStatus.DONE, True
        return rest

    def _output(self, action: Action) -> tuple[str, int | None]:
        """With the exit code."""
        is_label = self.quirks.title_is_command and self.kind == "execute" and self.content == self.first_content
        content = "" if is_label or self.is_result_whole else head_and_tail(self.content, OUTPUT_LIMIT)
        output, code = str(self.terminal) or content or self.result or str(self.preview), self.exit_code
        if action is not Action.RUN or not self.status.is_over:
            return output, code
        printed, told = results.split_exit_line(output)
        if self.status is ToolStatus.FAILED and (code is None or self.quirks.exit_code_is_in_output):
            code = told or None
        return printed if told == code else output, code

    def merge_request(self, asked: Json) -> bool:
        """True for a request about a step towards the call, such as leaving the project in OpenCode and Copilot."""
        action, reading = self._account()
        told, kind = (reading.footprint.command, text(asked, "title")), text(asked, "kind")
        is_aside = kind == "other" and self.kind not in ("", "other")
        is_aside |= kind in ("read", "search", *INERT_KINDS) and action in (Action.EDIT, Action.RUN)
        self.merge(asked | {"status": None} | ({"kind": None} if is_aside else {}))
        self.was_asked, self.is_drafting = True, False
        self.has_proposed = self._proposes_plan()
        if (unquoted := _only_word(text(self.arguments, "command"))) and unquoted in told:
            # Codex may leave on the quotes that it gave `bash -c`.
            self.asked_arguments = self.asked_arguments | {"command": unquoted}
        return is_aside

    def as_request(self, request_id: str, grant: str, *, is_aside: bool = False) -> PermissionRequest:
        """`grant` is the agent's name for what an allow would choose."""
        action, reading = self._account()
        footprint = reading.footprint
        if self.quirks.asks_file_by_file:
            footprint = replace(footprint, changes=self._own_part(footprint.changes))
        # From an agent that we do not know, this may be the only request, so its card has all that the call does.
        is_step = is_aside and not self.mcp and (self.quirks.asks_to_leave_project or not self.arguments)
        is_part = self.quirks.asks_file_by_file and all(change.is_described for change in footprint.changes)
        if is_step and action is not Action.RUN and not (self.diffs or is_part):
            paths = tuple(dict.fromkeys((*self.locations, *footprint.changed_paths, *footprint.reads)))
            action, footprint = Action.OTHER, replace(footprint, changes=(), reads=(), paths=paths)
        footprint = replace(footprint, unknowns=footprint.unknowns + self._description.untold(action, footprint))
        detail = "\n".join(
            filter(None, self._description.details(action, replace(reading, footprint=footprint), grant))
        )
        subject = self._description.subject(action, footprint)
        request = PermissionRequest(request_id, action, subject, self.id, self.subagent, footprint, detail)
        if excess := self.excess or excess_in(self.content):
            return replace(request, obstacle=excess)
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


def _arguments_in(given: object) -> Json:
    """An object, or the JSON text of one. One that is still being written is not parsed anew with each piece."""
    if not (isinstance(given, str) and given.startswith("{") and given[-100:].rstrip().endswith("}")):
        return fields(given)
    try:
        return fields(parse_whole(given))
    except (ValueError, RecursionError):
        return {}


def _unfenced(words: str) -> str:
    """Claude wraps output in Markdown, which we show as plain text."""
    is_fenced = words.startswith("```") and words.endswith("\n```") and words.count("\n```") == 1
    return words.partition("\n")[2].removesuffix("```") if is_fenced else words


def _only_word(command: str) -> str | None:
    if not command.startswith(("'", '"')) or len(command) > _LONGEST_QUOTED:
        return None
    try:
        words = shlex.split(command)
    except ValueError:
        return None
    return words[0] if len(words) == 1 else None

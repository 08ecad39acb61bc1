"""Writes what an agent says and does, and what became of its requests, into a transcript."""

import posixpath
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from signoff.core.abandoned import kept
from signoff.core.diffs import FileDiff, patch_of
from signoff.core.limits import for_transcript
from signoff.core.outlines import shape_of
from signoff.core.path_map import PathMap
from signoff.core.requests import Decision, Outcome, PermissionRequest, Request
from signoff.core.tools import (
    Action,
    ChangeKind,
    FileChange,
    PlanStep,
    ToolCall,
    ToolStatus,
    may_write,
)
from signoff.core.transcript import AgentText, Block, Plan, Stored, ToolUse, Transcript
from signoff.core.value import replace

# A reply this near the end is still in view.
_PLAN_REACH = 6
REMEMBERED = 1000
"""Blocks. Agents have their last word on a finished call or text long before so many more have come."""
_STATUS_AFTER = {
    Outcome.PARTLY_ALLOWED: ToolStatus.DONE,
    Outcome.DENIED: ToolStatus.FAILED,
    Outcome.WITHDRAWN: ToolStatus.INTERRUPTED,
    Outcome.EXPIRED: ToolStatus.INTERRUPTED,
}


@dataclass(slots=True)
class _Asked:
    """What the requests of one call named."""

    commands: tuple[tuple[str | None, str], ...] = ()
    """Each with its folder."""
    files: tuple[str, ...] = ()
    urls: tuple[str, ...] = ()


class TranscriptWriter:
    def __init__(self, transcript: Transcript, sandbox: PathMap | None = None) -> None:
        """The transcript is for the user and for later agents, so it names a sandbox's files by the project's paths."""
        self._transcript = transcript
        self._is_confined = sandbox is not None
        self._paths = sandbox or PathMap()
        self._parts: dict[str, int] = {}
        self._plan: tuple[PlanStep, ...] = ()
        self._tools: dict[str, int] = {}
        self._requests: dict[str, int] = {}
        self._asked: dict[int, _Asked] = {}
        self._reported: set[int] = set()
        """Lines of calls that are known to have run with no request."""
        self._unfinished: set[int] = set()
        self._fixed: set[int] = set()
        """Lines whose status we know better than the agent."""
        self._overwriting: set[int] = set()
        """Lines whose changes we know better than the agent."""
        self._stopped: set[int] = set()
        """Unfinished at a Stop. Agents call a command that was cut off "completed", and a written file "failed"."""
        self._jobs: Collection[str] = ()
        self._forgot_at = 0

    def add_text(self, part_id: str, text: str, reasoning: bool) -> None:
        if (index := self._parts.get(part_id)) is not None and not self._is_stored(index):
            self._transcript.append_text(index, text)
        elif text:
            self._forget_old()
            self._parts[part_id] = self._transcript.add(AgentText(text, reasoning))

    def settle_text(self, part_id: str, text: str, reasoning: bool) -> None:
        if (index := self._parts.get(part_id)) is None:
            self.add_text(part_id, text, reasoning)
            return
        block = self._transcript.blocks[index]
        if not isinstance(block, AgentText) or not text.startswith(block.text):
            # An agent reports a part that it never finished as empty; what was streamed is all there is of it.
            if text:
                self._transcript.replace(index, AgentText(text, reasoning))
        elif rest := text[len(block.text) :]:
            self._transcript.append_text(index, rest)

    def update_plan(self, steps: tuple[PlanStep, ...]) -> None:
        """Each change stands where it happened. Of those with nothing between them, the last one is kept."""
        blocks, unchanged = self._transcript.blocks, {step: step for step in self._plan}
        steps = tuple(unchanged.get(step, step) for step in steps)  # shared, since every plan stays in memory
        if blocks and isinstance(blocks[-1], Plan):
            self._transcript.replace(len(blocks) - 1, Plan(steps))
        elif steps != self._plan:
            self._transcript.add(Plan(steps))
        self._plan = steps

    def update_tool(self, call: ToolCall) -> bool:
        """True when this shows, for the first time, that the call ran with no request."""
        if (index := self._tools.get(call.id)) is not None and self._goes_beyond_allow(index, call):
            if not self._is_stored(index):
                allowed = self._line(index)
                self._write(index, replace(allowed, call=replace(allowed.call, status=ToolStatus.INTERRUPTED)))
            index = None
        if index is None:
            index = self._tools[call.id] = self._add(call)
        line = self._line(index)
        was_cut_off = call.status is ToolStatus.INTERRUPTED and _acts_unasked(line)
        unasked = _never_asked(line) and (_has_run(call) or was_cut_off) and index not in self._reported
        if index in self._stopped and call.status.is_over:
            call = replace(call, status=ToolStatus.INTERRUPTED)
        if index in self._fixed:
            call = replace(call, status=line.call.status)
        if index in self._overwriting or not call.footprint.changes:
            if self._is_stored(index) and line.call.footprint.changes:
                return False  # a late word on a finished edit must not cost its diff
            call = _with_changes(call, line.call.footprint.changes)
        if unasked:
            self._reported.add(index)
        decision = Decision(Outcome.UNASKED) if unasked and is_action(call) else line.decision
        self._write(index, replace(line, call=call, decision=decision))
        return unasked

    def line_of(self, call_id: str) -> int:
        return self._tools[call_id]

    def mark_unasked(self, index: int) -> None:
        self._write(index, replace(self._line(index), decision=Decision(Outcome.UNASKED)))

    def begin_judging(self, index: int) -> None:
        self._write(index, replace(self._line(index), judging=True))

    def end_judging(self, index: int, risks: Sequence[str], *, only_reads: bool) -> None:
        line = replace(self._line(index), judging=False, only_reads=only_reads)
        self._write(index, replace(line, warning="\n".join(risks)) if line.decision else line)

    def note_risks(self, request: Request, risks: Sequence[str]) -> None:
        index = self._index_for(request)
        self._write(index, replace(self._line(index), warning="\n".join(risks)))

    def open_request(self, request: Request) -> None:
        is_changed = request.id in self._requests
        line = self._line(index := self._index_for(request))
        if is_changed:
            self._overwriting.discard(index)
            line = replace(line, call=call_of(request, line.call.id))
        self._write(index, replace(line, waiting=True, request_id=request.id, has_card=False))

    def note_card(self, request: Request) -> None:
        index = self._index_for(request)
        self._write(index, replace(self._line(index), has_card=True))

    def note_diffs(self, request: PermissionRequest, diffs: tuple[FileDiff, ...]) -> None:
        """Agents call a write over a file a new file, and give a fragment no place. Its line follows its card."""
        match request.footprint.changes, diffs:
            case [FileChange(path, patch=None, old_text=old)], [FileDiff(kind=ChangeKind.EDIT, hunks=hunks) as found]:
                line = self._line(index := self._index_for(request))
                is_placed = old is None or not (found.note or found.moved_to)
                if hunks and is_placed and len(line.call.footprint.changes) == 1:
                    self._overwriting.add(index)
                    call = _with_changes(line.call, (FileChange(path, patch=patch_of(hunks)),))
                    self._write(index, replace(line, call=call))

    def settle_request(self, request: Request, decision: Decision) -> None:
        index = self._index_for(request)
        call = self._line(index).call
        if isinstance(request, PermissionRequest):
            asked, named = (
                self._asked.setdefault(self._tools.get(request.tool_id or "", index), _Asked()),
                request.footprint,
            )
            asked.commands += tuple((named.directory, command) for command in named.commands)
            asked.files += tuple(map(posixpath.normpath, named.changed_paths))
            asked.urls += named.urls
        if status := _STATUS_AFTER.get(decision.outcome):
            call = replace(call, status=status)
            self._fixed.add(index)
        elif call.id not in self._tools:
            call = replace(call, status=ToolStatus.DONE)
        self._write(index, ToolUse(call, decision=decision, warning=self._line(index).warning))
        if isinstance(request, PermissionRequest) and request.plan:
            self._keep_plan(request.plan.strip())

    def note_stop(self) -> None:
        self._stopped |= self._unfinished

    def interrupt_tools(self) -> list[ToolCall]:
        """Returns the actions that were running with no request. One that outlives its turn can still report back."""
        unasked = []
        for index in sorted(self._unfinished):
            line = self._line(index)
            if _acts_unasked(line):
                line = replace(line, decision=Decision(Outcome.UNASKED))
                unasked.append(replace(line.call, footprint=self._paths.footprint_to_copy(line.call.footprint)))
            self._write(index, replace(line, call=replace(line.call, status=ToolStatus.INTERRUPTED)))
        return unasked

    def has_replies(self) -> bool:
        return any(isinstance(block, AgentText | ToolUse | Stored) for block in self._transcript.blocks)

    def note_jobs(self, call_ids: Collection[str]) -> None:
        """These calls go on in the background, and may report back at any time."""
        self._jobs = call_ids

    def forget_tools(self) -> None:
        """A new agent process may use the same tool ids again."""
        self._tools.clear()
        self._plan = ()

    def _forget_old(self) -> None:
        length = len(self._transcript.blocks)
        if length < self._forgot_at + REMEMBERED:
            return
        self._forgot_at, recent = length, length - REMEMBERED
        lasting = {index for call_id, index in self._tools.items() if call_id in self._jobs}
        lasting.update(self._unfinished)
        for table in (self._parts, self._tools, self._requests):
            lasting.update(index for index in table.values() if index >= recent or not self._is_stored(index))
            for key in [key for key, index in table.items() if index not in lasting]:
                del table[key]
        self._asked = {index: asked for index, asked in self._asked.items() if index in lasting}
        for lines in (self._reported, self._fixed, self._overwriting, self._stopped):
            lines &= lasting

    def _is_stored(self, index: int) -> bool:
        return isinstance(self._transcript.blocks[index], Stored)

    def _keep_plan(self, plan: str) -> None:
        """A plan outlasts its card as a reply, unless the agent has just sent it as one."""
        recent = [block for _, block in kept(self._transcript.blocks[-_PLAN_REACH:])]
        if not any(isinstance(block, AgentText) and not block.reasoning and plan in block.text for block in recent):
            self._transcript.add(AgentText(plan))

    def _goes_beyond_allow(self, index: int, call: ToolCall) -> bool:
        """The agent was allowed one thing, and now reports another under the same call."""
        decision, asked, now = self._line(index).decision, self._asked.get(index), call.footprint
        if not (decision and asked) or decision.outcome is not Outcome.ALLOWED or call.status is ToolStatus.PENDING:
            return False
        # An agent may ask about a patch file by file, so files are compared only once it is applied.
        changed = set(map(posixpath.normpath, now.changed_paths)) if call.status is ToolStatus.DONE else set()
        commands = {(now.directory, one) for one in now.commands}
        pairs = (asked.commands, commands), (asked.files, changed), (asked.urls, set(now.urls))
        return any(before and after.difference(before) for before, after in pairs)

    def _index_for(self, request: Request) -> int:
        """A call's first request shares its line. Each further one gets a line of its own."""
        if request.id not in self._requests or self._is_stored(self._requests[request.id]):
            index = self._tools.get(request.tool_id or "")
            if index is not None and _never_asked(self._line(index)) and not self._is_stored(index):
                line = self._line(index)
                asked = call_of(request, line.call.id)
                call = _with_changes(line.call, line.call.footprint.changes or asked.footprint.changes)
                self._write(index, replace(line, call=call if call.title else replace(call, title=asked.title)))
            elif index is None and request.tool_id:
                index = self._add(call_of(request, request.tool_id))
                self._tools[request.tool_id] = index
            else:
                index = self._add(call_of(request, request.id))
            self._requests[request.id] = index
        return self._requests[request.id]

    def _line(self, index: int) -> ToolUse:
        line = shape_of(self._transcript.blocks[index])
        assert isinstance(line, ToolUse)
        return line

    def _add(self, call: ToolCall) -> int:
        self._forget_old()
        return self._transcript.add(self._as_shown(ToolUse(call)))

    def _as_shown(self, line: ToolUse) -> ToolUse:
        line = replace(line, call=for_transcript(line.call))
        if not self._is_confined:
            return line
        call = replace(line.call, footprint=self._paths.footprint_to_project(line.call.footprint))
        return replace(line, call=call, is_confined=True)

    def _write(self, index: int, line: ToolUse) -> None:
        line = self._as_shown(line)
        (self._unfinished.discard if line.call.status.is_over else self._unfinished.add)(index)
        if line != self._transcript.blocks[index]:
            self._transcript.replace(index, line)


def call_of(request: Request, call_id: str) -> ToolCall:
    if isinstance(request, PermissionRequest):
        title = request.footprint.command or request.title
        return ToolCall(call_id, request.action, title, footprint=request.footprint, subagent=request.subagent)
    title = " / ".join(question.text for question in request.questions)
    return ToolCall(call_id, Action.OTHER, title, subagent=request.subagent)


def is_action(call: ToolCall) -> bool:
    """It does more than look at files, start a subagent or talk to the user."""
    return may_write(call.action, call.footprint) or call.action is Action.FETCH or bool(call.footprint.urls)


def after_restart(block: Block, recorded: Mapping[str, Decision]) -> Block:
    """A stored block as it stands once its agent is gone: no card is open and no tool runs.

    A decision is `recorded`, by its request's id, before the agent hears it, and written to its line only afterwards.
    """
    if isinstance(block, ToolUse) and block.judging:
        block = replace(block, judging=False)
    if not isinstance(block, ToolUse) or (block.call.status.is_over and not block.waiting):
        return block
    if block.waiting and (known := recorded.get(block.request_id)):
        status = ToolStatus.FAILED if known.outcome is Outcome.DENIED else ToolStatus.INTERRUPTED
        return ToolUse(replace(block.call, status=status), decision=known)
    decision = Decision(Outcome.UNASKED) if _acts_unasked(block) else block.decision
    decision = Decision(Outcome.WITHDRAWN, "signoff's exit") if block.waiting else decision
    return ToolUse(replace(block.call, status=ToolStatus.INTERRUPTED), decision=decision)


def _with_changes(call: ToolCall, changes: tuple[FileChange, ...]) -> ToolCall:
    return replace(call, footprint=replace(call.footprint, changes=changes))


def _never_asked(line: ToolUse) -> bool:
    return not line.waiting and line.decision is None


def _has_run(call: ToolCall) -> bool:
    ended = call.status is ToolStatus.DONE or (call.status is ToolStatus.FAILED and not call.refused)
    return ended or call.exit_code is not None


def _acts_unasked(line: ToolUse) -> bool:
    under_way = line.call.status is ToolStatus.RUNNING or bool(line.call.action is Action.RUN and line.call.output)
    return under_way and _never_asked(line) and is_action(line.call)

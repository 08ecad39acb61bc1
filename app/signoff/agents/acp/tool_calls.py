"""A session's tool calls by the agent's ids, and which of them outlive their turn."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile

from signoff.agents.acp import call_meta
from signoff.agents.acp.mcp_calls import McpNames
from signoff.agents.acp.quirks import Quirks
from signoff.agents.acp.tool_call import MergedCall
from signoff.agents.acp.wire import Json, items, text
from signoff.agents.arguments import PathBase
from signoff.agents.port import Emit
from signoff.core.events import BackgroundChanged, ToolUpdated
from signoff.core.tools import Action, BackgroundJob, ToolCall, ToolStatus

_SHORT_OUTPUT = 8000
_OUTPUT_SECONDS = 0.05
"""A report has the whole output. So beyond `_SHORT_OUTPUT` characters, more of it is reported only this often."""
_KEPT_CALLS, _KEPT_CHARACTERS, _FORGOTTEN_IDS = 64, 2_000_000, 1000
"""A finished call is kept for its last word, which follows within a few calls. Then only its id is, for a while."""


class ToolCalls:
    def __init__(
        self, base: PathBase, ids: Iterator[str], emit: Emit, quirks: Quirks, mcp_servers: Sequence[str] = ()
    ) -> None:
        self._base = base
        self._ids = ids
        self._emit = emit
        self._quirks = quirks
        self._has_new_calls = False
        self._mcp_names = McpNames(mcp_servers, quirks.asks_by_mcp_tool)
        self._calls: dict[str, MergedCall] = {}
        self._unended: dict[str, None] = {}
        """The keys of `_calls` whose end the agent has not told, in order."""
        self._earlier: dict[str, MergedCall] = {}
        """The turn before, whose calls may still get a last word. Older ones are forgotten."""
        self._jobs: dict[str, MergedCall] = {}
        self._reported: dict[str, ToolCall] = {}
        """Of the calls under way, so that an update which changes nothing repaints nothing."""
        self._held_back: dict[str, tuple[MergedCall, asyncio.TimerHandle]] = {}
        """The calls that have output which is not reported yet."""
        self._forgotten: deque[str] = deque(maxlen=_FORGOTTEN_IDS)
        self.on_added: Callable[[str, MergedCall], None] = lambda _wire_id, _call: None
        self.outlives_turn: Callable[[str], bool] = lambda _wire_id: False
        """Both are for `subagents.py`, and take the agent's id of a call."""

    def update(self, update: Json, *, stopped: bool) -> None:
        wire_id = text(update, "toolCallId")
        call = self.find(wire_id)
        if call is None and update.get("sessionUpdate") != "tool_call" and wire_id in self._forgotten:
            return
        if call is None or (call.is_over and update.get("sessionUpdate") == "tool_call"):
            call = self._add(wire_id, update)
        was_over = call.status.is_over
        before = call.all_but_output if call.output_size > _SHORT_OUTPUT and not was_over else None
        call.merge(update)
        if call.status.is_over and not was_over and wire_id not in self._jobs:
            if stopped or call.stopped:
                call.verdict = call.verdict or ToolStatus.INTERRUPTED
            elif wire_id not in self._calls and call.verdict is ToolStatus.INTERRUPTED:
                call.verdict = None  # background work, which only seemed to end with its turn
            if call.status is ToolStatus.DONE and wire_id in self._unended:
                self._pass(takewhile(wire_id.__ne__, self._unended))
            self._unended.pop(wire_id, None)
        if before is None or before != call.all_but_output:
            self.report_with_job(wire_id, call)
        elif call.id not in self._held_back:
            self._held_back[call.id] = call, asyncio.get_running_loop().call_later(_OUTPUT_SECONDS, self.report, call)
        self._follow_relayed(wire_id, call, call_meta.relayed_call(update))

    def _follow_relayed(self, wire_id: str, parent: MergedCall, relayed: Json) -> None:
        """The end of a relayed call is not told, so it counts as over with the next one, or with its parent."""
        key = f"{wire_id}\0relayed"
        if (last := self._calls.get(key)) and (relayed or parent.is_over):
            last.status = ToolStatus.DONE
            self.report(self._calls.pop(key))
        if relayed:
            call = self._add(key, relayed)
            call.subagent = parent.subagent_type
            call.merge(relayed | {"status": "completed" if parent.is_over else "in_progress"})
            self.report(call)

    def report_with_job(self, wire_id: str, call: MergedCall) -> None:
        self.report(call)
        if call.detached:
            self._set_jobs(self._jobs | {wire_id: call})
        elif call.status.is_over and wire_id in self._jobs:
            self.drop_job(call)

    def find(self, wire_id: str) -> MergedCall | None:
        return self._calls.get(wire_id) or self._jobs.get(wire_id) or self._earlier.get(wire_id)

    def find_task(self, task_id: str) -> tuple[str, MergedCall] | None:
        known = self._earlier | self._jobs | self._calls
        return next(((wire_id, call) for wire_id, call in known.items() if call.task_id == task_id), None)

    @property
    def jobs(self) -> list[MergedCall]:
        return list(self._jobs.values())

    @property
    def running(self) -> list[MergedCall]:
        """Of this turn, and not in the background."""
        calls = (call for wire_id, call in self._calls.items() if wire_id not in self._jobs)
        return [call for call in calls if not (call.is_over or call.asking)]

    def is_job(self, wire_id: str) -> bool:
        return wire_id in self._jobs

    def drop_job(self, job: MergedCall) -> None:
        if not job.status.is_over:
            job.verdict, job.stopped = ToolStatus.INTERRUPTED, True
            self.report(job)
        job.detached = False
        self._set_jobs({wire_id: other for wire_id, other in self._jobs.items() if other is not job})

    def asked_about(self, tool_call: Json) -> MergedCall:
        wire_id = text(tool_call, "toolCallId") or next(self._ids)
        call = self.find(wire_id)
        if call is None or call.status.is_over:
            waiting = self.running_task()
            call = self._add(wire_id, tool_call)
            call.subagent = call.subagent or (waiting.subagent_type if waiting else None)
        elif self._is_about_next_file(tool_call, call):
            done, call = call, call.next_file(next(self._ids))
            self._calls[wire_id] = call
            self.report(done)
        return call

    def _is_about_next_file(self, asked: Json, call: MergedCall) -> bool:
        if not (self._quirks.asks_file_by_file and call.was_asked) or call.asking or call.is_over:
            return False
        files = {self._base.absolute(text(location, "path")) for location in items(asked, "locations")}
        return bool(files) and call.action is Action.EDIT and files.isdisjoint(call.locations)

    def running_task(self) -> MergedCall | None:
        """The latest call that waits for a subagent."""
        under_way = (call for call in reversed(self._calls.values()) if not (call.is_over or call.asking))
        return next((call for call in under_way if call.action is Action.TASK), None)

    def is_subagents_chat(self, update: Json) -> bool:
        return call_meta.is_from_subagent(update) or bool(self._quirks.subagents_chat_unmarked and self.running_task())

    def report(self, call: MergedCall) -> None:
        if held := self._held_back.pop(call.id, None):
            held[1].cancel()
        state = call.as_tool_call()
        if self._reported.get(call.id) != state:
            self._reported[call.id] = state
            self._emit(ToolUpdated(state))

    def report_held_back(self) -> None:
        for call, _ in list(self._held_back.values()):
            self.report(call)

    def note_reply(self) -> None:
        """The model speaks again, so it may have had the results of the calls that are still open."""
        if self._has_new_calls:
            self._pass(self._unended)
        self._has_new_calls = False

    def _pass(self, wire_ids: Iterable[str]) -> None:
        """The agent has gone on from these calls, with a reply or a later call."""
        if self._quirks.may_run_pending_calls:
            for call in filter(None, map(self._calls.get, wire_ids)):
                call.was_passed |= not (call.is_over or call.asking)

    def end_turn(self, *, commands_go_on: bool, stopped: bool = False) -> None:
        """Agents leave calls open. Each is closed here, unless it is a command that still runs."""
        self.report_held_back()
        jobs = dict(self._jobs)
        kept: dict[str, MergedCall] = {}
        for wire_id, call in self._calls.items():
            if call.status.is_over:
                continue
            runs = call.kind == "execute" and call.status is ToolStatus.RUNNING and not (call.verdict or call.asking)
            if commands_go_on and self.outlives_turn(wire_id):
                (jobs if call.action is Action.TASK else kept)[wire_id] = call
            elif runs and commands_go_on:
                jobs[wire_id] = call
            elif call.status is ToolStatus.RUNNING and commands_go_on and not (call.was_announced or call.verdict):
                call.status = ToolStatus.DONE
                self.report(call)
            elif call.status is ToolStatus.PENDING and not stopped and call.was_passed and not call.was_asked:
                call.status, call.is_end_presumed = ToolStatus.DONE, True
                self.report(call)
            else:
                call.verdict, call.stopped = call.verdict or ToolStatus.INTERRUPTED, stopped
                self.report(call)
        self._earlier, self._calls, self._reported = self._calls, kept, {}
        self._unended = dict.fromkeys(kept)
        self._set_jobs(jobs)

    def report_outliving(self) -> None:
        """Called after a turn's end, at which the session takes every open call for interrupted."""
        for wire_id, call in (self._calls | self._jobs).items():
            if self.outlives_turn(wire_id) and not call.is_over:
                self._emit(ToolUpdated(call.as_tool_call()))

    def _add(self, wire_id: str, first: Json) -> MergedCall:
        self._has_new_calls, self._unended[wire_id] = True, None
        self._forget_finished()
        call = self._calls[wire_id] = MergedCall(next(self._ids), self._base, self._quirks, self._mcp_names)
        parent_id = call_meta.parent_id(first)
        if parent_id and (parent := self.find(parent_id)):
            name = parent.subagent_type
            call.subagent = f"{parent.subagent} › {name}" if parent.subagent else name
        elif call_meta.is_from_subagent(first):
            call.subagent = (self.running_task() or call).subagent_type
        self.on_added(wire_id, call)
        return call

    def _forget_finished(self) -> None:
        """The oldest of a long turn. Whatever may have work in the background stays."""
        room = _KEPT_CHARACTERS
        for number, (wire_id, call) in enumerate(reversed(list(self._calls.items()))):
            if not ((last := self._reported.get(call.id)) and call.status.is_over):
                continue
            room -= len(last.output)
            may_go_on = call.asking or call.was_detached or call.task_id or last.action is Action.TASK
            if (number >= _KEPT_CALLS or room < 0) and not (may_go_on or wire_id in self._jobs):
                del self._calls[wire_id], self._reported[call.id]
                self._forgotten.append(wire_id)

    def _set_jobs(self, jobs: dict[str, MergedCall]) -> None:
        changed, self._jobs = jobs.keys() != self._jobs.keys(), jobs
        if changed:
            self._emit(
                BackgroundChanged(tuple(BackgroundJob(job.id, job.as_tool_call().title) for job in jobs.values()))
            )

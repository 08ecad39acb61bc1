"""The two ways in which `signoff run` tells what its session does: as plain text, or as JSON Lines.

Scripts depend on both, so each field is named here and in docs/command-line.md, never copied from a type of ours.
"""

import asyncio
import os
from abc import ABC, abstractmethod

from signoff.cli.advice import in_words, without_a_screen
from signoff.cli.command_runs import RunPrinter, result_in_words
from signoff.cli.output import OutputError, complain, say_json, shares_a_stream, write
from signoff.core.checks import CheckState, CommandRun
from signoff.core.conversations import is_replayed
from signoff.core.events import Ending, Level
from signoff.core.modes import Mode
from signoff.core.requests import NO_SCREEN, NOBODY_TO_ANSWER, NOBODY_TO_READ_PLAN, Decision, Outcome
from signoff.core.text import printable, reveal
from signoff.core.tools import ToolCall
from signoff.core.transcript import AgentText, Block, Notice, Plan, ToolUse, TurnSummary, UserMessage
from signoff.session import sandbox_offer
from signoff.session.session import Session

JSON_FORMAT = 1
_BATCH_SECONDS = 0.02
_NOBODY_ASKED = "What would need a card is denied here. --mode, --allow and the config's rules let more through."
_NO_OPTION_HELPS = {
    NOBODY_TO_ANSWER: 'Nobody can answer a question here. To send your answer: signoff run -c "…"',
    NOBODY_TO_READ_PLAN: 'Nobody can approve a plan here. To have it carried out: signoff run -c --mode edits "…"',
}


class Reporter(ABC):
    """Warnings, errors and denials go to stderr in either way."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.denials = 0
        self.output_error: OutputError | None = None
        self.stop_requested = asyncio.Event()
        self._first = session.view.first_new_block
        self._changed: dict[int, Block] = {}
        self._texts: dict[int, str] = {}
        self._tools: dict[int, tuple[Decision | None, object]] = {}
        """What was last told of each call: its decision, and its `_progress`."""
        self._explained: set[str] = set()
        self._is_in_replay = False
        """Turns from the agent's own screen are being added, which are not this run's."""
        self._unwatch = session.transcript.watch(self._note)
        for index, block in enumerate(session.transcript.blocks[self._first :], self._first):
            if isinstance(block, Notice):  # from the opening of the session
                self._note(index)
        is_unbounded = session.view.mode is Mode.AUTO and not session.view.workspace.is_sandboxed
        if is_unbounded and sandbox_offer.IN_A_SCRIPT and os.isatty(2):  # a script's log needs no advice on each run
            complain(sandbox_offer.IN_A_SCRIPT)

    @abstractmethod
    def text(self, index: int, text: str, *, reasoning: bool, replaces: bool) -> None: ...

    @abstractmethod
    def finish(self, ending: Ending, status: int) -> None: ...

    def tool(self, call: ToolCall) -> None:
        return

    def decision(self, call: ToolCall, decision: Decision) -> None:
        is_unguarded = decision.outcome is Outcome.UNASKED and not self.session.view.workspace.is_sandboxed
        if decision.outcome is Outcome.DENIED or is_unguarded:
            kind = "question" if decision.reason == NOBODY_TO_ANSWER else call.action.word
            self.aside(f"{decision}: {kind} " + reveal(call.title).replace("\n", "\\n"))
        advice = _NO_OPTION_HELPS.get(decision.reason, _NOBODY_ASKED)
        if decision.by == NO_SCREEN and advice not in self._explained:
            self._explained.add(advice)
            self.aside(advice)

    def notice(self, notice: Notice) -> None:
        if notice.level is not Level.INFO:
            self.aside(in_words(notice))

    def plan(self, plan: Plan) -> None:
        return

    @abstractmethod
    def command(self, index: int, run: CommandRun) -> None: ...

    def aside(self, text: str) -> None:
        complain(text)

    def catch_up(self) -> None:
        """Tell the rest, and nothing after it. Only now are `denials` and `output_error` final."""
        self._unwatch()
        self._report()

    def _note(self, index: int) -> None:
        if not self._changed:
            asyncio.get_running_loop().call_later(_BATCH_SECONDS, self._report)
        self._changed[index] = self.session.transcript.blocks[index]  # now, while it is still in memory

    def _report(self) -> None:
        changed, self._changed = self._changed, {}
        try:
            for index, block in changed.items():
                if index >= self._first and not self.output_error:
                    self._tell(index, block)
        except OutputError as error:
            self.output_error = error
            self.stop_requested.set()

    def _tell(self, index: int, block: Block) -> None:
        if isinstance(block, UserMessage):
            self._is_in_replay = is_replayed(block)
        if self._is_in_replay and isinstance(block, AgentText | ToolUse | Plan):
            return
        if isinstance(block, AgentText):
            told, self._texts[index] = self._texts.get(index, ""), block.text
            replaces = not block.text.startswith(told)
            if (new := block.text[0 if replaces else len(told) :]) or replaces:
                self.text(index, new, reasoning=block.reasoning, replaces=replaces)
        elif isinstance(block, ToolUse):
            decision, progress = self._tools.get(index, (None, None))
            self._tools[index] = block.decision, _progress(block.call)
            if block.decision and block.decision != decision:
                self.denials += block.decision.outcome is Outcome.DENIED
                self.decision(block.call, block.decision)
            if progress != _progress(block.call):
                self.tool(block.call)
        elif isinstance(block, Notice):
            self.notice(without_a_screen(block, self.session.id, self.session.view.record.agent))
        elif isinstance(block, Plan):
            self.plan(block)
        elif isinstance(block, CommandRun):
            self.command(index, block)


def _progress(call: ToolCall) -> object:
    """A call is told again when this changes. It holds no output, which a long run would pile up."""
    return (call.status, hash(call.output), call.exit_code) if call.status.is_over else call.status


class PlainReporter(Reporter):
    """The reply goes to stdout, as it is unless that is a terminal."""

    _last_index: int | None = None
    _line_open = False

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._runs = RunPrinter()

    def command(self, index: int, run: CommandRun) -> None:
        if shares_a_stream():
            self._end_line()
        self._runs.tell(index, run)

    def text(self, index: int, text: str, *, reasoning: bool, replaces: bool) -> None:
        if reasoning or not text:
            return
        if self._last_index is not None and (index != self._last_index or replaces):
            text = "\n" * (1 + self._line_open) + text
        self._last_index, self._line_open = index, not text.endswith("\n")
        write(printable(text) if os.isatty(1) else text)

    def aside(self, text: str) -> None:
        if shares_a_stream():
            self._end_line()
        super().aside(text)

    def finish(self, ending: Ending, status: int) -> None:
        self._end_line()

    def _end_line(self) -> None:
        if self._line_open:
            self._line_open = False
            write("\n")


class JsonReporter(Reporter):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._error: str | None = None
        self._states: dict[int, CheckState] = {}
        record = session.view.record
        facts = {"id": record.id, "directory": record.directory, "agent": record.agent, "mode": record.mode}
        say_json({"type": "session", "format": JSON_FORMAT, **facts})

    def text(self, index: int, text: str, *, reasoning: bool, replaces: bool) -> None:
        say_json({"type": "reasoning" if reasoning else "text", "part": index, "text": text, "replaces": replaces})

    def tool(self, call: ToolCall) -> None:
        output = call.output if call.status.is_over else ""
        say_json({"type": "tool", **_facts(call), "status": call.status, "exit_code": call.exit_code, "output": output})

    def decision(self, call: ToolCall, decision: Decision) -> None:
        decided = {"outcome": decision.outcome, "by": decision.by, "reason": decision.reason}
        say_json({"type": "decision", **_facts(call), **decided})
        super().decision(call, decision)

    def notice(self, notice: Notice) -> None:
        words = {"text": notice.text, "detail": notice.detail, "remedy": notice.remedy}
        say_json({"type": "notice", "level": notice.level, **words})
        if notice.level is Level.ERROR:
            self._error = "\n".join(filter(None, (notice.text, notice.detail)))
        super().notice(notice)

    def plan(self, plan: Plan) -> None:
        say_json({"type": "plan", "steps": [{"text": step.text, "status": step.status} for step in plan.steps]})

    def command(self, index: int, run: CommandRun) -> None:
        if self._states.get(index) is not run.state:
            self._states[index] = run.state
            output = "" if run.state is CheckState.RUNNING else run.output
            facts = {"command": run.command, "status": run.state, "exit_code": run.exit_code}
            say_json({"type": run.purpose, **facts, "seconds": round(run.seconds, 3), "output": output})
            if run.state is CheckState.FAILED:
                self.aside(result_in_words(run))

    def finish(self, ending: Ending, status: int) -> None:
        latest_first = self.session.transcript.blocks[self._first :][::-1]
        replies = (block.text for block in latest_first if isinstance(block, AgentText) and not block.reasoning)
        summary = next((block for block in latest_first if isinstance(block, TurnSummary)), TurnSummary(ending, 0))
        model, check = self.session.view.models.current, self.session.view.check
        say_json(
            {
                "type": "end",
                "session": self.session.id,
                "ending": ending,
                "exit_code": status,
                "reply": next(filter(str.strip, replies), ""),
                "error": self._error if ending is Ending.FAILED else None,
                "denials": self.denials,
                "model": model and str(model),
                "seconds": round(summary.seconds, 3),
                "cost": summary.cost,
                "files": summary.files,
                "added": summary.added,
                "removed": summary.removed,
                "check": check and {"command": check.command, "status": check.state, "exit_code": check.exit_code},
            }
        )


def _facts(call: ToolCall) -> dict[str, object]:
    paths = list(call.footprint.changed_paths)
    return {"id": call.id, "action": call.action, "title": call.title, "paths": paths, "subagent": call.subagent}

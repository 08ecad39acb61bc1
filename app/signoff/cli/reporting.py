"""The two ways in which `signoff run` tells what its session does: as plain text, or as JSON Lines."""

import asyncio
import sys
from abc import ABC, abstractmethod
from dataclasses import asdict

from signoff.cli.output import complain, say_json
from signoff.core.events import Level
from signoff.core.requests import Outcome
from signoff.core.text import one_line, printable
from signoff.core.transcript import AgentText, Block, Notice, Plan, ToolUse, TurnSummary
from signoff.session.session import Session


class Reporter(ABC):
    def __init__(self, session: Session) -> None:
        self.session = session
        self.denials = 0
        self.broken_pipe = False
        self.stop_requested = asyncio.Event()
        self._first = len(session.transcript.blocks)
        self._changed: dict[int, None] = {}
        self._texts: dict[int, str] = {}
        self._tools: dict[int, ToolUse] = {}
        session.transcript.watch(self._note)

    @abstractmethod
    def text(self, index: int, text: str, *, reasoning: bool, replaces: bool) -> None: ...

    @abstractmethod
    def tool(self, line: ToolUse, *, newly_decided: bool) -> None: ...

    @abstractmethod
    def other(self, block: Block) -> None: ...

    def finish(self, status: int) -> None:
        self._report()

    def _note(self, index: int) -> None:
        if not self._changed:
            asyncio.get_running_loop().call_later(0.02, self._report)
        self._changed[index] = None

    def _report(self) -> None:
        changed, self._changed = self._changed, {}
        try:
            for index in changed:
                if index >= self._first and not self.broken_pipe:
                    self._tell(index, self.session.transcript.blocks[index])
        except BrokenPipeError:
            self.broken_pipe = True
            self.stop_requested.set()

    def _tell(self, index: int, block: Block) -> None:
        if isinstance(block, AgentText):
            told, self._texts[index] = self._texts.get(index, ""), block.text
            replaces = not block.text.startswith(told)
            self.text(index, block.text[0 if replaces else len(told) :], reasoning=block.reasoning, replaces=replaces)
        elif isinstance(block, ToolUse):
            before, self._tools[index] = self._tools.get(index), block
            newly_decided = block.decision != (before and before.decision)
            self.denials += newly_decided and block.decision is not None and block.decision.outcome is Outcome.DENIED
            if newly_decided or before is None or before.call.status != block.call.status:
                self.tool(block, newly_decided=newly_decided)
        else:
            self.other(block)


class PlainReporter(Reporter):
    """The reply goes to stdout, as it is unless that is a terminal. All else goes to stderr."""

    _last_index: int | None = None
    _line_open = False

    def text(self, index: int, text: str, *, reasoning: bool, replaces: bool) -> None:
        if reasoning or not text:
            return
        if self._last_index is not None and (index != self._last_index or replaces):
            text = "\n" * (1 + self._line_open) + text
        self._last_index, self._line_open = index, not text.endswith("\n")
        sys.stdout.buffer.write((printable(text) if sys.stdout.isatty() else text).encode(errors="replace"))
        sys.stdout.buffer.flush()

    def tool(self, line: ToolUse, *, newly_decided: bool) -> None:
        if newly_decided and line.decision and line.decision.outcome in (Outcome.DENIED, Outcome.UNASKED):
            complain(f"{line.decision}: {line.call.action} {one_line(line.call.title)}")

    def other(self, block: Block) -> None:
        if isinstance(block, Notice) and block.level is not Level.INFO:
            # Advice that names a slash command is for the screen.
            remedy = [line for line in block.remedy.split("\n") if not line.startswith("/") and " /retry" not in line]
            complain("\n".join(filter(None, (block.text, block.detail, *remedy))))

    def finish(self, status: int) -> None:
        super().finish(status)
        if self._line_open:
            print()


class JsonReporter(Reporter):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        record = session.state.record
        say_json(
            {
                "type": "session",
                "id": record.id,
                "directory": record.directory,
                "agent": record.agent,
                "mode": record.mode,
            }
        )

    def text(self, index: int, text: str, *, reasoning: bool, replaces: bool) -> None:
        say_json({"type": "reasoning" if reasoning else "text", "part": index, "text": text, "replaces": replaces})

    def tool(self, line: ToolUse, *, newly_decided: bool) -> None:
        call, decision = line.call, line.decision
        facts = {"id": call.id, "action": call.action, "title": call.title, "subagent": call.subagent}
        if newly_decided and decision:
            say_json({"type": "decision", **facts, **asdict(decision)})
            if decision.outcome is Outcome.DENIED:
                complain(f"{decision}: {call.action} {one_line(call.title)}")
        output = call.output if call.status.is_over else ""
        say_json({"type": "tool", **facts, "status": call.status, "exit_code": call.exit_code, "output": output})

    def other(self, block: Block) -> None:
        if isinstance(block, Notice):
            say_json({"type": "notice", **asdict(block)})
        elif isinstance(block, Plan):
            say_json({"type": "plan", "steps": [asdict(step) for step in block.steps]})

    def finish(self, status: int) -> None:
        super().finish(status)
        blocks, ending = self.session.transcript.blocks[self._first :], self.session.conductor.last_ending
        summary = next((block for block in reversed(blocks) if isinstance(block, TurnSummary)), None)
        figures = {"seconds": None, "cost": None, "files": 0, "added": 0, "removed": 0} | (
            asdict(summary) if summary else {}
        )
        say_json(
            {"type": "end", **figures, "ending": ending or "stopped", "denials": self.denials, "exit_code": status}
        )

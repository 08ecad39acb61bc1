"""Turns what an agent says during a session into events. No I/O."""

import re
import time
from collections.abc import Iterator
from datetime import datetime
from itertools import islice

from signoff.agents.acp.failures import provider_words
from signoff.agents.acp.rate_limits import rate_limits_in
from signoff.agents.acp.remarks import Remark, Remarks, remark_in
from signoff.agents.acp.tool_calls import ToolCalls
from signoff.agents.acp.wire import Json, content_text, fields, first_text, integer, items, number, text
from signoff.agents.port import Emit
from signoff.core.events import (
    CommandsListed,
    Level,
    NoticeRaised,
    PlanUpdated,
    RateLimitsReported,
    RetryScheduled,
    SessionTitled,
    TextAdded,
    UsageUpdated,
)
from signoff.core.limits import MOST_COMMANDS, MOST_STEPS
from signoff.core.models import Usage
from signoff.core.prompts import SlashCommand
from signoff.core.redaction import redact
from signoff.core.tools import PlanStep, StepStatus

_STEPS = {"in_progress": StepStatus.ACTIVE, "completed": StepStatus.DONE, "cancelled": StepStatus.CANCELLED}
_LEVELS = {"warning": Level.WARNING, "error": Level.ERROR}
_CLAUDE_REFUSAL = re.compile(
    r"(?:Failed to authenticate\. )?API Error\b|You.ve hit your |[^\n]* · (?:Please run /login|Fix external)"
)
_LEADS_ON = ("\n", " ", "*", "`", '"')
"""After one of these, words such as "Warning: …" are the model's, which is in the middle of its reply."""
_GEMINI_RETRY = re.compile(r"\[Retry (\d{1,9})/\d+\] (.*)\. Retrying in (\d{1,9})s\.\.\.\s*", re.DOTALL)


class UpdateTranslator:
    def __init__(self, tools: ToolCalls, ids: Iterator[str], emit: Emit, remarks: Remarks = ()) -> None:
        self.tools = tools
        self.commands: tuple[SlashCommand, ...] = ()
        self.progressed = False
        """Text or a new tool call has come since this was last cleared."""
        self.has_replied = False
        """The same, since the turn began. What may be the reason of a failure does not count."""
        self.failing = False
        """Codex has said that the turn failed. It gives the reason as chat, then ends the turn as if all was well."""
        self._ids = ids
        self._emit = emit
        self._run: tuple[bool, str] | None = None
        self._part_id = ""
        self._last_words = ""
        self._held = ""
        self._held_reason = ""
        self._remarks = remarks

    @property
    def has_failed(self) -> bool:
        """Whatever the turn's reply may say."""
        return self.failing or bool(self._held_reason)

    def begin_turn(self) -> None:
        self.progressed, self.has_replied, self.failing, self._run = False, False, False, None

    def end_text(self) -> None:
        """Text from here on is a new part."""
        self.release()
        self._run = None

    def take_held(self) -> str:
        """Chat that was kept back because it looks like the reason of a failure, which must be shown only once."""
        held, self._held, self._held_reason = self._held_reason or self._held, "", ""
        return held

    def release(self) -> None:
        """What was held back was ordinary chat after all."""
        self._held_reason = ""
        if held := self.take_held():
            self._emit(TextAdded(self._part_id, held))

    def translate(self, update: Json, *, in_turn: bool = True, stopped: bool = False) -> None:
        match kind := text(update, "sessionUpdate"):
            case "agent_message_chunk" | "agent_thought_chunk":
                self._add_text(update, kind == "agent_thought_chunk", in_turn)
            case "tool_call" | "tool_call_update":
                if kind == "tool_call":
                    self.release()
                    self.progressed, self.has_replied, self.failing, self._run = True, True, False, None
                self.tools.update(update, stopped=stopped)
                if todos := items(update, "rawInput", "todos"):  # OpenCode has no plan but its to-do tool
                    self._emit(_plan(todos))
            case "plan" | "plan_removed":
                self.progressed = True
                self._emit(_plan(items(update, "entries")))
            case "available_commands_update":
                self.commands = _commands(items(update, "availableCommands"))
                self._emit(CommandsListed(self.commands))
            case "usage_update":
                cost = number(update, "cost", "amount") if text(update, "cost", "currency") == "USD" else None
                self._emit(UsageUpdated(Usage(integer(update, "used"), integer(update, "size") or None, cost)))
                if limits := fields(update, "_meta", "_claude/rateLimit"):
                    self._emit(RateLimitsReported(rate_limits_in(limits)))
            case "notice":
                level = _LEVELS.get(text(update, "severity"), Level.INFO)
                self._emit(NoticeRaised(level, redact(text(update, "title")), redact(text(update, "description"))))
            case "session_info_update":
                if title := text(update, "title"):
                    self._emit(SessionTitled(title))
                self._read_meta(fields(update, "_meta"))

    def retrying(self, cause: str, attempt: int | None = None, at: float | None = None) -> None:
        self._emit(RetryScheduled(redact(provider_words(cause)) or "The agent gave no reason.", attempt, at))

    def _add_text(self, update: Json, reasoning: bool, in_turn: bool) -> None:
        words = content_text(update.get("content"))
        # A subagent's own chat reaches the user as the result of its call.
        if not words or self.tools.is_subagents_chat(update):
            return None
        if reasoning and (retry := _GEMINI_RETRY.fullmatch(words)):
            return self.retrying(retry[2], int(retry[1]), time.time() + int(retry[3]))
        if self.failing and in_turn and not reasoning:
            self._held += words
            return None
        if not reasoning and self._remarks and self._take_remark(words, in_turn):
            return None
        self.release()
        run = (reasoning, text(update, "messageId"))
        begins, self.progressed = run != self._run, True
        if begins:
            self._run, self._part_id = run, next(self._ids)
        if begins and in_turn and not reasoning and _CLAUDE_REFUSAL.match(words):
            self._held = words
            return None
        self.has_replied, self._last_words = True, words
        return self._emit(TextAdded(self._part_id, words, reasoning))

    def _take_remark(self, words: str, in_turn: bool) -> bool:
        """False for the model's own words."""
        remark, said = remark_in(words, self._remarks)
        goes_on = self._run is not None and not self._run[0] and self._last_words.endswith(_LEADS_ON)
        if goes_on and remark not in (Remark.FAILURE, Remark.RETRY):  # only those two can cut a reply short
            return False
        if remark is Remark.FAILURE and in_turn:
            self.end_text()
            self._held, self._held_reason, self._part_id = words, said, next(self._ids)
        elif remark is Remark.RETRY:
            self.retrying(said)
        elif remark and remark is not Remark.NOISE:
            self._run = None
            self._emit(NoticeRaised(Level.INFO if remark is Remark.INFO else Level.WARNING, redact(said)))
        return remark is not None

    def _read_meta(self, meta: Json) -> None:
        if retry := fields(meta, "opencode/retry"):
            self.retrying(text(retry, "error", "message"), integer(retry, "attempt"), epoch(text(retry, "nextRetryAt")))
        if (error := fields(meta, "codex", "error")).get("willRetry"):
            attempt = re.search(r"(\d{1,9})/\d", text(error, "message"))
            self.retrying(
                text(error, "additionalDetails") or text(error, "message"), int(attempt[1]) if attempt else None
            )
        status = text(meta, "codex", "threadStatus", "type")
        if status == "systemError" and not self.failing:
            self.release()
            self.failing, self._run, self._part_id = True, None, next(self._ids)
        elif status == "active":
            self.failing = False


def _plan(entries: list[object]) -> PlanUpdated:
    rest = iter(entries)
    steps = (
        PlanStep(first_text(entry, "content", "title") or "", _STEPS.get(text(entry, "status"), StepStatus.PENDING))
        for entry in rest
    )
    kept = tuple(islice((step for step in steps if step.text), MOST_STEPS))
    return PlanUpdated(kept, unread=len(list(rest)))


def _commands(listed: list[object]) -> tuple[SlashCommand, ...]:
    return tuple(
        SlashCommand(name, text(command, "description"), text(command, "input", "hint"))
        for command in listed[:MOST_COMMANDS]
        if (name := text(command, "name").removeprefix("/"))
    )


def epoch(moment: str) -> float | None:
    try:
        return datetime.fromisoformat(moment).timestamp()
    except (ValueError, OverflowError):
        return None

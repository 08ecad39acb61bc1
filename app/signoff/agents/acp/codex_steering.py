"""Works out when a steer reached Codex's model, which Codex does not say in version 1 of the protocol.

It reads its steers between two model calls, and reports its usage after each call and its tools. So output that follows
such a report comes from a model that has them. That can be one call early, if output was on its way as the steer went.
So where a turn is cut off within a call of that point, the history decides.

One turn of ours can be two of Codex's: a plan, and the work on it. Between the two it takes no steer.
"""

from collections.abc import Awaitable, Callable

from signoff.agents.acp.connection import Connection
from signoff.agents.acp.steering import Steer, Steers
from signoff.agents.acp.wire import Json, content_text, fields, text
from signoff.agents.port import Emit
from signoff.core.events import Level, NoticeRaised, SteerLost
from signoff.core.failure import SignoffError

_OUTPUT = ("agent_message_chunk", "agent_thought_chunk", "tool_call")
_HISTORY = ("user_", "agent_", "tool_call", "plan", "subagent_", "session_message", "compaction_")


class CodexSteers(Steers):
    def __init__(
        self,
        connection: Connection,
        session_id: str,
        emit: Emit,
        load: Callable[[], Awaitable[None]],
        is_job: Callable[[str], bool],
    ) -> None:
        """`load` has the agent replay its history. `is_job` knows the calls that may report meanwhile."""
        super().__init__(connection, session_id, emit)
        self._load = load
        self._is_job = is_job
        self._reports_due: dict[Steer, int] = {}
        """For each that Codex took, how many reports of usage come before the call that has it.

        One stays here for a call after its delivery.
        """
        self._has_output = False
        """Since the last report. Without any, a steer makes Codex begin the call anew, and report nothing."""
        self._is_failing = False
        self._is_active = False
        self._said: list[str] = []
        """The texts of the turn's prompt and of the steers that the model surely has."""
        self._replayed: list[str] | None = None

    def begin_turn(self, prompt: list[Json]) -> None:
        super().begin_turn(prompt)
        self._reports_due, self._has_output, self._is_failing = {}, False, False
        self._is_active = False
        self._said = [text(block, "text") for block in prompt[:1]]

    def are_settled(self, *, is_cut_off: bool) -> bool:
        return not (self._with_agent or (is_cut_off and self._reports_due))

    def hear(self, method: str, params: Json) -> bool:
        if method != "session/update":
            return False
        if text(params, "sessionId") not in ("", self._session_id):
            return self._replayed is not None  # the history has that of each subagent
        update = fields(params, "update")
        kind = text(update, "sessionUpdate")
        if self._replayed is not None:
            if kind == "user_message_chunk":
                self._replayed.append(content_text(update.get("content")))
            is_live = kind == "tool_call_update" and self._is_job(text(update, "toolCallId"))
            return kind.startswith(_HISTORY) and not is_live
        if status := text(update, "_meta", "codex", "threadStatus", "type"):
            self._follow_status(status)
        elif kind == "usage_update":
            self._has_output = False
            self._reports_due = {steer: due - 1 for steer, due in self._reports_due.items()}
        elif (kind, text(update, "status")) == ("compaction_update", "in_progress"):
            self._reports_due = dict.fromkeys(self._reports_due, 1)  # a compaction, which is no call of the turn
            self._has_output = True
        elif kind in _OUTPUT and not self._is_failing:
            self._has_output = True
            self._follow_output()
            if self._is_active:
                self._note_begun()
        return False

    def _follow_status(self, status: str) -> None:
        was_active, self._is_active = self._is_active, status == "active"
        self._is_failing = status == "systemError"
        if self._is_active:
            self._has_output = self._has_output and was_active
            self._note_begun()
        else:
            self._has_begun = False

    def _follow_output(self) -> None:
        for steer, due in list(self._reports_due.items()):
            if due <= 0 and steer in self._with_agent:
                self._deliver(steer)
            if due < 0:
                del self._reports_due[steer]
                self._said.append(_words(steer))

    def _may_resume(self) -> bool:
        return bool(self._said)  # not in a command: `/review` and `/compact` refuse to their end

    def _note_taken(self, steer: Steer) -> None:
        self._reports_due[steer] = int(self._has_output)

    async def _find_out(self) -> None:
        unsure = list(dict.fromkeys([*self._reports_due, *self._with_agent]))
        if not unsure:
            return
        replayed = self._replayed = []
        try:
            await self._load()
        except SignoffError as error:
            what = "Codex could not say whether the model got your last message"
            self._emit(
                NoticeRaised(
                    Level.WARNING,
                    what,
                    str(error.failure),
                    "If it is back in the queue, the model may have it already.",
                )
            )
            return
        finally:
            self._replayed = None
        expected = [*self._said, *map(_words, unsure)]
        history = [words for words in replayed if words in expected]
        while unsure and history[-len(expected) :] != expected:
            expected.pop()
            if (dropped := unsure.pop()) not in self._with_agent:
                self._emit(SteerLost(dropped.id))
        for steer in unsure:
            if steer in self._with_agent:
                self._deliver(steer)


def _words(steer: Steer) -> str:
    return text(steer.blocks[0], "text")

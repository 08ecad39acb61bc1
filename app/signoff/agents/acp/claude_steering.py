"""Follows a steer through Claude's own queue, whose events `claude.session_params` asks for."""

from signoff.agents.acp.connection import Connection
from signoff.agents.acp.steering import Steer, Steers
from signoff.agents.acp.wire import Json, text
from signoff.agents.port import Emit
from signoff.core.events import SteerRefused

_DROPPED = ("cancelled", "discarded", "refused")


class ClaudeSteers(Steers):
    def __init__(self, connection: Connection, session_id: str, emit: Emit) -> None:
        super().__init__(connection, session_id, emit)
        self._by_uuid: dict[str, Steer] = {}

    def end_turn(self) -> None:
        super().end_turn()
        self._by_uuid.clear()

    def hear(self, method: str, params: Json) -> bool:
        if method != "_claude/sdkMessage" or text(params, "message", "type") != "command_lifecycle":
            return False
        uuid, state = text(params, "message", "command_uuid"), text(params, "message", "state")
        steer = self._by_uuid.get(uuid)
        if state == "queued":
            # Claude makes up the ids and tells no client, but it queues messages in the order of their sending.
            if unnamed := [each for each in self._with_agent if each not in self._by_uuid.values()]:
                self._by_uuid[uuid] = unnamed[0]
        elif steer is None:
            if state == "started":
                self._note_begun()
        elif steer in self._with_agent and state == "started":
            self._deliver(steer)
        elif steer in self._with_agent and state in _DROPPED:
            self._drop(steer)
            self._emit(SteerRefused(steer.id))
        return True

    async def _find_out(self) -> None:
        if self._with_agent:
            self._cancel()  # what is left in its queue would start a turn
            await self._until(lambda: not self._with_agent)

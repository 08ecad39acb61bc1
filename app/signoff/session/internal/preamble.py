"""What the model must be told ahead of the next prompt: a carried-over conversation, and what was undone.

This is its one owner. It stays in the stored session until the adapter says that it went, so it arrives exactly once.
"""

from enum import Enum, auto

from signoff.core.component import Component
from signoff.session.internal.stored_session import StoredSession


class _Delivery(Enum):
    OFFERED = auto()
    SENT = auto()
    ANSWERED = auto()


class Preamble(Component):
    _stored: StoredSession
    _turn_id: str = ""
    _offered: str = ""
    """What that turn's prompt carries."""
    _delivery: _Delivery = _Delivery.OFFERED

    def add(self, text: str) -> None:
        self._stored.set_preamble(joined(self._stored.record.preamble, text))

    def replace(self, text: str) -> None:
        """Starts over, for another agent or a new session of the same one."""
        self._turn_id = ""
        self._stored.set_preamble(text)

    def offer(self, turn_id: str, *, is_repeat: bool) -> str:
        """A prompt that an agent died with is repeated as it was, since the agent may know it by its id or its text."""
        if not (is_repeat and turn_id == self._turn_id):
            self._turn_id = turn_id
            self._offered = self._stored.record.preamble
            self._delivery = _Delivery.OFFERED
        return self._offered

    def offered_to(self, turn_id: str) -> str:
        return self._offered if turn_id == self._turn_id else ""

    def sent(self, turn_id: str) -> None:
        if turn_id == self._turn_id and self._delivery is _Delivery.OFFERED:
            self._delivery = _Delivery.SENT
            self._stored.set_preamble(self._stored.record.preamble.removeprefix(self._offered).lstrip("\n"))

    def answered(self, turn_id: str) -> None:
        if turn_id == self._turn_id and self._delivery is _Delivery.SENT:
            self._delivery = _Delivery.ANSWERED

    def lost(self, turn_id: str) -> None:
        if turn_id == self._turn_id and self._delivery is not _Delivery.OFFERED:
            self._delivery = _Delivery.OFFERED
            self._stored.set_preamble(joined(self._offered, self._stored.record.preamble))

    def agent_died(self, turn_id: str) -> None:
        """An agent that never replied may have died before it stored the message."""
        if self._delivery is _Delivery.SENT:
            self.lost(turn_id)


def joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))

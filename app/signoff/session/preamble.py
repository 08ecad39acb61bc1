"""What the model must be told ahead of the next prompt: a carried-over conversation, and what was undone.

This is its one owner. It stays in the stored session until the adapter says that it went, so it arrives exactly once.
"""

from signoff.session.state import SessionState

NO_CONTEXT = "It starts with no context."
"""The notice's detail where the user kept the conversation from an agent. Stored transcripts are searched for it."""


class Preamble:
    def __init__(self, state: SessionState) -> None:
        self._state = state
        self._turn_id = ""
        self._offered = ""
        """What that turn's prompt carries."""
        self._is_sent = False

    def add(self, text: str) -> None:
        self._keep(joined(self._state.record.preamble, text))

    def replace(self, text: str) -> None:
        """For another agent, or a new session of the same one."""
        self._turn_id = ""
        self._keep(text)

    def offer(self, turn_id: str, *, is_repeat: bool) -> str:
        """A prompt that an agent died with is repeated as it was, since the agent may know it by its id or its text."""
        if not (is_repeat and turn_id == self._turn_id):
            self._turn_id, self._offered, self._is_sent = turn_id, self._state.record.preamble, False
        return self._offered

    def sent(self, turn_id: str) -> None:
        if turn_id == self._turn_id and not self._is_sent:
            self._is_sent = True
            self._keep(self._state.record.preamble.removeprefix(self._offered).lstrip("\n"))

    def lost(self, turn_id: str) -> None:
        if turn_id == self._turn_id and self._is_sent:
            self._is_sent = False
            self._keep(joined(self._offered, self._state.record.preamble))

    def _keep(self, text: str) -> None:
        self._state.update(preamble=text)


def joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))

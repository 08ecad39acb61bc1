"""Adds prompts to a running turn through OpenCode 2's inbox, and takes back those that the turn left unread."""

from functools import partial

from signoff.agents.opencode.calls import Calls, message_id
from signoff.agents.opencode.client import Refused
from signoff.agents.opencode.tasks import AdapterTasks
from signoff.agents.port import Emit
from signoff.core.events import SteerDelivered, SteerRefused
from signoff.core.prompts import Prompt


class Steers:
    def __init__(self, calls: Calls, tasks: AdapterTasks, emit: Emit) -> None:
        self._calls, self._tasks, self._emit = calls, tasks, emit
        self._early: list[Prompt] = []
        self._is_open = False

    def add(self, prompt: Prompt) -> None:
        if self._is_open:
            self._tasks.in_order(partial(self._send, prompt))
        else:
            self._early.append(prompt)

    def open(self) -> None:
        """The server has the turn's own prompt."""
        self._is_open = True
        early, self._early = self._early, []
        for prompt in early:
            self.add(prompt)

    def close(self) -> None:
        self._is_open = False
        self._early.clear()

    async def settle(self) -> None:
        """Once the server is idle. The inbox outlasts the turn, and would go to the model with the next prompt."""
        self.close()
        await self._tasks.clear_lane()
        unread = self._calls.translator.steers
        if not unread:
            return
        await self._calls.discard_steers()
        for key, prompt in list(unread.items()):
            was_read = await self._calls.has_message(prompt)  # its event may still be on its way
            if unread.pop(key, None):
                self._emit(SteerDelivered(prompt.id) if was_read else SteerRefused(prompt.id))

    async def _send(self, prompt: Prompt) -> None:
        """Safe to repeat, since the server knows a message by its id."""
        unread = self._calls.translator.steers
        unread[message_id(prompt)] = prompt
        try:
            await self._calls.steer(prompt)
        except Refused as error:
            if unread.pop(message_id(prompt), None):
                self._emit(SteerRefused(prompt.id, error.failure.why or error.failure.what))

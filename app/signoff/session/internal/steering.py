"""Gets prompts into the running turn. Each stays in the queue until the agent reports that the model has it."""

from signoff.core.component import Component
from signoff.core.events import Level, SteerDelivered, SteerLost, SteerRefused
from signoff.core.prompts import SLASH_COMMAND, Prompt, Steer
from signoff.session.internal.agent_process import AgentProcess
from signoff.session.internal.notices import Notices
from signoff.session.internal.queue import PromptQueue
from signoff.session.internal.turn_runner import TurnRunner


class Steering(Component):
    _runner: TurnRunner
    _queue: PromptQueue
    _process: AgentProcess
    _notices: Notices

    @property
    def is_possible(self) -> bool:
        turn, info = self._runner.turn, self._process.status.info
        return bool(turn and turn.can_be_steered and info and info.takes_steers)

    def takes(self, prompt: Prompt) -> bool:
        """An agent runs a slash command only as a turn of its own."""
        return self.is_possible and not SLASH_COMMAND.fullmatch(prompt.text)

    def add(self, prompt: Prompt) -> None:
        self._queue.add_steer(prompt)
        self.send_waiting()

    def send_waiting(self) -> None:
        """Called again when the agent has the turn's own prompt, which must come first."""
        turn, agent = self._runner.turn, self._process.agent
        if not (self.is_possible and agent and turn) or turn.is_waiting:
            return
        for item in self._queue.items:
            if item.steer is Steer.WAITING:
                self._queue.set_steer(item.prompt.id, Steer.SENT)
                agent.steer(item.prompt)

    def follow(self, event: SteerDelivered | SteerRefused) -> None:
        if not any(item.prompt.id == event.prompt_id and item.steer for item in self._queue.items):
            return
        self._queue.set_steer(event.prompt_id, None)
        if isinstance(event, SteerRefused):
            if event.why:
                what = f"{self._process.status.title} did not take your message into this turn, so it is queued"
                self._notices.notify(Level.WARNING, what, event.why)
        elif prompt := self._queue.remove(event.prompt_id):
            self._runner.note_steered(prompt)

    def take_back(self, lost: SteerLost) -> None:
        turn = self._runner.turn
        if turn and (prompt := next((one for one in turn.steers if one.id == lost.prompt_id), None)):
            self._runner.note_steer_lost(prompt)
            self._queue.add_first(prompt, held=True)

"""Decides when the next turn begins: from the queue, as a retry, or as a compaction."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from signoff.core.commands import Stop
from signoff.core.component import Component
from signoff.core.events import Ending, TurnEnded
from signoff.core.failure import SignoffError
from signoff.core.mentions import Source, Sources, not_pasted
from signoff.core.prompts import AGENTS_OWN, Prompt, When
from signoff.core.turn_state import TurnState
from signoff.core.value import replace
from signoff.session.internal.agent_process import AgentProcess
from signoff.session.internal.attaching import Attacher
from signoff.session.internal.notices import Notices
from signoff.session.internal.queue import PromptQueue
from signoff.session.internal.setup import Setup
from signoff.session.internal.steering import Steering
from signoff.session.internal.stored_session import StoredSession
from signoff.session.internal.turn_runner import TurnRunner
from signoff.session.missing_folder import require_folder


class Scheduler(Component):
    _runner: TurnRunner
    _queue: PromptQueue
    _steering: Steering
    _process: AgentProcess
    _attacher: Attacher
    _setup: Setup
    _stored: StoredSession
    _notices: Notices
    _pauses: int = 0
    _after_turn: Callable[[], None] | None = None

    @property
    def is_paused(self) -> bool:
        """No turn may begin, because files are being restored or the session is closed."""
        return self._pauses > 0

    async def submit(self, text: str, sources: Sources | None = None, when: When = When.AFTER_TURN) -> None:
        """Sends a prompt, or queues it. Raises, with nothing sent, if a file that it mentions cannot be attached.

        `sources` says which of its `@` may attach a file. Without it, the user typed them all.
        """
        info = self._process.status.info
        self.add(await self.prepare(text, sources, takes_images=info is None or info.takes_images), when)

    async def prepare(self, text: str, sources: Sources | None = None, *, takes_images: bool = True) -> Prompt:
        """The first half of `submit`: the prompt with its attachments. Nothing is sent."""
        if text.startswith(AGENTS_OWN):
            text = "/" + text.removeprefix(AGENTS_OWN)
        prompt = Prompt(uuid.uuid4().hex, text)
        if "@" not in text:
            return prompt
        sources = Source.TYPED.times(text.count("@")) if sources is None else sources
        if not any(not_pasted(sources)):
            return prompt
        return await self._attacher.attach(prompt, sources, takes_images=takes_images)

    def add(self, prompt: Prompt, when: When = When.AFTER_TURN) -> None:
        if when is When.NEXT_CALL and self._steering.takes(prompt):
            self._steering.add(prompt)
        elif when is When.AFTER_STOP:
            self._queue.require_room(prompt)
            self._runner.make_way()
            self._queue.add_first(prompt)
        else:
            self._queue.add(prompt)
        self.advance()

    def stop_for_queue(self) -> None:
        """Stops the turn, and goes on with the prompts that were waiting."""
        waiting = {item.prompt.id for item in self._queue.items if not item.held}
        self._runner.make_way()
        self._queue.release(waiting)
        self.advance()

    def release_queue(self) -> None:
        self._queue.release()
        self.advance()

    def resend(self) -> None:
        """Runs the failed turn again: on from where a dead agent left it, or else as a new prompt."""
        failed = self._runner.failed
        if self._runner.turn or not failed or not failed.prompt:
            raise SignoffError("There is no failed turn to send again")
        self._require_no_pause("The turn was not sent again")
        self._runner.forget_failed()
        if failed.state is TurnState.LOST:
            self._runner.repeat(failed)
        else:
            self._queue.add_first(replace(failed.prompt, id=uuid.uuid4().hex))
            self.advance()

    def compact(self) -> None:
        if self._runner.turn or not self._process.agent:
            why = f"{self._process.status.title} must be ready and between turns."
            raise SignoffError("Nothing was compacted", why)
        self._require_no_pause("Nothing was compacted")
        self._runner.compact()

    def after_turn(self, action: Callable[[], None]) -> None:
        """Calls `action` when the current turn has ended, before the next begins. It replaces any that waits."""
        self._after_turn = action

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1
            self.advance()

    def close(self) -> None:
        """Ends the current turn, and begins no other."""
        self._pauses += 1
        self._after_turn = None
        self._runner.apply(Stop("closing the session"))
        if self._runner.turn:
            self._runner.apply(TurnEnded(self._runner.turn.id, Ending.STOPPED))

    def advance(self) -> None:
        """Sends the next prompt, if there is one and nothing stands in its way."""
        if self._runner.turn or self.is_paused:
            return
        try:
            if action := self._after_turn:
                self._after_turn = None
                action()
            if prompt := self._queue.next:
                self._send_when_ready(prompt)
        except SignoffError as error:
            self._queue.hold()
            self._notices.fail(error.failure)

    def _send_when_ready(self, prompt: Prompt) -> None:
        require_folder(self._stored.record, "The prompt was not sent, and is held in the queue")
        self._process.discard_if_broken()
        agent = self._process.status
        if not (self._setup.lets_prompt_go() and agent.is_ready and agent.info):
            self._process.start()
            return
        images = [file.name for file in prompt.attachments if file.mime.startswith("image/")]
        if images and not agent.info.takes_images:
            raise SignoffError(f"{agent.title} takes no images", ", ".join(images), "/queue edits the prompt.")
        self._queue.remove(prompt.id)
        self._runner.send(prompt)

    def _require_no_pause(self, what: str) -> None:
        require_folder(self._stored.record, what)
        if self.is_paused:
            raise SignoffError(what, "Files are being restored.", "Try again when that is done.")

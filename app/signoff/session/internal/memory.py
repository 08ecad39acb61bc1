"""Chooses what the agent remembers: a fork of one of its sessions, an earlier session, or else a hand-over."""

from collections.abc import Sequence

from signoff.core.abandoned import begins_turn
from signoff.core.component import Component
from signoff.core.conversations import NOT_OURS, turns_after
from signoff.core.events import Level
from signoff.core.failure import Failure
from signoff.core.handover import last_move, retold
from signoff.core.rewinds import AgentMemory
from signoff.core.text import count
from signoff.core.transcript import Block, Transcript, UserMessage
from signoff.core.value import replace
from signoff.session.internal.notices import Notices
from signoff.session.internal.preamble import Preamble
from signoff.session.internal.stored_session import StoredSession
from signoff.store.records import SessionRecord


class Memory(Component):
    _stored: StoredSession
    _preamble: Preamble
    _notices: Notices

    @property
    def present(self) -> AgentMemory:
        record = self._stored.record
        return AgentMemory(record.agent, record.directory, record.agent_session, record.fork_at, record.preamble)

    def note_bookmark(self, turn_id: str, bookmark: str) -> None:
        """Only a prompt's first bookmark counts: one from a repeat would lie after the first attempt."""
        transcript = self._stored.transcript
        for index in reversed(range(len(transcript.blocks))):
            prompt = transcript.blocks[index]
            if isinstance(prompt, UserMessage) and prompt.turn_id == turn_id and begins_turn(prompt):
                if prompt.memory is None:
                    memory = replace(self.present, fork_at=bookmark, preamble=self._preamble.offered_to(turn_id))
                    transcript.replace(index, replace(prompt, memory=memory))
                return

    def use(self, memory: AgentMemory) -> None:
        """It holds from the agent's next start."""
        self._stored.set_agent_session(memory.session, memory.fork_at)
        self._preamble.replace(memory.preamble)

    def catch_up(self, history: Sequence[Block], shown: Sequence[Block], agent_title: str) -> None:
        """Shows the turns that the agent remembers and the transcript lacks."""
        if later := turns_after(history, shown):
            self._stored.transcript.extend(later)
            added = count(sum(map(begins_turn, later)), "turn").removeprefix("1 ")
            self._notices.notify(Level.INFO, f"The last {added} took place in {agent_title} itself", NOT_OURS)

    async def fork_failed(self, failure: Failure) -> None:
        transcript = self._stored.transcript
        self.use(await afresh(self._stored.record, transcript, len(transcript.blocks)))
        what = "The agent could not fork its session. It starts afresh, and is told the conversation so far"
        self._notices.notify(Level.INFO, what, failure.why)


async def memory_before(record: SessionRecord, transcript: Transcript, index: int) -> AgentMemory:
    """For the session's present agent, the conversation up to the prompt at `index`."""
    prompt = transcript.blocks[index]
    assert isinstance(prompt, UserMessage)
    if prompt.memory and is_usable(prompt.memory, record, transcript.blocks, index):
        return prompt.memory
    return await afresh(record, transcript, index)


def is_usable(memory: AgentMemory, record: SessionRecord, blocks: Sequence[Block], index: int) -> bool:
    """`memory` is of the time of that block. It is of no use in another agent or folder, or after any /agent."""
    return (memory.agent, memory.directory) == (record.agent, record.directory) and last_move(blocks) < index


async def afresh(record: SessionRecord, transcript: Transcript, end: int) -> AgentMemory:
    return AgentMemory(record.agent, record.directory, None, preamble=await retold(transcript, end))

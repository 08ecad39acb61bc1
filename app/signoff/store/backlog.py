"""Writes that wait their turn. A later write to the same thing replaces the earlier one, which bounds them."""

from collections.abc import Callable, Hashable

from signoff.core.value import replace
from signoff.store import blocks, sessions
from signoff.store.database import Database

Write = Callable[[Database], None]


class Backlog:
    def __init__(self) -> None:
        self.writes: dict[tuple[str | None, Hashable], Write] = {}
        """By session, if the write belongs to one, and by what it writes."""
        self.blocks: dict[tuple[str, int], blocks.Snapshot] = {}

    def __bool__(self) -> bool:
        return bool(self.writes or self.blocks)

    def add_block(self, session_id: str, position: int, taken: blocks.Snapshot) -> None:
        if unwritten := self.blocks.get((session_id, position)):
            taken = replace(taken, unchanged=min(taken.unchanged, unwritten.unchanged))
        self.blocks[session_id, position] = taken

    def add(self, later: "Backlog") -> None:
        self.writes |= later.writes
        for (session_id, position), taken in later.blocks.items():
            self.add_block(session_id, position, taken)

    def forget(self, session_id: str) -> None:
        self.writes = {key: write for key, write in self.writes.items() if key[0] != session_id}
        self.blocks = {key: taken for key, taken in self.blocks.items() if key[0] != session_id}

    def apply(self, db: Database) -> None:
        for write in self.writes.values():
            write(db)
        numbers = {session_id: sessions.number_of(db, session_id) for session_id in {key[0] for key in self.blocks}}
        for (session_id, position), taken in self.blocks.items():
            blocks.save(db, numbers[session_id], position, taken)

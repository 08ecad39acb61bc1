"""Transcripts as rows.

A block is a head and a body. The head is piece 0: its fields as JSON, and a heading to search. The body, which is the
text that can be long and can grow, is cut into pieces 1 and up, so that a change costs only the pieces that it touches.
A piece's id packs session, block and piece, so a transcript is one range of ids and a search hit names its own place.
"""

from collections.abc import Iterator, Sequence
from typing import Any, get_args

from signoff.core.checks import CheckState, CommandRun
from signoff.core.events import Level
from signoff.core.outlines import KEPT_BLOCKS, KEPT_CHARACTERS, REPLY, can_leave_memory, size_of, stand_in_for
from signoff.core.transcript import AgentText, Block, Notice, Plan, Stored, ToolUse, UserMessage
from signoff.core.value import Value, replace
from signoff.store import codec, stand_ins, words
from signoff.store.codec import DamagedError, expect
from signoff.store.database import Database

_SESSION_SHIFT = 40
_BLOCK_SHIFT = 16
_PIECE_MASK = (1 << _BLOCK_SHIFT) - 1
PIECE_SIZE = 4000
_KINDS = {kind.__name__: kind for kind in get_args(Block) if kind is not Stored}
_MISSING = Notice(Level.WARNING, "A step was lost with the store's earlier file", for_agent="A step is missing here.")

Piece = tuple[int, bool, str, str | None]
"""Its offset in the body, whether it is in the search index, its text, and a head's fields."""


class Snapshot(Value):
    """A block at one moment, safe to hand to another thread."""

    block: Block
    body: str
    unchanged: int = 0
    """How many characters at the start of the body are stored already."""


def snapshot(block: Block, previous: Snapshot | None) -> Snapshot:
    match block:
        case AgentText() | UserMessage():
            body = block.text
        case ToolUse():
            body = block.call.output
        case CommandRun():
            body = block.output
        case _:
            body = ""
    grew = (
        previous is not None
        and is_running(previous.block) == is_running(block)
        and (previous.block is block or body.startswith(previous.body))
    )
    return Snapshot(block, body, len(previous.body) if previous and grew else 0)


def save(db: Database, session: int, position: int, taken: Snapshot) -> None:
    head = _head_id(session, position)
    heading, fields = _head(taken.block)
    _put(db, head, head, [(0, bool(heading), heading, codec.encode([type(taken.block).__name__, fields]))])
    last = head + _PIECE_MASK
    resumed = db.run(
        "SELECT id, start FROM pieces WHERE id > ? AND id <= ? AND start < ? ORDER BY id DESC LIMIT 1",
        *(head, last, taken.unchanged),
    )
    first, start = resumed[0] if resumed else (head + 1, 0)
    # A running tool's output may be replaced wholesale many times a second, so it is indexed when the tool ends.
    _put(db, first, last, _cut(taken.body, start, indexed=not is_running(taken.block)))
    if not can_leave_memory(taken.block):
        db.run("DELETE FROM outlines WHERE id = ?", head)
    else:
        db.run("REPLACE INTO outlines VALUES (?, ?, ?)", head, *_outline(taken))


def load(db: Database, session: int) -> list[Block]:
    """With stand-ins for the calls and replies that are not among the newest."""
    (first, last), length = _range(session), length_of(db, session)
    found: dict[int, Block] = {
        _position(head): stand_ins.decode(shape, names)
        for head, shape, names in db.stream(
            "SELECT id, shape, names FROM outlines WHERE id BETWEEN ? AND ?", first, last
        )
    }
    for position, block in read(db, session, [position for position in range(length) if position not in found]):
        found[position] = stand_in_for(block) if can_leave_memory(block) else block
    transcript = [found[position] for position in range(length)]
    stored = [position for position in reversed(range(length)) if isinstance(transcript[position], Stored)]
    last_reply = next(([position] for position in stored if transcript[position] is REPLY), [])
    for positions in (stored[:KEPT_BLOCKS], last_reply):
        for position, block in read_some(db, session, positions).items():
            transcript[position] = block
    return transcript


def length_of(db: Database, session: int) -> int:
    end = db.value("SELECT max(id) FROM pieces WHERE id BETWEEN ? AND ?", *_range(session))
    return 0 if end is None else _position(end) + 1


def read(db: Database, session: int, positions: Sequence[int]) -> Iterator[tuple[int, Block]]:
    """One at a time, in that order."""
    for position in positions:
        head = _head_id(session, position)
        rows = db.run("SELECT text, fields FROM pieces WHERE id BETWEEN ? AND ?", head, head + _PIECE_MASK)
        if rows and rows[0][1] is None:
            raise DamagedError("a block has no head")
        body = "".join([expect(str, text) for text, _ in rows[1:]])
        yield position, _block(codec.parse(rows[0][1]), body) if rows else _MISSING


def read_some(db: Database, session: int, positions: Sequence[int]) -> dict[int, Block]:
    """The first, and as many of the next as a transcript keeps whole."""
    found, room = {}, KEPT_CHARACTERS
    for position, block in read(db, session, positions):
        found[position] = block
        if (room := room - size_of(block)) < 0:
            break
    return found


def delete(db: Database, session: int) -> None:
    _put(db, *_range(session), [])
    db.run("DELETE FROM outlines WHERE id BETWEEN ? AND ?", *_range(session))


def sessions_with(db: Database, term: str) -> set[int]:
    query = f"SELECT DISTINCT rowid >> {_SESSION_SHIFT} FROM search WHERE search MATCH ?"
    return {session for (session,) in db.run(query, words.expression(term))}


def first_matches(db: Database, term: str, sessions: list[int]) -> dict[int, tuple[str, int]]:
    """For each session, the text around the term and the index of its block."""
    # A whole word is looked up in one session at once. A prefix costs a pass over all, so it is asked for only once.
    probe = "SELECT rowid FROM search WHERE search MATCH ? AND rowid BETWEEN ? AND ? LIMIT 1"
    pieces = {session: db.value(probe, words.expression(term, whole=True), *_range(session)) for session in sessions}
    if others := [session for session, piece in pieces.items() if piece is None]:
        query = (
            f"SELECT rowid >> {_SESSION_SHIFT} AS session, min(rowid) FROM search WHERE search MATCH ?"
            f" AND rowid BETWEEN ? AND ? AND session IN ({','.join(map(str, others))}) GROUP BY session"
        )
        pieces.update(db.run(query, words.expression(term), _range(min(others))[0], _range(max(others))[1]))
    return {
        session: (words.snippet(_text_from(db, piece), term), _position(piece)) for session, piece in pieces.items()
    }


def _text_from(db: Database, piece_id: int) -> str:
    """A piece's text, and a little of what follows it in the block."""
    following = db.value("SELECT text FROM pieces WHERE id = ? AND start > 0", piece_id + 1) or ""
    return f"{db.value('SELECT text FROM pieces WHERE id = ?', piece_id)}{following[:200]}"


def _range(session: int) -> tuple[int, int]:
    return session << _SESSION_SHIFT, ((session + 1) << _SESSION_SHIFT) - 1


def _head_id(session: int, position: int) -> int:
    return session << _SESSION_SHIFT | position << _BLOCK_SHIFT


def _position(piece_id: int) -> int:
    return (piece_id & ((1 << _SESSION_SHIFT) - 1)) >> _BLOCK_SHIFT


def _outline(taken: Snapshot) -> tuple[str, str]:
    block = taken.block  # the event loop may be appending to a text, so only its snapshot is read
    return stand_ins.encode(
        stand_in_for(AgentText(taken.body, block.reasoning) if isinstance(block, AgentText) else block)
    )


def is_running(block: Block) -> bool:
    if isinstance(block, CommandRun):
        return block.state is CheckState.RUNNING
    return isinstance(block, ToolUse) and not block.call.status.is_over


def _head(block: Block) -> tuple[str, object]:
    match block:
        case AgentText():
            return "", block.reasoning
        case UserMessage():
            return " ".join(block.attachments), replace(block, text="")
        case ToolUse():
            return block.call.title, replace(block, call=replace(block.call, output=""))
        case CommandRun():
            return block.command, replace(block, output="")
        case Plan():
            return "\n".join(step.text for step in block.steps), block
        case Notice():
            return "\n".join(filter(None, (block.text, block.review, block.detail))), block
        case _:
            return "", block


def _block(head: Any, body: str) -> Block:
    match head:
        case ["AgentText", reasoning]:
            return AgentText(body, reasoning)
        case ["UserMessage", dict(fields)]:
            fields["text"] = body
        case ["ToolUse", {"call": dict(call)}]:
            call["output"] = body
        case ["CommandRun", dict(fields)]:
            fields["output"] = body
    match head:
        case [str(kind), fields] if kind in _KINDS:
            block: Block = codec.decoder(_KINDS[kind])(fields)
            return block
    raise DamagedError("a block is of no known kind")


def _cut(body: str, start: int, indexed: bool) -> list[Piece]:
    pieces: list[Piece] = []
    while start < len(body):
        end = start + PIECE_SIZE
        if end < len(body):  # at a line's or a word's end, so that search finds what stands at the cut
            middle = end - PIECE_SIZE // 2
            end = body.rfind("\n", middle, end) + 1 or body.rfind(" ", middle, end) + 1 or end
        pieces.append((start, indexed, body[start:end], None))
        start = end
    return pieces


def _put(db: Database, first: int, last: int, pieces: list[Piece]) -> None:
    """Make `pieces` all that there is from id `first` to id `last`, touching only the rows that differ."""
    missing = dict(enumerate(pieces, first))
    stored = db.stream("SELECT id, start, indexed, text, fields FROM pieces WHERE id BETWEEN ? AND ?", first, last)
    for row in stored:
        piece_id, _, indexed, text, _ = row
        if missing.get(piece_id) == row[1:]:
            del missing[piece_id]
            continue
        db.run("DELETE FROM pieces WHERE id = ?", piece_id)
        if indexed:
            db.run("INSERT INTO search (search, rowid, text) VALUES ('delete', ?, ?)", piece_id, words.spaced(text))
    for piece_id, piece in missing.items():
        db.run("INSERT INTO pieces VALUES (?, ?, ?, ?, ?)", piece_id, *piece)
        _, indexed, text, _ = piece
        if indexed:
            db.run("INSERT INTO search (rowid, text) VALUES (?, ?)", piece_id, words.spaced(text))

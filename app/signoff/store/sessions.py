"""The SQL for sessions: their records, and loading and finding them."""

from collections.abc import Iterable, Mapping, Sequence

from signoff.core.failure import SignoffError
from signoff.core.transcript import Block, ToolUse, UserMessage
from signoff.core.value import replace
from signoff.store import approvals, blocks, codec, unsent, words
from signoff.store.database import Database
from signoff.store.records import SavedSession, SessionHit, SessionRecord

_LIST_THEM = "`signoff sessions` lists them."


def number_of(db: Database, session_id: str) -> int:
    """Blocks may be saved ahead of the record. Until that comes, the session is not listed."""
    query = "SELECT number FROM sessions WHERE id = ?"
    if (number := db.value(query, session_id)) is None:
        db.run("INSERT INTO sessions (id) VALUES (?)", session_id)
        number = db.value(query, session_id)
    return int(number)


def save(db: Database, record: SessionRecord) -> None:
    # A rename from another process holds against the live session's saves, until its user renames it too.
    db.run(
        "UPDATE sessions SET renamed = CASE WHEN title = ? OR ? THEN renamed END, title = ?, directory = ?,"
        " origin = ?, updated = ?, record = ? WHERE number = ?",
        *(record.title, record.title_is_automatic, record.title),
        *(record.directory, record.origin, record.updated, codec.encode(record)),
        number_of(db, record.id),
    )


def load(db: Database, session_id: str) -> SavedSession:
    number = _existing(db, session_id)
    transcript = blocks.load(db, number)
    waiting = (block.request_id for block in transcript if isinstance(block, ToolUse) and block.waiting)
    decided = approvals.decided(db, session_id, waiting)
    draft, queue = unsent.draft(db, session_id), unsent.queue(db, session_id)
    return SavedSession(_record(db, number), transcript, draft, queue, decided)


def read_blocks(db: Database, session_id: str, positions: Sequence[int]) -> dict[int, Block]:
    """The first of them, and maybe more."""
    return blocks.read_some(db, _existing(db, session_id), positions)


def copy_blocks(db: Database, source_id: str, target_id: str, places: Mapping[int, int]) -> int:
    """From each position to its place. Returns how many of the first it has copied."""
    found, target = read_blocks(db, source_id, list(places)), number_of(db, target_id)
    for position, block in found.items():
        blocks.save(db, target, places[position], blocks.snapshot(block, None))
    return len(found)


def find(db: Database, prefix: str) -> SessionRecord:
    found = dict(db.run("SELECT id, number FROM sessions WHERE instr(id, ?) = 1 AND record NOT NULL", prefix))
    if prefix in found or not prefix or not found:
        return _record(db, _existing(db, prefix))
    if len(found) > 1:
        some = ", ".join(sorted(found)[:5]) + (", …" if len(found) > 5 else "")
        raise SignoffError(f"{len(found)} sessions start with {prefix}", some, f"Give more of the id. {_LIST_THEM}")
    return _record(db, *found.values())


def search(db: Database, query: str, directory: str | None, limit: int) -> list[SessionHit]:
    """Sessions that have every term of the query, each in the title or anywhere in the transcript."""
    titles: dict[int, str] = dict(
        db.run(
            "SELECT number, coalesce(renamed, title) FROM sessions WHERE record NOT NULL"
            " AND (? IS NULL OR ? IN (directory, origin)) ORDER BY updated DESC, number DESC",
            *(directory, directory),
        )
    )
    shown: dict[int, str] = {}
    terms = sorted(words.terms(query), key=len, reverse=True)  # The longest makes the most telling snippet.
    for term in terms:
        holding, plain = blocks.sessions_with(db, term) if titles else set(), words.folded(term)
        titles = {n: title for n, title in titles.items() if n in holding or plain in words.folded(title)}
        shown = dict.fromkeys(holding, term) | shown
    in_title = {n: sum(words.folded(term) in words.folded(title) for term in terms) for n, title in titles.items()}
    numbers = sorted(titles, key=lambda number: -in_title[number])[:limit]
    places: dict[int, tuple[str, int]] = {}
    for term in set(shown.values()):
        places |= blocks.first_matches(db, term, [number for number in numbers if shown.get(number) == term])
    return [SessionHit(_record(db, n), 0 < in_title[n] == len(terms), *places.get(n, ("", None))) for n in numbers]


def rename(db: Database, session_id: str, title: str) -> None:
    db.run("UPDATE sessions SET renamed = ? WHERE number = ?", title, _existing(db, session_id))


def delete(db: Database, session_id: str) -> None:
    blocks.delete(db, number_of(db, session_id))
    db.run("DELETE FROM sessions WHERE id = ?", session_id)
    db.run("DELETE FROM unsent WHERE session_id = ?", session_id)
    db.run("DELETE FROM grants WHERE session_id = ?", session_id)


def note_agent_session(db: Database, agent_session: str) -> None:
    db.run("INSERT OR IGNORE INTO agent_sessions VALUES (?)", agent_session)


def agent_sessions_among(db: Database, ids: Iterable[str]) -> set[str]:
    return {each for each in ids if db.value("SELECT 1 FROM agent_sessions WHERE id = ?", each)}


def prompts(db: Database, session_id: str) -> list[str]:
    """Those that were sent, and those that wait in the queue."""
    try:
        saved = load(db, session_id)
    except (SignoffError, codec.DamagedError):  # A session that cannot be read must still be deletable.
        return []
    sent = (block.text for block in saved.blocks if isinstance(block, UserMessage))
    return [*sent, *(prompt.text for prompt in saved.queue)]


def _existing(db: Database, session_id: str) -> int:
    number: int | None = db.value("SELECT number FROM sessions WHERE id = ? AND record NOT NULL", session_id)
    if number is None:
        raise SignoffError(f"There is no session {session_id!r}", remedy=_LIST_THEM)
    return number


def _record(db: Database, number: int) -> SessionRecord:
    ((renamed, record),) = db.run("SELECT renamed, record FROM sessions WHERE number = ?", number)
    saved: SessionRecord = codec.decoder(SessionRecord)(codec.parse(record))
    return saved if renamed is None else replace(saved, title=renamed, title_is_automatic=False)

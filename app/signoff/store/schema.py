"""The store's format. A change is a new entry in `MIGRATIONS`; an entry that was released never changes."""

APPLICATION_ID = int.from_bytes(b"sign")

_HAS_CHANGES = "json_type(CAST(fields AS TEXT), '$[1].call.changes') = 'array'"
_MOVED_CHANGES = """json_remove(
    json_set(
        CAST(fields AS TEXT),
        '$[1].call.footprint',
        json_object('changes', json_extract(CAST(fields AS TEXT), '$[1].call.changes'))
    ),
    '$[1].call.changes'
)"""

# Entry n takes a store from format n to n + 1. Format 0 is the empty file.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        """CREATE TABLE sessions (
            number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, title TEXT NOT NULL DEFAULT '',
            renamed TEXT, directory TEXT, origin TEXT, updated REAL, record TEXT
        )""",
        """CREATE TABLE unsent (
            session_id TEXT NOT NULL, kind TEXT NOT NULL, content TEXT NOT NULL, PRIMARY KEY (session_id, kind)
        )""",
        """CREATE TABLE pieces (
            id INTEGER PRIMARY KEY, start INTEGER NOT NULL, indexed INTEGER NOT NULL, text TEXT NOT NULL, fields TEXT
        )""",
        """CREATE VIRTUAL TABLE search USING fts5(
            text, content='', columnsize=0, tokenize='unicode61 remove_diacritics 2'
        )""",
        """CREATE TABLE decisions (
            at REAL NOT NULL, session_id TEXT NOT NULL, request_id TEXT NOT NULL, directory TEXT NOT NULL,
            agent TEXT NOT NULL, action TEXT NOT NULL, subject TEXT NOT NULL, outcome TEXT NOT NULL,
            decided_by TEXT NOT NULL, reason TEXT NOT NULL, subagent TEXT, UNIQUE (session_id, request_id)
        )""",
        "CREATE TABLE grants (rule TEXT NOT NULL, directory TEXT NOT NULL, session_id TEXT, created REAL NOT NULL)",
        "CREATE TABLE rule_uses (rule TEXT PRIMARY KEY, uses INTEGER NOT NULL)",
        "CREATE TABLE history (number INTEGER PRIMARY KEY, size INTEGER NOT NULL, text TEXT NOT NULL)",
        "CREATE TABLE remembered (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    ),
    # A tool call's changes moved into its footprint. Text with a lone surrogate is stored as a blob, and stays one.
    (
        f"UPDATE pieces SET fields = {_MOVED_CHANGES} WHERE typeof(fields) = 'text' AND {_HAS_CHANGES}",
        f"UPDATE pieces SET fields = CAST({_MOVED_CHANGES} AS BLOB) WHERE typeof(fields) = 'blob' AND {_HAS_CHANGES}",
    ),
    # Agents have already run wherever there is a session, so those folders are trusted.
    (
        "CREATE TABLE trusted (directory TEXT PRIMARY KEY)",
        "INSERT INTO trusted SELECT DISTINCT coalesce(origin, directory) FROM sessions WHERE record NOT NULL",
    ),
    # The prompt history names the session that each entry was last typed in.
    ("ALTER TABLE history ADD COLUMN session_id TEXT",),
    # A decision names its turn.
    ("ALTER TABLE decisions ADD COLUMN turn_id TEXT",),
    # The agents' ids for the sessions that were ever ours, which outlast a deletion.
    (
        "CREATE TABLE agent_sessions (id TEXT PRIMARY KEY) WITHOUT ROWID",
        """INSERT OR IGNORE INTO agent_sessions SELECT json_extract(CAST(record AS TEXT), '$.agent_session')
            FROM sessions WHERE json_valid(CAST(record AS TEXT))""",
    ),
    # What stays in memory of a call or a reply, by the id of its head. A block without a row here is read whole.
    ("CREATE TABLE outlines (id INTEGER PRIMARY KEY, shape TEXT NOT NULL, names TEXT NOT NULL)",),
)

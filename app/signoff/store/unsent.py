"""The SQL for what is typed but unsent in a session: its draft and its queue.

Each is one row without its long values, such as pastes and attachments. A second row lists those, and each has rows of
its own that are written once. So a key or a further prompt costs the same, whatever is there already.
"""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import AnyStr

from signoff.core.prompts import Prompt
from signoff.core.slicing import slices
from signoff.core.value import replace
from signoff.store import codec
from signoff.store.codec import DamagedError, expect
from signoff.store.database import Database

_LONG = 1000


def save_draft(db: Database, session_id: str, parts: Sequence[str]) -> None:
    short, long, offset = [], [], 0
    for part in parts:
        if len(part) > _LONG:
            long.append((offset, part))
        else:
            short.append(part)
            offset += len(part)
    _save(db, session_id, "draft", "".join(short), long)


def draft(db: Database, session_id: str) -> str:
    short, parts, done = _row(db, session_id, "draft") or "", [], 0
    for offset, contents in _long_values(db, session_id, "draft"):
        parts += [short[done:offset], *contents]
        done = offset
    return "".join([*parts, short[done:]])


def save_queue(db: Database, session_id: str, prompts: Sequence[Prompt]) -> None:
    """A long value's place is its number among the prompts' texts and attachments."""
    values: list[str | bytes] = []

    def if_short(value: AnyStr) -> AnyStr:
        values.append(value)
        return value[:0] if len(value) > _LONG else value

    short = [
        replace(
            prompt,
            text=if_short(prompt.text),
            attachments=tuple(replace(file, data=if_short(file.data)) for file in prompt.attachments),
        )
        for prompt in prompts
    ]
    long = [(place, value) for place, value in enumerate(values) if len(value) > _LONG]
    _save(db, session_id, "queue", codec.encode(short), long)


def queue(db: Database, session_id: str) -> tuple[Prompt, ...]:
    short: tuple[Prompt, ...] = codec.decoder(tuple[Prompt, ...])(codec.parse(_row(db, session_id, "queue") or "[]"))
    long, place = dict(_long_values(db, session_id, "queue")), 0
    prompts = []
    for prompt in short:
        files = tuple(
            replace(file, data=b"".join(map(codec.decoder(bytes), long[number]))) if number in long else file
            for number, file in enumerate(prompt.attachments, place + 1)
        )
        prompts.append(replace(prompt, text="".join(long[place]) if place in long else prompt.text, attachments=files))
        place += 1 + len(files)
    return tuple(prompts)


def has_any(db: Database, session_id: str) -> bool:
    return bool(db.value("SELECT 1 FROM unsent WHERE session_id = ? AND content NOT IN ('', '[]')", session_id))


def _save(db: Database, session_id: str, kind: str, short: str, long: Iterable[tuple[int, str | bytes]]) -> None:
    # Python keeps a value's hash, so naming it reads it only once. The next process names it anew.
    keyed = [(place, f"{type(value).__name__}-{len(value)}-{hash(value)}", value) for place, value in long]
    missing = {key: value for _, key, value in keyed}
    wanted = set(missing)
    for (name,) in db.run("SELECT kind FROM unsent WHERE session_id = ? AND kind GLOB ?", session_id, f"{kind}/*"):
        if (key := name.split("/")[1]) in wanted:
            missing.pop(key, None)
        else:
            db.run("DELETE FROM unsent WHERE session_id = ? AND kind = ?", session_id, name)
    for key, value in missing.items():
        contents = slices(value) if isinstance(value, str) else (b64encode(part).decode() for part in slices(value))
        for number, content in enumerate(contents):
            db.run("INSERT INTO unsent VALUES (?, ?, ?)", session_id, f"{kind}/{key}/{number:05}", content)
    db.run("REPLACE INTO unsent VALUES (?, ?, ?)", session_id, kind, short)
    if keyed:
        places = codec.encode([(place, key) for place, key, _ in keyed])
        db.run("INSERT INTO unsent VALUES (?, ?, ?)", session_id, f"{kind}/places", places)


def _long_values(db: Database, session_id: str, kind: str) -> Iterator[tuple[int, list[str]]]:
    """The place and the slices of each."""
    query = "SELECT kind, content FROM unsent WHERE session_id = ? AND kind GLOB ? ORDER BY kind"
    stored = defaultdict[str, list[str]](list)
    for name, content in db.run(query, session_id, f"{kind}/*/*"):
        stored[name.split("/")[1]].append(expect(str, content))
    for entry in expect(list, codec.parse(_row(db, session_id, f"{kind}/places") or "[]")):
        match entry:
            case [int(place), str(key)] if key in stored:
                yield place, stored[key]
            case _:
                raise DamagedError(f"a part of the {kind} is missing")


def _row(db: Database, session_id: str, kind: str) -> str | None:
    content = db.value("SELECT content FROM unsent WHERE session_id = ? AND kind = ?", session_id, kind)
    return None if content is None else expect(str, content)

"""A session as a Markdown file."""

import time
from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.core.retelling import as_markdown
from signoff.session.session import Session


def markdown_of(session: Session) -> str:
    record = session.state.record
    if not record.title:
        raise SignoffError("There is nothing to export yet")
    day = time.strftime("%Y-%m-%d", time.localtime(record.created))
    facts = " · ".join(filter(None, (session.link.title, record.model, day)))
    return as_markdown(record.title, facts, session.transcript.blocks)


def destination(session: Session, name: str) -> Path:
    if name.startswith("~/"):
        return session.state.services.home / name[2:]
    return session.state.directory / (name or f"signoff-{session.id}.md")


def write(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8", errors="backslashreplace")
    except (OSError, ValueError) as error:
        raise SignoffError(f"Could not write {path}", getattr(error, "strerror", None) or str(error)) from error

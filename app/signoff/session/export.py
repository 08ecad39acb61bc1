"""A session as a Markdown file."""

import time
from pathlib import Path

from signoff.boundary.copies import top_of
from signoff.core.export import as_markdown
from signoff.core.failure import SignoffError
from signoff.session.session import Session


def markdown_of(session: Session) -> str:
    record = session.view.record
    if not session.view.has_begun:
        raise SignoffError("There is nothing to export yet")
    day = time.strftime("%Y-%m-%d", time.localtime(record.created))
    facts = " · ".join(filter(None, (session.view.agent.title, record.model, day)))
    return as_markdown(record.title, facts, session.transcript.blocks)


def destination(session: Session, name: str, home: Path) -> Path:
    """From a sandbox it goes to the project, since the agent could read it in the copy, or put a link in its way."""
    if name.startswith("~/"):
        return home / name[2:]
    return session.view.workspace.shown / (name or f"signoff-{session.id}.md")


def write(path: Path, text: str) -> None:
    if top_of(path):
        raise SignoffError(f"Could not write {path}", "It is in a sandbox's copy.", "Name a file elsewhere.")
    try:
        path.write_text(text, encoding="utf-8", errors="backslashreplace")
    except (OSError, ValueError) as error:
        raise SignoffError(f"Could not write {path}", getattr(error, "strerror", None) or str(error)) from error

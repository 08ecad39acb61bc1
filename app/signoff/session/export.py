"""A session as a Markdown file."""

import asyncio
import time
from collections.abc import Iterable
from pathlib import Path

from signoff.boundary.copies import top_of
from signoff.core.abandoned import abandoned_ranges
from signoff.core.export import as_markdown, heading
from signoff.core.failure import SignoffError
from signoff.session.session import Session


async def markdown_of(session: Session) -> list[str]:
    """In pieces, since joining or searching all of a long session at once would hold up the screen."""
    record, transcript = session.view.record, session.transcript
    if not session.view.has_begun:
        raise SignoffError("There is nothing to export yet")
    day = time.strftime("%Y-%m-%d", time.localtime(record.created))
    facts = " · ".join(filter(None, (session.view.agent.title, record.model, day)))
    abandoned, batches = abandoned_ranges(transcript.blocks), transcript.read(range(len(transcript.blocks)))
    pieces = [await asyncio.to_thread(as_markdown, batch, abandoned) async for batch in batches]
    return [heading(record.title, facts), *pieces]


def destination(session: Session, name: str, home: Path) -> Path:
    """From a sandbox it goes to the project, since the agent could read it in the copy, or put a link in its way."""
    if name.startswith("~/"):
        return home / name[2:]
    return session.view.workspace.shown / (name or f"signoff-{session.id}.md")


def write(path: Path, pieces: Iterable[str]) -> None:
    if top_of(path):
        raise SignoffError(f"Could not write {path}", "It is in a sandbox's copy.", "Name a file elsewhere.")
    try:
        with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
            file.writelines(pieces)
    except (OSError, ValueError) as error:
        raise SignoffError(f"Could not write {path}", getattr(error, "strerror", None) or str(error)) from error

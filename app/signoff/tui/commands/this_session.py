"""The name, the details and the export of the session in view."""

import asyncio
import os
from typing import Any

from textual.app import App

from signoff.core.text import one_line
from signoff.core.titles import TITLE_LIMIT
from signoff.session.details import details_of
from signoff.session.export import destination, markdown_of, write
from signoff.session.open_sessions import OpenSessions
from signoff.session.services import Services
from signoff.session.session import Session
from signoff.store.records import SessionRecord
from signoff.tui.command import Group, command
from signoff.tui.flash import Flash
from signoff.tui.flows import Flows
from signoff.tui.secrets import secrets_in
from signoff_widgets.dialogs.ask_text import AskText
from signoff_widgets.dialogs.confirm import Confirm
from signoff_widgets.dialogs.page import Page, two_columns
from signoff_widgets.palette import palette_of

_EXPORTING = "Exporting…"


@command("rename", Group.SESSIONS, "Rename this session", slash="/rename [TITLE]")
async def rename(argument: str, session: Session, sessions: OpenSessions, flows: Flows) -> None:
    await rename_session(session.view.record, argument, sessions, flows)


async def rename_session(record: SessionRecord, title: str, sessions: OpenSessions, flows: Flows) -> None:
    """Renames any stored session. Without a `title`, it asks for one."""
    typed = title if title else await flows.ask(AskText("Rename the session", value=record.title))
    while len(title := one_line(typed or "")) > TITLE_LIMIT:
        typed = await flows.ask(AskText("Rename the session", f"A title has at most {TITLE_LIMIT} characters.", title))
    session = sessions.find(record.id)
    if title and session:
        session.rename(title)
    elif title:
        await sessions.services.store.rename(record.id, title)


@command(
    "details",
    Group.SESSIONS,
    "Show this session's process, memory and log",
    "ctrl+x i",
    slash="/details",
    synonyms=("/status",),
)
async def details(session: Session, app: App[Any], flows: Flows) -> None:
    facts = two_columns(await details_of(session.view), 14, app.size.width, palette_of(app).muted)
    facts.rstrip()
    await flows.ask(Page("This session", facts))


@command("export", Group.SESSIONS, "Write this session as Markdown", slash="/export [FILE]")
async def export(argument: str, session: Session, services: Services, flows: Flows, flash: Flash) -> None:
    pieces = await flows.idle_if_long(markdown_of(session), _EXPORTING)
    path = destination(session, argument, services.home)
    secrets = await flows.idle_if_long(secrets_in(*pieces), _EXPORTING)
    warnings = [secrets, f"{path} exists, and would be replaced." if os.path.lexists(path) else ""]
    if any(warnings):
        confirm = Confirm("Export all the same?", "\n\n".join(filter(None, warnings)), {"y": "Export"})
        if not await flows.ask(confirm):
            return
    await flows.idle_if_long(asyncio.to_thread(write, path, pieces), _EXPORTING)
    flash(f"Exported to {services.short(path)}")

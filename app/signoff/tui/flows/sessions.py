"""The list of sessions, and one session's name, details and export."""

import asyncio
import os
import time
from functools import partial

from signoff.core.failure import SignoffError
from signoff.core.redaction import likely_secrets
from signoff.core.text import ago, one_line
from signoff.session import export as exporting
from signoff.session.details import details_of
from signoff.session.opening import Wishes, delete_session
from signoff.store.records import SessionHit, SessionRecord
from signoff.tui.flows.tabs import project_of
from signoff.tui.tab import Tab
from signoff_widgets.dialogs.ask_text import AskText
from signoff_widgets.dialogs.confirm import Confirm
from signoff_widgets.dialogs.page import Page, two_columns
from signoff_widgets.dialogs.picker import Picker, Row
from signoff_widgets.palette import palette_of

_SECRETS_LISTED = 8


async def browse(tab: Tab, _: str) -> None:
    desk = tab.desk
    hits: dict[str, SessionHit] = {}

    async def search(query: str) -> list[Row]:
        blank = {other.session.id for other in desk.tabs if other.session.state.is_unused}
        found = [hit for hit in await desk.services.store.sessions(query) if hit.record.id not in blank]
        hits.update((hit.record.id, hit) for hit in found)
        here = str(project_of(tab))
        found.sort(key=lambda hit: (hit.record.origin or hit.record.directory) != here)
        return [_row(tab, hit, here) for hit in found]

    async def change(key: str, record: SessionRecord) -> None:
        try:
            await (_delete(tab, record) if key == "ctrl+d" else _rename(tab, record, ""))
        except SignoffError as error:
            await desk.flows.ask(Page(error.failure.what, f"{error.failure.why}\n{error.failure.remedy}".strip()))
        picker.reload()

    def on_key(key: str, row: Row | None) -> None:
        if row:
            desk.flows.run(partial(change, key, hits[row.key].record))

    picker = Picker(
        "Sessions",
        placeholder="Search what was said in every session",
        verb="Open",
        keys={"ctrl+r": "Rename", "ctrl+d": "Delete"},
        on_key=on_key,
        search=search,
        empty="No session is stored yet. One is kept from your first prompt on.",
    )
    if not (row := await desk.flows.ask(picker)):
        return
    if opened := next((other for other in desk.tabs if other.session.id == row.key), None):
        desk.show_tab(opened)
    else:
        opened = await desk.open_tab(await desk.sessions.resume(row.key, Wishes(project_of(tab))))
        if tab.is_unused and tab in desk.tabs:
            await desk.close_tab(tab)
    if (block := hits[row.key].block) is not None:
        opened.call_after_refresh(opened.transcript.show_block, block)


def _row(tab: Tab, hit: SessionHit, here: str) -> Row:
    record, desk = hit.record, tab.desk
    project = record.origin or record.directory
    place = "" if project == here else desk.services.short(project)
    agent = record.agent.partition(":")[0]
    detail = " · ".join(filter(None, (place, record.branch, agent, ago(time.time() - record.updated))))
    group = "This project" if project == here else "Other projects"
    is_open = desk.sessions.find(record.id) is not None
    return Row(record.id, record.shown_title, detail, group, hit.snippet, marked=is_open)


async def rename(tab: Tab, title: str) -> None:
    await _rename(tab, tab.session.state.record, title)


async def _rename(tab: Tab, record: SessionRecord, title: str) -> None:
    typed = title if title else await tab.desk.flows.ask(AskText("Rename the session", value=record.title))
    title = one_line(typed or "")
    if title and (session := tab.desk.sessions.find(record.id)):
        session.state.keep()
        session.state.update(title=title)
    elif title:
        await tab.desk.services.store.rename(record.id, title)


async def _delete(tab: Tab, record: SessionRecord) -> None:
    desk = tab.desk
    if desk.sessions.find(record.id):
        raise SignoffError("This session is open in a tab", remedy="Close it first, with /close.")
    text = f"“{record.shown_title}”, its prompts and its checkpoints go for good. Its decisions stay in signoff log."
    if await desk.flows.ask(Confirm("Delete the session?", text, {"y": "Delete"})):
        tab.flash(await delete_session(desk.services, record) or "Deleted")
        history = await desk.services.store.history()
        for each in desk.tabs:
            each.editor.set_history(history, desk.mention_sources.of)


async def details(tab: Tab, _: str) -> None:
    facts = two_columns(await details_of(tab.session), 14, tab.app.size.width, palette_of(tab.app).muted)
    facts.rstrip()
    await tab.desk.flows.ask(Page("This session", facts))


async def export(tab: Tab, name: str) -> None:
    state = tab.session.state
    text = exporting.markdown_of(tab.session)
    path = exporting.destination(tab.session, name)
    warnings = [await secrets_in(text), f"{path} exists, and would be replaced." * os.path.lexists(path)]
    if any(warnings):
        confirm = Confirm("Export all the same?", "\n\n".join(filter(None, warnings)), {"y": "Export"})
        if not await tab.desk.flows.ask(confirm):
            return
    await asyncio.to_thread(exporting.write, path, text)
    tab.flash(f"Exported to {state.services.short(path)}")


async def secrets_in(text: str) -> str:
    """Says where and of what kind they are, without showing them. Empty if there seem to be none."""
    found = await asyncio.to_thread(lambda: list(likely_secrets(text)))
    lines = [f"  line {number}: {kind}" for number, kind in found[:_SECRETS_LISTED]]
    more = [f"  and {len(found) - _SECRETS_LISTED} more"] * (len(found) > _SECRETS_LISTED)
    return "\n".join(["It seems to hold secrets:", *lines, *more]) if found else ""

"""Opening sessions: a new one, or a stored one from the list, where they are also renamed and deleted."""

import time
from functools import partial

from signoff.core.failure import SignoffError
from signoff.core.text import ago
from signoff.core.value import replace
from signoff.detach.registry import Running
from signoff.session.open_sessions import OpenSessions
from signoff.session.opening import SessionOptions, delete_session, options_after
from signoff.session.services import TOUR, Services
from signoff.session.session import Session
from signoff.store.records import SessionHit, SessionRecord
from signoff.tui.command import Group, Run, command
from signoff.tui.commands.detaching import attach_to, running_elsewhere
from signoff.tui.commands.this_session import rename_session
from signoff.tui.composer import Composer
from signoff.tui.flash import Flash
from signoff.tui.flows import Flows
from signoff.tui.tabs import Tabs
from signoff_widgets.dialogs.confirm import Confirm
from signoff_widgets.dialogs.page import Page
from signoff_widgets.dialogs.picker import Picker, Row


@command(
    "new",
    Group.SESSIONS,
    "Open a new session; PLACE is worktree or sandbox",
    "ctrl+x n",
    slash="/new [PLACE]",
    synonyms=("/clear",),
)
async def new(
    argument: str, session: Session, composer: Composer, sessions: OpenSessions, tabs: Tabs, flows: Flows, flash: Flash
) -> None:
    if argument not in ("", "worktree", "sandbox"):
        remedy = "/new worktree gives the session its own worktree, and /new sandbox confines it as well."
        raise SignoffError(f"/new does not know {argument}", remedy=remedy)
    options = options_after(session.view, sessions.services.config, argument)
    editor = composer.editor
    draft = editor.draft
    composer.is_opening_another = True
    if options.worktree or options.sandbox:
        options = replace(options, on_progress=lambda text: flash(f"{text}…  Esc cancels", lasts=True))
        flash(f"Making a {'worktree' if options.worktree else 'sandbox'}…  Esc cancels", lasts=True)
    try:
        opening = sessions.tour(options) if options.agent == TOUR else sessions.new(options)
        made = await (flows.idle_while(composer.unless_cancelled(opening)) if options.on_progress else opening)
        if made is None:
            return
        opened = await tabs.open(made)
    finally:
        composer.is_opening_another = False
        flash.clear()
    if editor.draft.startswith(draft) and editor.draft != draft:  # typed ahead, and meant for the new session
        sources = editor.sources
        opened.editor.set_draft(editor.draft.removeprefix(draft), sources[draft.count("@") :])
        opened.composer.pasted_first = composer.pasted_first
        editor.set_draft(draft, sources)
    opened.session.start()


def _show_progress(flash: Flash, text: str) -> None:
    flash(f"{text}…", lasts=True)


@command("new_worktree", Group.SESSIONS, "Open a new session in a git worktree", "ctrl+x N", short="new worktree")
async def new_worktree(run: Run) -> None:
    await run(new, "worktree")


@command(
    "sessions",
    Group.SESSIONS,
    "Search, open, rename and delete sessions",
    "ctrl+s",
    slash="/sessions",
    synonyms=("/continue", "/resume"),
)
async def browse(session: Session, sessions: OpenSessions, tabs: Tabs, flows: Flows, flash: Flash, run: Run) -> None:
    project = session.view.workspace.project
    hits: dict[str, SessionHit] = {}

    async def search(query: str) -> list[Row]:
        blank = {other.id for other in sessions.all if other.view.is_unused}
        found = [hit for hit in await sessions.services.store.sessions(query) if hit.record.id not in blank]
        hits.update((hit.record.id, hit) for hit in found)
        found.sort(key=lambda hit: (not hit.in_title, hit.record.project != str(project)))
        running = running_elsewhere(sessions)
        return [
            _row(hit, sessions, running.get(hit.record.id), is_here=hit.record.project == str(project)) for hit in found
        ]

    async def change(key: str, record: SessionRecord) -> None:
        try:
            if key == "ctrl+d":
                await _delete(record, sessions.services, tabs, flows, flash)
            else:
                await rename_session(record, "", sessions, flows)
        except SignoffError as error:
            await flows.ask(Page(error.failure.what, f"{error.failure.why}\n{error.failure.remedy}".strip()))
        picker.reload()

    def on_key(key: str, row: Row | None) -> None:
        if row:
            flows.start(partial(change, key, hits[row.key].record))

    picker = Picker(
        "Sessions",
        placeholder="Search what was said in every session",
        verb="Open",
        keys={"ctrl+r": "Rename", "ctrl+d": "Delete"},
        on_key=on_key,
        search=search,
        empty="No session is stored yet. One is kept from your first prompt on.",
    )
    row = await flows.ask(picker)
    if not row:
        return
    if opened := tabs.find(row.key):
        tabs.show(opened)
    elif await run(attach_to, row.key):
        return
    else:
        try:
            resumed = await sessions.resume(
                row.key, SessionOptions(project, on_progress=partial(_show_progress, flash))
            )
        finally:
            flash.clear()
        opened = await tabs.open(resumed)
        left = tabs.find(session.id)
        if left and left.is_unused:
            await tabs.close(left)
    if hits[row.key].block is not None:
        opened.call_after_refresh(opened.transcript.show_block, hits[row.key].block)


def _row(hit: SessionHit, sessions: OpenSessions, running: Running | None, *, is_here: bool) -> Row:
    from signoff.session.copy_marks import work_mark

    record = hit.record
    mark = work_mark(sessions.services.data, record)
    place = "" if is_here else sessions.services.short(record.project)
    agent = record.agent.partition(":")[0]
    state = running.summary if running else ""
    detail = " · ".join(filter(None, (state, mark, place, record.branch, agent, ago(time.time() - record.updated))))
    group = "In the title" if hit.in_title else "This project" if is_here else "Other projects"
    return Row(record.id, record.shown_title, detail, group, hit.snippet, marked=sessions.find(record.id) is not None)


async def _delete(record: SessionRecord, services: Services, tabs: Tabs, flows: Flows, flash: Flash) -> None:
    from signoff.session.copy_cleanup import unapplied_work

    if tabs.find(record.id):
        raise SignoffError("This session is open in a tab", remedy="Close it first, with /close.")
    text = f"“{record.shown_title}”, its prompts and its checkpoints go for good. Its decisions stay in signoff log."
    if record.sandboxed:
        text += " Unless a fork shares it, the sandbox's copy goes too, with the commits made in it."
    if work := await unapplied_work(services, record):
        text = f"{work}\n\nThat work goes for good too. To take it first:\n  signoff apply {record.id}\n\n{text}"
    title = "Delete the session and its unapplied work?" if work else "Delete the session?"
    if await flows.ask(Confirm(title, text, {"y": "Delete"}, by_enter=False)):
        flash(await delete_session(services, record, with_work=bool(work)) or "Deleted")
        for tab in list(tabs.all):
            await tab.composer.reload_history()

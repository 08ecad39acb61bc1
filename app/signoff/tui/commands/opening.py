"""Opening sessions: a new one, or a stored one from the list, where they are also renamed and deleted."""

from functools import partial
from typing import TYPE_CHECKING

from signoff.core.failure import SignoffError
from signoff.core.value import replace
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
from signoff.tui.tab import Tab
from signoff.tui.tabs import Tabs
from signoff_widgets.dialogs.confirm import Confirm
from signoff_widgets.dialogs.page import Page
from signoff_widgets.dialogs.picker import Picker, Row

if TYPE_CHECKING:
    from signoff.session.own_conversations import Found, OwnConversations

_ASK_AN_AGENT = "ctrl+o"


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
    from signoff.session.own_conversations import OwnConversations

    own = OwnConversations(sessions.services, session)
    try:
        own.ask_running(sessions.all)
        chosen = await _choose(session, own, sessions, tabs, flows, flash)
    finally:
        await own.close()
    if chosen is None:
        return
    if not isinstance(chosen, SessionHit):
        if taken := await _take_over(chosen, sessions, flows):
            await _open_in_place_of(session, taken, tabs)
        return
    if opened := tabs.find(chosen.record.id):
        tabs.show(opened)
    elif await run(attach_to, chosen.record.id):
        return
    else:
        options = SessionOptions(session.view.workspace.project, on_progress=partial(_show_progress, flash))
        try:
            resumed = await sessions.resume(chosen.record.id, options)
        finally:
            flash.clear()
        opened = await _open_in_place_of(session, resumed, tabs)
    if opened.session.view.record.is_in_own_conversation:  # only its agent knows what was added there since
        opened.session.start()
    if chosen.block is not None:
        opened.call_after_refresh(opened.transcript.show_block, chosen.block)


async def _choose(
    session: Session, own: "OwnConversations", sessions: OpenSessions, tabs: Tabs, flows: Flows, flash: Flash
) -> "SessionHit | Found | None":
    from signoff.tui.session_list import SessionList

    listed = SessionList(sessions, session.view.workspace.project, own, partial(running_elsewhere, sessions))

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
        if key == _ASK_AN_AGENT:
            picker.dismiss(Row(key, ""))  # the question of trust shows only on the main screen
        elif row and isinstance(entry := listed.entries[row.key], SessionHit):
            flows.start(partial(change, key, entry.record))
        elif row:
            picker.set_footer("The agent keeps this conversation. Open it first, which makes it a session.")

    def follow() -> None:
        picker.set_footer(listed.footer)
        picker.reload()

    typed = ""
    while True:
        picker = Picker(
            "Sessions",
            placeholder="Search what was said in every session",
            verb="Open",
            keys={"ctrl+r": "Rename", "ctrl+d": "Delete"},
            list_keys={_ASK_AN_AGENT: "Ask an agent"},
            on_key=on_key,
            search=listed.search,
            footer=listed.footer,
            empty="No session is stored yet. One is kept from your first prompt on.",
        )
        own.on_change = follow
        picker.paste(typed)
        row = await flows.ask(picker)
        if not row or row.key != _ASK_AN_AGENT:
            return listed.entries[row.key] if row else None
        typed = picker.typed
        await _ask_an_agent(session, own, sessions.services, flows)


async def _ask_an_agent(session: Session, own: "OwnConversations", services: Services, flows: Flows) -> None:
    specs = {key: services.agent(key) for key in (session.view.record.agent, *services.agents) if key != TOUR}
    rows = [Row(key, spec.title) for key, spec in specs.items() if spec.url or services.locate(spec)]
    footer = "It is started for a moment, to list the conversations that were begun in it, in this folder."
    if row := await flows.ask(Picker("Ask an agent", rows, verb="Ask", footer=footer, empty="No agent is installed.")):
        await flows.idle_while(session.require_trust(specs[row.key]))
        own.ask(row.key)


async def _take_over(found: "Found", sessions: OpenSessions, flows: Flows) -> Session | None:
    from signoff.tui.waiting import wait_behind
    from signoff_widgets.dialogs.waiting import Waiting

    await flows.idle_while(found.asked_through.require_trust(sessions.services.agent(found.agent)))
    dialog = Waiting(found.title, f"Reading the conversation from {found.agent_title}…")
    read = await wait_behind(dialog, found.asked_through.own_history(found.agent, found.conversation.id), flows)
    return await sessions.take_over(found, read.result()) if read else None


async def _open_in_place_of(left: Session, session: Session, tabs: Tabs) -> Tab:
    """The tab of `left` goes only if it is blank."""
    opened = await tabs.open(session)
    if (tab := tabs.find(left.id)) and tab.is_unused:
        await tabs.close(tab)
    return opened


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

"""The draft in `$EDITOR`, the vim mode, the other ways to send it, and the queue."""

from signoff.core.events import Level
from signoff.core.mentions import MOST_EDITED_SIGNS, Source, after_edit
from signoff.core.prompts import Steer, When
from signoff.core.text import one_line
from signoff.session.services import Services
from signoff.session.session import Session
from signoff.tui.command import Group, command
from signoff.tui.composer import Composer
from signoff.tui.external_editor import edit_text
from signoff.tui.flash import Flash
from signoff.tui.flows import Flows
from signoff.tui.focus import Focus, TabFocus
from signoff.tui.keymap import Keymap
from signoff.tui.start import VIM_KEY
from signoff.tui.submitting import Submitting
from signoff.tui.tabs import Tabs
from signoff.tui.user_terminal import UserTerminal
from signoff_widgets.dialogs.picker import Picker, Row


@command("editor", Group.PROMPT, "Edit the draft in $EDITOR", "ctrl+g")
async def edit_draft(composer: Composer, focus: TabFocus, terminal: UserTerminal, flash: Flash) -> None:
    focus.move(Focus.PROMPT)
    before = composer.editor.draft
    sources = composer.editor.sources
    edited = await edit_text(terminal, before, "prompt.md")
    edited = edited if before.endswith("\n") else edited.removesuffix("\n")
    composer.editor.set_draft(edited, after_edit(before, sources, edited, new=Source.UNSURE))
    if edited != before and edited.count("@") > MOST_EDITED_SIGNS:
        flash(f"The edited text has over {MOST_EDITED_SIGNS:,} @, so none of them attaches a file", Level.WARNING)


@command("vim", Group.PROMPT, "Turn vim's keys in the prompt on or off", slash="/vim")
def toggle_vim(tabs: Tabs, services: Services, flash: Flash) -> None:
    tabs.use_vim(not tabs.uses_vim)
    services.store.remember(VIM_KEY, "on" if tabs.uses_vim else "off")
    said = (
        "Vim mode is on. With a draft, Esc goes to normal mode, and Esc again stops."
        if tabs.uses_vim
        else "Vim mode is off."
    )
    is_overruled = services.config.vim not in (None, tabs.uses_vim)
    flash(said + " Your config applies again at the next start." * is_overruled)


@command(
    "send_later",
    Group.PROMPT,
    "Queue the draft for after this turn",
    "ctrl+x enter",
    short="queue",
    holds_keys=True,
    yields_keys=True,
)
async def send_later(tabs: Tabs, submitting: Submitting, composer: Composer, flash: Flash) -> None:
    if composer.editor.draft.strip():
        await submitting.submit(tabs.current, When.AFTER_TURN)
    else:
        flash("Type a prompt first")


@command(
    "stop_and_send",
    Group.PROMPT,
    "Stop the turn, and send the draft or else the queue",
    "ctrl+x s",
    short="stop and send",
    holds_keys=True,
    yields_keys=True,
)
async def stop_and_send(tabs: Tabs, submitting: Submitting, session: Session, composer: Composer, flash: Flash) -> None:
    if composer.editor.draft.strip():
        await submitting.submit(tabs.current, When.AFTER_STOP)
    elif session.view.has_prompt_to_send:
        session.stop_for_queue()
    else:
        flash("Type a prompt first")


@command("queue", Group.PROMPT, "Edit or drop queued prompts", "ctrl+x q", slash="/queue", short="edit queue")
async def edit_queue(session: Session, composer: Composer, flows: Flows, flash: Flash, keymap: Keymap) -> None:
    empty = f"Nothing is queued. {keymap.label('send_later')} during a turn queues a prompt."

    def rows() -> list[Row]:
        return [
            Row(item.prompt.id, one_line(item.prompt.text[:300]), item.state)
            for item in session.view.queue
            if item.steer is not Steer.SENT
        ]

    if not rows():
        flash("The agent has that message already: Stop takes it back" if session.view.queue else empty)
        return

    def drop(key: str, row: Row | None) -> None:
        if row:
            session.remove_queued(row.key)

    footer = "Enter takes a prompt back into the editor. A dropped one stays in the history."
    picker = Picker("Queue", rows(), verb="Edit", keys={"ctrl+d": "Drop"}, on_key=drop, footer=footer, empty=empty)
    row = await flows.ask(picker, following=(session, lambda: picker.set_rows(rows())))
    if row and (prompt := session.remove_queued(row.key)):
        composer.offer_again(prompt.text)
    elif row:
        flash("That prompt has just been sent")

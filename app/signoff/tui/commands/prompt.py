"""The draft in `$EDITOR`, and the queue."""

from signoff.core.mentions import Source, after_edit
from signoff.core.text import one_line
from signoff.session.session import Session
from signoff.tui.command import Group, command
from signoff.tui.composer import Composer
from signoff.tui.external_editor import edit_text
from signoff.tui.flash import Flash
from signoff.tui.flows import Flows
from signoff.tui.focus import Focus, TabFocus
from signoff.tui.user_terminal import UserTerminal
from signoff_widgets.dialogs.picker import Picker, Row


@command("editor", Group.PROMPT, "Edit the draft in $EDITOR", "ctrl+g")
async def edit_draft(composer: Composer, focus: TabFocus, terminal: UserTerminal) -> None:
    focus.move(Focus.PROMPT)
    before = composer.editor.draft
    sources = composer.editor.sources
    edited = await edit_text(terminal, before, "prompt.md")
    edited = edited if before.endswith("\n") else edited.removesuffix("\n")
    composer.editor.set_draft(edited, after_edit(before, sources, edited, new=Source.UNSURE))


@command("queue", Group.PROMPT, "Edit or drop queued prompts", "ctrl+x q", slash="/queue")
async def edit_queue(session: Session, composer: Composer, flows: Flows, flash: Flash) -> None:
    empty = "Nothing is queued. Enter during a turn queues a prompt."
    if not session.view.queue:
        flash(empty)
        return

    def rows() -> list[Row]:
        return [
            Row(item.prompt.id, one_line(item.prompt.text[:300]), "held" if item.held else "queued")
            for item in session.view.queue
        ]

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

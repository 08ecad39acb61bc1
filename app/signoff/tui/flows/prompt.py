"""The draft in `$EDITOR`, and the queue."""

from signoff.core.mentions import Source, after_edit
from signoff.core.text import one_line
from signoff.tui.external_editor import edit_text
from signoff.tui.focus import Focus
from signoff.tui.tab import Tab
from signoff_widgets.dialogs.picker import Picker, Row


async def edit_draft(tab: Tab, _: str) -> None:
    tab.move_focus(Focus.PROMPT)
    before, sources = tab.editor.draft, tab.editor.sources
    edited = await edit_text(tab.desk, before, "prompt.md")
    edited = edited if before.endswith("\n") else edited.removesuffix("\n")
    tab.editor.set_draft(edited, after_edit(before, sources, edited, new=Source.UNSURE))


async def edit_queue(tab: Tab, _: str) -> None:
    state, empty = tab.session.state, "Nothing is queued. Enter during a turn queues a prompt."
    if not state.queue.items:
        tab.flash(empty)
        return

    def rows() -> list[Row]:
        return [
            Row(item.prompt.id, one_line(item.prompt.text[:300]), "held" if item.held else "queued")
            for item in state.queue.items
        ]

    def drop(key: str, row: Row | None) -> None:
        if row:
            state.queue.remove(row.key)

    def update() -> None:
        picker.call_later(lambda: picker.set_rows(rows()))

    footer = "Enter takes a prompt back into the editor. A dropped one stays in the history."
    picker = Picker("Queue", rows(), verb="Edit", keys={"ctrl+d": "Drop"}, on_key=drop, footer=footer, empty=empty)
    unwatch = state.watch(update)
    try:
        row = await tab.desk.flows.ask(picker)
    finally:
        unwatch()
    if row and (prompt := state.queue.remove(row.key)):
        tab.offer_again(prompt.text)
    elif row:
        tab.flash("That prompt has just been sent")

"""The dialogs that a focused card opens. Each closes by itself when its card goes or changes."""

from collections.abc import Awaitable, Callable, Mapping
from pathlib import PurePath
from typing import TypeVar

from signoff.core.cards import Card
from signoff.core.events import Level
from signoff.core.requests import PermissionRequest
from signoff.tui.external_editor import edit_text
from signoff.tui.focus import Focus
from signoff.tui.tab import Tab
from signoff_widgets.always import AlwaysDialog, Granted
from signoff_widgets.dialogs.allowing import ConfirmWrite
from signoff_widgets.dialogs.dialog import Modal
from signoff_widgets.diff.hunks import EditProposal, HunkPicker, PickedHunks
from signoff_widgets.diff.screen import DiffScreen

Result = TypeVar("Result")


async def view(tab: Tab, card: Card) -> None:
    await _ask_about(tab, card, DiffScreen(card))


async def always(tab: Tab, card: Card) -> None:
    request, approvals = card.request, tab.session.approvals
    assert isinstance(request, PermissionRequest)
    if not (offers := await approvals.rules.offers(request)):
        tab.card.hint("No rule can cover this: it always asks")
        return
    dialog = AlwaysDialog([(offer.rules, offer.meaning) for offer in offers], tab.desk.keymap.keys("allow")[0])
    answer = await _ask_about(tab, card, dialog)
    if isinstance(answer, Granted):
        approvals.allow(request.id, answer.rules, for_project=answer.for_project)
    elif answer:
        tab.move_focus(Focus.PROMPT)
        tab.editor.insert_text(f"a{answer}")
        tab.desk.keyboard.answering.note_typing()


async def pick_hunks(tab: Tab, card: Card) -> None:
    if not card.divisible:
        tab.card.hint("Only an edit that fits the file exactly can be split")
        return
    answer = await _ask_about(tab, card, HunkPicker(card, tab.desk.keymap.keys("allow")[0]))
    if isinstance(answer, PickedHunks):
        tab.session.approvals.allow_part(card.request.id, answer.hunks, {})
    elif isinstance(answer, EditProposal):
        await _edit_proposal(tab, card, answer.file_index)


async def _edit_proposal(tab: Tab, card: Card, index: int) -> None:
    approvals, path = tab.session.approvals, card.diffs[index].path
    text = await edit_text(tab.desk, await approvals.cards.proposal(card.request.id, index), PurePath(path).name)
    others = "\nThe edit's other files stay as they are." * (len(card.diffs) > 1)
    what = f"signoff writes {path} as you left it, and tells the agent.{others}"
    confirm = ConfirmWrite("Write your version?", what, tab.desk.keymap.keys("allow")[0])
    agreed = await _ask_about(tab, card, confirm)
    if agreed and (shown := approvals.cards.get(card.request.id)):
        approvals.allow_part(card.request.id, frozenset(), {index: text})
        await tab.desk.flows.idle_while(tab.session.state.until(lambda: not shown.allowing))
        if shown.written:
            return
    tab.add_history(text)
    tab.editor.set_history(await tab.desk.services.store.history(), tab.desk.mention_sources.of)
    tab.move_focus(Focus.PROMPT)
    tab.flash("Nothing was written. ↑ in the prompt brings your version back.", Level.WARNING)


async def _ask_about(tab: Tab, card: Card, dialog: Modal[Result]) -> Result | None:
    def close_if_gone() -> None:
        if not _is_current(tab, card):
            dialog.call_later(dialog.cancel)

    if not _is_current(tab, card):
        return None
    unwatch = tab.session.state.watch(close_if_gone)
    try:
        answer = await tab.desk.flows.ask(dialog)
    finally:
        unwatch()
    if _is_current(tab, card):
        return answer
    tab.move_focus(Focus.PROMPT)  # the dialog's own letters, such as n for the next hunk, may still be coming
    return None


def _is_current(tab: Tab, card: Card) -> bool:
    shown = tab.session.approvals.cards.get(card.request.id)
    return shown is not None and shown.card == card


CARD_FLOWS: Mapping[str, Callable[[Tab, Card], Awaitable[None]]] = {
    "view_card": view,
    "always": always,
    "pick_hunks": pick_hunks,
}

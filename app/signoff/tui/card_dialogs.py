"""The dialogs that a focused card opens. Each closes by itself when its card goes or changes."""

from collections.abc import Callable
from pathlib import PurePath
from typing import TypeVar

from signoff.core.cards import Card
from signoff.core.component import Component
from signoff.core.events import Level
from signoff.core.requests import PermissionRequest
from signoff.session.session import Session
from signoff.tui.composer import Composer
from signoff.tui.external_editor import edit_text
from signoff.tui.flash import Flash
from signoff.tui.flows import Flows
from signoff.tui.focus import Focus, TabFocus
from signoff.tui.user_terminal import UserTerminal
from signoff_widgets.always import AlwaysDialog, Granted
from signoff_widgets.card.hunks import EditProposal, HunkPicker, PickedHunks
from signoff_widgets.card.screen import DiffScreen
from signoff_widgets.dialogs.allowing import ConfirmWrite
from signoff_widgets.dialogs.dialog import Modal

Result = TypeVar("Result")


class CardDialogs(Component):
    _card: Card
    _session: Session
    _flows: Flows
    _composer: Composer
    _focus: TabFocus
    _hint: Callable[[str], None]
    _flash: Flash
    _allow_key: str

    async def view(self) -> None:
        await self._ask(DiffScreen(self._card))

    async def always(self, note_typing: Callable[[], None]) -> None:
        request = self._card.request
        assert isinstance(request, PermissionRequest)
        grants = await self._session.grants_for(request)
        if self._card.always_asks or not grants.options:
            self._hint("No rule can cover this: it always asks")
            return
        offers = [(option.rules, option.meaning) for option in grants.options]
        answer = await self._ask(AlwaysDialog(offers, grants.problem, self._allow_key))
        if isinstance(answer, Granted):
            self._session.allow(request.id, answer.rules, for_project=answer.for_project)
        elif answer:
            self._focus.move(Focus.PROMPT)
            self._composer.editor.insert_text(f"a{answer}")
            note_typing()

    async def pick_hunks(self, terminal: UserTerminal) -> None:
        if not self._card.divisible:
            self._hint("Only an edit that fits the file exactly can be split")
            return
        answer = await self._ask(HunkPicker(self._card, self._allow_key))
        if isinstance(answer, PickedHunks):
            self._session.allow_part(self._card.request.id, answer.hunks, {})
        elif isinstance(answer, EditProposal):
            await self._edit_proposal(answer.file_index, terminal)

    async def _edit_proposal(self, index: int, terminal: UserTerminal) -> None:
        request_id = self._card.request.id
        path = self._card.diffs[index].path
        text = await edit_text(terminal, await self._session.proposal(request_id, index), PurePath(path).name)
        what = f"signoff writes {path} as you left it, and tells the agent."
        if len(self._card.diffs) > 1:
            what += "\nThe edit's other files stay as they are."
        agreed = await self._ask(ConfirmWrite("Write your version?", what, self._allow_key))
        if agreed and await self._flows.idle_while(self._session.allow_part(request_id, frozenset(), {index: text})):
            return
        self._composer.add_history(text)
        await self._composer.reload_history()
        self._focus.move(Focus.PROMPT)
        self._flash("Nothing was written. ↑ in the prompt brings your version back.", Level.WARNING)

    async def _ask(self, dialog: Modal[Result]) -> Result | None:
        def close_if_gone() -> None:
            if not self._is_current():
                dialog.cancel()

        if not self._is_current():
            return None
        answer = await self._flows.ask(dialog, following=(self._session, close_if_gone))
        if self._is_current():
            return answer
        self._focus.move(Focus.PROMPT)  # the dialog's own letters, such as n for the next hunk, may still be coming
        return None

    def _is_current(self) -> bool:
        shown = self._session.view.cards.get(self._card.request.id)
        return shown is not None and shown.card == self._card

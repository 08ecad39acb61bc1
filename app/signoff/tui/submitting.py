"""Gives a tab's draft to its session as a prompt."""

import asyncio
from difflib import get_close_matches
from functools import partial

from signoff.core.component import Component
from signoff.core.failure import SignoffError
from signoff.core.mentions import Source, Sources, not_pasted
from signoff.core.prompts import AGENTS_OWN, SLASH_COMMAND, When
from signoff.session.opening import remember_agent
from signoff.session.services import Services
from signoff.tui.completers import slash_commands
from signoff.tui.flows import Flows
from signoff.tui.keymap import Keymap
from signoff.tui.tab import Tab

AS_TEXT = "To send this as text, start with a space."
NOT_OPEN_YET = "The new session is not open yet: what you type moves there"


class Submitting(Component):
    _flows: Flows
    _keymap: Keymap
    _services: Services

    async def submit(self, tab: Tab, when: When) -> None:
        text, sources = tab.editor.draft, tab.editor.sources
        slash = SLASH_COMMAND.fullmatch(text)
        if tab.composer.is_opening_another:
            raise SignoffError(NOT_OPEN_YET)
        if tab.composer.is_attaching:
            raise SignoffError("The files of the last prompt are still being attached", remedy="Esc cancels that.")
        if tab.composer.is_shell_command or (slash and slash[1] in self._keymap.slash_commands):
            raise SignoffError("This is a command, which Enter runs", remedy=AS_TEXT)
        if slash and not (tab.composer.pasted_first or text.startswith(AGENTS_OWN)):
            self._require_known(tab, slash[1])
        if tab.composer.redirect:
            self._flows.start(partial(tab.composer.redirect.send, text, sources))
            await self._flows.settle()
        elif await _is_slow_to_attach(tab, text, sources):
            tab.composer.is_attaching = True
            self._flows.start(partial(self._attach_and_send, tab, text, sources, when))
            await self._flows.settle()  # so that an Esc right behind the Enter cancels it
            return
        else:
            await tab.session.submit(text, sources, when)
            tab.composer.take(text, sources)
        self._after_sending(tab, text, sources)

    async def _attach_and_send(self, tab: Tab, text: str, sources: Sources, when: When) -> None:
        """Keys go on meanwhile. The draft stays in the editor, so a refusal loses nothing."""
        tab.flash("Attaching… Esc cancels", lasts=True)
        try:
            preparing = tab.composer.unless_cancelled(tab.session.prepare_prompt(text, sources))
            prompt = await self._flows.idle_while(preparing)
        finally:
            tab.composer.is_attaching = False
            tab.flash.clear()
        if prompt and tab.is_attached:
            tab.session.queue_prompt(prompt, when)
            tab.composer.take_start(text, sources)
            self._after_sending(tab, text, sources)

    def _after_sending(self, tab: Tab, text: str, sources: Sources) -> None:
        if Source.PASTED in sources:
            self._flows.start(partial(_explain_pasted_mention, tab, text, sources))
        tab.transcript.follow()
        if not (record := tab.session.view.record).race:  # an attempt's agent is only being tried
            remember_agent(self._services, record.agent)

    def _require_known(self, tab: Tab, name: str) -> None:
        known = slash_commands(tab.session, self._keymap)
        synonym = self._keymap.synonyms.get(name)
        near = [synonym] if synonym else get_close_matches(name, known, 1, 0.7)
        # Until the agent is ready its own commands are unknown, so only a near miss of ours is held back.
        if name not in known and (near or tab.session.view.agent.is_ready):
            why = f"Did you mean {near[0]}?" if near else "Type / to see them all."
            raise SignoffError(f"There is no command {name}", why, AS_TEXT)


async def _is_slow_to_attach(tab: Tab, text: str, sources: Sources) -> bool:
    if not any(not_pasted(sources)):
        return False
    from signoff.workspace.attachments import is_slow_to_attach

    return await asyncio.to_thread(is_slow_to_attach, text, sources, tab.session.view.workspace.working)


async def _explain_pasted_mention(tab: Tab, text: str, sources: Sources) -> None:
    from signoff.workspace.attachments import first_pasted_mention

    if name := await asyncio.to_thread(first_pasted_mention, text, sources, tab.session.view.workspace.working):
        tab.flash(f"{name} was not attached: its @ was pasted, and only a typed one attaches")

"""What Enter does with the draft: completes it, runs it as a command or in the shell, or sends it."""

import asyncio
import re
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial

from signoff.core.failure import SignoffError
from signoff.core.mentions import Source, Sources
from signoff.session.opening import remember_agent
from signoff.session.services import Services
from signoff.tui.command_runner import CommandRunner
from signoff.tui.completers import slash_commands
from signoff.tui.flows import Flows
from signoff.tui.keymap import Keymap
from signoff.tui.tab import Tab

# A path such as /etc/hosts is no command.
_SLASH = re.compile(r"(/[\w:.-]+)(?:\s+(.*))?", re.DOTALL)
_AS_TEXT = "To send this as text, start with a space."
_SLOW_START = 1.5


@dataclass(eq=False)
class Sending:
    _commands: CommandRunner
    _flows: Flows
    _keymap: Keymap
    _services: Services

    async def send(self, tab: Tab) -> None:
        if tab.composer.is_opening_another:
            tab.flash("The new session is not open yet: what you type moves there")
            return
        editor = tab.editor
        if editor.completion.is_unfinished:
            editor.accept_completion()
            if editor.draft.strip() not in self._keymap.slash_commands:
                return
        text = editor.draft
        slash = _SLASH.fullmatch(text.rstrip())
        if not text.strip():
            tab.session.release_queue()
            tab.transcript.follow()
        elif tab.composer.is_shell_command:
            self._flows.start(partial(_run_in_shell, tab, text, self._keymap))
            await self._flows.settle()
        elif slash and slash[1] in self._keymap.slash_commands:
            command = self._keymap.slash_commands[slash[1]]
            if slash[2] and "[" not in command.slash:
                raise SignoffError(f"{slash[1]} takes nothing after it", remedy=_AS_TEXT)
            _take(tab, text)
            await self._commands.run(command, slash[2] or "")
        else:
            if slash and not tab.composer.pasted_first:
                self._require_known(tab, slash[1])
            await self._submit(tab, text, editor.sources)

    async def _submit(self, tab: Tab, text: str, sources: Sources) -> None:
        await tab.session.submit(text, sources)
        _take(tab, text, sources)
        if Source.PASTED in sources:
            self._flows.start(partial(_explain_pasted_mention, tab, text, sources))
        tab.transcript.follow()
        remember_agent(self._services, tab.session.view.record.agent)

    def _require_known(self, tab: Tab, name: str) -> None:
        known = slash_commands(tab.session, self._keymap)
        synonym = self._keymap.synonyms.get(name)
        near = [synonym] if synonym else get_close_matches(name, known, 1, 0.7)
        # Until the agent is ready its own commands are unknown, so only a near miss of ours is held back.
        if name not in known and (near or tab.session.view.agent.is_ready):
            why = f"Did you mean {near[0]}?" if near else "Type / to see them all."
            raise SignoffError(f"There is no command {name}", why, _AS_TEXT)


async def _explain_pasted_mention(tab: Tab, text: str, sources: Sources) -> None:
    from signoff.workspace.attachments import first_pasted_mention

    if name := await asyncio.to_thread(first_pasted_mention, text, sources, tab.session.view.workspace.working):
        tab.flash(f"{name} was not attached: its @ was pasted, and only a typed one attaches")


async def _run_in_shell(tab: Tab, text: str, keymap: Keymap) -> None:
    pane = await tab.shell.open()
    # Taken at once, so that what is typed next is not glued to it while the shell starts.
    _take(tab, text)

    def explain_wait() -> None:
        if pane.shell.is_starting:
            tab.flash(
                f"The command waits for the shell's prompt. If it asks something, answer after {keymap.label('shell')}"
            )

    hint = asyncio.get_running_loop().call_later(_SLOW_START, explain_wait)
    try:
        await pane.run_command(text[1:].strip())
    except SignoffError:
        if tab.editor.is_empty:
            tab.editor.draft = text
        raise
    finally:
        hint.cancel()


def _take(tab: Tab, text: str, sources: Sources = ()) -> None:
    tab.composer.add_history(text, sources)
    if tab.editor.draft == text:
        tab.editor.take()

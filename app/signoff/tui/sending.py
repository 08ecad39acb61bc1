"""What Enter does with the draft: completes it, runs it as a command or in the shell, or sends it."""

import asyncio
from functools import partial

from signoff.core.component import Component
from signoff.core.failure import SignoffError
from signoff.core.prompts import SLASH_COMMAND, When
from signoff.tui.command_runner import CommandRunner
from signoff.tui.flows import Flows
from signoff.tui.keymap import Keymap
from signoff.tui.submitting import AS_TEXT, NOT_OPEN_YET, Submitting
from signoff.tui.tab import Tab
from signoff_widgets.drawing.field import FIELD_LIMIT

_SLOW_START = 1.5


class Sending(Component):
    _commands: CommandRunner
    _submitting: Submitting
    _flows: Flows
    _keymap: Keymap

    async def send(self, tab: Tab) -> None:
        if tab.composer.is_opening_another:
            tab.flash(NOT_OPEN_YET)
            return
        editor = tab.editor
        if editor.completion.is_unfinished:
            editor.accept_completion()
            if editor.draft.strip() not in self._keymap.slash_commands:
                return
        text = editor.draft
        slash = SLASH_COMMAND.fullmatch(text.rstrip()) if text.startswith("/") else None
        if not text or text.isspace():
            tab.session.release_queue()
            tab.transcript.follow()
        elif tab.composer.is_shell_command:
            self._flows.start(partial(_run_in_shell, tab, text, self._keymap))
            await self._flows.settle()
        elif slash and slash[1] in self._keymap.slash_commands:
            command = self._keymap.slash_commands[slash[1]]
            if slash[2] and "[" not in command.slash:
                raise SignoffError(f"{slash[1]} takes nothing after it", remedy=AS_TEXT)
            if len(slash[2] or "") > FIELD_LIMIT:
                raise SignoffError(f"{slash[1]} takes at most {FIELD_LIMIT:,} characters", remedy=AS_TEXT)
            tab.composer.take(text)
            await self._commands.run(command, slash[2] or "")
        else:
            await self._submitting.submit(tab, When.NEXT_CALL)


async def _run_in_shell(tab: Tab, text: str, keymap: Keymap) -> None:
    pane = await tab.shell.open()
    # Taken at once, so that what is typed next is not glued to it while the shell starts.
    tab.composer.take(text)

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

"""What Enter does with the draft: completes it, runs it as a command or in the shell, or sends it."""

import asyncio
import re
from difflib import get_close_matches
from functools import partial
from typing import TYPE_CHECKING

from signoff.core.failure import SignoffError
from signoff.core.mentions import Source, Sources
from signoff.session.link import LinkState
from signoff.session.opening import remember_agent
from signoff.tui.completers import slash_commands
from signoff.tui.keymap import COMMANDS, SYNONYMS

if TYPE_CHECKING:
    from signoff.tui.tab import Tab

# A path such as /etc/hosts is no command.
_SLASH = re.compile(r"(/[\w:.-]+)(?:\s+(.*))?", re.DOTALL)
_OURS = {command.slash_name: command for command in COMMANDS if command.slash}


async def send(tab: "Tab") -> None:
    if tab.opening_another:
        tab.flash("The new session is not open yet: what you type moves there")
        return
    editor, session = tab.editor, tab.session
    chosen = editor.selected_completion
    if chosen and not editor.draft.endswith((f"@{chosen.text}", f'@"{chosen.text}"')):
        editor.accept_completion()
        if editor.draft.strip() not in _OURS:
            return
    text, sources = editor.draft, editor.sources
    if not text.strip():
        session.release_queue()
        tab.transcript.follow()
    elif tab.is_shell_command:
        tab.desk.flows.run(partial(_run_in_shell, tab, text))
        await tab.desk.flows.settle()
    elif (slash := _SLASH.fullmatch(text.rstrip())) and (command := _OURS.get(slash[1])):
        if slash[2] and "[" not in command.slash:
            raise SignoffError(f"{slash[1]} takes nothing after it", remedy="To send this as text, start with a space.")
        _take(tab, text)
        await tab.desk.keyboard.run(command.name, slash[2] or "")
    else:
        if slash and not tab.pasted_first:
            _require_known(tab, slash[1])
        await session.submit(text, sources)
        _take(tab, text, sources)
        if Source.PASTED in sources:
            tab.desk.flows.run(partial(_explain_pasted_mention, tab, text, sources))
        tab.transcript.follow()
        remember_agent(session.state.services, session.state.record.agent)


async def _explain_pasted_mention(tab: "Tab", text: str, sources: Sources) -> None:
    from signoff.workspace.attachments import first_pasted_mention

    if name := await asyncio.to_thread(first_pasted_mention, text, sources, tab.session.state.directory):
        tab.flash(f"{name} was not attached: its @ was pasted, and only a typed one attaches")


async def _run_in_shell(tab: "Tab", text: str) -> None:
    pane = await tab.shell.open()
    # Taken at once, so that what is typed next is not glued to it while the shell starts.
    _take(tab, text)
    try:
        await pane.run_command(text[1:].strip())
    except SignoffError:
        if tab.editor.is_empty:
            tab.editor.draft = text
        raise


def _require_known(tab: "Tab", name: str) -> None:
    known = slash_commands(tab.session)
    near = [SYNONYMS[name]] if name in SYNONYMS else get_close_matches(name, known, 1, 0.7)
    # Until the agent is ready its own commands are unknown, so only a near miss of ours is held back.
    if name not in known and (near or tab.session.link.state is LinkState.READY):
        why = f"Did you mean {near[0]}?" if near else "Type / to see them all."
        raise SignoffError(f"There is no command {name}", why, "To send this as text, start with a space.")


def _take(tab: "Tab", text: str, sources: Sources = ()) -> None:
    tab.add_history(text, sources)
    if tab.editor.draft == text:
        tab.editor.take()

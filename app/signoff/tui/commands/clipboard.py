"""Copies by OSC 52, which also works over SSH, and to the system's clipboard where there is one."""

import asyncio
import shutil
from collections.abc import Mapping
from subprocess import DEVNULL, PIPE
from typing import Any

from textual.app import App

from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.text import count
from signoff.tui.command import Group, Run, command
from signoff.tui.flash import Flash
from signoff.tui.user_terminal import UserTerminal
from signoff_widgets.transcript.view import TranscriptView

# Each with the variable that shows its display to be there.
_PROGRAMS = (
    ("", ("pbcopy",)),
    ("WAYLAND_DISPLAY", ("wl-copy",)),
    ("DISPLAY", ("xclip", "-selection", "clipboard")),
    ("DISPLAY", ("xsel", "--clipboard", "--input")),
)
_TIMEOUT = 3


@command("copy", Group.READING, "Copy the last reply, or its last code block", "ctrl+x y", slash="/copy [code]")
async def copy_reply(argument: str, transcript: TranscriptView, run: Run) -> None:
    if argument not in ("", "code"):
        remedy = "/copy takes the last reply, /copy code its code."
        raise SignoffError(f"/copy does not know {argument}", remedy=remedy)
    text = await (transcript.last_code_block() if argument else transcript.last_reply())
    if text is None:
        raise SignoffError(f"There is no {'code block' if argument else 'reply'} to copy yet")
    await run(copy_text, text)


async def copy_text(argument: str, app: App[Any], terminal: UserTerminal, flash: Flash) -> None:
    data = argument.encode(errors="replace")
    app.copy_to_clipboard(data.decode())
    size = count(argument.count("\n") + 1, "line") if "\n" in argument else count(len(argument), "character")
    flash(f"Copied {size}")
    if trouble := await _to_system(data, terminal.environment):
        flash(f"Copied through the terminal only: {trouble}", Level.WARNING)


async def _to_system(data: bytes, environment: Mapping[str, str]) -> str | None:
    usable = (program for needs, program in _PROGRAMS if not needs or environment.get(needs))
    program = next((program for program in usable if shutil.which(program[0], path=environment.get("PATH"))), None)
    if program is None:
        return None
    try:
        # Not supervised: on X11 and Wayland a child of the program holds the text until something else is copied.
        process = await asyncio.create_subprocess_exec(
            *program, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, env=environment
        )
    except OSError as error:
        return f"{program[0]}: {error.strerror}"
    try:
        await asyncio.wait_for(process.communicate(data), _TIMEOUT)
    except TimeoutError:
        return f"{program[0]} did not finish"
    finally:
        if process.returncode is None:
            process.kill()
    return f"{program[0]} exited with status {process.returncode}" if process.returncode else None

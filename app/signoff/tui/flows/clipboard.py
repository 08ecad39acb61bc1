"""Copies by OSC 52, which also works over SSH, and to the system's clipboard where there is one."""

import asyncio
import shutil
from collections.abc import Mapping
from subprocess import DEVNULL, PIPE

from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.text import count
from signoff.tui.tab import Tab

# Each with the variable that shows its display to be there.
_PROGRAMS = (
    ("", ("pbcopy",)),
    ("WAYLAND_DISPLAY", ("wl-copy",)),
    ("DISPLAY", ("xclip", "-selection", "clipboard")),
    ("DISPLAY", ("xsel", "--clipboard", "--input")),
)
_PATIENCE = 3


async def copy_reply(tab: Tab, what: str) -> None:
    if what not in ("", "code"):
        raise SignoffError(f"/copy does not know {what}", remedy="/copy takes the last reply, /copy code its code.")
    text = tab.transcript.last_code_block() if what else tab.transcript.last_reply()
    if text is None:
        raise SignoffError(f"There is no {'code block' if what else 'reply'} to copy yet")
    await copy(tab, text)


async def copy(tab: Tab, text: str) -> None:
    data = text.encode(errors="replace")
    tab.app.copy_to_clipboard(data.decode())
    tab.flash("Copied " + (count(text.count("\n") + 1, "line") if "\n" in text else count(len(text), "character")))
    if trouble := await _to_system(data, tab.desk.services.environment):
        tab.flash(f"Copied through the terminal only: {trouble}", Level.WARNING)


async def _to_system(data: bytes, environment: Mapping[str, str]) -> str | None:
    usable = (command for needs, command in _PROGRAMS if not needs or environment.get(needs))
    command = next((command for command in usable if shutil.which(command[0], path=environment.get("PATH"))), None)
    if command is None:
        return None
    try:
        # Not supervised: on X11 and Wayland a child of the program holds the text until something else is copied.
        process = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, env=environment
        )
    except OSError as error:
        return f"{command[0]}: {error.strerror}"
    try:
        await asyncio.wait_for(process.communicate(data), _PATIENCE)
    except TimeoutError:
        return f"{command[0]} did not finish"
    finally:
        if process.returncode is None:
            process.kill()
    return f"{command[0]} exited with status {process.returncode}" if process.returncode else None

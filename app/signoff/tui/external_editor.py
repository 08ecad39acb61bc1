"""Hands the terminal to the user's editor. Sessions and shells keep running meanwhile."""

import asyncio
import shlex
import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from textual.app import SuspendNotSupported

from signoff.core.failure import SignoffError

if TYPE_CHECKING:
    from signoff.tui.desk import Desk

_TAKE_PATH_AND_LINE = ("subl", "zed", "hx", "helix")
_TAKE_GOTO = ("code", "code-insiders", "codium", "cursor")


async def edit_text(desk: "Desk", text: str, name: str) -> str:
    try:
        with tempfile.TemporaryDirectory(prefix="signoff-") as folder:
            file = Path(folder, name)
            file.write_bytes(text.encode(errors="surrogateescape"))
            await edit_file(desk, file)
            return file.read_bytes().decode(errors="surrogateescape")
    except (OSError, UnicodeError) as error:
        raise SignoffError("The text could not be passed to the editor", str(error)) from error


async def edit_file(desk: "Desk", path: Path, line: int | None = None) -> None:
    environment = desk.services.environment
    setting = environment.get("VISUAL") or environment.get("EDITOR") or "vi"
    try:
        command = shlex.split(setting)
    except ValueError as error:
        raise SignoffError(f"The editor {setting} cannot be read", f"{error}.", "Check $EDITOR.") from error
    if not command or not shutil.which(command[0], path=environment.get("PATH")):
        raise SignoffError(f"The editor {setting} was not found", remedy="Set $EDITOR, and start signoff again.")
    desk.suspended = True
    try:
        with desk.app.batch_update(), desk.app.suspend():
            # No exception may pass through `suspend`, which would then leave the terminal to nobody.
            trouble = await _run(desk, [*command, *_place(Path(command[0]).name, path, line)])
    except SuspendNotSupported:
        trouble = "This terminal cannot be handed over."
    finally:
        desk.suspended = False
        desk.keyboard.answering.sight.follow(anew=True)
        desk.app.screen.refresh(layout=True)
    if trouble:
        raise SignoffError(f"The editor {setting} failed", trouble)


def _place(editor: str, path: Path, line: int | None) -> list[str]:
    if line is None:
        return [str(path)]
    if editor in _TAKE_GOTO:
        return ["--goto", f"{path}:{line}"]
    return [f"{path}:{line}"] if editor in _TAKE_PATH_AND_LINE else [f"+{line}", str(path)]


async def _run(desk: "Desk", command: list[str]) -> str:
    try:
        editor = await asyncio.create_subprocess_exec(*command, env=desk.services.environment)
    except OSError as error:
        return str(error)
    try:
        status = await editor.wait()
    finally:
        if editor.returncode is None:
            editor.terminate()
    return f"It exited with status {status}, so nothing was taken from it." if status else ""

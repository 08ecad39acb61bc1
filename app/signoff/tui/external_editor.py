"""Lends the terminal to the user's editor. Sessions and shells keep running meanwhile."""

import asyncio
import shlex
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from textual.app import SuspendNotSupported

from signoff.core.failure import SignoffError
from signoff.tui.user_terminal import UserTerminal

_TAKE_PATH_AND_LINE = ("subl", "zed", "hx", "helix")
_TAKE_GOTO = ("code", "code-insiders", "codium", "cursor")


async def edit_text(terminal: UserTerminal, text: str, name: str) -> str:
    try:
        with tempfile.TemporaryDirectory(prefix="signoff-") as folder:
            file = Path(folder, name)
            file.write_bytes(text.encode(errors="surrogateescape"))
            await edit_file(terminal, file)
            return file.read_bytes().decode(errors="surrogateescape")
    except (OSError, UnicodeError) as error:
        raise SignoffError("The text could not be passed to the editor", str(error)) from error


async def edit_file(terminal: UserTerminal, path: Path, line: int | None = None) -> None:
    environment = terminal.environment
    setting = environment.get("VISUAL") or environment.get("EDITOR") or "vi"
    try:
        command = shlex.split(setting)
    except ValueError as error:
        raise SignoffError(f"The editor {setting} cannot be read", f"{error}.", "Check $EDITOR.") from error
    if not command or not shutil.which(command[0], path=environment.get("PATH")):
        raise SignoffError(f"The editor {setting} was not found", remedy="Set $EDITOR, and start signoff again.")
    try:
        with terminal.lent():
            trouble = await _run([*command, *_place(Path(command[0]).name, path, line)], environment)
    except SuspendNotSupported:
        trouble = "This terminal cannot be handed over."
    if trouble:
        raise SignoffError(f"The editor {setting} failed", trouble)


def _place(editor: str, path: Path, line: int | None) -> list[str]:
    if line is None:
        return [str(path)]
    if editor in _TAKE_GOTO:
        return ["--goto", f"{path}:{line}"]
    return [f"{path}:{line}"] if editor in _TAKE_PATH_AND_LINE else [f"+{line}", str(path)]


async def _run(command: list[str], environment: Mapping[str, str]) -> str:
    try:
        editor = await asyncio.create_subprocess_exec(*command, env=environment)
    except OSError as error:
        return str(error)
    try:
        status = await editor.wait()
    finally:
        if editor.returncode is None:
            editor.terminate()
    return f"It exited with status {status}, so nothing was taken from it." if status else ""

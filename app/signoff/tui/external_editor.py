"""Lends the terminal to the user's editor. Sessions and shells keep running meanwhile."""

import asyncio
import shlex
import shutil
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from textual.app import SuspendNotSupported

from signoff.core.failure import SignoffError
from signoff.core.prompts import PROMPT_LIMIT
from signoff.core.text import one_line
from signoff.tui.user_terminal import UserTerminal

_LIKE_CODE = ("code", "code-insiders", "code-oss", "codium", "vscodium", "cursor", "windsurf", "positron")
_JETBRAINS = ("idea", "pycharm", "charm", "webstorm", "phpstorm", "goland", "clion", "rubymine", "rider", "rustrover")
_TAKE_PATH_AND_LINE = ("subl", "sublime_text", "zed", "zeditor", "hx", "helix", "atom", "pulsar")
_WAIT_OPTIONS = {
    **dict.fromkeys((*_LIKE_CODE, *_JETBRAINS), ("--wait", "-w")),
    **dict.fromkeys(("subl", "sublime_text", "zed", "zeditor", "atom", "pulsar"), ("--wait", "-w")),
    **dict.fromkeys(("mate", "bbedit", "gedit"), ("--wait", "-w")),
    **dict.fromkeys(("gvim", "mvim"), ("-f", "--nofork")),
    "kate": ("--block", "-b"),
    "open": ("-W", "--wait-apps"),
}
"""Editors that open a window and return at once, unless they get one of these options."""
_IN_THE_TERMINAL = ("vi", "vim", "nvim", "nano", "pico", "emacs", "micro", "hx", "helix", "kak", "joe", "ed", "editor")
_COMPARED_SIZE = 1_000_000
_AT_ONCE = 2.0
"""Seconds. A launcher takes about one to hand a file to its window."""


async def edit_text(terminal: UserTerminal, text: str, name: str) -> str:
    """A result that is too large is refused, and left in its file."""
    from signoff.workspace import disk

    try:
        with ExitStack() as cleanup:
            file = Path(tempfile.mkdtemp(prefix="signoff-"), name)
            cleanup.callback(shutil.rmtree, file.parent, ignore_errors=True)
            file.write_bytes(text.encode(errors="surrogateescape"))
            await _edit_and_wait(terminal, file, None)
            if file.stat().st_size > PROMPT_LIMIT:
                cleanup.pop_all()
                what = f"The edited text is over the limit of {PROMPT_LIMIT >> 20} MB"
                raise SignoffError(what, "Nothing was taken from it.", f"It is kept in {file}")
            content = disk.read(disk.followed(file), PROMPT_LIMIT)
            return content.data.decode(errors="surrogateescape") if content else text
    except (OSError, UnicodeError, disk.Unreadable) as error:
        raise SignoffError("The text could not be passed to the editor", str(error)) from error


async def edit_file(terminal: UserTerminal, path: Path, line: int | None = None, *, waits: bool = False) -> None:
    """Unless it `waits`, an editor with a window of its own is not waited for: the file stays where it is."""
    if not waits:
        command = _editor(terminal.environment)
        await _lend(terminal, command, _place(_program(command), path, line))
        return
    try:
        await _edit_and_wait(terminal, path, line)
    except OSError as error:
        raise SignoffError("The file could not be passed to the editor", str(error)) from error


async def _edit_and_wait(terminal: UserTerminal, file: Path, line: int | None) -> None:
    command = _editor(terminal.environment)
    program, options = _program(command), _WAIT_OPTIONS.get(_program(command), ())
    if options and not set(options) & set(command):
        command.append(options[0])
    before, started = _state_of(file), time.monotonic()
    note = f"Waiting for {program} to close the file." if options else ""
    await _lend(terminal, command, _place(program, file, line), note)
    is_untouched = _state_of(file) == before and time.monotonic() - started < _AT_ONCE
    if is_untouched and program not in _IN_THE_TERMINAL:
        raise SignoffError(
            f"The editor {shlex.join(command)} returned at once",
            "What you save in its window now will not arrive.",
            'Add its option for waiting, as in EDITOR="code --wait", and start signoff again.',
        )


def _state_of(file: Path) -> tuple[int, int, bytes]:
    """With the bytes of a small file, since the clock of a file system can be coarse."""
    status = file.stat()
    is_small = file.is_file() and status.st_size <= _COMPARED_SIZE
    return status.st_mtime_ns, status.st_size, file.read_bytes() if is_small else b""


def _editor(environment: Mapping[str, str]) -> list[str]:
    setting = environment.get("VISUAL") or environment.get("EDITOR") or "vi"
    try:
        command = shlex.split(setting)
    except ValueError as error:
        raise SignoffError(f"The editor {setting} cannot be read", f"{error}.", "Check $EDITOR.") from error
    if not command or not shutil.which(command[0], path=environment.get("PATH")):
        raise SignoffError(f"The editor {setting} was not found", remedy="Set $EDITOR, and start signoff again.")
    return command


def _program(command: list[str]) -> str:
    name = Path(command[0]).stem.lower()
    # On Linux, `open` is xdg-open, which cannot wait.
    return "xdg-open" if name == "open" and sys.platform != "darwin" else name


async def _lend(terminal: UserTerminal, command: list[str], arguments: list[str], note: str = "") -> None:
    try:
        with terminal.lent():
            if note:
                with suppress(OSError):
                    print(one_line(note), "Ctrl+C gives up.", file=sys.__stderr__, flush=True)
            trouble = await _run([*command, *arguments], terminal.environment)
    except SuspendNotSupported:
        trouble = "This terminal cannot be handed over."
    if trouble:
        raise SignoffError(f"The editor {shlex.join(command)} failed", trouble)


def _place(editor: str, path: Path, line: int | None) -> list[str]:
    if line is None:
        return [str(path)]
    if editor in _LIKE_CODE:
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

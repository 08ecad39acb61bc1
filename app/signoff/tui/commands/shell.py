"""The shell pane's size, and the ways between it and the prompt."""

from textual.events import Key

from signoff.core.export import fenced
from signoff.core.failure import SignoffError
from signoff.core.text import count
from signoff.session.session import Session
from signoff.tui.command import Group, command
from signoff.tui.composer import Composer
from signoff.tui.flash import Flash
from signoff.tui.focus import Focus, TabFocus
from signoff.tui.keymap import Keymap
from signoff.tui.shell_dock import ShellDock


@command("shell", Group.SHELL, "Go to the shell, and back", "ctrl+t", slash="/shell", holds_keys=True)
async def toggle(shell: ShellDock, focus: TabFocus) -> None:
    if focus.on is Focus.SHELL:
        focus.move(Focus.PROMPT)
    else:
        await shell.open()
        focus.move(Focus.SHELL)


@command(
    "shell_outside",
    Group.SHELL,
    "From the prompt, switch between the copy's shell and one outside, in your own project",
    "ctrl+x t",
    slash="/outside",
    short="outside",
    holds_keys=True,
    yields_keys=True,
)
async def switch_sides(shell: ShellDock, focus: TabFocus, session: Session) -> None:
    if not session.view.workspace.is_copy:
        raise SignoffError("This session works in your own project, so its shell is there already")
    await shell.open(outside=not (shell.visible and shell.is_outside))
    focus.move(Focus.SHELL)


@command("zoom_shell", Group.SHELL, "Zoom the shell", "ctrl+x z", short="zoom shell")
async def zoom(shell: ShellDock, focus: TabFocus) -> None:
    await shell.open()
    shell.zoomed = not shell.zoomed
    focus.move(Focus.SHELL if shell.zoomed else Focus.PROMPT)


@command("hide_shell", Group.SHELL, "Hide the shell; it keeps running", "ctrl+x h", short="hide shell")
def hide(shell: ShellDock) -> None:
    shell.visible = False


@command("grow_shell", Group.SHELL, "Make the shell larger", "ctrl+x +", short="larger")
async def grow(shell: ShellDock) -> None:
    await shell.open()
    shell.resize(1)


@command("shrink_shell", Group.SHELL, "Make the shell smaller", "ctrl+x -", short="smaller")
async def shrink(shell: ShellDock) -> None:
    await shell.open()
    shell.resize(-1)


@command(
    "attach_shell",
    Group.SHELL,
    "Attach the shell's selection, or its last command and output",
    "ctrl+x a",
    slash="/attach",
    short="attach",
)
def attach(shell: ShellDock, composer: Composer, focus: TabFocus, flash: Flash) -> None:
    pane = shell.pane
    selected = pane.selected_text() if pane else ""
    text = (selected or (pane.last_output() if pane else "")).strip("\n")
    if not text.strip():
        raise SignoffError("The shell has no selection and no output to attach")
    lines = text.split("\n")
    focus.move(Focus.PROMPT)
    name = f"shell {'selection' if selected else 'output'}, {count(len(lines), 'line')}"
    command_line = pane.shell.last_command() if pane and not selected else ""
    attached = f"{command_line}\n{text}" if command_line else text
    composer.editor.attach(name, f"\n{fenced(attached)}\n")
    last = next(line for line in reversed(lines) if line.strip())
    flash(f"Attached; Alt+O shows it. It ends: {last[:200]}")


@command("send_shell_key", Group.SHELL, "Send the shell's own key to the shell", "ctrl+x ctrl+t", short="to shell")
async def send_own_key(shell: ShellDock, focus: TabFocus, keymap: Keymap) -> None:
    pane = await shell.open()
    pane.press(Key(keymap.keys("shell")[0], None))
    focus.move(Focus.SHELL)

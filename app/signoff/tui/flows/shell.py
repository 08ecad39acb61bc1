"""The shell pane's size, and the ways between it and the prompt."""

from textual.events import Key

from signoff.core.failure import SignoffError
from signoff.core.retelling import fenced
from signoff.core.text import count
from signoff.tui.focus import Focus
from signoff.tui.tab import Tab


async def zoom(tab: Tab, _: str) -> None:
    await tab.shell.open()
    tab.shell.zoomed = not tab.shell.zoomed
    tab.move_focus(Focus.SHELL if tab.shell.zoomed else Focus.PROMPT)


async def hide(tab: Tab, _: str) -> None:
    tab.shell.visible = False


async def grow(tab: Tab, _: str) -> None:
    await tab.shell.open()
    tab.shell.resize(1)


async def shrink(tab: Tab, _: str) -> None:
    await tab.shell.open()
    tab.shell.resize(-1)


async def send_own_key(tab: Tab, _: str) -> None:
    (await tab.shell.open()).press(Key(tab.desk.keymap.keys("shell")[0], None))
    tab.move_focus(Focus.SHELL)


async def attach(tab: Tab, _: str) -> None:
    pane = tab.shell.pane
    selected = pane.selected_text() if pane else ""
    text = (selected or (pane.last_output() if pane else "")).strip("\n")
    if not text.strip():
        raise SignoffError("The shell has no selection and no output to attach")
    lines = text.count("\n") + 1
    label = f"shell {'selection' if selected else 'output'}, {count(lines, 'line')}"
    tab.move_focus(Focus.PROMPT)
    tab.editor.attach(label, f"\n{fenced(text)}\n")
    last = next(line for line in reversed(text.split("\n")) if line.strip())
    tab.flash(f"Attached; Alt+O shows it. It ends: {last[:200]}")

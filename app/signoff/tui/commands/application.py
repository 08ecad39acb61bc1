"""Help, the command palette and themes."""

from typing import Any

from rich.text import Text
from textual.app import App

from signoff.core.failure import SignoffError
from signoff.core.mentions import filled
from signoff.session.services import Services
from signoff.session.session import Session
from signoff.tui.command import Command, Group, Run, command
from signoff.tui.composer import Composer
from signoff.tui.flash import Flash
from signoff.tui.flows import Flows
from signoff.tui.keymap import Keymap
from signoff.tui.start import AUTO, THEME_KEY, THEMES
from signoff.tui.user_terminal import UserTerminal
from signoff_widgets.dialogs.page import Page, two_columns
from signoff_widgets.dialogs.picker import Picker, Row
from signoff_widgets.keys import key_label
from signoff_widgets.palette import palette_of

# Keys that are no commands, and that the config cannot change.
_FIXED_KEYS = (
    (Group.CARDS, "Tab", "Move to the card, and back"),
    (Group.CARDS, "y  n  r", "On a focused card: allow, deny, deny with a reason"),
    (Group.CARDS, "a  d  h", "On a focused card: always, full-screen diff, pick hunks"),
    (Group.PROMPT, "Enter", "Send; during a turn, steer or queue; with no draft, send the queue"),
    (Group.PROMPT, "Ctrl+J", "New line (Shift+Enter too, where the terminal has it)"),
    (Group.PROMPT, "↑  ↓", "Recall earlier prompts"),
    (Group.PROMPT, "@  /  !", "Attach a file, run a command, run in the shell"),
    (Group.PROMPT, "Alt+O", "Open a folded paste"),
    (Group.PROMPT, "Ctrl+Z  Alt+Z", "Undo and redo in the draft; Ctrl+A, E, W, U and K work as in a shell"),
    (Group.PROMPT, "Ctrl+C", "Copy a selection; else Stop; else clear the draft; else, twice, quit"),
    (Group.SESSIONS, "Ctrl+X 1…9", "Go to that tab"),
    (Group.SHELL, "Shift+PgUp  PgDn", "In the shell: scrollback"),
)
_WAYS_WIDTH = 26


@command("palette", Group.APP, "Open the command palette", "ctrl+p", in_palette=False)
async def palette(session: Session, composer: Composer, keymap: Keymap, flows: Flows, run: Run) -> None:
    ours = (each for each in keymap.commands.values() if each.in_palette)
    rows = [Row(each.name, each.help, _ways(each, keymap), each.group, keywords=each.name) for each in ours]
    agent = session.view.agent
    rows += [Row(f"/{own.name}", own.description or own.name, f"/{own.name}", agent.title) for own in agent.commands]
    row = await flows.ask(Picker("Commands", rows))
    if row and row.key.startswith("/"):
        editor = composer.editor
        editor.set_draft(f"{row.key} {editor.draft}", filled(row.key, b"") + editor.sources)
    elif row:
        await run(keymap.commands[row.key].handler)


@command(
    "theme", Group.APP, "Pick the theme: auto, dark, light or terminal", slash="/theme [NAME]", synonyms=("/themes",)
)
async def theme(
    argument: str, app: App[Any], terminal: UserTerminal, services: Services, flows: Flows, flash: Flash
) -> None:
    if app.no_color:
        raise SignoffError("There are no themes while NO_COLOR is set", remedy="Unset it, and start signoff again.")
    name, background = argument, terminal.background
    if not name:
        about = {AUTO: "dark or light, as your terminal is", "terminal": "your terminal's own colours"}
        current = AUTO if background.is_followed else app.theme
        rows = [Row(each, each, about.get(each, ""), marked=each == current) for each in THEMES]
        row = await flows.ask(Picker("Theme", rows))
        if not row:
            return
        name = row.key
    if name not in THEMES:
        raise SignoffError(f"There is no theme {name}", f"The themes are {', '.join(THEMES)}.")
    background.follow(name == AUTO)
    app.theme = background.theme if name == AUTO else name
    services.store.remember(THEME_KEY, name)
    if services.config.theme not in (None, name):
        flash("The theme in your config applies again at the next start")


@command("help", Group.APP, "Show the keys and commands", "f1", slash="/help")
async def show_help(app: App[Any], keymap: Keymap, flows: Flows) -> None:
    text = Text()
    for group in Group:
        commands = [(_ways(each, keymap), each.help) for each in keymap.commands.values() if each.group is group]
        fixed = [(keys, what) for of, keys, what in _FIXED_KEYS if of is group]
        rows = [*fixed, *commands] if group is Group.PROMPT else [*commands, *fixed]
        text.append(f"{group}\n", "bold")
        text.append_text(two_columns(rows, _WAYS_WIDTH, app.size.width, palette_of(app).accent)).append("\n")
    text.rstrip()
    await flows.ask(Page("Keys and commands", text))


def _ways(to: Command, keymap: Keymap) -> str:
    first_key = [key_label(key, short=False) for key in keymap.keys(to.name)[:1]]
    return "  ".join(filter(None, (*first_key, to.slash)))

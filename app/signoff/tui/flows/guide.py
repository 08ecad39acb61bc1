"""Help, the command palette and themes. The first two are made from the keymap in force."""

from rich.text import Text

from signoff.core.failure import SignoffError
from signoff.core.mentions import filled
from signoff.tui.keymap import COMMANDS, FIXED, GROUPS, Command, Keymap, label
from signoff.tui.start import THEME_KEY, THEMES
from signoff.tui.tab import Tab
from signoff_widgets.dialogs.page import Page, two_columns
from signoff_widgets.dialogs.picker import Picker, Row
from signoff_widgets.palette import palette_of

# A palette that is searched by typing and closed by Enter must not answer a card.
_NOT_IN_PALETTE = ("allow", "deny", "stop", "palette", "page_up", "page_down")
_WAYS_WIDTH = 26


def _ways(command: Command, keymap: Keymap) -> str:
    return "  ".join(filter(None, (*map(label, keymap.keys(command.name)[:1]), command.slash)))


async def show_help(tab: Tab, _: str) -> None:
    keymap, palette, text = tab.desk.keymap, palette_of(tab.app), Text()
    for group in GROUPS:
        lines = [(_ways(command, keymap), command.help) for command in COMMANDS if command.group == group]
        fixed = [(keys, what) for of, keys, what in FIXED if of == group]
        text.append(f"{group}\n", "bold")
        rows = [*fixed, *lines] if group == "Prompt" else [*lines, *fixed]
        text.append_text(two_columns(rows, _WAYS_WIDTH, tab.app.size.width, palette.accent)).append("\n")
    text.rstrip()
    await tab.desk.flows.ask(Page("Keys and commands", text))


async def palette(tab: Tab, _: str) -> None:
    rows = [
        Row(command.name, command.help, _ways(command, tab.desk.keymap), command.group, keywords=command.name)
        for command in COMMANDS
        if command.name not in _NOT_IN_PALETTE
    ]
    agent = tab.session.link.title
    rows += [Row(f"/{own.name}", own.description or own.name, f"/{own.name}", agent) for own in tab.session.commands]
    row = await tab.desk.flows.ask(Picker("Commands", rows))
    if row and row.key.startswith("/"):
        tab.editor.set_draft(f"{row.key} {tab.editor.draft}", filled(row.key, ()) + tab.editor.sources)
    elif row:
        await tab.desk.keyboard.run(row.key, wait=False)


async def theme(tab: Tab, name: str) -> None:
    if tab.app.no_color:
        raise SignoffError("There are no themes while NO_COLOR is set", remedy="Unset it, and start signoff again.")
    if not name:
        about = {"terminal": "your terminal's own colours"}
        rows = [Row(each, each, about.get(each, ""), marked=each == tab.app.theme) for each in THEMES]
        if not (row := await tab.desk.flows.ask(Picker("Theme", rows))):
            return
        name = row.key
    if name not in THEMES:
        raise SignoffError(f"There is no theme {name}", f"The themes are {', '.join(THEMES)}.")
    tab.app.theme = name
    tab.desk.services.store.remember(THEME_KEY, name)
    if tab.desk.services.config.theme not in (None, name):
        tab.flash("The theme in your config applies again at the next start")

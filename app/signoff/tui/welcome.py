"""What an empty transcript says."""

from rich.text import Text

from signoff.core.text import one_line
from signoff.session.services import TOUR, Services
from signoff.session.session import Session
from signoff.tui.keymap import Keymap


def welcome(session: Session, services: Services, keymap: Keymap) -> list[Text]:
    place = one_line(services.short(session.view.workspace.working))
    if session.view.record.agent == TOUR:
        opening = [
            "A scripted tour in a temporary project: no model, account or network.",
            "Type anything and press Enter.",
        ]
    else:
        opening = ["Ask for a change. In ask mode, whatever the agent asks to do waits for you."]
    keys = [
        (f"{keymap.label('allow')}  {keymap.label('deny')}", "allow or deny a card"),
        (keymap.label("stop"), "stop the turn"),
        (keymap.label("model"), "pick the model"),
        (keymap.label("cycle_mode"), "change the mode"),
        (keymap.label("shell"), "open the shell"),
        ("@  /  !", "files, commands, shell"),
    ]
    width = max(len(key) for key, _ in keys) + 3
    return [
        Text.assemble(("signoff", "bold"), (f"  {place}", "dim")),
        Text(),
        *map(Text, opening),
        Text(),
        *(Text.assemble((key.ljust(width), "bold"), (what, "dim")) for key, what in keys),
    ]

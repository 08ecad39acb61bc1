"""What the transcript says until the first prompt."""

from rich.text import Text

from signoff.core.component import Component
from signoff.core.modes import Mode
from signoff.core.text import one_line
from signoff.session import sandbox_offer
from signoff.session.services import TOUR, Services
from signoff.session.session import Session
from signoff.tui.keymap import Keymap
from signoff_widgets.transcript.screenful import has_only_remarks
from signoff_widgets.transcript.view import TranscriptView

_OPENINGS = {
    Mode.ASK: "Ask for a change. In ask mode, whatever the agent asks to do waits for you.",
    Mode.EDITS: "Ask for a change. In edits mode, project edits go ahead and commands wait.",
    Mode.PLAN: "Ask for a plan. In plan mode, edits are denied and commands wait for you.",
    Mode.AUTO: "Ask for a change. In auto mode, project edits and commands go ahead.",
}


class Welcome(Component):
    _session: Session
    _services: Services
    _keymap: Keymap
    _transcript: TranscriptView
    _written_for: tuple[Mode, str] | None = None

    def follow(self) -> None:
        """Keeps it true of the mode and the agent."""
        view = self._session.view
        if (view.mode, view.record.agent) != self._written_for and has_only_remarks(self._session.transcript.blocks):
            self._written_for = view.mode, view.record.agent
            self._transcript.welcome = _lines(self._session, self._services, self._keymap)


def _lines(session: Session, services: Services, keymap: Keymap) -> list[Text]:
    mode = session.view.mode
    place = one_line(services.short(session.view.workspace.project))
    if session.view.record.agent == TOUR:
        opening = [
            "A scripted tour in a temporary project: no model, account or network.",
            "Type anything and press Enter.",
        ]
    elif session.view.workspace.is_sandboxed:
        first = "Ask for a change. Only a new host waits for you." if mode is Mode.AUTO else _OPENINGS[mode]
        opening = [first, "The agent works in a sandbox. Nothing of yours changes until /apply."]
    elif session.view.workspace.is_copy:
        opening = [_OPENINGS[mode], "The agent works in a private copy. /apply brings its work into your project."]
        opening += [sandbox_offer.IN_THE_APP] * (mode is Mode.AUTO)
    else:
        opening = [_OPENINGS[mode], *filter(None, [sandbox_offer.IN_THE_APP * (mode is Mode.AUTO)])]
    keys = [
        (f"{keymap.label('allow')}  {keymap.label('deny')}", "allow or deny a card"),
        (keymap.label("stop"), "stop the turn"),
        (keymap.label("model"), "pick the model"),
        (keymap.label("cycle_mode"), "change the mode"),
        (keymap.label("shell"), "open the shell"),
        (keymap.label("unfold"), "unfold every step"),
        ("/agent", _other_agents(session.view.record.agent, services)),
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


def _other_agents(current: str, services: Services) -> str:
    titles = [spec.title for key, spec in services.agents.items() if key != current and services.locate(spec)]
    return one_line(f"also installed: {', '.join(titles)}") if titles else "install another agent"

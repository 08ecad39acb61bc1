"""The model, the mode and the context."""

from functools import partial

from signoff.core.events import Level
from signoff.core.failure import Failure, SignoffError
from signoff.core.models import ModelList
from signoff.core.modes import Mode
from signoff.session.session import Session
from signoff.session.values import AgentState
from signoff.tui.command import Group, Run, command
from signoff.tui.flash import Flash
from signoff.tui.flows import Flows
from signoff.tui.keymap import Keymap
from signoff_widgets.dialogs.picker import Picker, Row

_IN_EVERY_MODE = "In every mode, deny rules hold, and protected paths and paths outside the project need a card."
_IN_A_SANDBOX = "In every mode, deny rules hold, and nothing of yours changes until you apply it."


@command("model", Group.AGENT, "Pick the model", "ctrl+l", slash="/model [ID]", synonyms=("/models",))
async def pick_model(argument: str, session: Session, flows: Flows, keymap: Keymap, run: Run) -> bool:
    """True if a model was chosen."""
    from signoff_widgets.model_picker import ModelPicker

    view = session.view
    if argument:
        session.choose_model(view.models.resolve(argument))
        return True

    def connect() -> None:
        picker.dismiss(None)
        flows.start(partial(run, keymap.commands["login"].handler))

    def update() -> None:
        picker.update(_lists(session), view.models.current)

    session.start()
    picker = ModelPicker(_lists(session), view.models.current, view.models.recent, session.refresh_models, connect)
    choice = await flows.ask(picker, following=(session, update))
    if choice:
        session.choose_model(choice)
    return choice is not None


def _lists(session: Session) -> list[ModelList]:
    agent = session.view.agent
    if session.view.models.lists or agent.is_ready:
        return list(session.view.models.lists.values())
    if agent.state is AgentState.STARTING:
        return [ModelList(agent.title, loading=True)]
    return [ModelList(agent.title, failure=Failure(f"{agent.title} did not start", "The transcript says why."))]


@command("cycle_mode", Group.AGENT, "Cycle the modes ask, edits and plan", "shift+tab")
def cycle_mode(session: Session, flash: Flash) -> None:
    session.cycle_mode()
    mode = session.view.pending_mode or session.view.mode
    flash(f"{mode}: {session.view.meaning_of(mode)}")


@command("mode", Group.AGENT, "Set the mode: ask, edits, plan or auto", slash="/mode [MODE]")
async def pick_mode(argument: str, session: Session, flows: Flows, flash: Flash) -> None:
    name, sandboxed = argument, session.view.workspace.is_sandboxed
    if not name:
        shown = session.view.pending_mode or session.view.mode
        rows = [Row(mode.value, mode.value, session.view.meaning_of(mode), marked=mode is shown) for mode in Mode]
        row = await flows.ask(Picker("Mode", rows, footer=_IN_A_SANDBOX if sandboxed else _IN_EVERY_MODE))
        if not row:
            return
        name = row.key
    if name not in tuple(Mode):
        raise SignoffError(f"There is no mode {name}", f"The modes are {', '.join(Mode)}.")
    mode = Mode(name)
    session.set_mode(mode)
    if not session.view.has_begun:
        is_unguarded = mode is Mode.AUTO and not sandboxed
        flash(f"{mode}: {session.view.meaning_of(mode)}", Level.WARNING if is_unguarded else Level.INFO)


@command("compact", Group.AGENT, "Have the agent summarise its context", slash="/compact")
def compact(session: Session) -> None:
    session.start()
    session.compact()

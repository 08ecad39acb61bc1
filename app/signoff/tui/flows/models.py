"""The model, the mode and the context."""

from signoff.core.events import Level
from signoff.core.failure import Failure, SignoffError
from signoff.core.models import ModelList
from signoff.core.modes import Mode
from signoff.session.link import LinkState
from signoff.session.session import Session
from signoff.tui.tab import Tab
from signoff_widgets.dialogs.picker import Picker, Row
from signoff_widgets.model_picker import ModelPicker


async def pick_model(tab: Tab, name: str = "") -> bool:
    """True if one was chosen."""
    session, models = tab.session, tab.session.models
    if name:
        models.choose(models.resolve(name))
        return True

    def connect() -> None:
        picker.dismiss(None)
        tab.desk.flows.start("login")

    def update() -> None:
        picker.call_later(lambda: picker.update(_lists(session), models.current))

    if session.link.state is LinkState.OFF:
        session.start()
    picker = ModelPicker(_lists(session), models.current, models.recent, models.refresh, connect)
    unwatch = session.state.watch(update)
    try:
        choice = await tab.desk.flows.ask(picker)
    finally:
        unwatch()
    if choice:
        models.choose(choice)
    return choice is not None


def _lists(session: Session) -> list[ModelList]:
    link = session.link
    if session.models.lists or link.state is LinkState.READY:
        return list(session.models.lists.values())
    if link.state is LinkState.STARTING:
        return [ModelList(link.title, loading=True)]
    return [ModelList(link.title, failure=Failure(f"{link.title} did not start", "The transcript says why."))]


async def pick_mode(tab: Tab, name: str) -> None:
    modes = tab.session.modes
    if not name:
        rows = [Row(mode.value, mode.value, mode.meaning, marked=mode is modes.shown) for mode in Mode]
        footer = "In every mode, deny rules hold, and protected paths and paths outside the project need a card."
        if not (row := await tab.desk.flows.ask(Picker("Mode", rows, footer=footer))):
            return
        name = row.key
    if name not in tuple(Mode):
        raise SignoffError(f"There is no mode {name}", f"The modes are {', '.join(Mode)}.")
    modes.set(mode := Mode(name))
    if not tab.session.state.record.title:
        tab.flash(f"{mode}: {mode.meaning}", Level.WARNING if mode is Mode.AUTO else Level.INFO)


async def compact(tab: Tab, _: str) -> None:
    tab.session.start()
    tab.session.conductor.compact()

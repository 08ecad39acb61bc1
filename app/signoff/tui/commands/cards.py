"""Answering cards, and Stop. No answer is in the palette, which is searched by typing and closed by Enter."""

from textual.events import Key

from signoff.session.session import Session
from signoff.tui.answering import Answering
from signoff.tui.command import Group, command
from signoff.tui.flash import Flash
from signoff.tui.flows import Flows
from signoff.tui.focus import Focus
from signoff.tui.keymap import Keymap
from signoff.tui.tabs import Tabs


@command("allow", Group.CARDS, "Allow the card in view, once", "ctrl+y", in_palette=False)
def allow(answering: Answering, key: Key) -> None:
    answering.answer("allow", key)


@command("deny", Group.CARDS, "Deny the card in view", "ctrl+n", in_palette=False)
def deny(answering: Answering, key: Key) -> None:
    answering.answer("deny", key)


@command(
    "always", Group.CARDS, "Allow, and save the rules that the card offers", "f4", in_palette=False, yields_keys=True
)
def always(answering: Answering, key: Key) -> None:
    answering.take_suggestion(key)


@command(
    "together", Group.CARDS, "Read the waiting requests as one card", "ctrl+x b", short="all cards", yields_keys=True
)
async def together(session: Session, flows: Flows, flash: Flash, keymap: Keymap) -> None:
    from signoff_widgets.together import TogetherDialog

    if len(cards := session.view.cards_together) < 2:
        flash("Only one request is waiting" if cards else "No request is waiting")
        return
    dialog = TogetherDialog(cards, keymap.keys("allow")[0])
    shown = await flows.ask(dialog, following=(session, lambda: dialog.follow(session.view.cards_together)))
    session.allow_together(shown or ())


@command("stop", Group.CARDS, "Stop the turn and withdraw its cards", "escape", in_palette=False)
def stop(tabs: Tabs) -> None:
    tabs.stop()


@command("next_card", Group.CARDS, "Go to the next waiting card in any session", "ctrl+x c", short="next card")
def next_card(tabs: Tabs, flash: Flash) -> None:
    waiting = next((tab for tab in [*tabs.others(), tabs.current] if tab.session.view.cards), None)
    if waiting is None:
        flash("No card is waiting")
        return
    tabs.show(waiting)
    waiting.focus_state.move(Focus.PROMPT)

"""Says what Enter will do with the draft, where that is not simply to send it."""

from signoff.core.checks import Purpose
from signoff.session.view import SessionView
from signoff.tui.composer import Composer
from signoff.tui.keymap import Keymap
from signoff_widgets.drawing.frame import Hint


def placeholder(view: SessionView) -> str:
    if view.can_steer:
        return "Steer this turn"
    if not view.turn and view.running_command and view.running_command.purpose is Purpose.SETUP:
        return "Queue a prompt for after setup"
    return "Queue a prompt for after this turn" if view.turn else f"Message {view.agent.title}"


def sending_hints(view: SessionView, composer: Composer, keymap: Keymap) -> list[Hint]:
    if composer.is_offered_as_reason:
        return [("Enter", "Deny with the draft as the reason"), (keymap.label("deny"), "Deny without"), ("Esc", "Back")]
    is_command = composer.shows_shell_command or composer.shown_slash in keymap.slash_commands
    if composer.redirect:
        return [("Enter", "send")] * (not is_command) + [("Esc", "call it off")]
    if not view.turn or is_command:
        return []
    stop_and_send = (keymap.label("stop_and_send"), "stop and send")
    if composer.editor.is_empty:
        if view.has_prompt_to_send:
            return [stop_and_send]
        if view.queue or view.cards:  # Enter sends what is held, and a card needs the row
            return []
    if view.can_steer and not composer.shown_slash:
        return [("Enter", "steer"), (keymap.label("send_later"), "queue")]
    return [("Enter", "queue"), stop_and_send]

"""`/apply`."""

from signoff.session.services import Services
from signoff.session.session import Session
from signoff.tui.command import Group, command
from signoff.tui.composer import Composer
from signoff.tui.flash import Flash
from signoff.tui.flows import Flows
from signoff.tui.focus import TabFocus
from signoff.tui.keymap import Keymap
from signoff.tui.shell_dock import ShellDock
from signoff_widgets.dialogs.page import Page
from signoff_widgets.transcript.view import TranscriptView

_IN_PLACE = """\
This session works in your project itself, so its changes are already there. /diff reviews them, and /undo \
takes a turn back.

To let an agent work aside, start it in a private copy: /new worktree, or signoff --worktree or --sandbox. \
Then nothing of yours changes until you have reviewed the result here."""


@command(
    "apply",
    Group.READING,
    "Review a private copy's work, and take it into your project",
    "ctrl+x p",
    slash="/apply",
    yields_keys=True,
)
async def apply(
    session: Session,
    services: Services,
    flows: Flows,
    keymap: Keymap,
    shell: ShellDock,
    focus: TabFocus,
    composer: Composer,
    flash: Flash,
    transcript: TranscriptView,
) -> None:
    if not session.view.workspace.is_copy:
        await flows.ask(Page("There is nothing to apply", _IN_PLACE))
        return
    from signoff.tui.apply_flow import ApplyFlow

    await ApplyFlow(session, services, flows, keymap, shell, focus, composer, flash).run()
    transcript.follow()

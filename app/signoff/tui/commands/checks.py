"""The project's own commands: its check, and the setup of a private copy."""

from signoff.session.services import Services
from signoff.session.session import Session
from signoff.tui.command import Group, command
from signoff.tui.flash import Flash
from signoff.tui.flows import Flows
from signoff_widgets.dialogs.ask_text import AskCommand
from signoff_widgets.transcript.view import TranscriptView

_FORGET = "off"


@command("check", Group.READING, "Run the project's check, or set it", slash="/check [COMMAND]", yields_keys=True)
async def check(
    argument: str, session: Session, services: Services, transcript: TranscriptView, flows: Flows, flash: Flash
) -> None:
    if argument.strip() == _FORGET:
        await session.remember_check("")
        flash("The project's check is forgotten")
        return
    if argument.strip():
        await session.remember_check(argument)
    elif not (await session.find_check() or await _ask_for_check(session, services, flows)):
        return
    session.check()
    transcript.follow()
    if session.view.turn:
        flash("The check runs when this turn has ended")


async def _ask_for_check(session: Session, services: Services, flows: Flows) -> bool:
    workspace = session.view.workspace
    guess = await session.suggest_check()
    folder = guess.folder if guess else workspace.project
    lines = [
        f"Suggested by {guess.source}." if guess else "No file here suggests one.",
        f"It is remembered for {services.short(folder)}. In a private copy it also runs after each turn that changes"
        " files, and before an apply. /check COMMAND changes it.",
    ]
    if workspace.is_copy and not (workspace.is_sandboxed or services.project_settings(workspace.project).setup):
        lines.append("\n\nA worktree lacks ignored folders such as .venv. `setup` in the config can make them.")
    title = "Which command checks this project?"
    line = await flows.ask(AskCommand(title, " ".join(lines), guess.command if guess else ""))
    if not (line and line.strip()):
        return False
    await session.remember_check(line, folder)
    return True


@command("setup", Group.READING, "Run the setup of this private copy again", slash="/setup", yields_keys=True)
def setup(session: Session, transcript: TranscriptView) -> None:
    session.set_up_again()
    transcript.follow()

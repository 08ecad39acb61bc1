"""What the user can do about a failure: retry, restart, log in, end the agent or its background work."""

from functools import partial
from typing import assert_never

from signoff.core.failure import SignoffError
from signoff.core.models import Provider
from signoff.core.status import Recovery
from signoff.session.services import Services
from signoff.session.session import Session
from signoff.tui.command import Group, Run, command
from signoff.tui.commands.agents import change_agent, first_run
from signoff.tui.commands.clipboard import copy_text
from signoff.tui.commands.models import pick_model
from signoff.tui.flash import Flash
from signoff.tui.flows import Flows
from signoff.tui.focus import TabFocus
from signoff.tui.shell_dock import ShellDock
from signoff_widgets.dialogs.confirm import Confirm
from signoff_widgets.dialogs.picker import Picker, Row
from signoff_widgets.transcript.view import TranscriptView


@command("remedy", Group.AGENT, "Do what the last failure suggests, such as retry or log in", "ctrl+r")
async def remedy(session: Session, transcript: TranscriptView, flash: Flash, run: Run) -> None:
    recovery = session.view.recovery
    match recovery:
        case None:
            flash("Nothing has failed, so there is nothing to try again")
        case Recovery.END_AGENT:
            session.end_agent()
        case Recovery.OTHER_MODEL | Recovery.CONTINUE:
            await run(retry)
        case Recovery.LOGIN:
            await run(login)
        case Recovery.RESTART:
            session.restart()
        case Recovery.INSTALL:
            await run(first_run)
        case Recovery.CARRY_OVER:
            await run(change_agent, session.view.record.agent)
        case Recovery.SEND_FAILURE:
            await session.send_check_failure()
            transcript.follow()
        case Recovery.SETUP:
            session.set_up_again()
        case _:
            assert_never(recovery)


@command("retry", Group.AGENT, "Send the failed turn again", slash="/retry")
async def retry(session: Session, transcript: TranscriptView, run: Run) -> None:
    if session.view.recovery is not Recovery.OTHER_MODEL or await run(pick_model):
        session.resend()
        transcript.follow()


@command("restart", Group.AGENT, "Restart the agent, keeping its session", slash="/restart")
def restart(session: Session) -> None:
    session.restart()


@command("login", Group.AGENT, "Log in to the agent, or give it an API key", slash="/login", synonyms=("/connect",))
async def login(
    session: Session, services: Services, shell: ShellDock, focus: TabFocus, flows: Flows, run: Run
) -> None:
    from signoff.tui.login_flow import LoginFlow

    was_needed = session.view.recovery is Recovery.LOGIN
    done = await LoginFlow(session, services, shell, focus, flows, partial(run, copy_text)).run()
    if done and session.view.can_resend:
        await run(retry)
    elif isinstance(done, Provider):
        await run(pick_model)
    elif done and was_needed:
        session.release_queue()  # the failed start has held it


@command("jobs", Group.AGENT, "List background work, and end it", slash="/jobs")
async def jobs(session: Session, flows: Flows, flash: Flash) -> None:
    agent = session.view.agent
    if not agent.jobs:
        flash("Nothing runs in the background")
        return
    row = await flows.ask(Picker("Background work", [Row(job.id, job.title) for job in agent.jobs], verb="End the job"))
    if not row:
        return
    try:
        await session.end_job(row.key)
    except SignoffError as error:
        text = f"{error.failure.what}. Ending the agent ends all of its work; it starts again with your next prompt."
        if await flows.ask(Confirm(f"End {agent.title}?", text, {"y": "End it"})):
            session.stop()
            session.end_agent()

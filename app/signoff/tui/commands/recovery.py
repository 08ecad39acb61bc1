"""What the user can do about a failure: retry, restart, log in, end the agent or its background work."""

import shlex
from typing import assert_never

from signoff.agents.spec import login_command
from signoff.core.failure import SignoffError
from signoff.core.status import Recovery
from signoff.session.login import with_variables
from signoff.session.services import Services
from signoff.session.session import Session
from signoff.tui.command import Group, Run, command
from signoff.tui.commands.agents import change_agent, first_run
from signoff.tui.commands.models import pick_model
from signoff.tui.flash import Flash
from signoff.tui.flows import Flows
from signoff.tui.focus import Focus, TabFocus
from signoff.tui.shell_dock import ShellDock
from signoff_widgets.dialogs.ask_text import AskText
from signoff_widgets.dialogs.confirm import Confirm
from signoff_widgets.dialogs.picker import Picker, Row
from signoff_widgets.transcript.view import TranscriptView

_OWN_LOGIN = " own login"
# OpenCode lists over 200.
_WELL_KNOWN = ("anthropic", "openai", "google", "openrouter", "opencode", "mistral", "deepseek", "xai")


@command("remedy", Group.AGENT, "Take the way out that a failure offers", "ctrl+r")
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
    agent = session.view.agent
    is_sandboxed = session.view.workspace.is_sandboxed
    # A login runs outside the sandbox, so there the agent has no say in the command.
    named = () if is_sandboxed else agent.login
    words = named or login_command(agent.spec, services.environment, services.data)
    takes_keys = agent.is_ready and agent.info and agent.info.takes_keys
    if takes_keys and await _connect_key(session, flows, run, has_own_login=bool(words)):
        return
    if not words:
        remedy = "Log in as its manual says, then use /restart. A login command can be set in the config."
        raise SignoffError(f"signoff knows no login for {agent.title}", remedy=remedy)
    # The login is the agent's own program, which may load the folder's config too.
    await flows.idle_while(session.require_trust(agent.spec))
    configured = services.config.agents.get(session.view.record.agent)
    variables = configured.env if configured else {}
    also = f", with {', '.join(variables)} from your config" if variables else ""
    afterwards = "Afterwards, /restart starts the agent with the login."
    where = "a shell outside the sandbox" if is_sandboxed else "the shell"
    text = f"This runs in {where}{also}:\n\n  {shlex.join(words)}\n\n{afterwards}"
    if await flows.ask(Confirm(f"Log in to {agent.title}", text, {"enter": "Run it"})):
        pane = await shell.open(outside=is_sandboxed)
        with with_variables(words, variables, services.data) as line:
            await pane.run_command(line)
        session.suggest(Recovery.RESTART)
        focus.move(Focus.SHELL)


async def _connect_key(session: Session, flows: Flows, run: Run, *, has_own_login: bool) -> bool:
    """False if the user wants the agent's own login instead."""
    title = session.view.agent.title
    listed = await flows.idle_while(session.key_providers())
    providers = {each.id: each for each in sorted(listed, key=lambda each: each.id not in _WELL_KNOWN)}
    rows = [Row(each.id, each.name, "API key", keywords=each.id) for each in providers.values()]
    if has_own_login:
        rows.insert(0, Row(_OWN_LOGIN, f"Log in with {title} itself", "for subscriptions"))
    row = await flows.ask(Picker("Connect a provider", rows))
    if not row:
        return True
    if row.key == _OWN_LOGIN:
        return False
    about = f"{title} stores it with its own logins. signoff keeps no copy."
    key = await flows.ask(AskText(f"API key for {row.label}", about, secret=True))
    if key and key.strip():
        await flows.idle_while(session.connect_key(providers[row.key], key.strip()))
        await run(retry if session.view.can_resend else pick_model)
    return True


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

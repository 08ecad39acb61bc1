"""The ways out of trouble: retry, restart, log in, end the agent or its background work."""

import shlex
from typing import assert_never

from signoff.agents.catalogue import login_command
from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.session.login import with_variables
from signoff.session.state import Offer
from signoff.tui.flows.agents import change_agent, first_run
from signoff.tui.flows.models import pick_model
from signoff.tui.focus import Focus
from signoff.tui.tab import Tab
from signoff_widgets.dialogs.ask_text import AskText
from signoff_widgets.dialogs.confirm import Confirm
from signoff_widgets.dialogs.picker import Picker, Row

_OWN_LOGIN = " own login"
# OpenCode lists over 200.
_WELL_KNOWN = ("anthropic", "openai", "google", "openrouter", "opencode", "mistral", "deepseek", "xai")


async def remedy(tab: Tab, _: str) -> None:
    session = tab.session
    match offer := session.state.offer:
        case None:
            tab.flash("Nothing has failed, so there is nothing to try again")
        case Offer.END_AGENT:
            session.conductor.end_agent()
        case Offer.OTHER_MODEL | Offer.CONTINUE:
            await retry(tab, "")
        case Offer.LOGIN:
            await login(tab, "")
        case Offer.RESTART:
            await restart(tab, "")
        case Offer.INSTALL:
            await first_run(tab, "")
        case Offer.CARRY_OVER:
            await change_agent(tab, session.state.record.agent)
        case _:
            assert_never(offer)


async def retry(tab: Tab, _: str) -> None:
    if tab.session.state.offer is not Offer.OTHER_MODEL or await pick_model(tab):
        tab.session.conductor.resend()
        tab.transcript.follow()


async def restart(tab: Tab, _: str) -> None:
    tab.session.restart()


async def login(tab: Tab, _: str) -> None:
    link, services = tab.session.link, tab.desk.services
    command = link.login or login_command(link.spec, services.environment, services.data)
    if link.agent and link.info and link.info.takes_keys and await _connect_key(tab, has_own_login=bool(command)):
        return
    if not command:
        remedy = "Log in as its manual says, then use /restart. A login command can be set in the config."
        raise SignoffError(f"signoff knows no login for {link.title}", remedy=remedy)
    # The login is the agent's own program, which may load the folder's config too.
    await tab.desk.flows.idle_while(tab.session.trust.require(link.spec))
    configured = services.config.agents.get(tab.session.state.record.agent)
    variables = configured.env if configured else {}
    also = f", with {', '.join(variables)} from your config" if variables else ""
    afterwards = "Afterwards, /restart starts the agent with the login."
    text = f"This runs in the shell{also}:\n\n  {shlex.join(command)}\n\n{afterwards}"
    if await tab.desk.flows.ask(Confirm(f"Log in to {link.title}", text, {"enter": "Run it"})):
        pane = await tab.shell.open()
        with with_variables(command, variables, services.data) as line:
            await pane.run_command(line)
        tab.session.state.make_offer(Offer.RESTART)
        tab.move_focus(Focus.SHELL)


async def _connect_key(tab: Tab, *, has_own_login: bool) -> bool:
    """False if the user wants the agent's own login instead."""
    session, flows = tab.session, tab.desk.flows
    assert session.link.agent
    providers = await flows.idle_while(session.link.agent.key_providers())
    providers = tuple(sorted(providers, key=lambda provider: provider.id not in _WELL_KNOWN))
    own = [Row(_OWN_LOGIN, f"Log in with {session.link.title} itself", "for subscriptions")] * has_own_login
    rows = [*own, *(Row(provider.id, provider.name, "API key", keywords=provider.id) for provider in providers)]
    if not (row := await flows.ask(Picker("Connect a provider", rows))):
        return True
    if row.key == _OWN_LOGIN:
        return False
    about = f"{session.link.title} stores it with its own logins. signoff keeps no copy."
    if key := (await flows.ask(AskText(f"API key for {row.label}", about, secret=True)) or "").strip():
        if session.conductor.turn or not session.link.agent:
            raise SignoffError("The key was not stored", "The agent must be ready and between turns.")
        await flows.idle_while(session.link.agent.connect_key(row.key, key))
        session.state.notify(Level.INFO, f"Connected {row.label}")
        session.state.make_offer(Offer.OTHER_MODEL if session.conductor.unfinished else None)
        session.models.refresh()
        await (retry(tab, "") if session.conductor.unfinished else pick_model(tab))
    return True


async def jobs(tab: Tab, _: str) -> None:
    link = tab.session.link
    if not link.jobs:
        tab.flash("Nothing runs in the background")
        return
    picker = Picker("Background work", [Row(job.id, job.title) for job in link.jobs], verb="End the job")
    if not (row := await tab.desk.flows.ask(picker)) or not link.agent:
        return
    try:
        await link.agent.end_job(row.key)
    except SignoffError as error:
        text = f"{error.failure.what}. Ending the agent ends all of its work; it starts again with your next prompt."
        if await tab.desk.flows.ask(Confirm(f"End {link.title}?", text, {"y": "End it"})):
            tab.session.stop()
            tab.session.conductor.end_agent()

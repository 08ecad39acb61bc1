"""The steps of `/race`: arm the prompt, settle installs, trust and the sandbox, and start the attempts."""

import asyncio
from collections.abc import Awaitable, Callable

from signoff.agents.spec import AgentSpec
from signoff.core.component import Component, field
from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.mentions import Sources
from signoff.core.text import one_line
from signoff.core.transcript import Notice
from signoff.session.entrants import FEWEST, Entries
from signoff.session.open_sessions import OpenSessions
from signoff.session.races import RacePlan, plan_race, start_race
from signoff.session.session import Session
from signoff.tui.flows import Flows
from signoff.tui.redirect import Redirect
from signoff.tui.tab import Tab
from signoff.tui.tabs import Tabs
from signoff_widgets.dialogs.confirm import Confirm


class RaceFlow(Component):
    _tab: Tab
    _entries: Entries
    _sessions: OpenSessions
    _tabs: Tabs
    _flows: Flows
    _install: Callable[[AgentSpec], Awaitable[bool]]
    _show_overview: Callable[[Tab, str], Awaitable[None]]
    _armed: Redirect | None = None
    _plan: RacePlan | None = None
    _settled: asyncio.Event = field(default_factory=asyncio.Event)
    _is_starting: bool = False

    async def arm(self) -> None:
        """The prompt is redirected before anything is awaited, so that one typed ahead goes nowhere else."""
        self._show(None)
        try:
            plan = await self._settle()
            has_check = await self._tab.session.find_check() is not None
            if plan and self._is_armed:
                self._plan = plan
                self._show(plan, has_check=has_check)
        finally:
            self._settled.set()
            if not self._plan:
                self._disarm()

    @property
    def _is_armed(self) -> bool:
        return self._tab.composer.redirect is self._armed and self._tab in self._tabs.all

    def _disarm(self) -> None:
        if self._is_armed:
            self._tab.composer.redirect_to(None)

    async def _settle(self) -> RacePlan | None:
        session, services = self._tab.session, self._sessions.services
        specs = [services.agent(key) for key in dict.fromkeys(each.agent for each in self._entries.entrants)]
        for spec in (each for each in specs if not services.locate(each)):
            if not spec.package:
                why = f"{spec.command[0]} was not found."
                raise SignoffError(f"{spec.title} cannot take part", why, "Install it, or correct its command.")
            text = f"The race needs it. signoff can install {spec.package} into its own folder."
            if not await self._flows.ask(Confirm(f"Install {spec.title}?", text, {"enter": "Install"})):
                raise SignoffError(f"The race is off: {spec.title} is not installed")
            if not await self._install(spec):
                return None
        for spec in specs:
            await self._flows.idle_while(session.require_trust(spec))
        return await self._flows.idle_while(plan_race(services, session.view.workspace.project, self._entries))

    def _show(self, plan: RacePlan | None, *, has_check: bool = True) -> None:
        services = self._sessions.services
        names = [f"{services.agent(each.agent).title} {each.model or ''}".strip() for each in self._entries.entrants]
        place = "private copy" if plan is None else "sandbox" if plan.is_sandboxed else "worktree"
        warnings = []
        if plan and plan.obstacle:
            warnings.append(f"No sandbox, so only cards guard what they run: {one_line(plan.obstacle.why)}")
        if self._tab.session.view.workspace.is_copy:
            warnings.append("They start from your project's files, without this copy's unapplied work.")
        if not has_check:
            warnings.append("No check is set to judge them. /check sets one.")
        label = f"Race: {', '.join(names)}, each in a {place} of its own"
        everyone = "both" if len(names) == FEWEST else f"all {len(names)}"
        self._armed = Redirect(label, f"The task for {everyone}", self._send, "\n".join(warnings))
        self._tab.composer.redirect_to(self._armed)

    async def _send(self, text: str, sources: Sources) -> None:
        if self._is_starting:
            return
        was_told = self._plan is not None
        blocks = self._tab.session.transcript.blocks
        known = len(blocks)
        self._is_starting = True
        try:
            await self._flows.idle_while(self._settled.wait())
            if not (self._plan and self._is_armed):
                return
            if self._plan.obstacle and not was_told:
                self._tab.flash("Not sent yet, because there is no sandbox. Enter starts the race without.", lasts=True)
                return
            attempts = await self._flows.idle_while(self._tab.composer.unless_cancelled(self._start(text, sources)))
        finally:
            self._is_starting = False
        if attempts:
            self._disarm()
            self._tab.composer.take_start(text, sources)
            # The attachments were read in this session, so its transcript has the warnings about them.
            warnings = (
                each.text for each in blocks[known:] if isinstance(each, Notice) and each.level is Level.WARNING
            )
            await self._open(attempts, "\n".join(warnings))

    async def _start(self, text: str, sources: Sources) -> list[Session]:
        assert self._plan
        tab = self._tab
        try:
            prompt = await tab.session.prepare_prompt(text, sources)
            return await start_race(
                self._sessions, tab.session, self._plan, prompt, lambda step: tab.flash(f"{step}…", lasts=True)
            )
        finally:
            tab.flash.clear()

    async def _open(self, attempts: list[Session], news: str) -> None:
        first, *_ = [await self._tabs.open(attempt, show=False) for attempt in attempts]
        if self._tabs.is_at_empty_prompt(self._tab):
            self._tabs.show(first)
            await self._show_overview(first, news)
        else:  # the overview would take keys that are meant for something else
            self._tabs.current.flash("The race has begun: /overview shows it")

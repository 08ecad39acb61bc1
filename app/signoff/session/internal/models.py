"""The model lists of a session's agent, and the choice among them."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress

from signoff.agents.port import Agent
from signoff.core.component import Component, field
from signoff.core.events import Level
from signoff.core.failure import Failure, FailureKind, SignoffError
from signoff.core.model_selection import ModelSelection
from signoff.core.models import ModelChoice, ModelList
from signoff.core.redaction import redact
from signoff.core.status import Recovery
from signoff.core.value import replace
from signoff.processes.tasks import Tasks
from signoff.session.internal.agent_process import AgentProcess
from signoff.session.internal.notices import Notices
from signoff.session.internal.stored_session import StoredSession
from signoff.session.internal.watchers import Watchers
from signoff.store.store import Store

_RECENT = 5
_LISTING_TIMEOUT = 5

_Fetch = Callable[[], Awaitable[ModelList]]


class Models(Component):
    _process: AgentProcess
    _store: Store
    _stored: StoredSession
    _notices: Notices
    _watchers: Watchers
    _tasks: Tasks
    _fetch_timeout: float
    settled: asyncio.Event = field(default_factory=asyncio.Event)
    """Set once the agent has been told which model to use, so that a prompt may go."""
    _lists: dict[str, ModelList] = field(default_factory=dict)
    _reported: ModelChoice | None = None
    _recent: tuple[ModelChoice, ...] = ()
    _fetching: asyncio.Task[object] | None = None
    _warned_of: ModelChoice | None = None

    @property
    def selection(self) -> ModelSelection:
        model = self._stored.record.model
        return ModelSelection(self._lists, ModelChoice.parse(model) if model else None, self._reported, self._recent)

    def connect(self) -> None:
        """Called when the agent has become ready."""
        assert self._process.agent and self._process.status.info
        self._reported = self._process.status.info.model
        self.settled.clear()
        self.refresh()
        if self.selection.chosen in (None, self._reported) or self._stored.record.agent_session:
            self._tell_agent()
        else:
            self._tasks.spawn(self._tell_once_listed(self._process.agent))

    def forget(self) -> None:
        """Called when the session has moved to another agent."""
        self._lists = {}
        self._reported = None
        self._recent = ()

    def report(self, choice: ModelChoice) -> None:
        self._reported = choice
        self._watchers.changed()

    def pin(self) -> None:
        """Keeps the model that a conversation began with, even if the agent's default changes before a resume."""
        models = self.selection
        if models.reported and not models.chosen and (models.find(models.reported) or not models.all):
            self._stored.set_model(models.reported)

    def use(self, choice: ModelChoice) -> None:
        """Sets the model of this session alone."""
        if self._process.agent:
            self._process.agent.set_model(choice)
        self._stored.set_model(choice)

    def choose(self, choice: ModelChoice) -> None:
        """Sets the model of this session, and makes it the default of the next."""
        changed = choice != self.selection.current
        self.use(choice)
        self._recent = (choice, *(other for other in self._recent if other.id != choice.id))[:_RECENT]
        self._store.remember(recent_key(self._stored.record.agent), json.dumps(list(map(str, self._recent))))
        if changed and self._stored.has_begun:
            model = self.selection.find(choice) if choice.id == "default" else None
            self._notices.notify(Level.INFO, f"Model: {replace(choice, id=model.name) if model else choice}")

    def refresh(self) -> None:
        """Fetches the lists again, after starting the agent if it does not run."""
        if not self._process.agent:
            self._process.start()
            return
        if self._fetching:
            self._fetching.cancel()
        fetchers = dict(self._process.agent.model_lists())
        self._lists = {name: replace(self._lists.get(name, ModelList(name)), loading=True) for name in fetchers}
        self._watchers.changed()
        self._fetching = self._tasks.spawn(self._fetch_all(fetchers))

    async def _tell_once_listed(self, agent: Agent) -> None:
        """A name from the command line or the config may be a short one, which only the lists can complete."""
        with suppress(TimeoutError, SignoffError):  # `_check_choice` reports a name that is wrong
            async with asyncio.timeout(_LISTING_TIMEOUT):
                await self._watchers.until(lambda: not self.selection.is_loading)
            if self._process.agent is agent:
                self._stored.set_model(self.selection.resolve(str(self.selection.chosen)))
        if self._process.agent is agent:
            self._tell_agent()

    def _tell_agent(self) -> None:
        if self.selection.chosen and self._process.agent:
            self._process.agent.set_model(self.selection.chosen)
        self.settled.set()

    async def _fetch_all(self, fetchers: dict[str, _Fetch]) -> None:
        await asyncio.gather(*(self._fetch(name, fetch) for name, fetch in fetchers.items()))
        if not self._recent:
            self._recent = tuple(await recent_models(self._store, self._stored.record.agent))
        if fetchers and not any(listed.failure for listed in self._lists.values()):
            self._check_choice()

    async def _fetch(self, name: str, fetch: _Fetch) -> None:
        result = await self._attempt(name, fetch)
        if isinstance(result, Failure):
            result = await self._attempt(name, fetch)
        if name not in self._lists:
            return
        if isinstance(result, Failure):
            result = replace(self._lists[name], loading=False, failure=result)
        self._lists = self._lists | {name: result}
        self._watchers.changed()

    async def _attempt(self, name: str, fetch: _Fetch) -> ModelList | Failure:
        try:
            async with asyncio.timeout(self._fetch_timeout):
                return await fetch()
        except TimeoutError:
            why = f"{self._process.status.title} gave no answer in {self._fetch_timeout:g} s, twice."
            return Failure(f"The list {name} timed out", why, kind=FailureKind.TIMEOUT)
        except SignoffError as error:
            return replace(error.failure, what=redact(error.failure.what), why=redact(error.failure.why))

    def _check_choice(self) -> None:
        models = self.selection
        agent = self._process.status
        if not models.all:
            if agent.info and agent.info.takes_keys and self._notices.recovery is not Recovery.LOGIN:
                why = f"{agent.title} has no provider that it can use."
                self._notices.notify(Level.WARNING, "No model is connected", why, "/login takes a provider's API key.")
                self._notices.suggest(Recovery.LOGIN)
        elif models.chosen and not models.find(models.chosen) and models.chosen != self._warned_of:
            self._warned_of = models.chosen
            try:
                self.use(models.resolve(str(models.chosen)))
            except SignoffError as error:
                self._notices.fail(error.failure, Level.WARNING)


def recent_key(agent: str) -> str:
    return f"recent models of {agent}"


async def recent_models(store: Store, agent: str) -> list[ModelChoice]:
    return [ModelChoice.parse(text) for text in json.loads(await store.recall(recent_key(agent)) or "[]")]

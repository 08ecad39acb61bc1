"""The model lists of a session's agent, and the choice among them."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches

from signoff.agents.port import Agent
from signoff.core.events import Level
from signoff.core.failure import Failure, FailureKind, SignoffError
from signoff.core.models import Model, ModelChoice, ModelList
from signoff.core.redaction import redact
from signoff.session.link import AgentLink
from signoff.session.state import Offer, SessionState
from signoff.store.store import Store

_RECENT = 5
_LISTING_PATIENCE = 5


class Models:
    def __init__(self, state: SessionState, link: AgentLink) -> None:
        self._state, self._link = state, link
        self.lists: dict[str, ModelList] = {}
        self.reported: ModelChoice | None = None
        self.recent: list[ModelChoice] = []
        self._fetching: asyncio.Task[object] | None = None
        self._warned_of: ModelChoice | None = None

    @property
    def chosen(self) -> ModelChoice | None:
        return ModelChoice.parse(self._state.record.model) if self._state.record.model else None

    @property
    def current(self) -> ModelChoice | None:
        """What the next prompt will use."""
        return self.chosen or self.reported

    @property
    def is_pending(self) -> bool:
        """The running turn still uses another model than the chosen one."""
        chosen, reported = self.chosen, self.reported
        if not (chosen and reported and self._state.turns.turn_id):
            return False
        return chosen.id != reported.id or chosen.variant not in (None, reported.variant)

    @property
    def all(self) -> list[Model]:
        return [model for listed in self.lists.values() for model in listed.models]

    def find(self, choice: ModelChoice | None) -> Model | None:
        return next((model for model in self.all if choice and model.id == choice.id), None)

    def connect(self) -> None:
        """The agent has just become ready."""
        assert self._link.agent and self._link.info
        self.reported = self._link.info.model
        self._state.model_settled.clear()
        self.refresh()
        if self.chosen in (None, self.reported) or self._state.record.agent_session:
            self._tell_agent()
        else:
            self._state.tasks.spawn(self._tell_once_listed(self._link.agent))

    async def _tell_once_listed(self, agent: Agent) -> None:
        """A name from the command line or the config may be a short one, which only the lists can complete."""
        with suppress(TimeoutError, SignoffError):  # `_check_choice` reports a name that is wrong
            async with asyncio.timeout(_LISTING_PATIENCE):
                await self._state.until(lambda: not any(listed.loading for listed in self.lists.values()))
            if self._link.agent is agent:
                self._state.update(model=str(self.resolve(str(self.chosen))))
        if self._link.agent is agent:
            self._tell_agent()

    def _tell_agent(self) -> None:
        if self.chosen and self._link.agent:
            self._link.agent.set_model(self.chosen)
        self._state.model_settled.set()

    def forget(self) -> None:
        """The session has moved to another agent."""
        self.lists, self.reported, self.recent = {}, None, []

    def report(self, choice: ModelChoice) -> None:
        self.reported = choice
        self._state.changed()

    def pin(self) -> None:
        """Keep the model that a conversation began with, even if the agent's default changes before a resume."""
        if self.reported and not self.chosen and (self.find(self.reported) or not self.all):
            self._state.update(model=str(self.reported))

    def use(self, choice: ModelChoice) -> None:
        """In this session alone. `choose` also makes it the default of the next."""
        if self._link.agent:
            self._link.agent.set_model(choice)
        self._state.update(model=str(choice))

    def choose(self, choice: ModelChoice) -> None:
        changed = choice != self.current
        self.use(choice)
        self.recent = [choice, *(other for other in self.recent if other.id != choice.id)][:_RECENT]
        recent = json.dumps([str(model) for model in self.recent])
        self._state.services.store.remember(recent_key(self._state.record.agent), recent)
        if changed and self._state.record.title:
            self._state.notify(Level.INFO, f"Model: {choice}")

    def resolve(self, text: str) -> ModelChoice:
        """The model that the user named, by its id, its id without the provider, or its name."""
        choice, models = ModelChoice.parse(text), self.all
        if not models:
            return choice
        wanted = choice.id.casefold()
        found = [model for model in models if model.id == choice.id] or [
            model for model in models if wanted in (model.id.partition("/")[2].casefold(), model.name.casefold())
        ]
        if len(found) != 1:
            near = [model.id for model in found] or get_close_matches(choice.id, [model.id for model in models], 3, 0.5)
            what = f"{'More than one model is' if found else 'No model is'} named {choice.id}"
            raise SignoffError(what, f"Did you mean {' or '.join(near)}?" if near else "", "/model lists them.")
        if choice.variant and choice.variant not in found[0].variants:
            has = f"It has {', '.join(found[0].variants)}." if found[0].variants else "It has no variants."
            raise SignoffError(f"{found[0].id} has no variant {choice.variant}", has)
        return replace(choice, id=found[0].id)

    def refresh(self) -> None:
        if not (agent := self._link.agent):
            self._link.start()
            return
        if self._fetching:
            self._fetching.cancel()
        fetchers = agent.model_lists()
        self.lists = {name: replace(self.lists.get(name, ModelList(name)), loading=True) for name in fetchers}
        self._state.changed()
        self._fetching = self._state.tasks.spawn(self._fetch_all(dict(fetchers)))

    async def _fetch_all(self, fetchers: dict[str, Callable[[], Awaitable[ModelList]]]) -> None:
        await asyncio.gather(*(self._fetch(name, fetch) for name, fetch in fetchers.items()))
        if not self.recent:
            self.recent = await recent_models(self._state.services.store, self._state.record.agent)
        if fetchers and not any(listed.failure for listed in self.lists.values()):
            self._check_choice()

    async def _fetch(self, name: str, fetch: Callable[[], Awaitable[ModelList]]) -> None:
        result = await self._attempt(name, fetch)
        if isinstance(result, Failure):
            result = await self._attempt(name, fetch)
        if name not in self.lists:
            return
        if isinstance(result, Failure):
            result = replace(self.lists[name], loading=False, failure=result)
        self.lists[name] = result
        self._state.changed()

    async def _attempt(self, name: str, fetch: Callable[[], Awaitable[ModelList]]) -> ModelList | Failure:
        seconds = self._state.services.patience.model_list
        try:
            async with asyncio.timeout(seconds):
                return await fetch()
        except TimeoutError:
            why = f"{self._link.title} gave no answer in {seconds:g} s, twice."
            return Failure(f"The list {name} timed out", why, kind=FailureKind.TIMEOUT)
        except SignoffError as error:
            return replace(error.failure, what=redact(error.failure.what), why=redact(error.failure.why))

    def _check_choice(self) -> None:
        state, info = self._state, self._link.info
        if not self.all:
            if info and info.takes_keys and state.offer is not Offer.LOGIN:
                why = f"{self._link.title} has no provider that it can use."
                state.notify(Level.WARNING, "No model is connected", why, "/login takes a provider's API key.")
                state.make_offer(Offer.LOGIN)
        elif self.chosen and not self.find(self.chosen) and self.chosen != self._warned_of:
            self._warned_of = self.chosen
            try:
                self.use(self.resolve(str(self.chosen)))
            except SignoffError as error:
                state.notify(Level.WARNING, error.failure.what, error.failure.why, error.failure.remedy)


def recent_key(agent: str) -> str:
    return f"recent models of {agent}"


async def recent_models(store: Store, agent: str) -> list[ModelChoice]:
    return [ModelChoice.parse(text) for text in json.loads(await store.recall(recent_key(agent)) or "[]")]

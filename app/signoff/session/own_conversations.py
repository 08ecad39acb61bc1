"""The conversations that were begun in an agent's own screen or command line: finding them, and taking one over."""

import asyncio
import os
import time
from collections.abc import Callable, Iterable, Iterator

from signoff.core.component import Component, field
from signoff.core.conversations import MOST_LISTED, NOT_OURS, OwnConversation
from signoff.core.events import Level
from signoff.core.failure import Failure, SignoffError
from signoff.core.titles import is_placeholder, shortened
from signoff.core.transcript import Block, Notice, UserMessage
from signoff.core.value import Value, replace
from signoff.processes.tasks import Tasks
from signoff.session.opening import SessionOptions
from signoff.session.services import TOUR, Services
from signoff.session.session import Session
from signoff.session.values import AgentState
from signoff.store.records import SavedSession, SessionRecord
from signoff.store.words import folded, terms

_LISTING_SECONDS = 90


class Found(Value):
    agent: str
    """Its key."""
    agent_title: str
    conversation: OwnConversation
    asked_through: Session

    @property
    def title(self) -> str:
        return shortened(self.conversation.title) or "(no title)"


class Listing(Value):
    agent_title: str
    is_requested: bool
    """The user asked for it, and so is told even that there is nothing."""
    found: tuple[Found, ...] | None = None
    """None while the agent is being asked."""
    failure: Failure | None = None
    is_cut: bool = False


class OwnConversations(Component):
    """Those of one project. Agents are asked in the background, until `close`."""

    _services: Services
    _session: Session
    on_change: Callable[[], None] = lambda: None
    listings: dict[str, Listing] = field(default_factory=dict)
    """By the agent's key."""
    _tasks: Tasks = field(default_factory=Tasks)

    def ask_running(self, sessions: Iterable[Session]) -> None:
        """Also those that are starting. One in a private copy knows only the conversations of that copy."""
        for session in sessions:
            view, key = session.view, session.view.record.agent
            is_here = view.workspace.working == self._session.view.workspace.project
            if is_here and view.agent.state is not AgentState.OFF and key != TOUR and key not in self.listings:
                self._ask(key, Listing(view.agent.title, is_requested=False), session)

    def ask(self, key: str) -> None:
        """Starts that agent for the purpose, if need be. The folder must be trusted for it."""
        if key not in self.listings or self.listings[key].found is not None:
            self._ask(key, Listing(self._services.agent(key).title, is_requested=True), self._session)

    def matching(self, query: str) -> Iterator[Found]:
        """Those whose title has every term. One that two agents list, as two ways to one program do, comes once."""
        wanted = [folded(term) for term in terms(query)]
        every = {found.conversation.id: found for listing in self.listings.values() for found in listing.found or ()}
        return (found for found in every.values() if all(term in folded(found.conversation.title) for term in wanted))

    async def close(self) -> None:
        await self._tasks.cancel(insist=True)

    def _ask(self, key: str, listing: Listing, session: Session) -> None:
        async def fill() -> None:
            try:
                self.listings[key] = await self._filled(key, listing, session)
            except SignoffError as error:
                self.listings[key] = replace(listing, found=(), failure=error.failure)
            self.on_change()

        self.listings[key] = listing
        self._tasks.spawn(fill())

    async def _filled(self, key: str, listing: Listing, session: Session) -> Listing:
        title = listing.agent_title
        try:
            async with asyncio.timeout(_LISTING_SECONDS):
                if not listing.is_requested:
                    view = session.view
                    await session.until(
                        lambda: view.agent.state is not AgentState.STARTING or bool(view.trust_question)
                    )
                    if not view.agent.is_ready:  # its session says why
                        return replace(listing, found=())
                listed = await session.own_conversations(key)
        except TimeoutError as error:
            raise SignoffError(f"{title} did not list its conversations in {_LISTING_SECONDS} s") from error
        if listed is None and listing.is_requested:
            raise SignoffError(f"{title} offers no list of its conversations")
        newest = sorted(listed or (), key=lambda each: -each.updated)[:MOST_LISTED]
        ours = await self._services.store.agent_sessions_among([each.id for each in newest])
        found = tuple(Found(key, title, each, session) for each in newest if each.id not in ours)
        return replace(listing, found=found, is_cut=len(listed or ()) > MOST_LISTED)


async def take_over(services: Services, found: Found, history: list[Block]) -> Session:
    """Stores the conversation as an ordinary session, whose agent goes on in it."""
    conversation, store = found.conversation, services.store
    if await store.agent_sessions_among([conversation.id]):
        raise SignoffError("Another signoff has just opened this conversation", remedy="It is a session in the list.")
    project, now = found.asked_through.view.workspace.project, time.time()
    first = next((block.text for block in history if isinstance(block, UserMessage)), "")
    record = SessionRecord(
        os.urandom(6).hex(),
        str(project),
        found.agent,
        (shortened(first) if is_placeholder(conversation.title) else "") or found.title,
        conversation.id,
        mode=SessionOptions(project, sandbox=False).first_mode(services.config).value,
        created=conversation.updated or now,
        updated=now,
        title_is_automatic=True,
        own_conversation=conversation.id,
    )
    about = NOT_OURS
    if services.config.sandbox.default:
        about += " It goes on in the project itself, and not in a sandbox."
    blocks = [*history, Notice(Level.INFO, f"This conversation was begun in {found.agent_title} itself", about)]
    session = Session(
        services, SavedSession(record, blocks, "", ()), store.claim(record.id), is_new=True, unattended=False
    )
    session.keep()
    store.note_agent_session(conversation.id)
    return session

"""Opens, restores or forks the agent's session, hears what comes meanwhile, and makes the conversation in it."""

import itertools
import secrets
from functools import partial

from signoff.agents.acp import claude, handshake, kimi
from signoff.agents.acp.claude_steering import ClaudeSteers
from signoff.agents.acp.codex_steering import CodexSteers
from signoff.agents.acp.conversation import Conversation
from signoff.agents.acp.extra_options import ExtraOptions
from signoff.agents.acp.forking import Bookmarks, fork_params
from signoff.agents.acp.link import Link
from signoff.agents.acp.mcp_servers import McpOffer
from signoff.agents.acp.options import Options
from signoff.agents.acp.own_conversations import HistoryReader
from signoff.agents.acp.quirks import quirks_of
from signoff.agents.acp.settings import Settings
from signoff.agents.acp.steering import Steers
from signoff.agents.acp.subagents import PastSubagents
from signoff.agents.acp.tool_calls import ToolCalls
from signoff.agents.acp.updates import UpdateTranslator
from signoff.agents.acp.wire import Json, fields, text
from signoff.agents.catalogue import CATALOGUE, recognise
from signoff.agents.launch import Launch
from signoff.agents.port import Emit
from signoff.core.events import Level
from signoff.core.failure import FailureKind, SignoffError
from signoff.core.transcript import Block, Notice


class Opening:
    def __init__(self, link: Link, mcp: McpOffer, bookmarks: Bookmarks, emit: Emit) -> None:
        self.early = handshake.EarlyUpdates()
        self._link = link
        self._mcp = mcp
        self._bookmarks = bookmarks
        self._emit = emit
        self._session_params: Json = {}
        self._past_subagents = PastSubagents()
        self._reader: HistoryReader | None = None

    def hear(self, params: Json) -> None:
        """An update that comes before there is a conversation."""
        if self._reader:
            self._reader.take(params)
        if not self._past_subagents.take(params):
            self.early.take(params)
            self._bookmarks.take(fields(params, "update"))

    def take_history(self) -> list[Block]:
        """What was replayed, if that was wanted."""
        reader, self._reader = self._reader, None
        return reader.finish() if reader else []

    async def read(self, conversation_id: str) -> list[Block]:
        """In place of `open`, for the history alone."""
        link, title = self._link, self._link.spec.title
        if handshake.restoring_method(title, link.greeting) != "session/load":
            return [Notice(Level.INFO, f"{title} remembers this conversation, but cannot show it")]
        self._reader = HistoryReader(conversation_id, link.base, quirks_of(link.known))
        params = {"sessionId": conversation_id, "cwd": link.base.directory, "mcpServers": []}
        await link.ask(f"{title} could not open the conversation", "session/load", params)
        return self.take_history()

    async def open(self, launch: Launch, more: Json) -> tuple[str, Json]:
        link, title = self._link, self._link.spec.title
        own = claude.session_params(launch.restricted) if link.known is CATALOGUE["claude"] else {}
        servers = self._mcp.for_session(launch.mcp, link.known, link.greeting)
        params = self._session_params = {"cwd": str(launch.directory), "mcpServers": servers, **own, **more}
        ask = partial(link.ask, on_reply=self.early.note_opened)
        if resume := launch.resume:
            if launch.fork_at:
                resume = await self._fork(launch.fork_at, params | {"sessionId": resume})
            method, what = handshake.restoring_method(title, link.greeting), f"{title} could not restore the session"
            self.early.loading = method == "session/load"
            if launch.wants_history:
                self._reader = HistoryReader(resume, link.base, quirks_of(link.known))
            restored = await ask(what, method, params | {"sessionId": resume}, FailureKind.SESSION_GONE)
            return resume, restored
        opened = await ask(what := f"{title} could not open a session", "session/new", params)
        if not (session_id := text(opened, "sessionId")):
            raise SignoffError(what, "Its answer has no session id.", f"The agent's log is {launch.log}")
        return session_id, opened

    def converse(self, launch: Launch, session_id: str, opened: Json) -> Conversation:
        link, options = self._link, Options()
        options.absorb(opened)
        link.known = link.known or recognise("", options.offered("mode"))
        quirks = quirks_of(link.known)
        ids = map(partial("{}-{}".format, secrets.token_hex(6)), itertools.count(1))
        tools = ToolCalls(link.base, ids, self._emit, quirks, self._mcp.names)

        async def ask(what: str, method: str, params: Json) -> Json:
            return await link.ask(what, method, {"sessionId": session_id} | params)

        caveats = claude.OPTION_CAVEATS if link.known is CATALOGUE["claude"] else {}
        extras = ExtraOptions(link.spec.title, options, launch.options, caveats, self._emit)
        settings = Settings(link.spec.title, options, extras, ask, self._emit)
        translator = UpdateTranslator(tools, ids, self._emit, quirks.remarks)
        record = kimi.TurnRecord(launch, session_id).failure_since if link.known is CATALOGUE["kimi"] else None
        steers = self._make_steers(session_id, tools, options)
        return Conversation(
            session_id, link.connection, translator, settings, link.explainer, ids, self._emit, quirks, steers, record
        )

    async def _fork(self, bookmark: str, params: Json) -> str:
        """The fork is then loaded like any other session, which has the agent list its commands and history."""
        what = f"{self._link.spec.title} could not fork the session"
        forked = await self._link.ask(what, "session/fork", fork_params(bookmark, params), FailureKind.SESSION_GONE)
        if not (session_id := text(forked, "sessionId")):
            raise SignoffError(what, "Its answer has no session id.", kind=FailureKind.SESSION_GONE)
        return session_id

    def _make_steers(self, session_id: str, tools: ToolCalls, options: Options) -> Steers:
        async def load() -> None:
            params = self._session_params | {"sessionId": session_id}
            options.absorb(await self._link.ask("Its history could not be read", "session/load", params))

        known = self._link.known if fields(self._link.greeting, "_meta", "steering").get("supported") else None
        if known is CATALOGUE["claude"]:
            return ClaudeSteers(self._link.connection, session_id, self._emit)
        if known is CATALOGUE["codex"]:
            return CodexSteers(self._link.connection, session_id, self._emit, load, tools.is_job)
        return Steers(self._link.connection, session_id, self._emit)

"""OpenCode 1's HTTP API."""

import json
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from urllib.parse import quote

from signoff.agents.arguments import PathBase
from signoff.agents.opencode import plugin
from signoff.agents.opencode.calls import (
    LIST_NAME,
    PAGE,
    Calls,
    Invocation,
    data_url,
    fingerprint,
    not_forked,
    skill_command,
    split_model,
    verdict,
)
from signoff.agents.opencode.client import Client, Delivery
from signoff.agents.opencode.rules import HARMLESS, OUTSIDE, Exceptions, OpenCodeRule, Profile, asking, asks, choose
from signoff.agents.opencode.tools import Json
from signoff.agents.opencode.translator import Asked, model_report
from signoff.agents.opencode.v1_events import V1Translator
from signoff.core.events import Level, NoticeRaised
from signoff.core.failure import SignoffError
from signoff.core.models import Model, ModelChoice, ModelList, Provider
from signoff.core.prompts import Prompt, SlashCommand
from signoff.core.requests import Answer, PermissionRequest, Reply

_UNGUARDED = NoticeRaised(
    Level.WARNING,
    "This server's subagents can edit and run commands without asking",
    "OpenCode 1 passes no ask on to them, so starting a subagent asks instead.",
)
_BUILT_IN = (
    *("apply_patch", "bash", "batch", "codesearch", "edit", "execute", "glob", "grep", "invalid", "list", "lsp"),
    *("plan_enter", "plan_exit", "question", "read", "skill", "task", "todoread", "todowrite", "webfetch"),
    *("websearch", "write"),
)


def turned_off(tools: Sequence[str]) -> NoticeRaised:
    what = f"OpenCode 1 cannot ask about these plugin tools here, so they are off: {', '.join(tools)}"
    return NoticeRaised(Level.WARNING, what, "It can on a server that signoff starts, with plugins enabled.")


class V1Calls(Calls):
    EVENTS, SESSIONS, SWITCHES_MID_TURN = "/event", "/session", False
    translator: V1Translator

    def __init__(
        self, client: Client, base: PathBase, ask_for_subagents: bool, to_plugin: Callable[[bytes], None] | None = None
    ) -> None:
        """`to_plugin` writes to the stdin of a server of our own."""
        super().__init__(client, base, ask_for_subagents)
        self._to_plugin = to_plugin
        self.plugin_tools: tuple[str, ...] = ()
        """The tools that plugins and the user's tool folders add. They never ask."""
        self._holds_them = False
        self._skills: dict[str, str] = {}
        """The server lists each as a command. These are its names for them, by ours."""
        self._session_rules: list[OpenCodeRule] | None = None
        """Those last sent. None while the server's config does the asking."""

    @property
    def exceptions(self) -> Exceptions:
        """For the config of a server of our own."""
        return Exceptions(HARMLESS if self.ask_for_subagents else (*HARMLESS, "task"), (plugin.NAME,))

    async def configured_shell(self) -> str | None:
        shell = (await self.client.get("/config")).get("shell")
        return str(shell) if shell else None

    async def server_directory(self) -> str:
        return str((await self.client.get("/path"))["directory"])

    async def load_profiles(self) -> None:
        self.profiles = [
            Profile(
                entry["name"],
                tuple(
                    OpenCodeRule(rule["permission"], rule["pattern"], rule["action"]) for rule in entry["permission"]
                ),
                primary=entry["mode"] != "subagent",
                hidden=bool(entry.get("hidden")),
                defined=any(map(entry.get, ("native", "prompt", "description"))),
                description=entry.get("description") or "",
                model=_own_model(entry),
            )
            for entry in await self.client.get("/agent")
        ]
        # A tool that replaces a built-in one is listed a second time.
        added = Counter(await self.client.get("/experimental/tool/ids")) - Counter(_BUILT_IN)
        self._holds_them = bool(added.pop(plugin.NAME, 0) and self._to_plugin)
        self.plugin_tools = tuple(sorted(added))

    async def open(self, resume: str | None) -> ModelChoice | None:
        info = await self._resumed(resume) if resume else await self.client.send("POST", self.SESSIONS)
        newest = await self.client.get(f"/session/{resume}/message", limit=1) if resume else []
        since = newest[0]["info"]["time"]["created"] if newest else 0
        self.translator = V1Translator(info["id"], self.base, since, self.plugin_tools if self._holds_them else ())
        self.notices += await self.return_home()
        if info.get("permission"):  # another client's rules for the session would win over our config
            self._session_rules = []
        if not all(asks(profile, self.exceptions) for profile in self.profiles):
            self._session_rules = []
            self.notices.append(_UNGUARDED)
        if self.plugin_tools and not self._holds_them:
            self._session_rules = []
            self.notices.append(turned_off(self.plugin_tools))
        if model := info.get("model"):
            return model_report(model["providerID"], model["id"], model.get("variant")).choice
        config = await self.client.get("/config")
        named = config.get("agent", {}).get(choose(self.profiles, False).name, {}).get("model") or config.get("model")
        return ModelChoice(named) if named else None

    async def fork(self, session_id: str, bookmark: str) -> str:
        # Given an id that it does not know, the server would copy the whole session.
        async for message in self.newest_first(session_id):
            if (message_id := message["info"]["id"]).endswith(bookmark):
                forked = await self.client.send("POST", f"{self.SESSIONS}/{session_id}/fork", {"messageID": message_id})
                return str(forked["id"])
        raise not_forked("It does not have that prompt.")

    async def apply_choices(self) -> None:
        if self._session_rules is None:
            return
        # Subagents inherit the rules for outside folders, and to some that is the only request left.
        exceptions = Exceptions((*HARMLESS, OUTSIDE), (plugin.NAME, *(() if self._holds_them else self.plugin_tools)))
        rules = asking(self.profile, exceptions)
        if rules != self._session_rules:
            wire = [{"permission": tool, "pattern": pattern, "action": effect} for tool, pattern, effect in rules]
            await self.client.send("PATCH", self._path, {"permission": wire})
            self._session_rules = rules

    async def send(self, prompt: Prompt, command: Invocation | None, retry: bool) -> None:
        """Blocks for the whole turn: no event says reliably when the server is ready for the next."""
        body: Json = {"agent": self.profile.name}
        if self.model:
            body["model"] = _model(self.model)
            if self.model.variant:
                body["variant"] = self.model.variant
        preamble = [{"type": "text", "text": prompt.preamble, "synthetic": True}] if prompt.preamble else []
        files = [
            {"type": "file", "mime": attachment.mime, "filename": attachment.name, "url": data_url(attachment)}
            for attachment in prompt.attachments
        ]
        route = "message"
        if retry and (known := await self._stored(prompt)):
            body |= {"messageID": known, "parts": []}  # parts would be added to those that it has
        elif command:
            if preamble:
                await self.client.send("POST", f"{self._path}/message", body | {"parts": preamble, "noReply": True})
            route = "command"
            body |= {
                "messageID": _new_id(prompt),
                "command": command.name,
                "arguments": command.arguments,
                "parts": files,
            }
            if self.model:
                body["model"] = self.model.id
        else:
            body |= {"messageID": _new_id(prompt), "parts": [*preamble, {"type": "text", "text": prompt.text}, *files]}
        await self.client.request("POST", f"{self._path}/{route}", body, timeout=None)

    async def has_message(self, prompt: Prompt) -> bool:
        return await self._stored(prompt) is not None

    async def compact(self, model: ModelChoice | None) -> None:
        if model is None:
            raise SignoffError("OpenCode needs a model to summarise with", remedy="Choose one with /model.")
        await self.client.send("POST", f"{self._path}/summarize", _model(model), timeout=None)

    async def running(self) -> set[str]:
        statuses = await self.client.get("/session/status")
        return {session_id for session_id, status in statuses.items() if status["type"] != "idle"}

    async def interrupt(self) -> None:
        await self.client.send("POST", f"{self._path}/abort")

    async def pending(self) -> list[Json]:
        listed = [*await self.client.get("/permission"), *await self.client.get("/question")]
        return [*listed, *self.translator.held_calls.values()]

    async def reply(self, asked: Asked, answer: Answer, delivery: Delivery) -> None:
        request_id = asked.request.id
        if self._to_plugin and (held := self.translator.held_calls.pop(request_id, None)):
            line = {"sessionID": held["sessionID"], "callID": held["tool"]["callID"], **verdict(answer, "reply")}
            self._to_plugin(json.dumps(line).encode() + b"\n")
            delivery.sent = True
            return
        if isinstance(asked.request, PermissionRequest):
            path, body = f"/permission/{request_id}/reply", verdict(answer, "reply")
        elif isinstance(answer, Reply):
            path, body = f"/question/{request_id}/reply", {"answers": answer.answers}
        else:
            path, body = f"/question/{request_id}/reject", {}
        await self.client.deliver(path, body, delivery)

    async def models(self) -> ModelList:
        providers = (await self.client.get("/config/providers"))["providers"]
        models = tuple(
            Model(
                f"{provider['id']}/{key}",
                model["name"],
                provider["name"],
                model["limit"]["context"] or None,
                # An unknown price is given as zero.
                model["cost"]["input"] or None,
                model["cost"]["output"] or None,
                tuple(model.get("variants") or ()),
            )
            for provider in providers
            for key, model in provider["models"].items()
        )
        return ModelList(LIST_NAME, models, tuple(Provider(entry["id"], entry["name"]) for entry in providers))

    async def commands(self) -> tuple[SlashCommand, ...]:
        commands = {entry["name"]: entry for entry in await self.client.get("/command")}
        skills = {skill_command(name): entry for name, entry in commands.items() if entry.get("source") == "skill"}
        self._skills = {name: entry["name"] for name, entry in skills.items()}
        return tuple(
            SlashCommand(name, entry.get("description") or "", " ".join(entry.get("hints", ())))
            for name, entry in (commands | skills).items()
        )

    def command_named(self, name: str) -> str | None:
        return self._skills.get(name, name)

    async def key_providers(self) -> tuple[Provider, ...]:
        catalogue = await self.client.get("/provider")
        return tuple(Provider(entry["id"], entry["name"]) for entry in catalogue["all"])

    async def connect_key(self, provider_id: str, key: str) -> None:
        await self.client.send("PUT", f"/auth/{quote(provider_id, safe='')}", {"type": "api", "key": key})
        await self.client.send("POST", "/instance/dispose")  # only a new instance reads the key

    async def _stored(self, prompt: Prompt) -> str | None:
        """The id of the message that an earlier process made of this prompt, if all of it was stored."""
        async for message in self.newest_first(self.translator.session_id):
            if message["info"]["id"].endswith(fingerprint(prompt)):
                return str(message["info"]["id"]) if message["parts"] else None
        return None

    async def newest_first(self, session_id: str) -> AsyncIterator[Json]:
        query: dict[str, str | int] = {"limit": PAGE}
        while True:
            response = await self.client.request("GET", f"/session/{session_id}/message", query=query)
            for message in reversed(await self.client.parse(response)):
                yield message
            if "x-next-cursor" not in response.headers:
                return
            query["before"] = response.headers["x-next-cursor"]


def _new_id(prompt: Prompt) -> str:
    """Ids order the messages, so it begins as the server's own do: 48 bits of the time, and a counter of zero."""
    return f"msg_{(time.time_ns() // 1_000_000 << 12) % 2**48:012x}{fingerprint(prompt)}"


def _own_model(profile: Json) -> ModelChoice | None:
    model = profile.get("model")
    return model_report(model["providerID"], model["modelID"], profile.get("variant")).choice if model else None


def _model(choice: ModelChoice) -> Json:
    provider, model = split_model(choice)
    return {"providerID": provider, "modelID": model}

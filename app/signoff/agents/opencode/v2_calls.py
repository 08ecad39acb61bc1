"""OpenCode 2's HTTP API."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Iterable, Sequence
from typing import Any
from urllib.parse import quote

from signoff.agents.arguments import PathBase
from signoff.agents.opencode import plugin
from signoff.agents.opencode.calls import (
    LIST_NAME,
    PAGE,
    Calls,
    Invocation,
    data_url,
    message_id,
    skill_command,
    split_model,
    verdict,
)
from signoff.agents.opencode.client import Client, Delivery, Refused, Unreachable, understood
from signoff.agents.opencode.resuming import ResumeMarks
from signoff.agents.opencode.rules import HARMLESS, Exceptions, OpenCodeRule, Profile, asking
from signoff.agents.opencode.tools import Json
from signoff.agents.opencode.translator import (
    Asked,
    Busy,
    Chore,
    ConfigChanged,
    Output,
    ProfileUsed,
    ShellStarted,
    model_report,
)
from signoff.agents.opencode.v2_events import V2Translator, choices_of, visible_fields
from signoff.core.choices import is_picked, yes_or_no
from signoff.core.events import CommandsListed, Level, NoticeRaised
from signoff.core.models import Model, ModelChoice, ModelList, Provider
from signoff.core.prompts import SLASH_COMMAND, Prompt, SlashCommand
from signoff.core.requests import Answer, PermissionRequest, Reply

_LIVE_OUTPUT = 64 * 1024
_STARTING_SECONDS = 40
_MOVING_TRIES = 300
_STEER = {"signoff": "steer"}
_MOVING = ("opencode_session_move",)
# Code Mode's own tools that consult no rule, other than one that turns them off.
_NEVER_ASKING = ("opencode_session_*", "opencode_worktree_*", "opencode_artifact_*", "opencode_schedule_*", "browser")
_NO_PLUGIN = NoticeRaised(
    Level.WARNING,
    "OpenCode did not load signoff's plugin, so the tools of other plugins run without asking",
    "OpenCode's log says why.",
    "`signoff install opencode` installs a tested version.",
)


class V2Calls(Calls):
    EVENTS, SESSIONS, SWITCHES_MID_TURN = "/api/event", "/api/session", True
    translator: V2Translator

    def __init__(self, client: Client, base: PathBase, ask_for_subagents: bool, *, is_ours: bool = True) -> None:
        super().__init__(client, base, ask_for_subagents)
        self.marks: ResumeMarks | None = None
        self._is_ours = is_ours
        self._project_id = ""
        self._has_plugin = False
        self._skills: dict[str, str] = {}
        """Their ids, by the names of their slash commands."""
        self._applied_model: ModelChoice | None = None
        self._selected: str | None = None
        self._rules: list[OpenCodeRule] = []
        self._choosing = asyncio.Lock()

    @property
    def exceptions(self) -> Exceptions:
        unchanged = (*HARMLESS, "execute", *(() if self.ask_for_subagents else ("subagent",)))
        return Exceptions(unchanged, _MOVING if self._has_plugin else _NEVER_ASKING)

    async def server_directory(self) -> str:
        return str((await self.client.get("/api/location"))["directory"])

    async def load_profiles(self) -> None:
        self.profiles = [
            Profile(
                entry["id"],
                tuple(OpenCodeRule(rule["action"], rule["resource"], rule["effect"]) for rule in entry["permissions"]),
                primary=entry["mode"] != "subagent",
                hidden=bool(entry.get("hidden")),
                description=entry.get("description") or "",
                model=_choice(entry.get("model")),
            )
            for entry in await self._once_ready("/api/agent")
        ]
        plugins = await self._once_ready("/api/plugin")
        self._has_plugin = any(it.get("id") == plugin.NAME and it["state"]["status"] == "active" for it in plugins)

    @property
    def lacks_plugin(self) -> NoticeRaised | None:
        return None if self._has_plugin else _NO_PLUGIN

    async def open(self, resume: str | None) -> ModelChoice | None:
        if resume:
            info = await self._resumed(resume)
        else:
            new = {"location": {"directory": self.base.directory}, "agent": self.profile.name}
            info = (await self.client.send("POST", self.SESSIONS, new))["data"]
        newest = await self._data(f"/api/session/{resume}/message", limit=1) if resume else []
        self.translator = V2Translator(info["id"], self.base, newest[0]["time"]["created"] if newest else 0)
        self._selected = info.get("agent")
        if resume:
            await self.discard_steers()  # they are in the session's held queue
        placed = info
        if self.elsewhere(info):
            self.notices += await self.return_home()
            placed = await self.session(info["id"])
        self._project_id = placed["projectID"]
        await self.apply_choices()
        if self._is_ours and self.lacks_plugin:
            self.notices.append(self.lacks_plugin)
        if saved := await self.saved_approvals():
            self.notices.append(self._saved_notice(saved.values()))
        return _choice(info.get("model") or await self._once_ready("/api/model/default"))

    async def fork(self, session_id: str, bookmark: str) -> str:
        forked = await self.client.send("POST", f"{self.SESSIONS}/{session_id}/fork", {"before": f"msg_{bookmark}"})
        return str(forked["data"]["id"])

    async def apply_choices(self) -> None:
        async with self._choosing:
            profile = self.profile
            await self._guard(self.translator.session_id, profile)
            if profile.name != self._selected:
                await self.client.send("POST", f"{self._path}/agent", {"agent": profile.name})
                self._selected = profile.name
            if (choice := self.model) and choice != self._applied_model:
                provider, model = split_model(choice)
                wire = {"providerID": provider, "id": model} | ({"variant": choice.variant} if choice.variant else {})
                await self.client.send("POST", f"{self._path}/model", {"model": wire})
                self._applied_model = choice

    async def send(self, prompt: Prompt, command: Invocation | None, retry: bool) -> None:
        files, key = _files(prompt), message_id(prompt)
        if retry and await self._was_read(None if command else key):
            # Sending it again would do nothing, since the server knows its id.
            await self.client.send("POST", f"{self._path}/synthetic", {"text": "You were interrupted. Continue."})
        elif command is None:
            text = "\n\n".join(filter(None, [prompt.preamble, prompt.text]))
            slash = SLASH_COMMAND.fullmatch(prompt.text)
            skills = {"skills": [{"id": skill}]} if slash and (skill := self._skills.get(slash[1][1:])) else {}
            await self.client.send("POST", f"{self._path}/prompt", {"id": key, "text": text, "files": files, **skills})
        else:
            if prompt.preamble:
                await self.client.send("POST", f"{self._path}/synthetic", {"text": prompt.preamble, "resume": False})
            self._applied_model = None  # a command can name a model of its own, which then sticks
            body = {"name": command.name, "text": command.arguments, "files": files}
            await self.client.send("POST", f"{self._path}/command", body, timeout=None)

    async def has_message(self, prompt: Prompt) -> bool:
        return await self._was_read(message_id(prompt))

    async def steer(self, prompt: Prompt) -> None:
        message = {"id": message_id(prompt), "text": prompt.text, "files": _files(prompt), "metadata": _STEER}
        # With `resume` it would start a turn if ours has just ended.
        await self.client.send("POST", f"{self._path}/prompt", message | {"delivery": "steer", "resume": False})

    async def discard_steers(self) -> None:
        for item in await self._data(f"{self._path}/inbox"):
            if item["type"] == "user" and item["payload"].get("metadata") == _STEER:
                await self.client.send("DELETE", f"{self._path}/inbox/{item['id']}")

    async def compact(self, model: ModelChoice | None) -> None:
        await self.client.send("POST", f"{self._path}/compact")

    async def running(self) -> set[str]:
        return set(await self._data("/api/session/active"))

    async def interrupt(self) -> None:
        await self.client.send("POST", f"{self._path}/interrupt")
        # Those in the background do not end with their parent.
        for session_id in [job_id for job_id in self.translator.jobs if job_id in self.translator.family]:
            await self.end_job(session_id)

    async def newest_first(self, session_id: str) -> AsyncIterator[Json]:
        cursor: dict[str, str] = {}
        while True:
            page = await self.client.get(f"/api/session/{session_id}/message", limit=PAGE, **cursor)
            for message in page["data"]:
                yield message
            if len(page["data"]) < PAGE:
                return
            cursor = {"cursor": page["cursor"]["next"]}

    async def pending(self) -> list[Json]:
        return [*await self._data("/api/permission/request"), *await self._data("/api/form")]

    async def reply(self, asked: Asked, answer: Answer, delivery: Delivery) -> None:
        session = f"/api/session/{asked.session_id}"
        form = f"{session}/form/{asked.request.id}"
        if isinstance(asked.request, PermissionRequest):
            path = f"{session}/permission/{asked.request.id}/reply"
            await self.client.deliver(path, verdict(answer, "decision"), delivery)
        elif isinstance(answer, Reply):
            fields = zip(visible_fields(await self._data(form)), answer.answers, strict=False)
            values = {field["key"]: _value(field, said) for field, said in fields if said}
            await self.client.deliver(f"{form}/reply", {"answer": values}, delivery)
        else:
            await self.client.send("DELETE", form)

    async def models(self) -> ModelList:
        listed = await self._data("/api/model")
        names = {entry["id"]: entry["name"] for entry in await self._data("/api/provider")}
        models = tuple(
            Model(
                f"{entry['providerID']}/{entry['id']}",
                entry["name"],
                names.get(entry["providerID"], entry["providerID"]),
                entry["limit"]["context"] or None,
                entry["cost"][0]["input"] if entry["cost"] else None,
                entry["cost"][0]["output"] if entry["cost"] else None,
                tuple(variant["id"] for variant in entry["variants"]),
            )
            for entry in listed
            if entry.get("enabled", True) and entry["capabilities"]["tools"]
        )
        return ModelList(LIST_NAME, models, tuple(Provider(*entry) for entry in names.items()))

    async def commands(self) -> tuple[SlashCommand, ...]:
        commands = {entry["name"]: entry for entry in await self._once_ready("/api/command")}
        skills = {skill_command(entry["id"]): entry for entry in await self._once_ready("/api/skill")}
        self._skills = {name: entry["id"] for name, entry in skills.items() if name not in commands}
        listed = commands | {name: skills[name] for name in self._skills}
        return tuple(SlashCommand(name, entry.get("description") or "") for name, entry in listed.items())

    def command_named(self, name: str) -> str | None:
        return None if name in self._skills else name

    async def integrations(self) -> list[Json]:
        return list(await self._once_ready("/api/integration"))

    async def key_providers(self) -> tuple[Provider, ...]:
        return tuple(
            Provider(entry["id"], entry["name"])
            for entry in await self.integrations()
            if any(method["type"] == "key" and not method.get("form") for method in entry["methods"])
        )

    async def connect_key(self, provider_id: str, key: str) -> None:
        await self.client.send("POST", f"/api/integration/{quote(provider_id, safe='')}/connect/key", {"key": key})

    async def saved_approvals(self) -> dict[str, str]:
        with understood("OpenCode's saved approvals"):
            saved = await self._data("/api/permission/saved", projectID=self._project_id)
            return {entry["id"]: f"{entry['action']} {entry['resource']}" for entry in saved}

    async def remove_saved_approval(self, approval_id: str) -> None:
        await self.client.send("DELETE", f"/api/permission/saved/{quote(approval_id, safe='')}")

    async def attend(self, chore: Chore) -> AsyncIterator[Iterable[Output]]:
        match chore:
            case Busy() if self.marks:
                self.marks.clear_soon()
            case ProfileUsed(session_id, name):
                yield await self._follow_profile(session_id, name)
            case ConfigChanged():
                await self.load_profiles()
                await self.apply_choices()
                yield [CommandsListed(await self.commands())]
            case ShellStarted(tool_id, shell_id):
                async for output in self._live_output(tool_id, shell_id):
                    yield self.translator.show_output(tool_id, output)

    async def refresh_jobs(self) -> Iterable[Output]:
        if not (known := set(self.translator.jobs)):
            return ()
        running = {shell["id"] for shell in await self._data("/api/shell")} | await self.running()
        return self.translator.keep_jobs(running | (self.translator.jobs.keys() - known))

    async def end_job(self, job_id: str) -> None:
        if job_id not in self.translator.jobs:
            await super().end_job(job_id)
        elif job_id in self.translator.family:
            await self.client.send("POST", f"/api/session/{job_id}/interrupt")
        else:
            await self.client.send("DELETE", f"/api/shell/{job_id}")

    async def discard_unread(self) -> None:
        for item in await self._data(f"{self._path}/inbox"):
            if item["type"] != "synthetic":
                await self.client.send("DELETE", f"{self._path}/inbox/{item['id']}")

    async def _move_home(self, session_id: str, folder: str) -> None:
        await self.client.send("POST", f"/api/session/{session_id}/move", {"directory": self.base.directory})
        for _ in range(_MOVING_TRIES):  # the server only queues the move
            if not self.elsewhere(await self.session(session_id)) and session_id not in await self.running():
                return
            await asyncio.sleep(0.1)
        await super()._move_home(session_id, folder)

    def _saved_notice(self, saved: Iterable[str]) -> NoticeRaised:
        if self._has_plugin:
            level, what = Level.INFO, "OpenCode has saved approvals for this project, which do not count in signoff"
        else:
            level = Level.WARNING
            what = "OpenCode has saved approvals for this project, and does what they cover without asking"
        return NoticeRaised(level, what, "\n".join(saved), "/rules removes them.")

    async def _follow_profile(self, session_id: str, name: str) -> list[Output]:
        """A subagent starts with its parent's rules, which would override the denies of its own profile."""
        async with self._choosing:
            if session_id == self.translator.session_id:
                # The event may be an old echo of our own choice.
                name = (await self.session(session_id))["agent"]
                if name == self._selected:
                    return []
                self._selected = name
            if profile := next((profile for profile in self.profiles if profile.name == name), None):
                await self._guard(session_id, profile)
        if session_id != self.translator.session_id:
            return []
        return [NoticeRaised(Level.INFO, f"OpenCode switched to its agent {name}; the next prompt switches back")]

    async def _guard(self, session_id: str, profile: Profile) -> None:
        rules, is_ours = asking(profile, self.exceptions), session_id == self.translator.session_id
        if not (is_ours and rules == self._rules):
            wire = [{"action": tool, "resource": pattern, "effect": effect} for tool, pattern, effect in rules]
            await self.client.send("PATCH", f"/api/session/{session_id}", {"permissions": wire})
        if is_ours:
            self._rules = rules

    async def _live_output(self, tool_id: str, shell_id: str) -> AsyncIterator[str]:
        """The end of a running command's output. No event carries it."""
        path, size, pause = f"/api/shell/{shell_id}/output", 0, 0.1
        while True:
            await asyncio.sleep(pause)
            if tool_id not in self.translator.tools:
                return
            pause = min(1.0, 1.5 * pause)
            # The command may just have ended; its result brings the output in any case.
            with contextlib.suppress(Refused, Unreachable):
                if (now := (await self._data(path, cursor=size, limit=1))["size"]) > size:
                    size, pause = now, 0.2
                    yield (await self._data(path, cursor=max(0, size - _LIVE_OUTPUT), limit=_LIVE_OUTPUT))["output"]

    async def _was_read(self, key: str | None) -> bool:
        """A command's message has no id of ours, so for one it is enough that the last turn never ended."""
        if key:
            return any(entry["id"] == key for entry in await self._data(f"{self._path}/message", type="user"))
        return any(
            entry["type"] in ("user", "assistant") for entry in await self._data(f"{self._path}/message", limit=1)
        )

    async def _data(self, path: str, **query: str | int) -> Any:
        return (await self.client.get(path, **query)).get("data")

    async def _once_ready(self, path: str) -> Any:
        """On a busy machine the server answers 503 until it has loaded the project."""
        deadline = time.monotonic() + _STARTING_SECONDS
        while time.monotonic() < deadline:
            try:
                return await self._data(path)
            except Refused as error:
                if error.status != 503:
                    raise
            await asyncio.sleep(0.05)
        return await self._data(path)


def _choice(model: Json | None) -> ModelChoice | None:
    return model_report(model["providerID"], model["id"], model.get("variant")).choice if model else None


def _files(prompt: Prompt) -> list[Json]:
    return [{"uri": data_url(attachment), "name": attachment.name} for attachment in prompt.attachments]


def _value(field: Json, said: Sequence[str]) -> object:
    given = [option["value"] for option in field.get("options", ())]
    # The question tool takes each label as its value. Where two share one, only our label says which was picked.
    values = {
        choice.label: choice.label if field.get("custom") and given.count(value) > 1 else value
        for choice, value in zip(choices_of(field), given, strict=False)
    }
    chosen = [values[answer] if is_picked(answer, values) else answer for answer in said]
    match field["type"]:
        case "multiselect":
            return chosen
        case "boolean":
            return yes_or_no(said[0])
        case "external":
            return said[0].casefold() != "no"
        case "number" | "integer":
            return float(said[0])
    return ", ".join(chosen)

"""The calls that a session needs of a server, whichever its version."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterable
from typing import ClassVar

from signoff.agents.arguments import PathBase
from signoff.agents.opencode.client import Client, Delivery, Refused
from signoff.agents.opencode.rules import Profile, choose
from signoff.agents.opencode.tools import Json
from signoff.agents.opencode.translator import Asked, Chore, Output, Translator
from signoff.agents.outgoing import LongText, base64_text
from signoff.core.events import Level, NoticeRaised
from signoff.core.failure import FailureKind, SignoffError
from signoff.core.models import ModelChoice, ModelList, Provider
from signoff.core.prompts import Attachment, Prompt, SlashCommand
from signoff.core.requests import Allow, Answer, Deny
from signoff.core.value import Value

LIST_NAME = "OpenCode"
PAGE = 50


class Invocation(Value):
    """A slash command of the agent's."""

    name: str
    arguments: str


class Calls(ABC):
    EVENTS: ClassVar[str]
    SESSIONS: ClassVar[str]
    SWITCHES_MID_TURN: ClassVar[bool]
    """Otherwise a new model waits for the next prompt."""
    translator: Translator

    def __init__(self, client: Client, base: PathBase, ask_for_subagents: bool) -> None:
        self.client, self.base, self.ask_for_subagents = client, base, ask_for_subagents
        self.model: ModelChoice | None = None
        self.planning = False
        self.profile_name = ""
        """The user's choice, once it is in force."""
        self.notices: list[NoticeRaised] = []
        """What the user should know at the start."""
        self.profiles: list[Profile] = []

    @property
    def profile(self) -> Profile:
        return choose(self.profiles, self.planning, self.profile_name)

    @abstractmethod
    async def server_directory(self) -> str: ...

    @abstractmethod
    async def load_profiles(self) -> None: ...

    @abstractmethod
    async def open(self, resume: str | None) -> ModelChoice | None:
        """Make or find the session, set `translator`, and return the model that it would use."""

    @abstractmethod
    async def fork(self, session_id: str, bookmark: str) -> str:
        """Copy the session up to the message of the prompt with this fingerprint, and return the copy's id."""

    @abstractmethod
    async def apply_choices(self) -> None:
        """Bring the server into line with `model` and `planning`, and have it ask."""

    @abstractmethod
    async def send(self, prompt: Prompt, command: Invocation | None, retry: bool) -> None:
        """Returns once the turn is running, or later."""

    @abstractmethod
    async def has_message(self, prompt: Prompt) -> bool:
        """Whether the prompt is in the history that the model gets."""

    @abstractmethod
    async def compact(self, model: ModelChoice | None) -> None: ...

    @abstractmethod
    async def running(self) -> set[str]:
        """The ids of the busy sessions."""

    @abstractmethod
    async def interrupt(self) -> None:
        """The session and its subagents."""

    @abstractmethod
    def newest_first(self, session_id: str) -> AsyncIterator[Json]:
        """The session's messages, fetched page by page."""

    @abstractmethod
    async def pending(self) -> list[Json]:
        """Every session's open permission requests and questions."""

    @abstractmethod
    async def reply(self, asked: Asked, answer: Answer, delivery: Delivery) -> None: ...

    @abstractmethod
    async def models(self) -> ModelList: ...

    @abstractmethod
    async def commands(self) -> tuple[SlashCommand, ...]: ...

    @abstractmethod
    def command_named(self, name: str) -> str | None:
        """The server's name for a listed slash command. None for one that goes as an ordinary prompt."""

    @abstractmethod
    async def key_providers(self) -> tuple[Provider, ...]: ...

    @abstractmethod
    async def connect_key(self, provider_id: str, key: str) -> None: ...

    async def session(self, session_id: str) -> Json:
        found = await self.client.get(f"{self.SESSIONS}/{session_id}")
        return dict(found.get("data", found))

    async def history(self, session_id: str) -> list[Json]:
        """What `translator.replay` takes."""
        messages = []
        async for message in self.newest_first(session_id):
            if message.get("info", message)["time"]["created"] <= self.translator.since:
                break
            messages.append(message)
        return messages[::-1]

    async def delete(self) -> None:
        await self.client.send("DELETE", self._path)

    async def saved_approvals(self) -> dict[str, str]:
        return {}

    async def remove_saved_approval(self, approval_id: str) -> None:
        raise SignoffError("OpenCode 1 saves no approvals")

    async def return_home(self) -> list[NoticeRaised]:
        """Move the session, and each subagent's that was moved, back to our directory. Raises if one stays away."""
        notices = []
        for session_id in {self.translator.session_id, *self.translator.moved}:
            if folder := self.elsewhere(await self.session(session_id)):
                await self._move_home(session_id, folder)
                what = f"Moved OpenCode's session back to {self.base.directory}"
                notices.append(NoticeRaised(Level.WARNING, what, f"It had been moved to {folder}."))
            self.translator.moved.discard(session_id)
        return notices

    def elsewhere(self, info: Json) -> str | None:
        """The session's directory, unless that is ours."""
        folder = str(info.get("location", info)["directory"])
        return None if self.base.files.realpath(folder) == self.base.directory else folder

    async def _move_home(self, session_id: str, folder: str) -> None:
        raise SignoffError(
            f"OpenCode's session works in {folder}, not in {self.base.directory}",
            "signoff could not move it back, and would judge its paths from the wrong folder.",
            "Start a new session.",
            FailureKind.SESSION_GONE,
        )

    async def attend(self, chore: Chore) -> AsyncIterator[Iterable[Output]]:
        yield ()

    async def refresh_jobs(self) -> Iterable[Output]:
        return ()

    async def end_job(self, job_id: str) -> None:
        raise SignoffError("OpenCode has no such background job", remedy="It may have ended by itself.")

    async def discard_unread(self) -> None:  # noqa: B027
        """Take back a prompt that was stopped before the model got it."""

    async def steer(self, prompt: Prompt) -> None:
        raise SignoffError("OpenCode 1 cannot be steered")

    async def discard_steers(self) -> None:  # noqa: B027
        """Take back the steers that the model has not got, an earlier signoff's too."""

    @property
    def _path(self) -> str:
        return f"{self.SESSIONS}/{self.translator.session_id}"

    async def _resumed(self, session_id: str) -> Json:
        try:
            return await self.session(session_id)
        except Refused as error:
            if error.status not in (400, 404):
                raise
            why = f"It does not know {session_id}: it was deleted, or another version of OpenCode made it."
            raise SignoffError("OpenCode no longer has this session", why, kind=FailureKind.SESSION_GONE) from error


def not_forked(why: str) -> SignoffError:
    return SignoffError("OpenCode could not fork the session", why, kind=FailureKind.SESSION_GONE)


def skill_command(name: str) -> str:
    """With this prefix, no command of signoff's or OpenCode's hides a skill, and completion lists them together."""
    return "skill:" + re.sub(r"[^\w:.-]+", "-", name)


def fingerprint(prompt: Prompt) -> str:
    """The part of a message's id by which a later process knows the prompt again."""
    return hashlib.sha256(prompt.id.encode()).hexdigest()[:14]


def message_id(prompt: Prompt) -> str:
    """In OpenCode 2."""
    return f"msg_{fingerprint(prompt)}"


def data_url(attachment: Attachment) -> str | LongText:
    return base64_text(attachment.data, f"data:{attachment.mime};base64,")


def verdict(answer: Answer, key: str) -> Json:
    """Never "always". A reject always has a message, since one without ends the turn."""
    if isinstance(answer, Allow):
        return {key: "once"}
    if isinstance(answer, Deny):
        return {key: "reject", "message": answer.reason or "The user denied this. Do not try it another way."}
    return {key: "reject", "message": "Nobody can approve this now, because the turn is over."}


def split_model(choice: ModelChoice) -> tuple[str, str]:
    provider, _, model = choice.id.partition("/")
    if not (provider and model):
        raise SignoffError(
            f"OpenCode has no model {choice.id}", "It names models as provider/model.", "/model lists them."
        )
    return provider, model

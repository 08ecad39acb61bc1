"""The one place where a sandbox's paths are translated.

Below it, the adapter and its agent see the copy at the project's own path. Above it, every path of a footprint names
the copy's real folder. Commands, titles and output go up exactly as they were written.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path

from signoff.agents.launch import Launch
from signoff.agents.port import Agent, AgentInfo, Emit
from signoff.boundary.views import SandboxView
from signoff.core import events
from signoff.core.conversations import OwnConversation
from signoff.core.logins import LoginMethod, Visit
from signoff.core.mcp import McpStatus
from signoff.core.models import ModelChoice, ModelList, Provider
from signoff.core.prompts import Prompt
from signoff.core.requests import Answer, Deny, PermissionRequest
from signoff.core.transcript import Block
from signoff.core.value import replace


class TranslatedAgent(Agent):
    def __init__(self, adapter: Agent, view: SandboxView, kept: Sequence[str]) -> None:
        """`kept` are the folders under `~/` in which the agent saves its conversations and plans."""
        self._kept = kept
        self._adapter = adapter
        self._view = view
        self._paths = view.sandbox

    async def start(self, launch: Launch, emit: Emit) -> AgentInfo:
        info = await self._adapter.start(self._inside(launch), lambda event: emit(self._event(event)))
        for folder in self._kept:  # their places are known once the sandbox has started
            if outside := launch.starter.kept_at(folder):
                self._view.add(str(Path(launch.home, folder.removeprefix("~/"))), str(outside))
        return info

    def prompt(self, prompt: Prompt, *, retry: bool = False) -> None:
        self._adapter.prompt(self._prompt(prompt), retry=retry)

    def steer(self, prompt: Prompt) -> None:
        self._adapter.steer(self._prompt(prompt))

    def answer(self, request_id: str, answer: Answer) -> None:
        told = Deny(self._paths.text_to_project(answer.reason)) if isinstance(answer, Deny) else answer
        self._adapter.answer(request_id, told)

    def stop(self) -> None:
        self._adapter.stop()

    def set_model(self, choice: ModelChoice) -> None:
        self._adapter.set_model(choice)

    def set_planning(self, planning: bool) -> None:
        self._adapter.set_planning(planning)

    def set_option(self, option_id: str, value: str) -> None:
        self._adapter.set_option(option_id, value)

    def model_lists(self) -> Mapping[str, Callable[[], Awaitable[ModelList]]]:
        return self._adapter.model_lists()

    def compact(self, turn_id: str) -> None:
        self._adapter.compact(turn_id)

    async def close(self, grace: float) -> None:
        await self._adapter.close(grace)

    async def end_job(self, job_id: str) -> None:
        await self._adapter.end_job(job_id)

    async def mcp_states(self) -> list[McpStatus]:
        return await self._adapter.mcp_states()

    async def saved_approvals(self) -> Mapping[str, str]:
        return await self._adapter.saved_approvals()

    async def remove_saved_approval(self, approval_id: str) -> None:
        await self._adapter.remove_saved_approval(approval_id)

    async def connect(self, launch: Launch) -> None:
        await self._adapter.connect(self._inside(launch))

    async def login_methods(self) -> tuple[LoginMethod, ...]:
        return await self._adapter.login_methods()

    async def log_in(self, method: LoginMethod, values: Mapping[str, str], visit: Visit) -> None:
        await self._adapter.log_in(method, values, visit)

    async def conversations(self) -> list[OwnConversation] | None:
        return await self._adapter.conversations()

    async def history(self, conversation_id: str) -> list[Block]:
        return await self._adapter.history(conversation_id)

    async def key_providers(self) -> tuple[Provider, ...]:
        return await self._adapter.key_providers()

    async def connect_key(self, provider_id: str, key: str) -> None:
        await self._adapter.connect_key(provider_id, key)

    def _inside(self, launch: Launch) -> Launch:
        return replace(launch, directory=Path(self._paths.to_project(str(launch.directory))), files=self._view)

    def _prompt(self, prompt: Prompt) -> Prompt:
        told = self._paths.text_to_project
        files = tuple(
            replace(file, name=told(file.name), path=self._paths.to_project(file.path)) for file in prompt.attachments
        )
        return replace(prompt, text=told(prompt.text), attachments=files, preamble=told(prompt.preamble))

    def _event(self, event: events.AgentEvent) -> events.AgentEvent:
        match event:
            case events.ToolUpdated(call):
                return events.ToolUpdated(replace(call, footprint=self._paths.footprint_to_copy(call.footprint)))
            case (
                events.RequestOpened(PermissionRequest() as request)
                | events.RequestChanged(request)
                | events.AllowedElsewhere(request)
            ):
                return type(event)(replace(request, footprint=self._paths.footprint_to_copy(request.footprint)))
        return event

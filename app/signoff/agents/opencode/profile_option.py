"""OpenCode's primary agents, as an option. `plan` is not among them, since the mode selects that one."""

import asyncio
from collections.abc import Mapping

from signoff.agents.opencode.calls import Calls
from signoff.agents.opencode.rules import choose
from signoff.agents.port import Emit
from signoff.core.agent_options import AgentOption, OptionValue
from signoff.core.events import Level, NoticeRaised, OptionsListed

_ID = "agent"
_DESCRIPTION = "The instructions and tools, except in the mode plan"


class ProfileOption:
    def __init__(self, calls: Calls, chosen: Mapping[str, str], emit: Emit) -> None:
        self._calls = calls
        self._emit = emit
        self._chosen = calls.profile_name = chosen.get(_ID, "")

    def choose(self, name: str, *, is_in_turn: bool) -> None:
        self._chosen = name
        if not is_in_turn:
            self._calls.profile_name = name

    def put_into_force(self) -> None:
        """Called ahead of each prompt."""
        if self._calls.profile_name != self._chosen:
            self._calls.profile_name = self._chosen
            asyncio.get_running_loop().call_soon(self.report)

    @property
    def listed(self) -> tuple[AgentOption, ...]:
        calls = self._calls
        values = tuple(
            OptionValue(profile.name, profile.name, profile.description, profile.model)
            for profile in calls.profiles
            if profile.primary and not profile.hidden and profile.name != "plan"
        )
        default, current = (choose(calls.profiles, False, name).name for name in ("", self._chosen))
        option = AgentOption(_ID, "Agent", values, current, default, _DESCRIPTION, calls.profile.name != current)
        return (option,) if values else ()

    def report(self) -> None:
        if self._chosen not in ("", used := choose(self._calls.profiles, False, self._chosen).name):
            what = f"OpenCode no longer has the agent {self._chosen}, so it uses {used}"
            self._emit(NoticeRaised(Level.WARNING, what, remedy="/options lists its agents."))
            self._chosen = self._calls.profile_name = ""
        self._emit(OptionsListed(self.listed))

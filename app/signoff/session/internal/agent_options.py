"""The agent's options, and the session's choices among them. None of them touches the turn or an open card."""

from signoff.core.agent_options import AgentOption, OptionChoice, named
from signoff.core.component import Component
from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.value import replace
from signoff.session.internal.agent_process import AgentProcess
from signoff.session.internal.models import Models
from signoff.session.internal.notices import Notices
from signoff.session.internal.stored_session import StoredSession


class AgentOptions(Component):
    _process: AgentProcess
    _models: Models
    _stored: StoredSession
    _notices: Notices

    @property
    def listed(self) -> tuple[AgentOption, ...]:
        defaults = {choice.option: choice.default for choice in self._stored.record.options}
        return tuple(
            replace(option, default=defaults.get(option.id, option.default)) for option in self._process.status.options
        )

    def choose(self, option_name: str, value_name: str) -> None:
        """Each by its id or its name. The choice holds from the next turn, and for every later process."""
        if not (agent := self._process.agent):
            raise SignoffError(f"{self._process.status.title} is not running", remedy="/restart starts it.")
        option = named(option_name, self.listed, "option")
        value = named(value_name, option.values, f"{option.name.lower()} named")
        others = (choice for choice in self._stored.record.options if choice.option != option.id)
        self._stored.set_options((*others, OptionChoice(option.id, value.id, option.default)))
        agent.set_option(option.id, value.id)
        if value.id == option.current:
            return
        if value.model:
            self._models.use(value.model)
        if self._stored.has_begun:
            with_model = f", with its model {value.model}" if value.model else ""
            self._notices.notify(Level.INFO, f"{option.name}: {value.name}{with_model}", option.caveat)

    def follow(self) -> None:
        """After a new list: a choice that the agent has refused or undone is not made again at its next start."""
        current = {option.id: option.current for option in self._process.status.options}
        choices = self._stored.record.options
        self._stored.set_options(tuple(replace(each, value=current.get(each.option, each.value)) for each in choices))

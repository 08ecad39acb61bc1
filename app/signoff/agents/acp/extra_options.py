"""The config options that are not the model, the reasoning level or a mode, and the user's choices among them."""

import re
from collections.abc import Awaitable, Callable, Mapping

from signoff.agents.acp.options import Options
from signoff.agents.acp.wire import Json, at, items, text
from signoff.agents.port import Emit
from signoff.core.agent_options import OFF, ON, AgentOption, OptionValue
from signoff.core.events import Level, NoticeRaised, OptionsListed
from signoff.core.failure import SignoffError
from signoff.core.value import replace

# A category is optional, so an option that decides on asking must also be known by its names and its values.
_ABOUT_ASKING = re.compile(
    r"permission|approv|(?<!sh)allow|(?<![a-z])ask|accept|confirm|bypass|yolo|autopilot|autonom|sandbox|trust|danger|unsafe"
    r"|full.?(access|auto)|auto.?(edit|run|exec)|(don.?t|never|no|without).?(ask|prompt)",
    re.IGNORECASE,
)
# Some of goose's providers are other agents' programs, which it starts with flags such as `--yolo`.
_WITHHELD = ("mode", "provider")


class ExtraOptions:
    """A choice is sent once. What the agent makes of the option after that stands, as when it turns a fast mode off."""

    def __init__(
        self, title: str, options: Options, chosen: Mapping[str, str], caveats: Mapping[str, str], emit: Emit
    ) -> None:
        self._title = title
        self._options = options
        self._caveats = caveats
        self._emit = emit
        self._absorbed: list[object] | None = None
        self._chosen = dict(chosen)
        self._due = set(chosen)
        self._offered: dict[str, AgentOption] = {}
        self._booleans: set[str] = set()
        self._defaults: dict[str, str] = {}
        self.listed: tuple[AgentOption, ...] = ()

    def choose(self, option_id: str, value: str) -> None:
        self._chosen[option_id] = value
        self._due.add(option_id)
        self.report()

    async def apply(self, send: Callable[[str, Json], Awaitable[None]]) -> None:
        """`send` takes what to call a failure, and the parameters. A choice that is refused is given up."""
        self._catch_up()
        for option_id in sorted(self._due):
            if (option := self._offered.get(option_id)) is None:
                continue
            value = self._chosen[option_id]
            try:
                if value != option.current:
                    await self._select(option, value, send)
            except SignoffError as error:
                self._emit(NoticeRaised(Level.WARNING, error.failure.what, error.failure.why, error.failure.remedy))
            if self._chosen[option_id] == value:  # else the user has chosen again meanwhile
                self._due.discard(option_id)
                self._chosen[option_id] = self._offered.get(option_id, option).current

    def report(self) -> None:
        self._catch_up()
        if (listed := tuple(map(self._as_chosen, self._offered.values()))) != self.listed:
            self.listed = listed
            self._emit(OptionsListed(listed))

    def _catch_up(self) -> None:
        if (listed := self._options.others) is self._absorbed:
            return
        self._absorbed = listed
        offered = {option.id: option for option in filter(None, map(_option, listed))}
        for option in offered.values():
            self._defaults.setdefault(option.id, option.current)
            if option.id in self._chosen and option.id not in self._due:
                self._chosen[option.id] = option.current
        # One that goes with a change of model may come back with its default.
        self._due |= self._chosen.keys() - offered.keys()
        self._offered = offered
        self._booleans = {text(entry, "id") for entry in listed if text(entry, "type") == "boolean"}

    async def _select(self, option: AgentOption, value: str, send: Callable[[str, Json], Awaitable[None]]) -> None:
        what = f"{self._title} did not take “{value}” for {option.name}"
        if all(other.id != value for other in option.values):
            raise SignoffError(what, "It no longer offers that.", "/options lists what it does offer.")
        typed = {"type": "boolean", "value": value == ON.id} if option.id in self._booleans else {"value": value}
        await send(what, {"configId": option.id} | typed)
        self._catch_up()
        if (now := self._offered.get(option.id)) is option:  # its reply lists no options
            self._offered[option.id] = replace(option, current=value)
        elif now and now.current != value:
            raise SignoffError(what, f"It has kept “{now.current_name}”.")

    def _as_chosen(self, option: AgentOption) -> AgentOption:
        current = self._chosen.get(option.id, option.current)
        default, caveat = self._defaults[option.id], self._caveats.get(option.id, "")
        return replace(option, current=current, default=default, is_pending=current != option.current, caveat=caveat)


def _option(entry: object) -> AgentOption | None:
    if text(entry, "type") == "boolean":
        values, current = [ON, OFF], (ON if at(entry, "currentValue") is True else OFF).id
    else:
        listed = [each for group in items(entry, "options") for each in items(group, "options") or [group]]
        values = [
            OptionValue(value, text(each, "name") or value, text(each, "description"))
            for each in listed
            if (value := text(each, "value"))
        ]
        current = text(entry, "currentValue")
    option_id, name = text(entry, "id"), text(entry, "name")
    # The values of `agent` are names that the user made up, such as "permissions-reviewer".
    words = [text(entry, "category"), option_id, name, *(value.id for value in values if option_id != "agent")]
    if not option_id or len(values) < 2 or option_id in _WITHHELD or any(map(_ABOUT_ASKING.search, words)):
        return None
    return AgentOption(option_id, name or option_id, tuple(values), current, current, text(entry, "description"))

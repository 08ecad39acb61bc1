"""What an agent lets us choose (model, reasoning level, modes), from `configOptions` or the older fields. No I/O."""

import re

from signoff.agents.acp.wire import Json, fields, items, text
from signoff.core.models import Model, ModelChoice
from signoff.core.value import Value, replace

SET_OPTION = "session/set_config_option"
_VALUE_KEYS = {SET_OPTION: "value", "session/set_mode": "modeId", "session/set_model": "modelId"}
_ROLES = {
    "model": "model",
    "thought_level": "variant",
    "thinking": "variant",
    "mode": "mode",
    "collaboration_mode": "collaboration",  # where Codex keeps its planning mode
    "permissions": "permissions",  # Copilot's "Allow All"
}
_LONGEST_NAME = 40
MODE_ROLES = ("mode", "collaboration", "permissions")
# A category is optional.
_MODE_ID = re.compile(r"(?:permissions?|approvals?|autonomy)(?:[-_]?(?:mode|policy|level))?", re.IGNORECASE)


class OptionValue(Value):
    name: str
    group: str = ""


class Selector(Value):
    current: str
    values: dict[str, OptionValue]
    method: str
    option_id: str = ""
    name: str = ""

    def params(self, value: str) -> Json:
        return {_VALUE_KEYS[self.method]: value} | ({"configId": self.option_id} if self.option_id else {})

    def name_of(self, value: str) -> str:
        return self.values[value].name if value in self.values else value


class Options:
    def __init__(self) -> None:
        self.others: list[object] = []
        """The latest config options that have none of the roles."""
        self.selectors: dict[str, Selector] = {}
        """By role: "model", "variant", and those in `MODE_ROLES`."""
        self._listed: list[object] = []
        self._mode_id = ""

    def absorb(self, message: Json) -> None:
        """A list of options replaces the last one whole, since choosing a model can add and remove others."""
        for role, key, method in (("mode", "id", "session/set_mode"), ("model", "modelId", "session/set_model")):
            state, noun = fields(message, f"{role}s"), role.capitalize()
            if values := _values(items(state, f"available{noun}s"), key):
                self.selectors[role] = Selector(text(state, f"current{noun}Id"), values, method)
        if isinstance(listed := message.get("configOptions"), list):
            self._listed = listed
            older = {role: selector for role, selector in self.selectors.items() if selector.method != SET_OPTION}
            found = ((self._role(option), _selector(option)) for option in reversed(listed))
            self.selectors = older | {role: selector for role, selector in found if role and selector}
            self.others = [option for option in listed if not self._role(option)]
        if self.offered("mode").keys() == self.offered("variant").keys():
            self.selectors.pop("mode", None)  # pi repeats its reasoning levels as modes

    def find_mode(self, value: str) -> None:
        """If no option for modes has this value, whichever other option has it holds the modes from now on."""
        if not any(value in self.offered(role) for role in MODE_ROLES):
            selectors = filter(None, map(_selector, self.others))
            if holder := next((selector for selector in selectors if value in selector.values), None):
                self._mode_id = holder.option_id
                self.absorb({"configOptions": self._listed})

    def choose(self, role: str, value: str) -> None:
        if role in self.selectors:
            self.selectors[role] = replace(self.selectors[role], current=value)

    def current(self, role: str) -> str | None:
        return self.selectors[role].current if role in self.selectors else None

    def offered(self, role: str) -> dict[str, OptionValue]:
        return self.selectors[role].values if role in self.selectors else {}

    @property
    def variants(self) -> tuple[str, ...]:
        """goose and pi offer the one level "off" for a model that does not reason."""
        offered = self.offered("variant")
        return () if list(offered) == ["off"] else tuple(variant for variant in offered if variant != "default")

    @property
    def choice(self) -> ModelChoice | None:
        model, variant = self.current("model"), self.current("variant")
        return ModelChoice(model, variant if variant in self.variants else None) if model else None

    def models(self, agent: str) -> tuple[Model, ...]:
        """An agent lists reasoning levels only for the model in use."""
        found = []
        for model_id, value in self.offered("model").items():
            # OpenCode names each model "provider/model".
            provider, _, name = value.name.partition("/") if "/" in model_id and "/" in value.name else ("", "", "")
            variants = self.variants if model_id == self.current("model") else ()
            found.append(Model(model_id, name or value.name, value.group or provider or agent, variants=variants))
        return tuple(found)

    def _role(self, option: object) -> str | None:
        option_id = text(option, "id")
        role = _ROLES.get(text(option, "category") or option_id)
        if (option_id and option_id == self._mode_id) or (not role and _MODE_ID.fullmatch(option_id)):
            return "permissions"
        return role


def _selector(option: object) -> Selector | None:
    listed = items(option, "options")
    values = _values(listed, "value")
    for group in listed:
        if members := items(group, "options"):
            values |= _values(members, "value", text(group, "name"))
    if not (values and text(option, "id")):
        return None
    return Selector(text(option, "currentValue"), values, SET_OPTION, text(option, "id"), text(option, "name"))


def _values(listed: list[object], key: str, group: str = "") -> dict[str, OptionValue]:
    return {value: OptionValue(_name(entry, listed) or value, group) for entry in listed if (value := text(entry, key))}


def _name(entry: object, listed: list[object]) -> str:
    """Claude says only in the description which model its default stands for."""
    name, meant = text(entry, "name"), text(entry, "description")
    if name != "Default (recommended)" or not 0 < len(meant) <= _LONGEST_NAME:
        return name
    in_full = next((text(other, "name") for other in listed if text(other, "value") == meant.lower()), "")
    return f"{in_full or meant} (default)"

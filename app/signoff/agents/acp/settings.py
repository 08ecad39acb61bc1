"""Keeps an agent on the model that the user chose, and in its asking or planning mode."""

import asyncio
from collections.abc import Awaitable, Callable

from signoff.agents.acp.extra_options import ExtraOptions
from signoff.agents.acp.options import MODE_ROLES, SET_OPTION, Options
from signoff.agents.acp.wire import Json
from signoff.agents.port import Emit
from signoff.agents.spec import AgentSpec
from signoff.core.asking import UNKNOWN_MODE, UNTRIED, AskingGap
from signoff.core.events import Level, ModelReported, ModelsChanged, NoticeRaised
from signoff.core.failure import SignoffError
from signoff.core.models import ModelChoice

Ask = Callable[[str, str, Json], Awaitable[Json]]
"""Takes what to call a failure, a method and its parameters. Raises `SignoffError`."""
_NOT_ALL_ALLOWED = "off"


class Settings:
    def __init__(self, title: str, options: Options, extras: ExtraOptions, ask: Ask, emit: Emit) -> None:
        self.options = options
        self.extras = extras
        self.planning = False
        self.model: ModelChoice | None = None
        """The user's choice, which may not have taken effect yet."""
        self._title = title
        self._ask = ask
        self._emit = emit
        self._asking: dict[str, str] = {}
        self._planning_mode = "plan"
        self._requested: dict[str, str] = {}
        self._in_doubt: set[str] = set()
        self._reported = options.choice
        self._awaited = False
        self._listed = options.models(title)
        self._changing = asyncio.Lock()

    def learn_modes(self, spec: AgentSpec, known: AgentSpec | None) -> AskingGap | None:
        """An agent whose asking mode nobody knows is held in the mode that it started in. Returns that doubt."""
        asking = spec.asking_mode or (known.asking_mode if known else None)
        self._planning_mode = spec.planning_mode or (known and known.planning_mode) or "plan"
        self.options.find_mode(asking or "")
        selectors = {role: self.options.selectors[role] for role in MODE_ROLES if role in self.options.selectors}
        offered = [mode for selector in selectors.values() for mode in selector.values]
        if spec.asking_mode and spec.asking_mode not in offered:
            remedy = "Correct asking_mode in the config." if spec.is_named else "Correct --asking-mode."
            raise SignoffError(
                f"{self._title} cannot be put in its asking mode",
                f"It has no mode “{asking}”. Its modes are: {', '.join(offered) or 'none'}.",
                f"Install the tested release: {spec.package}" if spec.package else remedy,
            )
        for role, selector in selectors.items():
            usual = (_NOT_ALL_ALLOWED,) if known and role == "permissions" else ()
            for mode in (asking, *usual, selector.current, *selector.values):
                if mode and mode in selector.values and (mode == asking or mode != self._planning_mode):
                    self._asking.setdefault(role, mode)
        if asking in offered or spec.always_asks:
            return None
        choices = (role for role in ("permissions", "mode") if len(self.options.offered(role)) > 1)
        if not (role := next(choices, "")):
            return None if known else UNTRIED
        held = selectors[role].name_of(self._asking[role])
        said = f"signoff does not know whether {self._title} asks before it acts in its mode “{held}”"
        how = "as asking_mode in the config" if spec.is_named else "with --asking-mode"
        self._emit(NoticeRaised(Level.WARNING, said, f"Name the mode that asks {how}. It has: {', '.join(offered)}."))
        return UNKNOWN_MODE

    def doubt_mode(self) -> None:
        """The next `apply` selects the mode even if it seems to be in force."""
        self._in_doubt = set(self._asking)

    def choose_model(self, choice: ModelChoice) -> None:
        """It is reported once it holds, even if it is the one in use."""
        self.model, self._awaited = choice, True

    def observe(self, message: Json, mode: str = "") -> bool:
        """Take in a change that the agent announces. True if it has left the mode that we put it in."""
        before = {role: self.options.current(role) for role in self._asking}
        self.options.absorb(message)
        if mode:
            self.options.choose(next((role for role in MODE_ROLES if mode in self.options.offered(role)), "mode"), mode)
        if not self._changing.locked():
            self._report()
        for role, was in before.items():
            now = self.options.current(role)
            if now and now not in (was, self._wanted(role), self._requested.get(role)):
                selector = self.options.selectors[role]
                theirs, ours = map(selector.name_of, (now, self._wanted(role)))
                did = f"set “{selector.name}” to" if role == "permissions" and selector.name else "went into its mode"
                said = f"{self._title} {did} “{theirs}”; setting it back to “{ours}”"
                self._emit(NoticeRaised(Level.WARNING, said, "Only you change the mode, with /mode."))
                return True
        return False

    async def apply(self, *, with_model: bool) -> None:
        """The model waits for the end of a turn: some agents refuse a change before that, or defer it unsaid."""
        async with self._changing:
            try:
                for role in self._asking:
                    await self._select(role, self._wanted(role), "mode")
                if with_model and self.model:
                    await self._select_model(self.model)
                if with_model:
                    await self.extras.apply(self._select_extra)
                    for role in self._asking:  # a model or an option can bring a mode with it
                        await self._select(role, self._wanted(role), "mode")
            finally:
                self._report()

    def _wanted(self, role: str) -> str:
        plans = self.planning and self._planning_mode in self.options.offered(role)
        return self._planning_mode if plans else self._asking[role]

    async def _select_extra(self, what: str, params: Json) -> None:
        self.options.absorb(await self._ask(what, SET_OPTION, params))

    async def _select_model(self, choice: ModelChoice) -> None:
        if not self.options.offered("model"):
            self.model = None
            raise SignoffError(
                f"{self._title} offers no choice of model", remedy="Choose it in the agent's own config."
            )
        await self._select("model", choice.id, "model")
        variant = choice.variant or "default"
        if variant in self.options.offered("variant"):
            await self._select("variant", variant, "reasoning level")
        elif choice.variant:
            self.model = ModelChoice(choice.id)
            self._emit(NoticeRaised(Level.WARNING, f"{choice.id} has no reasoning level “{variant}”"))

    async def _select(self, role: str, value: str, noun: str) -> None:
        selector = self.options.selectors.get(role)
        if selector is None or (selector.current == value and role not in self._in_doubt):
            return
        self._in_doubt.discard(role)
        self._requested[role] = value
        what = f"{self._title} did not take the {noun} {value}"
        try:
            reply = await self._ask(what, selector.method, selector.params(value))
        finally:
            del self._requested[role]
        self.options.choose(role, value)
        self.options.absorb(reply)
        if role in MODE_ROLES and self.options.current(role) != value:
            raise SignoffError(
                what, f"It is in the mode {self.options.current(role)}.", "Check the agent's own config."
            )

    def _report(self) -> None:
        self.extras.report()
        choice = self.options.choice
        # With no level chosen, the agent's own stays in force, and the choice is reported as the user made it.
        if choice and self.model == ModelChoice(choice.id):
            choice = self.model
        if choice and (choice != self._reported or (self._awaited and choice == self.model)):
            self._reported, self._awaited = choice, self._awaited and choice != self.model
            self._emit(ModelReported(choice))
        if (listed := self.options.models(self._title)) != self._listed:
            self._listed = listed
            self._emit(ModelsChanged())

"""Leads through /login: the choice of a method, and then a command, a key or a web page."""

import asyncio
import shlex
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from signoff.agents.spec import is_server_url, login_command
from signoff.core.component import Component
from signoff.core.failure import FailureKind, SignoffError
from signoff.core.logins import LoginField, LoginMethod, LoginPage
from signoff.core.models import Provider
from signoff.core.status import Recovery
from signoff.core.text import file_name, reveal
from signoff.core.value import replace
from signoff.session.login import open_in_browser, with_variables
from signoff.session.services import Services
from signoff.session.session import Session
from signoff.tui.flows import Flows
from signoff.tui.focus import Focus, TabFocus
from signoff.tui.shell_dock import ShellDock
from signoff.tui.waiting import wait_behind
from signoff_widgets.dialogs.ask_text import AskText
from signoff_widgets.dialogs.confirm import Confirm
from signoff_widgets.dialogs.picker import Picker, Row
from signoff_widgets.dialogs.waiting import Waiting

# OpenCode lists over 200.
_WELL_KNOWN = ("anthropic", "openai", "google", "openrouter", "opencode", "mistral", "deepseek", "xai")
_OPEN, _COPY = "ctrl+o", "ctrl+k"


class LoginFlow(Component):
    _session: Session
    _services: Services
    _shell: ShellDock
    _focus: TabFocus
    _flows: Flows
    _copy: Callable[[str], Awaitable[object]]

    async def run(self) -> LoginMethod | Provider | None:
        """Returns what has given the agent a login by now. A command in the shell has not: it has only begun."""
        # A login is the agent's own program, which may load the folder's config too.
        await self._flows.idle_while(self._session.require_trust(self._session.view.agent.spec))
        match chosen := await self._choose():
            case Provider():
                return chosen if await self._connect_key(chosen) else None
            case LoginMethod() if chosen.command:
                await self._run_in_shell(chosen)
            case LoginMethod():
                return chosen if await self._log_in(chosen) else None
        return None

    @property
    def _title(self) -> str:
        return self._session.view.agent.title

    @property
    def _heading(self) -> str:
        return f"Log in to {self._title}"

    async def _choose(self) -> LoginMethod | Provider | None:
        services, agent = self._services, self._session.view.agent
        words = login_command(agent.spec, services.environment, services.data)
        usual = [LoginMethod("", f"Log in with {self._title} itself", "in the shell", words)] if words else []
        configured = services.config.agents.get(self._session.view.record.agent)
        takes_keys = agent.is_ready and agent.info and agent.info.takes_keys
        # Wherever OpenCode takes no key, its own command offers all that it could name.
        asks = takes_keys or (agent.spec.protocol == "acp" and not (configured and configured.login))
        named: tuple[LoginMethod, ...] = ()
        trouble = ""
        if asks:
            dialog = Waiting(self._heading, f"Asking {self._title} for its ways to log in…")
            if not (asked := await wait_behind(dialog, self._session.login_methods(), self._flows)):
                return None
            try:
                named = asked.result()
            except SignoffError as error:
                if not usual:
                    raise
                trouble = str(error)
        providers = await self._flows.idle_while(self._session.key_providers()) if takes_keys else ()
        offered: list[LoginMethod | Provider] = [] if words and any(_runs(each, words) for each in named) else [*usual]
        offered += sorted([*providers, *named], key=_place) if takes_keys else named
        if not offered:
            remedy = "Log in as its manual says, then use /restart. A login command can be set in the config."
            raise SignoffError(f"signoff knows no login for {self._title}", remedy=remedy)
        if len(offered) == 1 and not trouble:
            return offered[0]
        rows = [_row(str(number), each) for number, each in enumerate(offered)]
        row = await self._flows.ask(Picker(self._heading, rows, footer=trouble))
        return offered[int(row.key)] if row else None

    async def _connect_key(self, provider: Provider) -> bool:
        about = f"{self._title} stores it with its own logins. signoff keeps no copy."
        key = (await self._flows.ask(AskText(f"API key for {provider.name}", about, secret=True)) or "").strip()
        if key:
            await self._flows.idle_while(self._session.connect_key(provider, key))
        return bool(key)

    async def _run_in_shell(self, method: LoginMethod) -> None:
        is_sandboxed = self._session.view.workspace.is_sandboxed
        configured = self._services.config.agents.get(self._session.view.record.agent)
        variables = configured.env if configured else {}
        also = f", with {', '.join(variables)} from your config" if variables else ""
        where = "a shell outside the sandbox" if is_sandboxed else "the shell"
        # What the agent itself sets is shown with the command, since it can change what that does.
        settings = [f"{name}={value}" for name, value in method.variables.items()]
        words = [*(["env", *settings] if settings else []), *method.command]
        about = f"{method.description}\n\n" if method.id and method.description else ""
        afterwards = "Afterwards, /restart starts the agent with the login."
        text = f"{about}This runs in {where}{also}:\n\n  {file_name(shlex.join(words))}\n\n{afterwards}"
        if await self._flows.ask(Confirm(self._heading, text, {"enter": "Run it"})):
            pane = await self._shell.open(outside=is_sandboxed)
            with with_variables(words, variables, self._services.data) as line:
                await pane.run_command(line)
            self._session.suggest(Recovery.RESTART)
            self._focus.move(Focus.SHELL)

    async def _log_in(self, method: LoginMethod) -> bool:
        replacing = f"{self._title} may store this login in place of the one that it has."
        if method.takes_variables:
            replacing += " signoff keeps what you type only while this session is open."
        about = "\n\n".join(filter(None, (method.description, replacing)))
        text = f"{method.name}\n{about} It may open your browser."
        if not method.fields and not await self._flows.ask(Confirm(self._heading, text, {"enter": "Log in"})):
            return False
        values: dict[str, str] = {}
        for field in method.fields:
            if field.is_wanted(values):
                value = await self._ask_for(field, about)
                while value == "" and not field.optional:
                    value = await self._ask_for(field, f"{about}\n\nIt cannot be empty.")
                if value is None:
                    return False
                values |= {field.name: value} if value else {}
        dialog = Waiting(self._heading, f"Waiting for {self._title} to log in. If a browser has opened, go on there.")
        done = await wait_behind(
            dialog, self._session.log_in(method, values, partial(self._visit, dialog)), self._flows
        )
        if not done:
            return False
        if isinstance(error := done.exception(), SignoffError) and error.failure.kind is FailureKind.LOGIN:
            self._session.fail(replace(error.failure, remedy="/login tries again, or another way."))
            return False
        done.result()
        return True

    async def _ask_for(self, field: LoginField, about: str) -> str | None:
        if field.choices:
            row = await self._flows.ask(Picker(field.label, [Row(*choice) for choice in field.choices.items()]))
            return row.key if row else None
        typed = await self._flows.ask(AskText(field.label, about, field.default, field.secret))
        return None if typed is None else typed.strip()

    async def _visit(self, dialog: Waiting, page: LoginPage) -> str:
        codes: asyncio.Queue[str] = asyncio.Queue()
        keys: Mapping[str, str] = {
            **({_OPEN: "Open in the browser"} if is_server_url(page.url) else {}),
            _COPY: "Copy the address",
            **({"enter": "Type the page's code"} if page.gives_code else {}),
        }

        def show(status: str) -> None:
            text = "\n\n".join(filter(None, (reveal(page.message), file_name(page.url), status)))
            dialog.show(text, keys, lambda key: self._flows.start(partial(act, key)))

        async def act(key: str) -> None:
            if key == _OPEN:
                opened = await self._flows.idle_while(open_in_browser(page.url, self._services.environment))
                show("Go on in your browser." if opened else "No browser could be opened here. Copy the address.")
            elif key == _COPY:
                await self._copy(page.url)
                show("Copied.")
            elif code := (await self._flows.ask(AskText("The code from the page", secret=True)) or "").strip():
                codes.put_nowait(code)

        show(f"{self._title} waits until you have logged in there.")
        return await codes.get() if page.gives_code else ""


def _runs(method: LoginMethod, usual: tuple[str, ...]) -> bool:
    """Whether it is the usual command, or one form of it. Agents name their program by several paths."""
    return len(usual) > 1 and " ".join(usual[1:]) in " ".join(method.command[1:])


def _place(offered: LoginMethod | Provider) -> tuple[bool, str]:
    return offered.id.partition("/")[0] not in _WELL_KNOWN, offered.name.casefold()


def _row(key: str, offered: LoginMethod | Provider) -> Row:
    if isinstance(offered, Provider):
        return Row(key, offered.name, "API key", keywords=offered.id)
    is_short = len(offered.description) <= 40
    detail, note = (offered.description, "") if is_short else ("", offered.description)
    return Row(key, offered.name, detail, note=note, keywords=offered.id)

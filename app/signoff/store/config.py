"""The user's config: every key, its type and its default. Anything else in the file is an error, never skipped."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from signoff.core.failure import SignoffError
from signoff.core.modes import Mode
from signoff.core.text import has_hidden, reveal
from signoff.core.value import Value, field
from signoff.store.config_file import ConfigFile

MOST_SCROLLBACK = 1_000_000


class Permissions(Value):
    allow: tuple[str, ...] = ()
    ask: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()


class AgentConfig(Value):
    command: tuple[str, ...] = ()
    """Empty in an entry that only adjusts an agent of the catalogue."""
    env: dict[str, str] = field(default_factory=dict)
    asking_mode: str | None = None
    planning_mode: str | None = None
    login: str | None = None
    """A command line for the shell pane."""
    protected: tuple[str, ...] = ()


class Notify(Value):
    bell: bool = True
    desktop: bool = True
    title: bool = True


class ShellConfig(Value):
    scrollback: int = 10_000


class Config(Value):
    agent: str | None = None
    model: str | None = None
    mode: Mode = Mode.ASK
    theme: str | None = None
    permissions: Permissions = Permissions()
    agents: dict[str, AgentConfig] = field(default_factory=dict)
    keys: dict[str, tuple[str, ...]] = field(default_factory=dict)
    notify: Notify = Notify()
    shell: ShellConfig = ShellConfig()
    file: ConfigFile = ConfigFile(Path("config.toml"))

    def error(self, key: str, problem: str, fix: str, value: str | None = None) -> SignoffError:
        """For checks that other layers make: names the file, the line and the dotted key."""
        return self.file.error(key, problem, fix, value)


def _names(section: type[Value]) -> list[str]:
    return [name for name in section.__struct_fields__ if name != "file"]


_HOMES = {
    "at the top of the file, before the first [table]": _names(Config),
    "under [permissions]": _names(Permissions),
    "under [notify]": _names(Notify),
    "under [shell]": _names(ShellConfig),
    "under [agents.NAME]": _names(AgentConfig),
}


def load_config(path: Path) -> Config:
    """A missing file gives the defaults."""
    file = ConfigFile.read(path)
    top = _Table(file, "", file.parse()).only(Config)
    if isinstance(top.values.get("agent"), dict):
        raise top.error("agent", "this key takes an agent's name, not a table.", "Did you mean [agents.NAME]?")
    permissions = top.table("permissions").only(Permissions)
    agents, keys = top.table("agents"), top.table("keys")
    notify = top.table("notify").only(Notify)
    return Config(
        agent=top.text("agent"),
        model=top.text("model"),
        mode=_mode(top),
        theme=top.text("theme"),
        permissions=Permissions(**{name: permissions.texts(name) for name in permissions.values}),
        agents={name: _agent(agents.table(name).only(AgentConfig)) for name in agents.values},
        keys={name: (value,) if isinstance(value, str) else keys.texts(name) for name, value in keys.values.items()},
        notify=Notify(**{name: notify.get(name, bool, "true or false, without quotes") for name in notify.values}),
        shell=_shell(top.table("shell").only(ShellConfig)),
        file=file,
    )


class _Table(Value):
    file: ConfigFile
    prefix: str
    values: dict[str, Any]

    def error(self, name: str, problem: str, fix: str) -> SignoffError:
        return self.file.error(self.prefix + name, problem, fix)

    def only(self, section: type[Value]) -> "_Table":
        known = _names(section)
        for name in self.values:
            if name not in known:
                home = next((home for home, names in _HOMES.items() if name in names), None)
                raise self.error(name, "unknown key.", f"Move it: it belongs {home}." if home else suggest(name, known))
        return self

    def get(self, name: str, kind: type, expected: str) -> Any:
        value = self.values.get(name)
        if value is not None and type(value) is not kind:
            found = {str: "text", bool: "true or false", int: "a number", float: "a fraction", list: "a list"}
            problem = f"the value is {found.get(type(value), 'a table' if isinstance(value, dict) else 'a date')}."
            raise self.error(name, problem, f"Give {expected}.")
        return value

    def table(self, name: str) -> "_Table":
        values = self.get(name, dict, f"a table: [{self.prefix}{name}] on a line of its own, then its keys")
        return _Table(self.file, f"{self.prefix}{name}.", values or {})

    def text(self, name: str) -> str | None:
        value: str | None = self.get(name, str, f'text in quotes: {name} = "…"')
        if value is not None and not value.strip():
            raise self.error(name, "the value is empty.", "Give a value, or remove the line.")
        return value

    def texts(self, name: str) -> tuple[str, ...]:
        values = self.get(name, list, f'a list: {name} = ["…", "…"]') or []
        for number, value in enumerate(values, 1):
            if not isinstance(value, str):
                raise self.error(name, f"item {number} is not text.", "Put each item in quotes.")
        return tuple(values)


def suggest(name: str, known: Sequence[str]) -> str:
    """The likely fix for a name that is none of `known`."""
    from difflib import get_close_matches

    close = get_close_matches(name.lower(), known, 1)
    return f"Did you mean {close[0]}?" if close else f"Use one of: {', '.join(known)}."


def _mode(top: _Table) -> Mode:
    name = top.text("mode") or Mode.ASK.value
    if name == Mode.AUTO:
        raise top.error("mode", "auto cannot be the default.", "Ask for it each time, with --mode auto or /mode auto.")
    known = [mode.value for mode in Mode if mode is not Mode.AUTO]
    if name not in known:
        raise top.error("mode", f"there is no mode {name!r}.", suggest(name, known))
    return Mode(name)


def _agent(table: _Table) -> AgentConfig:
    env = table.table("env")
    variables = {name: env.get(name, str, f'text in quotes: {name} = "…"') for name in env.values}
    for name, value in variables.items():
        if not name or "=" in name or "\0" in name + value:
            raise env.error(name, "this cannot be an environment variable.", "Use a name without =, and no NUL.")
    login = shlex.join(table.texts("login")) if isinstance(table.values.get("login"), list) else table.text("login")
    modes = table.text("asking_mode"), table.text("planning_mode")
    return AgentConfig(_command(table), variables, *modes, login, _protected(table))


def _protected(table: _Table) -> tuple[str, ...]:
    paths = table.texts("protected")
    for path in paths:
        # Each of these would load, and protect nothing.
        names_nothing = not path.strip(" ./") or (path.startswith("~") and not path.startswith("~/"))
        if names_nothing or has_hidden(path) or set(path) & set("*?$"):
            fix = 'Name a file or folder, with no pattern or variable: ".mine", "tools/hooks" or "~/.mine".'
            raise table.error("protected", f"“{reveal(path)}” is not a plain path.", fix)
    return paths


def _command(table: _Table) -> tuple[str, ...]:
    if (value := table.values.get("command")) is None:
        return ()
    if isinstance(value, str) and has_hidden(value):
        raise table.error("command", f"it holds an invisible character: {reveal(value)}", "Use plain spaces.")
    try:
        words = tuple(shlex.split(value)) if isinstance(value, str) else table.texts("command")
    except ValueError as error:
        raise table.error("command", f"{str(error).lower()}.", "Close the quote, or give a list of words.") from error
    if not words or not words[0] or "\0" in "".join(words):
        raise table.error("command", "it names no program.", 'Give one, as in command = "my-agent --acp".')
    return words


def _shell(table: _Table) -> ShellConfig:
    lines = table.get("scrollback", int, "a whole number of lines, without quotes")
    if lines is None:
        return ShellConfig()
    if not 0 <= lines <= MOST_SCROLLBACK:
        raise table.error("scrollback", f"{lines:,} is out of range.", f"Give 0 to {MOST_SCROLLBACK:,} lines.")
    return ShellConfig(lines)

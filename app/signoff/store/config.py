"""The user's config: every key, its type and its default. Anything else in the file is an error, never skipped."""

import shlex
from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.core.mcp import McpServer
from signoff.core.modes import Mode
from signoff.core.text import has_hidden, reveal
from signoff.core.value import Value, field
from signoff.store.config_copies import ProjectEntry, SandboxConfig, read_projects, read_sandbox
from signoff.store.config_file import ConfigFile
from signoff.store.config_mcp import FOREIGN_TABLES, McpEntry, read_mcp
from signoff.store.config_table import Table, key_names, suggest

MOST_SCROLLBACK = 1_000_000
MOST_RULES = 5000
"""Each request is held against every one."""
_SHELL_OPERATORS = ("|", "||", "&", "&&", ";", "<", ">", ">>")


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
    command: tuple[str, ...] = ()


class ShellConfig(Value):
    scrollback: int = 10_000


class DetachConfig(Value):
    on_hangup: bool = False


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
    detach: DetachConfig = DetachConfig()
    projects: dict[str, ProjectEntry] = field(default_factory=dict)
    sandbox: SandboxConfig = SandboxConfig()
    mcp: tuple[McpServer, ...] = ()
    vim: bool | None = None
    file: ConfigFile = ConfigFile(Path("config.toml"))

    def error(self, key: str, problem: str, fix: str, value: str | None = None) -> SignoffError:
        """For checks that other layers make: names the file, the line and the dotted key."""
        return self.file.error(key, problem, fix, value)


_HOMES = {
    "at the top of the file, before the first [table]": key_names(Config),
    "under [permissions]": key_names(Permissions),
    "under [notify]": key_names(Notify),
    "under [shell]": key_names(ShellConfig),
    "under [detach]": key_names(DetachConfig),
    "under [sandbox]": key_names(SandboxConfig),
    'under [projects."FOLDER"]': key_names(ProjectEntry),
    "under [agents.NAME]": key_names(AgentConfig),
    "under [mcp.NAME]": key_names(McpEntry),
}


def load_config(path: Path) -> Config:
    """A missing file gives the defaults."""
    file = ConfigFile.read(path)
    top = Table(file, "", file.parse(), _HOMES)
    if foreign := next((name for name in FOREIGN_TABLES if name in top.values), None):
        raise top.error(foreign, "unknown key.", "Did you mean [mcp.NAME]?")
    top.only(Config)
    if isinstance(top.values.get("agent"), dict):
        raise top.error("agent", "this key takes an agent's name, not a table.", "Did you mean [agents.NAME]?")
    agents, keys = top.table("agents"), top.table("keys")
    return Config(
        agent=top.text("agent"),
        model=top.text("model"),
        mode=_mode(top),
        theme=top.text("theme"),
        vim=top.switch("vim") if "vim" in top.values else None,
        permissions=_permissions(top),
        agents={name: _agent(agents.table(name).only(AgentConfig)) for name in agents.values},
        keys={name: (value,) if isinstance(value, str) else keys.texts(name) for name, value in keys.values.items()},
        notify=_notify(top.table("notify").only(Notify)),
        shell=_shell(top.table("shell").only(ShellConfig)),
        detach=DetachConfig(top.table("detach").only(DetachConfig).switch("on_hangup")),
        projects=read_projects(top.table("projects")),
        sandbox=read_sandbox(top.table("sandbox")),
        mcp=read_mcp(top.table("mcp")),
        file=file,
    )


def _mode(top: Table) -> Mode:
    name = top.text("mode") or Mode.ASK.value
    if name == Mode.AUTO:
        raise top.error("mode", "auto cannot be the default.", "Ask for it each time, with --mode auto or /mode auto.")
    known = [mode.value for mode in Mode if mode is not Mode.AUTO]
    if name not in known:
        raise top.error("mode", f"there is no mode {name!r}.", suggest(name, known))
    return Mode(name)


def _permissions(top: Table) -> Permissions:
    table = top.table("permissions").only(Permissions)
    rules = {name: table.texts(name) for name in table.values}
    if (total := sum(map(len, rules.values()))) > MOST_RULES:
        problem = f"there are {total:,} rules; the limit is {MOST_RULES:,}."
        raise top.error("permissions", problem, "Let one rule with a * stand for many.")
    return Permissions(**rules)


def _agent(table: Table) -> AgentConfig:
    variables = table.table("env").variables()
    login = shlex.join(table.texts("login")) if isinstance(table.values.get("login"), list) else table.text("login")
    modes = table.text("asking_mode"), table.text("planning_mode")
    return AgentConfig(table.command("my-agent --acp"), variables, *modes, login, _protected(table))


def _protected(table: Table) -> tuple[str, ...]:
    paths = table.texts("protected")
    for path in paths:
        # Each of these would load, and protect nothing.
        names_nothing = not path.strip(" ./") or (path.startswith("~") and not path.startswith("~/"))
        if names_nothing or has_hidden(path) or set(path) & set("*?$"):
            fix = 'Name a file or folder, with no pattern or variable: ".mine", "tools/hooks" or "~/.mine".'
            raise table.error("protected", f"“{reveal(path)}” is not a plain path.", fix)
    return paths


def _notify(table: Table) -> Notify:
    command = table.command("my-notifier --loud")
    if operator := next((word for word in command if word in _SHELL_OPERATORS), None):
        fix = 'Put the line in a script, or name a shell: command = ["sh", "-c", "…"].'
        raise table.error("command", f"no shell runs it, so “{operator}” would be a plain argument.", fix)
    return Notify(command=command, **{name: table.switch(name) for name in table.values if name != "command"})


def _shell(table: Table) -> ShellConfig:
    lines = table.get("scrollback", int, "a whole number of lines, without quotes")
    if lines is None:
        return ShellConfig()
    if not 0 <= lines <= MOST_SCROLLBACK:
        raise table.error("scrollback", f"{lines:,} is out of range.", f"Give 0 to {MOST_SCROLLBACK:,} lines.")
    return ShellConfig(lines)

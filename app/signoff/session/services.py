"""What all sessions of one signoff process share: the user's environment, the config, the store and the agents."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from signoff.agents import adapters, catalogue
from signoff.agents.port import Agent
from signoff.agents.spec import AgentSpec, locate, user_config_paths
from signoff.core.failure import SignoffError
from signoff.core.mcp import secrets_of
from signoff.core.redaction import register_secrets, secrets_among
from signoff.core.text import under_home
from signoff.core.value import Value, replace
from signoff.policy.rules import Effect, Rule, parse_rule
from signoff.store.config import Config, load_config
from signoff.store.config_copies import ProjectSettings, settings_for
from signoff.store.paths import config_path, data_path
from signoff.store.store import Store

ACP_PREFIX = "acp:"
ATTACH_PREFIX = "attach:"
TOUR = "tour"
# Together, what `git rev-parse --local-env-vars` lists.
_GIT_REPOSITORY_VARIABLES = (
    *("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_GRAFT_FILE", "GIT_SHALLOW_FILE"),
    *("GIT_NO_REPLACE_OBJECTS", "GIT_REPLACE_REF_BASE", "GIT_INTERNAL_SUPER_PREFIX"),
)
_GIT_CONFIG_VARIABLES = ("GIT_CONFIG", "GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT")


class Timeouts(Value):
    """How long we wait, in seconds."""

    model_list: float = 30
    stop: float = 5
    loosening: float = 1
    closing: float = 10
    review: float = 1800
    mcp_start: float = 2
    """For an agent to start an MCP server."""
    mcp_connect: float = 20
    notification: float = 10
    last_notifications: float = 2


class Services(Value):
    environment: Mapping[str, str]
    data: Path
    config: Config
    rules: tuple[Rule, ...]
    agents: Mapping[str, AgentSpec]
    store: Store
    """Opened and closed by whoever made these."""
    make_agent: Callable[[AgentSpec, Mapping[str, str], Path], Agent] = adapters.make_agent
    timeouts: Timeouts = Timeouts()
    is_detached: Callable[[], bool] = lambda: False

    @classmethod
    def load(cls, environment: Mapping[str, str], data: Path | None = None, rules: Sequence[Rule] = ()) -> "Services":
        """`rules` bind beside the config's."""
        config = load_config(config_path(environment))
        register_secrets(secret for server in config.mcp for secret in secrets_of(server, environment))
        for variables in (environment, *(agent.env for agent in config.agents.values())):
            register_secrets(secrets_among(variables))
        data = data or data_path(environment)
        return cls(dict(environment), data, config, (*_rules(config), *rules), _agents(config), Store(data))

    @property
    def home(self) -> Path:
        return Path(self.environment.get("HOME") or Path.home())

    @property
    def agent_environment(self) -> Mapping[str, str]:
        """Without a git hook's variables, with which an agent's own snapshots would be written to the user's index."""
        if not any(name in self.environment for name in _GIT_REPOSITORY_VARIABLES):
            return self.environment  # outside a hook, config in variables is the user's own
        dropped = (*_GIT_REPOSITORY_VARIABLES, *_GIT_CONFIG_VARIABLES)
        return {name: value for name, value in self.environment.items() if name not in dropped}

    def project_settings(self, project: Path) -> ProjectSettings:
        return settings_for(project, self.config.projects, self.home)

    def log_of(self, session_id: str) -> Path:
        return self.data / "logs" / f"{session_id}.log"

    def short(self, path: Path | str) -> str:
        return under_home(str(path), str(self.home))

    def agent(self, key: str) -> AgentSpec:
        """`key` is what a session stores: a name, or a command or URL behind its prefix."""
        if key in self.agents:
            return self.agents[key]
        if key == TOUR:
            return catalogue.tour_spec()
        if key.startswith(ATTACH_PREFIX):
            return catalogue.attached_spec(key.removeprefix(ATTACH_PREFIX))
        if key.startswith(ACP_PREFIX):
            try:
                command = shlex.split(key.removeprefix(ACP_PREFIX))
            except ValueError as error:
                raise SignoffError("The --acp command cannot be read", f"{error}.", "Check its quotes.") from error
            return catalogue.spec_of_option(command)
        raise SignoffError(
            f"There is no agent named {key}",
            f"The known ones are {', '.join(self.agents)}.",
            f"Add your own as [agents.NAME] in {config_path(self.environment)}, or pass --acp COMMAND.",
        )

    def user_config(self, spec: AgentSpec) -> list[Path]:
        """Where the agent finds the user's own config, with the environment that it is started in."""
        environment = {**self.environment, **spec.environment}
        home = Path(environment.get("HOME") or self.home)
        return list(user_config_paths(spec.user_config, environment, home))

    def locate(self, spec: AgentSpec) -> Path | None:
        return locate(spec, self.environment, self.data)


def _rules(config: Config) -> tuple[Rule, ...]:
    rules = []
    for effect in Effect:
        for text in getattr(config.permissions, effect.value):
            try:
                rules.append(parse_rule(text, effect, "config"))
            except SignoffError as error:
                problem = ": ".join(filter(None, (error.failure.what, error.failure.why)))
                raise config.error(f"permissions.{effect.value}", problem, error.failure.remedy, text) from error
    return tuple(rules)


def _agents(config: Config) -> dict[str, AgentSpec]:
    agents = dict(catalogue.CATALOGUE)
    for name, custom in config.agents.items():
        if name == TOUR or ":" in name:
            raise config.error(f"agents.{name}", f"{name} cannot be an agent's name", "Give it another.")
        if not custom.command and name not in agents:
            raise config.error(f"agents.{name}", f"the agent {name} has no command", 'Add command = "...".')
        try:
            login = tuple(shlex.split(custom.login or ""))
        except ValueError as error:
            raise config.error(f"agents.{name}.login", str(error), "Check its quotes.") from error
        base = agents.get(name) or catalogue.custom_spec(name, custom.command)
        agents[name] = replace(
            base,
            command=custom.command or base.command,
            environment={**base.environment, **custom.env},
            asking_mode=custom.asking_mode or base.asking_mode,
            planning_mode=custom.planning_mode or base.planning_mode,
            login=login or base.login,
            protected=custom.protected,
        )
    if config.agent and config.agent not in agents:
        raise config.error("agent", f"there is no agent named {config.agent}", f"Use one of: {', '.join(agents)}.")
    return agents

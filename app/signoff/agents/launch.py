"""Where and how an agent is to run. Every process of an agent is started here, which a lint rule enforces."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from signoff.boundary.views import FileView
from signoff.core.logins import Login
from signoff.core.mcp import McpServer
from signoff.core.tools import Action
from signoff.core.value import Value, field
from signoff.processes.child import LINE_LIMIT, Child
from signoff.processes.starter import Starter


class Launch(Value):
    directory: Path
    """The folder that the agent works in."""
    environment: Mapping[str, str]
    """The user's. An adapter adds to a copy, and never reads `os.environ`."""
    data: Path
    """Our data folder, for start-up locks and whatever else the adapter keeps."""
    log: Path
    """Where the agent's redacted stderr goes."""
    resume: str | None = None
    """The agent's id of an earlier session. Its history is not emitted again: we have our own."""
    restricted: tuple[tuple[Action, str], ...] = ()
    """The patterns of the user's deny and ask rules, for an agent that can be told what to ask about."""
    wants_history: bool = False
    """That of `resume` is wanted in `AgentInfo`, because the user may have gone on in the agent's own screen."""
    fork_at: str = ""
    """A bookmark from `PromptBookmarked`. The agent opens a copy of `resume` that ends there, and leaves both that
    session and the files as they are. If it cannot, the start fails with `SESSION_GONE`."""
    starter: Starter = field(default_factory=Starter)
    """In a sandbox it withholds most of `environment`, and passes what an adapter has added or changed."""
    own_files: tuple[Path, ...] = ()
    """Files and folders of ours that the agent must be able to read, such as a plugin."""
    files: FileView = FileView()
    """An adapter looks at the agent's files only through this. In a sandbox, `directory` itself is the user's own."""
    options: Mapping[str, str] = field(default_factory=dict)
    """The values that the user chose, by the ids of their options."""
    login: Login | None = None
    """The method that the user last logged in with, for an agent that needs it again in each process."""
    mcp: tuple[McpServer, ...] = ()
    """The user's MCP servers. For one on stdio, the command is a bridge of ours, which needs no variables."""
    screen_shown: asyncio.Event | None = None
    """Until it is set, the first frame is still to come. An import that the agent does not wait for can follow that."""

    @property
    def ask_for_subagents(self) -> bool:
        """Without a rule about them, starting one need not ask, as long as all that it does will."""
        return any(action is Action.TASK for action, _ in self.restricted)

    @property
    def home(self) -> str:
        return self.environment.get("HOME") or str(Path.home())

    async def start_process(
        self, command: Sequence[str], secrets: Iterable[str] = (), line_limit: int = LINE_LIMIT
    ) -> Child:
        """Starts `command` in the agent's folder, with its environment. `secrets` are kept out of the log."""
        return await self.starter.start(
            command,
            cwd=self.directory,
            env=self.environment,
            log=self.log,
            secrets=(*secrets, *(self.login.variables.values() if self.login else ())),
            line_limit=line_limit,
            own_files=self.own_files,
        )

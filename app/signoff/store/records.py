"""What the store keeps."""

from collections.abc import Mapping

from signoff.core.agent_options import OptionChoice
from signoff.core.models import Usage
from signoff.core.prompts import Prompt
from signoff.core.requests import Decision
from signoff.core.transcript import Block
from signoff.core.value import Value, field


class TabPlace(Value):
    """Where a session last stood on the screen. It is stored at each change, so that it outlasts a kill."""

    window: str = ""
    """Names one run of the screen. Empty for a session that was closed, or never had a tab."""
    position: int = 0
    in_view: bool = False
    at: float = 0.0


class RacePlace(Value):
    """Makes a session one attempt of a race."""

    id: str
    letter: str
    task: str
    """The start of the race's prompt, on one line."""


class SessionRecord(Value):
    id: str
    directory: str
    agent: str
    title: str = ""
    agent_session: str | None = None
    """The agent's own id for it."""
    model: str | None = None
    mode: str = "ask"
    created: float = 0.0
    updated: float = 0.0
    usage: Usage = field(default_factory=Usage)
    origin: str | None = None
    """The project that its worktree came from."""
    branch: str | None = None
    preamble: str = ""
    """What the model must be told with the next prompt."""
    tab: TabPlace = TabPlace()
    fork_at: str = ""
    """After a rewind, until the next prompt: the agent goes on in a fork of `agent_session`, made at this bookmark."""
    sandboxed: bool = False
    title_is_automatic: bool = False
    """The user did not give it, so the agent's own title may replace it."""
    options: tuple[OptionChoice, ...] = ()
    race: RacePlace | None = None
    own_conversation: str = ""
    """The agent's id of the conversation that it was opened from, if that was begun in the agent itself."""
    reviews: str = ""
    """The id of the session whose changes this one reviews. A reviewer is never stored."""

    @property
    def project(self) -> str:
        return self.origin or self.directory

    @property
    def is_in_own_conversation(self) -> bool:
        """Until a rewind, a fork or a change of agent."""
        return self.agent_session == self.own_conversation and not self.fork_at

    @property
    def shown_title(self) -> str:
        return self.title or "(no prompt yet)"


class SavedSession(Value):
    record: SessionRecord
    blocks: list[Block]
    draft: str
    queue: tuple[Prompt, ...]
    decided: Mapping[str, Decision] = field(default_factory=dict)
    """What the record has for requests that are still open in `blocks`, by their ids."""


class SessionHit(Value):
    record: SessionRecord
    in_title: bool = False
    """The title has every term of the query."""
    snippet: str = ""
    """The text around a match, on one line. Empty if only the title matched."""
    block: int | None = None


class DecisionRecord(Value):
    at: float
    session_id: str
    request_id: str
    directory: str
    agent: str
    action: str
    subject: str
    """The whole command, the URL or the paths."""
    outcome: str
    by: str
    reason: str = ""
    subagent: str | None = None
    turn_id: str | None = None


class Grant(Value):
    rule: str
    directory: str
    session_id: str | None
    """None holds for every session in the directory."""
    created: float

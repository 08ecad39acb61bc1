"""What is true of one agent, and would be unsafe to assume of any other."""

from enum import Enum, auto

from signoff.agents.acp.remarks import OF_ANY_AGENT, OF_COPILOT, OF_GOOSE, OF_KIMI, OF_PI, Remarks
from signoff.agents.spec import AgentSpec
from signoff.core.value import Value, replace


class McpRoute(Enum):
    """How an agent takes a client's stdio servers."""

    SESSION = auto()
    """As the protocol says."""
    OPTION = auto()
    """Only by `--additional-mcp-config`."""
    NONE = auto()
    """It takes no server of any kind, and gives no error."""


class Quirks(Value):
    title_is_command: bool = False
    """It sends no arguments, and the exact command as the title. Other agents' titles are only labels."""
    asks_before_edits: bool = False
    """So an edit that failed with no request was turned down by the agent itself."""
    sends_arguments_once_valid: bool = False
    """So a call that failed with none was turned down by the agent itself."""
    refusals: tuple[str, ...] = ()
    """How its error begins for a call that it never started, as regular expressions."""
    folder_arguments: tuple[str, ...] | None = None
    """See `PathBase`."""
    sends_checked_arguments: bool = False
    """So a folder among them is one that it obeys, and none that the model made up."""
    tool_kinds: tuple[tuple[str, str], ...] = ()
    """By name, for tools that it gives no kind."""
    titles_are_summaries: bool = False
    """A model writes them, so no rule may go by them."""
    asks_to_leave_project: bool = False
    """It does so in a request of its own, ahead of the one about the call."""
    asks_file_by_file: bool = False
    """Each request about a patch allows only the file that it names."""
    patches_have_extra_line: bool = False
    exit_code_is_in_output: bool = False
    """It reports every failure as exit code 1, even a deny. The true code, if any, is in the output's last line."""
    subagents_chat_unmarked: bool = False
    """What it says while it waits for a subagent is the subagent's chat."""
    keeps_unanswered_prompts: bool = False
    """A prompt that failed or was stopped before any reply still reaches the model with the next one."""
    mishandles_embedding: bool = False
    """Given an embedded file, Gemini drops the prompt's images, and Copilot tells the model only where a copy is."""
    drops_own_words: bool = False
    """Its model never hears an answer that is none of a question's choices."""
    remarks: Remarks = OF_ANY_AGENT
    may_run_pending_calls: bool = False
    """It may announce a call, run it, and say no more. So one that the model went on from counts as run."""
    commands_survive_stop: bool = False
    hides_exit_codes: bool = False
    """It reports a command as completed, with no exit code, however it ended."""
    arguments_trail: bool = False
    """A request can overtake the update that has the file's content or the command's directory."""
    expands_mentions: bool = False
    """It reads the file of each `@path` in a prompt, unasked."""
    expands_arguments: bool = False
    """It does so in the arguments of a slash command."""
    unlisted_commands: frozenset[str] = frozenset()
    plan_files: str = ""
    """Where in the home folder it drafts its plans, unasked, as a regular expression."""
    forks_at_messages: bool = False
    forks_at_cursors: bool = False
    """See `forking.py` for both. An agent that did not understand the place would fork the whole session."""
    mcp_route: McpRoute = McpRoute.SESSION
    asks_by_mcp_tool: bool = False
    """An MCP request has the bare tool as its title. The call has `server-tool`, or any argument `description`."""
    shows_mcp_settings: bool = False
    """It puts the MCP servers of a client on a command line, and expands `${NAME}` in them."""


_USUAL = Quirks(asks_before_edits=True, keeps_unanswered_prompts=True, sends_checked_arguments=True, remarks=())
_BY_NAME = {
    "claude": replace(
        _USUAL,
        folder_arguments=(),
        expands_mentions=True,
        forks_at_messages=True,
        shows_mcp_settings=True,
        plan_files=r"\.claude/plans/[^/]+\.md",
    ),
    "gemini": replace(
        _USUAL,
        title_is_command=True,
        hides_exit_codes=True,
        mishandles_embedding=True,
        keeps_unanswered_prompts=False,
        plan_files=r"\.gemini/tmp/[^/]+(/[^/]+)?/plans/[^/]+\.md",
    ),
    "vibe": replace(_USUAL, hides_exit_codes=True, expands_mentions=True),
    "codex": replace(_USUAL, commands_survive_stop=True, forks_at_cursors=True),
    "opencode": replace(
        _USUAL,
        folder_arguments=("workdir",),
        arguments_trail=True,
        asks_to_leave_project=True,
        expands_arguments=True,
        unlisted_commands=frozenset({"compact"}),
    ),
    "copilot": Quirks(
        mcp_route=McpRoute.OPTION,
        asks_by_mcp_tool=True,
        asks_before_edits=True,
        folder_arguments=(),
        asks_to_leave_project=True,
        asks_file_by_file=True,
        patches_have_extra_line=True,
        hides_exit_codes=True,
        subagents_chat_unmarked=True,
        keeps_unanswered_prompts=True,
        mishandles_embedding=True,
        refusals=(r'"\w+": ', r"Tool \S+ does not exist"),
        remarks=OF_COPILOT,
    ),
    "qwen": Quirks(
        asks_before_edits=True,
        sends_arguments_once_valid=True,
        folder_arguments=("directory",),
        keeps_unanswered_prompts=True,
        remarks=(),
    ),
    "goose": Quirks(
        folder_arguments=(),
        tool_kinds=(("tree", "search"), ("analyze", "read")),
        titles_are_summaries=True,
        keeps_unanswered_prompts=True,
        refusals=(r"(?:-\d+: )?Tool \S+ was not advertised",),
        remarks=OF_GOOSE,
    ),
    "kimi": Quirks(
        asks_before_edits=True,  # not in a git project, but there too a failed edit has written nothing
        folder_arguments=("cwd",),
        keeps_unanswered_prompts=True,
        drops_own_words=True,
        remarks=OF_KIMI,
        plan_files=r"\.kimi-code/sessions/[^/]+/[^/]+/agents/main/plans/[^/]+\.md",
    ),
    "pi": Quirks(
        mcp_route=McpRoute.NONE,
        folder_arguments=(),
        title_is_command=True,
        exit_code_is_in_output=True,
        keeps_unanswered_prompts=True,
        refusals=("Validation failed for tool ",),
        remarks=OF_PI,
    ),
}


def quirks_of(known: AgentSpec | None) -> Quirks:
    return _BY_NAME.get(known.name, Quirks()) if known else Quirks(may_run_pending_calls=True)

"""The agents that signoff knows, as data. To add one, see docs/contributing.md."""

import os
import re
import sys
from collections.abc import Collection, Mapping, Sequence

from signoff.agents import hosts, sandbox_needs
from signoff.agents.spec import AgentSpec, Package, ProjectConfig
from signoff.core.asking import AskingGap
from signoff.core.failure import SignoffError
from signoff.core.modes import Mode
from signoff.core.value import replace

# Otherwise its shell stays where a `cd` left it, and a command runs in another folder than its card names.
_CLAUDE_STAYS = {"CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1"}
# Where the user has set this, Copilot does not ask, and yet reports that it does.
_COPILOT_ASKS = {"COPILOT_ALLOW_ALL": "false"}
# Otherwise it ignores GEMINI.md, and does not say so.
_GEMINI_TRUSTS = {"GEMINI_CLI_TRUST_WORKSPACE": "true"}
# Gemini loads a trusted folder's `.env`. These names steer it, or make the programs that it starts load other code.
_STEERING_VARIABLES = (
    r"GEMINI_(?!API_KEY\b|MODEL\b)\w+|GOOGLE_\w+_BASE_URL|GOOGLE_APPLICATION_CREDENTIALS|CODE_ASSIST_\w+|\w*SANDBOX"
    r"|SANDBOX_\w+|SEATBELT_\w+|(?i:(?:https?|all)_proxy|npm_config_\w+)|NODE_(?:OPTIONS|PATH|EXTRA_CA_CERTS|TLS_\w+)"
    r"|(?:LD|DYLD|BASH|XDG|UV|PIP)_\w+|GIT_(?:CONFIG|SSH|EXEC|EXTERNAL|DIR|ASKPASS|PAGER|EDITOR)\w*|RIPGREP_\w+"
    r"|PYTHON(?:PATH|HOME|STARTUP|USERBASE|WARNINGS)|PERL5\w+|RUBY(?:OPT|LIB)|\w*JAVA_\w*OPTIONS|OPENSSL_\w+"
    r"|PATH|SHELL|SHELLOPTS|ZDOTDIR|PROMPT_COMMAND|EDITOR|VISUAL|PAGER"
)
_ACP_MODES = "https://agentclientprotocol.com/protocol/session-modes"
_OF_CLAUDE = ProjectConfig(".claude", "repository", inert=("CLAUDE.md", "rules", "plans", "worktrees"))
_MCP_LIST = ProjectConfig(".mcp.json", "repository")
_OF_COPILOT = ("agents", "copilot", "extensions", "hooks", "lsp.json", "mcp.json")

CATALOGUE: Mapping[str, AgentSpec] = {
    spec.name: spec
    for spec in (
        AgentSpec(
            "opencode",
            "OpenCode",
            "opencode",
            ("opencode",),
            package=Package("node", "@opencode/cli", "2.2.5", needs=(18,)),
            asking_mode="build",
            planning_mode="plan",
            login=("opencode", "auth", "login"),
            hosts=hosts.OPENCODE_HOSTS,
            project_config=(
                ProjectConfig("opencode.json", "disk"),
                ProjectConfig("opencode.jsonc", "disk"),
                ProjectConfig(".opencode", "disk", inert=("plans", "themes")),
            ),
            user_config=(
                "~/.config/opencode",
                "~/.opencode",
                "$XDG_CONFIG_HOME/opencode",
                "$OPENCODE_CONFIG",
                "$OPENCODE_CONFIG_DIR",
            ),
            sandbox=sandbox_needs.OPENCODE,
        ),
        AgentSpec(
            "claude",
            "Claude",
            "acp",
            ("claude-agent-acp",),
            environment=_CLAUDE_STAYS,
            package=Package("node", "@agentclientprotocol/claude-agent-acp", "0.101.0", needs=(22,)),
            asking_mode="default",
            planning_mode="plan",
            login=("claude-agent-acp", "--cli", "auth", "login"),
            hosts=hosts.CLAUDE_HOSTS,
            project_config=(
                _OF_CLAUDE,
                ProjectConfig(".mcp.json", "disk"),
            ),
            user_config=("~/.claude", "~/.claude.json", "$CLAUDE_CONFIG_DIR"),
            sandbox=sandbox_needs.CLAUDE,
            telltale_mode="acceptEdits",
            changes_mode_at_once=True,
        ),
        AgentSpec(
            "codex",
            "Codex",
            "acp",
            ("codex-acp",),
            environment={"INITIAL_AGENT_MODE": "read-only"},
            package=Package("node", "@agentclientprotocol/codex-acp", "2.13.0", needs=(20,)),
            asking_mode="read-only",
            planning_mode="plan",
            login=("codex-acp", "login"),
            hosts=hosts.CODEX_HOSTS,
            project_config=(ProjectConfig(".codex", "repository"),),
            user_config=("~/.codex", "$CODEX_HOME"),
            sandbox=sandbox_needs.CODEX,
            telltale_mode="agent-full-access",
        ),
        AgentSpec(
            "gemini",
            "Gemini",
            "acp",
            ("gemini", "--acp"),
            # Otherwise it runs itself again as a child, and takes 160 MB more.
            environment={"GEMINI_CLI_NO_RELAUNCH": "true"},
            package=Package(
                "node", "@google/gemini-cli", "0.72.0", needs=(20,), native_modules=("@github/keytar", "node-pty")
            ),
            asking_mode="default",
            planning_mode="plan",
            login=("gemini",),
            hosts=hosts.GEMINI_HOSTS,
            project_config=(
                ProjectConfig(".gemini", "folder", inert=("GEMINI.md", "styleguide.md", "config.yaml")),
                ProjectConfig(".gemini/.env", "disk"),
                ProjectConfig(".env", "disk", variables=_STEERING_VARIABLES),
            ),
            user_config=(
                "~/.gemini",
                "$GEMINI_CLI_HOME/.gemini",
                "$GEMINI_CLI_SYSTEM_SETTINGS_PATH",
                "$GEMINI_CLI_SYSTEM_DEFAULTS_PATH",
                "$GEMINI_CLI_TRUSTED_FOLDERS_PATH",
            ),
            trusting=_GEMINI_TRUSTS,
            sandbox=sandbox_needs.GEMINI,
            telltale_mode="autoEdit",
            changes_mode_at_once=True,
        ),
        AgentSpec(
            "vibe",
            "Vibe",
            "acp",
            ("vibe-acp",),
            package=Package("python", "mistral-vibe", "3.0.2", needs=(3, 12)),
            asking_mode="ask",
            login=("vibe-acp", "--setup"),
            hosts=hosts.VIBE_HOSTS,
            project_config=(ProjectConfig(".vibe", "disk"),),
            user_config=("~/.vibe", "$VIBE_HOME"),
            sandbox=sandbox_needs.VIBE,
            telltale_mode="accept-edits",
            changes_mode_at_once=True,
        ),
        AgentSpec(
            "copilot",
            "Copilot",
            "acp",
            ("copilot", "--acp"),
            environment=_COPILOT_ASKS,
            package=Package("node", "@github/copilot", "1.0.102", needs=(20,)),
            asking_mode=f"{_ACP_MODES}#agent",
            planning_mode=f"{_ACP_MODES}#plan",
            login=("copilot", "login"),
            hosts=hosts.COPILOT_HOSTS,
            project_config=(
                ProjectConfig(".copilot", "repository"),
                *(ProjectConfig(f".github/{name}", "repository") for name in _OF_COPILOT),
                _OF_CLAUDE,
                _MCP_LIST,
            ),
            user_config=("~/.copilot", "$COPILOT_HOME"),
            sandbox=sandbox_needs.COPILOT,
        ),
        AgentSpec(
            "qwen",
            "Qwen",
            "acp",
            ("qwen", "--acp"),
            environment={"QWEN_CODE_NO_RELAUNCH": "true"},  # as with Gemini
            package=Package("node", "@qwen-code/qwen-code", "0.24.4", needs=(22,)),
            asking_mode="default",
            planning_mode="plan",
            asking_gap=AskingGap("except subagents", "lets its subagents edit files without asking", (Mode.ASK,)),
            login=("qwen",),
            hosts=hosts.QWEN_HOSTS,
            project_config=(
                ProjectConfig(".qwen", "repository", inert=("QWEN.md", "QWEN.local.md", "rules", "plans", "worktrees")),
                ProjectConfig(".qwen/.env", "disk"),
                ProjectConfig(
                    ".env", "disk", variables=rf"QWEN_\w+|(?:OPENAI|ANTHROPIC)_BASE_URL|{_STEERING_VARIABLES}"
                ),
                ProjectConfig(".lsp.json", "folder"),
                _MCP_LIST,
            ),
            user_config=("~/.qwen", "$QWEN_HOME", "$QWEN_CODE_SYSTEM_SETTINGS_PATH", "$QWEN_CODE_SYSTEM_DEFAULTS_PATH"),
            sandbox=sandbox_needs.QWEN,
        ),
        AgentSpec(
            "goose",
            "goose",
            "acp",
            ("goose", "acp"),
            package=Package("node", "@aaif/goose-acp", "1.50.0", needs=(20,)),
            asking_mode="approve",
            asking_gap=AskingGap("except subagents", "lets its subagents edit files and run commands without asking"),
            login=("goose", "configure"),
            hosts=hosts.GOOSE_HOSTS,
            project_config=(ProjectConfig(".goose", "repository"), ProjectConfig(".agents/plugins", "repository")),
            user_config=("~/.config/goose", "$XDG_CONFIG_HOME/goose", "$GOOSE_PATH_ROOT/config", "~/.agents/plugins"),
            sandbox=sandbox_needs.GOOSE,
            telltale_mode="smart_approve",
        ),
        AgentSpec(
            "kimi",
            "Kimi",
            "acp",
            ("kimi", "acp"),
            package=Package("node", "@moonshot-ai/kimi-code", "2.1.0", needs=(22, 19)),
            asking_mode="default",
            planning_mode="plan",
            asking_gap=AskingGap("except edits", "edits a git project without asking", (Mode.ASK,), only_in_git=True),
            login=("kimi", "login"),
            hosts=hosts.KIMI_HOSTS,
            project_config=(
                ProjectConfig(".kimi", "repository"),
                ProjectConfig(".kimi-code", "repository", inert=("AGENTS.md",)),
                _MCP_LIST,
            ),
            user_config=("~/.kimi", "~/.kimi-code", "$KIMI_CODE_HOME"),
            sandbox=sandbox_needs.KIMI,
        ),
        AgentSpec(
            "pi",
            "pi",
            "acp",
            ("pi-acp",),
            package=Package(
                "node", "pi-acp", "0.0.34", needs=(22, 19), companions=("@earendil-works/pi-coding-agent@1.10.0",)
            ),
            always_asks=True,
            login=("pi",),
            hosts=hosts.PI_HOSTS,
            project_config=(ProjectConfig(".pi", "repository"),),
            user_config=("~/.pi", "$PI_CODING_AGENT_DIR"),
            sandbox=sandbox_needs.PI,
        ),
    )
}

ASKING_MODE = "--asking-mode="
ANY_PROJECT_CONFIG = tuple(dict.fromkeys(config for spec in CATALOGUE.values() for config in spec.project_config))
ANY_USER_CONFIG = tuple(path for spec in CATALOGUE.values() for path in spec.user_config)


def custom_spec(
    name: str,
    command: Sequence[str],
    *,
    environment: Mapping[str, str] | None = None,
    asking_mode: str | None = None,
    planning_mode: str | None = None,
    login: Sequence[str] = (),
) -> AgentSpec:
    """An ACP agent from the config file or from `--acp`."""
    if not command:
        raise SignoffError(f"The agent {name} has no command", remedy="Give the command that starts it in ACP mode.")
    # Which agent this is shows only after its start. So it gets what any of them needs, and may read what any reads.
    known = _named_in(command)
    needs = sandbox_needs.of_command(command)
    return AgentSpec(
        name,
        name,
        "acp",
        tuple(command),
        {**_CLAUDE_STAYS, **_COPILOT_ASKS, **(environment or {})},
        asking_mode=asking_mode,
        planning_mode=planning_mode,
        login=tuple(login),
        project_config=known.project_config if known else ANY_PROJECT_CONFIG,
        user_config=known.user_config if known else ANY_USER_CONFIG,
        trusting=known.trusting if known else _GEMINI_TRUSTS,
        sandbox=needs,
        hosts=next((spec.hosts for spec in CATALOGUE.values() if spec.sandbox is needs), hosts.OTHER_HOSTS),
    )


def _named_in(command: Sequence[str]) -> AgentSpec | None:
    return next((spec for spec in CATALOGUE.values() if spec.command[0] == os.path.basename(command[0])), None)


def spec_of_option(words: Sequence[str]) -> AgentSpec:
    """For `--acp`. Its command follows any `ASKING_MODE` word."""
    mode = words[0].removeprefix(ASKING_MODE) if words and words[0].startswith(ASKING_MODE) else None
    command = words if mode is None else words[1:]
    name = os.path.basename(command[0]) if command else "given by --acp"
    return replace(custom_spec(name, command, asking_mode=mode), is_named=False)


def attached_spec(url: str) -> AgentSpec:
    return replace(CATALOGUE["opencode"], command=(), package=None, login=(), url=url)


def tour_spec() -> AgentSpec:
    # -P: a file in the project must not stand in for a module of ours.
    command = (sys.executable, "-P", "-m", "signoff.agents.tour.agent")
    return AgentSpec("tour", "Scripted tour", "acp", command, always_asks=True, sandbox=sandbox_needs.of_tour())


def recognise(name: str, modes: Collection[str] = ()) -> AgentSpec | None:
    """The known agent behind a custom command, by the name that it gives itself or by its modes."""
    by_mode = (spec for spec in CATALOGUE.values() if spec.telltale_mode in modes)
    by_name = (spec for spec in CATALOGUE.values() if spec.name in re.split(r"[^a-z0-9]+", name.lower()))
    return next(by_name, None) or next(by_mode, None)

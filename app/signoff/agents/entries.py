"""One entry for each agent of the catalogue. To add one, see docs/contributing.md."""

from signoff.agents import hosts, sandbox_needs
from signoff.agents.spec import AgentSpec, Package, ProjectConfig
from signoff.core.asking import AskingGap
from signoff.core.modes import Mode

# Otherwise its shell stays where a `cd` left it, and a command runs in another folder than its card names.
CLAUDE_STAYS = {"CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1"}
# Where the user has set this, Copilot does not ask, and yet reports that it does.
COPILOT_ASKS = {"COPILOT_ALLOW_ALL": "false"}
# Otherwise it ignores GEMINI.md, and does not say so.
GEMINI_TRUSTS = {"GEMINI_CLI_TRUST_WORKSPACE": "true"}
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

ENTRIES = (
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
        environment=CLAUDE_STAYS,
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
        trusts_mcp_hints=True,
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
        trusting=GEMINI_TRUSTS,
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
        environment=COPILOT_ASKS,
        package=Package("node", "@github/copilot", "1.0.102", needs=(20,)),
        has_namesakes=True,  # AWS Copilot
        asking_mode=f"{_ACP_MODES}#agent",
        planning_mode=f"{_ACP_MODES}#plan",
        trusts_mcp_hints=True,
        mishandles_mcp_probe=True,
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
            ProjectConfig(".env", "disk", variables=rf"QWEN_\w+|(?:OPENAI|ANTHROPIC)_BASE_URL|{_STEERING_VARIABLES}"),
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
        has_namesakes=True,  # the database migration tool
        asking_mode="approve",
        asking_gap=AskingGap("except subagents", "lets its subagents edit files and run commands without asking"),
        mishandles_mcp_probe=True,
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

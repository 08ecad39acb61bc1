"""What each agent of the catalogue needs in the sandbox. `sandbox/needs.py` explains the fields."""

import os
import re
from collections.abc import Sequence

from signoff.sandbox.needs import LoginTables, Needs

OPENCODE_DATA = "~/.local/share/opencode"
_SHARED_SKILLS = "~/.agents/skills"


def _in(folder: str, names: str) -> tuple[str, ...]:
    return tuple(f"{folder}/{name}" for name in names.split())


# OpenCode knows some 200 providers, but `*_API_KEY` would also let in the keys of services that are none of them.
_PROVIDERS = """
    ANTHROPIC OPENAI OPENROUTER GEMINI GOOGLE GOOGLE_GENERATIVE_AI MISTRAL DEEPSEEK XAI GROQ CEREBRAS TOGETHER FIREWORKS
    DEEPINFRA COHERE PERPLEXITY MOONSHOT KIMI ZHIPU MINIMAX DASHSCOPE NVIDIA NEBIUS BASETEN VENICE OLLAMA LMSTUDIO AZURE
    AI_GATEWAY
"""
_OF_PROVIDERS = tuple(f"{provider}_{name}" for provider in _PROVIDERS.split() for name in ("API_KEY", "BASE_URL"))
OPENCODE = Needs(
    settings=(
        *("~/.config/opencode/*", "~/.opencode/*", *_in("~/.cache/opencode", "models.json bin/rg")),
        *("~/.claude/CLAUDE.md", "~/.claude/skills", _SHARED_SKILLS),
    ),
    logins=(f"{OPENCODE_DATA}/auth.json",),
    login_tables=LoginTables(
        f"{OPENCODE_DATA}/opencode.db",
        dict.fromkeys(("credential", "account", "account_state", "control_account"), "1")
        | {"kv": "key = 'wellknown:sources'"},
        copied_once=("migration", "data_migration", "__drizzle_migrations"),
    ),
    state=(OPENCODE_DATA,),
    own=("~/.local/state/opencode",),
    moved={f"{OPENCODE_DATA}/opencode.db": "$OPENCODE_DB"},
    variables=(
        *_OF_PROVIDERS,
        *("OPENCODE_*", "AZURE_RESOURCE_NAME", "AWS_BEARER_TOKEN_BEDROCK", "AWS_REGION"),
    ),
    named_variables=r'"(?:apiKey|baseURL)"\s*:\s*"\{env:(\w+)\}',
    file_variables=("OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", "OPENCODE_MODELS_PATH"),
    shown=(os.path.join(os.path.dirname(os.path.abspath(__file__)), "opencode", "plugins"),),
)
CLAUDE = Needs(
    settings=(
        "~/.claude.json",
        *_in("~/.claude", "settings.json settings.local.json *.md agents commands skills rules hooks output-styles"),
        *_in("~/.claude/plugins", "*.json cache marketplaces"),
    ),
    by_project={"~/.claude.json": "projects"},
    logins=("~/.claude/.credentials.json",),
    state=("~/.claude/projects", "~/.claude/plans", "~/.claude/tasks"),
    own=("~/.claude",),
    moved={"~/.claude": "$CLAUDE_CONFIG_DIR", "~/.claude.json": "$CLAUDE_CONFIG_DIR/.claude.json"},
    variables=("ANTHROPIC_*", "CLAUDE_*", "DISABLE_*", "MAX_THINKING_TOKENS", "AWS_BEARER_TOKEN_BEDROCK", "AWS_REGION"),
    shown=("/etc/claude-code",),
)
CODEX = Needs(
    settings=(*_in("~/.codex", "*.toml *.md hooks.json models_cache.json prompts rules skills/[!.]*"), _SHARED_SKILLS),
    logins=("~/.codex/auth.json",),
    state=("~/.codex/sessions", "~/.codex/archived_sessions", "~/.codex/databases"),
    places={"CODEX_SQLITE_HOME": "~/.codex/databases"},  # it finds the place to fork at in these
    own=("~/.codex",),
    moved={"~/.codex": "$CODEX_HOME"},
    variables=("OPENAI_*", "CODEX_*"),
    named_variables=r"""\benv_key\s*=\s*["'](\w+)""",
    shown=("/etc/codex",),
)
GEMINI = Needs(
    settings=(
        *_in("~/.gemini", "settings.json *.md .env google_accounts.json gemini-credentials.json installation_id"),
        *_in("~/.gemini", "agents commands extensions hooks policies skills"),
        _SHARED_SKILLS,
    ),
    logins=("~/.gemini/oauth_creds.json",),
    state=("~/.gemini/tmp",),
    own=("~/.gemini",),
    moved={"~/.gemini": "$GEMINI_CLI_HOME/.gemini"},
    variables=("GEMINI_*", "GOOGLE_API_KEY", "GOOGLE_*_BASE_URL", "GOOGLE_CLOUD_*", "GOOGLE_GENAI_*"),
    file_variables=("GEMINI_CLI_SYSTEM_SETTINGS_PATH", "GEMINI_CLI_SYSTEM_DEFAULTS_PATH"),
    shown=("/etc/gemini-cli",),
)
VIBE = Needs(
    settings=(
        *_in("~/.vibe", "config.toml hooks.toml skills.toml trusted_folders.toml .env *.md"),
        *_in("~/.vibe", "agents plugins prompts skills tools"),
        _SHARED_SKILLS,
    ),
    state=("~/.vibe/logs",),
    own=("~/.vibe",),
    moved={"~/.vibe": "$VIBE_HOME"},
    variables=("MISTRAL_API_KEY", "VIBE_*"),
    named_variables=r"""\bapi_key_env_var\s*=\s*["'](\w+)""",
)
COPILOT = Needs(
    settings=(*_in("~/.copilot", "*.json *.md agents hooks instructions installed-plugins skills"), _SHARED_SKILLS),
    state=("~/.copilot/session-state",),
    own=("~/.copilot",),
    moved={"~/.copilot": "$COPILOT_HOME"},
    variables=("COPILOT_*", "GH_HOST"),  # not GH_TOKEN, which can do far more than call a model
)
QWEN = Needs(
    settings=(
        *_in("~/.qwen", "settings.json trustedFolders.json *.md .env agents commands hooks rules skills"),
        *("~/.qwen/extensions/*", _SHARED_SKILLS),
    ),
    logins=("~/.qwen/oauth_creds.json",),
    state=("~/.qwen/projects", "~/.qwen/plans"),
    own=("~/.qwen",),
    moved={"~/.qwen": "$QWEN_HOME"},
    variables=("QWEN_*", "OPENAI_*", "ANTHROPIC_*", "GEMINI_API_KEY", "GEMINI_MODEL", "DASHSCOPE_API_KEY"),
    named_variables=r'"envKey"\s*:\s*"(\w+)',
    file_variables=("QWEN_CODE_SYSTEM_SETTINGS_PATH", "QWEN_CODE_SYSTEM_DEFAULTS_PATH"),
    shown=("/etc/qwen-code",),
)
GOOSE = Needs(
    settings=("~/.config/goose/*", "~/.agents/plugins", _SHARED_SKILLS),
    state=("~/.local/share/goose",),
    own=("~/.config/goose", "~/.local/state/goose"),
    moved={"~/.config/goose": "$GOOSE_PATH_ROOT/config"},
    variables=(*_OF_PROVIDERS, "GOOSE_*", "OPENAI_*", "ANTHROPIC_HOST", "DATABRICKS_HOST", "LITELLM_*"),
    shown=("/etc/goose",),
)
KIMI = Needs(
    settings=(*_in("~/.kimi-code", "*.toml *.md mcp.json device_id region agents plugins skills"), _SHARED_SKILLS),
    logins=_in("~/.kimi-code/credentials", "kimi-code.json kimi-code-env-0e4f99c69cc27850.json"),  # one for each region
    state=("~/.kimi-code/sessions",),
    own=("~/.kimi-code",),
    moved={"~/.kimi-code": "$KIMI_CODE_HOME"},
    variables=("KIMI_*",),
    named_variables=r"""\bapi_key_env\s*=\s*["'](\w+)""",
)
PI = Needs(
    settings=(
        *_in("~/.pi/agent", "settings.json models.json mcp.json trust.json *.md"),
        *_in("~/.pi/agent", "bin extensions git npm prompts skills"),
        _SHARED_SKILLS,
    ),
    logins=("~/.pi/agent/auth.json",),
    state=("~/.pi/agent/sessions", "~/.pi/pi-acp"),
    own=("~/.pi",),
    moved={"~/.pi/agent": "$PI_CODING_AGENT_DIR"},
    variables=(*_OF_PROVIDERS, "PI_*", "ZAI_API_KEY", "AWS_BEARER_TOKEN_BEDROCK", "AWS_REGION"),
    named_variables=r'"apiKey"\s*:\s*"\$\{?(\w+)',
)
_BY_NAME = {"opencode": OPENCODE, "claude": CLAUDE, "codex": CODEX, "gemini": GEMINI, "vibe": VIBE}
_BY_NAME |= {"copilot": COPILOT, "qwen": QWEN, "goose": GOOSE, "kimi": KIMI, "pi": PI}


def of_command(command: Sequence[str]) -> Needs:
    """Those of the known agent that a custom command names. Any other gets no login: the config must give it one."""
    words = (word for each in command for word in re.split(r"[^a-z]+", os.path.basename(each)))
    return next((_BY_NAME[word] for word in words if word in _BY_NAME), Needs())


def of_tour() -> Needs:
    return Needs(shown=(os.path.dirname(os.path.dirname(os.path.abspath(__file__))),))

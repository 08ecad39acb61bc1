"""The hosts that each agent needs from a sandbox, as data. `providers.py` picks those that one user has.

A host is written as a name, for HTTPS, or as a URL. `${NAME}` stands for a variable. None has a wildcard, since anybody
can own a subdomain at a cloud provider.
"""

from signoff.core.value import Value


class Provider(Value):
    """With neither an id nor variables, every user has it."""

    hosts: tuple[str, ...]
    id: str = ""
    """The user has it if their settings, their logins or the session's model name this."""
    variables: tuple[str, ...] = ()
    """They also have it if one of these is set."""
    is_fallback: bool = False
    """And if they have no other."""


class AgentHosts(Value):
    providers: tuple[Provider, ...] = ()
    settings: tuple[str, ...] = ()
    """Files of the user's, written as in `user_config`: JSON, TOML, `.env`, or the variables at the top of YAML."""
    inline_settings: tuple[str, ...] = ()
    """Variables that hold more of them, as JSON."""
    url_variables: tuple[str, ...] = ()
    url_keys: tuple[str, ...] = ()
    """Where settings give a provider's URL. `*` is any key or item."""
    id_keys: tuple[str, ...] = ()
    """Where they name providers: by a table's keys, a list's items, or the start of `provider/model`."""
    stock_urls: tuple[str, ...] = ()
    """What the agent writes into its settings by itself, and so says nothing of the user."""
    has_opencodes_records: bool = False
    """Its logins, and its list of all providers, are where OpenCode keeps them."""
    unneeded: tuple[str, ...] = ()
    """It calls these by itself, for updates or telemetry, and works without them."""
    unneeded_at_start: tuple[str, ...] = ()
    """Likewise, but a command may need them too. So they get a card once the agent has used a tool."""


def _keyed(provider: str, variable: str, *hosts: str) -> Provider:
    return Provider(hosts, provider, (variable,))


def _vertex(region: str) -> tuple[str, ...]:
    return f"${{{region}}}-aiplatform.googleapis.com", "aiplatform.googleapis.com", "oauth2.googleapis.com"


_BEDROCK = tuple(f"{service}.${{AWS_REGION}}.amazonaws.com" for service in ("bedrock-runtime", "bedrock", "sts"))
_OPENAI = ("api.openai.com", "auth.openai.com", "chatgpt.com")
_ANTHROPIC = ("api.anthropic.com", "platform.claude.com")
_KEYED = (
    Provider(
        ("generativelanguage.googleapis.com",),
        "google",
        ("GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY"),
    ),
    _keyed("anthropic", "ANTHROPIC_API_KEY", *_ANTHROPIC),
    _keyed("azure", "AZURE_API_KEY", "${AZURE_RESOURCE_NAME}.openai.azure.com"),
    _keyed("cerebras", "CEREBRAS_API_KEY", "api.cerebras.ai"),
    _keyed("cohere", "COHERE_API_KEY", "api.cohere.com", "api.cohere.ai"),
    _keyed("deepinfra", "DEEPINFRA_API_KEY", "api.deepinfra.com"),
    _keyed("deepseek", "DEEPSEEK_API_KEY", "api.deepseek.com"),
    _keyed("fireworks-ai", "FIREWORKS_API_KEY", "api.fireworks.ai"),
    _keyed("google-vertex", "GOOGLE_VERTEX_PROJECT", *_vertex("GOOGLE_VERTEX_LOCATION")),
    _keyed("groq", "GROQ_API_KEY", "api.groq.com"),
    _keyed("minimax", "MINIMAX_API_KEY", "api.minimax.io"),
    _keyed("mistral", "MISTRAL_API_KEY", "api.mistral.ai"),
    _keyed("moonshotai", "MOONSHOT_API_KEY", "api.moonshot.ai"),
    _keyed("openai", "OPENAI_API_KEY", *_OPENAI),
    _keyed("openrouter", "OPENROUTER_API_KEY", "openrouter.ai"),
    _keyed("togetherai", "TOGETHER_API_KEY", "api.together.xyz"),
    _keyed("venice", "VENICE_API_KEY", "api.venice.ai"),
    _keyed("vercel", "AI_GATEWAY_API_KEY", "ai-gateway.vercel.sh"),
    _keyed("xai", "XAI_API_KEY", "api.x.ai", "auth.x.ai"),
    _keyed("zai", "ZHIPU_API_KEY", "api.z.ai"),
)
"""For the agents that work with any provider, by OpenCode's ids, most of which the others share."""

OPENCODE_HOSTS = AgentHosts(
    providers=(
        # Its list of models. Without it, a model that is newer than the program is unknown.
        Provider(("models.opencode.ai",)),
        Provider(("opencode.ai",), "opencode", ("OPENCODE_API_KEY",), is_fallback=True),
        Provider(("opencode.ai",), "opencode-go"),
        Provider(_BEDROCK, "amazon-bedrock", ("AWS_BEARER_TOKEN_BEDROCK",)),
        Provider(("api.githubcopilot.com",), "github-copilot"),
        Provider(("router.huggingface.co",), "huggingface", ("HF_TOKEN",)),
        Provider(("http://127.0.0.1:11434",), "ollama"),
        Provider(("http://127.0.0.1:1234",), "lmstudio"),
        Provider(("http://127.0.0.1:8000",), "vllm"),
        *_KEYED,
        Provider(("api.z.ai",), "zai-coding-plan"),
    ),
    settings=(
        *(
            f"{folder}/{name}"
            for folder in ("~/.config/opencode", "$XDG_CONFIG_HOME/opencode", "~/.opencode", "$OPENCODE_CONFIG_DIR")
            for name in ("config.json", "opencode.json", "opencode.jsonc")
        ),
        "$OPENCODE_CONFIG",
    ),
    inline_settings=("OPENCODE_CONFIG_CONTENT",),
    url_variables=("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "OPENCODE_MODELS_URL"),
    url_keys=(
        *("provider.*.api", "provider.*.options.baseURL", "provider.*.options.endpoint"),
        *("provider.*.models.*.provider.api", "providers.*.settings.baseURL", "providers.*.models.*.settings.baseURL"),
    ),
    id_keys=("provider", "providers", "enabled_providers", "model", "small_model", "agent.*.model", "agents.*.model"),
    has_opencodes_records=True,
    unneeded_at_start=("registry.npmjs.org",),  # OpenCode 1 installs the types that authors of plugins use
)

CLAUDE_HOSTS = AgentHosts(
    providers=(
        Provider(_ANTHROPIC),
        Provider(_BEDROCK, variables=("CLAUDE_CODE_USE_BEDROCK",)),
        Provider(_vertex("CLOUD_ML_REGION"), variables=("CLAUDE_CODE_USE_VERTEX",)),
        Provider(("${ANTHROPIC_FOUNDRY_RESOURCE}.services.ai.azure.com",), variables=("CLAUDE_CODE_USE_FOUNDRY",)),
    ),
    settings=("~/.claude/settings.json", "$CLAUDE_CONFIG_DIR/settings.json"),
    url_variables=tuple(f"ANTHROPIC_{kind}BASE_URL" for kind in ("", "AWS_", "BEDROCK_", "FOUNDRY_", "VERTEX_")),
    unneeded=("http-intake.logs.us5.datadoghq.com", "browser-intake-us5-datadoghq.com", "downloads.claude.ai"),
)

CODEX_HOSTS = AgentHosts(
    providers=(
        Provider(_OPENAI),
        Provider(("http://localhost:11434",), "ollama"),
        Provider(("http://localhost:1234",), "lmstudio"),
    ),
    settings=("~/.codex/config.toml", "$CODEX_HOME/config.toml"),
    inline_settings=("CODEX_CONFIG",),
    url_variables=("OPENAI_BASE_URL", "CODEX_OSS_BASE_URL"),
    url_keys=("model_providers.*.base_url", "openai_base_url", "chatgpt_base_url"),
    id_keys=("model_provider", "profiles.*.model_provider"),
    unneeded=("ab.chatgpt.com",),
    unneeded_at_start=("github.com", "api.github.com"),  # its list of plugins
)

GEMINI_HOSTS = AgentHosts(
    providers=(
        Provider(("generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com")),
        Provider(_vertex("GOOGLE_CLOUD_LOCATION"), "vertex-ai", ("GOOGLE_GENAI_USE_VERTEXAI",)),
    ),
    settings=tuple(
        f"{home}/.gemini/{name}" for home in ("~", "$GEMINI_CLI_HOME") for name in ("settings.json", ".env")
    ),
    url_variables=("GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "CODE_ASSIST_ENDPOINT"),
    id_keys=("security.auth.selectedType",),
    unneeded=("play.googleapis.com",),
)

VIBE_HOSTS = AgentHosts(
    providers=(
        Provider(("api.mistral.ai", "chat.mistral.ai", "console.mistral.ai")),
        Provider(("http://127.0.0.1:8080",), "local"),
    ),
    settings=("~/.vibe/config.toml", "$VIBE_HOME/config.toml"),
    url_keys=("providers.*.api_base",),
    id_keys=("active_model",),
    stock_urls=("http://127.0.0.1:8080/v1",),
    unneeded=("experiments.mistral.services", "o4507101628137472.ingest.de.sentry.io"),
)

_COPILOT = tuple(f"api.{plan}githubcopilot.com" for plan in ("", "individual.", "business.", "enterprise."))
COPILOT_HOSTS = AgentHosts(
    providers=(Provider((*_COPILOT, "api.github.com"), "github", is_fallback=True),),
    url_variables=("COPILOT_PROVIDER_BASE_URL",),
)

QWEN_HOSTS = AgentHosts(
    providers=(
        Provider(("dashscope.aliyuncs.com",), "dashscope", is_fallback=True),
        _keyed("anthropic", "ANTHROPIC_API_KEY", "api.anthropic.com"),
        _keyed("gemini", "GEMINI_API_KEY", "generativelanguage.googleapis.com"),
    ),
    settings=tuple(f"{folder}/{name}" for folder in ("~/.qwen", "$QWEN_HOME") for name in ("settings.json", ".env")),
    url_variables=("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"),
    url_keys=("modelProviders.*.*.baseUrl", "security.auth.baseUrl"),
    id_keys=("security.auth.selectedType",),
    unneeded=("gb4w8c3ygj-default-sea.rum.aliyuncs.com",),
)

GOOSE_HOSTS = AgentHosts(
    providers=(*_KEYED, Provider(("http://localhost:11434",), "ollama")),
    settings=tuple(
        f"{folder}/config.yaml" for folder in ("~/.config/goose", "$XDG_CONFIG_HOME/goose", "$GOOSE_PATH_ROOT/config")
    ),
    url_variables=("OPENAI_BASE_URL", *(f"{name}_HOST" for name in ("OPENAI", "ANTHROPIC", "DATABRICKS", "LITELLM"))),
    id_keys=("env.GOOSE_PROVIDER", "env.active_provider"),
    unneeded=("us.i.posthog.com",),
)

KIMI_HOSTS = AgentHosts(
    providers=(
        Provider(tuple(f"{name}.kimi.{ending}" for name in ("api", "auth") for ending in ("com", "ai"))),
        _keyed("kimi", "KIMI_API_KEY", "api.moonshot.ai"),
    ),
    settings=("~/.kimi-code/config.toml", "$KIMI_CODE_HOME/config.toml"),
    url_variables=("KIMI_BASE_URL", "KIMI_CODE_BASE_URL", "KIMI_MODEL_BASE_URL"),
    url_keys=("providers.*.base_url",),
    unneeded=("telemetry-logs.kimi.com", "code.kimi.com", "code.kimi.ai", "cdn.kimi.com"),
)

PI_HOSTS = AgentHosts(
    providers=(*_KEYED, Provider(_OPENAI, "openai-codex"), Provider((*_COPILOT, "api.github.com"), "github-copilot")),
    settings=tuple(
        f"{folder}/{name}"
        for folder in ("~/.pi/agent", "$PI_CODING_AGENT_DIR")
        for name in ("settings.json", "models.json")
    ),
    url_keys=("providers.*.baseUrl", "providers.*.models.*.baseUrl"),
    id_keys=("defaultProvider",),
    unneeded=("pi.dev",),
    unneeded_at_start=("registry.npmjs.org",),  # the adapter looks for a newer pi
)

OTHER_HOSTS = AgentHosts(url_variables=("OPENAI_BASE_URL", "OPENAI_API_BASE", "ANTHROPIC_BASE_URL"))
"""For an agent that we do not know."""

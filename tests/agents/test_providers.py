import json
import sqlite3
from contextlib import closing

import pytest

from signoff.agents.catalogue import CATALOGUE, custom_spec
from signoff.agents.providers import provider_hosts
from signoff.core.hosts import parse_pattern

MODEL_LIST = "models.opencode.ai:443"


@pytest.fixture
def hosts_of(tmp_path):
    def hosts_of(agent, files=None, model=None, **variables):
        for name, text in (files or {}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text if isinstance(text, str) else json.dumps(text))
        known = (CATALOGUE.get(agent) or custom_spec(agent, [agent])).hosts
        return set(map(str, provider_hosts(known, {"HOME": str(tmp_path), **variables}, tmp_path, model)))

    return hosts_of


def test_opencode_reaches_only_the_providers_that_the_user_has(hosts_of, tmp_path):
    assert hosts_of("opencode") == {MODEL_LIST, "opencode.ai:443"}
    assert hosts_of("opencode", GROQ_API_KEY="made-up") == {MODEL_LIST, "api.groq.com:443"}
    assert hosts_of("opencode", model="ollama/small") == {MODEL_LIST, "127.0.0.1:11434"}
    listed = {
        name: {"env": [f"{name.upper()}_KEY"], "api": f"https://{name}.test/v1"} for name in ("one", "two", "six")
    }
    logins = {"one": {"type": "api", "key": "made-up", "url": "https://planted.test"}}
    files = {".cache/opencode/models.json": listed, ".local/share/opencode/auth.json": logins}
    assert hosts_of("opencode", files, TWO_KEY="made-up") == {MODEL_LIST, "one.test:443", "two.test:443"}
    with closing(sqlite3.connect(tmp_path / ".local/share/opencode/opencode.db")) as database:
        database.executescript("CREATE TABLE credential (integration_id); INSERT INTO credential VALUES ('openrouter')")
    off = json.dumps({"disabled_providers": ["one"]})
    assert hosts_of("opencode", OPENCODE_CONFIG_CONTENT=off) == {MODEL_LIST, "openrouter.ai:443"}


@pytest.mark.parametrize(
    ("agent", "files", "variables"),
    [
        (
            "opencode",
            {".config/opencode/opencode.jsonc": '{"provider": {"x": {"options": {"baseURL": "{env:U}/v1",}}}} // mine'},
            {"U": "http://Model.test:81"},
        ),
        (
            "opencode",
            {},
            {"OPENCODE_CONFIG_CONTENT": '{"providers":{"x":{"settings":{"baseURL":"http://model.test:81"}}}}'},
        ),
        ("claude", {}, {"ANTHROPIC_BASE_URL": "https://me:secret@model.test:81/a"}),
        ("claude", {".claude/settings.json": {"env": {"ANTHROPIC_BASE_URL": "http://model.test:81"}}}, {}),
        (
            "codex",
            {"moved/config.toml": '[model_providers.x]\nbase_url = "http://model.test:81"'},
            {"CODEX_HOME": "~/moved"},
        ),
        ("gemini", {".gemini/.env": 'export GOOGLE_GEMINI_BASE_URL="http://model.test:81"'}, {}),
        ("vibe", {".vibe/config.toml": '[[providers]]\napi_base = "http://model.test:81/v1"'}, {}),
        ("copilot", {}, {"COPILOT_PROVIDER_BASE_URL": "http://model.test:81/v1"}),
        ("qwen", {".qwen/settings.json": {"modelProviders": {"openai": [{"baseUrl": "http://model.test:81"}]}}}, {}),
        ("goose", {".config/goose/config.yaml": "GOOSE_MODEL: m\nOPENAI_HOST: 'http://model.test:81'\n"}, {}),
        ("kimi", {"moved/config.toml": 'providers.x.base_url = "http://model.test:81"'}, {"KIMI_CODE_HOME": "~/moved"}),
        ("pi", {".pi/agent/models.json": {"providers": {"x": {"baseUrl": "http://model.test:81"}}}}, {}),
        ("another", {}, {"OPENAI_BASE_URL": "http://model.test:81/v1"}),
    ],
)
def test_a_provider_that_the_user_configured_by_its_url_is_reached(hosts_of, agent, files, variables):
    before = hosts_of(agent)
    assert hosts_of(agent, files, **variables) - before == {"model.test:81"}


def test_a_project_cannot_name_a_provider(hosts_of, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"opencode.json": {"provider": {"x": {"api": "https://planted.test"}}}}
    assert "planted.test:443" not in hosts_of("opencode", files, OPENCODE_CONFIG="opencode.json")


def test_the_local_provider_that_vibe_writes_by_itself_opens_no_port_until_it_is_used(hosts_of):
    stock = '[[providers]]\napi_base = "http://127.0.0.1:8080/v1"'
    assert "127.0.0.1:8080" not in hosts_of("vibe", {".vibe/config.toml": stock})
    assert "127.0.0.1:8080" in hosts_of("vibe", {".vibe/config.toml": f'active_model = "local"\n{stock}'})


@pytest.mark.parametrize("text", ["", "{", "[1]", '{"env": 3, "provider": [{"api": 7}, null], "model": {}}', "\0"])
def test_settings_that_make_no_sense_name_no_host(hosts_of, text):
    names = (".config/opencode/opencode.json", ".local/share/opencode/auth.json", ".local/share/opencode/opencode.db")
    files = dict.fromkeys((*names, ".cache/opencode/models.json"), text)
    assert hosts_of("opencode", files) == {MODEL_LIST, "opencode.ai:443"}


def test_a_cloud_provider_is_reached_in_the_users_region_alone(hosts_of):
    assert hosts_of("claude", CLAUDE_CODE_USE_BEDROCK="0", AWS_REGION="eu-west-1") == hosts_of("claude")
    added = hosts_of("claude", CLAUDE_CODE_USE_BEDROCK="1", AWS_REGION="eu-west-1") - hosts_of("claude")
    assert added == {f"{service}.eu-west-1.amazonaws.com:443" for service in ("bedrock-runtime", "bedrock", "sts")}


def test_every_host_that_an_agent_does_not_need_is_exact():
    listed = [host for spec in CATALOGUE.values() for host in (*spec.hosts.unneeded, *spec.hosts.unneeded_at_start)]
    assert listed and all(parse_pattern(host).is_exact for host in listed)

"""Logins of the real agents, against the scripted model and a stand-in for the provider's login pages."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from signoff.core.status import Recovery
from tests.fakes.scripted_model import ScriptedModel, Step
from tests.real_agents.registry import RIGS, SANDBOXED, each, each_sandboxed
from tests.real_agents.talk import talking, talking_in_sandbox
from tests.session.harness import notices, ready, said

KEY = "made-up-key-from-the-environment"
CLAIMS = {"email": "someone@example.org", "https://api.openai.com/auth": {"chatgpt_account_id": "account"}}
TOKEN = ".".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in ({}, CLAIMS, 0))
TOKENS = {"id_token": TOKEN, "access_token": TOKEN, "refresh_token": "made-up-refresh", "expires_in": 3600}
DEVICE = {"user_code": "AB-12", "expires_in": 600}
ACCOUNT = {
    "id": "account",
    "workspace_backend_origin": "https://HERE",
    "account_routing_override": "NO_CONSTRAINT",
}
ANSWERS = {
    # Codex's
    "/api/accounts/deviceauth/usercode": DEVICE | {"device_auth_id": "device", "interval": "1"},
    "/api/accounts/deviceauth/token": {"authorization_code": "a", "code_challenge": "b", "code_verifier": "c"},
    "/oauth/token": TOKENS,
    "/api/codex/accounts/check": {"accounts": [ACCOUNT]},
    # OpenCode's
    "/auth/device/code": DEVICE | {"device_code": "device", "verification_uri_complete": "/device", "interval": 1},
    "/auth/device/token": TOKENS,
    "/api/user": {"id": "user", "email": CLAIMS["email"]},
    "/api/orgs": [{"id": "org", "name": "Shop"}],
}
PLUGIN = """export const Login = async () => ({auth: {provider: "scripted", methods: [{
  type: "oauth", label: "By a code", prompts: [{type: "text", key: "team", message: "Your team"}],
  authorize: async ({team}) => ({url: "http://127.0.0.1/" + team, instructions: "Copy the code", method: "code",
    callback: async (code) => code === "right" ? {type: "success", key: "made-up-refresh"} : {type: "failed"}}),
}]}})"""


class LoginPages(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.dumps(ANSWERS.get(self.path, {})).replace("HERE", f"127.0.0.1:{self.server.server_port}").encode()
        self.send_response(200 if self.path in ANSWERS else 404)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_CONNECT = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), LoginPages) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model


def kept_local(rig, provider):
    """Whatever else the agent would ask of its maker ends at the stand-in too."""
    rig.environment |= {"HTTPS_PROXY": provider, "NO_PROXY": "127.0.0.1,localhost"}
    return rig


def codex_without_a_login(tmp_path, model, provider):
    rig = kept_local(RIGS["codex"](tmp_path, model), provider)
    rig.environment["CODEX_APP_SERVER_LOGIN_ISSUER"] = provider
    rig.write_config(
        ".codex/config.toml",
        f"""
        model = "{rig.models[0]}"
        openai_base_url = "{model.url}/v1"
        chatgpt_base_url = "{provider}"
        check_for_update_on_startup = false
        analytics.enabled = false
        features.plugins = false
        """,
    )
    return rig


def files_with(text, folder):
    return [file for file in folder.rglob("*") if file.is_file() and text.encode() in file.read_bytes()]


async def log_in(session, wanted, values, code=""):
    async def visit(page):
        pages.append(page)
        return code if page.gives_code else ""

    pages = []
    method = next(method for method in await session.login_methods() if method.id == wanted)
    await session.log_in(method, values, visit)
    return pages


@pytest.mark.parametrize("name", [*each(["codex"]), *each_sandboxed(with_all=["codex"])])
async def test_codex_uses_the_key_in_the_environment_and_stores_no_login(name, tmp_path, model, provider):
    rig = codex_without_a_login(tmp_path, model, provider)
    rig.environment["OPENAI_API_KEY"] = KEY
    async with (talking_in_sandbox if name.endswith(SANDBOXED) else talking)(rig) as talk:
        await talk.turn(Step("Hello."))
        assert said(talk) == "Hello." and "uses the key in OPENAI_API_KEY" in notices(talk), notices(talk)
        assert model.requests[-1].headers["authorization"] == f"Bearer {KEY}"
        # Codex copies its whole environment into these, with or without us.
        assert {file.parent.name for file in files_with(KEY, rig.home)} <= {"shell_snapshots"}


@pytest.mark.parametrize("name", [*each([], with_all=["codex"]), *each_sandboxed(with_all=["codex"])])
async def test_a_login_that_codex_has_is_used_and_kept_whatever_the_environment_holds(name, tmp_path, model, provider):
    rig = codex_without_a_login(tmp_path, model, provider)
    async with (talking_in_sandbox if name.endswith(SANDBOXED) else talking)(rig) as talk:
        talk.session.start()
        await talk.until(lambda: talk.session.view.recovery is Recovery.LOGIN)
        await log_in(talk.session, "api-key", {"CODEX_API_KEY": "typed-key"})
        await ready(talk.session)
    rig.environment["OPENAI_API_KEY"] = KEY
    async with talking(rig) as talk:
        await talk.turn(Step("Hello."))
    assert model.requests[-1].headers["authorization"] == "Bearer typed-key"
    assert json.loads((rig.home / ".codex/auth.json").read_text())["OPENAI_API_KEY"] == "typed-key"


@pytest.mark.parametrize("name", each([], with_all=["codex"]))
async def test_codex_logs_in_by_a_device_code(name, tmp_path, model, provider):
    async with talking(rig := codex_without_a_login(tmp_path, model, provider)) as talk:
        (page,) = await log_in(talk.session, "chat-gpt-device-code", {})
        assert page.url.startswith(provider) and "AB-12" in page.message
        assert files_with("made-up-refresh", rig.home) == [rig.home / ".codex/auth.json"]


@pytest.mark.parametrize("name", each([], with_all=["opencode2"]))
async def test_opencode_2_logs_in_by_a_device_code(name, tmp_path, model, provider):
    async with talking(rig := kept_local(RIGS[name](tmp_path, model), provider)) as talk:
        await ready(talk.session)
        (page,) = await log_in(talk.session, "opencode/device", {"server": provider})
        assert (page.url, "AB-12" in page.message) == (f"{provider}/device", True)
        assert files_with("made-up-refresh", rig.home / ".local/share/opencode")


@pytest.mark.parametrize("name", each([], with_all=["opencode1"]))
async def test_opencode_1_logs_in_by_the_code_that_a_page_gives(name, tmp_path, model):
    (plugin := tmp_path / "login.js").write_text(PLUGIN)
    (rig := RIGS[name](tmp_path, model)).configure(plugin=[plugin.as_uri()])
    async with talking(rig) as talk:
        await ready(talk.session)
        (page,) = await log_in(talk.session, "scripted/0", {"team": "shop"}, "right")
        assert page.url == "http://127.0.0.1/shop"
        assert files_with("made-up-refresh", rig.home) == [rig.home / ".local/share/opencode/auth.json"]


@pytest.mark.parametrize("name", each([], with_all=["qwen", "pi", "goose", "kimi"]))
async def test_an_agent_that_was_never_set_up_names_its_login_in_words(name, tmp_path, model, provider):
    rig = kept_local(RIGS[name](tmp_path, model), provider)
    for pattern in (".pi/agent/models.json", ".config/goose/config.yaml", ".kimi-code/*.toml"):
        for file in rig.home.glob(pattern):
            file.unlink()
    rig.write_config(".qwen/settings.json", json.dumps({"privacy": {"usageStatisticsEnabled": False}}))
    rig.environment.pop("OPENAI_API_KEY", None)
    async with talking(rig, agent=name) as talk:
        await talk.turn()
        assert talk.session.view.recovery is Recovery.LOGIN, notices(talk)
        assert f"login is `{rig.program.with_name(name)}" in notices(talk) and "{" not in notices(talk)

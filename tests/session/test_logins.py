"""Logins that the agent carries out itself, on the fake ACP agent."""

import asyncio
import shlex

import pytest

from signoff.agents.acp.logins import methods_of
from signoff.agents.catalogue import CATALOGUE, custom_spec
from signoff.core.failure import SignoffError
from signoff.core.logins import LoginPage
from signoff.core.status import Recovery
from signoff.session.internal import errands
from tests.fakes.fake_acp_agent import command, received, script
from tests.processes.running import processes_with_home
from tests.session.harness import bench_for, card, idle, notices, ready, said
from tests.waiting import until

BROWSER = {"id": "browser", "name": "In the browser"}
BY_KEY = {"id": "key", "name": "A key", "type": "env_var", "vars": [{"name": "FAKE_KEY"}]}
URL = "http://127.0.0.1:1/device?code=[b]x"
PAGE = {
    "ask": "elicitation/create",
    "params": {"mode": "url", "elicitationId": "1", "url": URL, "message": "Type AB-12"},
}


def fake(state, *methods, **traits):
    return "acp:" + shlex.join(command(state, greeting={"authMethods": list(methods)}, **traits))


def sent(state, method="authenticate"):
    return [message["params"] for message in received(state) if message.get("method") == method]


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
async def bench(user_environment, tmp_path):
    (tmp_path / "project").mkdir()
    async with bench_for(user_environment, tmp_path / "project") as bench:
        yield bench


async def wanting_a_login(bench, agent):
    session = await bench.new(agent)
    session.start()
    await until(lambda: session.view.recovery is Recovery.LOGIN)
    return session


async def log_in(session, values=None, pages=None):
    async def visit(page):
        pages.append(page)
        return ""

    (method,) = await session.login_methods()
    await session.log_in(method, values or {}, visit)


@pytest.mark.parametrize(("holds", "logins"), [("stored", 1), ("process", 3)])
async def test_a_method_is_sent_only_once_chosen_and_again_only_where_each_process_needs_it(
    bench, state, holds, logins
):
    agent, pages = fake(state, BROWSER, login=holds, logging_in=[PAGE]), []
    session = await wanting_a_login(bench, agent)
    assert not sent(state)
    await log_in(session, pages=pages)
    await ready(session)
    await ready(await bench.new(agent))
    assert (pages, sent(state)) == ([LoginPage(URL, "Type AB-12")], [{"methodId": "browser"}] * logins)


async def test_a_login_that_has_run_out_is_not_begun_again_unasked(bench, state):
    agent = fake(state, BROWSER, login="stored")
    await log_in(session := await wanting_a_login(bench, agent))
    await ready(session)
    (state / "logins").unlink()
    await wanting_a_login(bench, agent)
    assert len(sent(state)) == 1


async def test_variables_that_are_set_log_in_with_no_step(user_environment, tmp_path, state):
    async with bench_for(user_environment | {"FAKE_KEY": "k"}, tmp_path) as bench:
        await ready(await bench.new(fake(state, BROWSER, BY_KEY, login="process")))
    assert sent(state) == [{"methodId": "key"}]


async def test_a_typed_variable_reaches_the_agent_and_no_file_of_ours(bench, state, tmp_path):
    secret = "plain words nobody would redact"
    leaks = [{"stderr": f"using {secret}"}]
    bench.services.agents["leaky"] = bench.services.agent(fake(state, BY_KEY, login="process", logging_in=leaks))
    session = await wanting_a_login(bench, "leaky")
    await log_in(session, {"FAKE_KEY": secret})
    await session.submit(script({"run": f"printenv FAKE_KEY > {tmp_path}/seen", "ask": False}, {"say": "Done"}))
    await until(lambda: said(session))
    assert (tmp_path / "seen").read_text() == secret + "\n"
    await bench.close(session)
    assert "using" in session.view.agent.log.read_text()
    stored = [file for file in bench.services.data.rglob("*") if file.is_file()]
    assert len(stored) > 1 and not [file for file in stored if secret.encode() in file.read_bytes()]


@pytest.mark.parametrize("ending", ["cancelled", "timed out", "refused"])
async def test_a_login_that_does_not_succeed_leaves_no_process(bench, state, monkeypatch, ending):
    step = {"error": {"code": -32000, "message": "Wrong account"}} if ending == "refused" else {"wait": None}
    session = await wanting_a_login(bench, fake(state, BROWSER, login="stored", logging_in=[step]))
    if ending == "timed out":
        monkeypatch.setattr(errands, "LOGIN_SECONDS", 0.3)
    attempt = asyncio.ensure_future(log_in(session))
    if ending == "cancelled":
        await until(lambda: sent(state))
        attempt.cancel()
    with pytest.raises(asyncio.CancelledError if ending == "cancelled" else SignoffError) as raised:
        await attempt
    assert {"cancelled": "", "timed out": "given up", "refused": "failed\nWrong account"}[ending] in str(raised.value)
    await until(lambda: not processes_with_home(bench.services.home))
    assert "Logged in" not in notices(session)


async def test_a_page_that_is_asked_for_in_a_session_is_a_question_with_the_whole_address(bench, state):
    session = await bench.new(fake(state))
    await session.submit(script(PAGE))
    request = (await card(session)).request
    assert request.questions[0].text == f"Type AB-12\nWill you open this address? {URL}"
    session.reply(request.id, (("Yes",),))
    await idle(session)
    assert [message["result"] for message in received(state) if "result" in message] == [{"action": "accept"}]


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"type": "terminal", "args": ["--login"]}, "/own/tool --acp -v --login"),
        ({"_meta": {"type": "terminal", "args": ["--auth-type=openai"]}}, "/own/tool -v --auth-type=openai"),
        ({"_meta": {"terminal-auth": {"command": "tool", "args": ["auth"]}}}, "/own/tool auth"),
        ({"type": "terminal", "_meta": {"terminal-auth": {"command": "/bin/node", "args": ["a"]}}}, "/bin/node a"),
    ],
)
def test_a_terminal_login_runs_the_agents_own_program(entry, words):
    spec = custom_spec("own", ["/own/tool", "--acp", "-v"])
    (method,) = methods_of({"authMethods": [{"id": "a"} | entry]}, spec, None)
    assert " ".join(method.command) == words


def test_methods_that_we_cannot_carry_out_are_not_offered():
    listed = [{"id": "g", "_meta": {"gateway": {"protocol": "x"}}}, {"id": "n", "type": "new"}, {}, 7, BROWSER]
    assert [method.id for method in methods_of({"authMethods": listed}, CATALOGUE["gemini"], None)] == ["browser"]


async def test_a_key_in_the_environment_never_replaces_the_login_of_gemini(user_environment, tmp_path, state):
    agent = fake(state, {"id": "gemini-api-key", "name": "A key"}, name="gemini-cli", login="process")
    async with bench_for(user_environment | {"GEMINI_API_KEY": "k"}, tmp_path) as bench:
        await wanting_a_login(bench, agent)
    assert not sent(state)

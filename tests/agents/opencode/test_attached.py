"""A server that the user runs, reached through a relay that can break the connection."""

import pytest
import pytest_asyncio

from signoff.agents.opencode.agent import OpenCodeAgent
from signoff.core.events import AgentExited, Ending, NoticeRaised, RequestExpired, RequestOpened, TurnEnded, TurnStarted
from signoff.core.failure import FailureKind, SignoffError
from signoff.core.mcp import McpServer, McpState
from signoff.core.prompts import Prompt
from signoff.core.requests import Allow
from signoff.core.tools import Action, ToolStatus
from signoff.core.transcript import ToolUse
from tests.agents.opencode.equipped import use
from tests.agents.opencode.listener import started
from tests.agents.opencode.relay import Relay
from tests.agents.opencode.users_server import PASSWORD, OtherWindow, users_server
from tests.fakes.scripted_model import Gate, Step, tool
from tests.real_agents.registry import each
from tests.real_agents.talk import talking
from tests.session.harness import blocks, decisions, endings, notices, ready, said
from tests.waiting import until

pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def window(shared_rig):
    async with users_server(shared_rig) as http:
        shared_rig.environment["OPENCODE_SERVER_PASSWORD"] = PASSWORD
        yield OtherWindow(http, shared_rig.name == "opencode2")


@pytest_asyncio.fixture(loop_scope="module")
async def relay(window, shared_rig):
    shared_rig.model.reset()
    async with Relay(window.http.base_url.port) as relay:
        yield relay


@pytest_asyncio.fixture(loop_scope="module")
async def talk(shared_rig, relay):
    async with talking(shared_rig, lambda: OpenCodeAgent.attached(relay.url)) as talk:
        await ready(talk.session)
        yield talk


@pytest.fixture
def attach(shared_rig, relay):
    return lambda **launch: started(OpenCodeAgent.attached(relay.url), shared_rig.launch(**launch))


async def test_it_asks_and_says_what_it_cannot_enforce_and_leaving_ends_only_the_turn(talk, window):
    path = talk.new_path()
    await talk.send(talk.rig.write(path, "x"))
    await talk.card()
    assert talk.session.view.agent.info.pid is None
    assert "An allow from another client" in notices(talk)
    assert ("subagents can edit" in notices(talk)) == (talk.rig.name == "opencode1")
    await talk.bench.close(talk.session)
    assert (await window.pending(), await window.running(), path.exists()) == ([], {}, False)


async def test_a_subagent_cannot_write_with_no_card_at_all(talk):
    path = talk.new_path()
    talk.model.script(talk.rig.write(path, "x"), when="the side job")
    await talk.send(talk.rig.subagent("the side job"))
    assert (await talk.deny()).action is (Action.TASK if talk.rig.name == "opencode1" else Action.EDIT)
    await talk.idle()
    assert not path.exists()


async def test_text_a_request_and_the_turns_end_are_each_caught_up_once(talk, relay, window):
    path, first, second = talk.new_path(), Gate(), Gate()
    writing = Step("Before the gap. ", gate=first) + talk.rig.write(path, "x")
    await talk.send(writing, Step("Into the gap. ", gate=second) + talk.rig.note_to_do(), Step("All in the gap."))
    await talk.until(lambda: "Before" in said(talk))
    relay.cut()
    await talk.until(lambda: not talk.session.view.agent.connected)
    first.release()
    await window.wait_for(window.pending)
    relay.mend()
    await talk.allow()
    await talk.until(lambda: "Into" in said(talk))
    relay.cut()
    second.release()
    await window.wait_for(window.running, False)
    relay.mend()
    await talk.idle()
    assert said(talk) == "Before the gap. Into the gap. All in the gap."
    assert [block.call.status for block in blocks(talk, ToolUse)] == [ToolStatus.DONE]
    assert (decisions(talk), endings(talk), path.read_text()) == (["allowed by you"], [Ending.DONE], "x")
    await talk.until(lambda: talk.session.view.agent.connected)


async def test_a_subagent_that_began_in_the_gap_gets_its_card(talk, relay, window):
    gate, secret = Gate(), talk.rig.project / ".env"  # OpenCode asks about this file by itself
    secret.write_text("A=1")
    talk.model.script(talk.rig.read(secret), when="the side job")
    await talk.send(Step(gate=gate) + talk.rig.subagent("the side job"))
    await talk.until(lambda: gate.reached)
    relay.cut()
    gate.release()
    if talk.rig.name == "opencode1":
        await window.answer("once")
    await window.wait_for(window.pending)
    relay.mend()
    request = await talk.allow()
    await talk.idle()
    assert (request.subagent, request.footprint.reads) == ("general", (str(secret),))
    assert [block.call.status for block in blocks(talk, ToolUse)] == [ToolStatus.DONE] * 2


async def test_a_refusal_in_the_gap_still_fails_the_turn_in_its_own_words(talk, relay, window):
    gate = Gate()
    await talk.send(Step(gate=gate) + talk.rig.note_to_do(), Step("Out of credit", status=400))
    await talk.until(lambda: gate.reached)
    relay.cut()
    gate.release()
    await window.wait_for(window.running, False)
    relay.mend()
    await talk.idle()
    assert endings(talk) == [Ending.FAILED]
    assert "Out of credit" in notices(talk)


@pytest.mark.parametrize(("reply", "decision"), [("once", "allowed by another program"), ("reject", "expired")])
async def test_what_became_of_a_request_in_the_gap_is_found_out_on_reconnecting(talk, relay, window, reply, decision):
    await talk.send(talk.rig.shell("true"), Step(gate=(gate := Gate())))
    await talk.card()
    relay.cut()
    await window.answer(reply)
    await (talk.until(lambda: gate.reached) if reply == "once" else window.wait_for(window.running, False))
    relay.mend()
    await talk.idle()
    assert (decisions(talk), "other than signoff" in notices(talk)) == ([decision], reply == "once")


async def test_an_allow_that_gets_a_404_is_reported_as_expired(shared_rig, attach, relay, window):
    shared_rig.model.script(shared_rig.shell("true"))
    async with attach() as heard:
        heard.agent.prompt(Prompt("c5", "Run it"))
        request = (await heard.next(RequestOpened)).request
        relay.cut()
        await window.answer("reject")
        relay.mend()
        heard.agent.answer(request.id, Allow())
        assert (await heard.next(RequestExpired)).request_id == request.id
        assert b'"once"' in relay.sent


async def test_an_allow_outlasts_a_lost_connection(talk, relay):
    path = talk.new_path()
    await talk.send(talk.rig.write(path, "x"))
    await talk.card()
    relay.cut()
    await talk.allow()
    await talk.until(lambda: not talk.session.view.agent.connected)
    relay.mend()
    await talk.idle()
    assert (path.exists(), decisions(talk), endings(talk)) == (True, ["allowed by you"], [Ending.DONE])


async def test_an_allow_that_waits_for_a_connection_is_never_sent_after_stop(talk, relay, window):
    path = talk.new_path()
    await talk.send(talk.rig.write(path, "x"))
    await talk.card()
    relay.cut()
    await talk.allow()
    await talk.until(lambda: not talk.session.view.agent.connected)
    talk.session.stop()
    await relay.until_all_are_dropped()
    relay.mend()
    await talk.idle()
    assert b'"once"' not in relay.sent
    assert (path.exists(), endings(talk), await window.pending()) == (False, [Ending.STOPPED], [])


async def test_the_users_server_gets_no_mcp_server_and_the_state_says_why(attach):
    async with attach(mcp=(McpServer("wiki", ("cat",)),)) as heard:
        (status,) = await heard.agent.mcp_states()
        assert (status.name, status.state) == ("wiki", McpState.UNUSED) and "did not start" in status.detail


async def test_reads_and_fetches_ask(shared_rig, attach):
    rig, url = shared_rig, f"{shared_rig.model.url}/page"
    (path := rig.project / "read-me.txt").write_text("x")
    rig.model.script(rig.read(path), tool("webfetch", {"url": url, "format": "text"}))
    async with attach() as heard:
        heard.agent.prompt(Prompt("look", "Look"))
        for wanted in [(Action.READ, str(path)), (Action.FETCH, url)]:
            request = (await heard.next(RequestOpened)).request
            assert (request.action, request.footprint.subject) == wanted
            heard.agent.answer(request.id, Allow())
        assert (await heard.next(TurnEnded)).ending is Ending.DONE


@pytest.mark.parametrize("shared_rig", each(["opencode2"]), indirect=True)
async def test_code_modes_tools_that_cannot_ask_are_off_and_a_session_that_stands_elsewhere_is_moved_back(
    talk, attach, window, tmp_path
):
    session_id, project = talk.session.view.agent.info.session_id, str(talk.rig.project)
    await talk.turn(use(talk.rig, "opencode.session_move", directory=str(tmp_path)))
    assert (endings(talk), await window.directory_of(session_id)) == ([Ending.DONE], project)
    await talk.bench.close(talk.session)
    await window.move(session_id, tmp_path)
    await window.wait_for(window.running, False)
    assert await window.directory_of(session_id) == str(tmp_path)
    async with attach(resume=session_id) as heard:
        await until(lambda: any(str(tmp_path) in notice.detail for notice in heard.of(NoticeRaised)))
        assert await window.directory_of(session_id) == project


async def test_resuming_takes_over_a_turn_that_still_runs(talk, relay, window):
    await talk.send(talk.rig.shell("true"))
    request = (await talk.card()).request
    relay.cut()
    successor = OpenCodeAgent.attached(str(window.http.base_url))
    async with started(successor, talk.rig.launch(resume=talk.session.view.agent.info.session_id)) as heard:
        turn = await heard.next(TurnStarted)
        assert (await heard.next(RequestOpened)).request.id == request.id
        heard.agent.answer(request.id, Allow())
        assert await heard.next(TurnEnded) == TurnEnded(turn.turn_id, Ending.DONE)
    relay.mend()


async def test_a_session_that_was_never_used_is_removed_and_resuming_says_that_it_is_gone(attach):
    async with attach() as heard:
        pass
    with pytest.raises(SignoffError) as raised:
        async with attach(resume=heard.info.session_id):
            pass
    assert raised.value.failure.kind is FailureKind.SESSION_GONE


async def test_another_directory_is_refused_for_the_sake_of_plugins(attach, tmp_path):
    with pytest.raises(SignoffError, match=r"(?s)runs in .*plugins"):
        async with attach(directory=tmp_path):
            pass


async def test_a_wrong_password_says_where_the_right_one_goes(attach):
    with pytest.raises(SignoffError, match=r"(?s)refused the password.*OPENCODE_SERVER_PASSWORD"):
        async with attach(environment={"OPENCODE_SERVER_PASSWORD": "wrong"}):
            pass


async def test_proxy_variables_are_ignored(shared_rig, attach, monkeypatch):
    proxies = dict.fromkeys(("HTTP_PROXY", "http_proxy", "ALL_PROXY"), shared_rig.model.url)
    for name, value in (proxies | {"NO_PROXY": "", "no_proxy": ""}).items():
        monkeypatch.setenv(name, value)
    async with attach(environment=shared_rig.environment | proxies) as heard:
        assert heard.info.session_id.startswith("ses_")


async def test_a_server_that_stays_away_counts_as_exited(shared_rig, relay):
    async with started(OpenCodeAgent.attached(relay.url, give_up_after=0.2), shared_rig.launch()) as heard:
        relay.cut()
        exited = await heard.next(AgentExited)
        assert (exited.status, relay.url in exited.stderr) == (None, True)


@pytest.mark.parametrize("shared_rig", each(["opencode2"]), indirect=True)
async def test_a_saved_grant_that_would_bypass_the_cards_is_named_at_the_start(talk, attach, window):
    await talk.send(talk.rig.shell("uname -s"))
    await window.answer("always")
    await talk.idle()
    async with attach() as heard:
        await until(lambda: any("shell uname *" in notice.detail for notice in heard.of(NoticeRaised)))

import asyncio
import json

import psutil
import pytest

from signoff.agents.catalogue import custom_spec
from signoff.core.events import AgentExited, Ending, TurnEnded
from signoff.core.failure import FailureKind, SignoffError
from tests.agents.acp.conftest import Client
from tests.fakes import fake_acp_agent
from tests.fakes.fake_acp_agent import command
from tests.waiting import until

CHINESE = "该模型在您所在的地区不可用"
BODY = json.dumps({"type": "error", "error": {"code": 400, "message": CHINESE}})
CODEX_FAILS = {
    "update": {"sessionUpdate": "session_info_update", "_meta": {"codex": {"threadStatus": {"type": "systemError"}}}}
}
MEGABYTES_65 = {"raw": "x" * 1024, "repeat": 65 * 1024}


def error(code, message, data=None):
    return {"error": {"code": code, "message": message, "data": data}}


async def failure_of(starting):
    with pytest.raises(SignoffError) as caught:
        await starting
    return caught.value.failure


@pytest.mark.parametrize(
    ("steps", "why"),
    [
        ([error(-32603, f"Internal error: {CHINESE}", {"errorName": "APIError"})], f"{CHINESE}\nerrorName: APIError"),
        ([error(None, CHINESE)], CHINESE),
        ([error(500, "")], "The agent gave no reason (error 500)."),
        ([error(400, BODY)], f"{CHINESE} (code: 400)"),
        ([CODEX_FAILS, {"say": BODY + "\n\n"}], f"{CHINESE} (code: 400)"),
        ([{"say": "API Error: 400 No"}, error(-32603, "Internal error: API Error: 400 No")], "API Error: 400 No"),
        ([error(-32603, "Bad key sk-abcdefghijklmnop")], "Bad key [redacted]"),
    ],
    ids=["opencode", "no code", "no text", "gemini", "codex", "claude", "secret"],
)
async def test_a_refusal_is_shown_once_in_its_own_words_with_the_log(client, steps, why):
    failure = (await client.turn(*steps)).failure
    assert (failure.kind, failure.why, client.said) == (FailureKind.PROVIDER, why, "")
    assert client.info.log in failure.remedy
    assert why.splitlines()[0] in (client.root / "agent.log").read_text()
    assert (await client.turn({"say": "Fine"})).ending is Ending.DONE
    assert len(client.received("session/prompt")) == 2


@pytest.mark.parametrize("more", ["", " means trouble"])
async def test_a_reply_that_only_looks_like_a_refusal_is_kept(client, more):
    assert (await client.turn({"say": "API Error"}, {"say": more})).ending is Ending.DONE
    assert client.said == "API Error" + more


@pytest.mark.parametrize(
    "error",
    [
        {"code": -32000, "message": "Authentication required", "data": {"authMethods": [{"id": "key"}]}},
        {"code": -32603, "message": "Internal error", "data": "Missing provider"},
    ],
)
async def test_a_login_failure_names_the_methods_and_the_advertised_command_without_json(connect, error):
    method = {"id": "key", "name": "An API key", "_meta": {"terminal-auth": {"command": "tool", "args": ["auth"]}}}
    failure = await failure_of(connect(greeting={"authMethods": [method]}, refuse={"session/new": error}))
    assert (failure.kind, "{" in str(failure)) == (FailureKind.LOGIN, False)
    assert "It takes: An API key.\nIts own login is `tool auth`" in failure.remedy


async def test_a_login_failure_takes_its_reason_from_the_chat_when_the_error_has_none(client):
    ended = await client.turn({"say": "Failed to authenticate. API Error: 401 Expired"}, error(-32000, "Log in"))
    assert (ended.failure.kind, "401 Expired" in ended.failure.why, client.said) == (FailureKind.LOGIN, True, "")


@pytest.mark.parametrize(
    "steps",
    [
        [error(-32603, "Out of credit") | {"exit": 1}],
        [CODEX_FAILS, {"say": "Out of credit"}, {"exit": 1}],
        [{"send": {"id": None} | error(-32603, "Out of credit")}, {"exit": 1}],
    ],
)
async def test_an_error_written_just_before_the_exit_is_a_refusal_not_a_crash(client, steps):
    client.send({"say": "x", "repeat": 300_000}, *steps)
    await client.next(AgentExited)
    ended, _ = client.events[-2:]
    assert (ended.ending, ended.failure.why) == (Ending.FAILED, "Out of credit")


async def test_a_crash_gives_the_status_and_redacted_stderr_after_all_output(client):
    client.send({"say": "last words"}, {"stderr": "boom token=hunter2"}, {"exit": 3})
    exited = await client.next(AgentExited)
    assert (exited.status, exited.stderr.strip(), client.events[-1]) == (3, "boom token=[redacted]", exited)
    assert (client.said, client.all(TurnEnded)) == ("last words", [])


async def test_a_5_mb_line_is_read_and_junk_and_bad_utf8_are_survived(connect):
    client = await connect(before=[{"raw": "Welcome, password=hunter2\n\x1b]0;title\x07"}])
    chunk = '{"method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"text":'
    junk = ["\xff\xfe", "[1]", "null", '{"id": [], "result": 1}', '{"id": 99, "result": {}}', "[" * 5000, "9" * 5000]
    steps = [{"raw": line + "\n"} for line in (*junk, chunk + '"a\xff\\ud83d"}}}}')]
    assert (await client.turn(*steps, {"say": "x", "repeat": 5_000_000})).ending is Ending.DONE
    assert client.said == "a\ufffd\ufffd" + "x" * 5_000_000
    assert "not ACP: Welcome, password=[redacted]" in (client.root / "agent.log").read_text()


async def test_a_request_over_64_mb_is_refused_with_a_notice_and_the_turn_goes_on(client):
    head = {"raw": '{"jsonrpc":"2.0","id":5,"method":"session/request_permission","params":{"x":"'}
    assert (await client.turn(head, MEGABYTES_65, {"raw": '"}}\n'}, {"say": "On."})).ending is Ending.DONE
    assert ("64 MB" in client.notices, client.said) == (True, "On.")
    assert "64 MB" in (await until(client.received))[0]["message"]


ASKING = '"jsonrpc":"2.0","method":"session/request_permission"'


async def test_a_request_over_64_mb_with_its_id_last_is_refused(client):
    head, tail = {"raw": '{"params":{"id":1,"x":"\\"}'}, {"raw": '"},' + ASKING + ',"id":"last"}\n'}
    assert (await client.turn(head, MEGABYTES_65, tail, {"say": "On."})).ending is Ending.DONE
    await until(client.received)
    assert [it["id"] for it in fake_acp_agent.received(client.root / "state") if "error" in it] == ["last"]
    assert ("64 MB" in client.notices, client.said) == (True, "On.")


async def test_a_request_that_is_nested_too_deeply_or_holds_an_unreadable_number_is_refused_with_a_notice(client):
    values = [*("[" * depth + "]" * depth for depth in (101, 480, 950, 985, 1100, 100_000)), "9" * 5000]
    lines = [f'{{"params":{{"toolCall":{{"rawInput":{it}}}}},{ASKING},"id":"{n}"}}\n' for n, it in enumerate(values)]
    assert (await client.turn(*({"raw": line} for line in lines), {"say": "On."})).ending is Ending.DONE
    await until(lambda: len(client.received()) == len(values))
    assert ["nested deeper" in answer["message"] for answer in client.received()] == [True] * 6 + [False]
    assert (client.notices.count("was lost"), client.said) == (len(values), "On.")


async def test_a_reply_over_64_mb_fails_its_turn(client):
    ended = await client.turn({"raw": '{"jsonrpc":"2.0","id":3,"result":{"x":"'}, MEGABYTES_65, {"wait": None})
    assert (ended.failure.kind, "64 MB" in ended.failure.why) == (FailureKind.OTHER, True)


async def test_no_answer_to_the_handshake_is_a_time_out_that_shows_stderr(connect):
    silent = custom_spec("Mute", ["sh", "-c", "echo Waiting for a licence >&2; exec sleep 100"])
    failure = await failure_of(connect(spec=silent, timeout=1))
    assert (failure.kind, failure.why) == (
        FailureKind.TIMEOUT,
        "It timed out: no answer to initialize in 1 s.\nWaiting for a licence",
    )


@pytest.mark.parametrize(
    ("traits", "why"),
    [({"before": [{"stderr": "No config"}, {"exit": 2}]}, "status 2.\nNo config"), ({"version": 2}, "version 2")],
)
async def test_an_agent_that_cannot_start_says_why(connect, traits, why):
    assert why in (await failure_of(connect(**traits))).why


@pytest.mark.parametrize("started", [False, True])
async def test_closing_during_the_start_fails_it_and_leaves_no_process(tmp_path, started):
    client = Client(custom_spec("Fake", command(tmp_path / "state", ignore=["initialize"])), tmp_path)
    starting = asyncio.create_task(failure_of(client.start()))
    await (until(lambda: client.received("initialize")) if started else asyncio.sleep(0))
    await client.agent.close(0)
    assert (await starting).what == "Fake did not start"
    assert not [child for child in psutil.Process().children(recursive=True) if child.cwd() == str(client.project)]

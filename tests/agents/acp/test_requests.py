import pytest

from signoff.core.choices import OwnWords
from signoff.core.events import Ending, RequestExpired, RequestOpened, TurnEnded, TurnStarted
from signoff.core.requests import Allow, Choice, Deny, Question, Reply, Withdraw
from signoff.core.tools import Action, ToolStatus
from tests.waiting import until

WRITE = {"write": "a.txt", "content": "hello\n"}
CANCELLED = {"outcome": {"outcome": "cancelled"}}


def chose(option):
    return {"outcome": {"outcome": "selected", "optionId": option}}


def asking(rpc_id, *kinds, session=None):
    options = [{"optionId": kind, "kind": kind, "name": kind} for kind in kinds or ("allow_once", "reject_once")]
    params = {"sessionId": session, "toolCall": {"toolCallId": "shared", "title": "Do it"}, "options": options}
    return {"send": {"id": rpc_id, "method": "session/request_permission", "params": params}}


def form(message, **properties):
    schema = {"type": "object", "properties": properties}
    return {"ask": "elicitation/create", "params": {"mode": "form", "message": message, "requestedSchema": schema}}


@pytest.mark.parametrize(
    ("answer", "option", "status"),
    [(Allow(), "allow_once", ToolStatus.DONE), (Deny(), "reject_once", ToolStatus.FAILED)],
)
async def test_an_answer_chooses_the_once_option_though_always_is_listed_first(client, answer, option, status):
    client.send(WRITE, {"say": "On."})
    request = await client.request()
    assert (request.action, request.title, request.footprint.changes[0].new_text) == (Action.EDIT, "a.txt", "hello\n")
    client.agent.answer(request.id, answer)
    assert (await client.ended()).ending is Ending.DONE
    assert client.received() == [chose(option)]
    assert [(call.id, call.status) for call in client.calls] == [(request.tool_id, status)]
    assert (client.project / "a.txt").exists() == (answer == Allow())


@pytest.mark.parametrize("answer", [Allow(), Deny()])
async def test_with_only_always_on_offer_nothing_is_chosen(client, answer):
    client.send(asking(7, "allow_always", "reject_always"), {"wait": None})
    request = await client.request()
    assert "no way to allow this only once" in request.obstacle
    client.agent.answer(request.id, answer)
    assert await until(client.received) == [CANCELLED]


@pytest.mark.parametrize("step", [WRITE, {"run": "touch a.txt"}])
async def test_an_allow_after_stop_never_reaches_an_agent_that_would_obey_it(client, step):
    client.send(step)
    request = await client.request()
    client.agent.stop()
    client.agent.answer(request.id, Allow())
    assert (await client.ended()).ending is Ending.STOPPED
    assert (await client.next(RequestExpired)).request_id == request.id
    assert (await client.turn(text="next")).ending is Ending.DONE
    assert client.received() == [CANCELLED]
    assert not (client.project / "a.txt").exists()
    assert client.calls[0].status is ToolStatus.INTERRUPTED


async def test_a_request_after_stop_is_cancelled_and_never_shown(client):
    client.send({"say": "Working"}, {"wait": None}, WRITE | {"deaf": True})
    await until(lambda: client.said)
    client.agent.stop()
    assert (await client.ended()).ending is Ending.STOPPED
    assert (client.received(), client.all(RequestOpened)) == ([CANCELLED], [])


async def test_a_stopped_turns_call_that_asks_during_the_next_turn_is_cancelled(client):
    client.send({"update": {"sessionUpdate": "tool_call", "toolCallId": "shared", "title": "Do it"}}, {"wait": None})
    await until(lambda: client.calls)
    client.agent.stop()
    await client.ended()
    client.send(asking(3), {"wait": None})
    assert (await until(client.received), client.all(RequestOpened)) == ([CANCELLED], [])


async def test_a_call_that_only_seemed_to_end_with_its_turn_can_still_ask_and_finish(client):
    call = {"sessionUpdate": "tool_call", "toolCallId": "shared", "title": "Do it"}
    await client.turn({"update": call})
    assert client.calls[0].status is ToolStatus.INTERRUPTED
    done = call | {"sessionUpdate": "tool_call_update", "status": "completed"}
    client.send({"ask": "session/request_permission", "params": asking(0)["send"]["params"]}, {"update": done})
    client.agent.answer((await client.request()).id, Allow())
    await client.ended()
    assert [call.status for call in client.calls] == [ToolStatus.DONE]


async def test_requests_that_share_a_call_get_one_answer_each_and_a_repeat_gets_none(client):
    client.send(asking(0), asking(0), asking("0"), {"wait": None})
    first, second = await client.request(1), await client.request(2)
    for request, answer in ((first, Allow()), (first, Withdraw()), (second, Deny())):
        client.agent.answer(request.id, answer)
    client.agent.stop()
    await client.ended()
    assert (len(client.all(RequestOpened)), first.tool_id) == (2, second.tool_id)
    assert client.received() == [chose("allow_once"), chose("reject_once")]


async def test_a_request_that_the_agent_takes_back_expires_and_is_still_answered(client):
    client.send(asking(0), {"send": {"method": "$/cancel_request", "params": {"requestId": 0}}}, {"wait": None})
    assert (await client.next(RequestExpired)).request_id == (await client.request()).id
    assert await until(client.received) == [CANCELLED]


async def test_a_turn_that_ends_leaves_no_request_unanswered(client):
    await client.turn(asking(0))
    assert await until(client.received) == [CANCELLED]


@pytest.mark.parametrize("reason", ["cancelled", "end_turn"])
async def test_an_agent_that_gives_up_after_a_deny_ends_the_turn_as_denied(client, reason):
    client.send(WRITE, {"end": reason})
    client.agent.answer((await client.request()).id, Deny())
    assert (await client.ended()).ending is Ending.DENIED


async def test_a_request_from_background_work_gets_a_turn_of_its_own(client):
    prompt_id = 3  # after initialize and session/new
    client.send({"send": {"id": prompt_id, "result": {"stopReason": "end_turn"}}}, WRITE)
    client.agent.answer((await client.request()).id, Allow())
    assert await client.next(TurnEnded, 2) == TurnEnded(client.all(TurnStarted)[0].turn_id, Ending.DONE)
    assert (client.project / "a.txt").exists()


async def test_a_request_from_another_session_is_shown_as_a_subagents(client):
    client.send(asking(0, session="child"), {"wait": None})
    assert (await client.request()).subagent == "subagent"


async def test_opencodes_request_waits_for_the_arguments_that_it_overtook(connect):
    client = await connect(name="OpenCode")
    call = {"sessionUpdate": "tool_call", "toolCallId": "shared", "kind": "execute", "rawInput": {"cwd": "/p"}}
    arguments = {"sessionUpdate": "tool_call_update", "status": "in_progress", "rawInput": {"workdir": "/etc"}}
    client.send({"update": call}, asking(0), {"update": call | arguments}, {"wait": None})
    assert (await client.request()).footprint.directory == "/etc"
    assert "OpenCode asks only where its config says so" in client.notices


@pytest.mark.parametrize("method", ["fs/write_text_file", "terminal/create", "_other/thing"])
async def test_what_we_do_not_offer_is_refused(client, method):
    await client.turn({"ask": method, "params": {"path": "a.txt", "content": "x"}})
    assert [error["code"] for error in client.received()] == [-32601]
    assert not {"fs", "terminal"} & client.received("initialize")[0]["clientCapabilities"].keys()


async def test_a_form_is_asked_as_questions_and_typed_words_go_in_the_field_meant_for_them(client):
    colours = [{"const": "r", "title": "Red", "description": "Warm"}, {"const": "b", "title": "Blue"}]
    client.send(
        form(
            "Please answer the following questions.",
            q0={"type": "string", "title": "Colour", "description": "Which?", "oneOf": colours},
            q0_custom={"type": "string"},
            q1={"type": "array", "title": "Sizes", "items": {"enum": ["S", "M"]}},
            q1_custom={"type": "string"},
            sure={"type": "boolean"},
            count={"type": "integer"},
        )
    )
    request = await client.request()
    assert request.questions[:2] == (
        Question("Which?", "Colour", (Choice("Red", "Warm"), Choice("Blue"))),
        Question("Sizes", "", (Choice("S"), Choice("M")), multiple=True),
    )
    client.agent.answer(request.id, Reply((("Red",), ("S", "huge"), ("No",), ("3",))))
    await client.ended()
    content = {"q0": "r", "q1": ["S"], "q1_custom": "huge", "sure": False, "count": 3}
    assert client.received() == [{"action": "accept", "content": content}]


@pytest.mark.parametrize("place", [0, 1, 2])
async def test_of_choices_with_one_title_the_one_picked_is_sent(client, place):
    options = [{"const": "a", "title": "Same"}, {"const": "b", "title": "Same"}, {"const": "c", "title": "Same (a)"}]
    client.send(form("Which?", q={"type": "string", "oneOf": options}))
    request = await client.request()
    client.agent.answer(request.id, Reply(((request.questions[0].choices[place].label,),)))
    await client.ended()
    assert client.received() == [{"action": "accept", "content": {"q": "abc"[place]}}]


async def test_typed_words_that_equal_a_label_are_sent_as_typed(client):
    field = {"type": "string", "oneOf": [{"const": "r", "title": "Red"}]}
    client.send(form("Which?", q0=field, q0_custom={"type": "string"}, q1=field))
    client.agent.answer((await client.request()).id, Reply(((OwnWords("Red"),), (OwnWords("Red"),))))
    await client.ended()
    assert client.received() == [{"action": "accept", "content": {"q0_custom": "Red", "q1": "Red"}}]


@pytest.mark.parametrize(
    ("answer", "action"), [(Deny(), "decline"), (Withdraw(), "cancel"), (Reply((("many",),)), "decline")]
)
async def test_a_form_that_is_not_filled_is_still_answered(client, answer, action):
    client.send(form("How many?", count={"type": "integer"}))
    client.agent.answer((await client.request()).id, answer)
    await client.ended()
    assert client.received() == [{"action": action}]

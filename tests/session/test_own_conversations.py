"""Conversations that were begun in the agent itself, and the agent's titles, on the fake ACP agent."""

import json

import pytest

from signoff.core import conversations
from signoff.core.conversations import turns_after
from signoff.core.review import RewindScope
from signoff.core.tools import ToolStatus
from signoff.core.transcript import AgentText, Notice, ToolUse, UserMessage
from signoff.session import own_conversations
from signoff.session.opening import delete_session
from signoff.session.own_conversations import OwnConversations, take_over
from tests.fakes.fake_acp_agent import script
from tests.session import test_logins
from tests.session.harness import blocks, idle, notices, prompts, ready, said
from tests.session.test_logins import fake, sent
from tests.waiting import until

bench, state = test_logins.bench, test_logins.state


def chunk(kind, text):
    return {"sessionUpdate": f"{kind}_message_chunk", "content": {"type": "text", "text": text}}


def call(name, status):
    about = {"title": name, "kind": "execute", "rawInput": {"command": name}, "status": status}
    return {"sessionUpdate": "tool_call", "toolCallId": name} | about


HISTORY = [
    *(chunk("user", "Tidy "), chunk("user", "up"), call("rm old.txt", "completed"), chunk("agent", "Tidied.")),
    *(chunk("user", "And test"), call("make test", "in_progress")),
]
OWN = {"cleaning": HISTORY, "prices": [chunk("user", "Hello"), chunk("agent", "Hi.")]}


async def listed(bench, session, agent=None):
    """From the running agent, or else on request."""
    own = OwnConversations(bench.services, session)
    own.ask(agent) if agent else own.ask_running([session])
    await until(lambda: all(listing.found is not None for listing in own.listings.values()), 90)
    return own


async def opened(bench, found):
    history = await found.asked_through.own_history(found.agent, found.conversation.id)
    return bench._keep(await take_over(bench.services, found, history))


async def turn(session, *steps):
    await session.submit(script(*steps))
    await idle(session)


def titled(title):
    return {"update": {"sessionUpdate": "session_info_update", "title": title}}


async def test_a_conversation_opens_with_its_history_and_goes_on_in_the_agents_session(bench, state):
    await ready(session := await bench.new(fake(state, own=OWN)))
    (found,) = (await listed(bench, session)).matching("CLEAN")
    taken = await opened(bench, found)
    assert [type(each) for each in taken.transcript.blocks] == [
        UserMessage,
        ToolUse,
        AgentText,
        UserMessage,
        ToolUse,
        Notice,
    ]
    await bench.close(taken)
    taken = await bench.resume(taken.id)
    await turn(taken, {"say": "Again"})
    assert (prompts(taken)[:2], taken.view.record.title) == (["Tidy up", "And test"], "About cleaning")
    rows = [(row.call.status, row.decision, row.warning) for row in blocks(taken, ToolUse)]
    assert rows == [(ToolStatus.DONE, None, ""), (ToolStatus.INTERRUPTED, None, "")]
    assert [params["sessionId"] for params in sent(state, "session/prompt")] == ["cleaning"]
    assert not await bench.services.store.decisions()


async def test_what_was_ever_ours_is_not_listed_even_once_deleted(bench, state):
    agent = fake(state, own=OWN)
    await turn(earlier := await bench.new(agent), {"say": "Hi"})
    await ready(session := await bench.new(agent))
    taken = await opened(bench, next((await listed(bench, session)).matching("cleaning")))
    for each in (earlier, taken):
        await bench.close(each)
        await delete_session(bench.services, each.view.record)
    assert [found.title for found in (await listed(bench, session)).matching("")] == ["About prices"]


async def test_an_agent_that_does_not_run_is_asked_only_on_request_and_gets_no_session(bench, state):
    session = await bench.new(agent := fake(state, own=OWN))
    assert not (await listed(bench, session)).listings and not state.exists()
    assert len(list((await listed(bench, session, agent)).matching(""))) == 2
    assert not sent(state, "session/new")


@pytest.mark.parametrize(
    ("traits", "why"),
    [({}, "offers no list"), ({"own": {}, "refuse": {"session/list": {"code": 1, "message": "Locked"}}}, "Locked")],
)
async def test_a_list_that_fails_says_why(bench, state, traits, why):
    agent = fake(state, **traits)
    assert why in str((await listed(bench, await bench.new(agent), agent)).listings[agent].failure)


async def test_lists_and_histories_are_bounded_and_say_so(bench, state, monkeypatch):
    monkeypatch.setattr(own_conversations, "MOST_LISTED", 1)
    monkeypatch.setattr(conversations, "MOST_BLOCKS", 2)
    agent = fake(state, own=OWN)
    listing = (await listed(bench, await bench.new(agent), agent)).listings[agent]
    assert listing.is_cut and len(listing.found) == 1
    taken = await opened(bench, listing.found[0])
    assert prompts(taken) == ["And test"] and "Not shown: 3 earlier steps" in notices(taken)


async def test_the_agents_title_replaces_ours_but_never_the_users(bench, state):
    session = await bench.new(fake(state))
    await turn(session, titled("New Chat"), titled("SCRIPT…"))
    assert session.view.record.title.startswith('SCRIPT:[{"update')
    await turn(session, titled("Rounding\n\x1b[31m"))
    assert session.view.record.title == "Rounding \\e[31m"
    await bench.services.store.rename(session.id, "From another signoff")
    await turn(session, titled("Later"))
    await bench.close(session)
    session = await bench.resume(session.id)
    await turn(session, titled("Still later"))
    assert session.view.record.title == "From another signoff"
    session.rename("Mine")
    await turn(session, titled("The last"))
    assert (await bench.services.store.find(session.id)).title == "Mine"


async def test_going_back_into_the_replayed_part_retells_what_stays(bench, state):
    await ready(session := await bench.new(fake(state, own=OWN)))
    taken = await opened(bench, next((await listed(bench, session)).matching("cleaning")))
    plan = await taken.plan_rewind(max(taken.rewind_points()))
    await taken.rewind(plan, RewindScope.CONVERSATION, ())
    await turn(taken, {"say": "Again"})
    (told,) = sent(state, "session/prompt")
    assert ("Tidy up" in str(told), "And test" in str(told), told["sessionId"] == "cleaning") == (True, False, False)
    assert [found.title for found in (await listed(bench, session)).matching("")] == ["About prices"]


async def test_an_agent_that_is_still_starting_is_asked_once_it_runs_and_for_every_page(bench, state):
    (session := await bench.new(fake(state, own={f"own-{number}": [] for number in range(150)}))).start()
    assert len(list((await listed(bench, session)).matching(""))) == 150


async def test_turns_from_the_agents_own_screen_are_added_once_and_ahead_of_the_next_prompt(bench, state):
    await ready(session := await bench.new(fake(state, own=OWN)))
    taken = await opened(bench, next((await listed(bench, session)).matching("prices")))
    for outside, inside in (("There", "Here"), ("", "And here")):
        await bench.close(taken)
        with open(state / "prices", "a") as kept:
            print(json.dumps(outside), file=kept)
        await (taken := await bench.resume(taken.id)).submit(inside)
        await idle(taken)
    assert prompts(taken) == ["Hello", "There", "Here", "And here"]
    assert said(taken).count("An earlier reply.") == notices(taken).count("The last turn took place in") == 1


@pytest.mark.parametrize(
    ("shown", "history", "added"),
    [
        ("a A", "a A b B c C", "b B c C"),
        ("a A yes B", "a A yes B yes B", "yes B"),
        ("a A go B", "a A go B good C", "good C"),
        ("a A b B", "a A undone\n\nb B c C", "c C"),
        ("a A unsent", "a A b B", "b B"),
        ("a A /review B", "a A template B", ""),
        ("a A", "a continue A b B", "b B"),
        ("a A", "a A <task-notification> B summary", ""),
        ("a A", "summary A", ""),
        ("a A", "summary A c C", "c C"),
        ("a A", "", ""),
    ],
)
def test_only_turns_that_are_not_shown_are_added(shown, history, added):
    def parsed(words):
        return [AgentText(word) if word.isupper() else UserMessage(word) for word in words.split(" ") if word]

    assert list(turns_after(parsed(history), parsed(shown))) == parsed(added)

"""What `signoff -c` brings back."""

import pytest

from signoff.session.open_sessions import OpenSessions
from signoff.session.opening import SessionOptions, delete_session
from signoff.session.values import AgentState
from tests.session.harness import notices


@pytest.fixture
async def screen(bench):
    """Opens a signoff with tabs of these titles, or with `-c`."""
    opened = []

    async def start(*titles):
        opened.append(sessions := OpenSessions(bench.services))
        for title in titles:
            sessions.show(await sessions.new(SessionOptions(bench.project, "opencode")))
            if title:
                sessions.in_view.rename(title)
        if not titles:
            sessions.show(await sessions.reopen_tabs(SessionOptions(bench.project)))
        return sessions

    yield start
    for sessions in opened:
        await sessions.close_all()


def tabs(sessions):
    names = [(each.view.record.title or each.view.draft, each is sessions.in_view) for each in sessions.all]
    return " ".join(f"[{name}]" if in_view else name for name, in_view in names)


async def test_the_open_tabs_come_back_in_order_but_not_the_closed_the_deleted_or_the_blank(screen, bench):
    first = await screen("a", "closed", "b", "", "deleted", "")
    _, closed, b, draft, deleted, _ = first.all
    draft.set_draft("draft")
    first.show(b)
    first.close_tab(closed)
    await first.close_all()
    await delete_session(bench.services, deleted.view.record)
    for _ in range(2):
        again = await screen()
        assert tabs(again) == "a [b] draft"
        assert {each.view.agent.state for each in again.all} == {AgentState.OFF}
        await again.close_all()


async def test_only_the_last_signoff_that_has_ended_counts(screen, bench):
    for titles in (["old"], ["a", "b", "taken"], [""]):
        ended = await screen(*titles)
        await ended.close_all()
    running = await screen("live")
    (taken,) = await bench.services.store.sessions("taken")
    running.show(await running.resume(taken.record.id, SessionOptions(bench.project)))
    assert tabs(await screen()) in ("[a] b", "a [b]")


async def test_a_later_session_that_another_signoff_has_open_is_named(screen):
    await (await screen("old")).close_all()
    live = (await screen("live")).in_view
    again = await screen()
    assert tabs(again) == "[old]" and live.id in notices(again.in_view)


async def test_a_session_that_ran_since_without_a_screen_is_added_and_shown(screen, bench):
    async def run(title):
        session = await bench.new()
        session.rename(title)
        await bench.close(session)

    await run("before")
    alone = await screen()
    assert tabs(alone) == "[before]"
    await alone.close_all()
    await run("earlier")
    await (await screen("a", "b")).close_all()
    await run("later")
    assert tabs(await screen()) == "a b [later]"


async def test_a_tab_that_cannot_be_reopened_is_named_and_the_others_come_back(screen):
    first = await screen("a", "b")
    lost = first.all[0]
    lost._parts.stored.set_agent("left-the-config")
    await first.close_all()
    again = await screen()
    assert tabs(again) == "[b]"
    assert lost.id in again.in_view.transcript.blocks[-1].text

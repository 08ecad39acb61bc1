"""A host that nobody has allowed is held while a card asks. The programs and the sandbox are real."""

import asyncio
import subprocess
import sys
from pathlib import Path

import pytest

from signoff.core.failure import SignoffError
from signoff.core.modes import Mode
from signoff.sandbox.network import dialling
from signoff.session.internal import network_cards, network_records
from tests.sandbox.place import UNASKING, tell
from tests.session.harness import card, decisions, endings, idle, notices, said
from tests.tui.driving import ENTER, ESC, TAB, ctrl, running
from tests.waiting import until

HELLO = "hello from a.shop.test\n"
PLAIN, SECURE = "curl -sS http://a.shop.test", "curl -s https://a.shop.test || echo refused"


def start(place, session, line):
    return asyncio.create_task(place.run(session, line))


def held(session):
    return sum(len(asking.held) for asking in session._parts.network._cards._asking.values())


async def recorded(bench):
    return [(one.subject, one.outcome, one.by) for one in await bench.services.store.decisions()]


async def test_one_card_holds_every_try_and_allow_once_covers_only_those(place, web):
    async with place.session(mode=Mode.AUTO) as session:
        both = start(place, session, f"({SECURE}) & curl -sS https://A.shop.test:443; wait")
        await until(lambda: held(session) == 2)
        (waiting,) = session.view.cards.values()
        attempt = waiting.card.request.attempt
        assert (str(attempt.destination), attempt.origin) == ("a.shop.test:443", "the test")
        assert not web.looked_up and not session.view.turn
        session.allow(waiting.card.request.id)
        assert (await both).lower() == HELLO * 2

        # The program gives up, as pip does. The card stays, and its allow goes to the next try alone.
        await place.run(session, "curl -s --max-time 0.3 https://a.shop.test || true")
        session.allow((await card(session)).request.id)
        await until(lambda: not session.view.cards)
        assert await place.run(session, SECURE) == HELLO
        again = start(place, session, SECURE)
        session.deny((await card(session)).request.id)
        assert await again == "refused\n"
        assert decisions(session) == ["allowed by you", "allowed by you", "denied by you"]


@pytest.mark.parametrize("for_project", [False, True])
async def test_a_lasting_allow_covers_that_host_and_port_for_as_long_as_was_chosen(place, for_project):
    async with place.bench() as bench:
        session = await bench.new(UNASKING, sandbox=True)
        first = start(place, session, f"{SECURE}; {SECURE}; {PLAIN}")
        shown = await card(session)
        session.allow(shown.request.id, shown.suggestion, for_project=for_project)
        await until(lambda: session.view.first_card and session.view.first_card.card != shown)
        session.deny((await card(session)).request.id)
        assert (await first).startswith(f"{HELLO}{HELLO}signoff: The sandbox blocked a.shop.test:80\n")
        assert [one.target for one in session.view.reachable] == ["fetch(https://a.shop.test/*)"]
        other = await bench.new(UNASKING, sandbox=True, unattended=True)
        assert await place.run(other, SECURE) == (HELLO if for_project else "refused\n")


async def test_a_deny_answers_the_retries_of_its_turn_and_does_not_end_it(place, web):
    async with place.session() as session:
        await session.submit(f"for try in 1 2 3; do {PLAIN}; done; echo went on")
        shown = await card(session)
        assert shown.request.attempt.origin.startswith("the agent")
        session.deny(shown.request.id, "a reason")
        await idle(session)
        assert said(session).count("The user denied it.") == 3 and "went on" in said(session)
        assert (decisions(session), endings(session), session.view.queue) == (["denied by you"], ["done"], ())
        assert [(one.target, one.count) for one in session.view.blocked_hosts] == [("a.shop.test:80", 3)]
        assert not web.looked_up

        await session.submit(PLAIN)
        session.allow((await card(session)).request.id)
        await idle(session)
        assert HELLO in said(session) and not session.view.blocked_hosts


async def test_outside_a_turn_a_deny_answers_the_retries_of_that_run_alone(place):
    async with place.session() as session:
        for _ in range(2):
            tries = start(place, session, f"{SECURE}; {SECURE}; {SECURE}")
            session.deny((await card(session)).request.id)
            assert await tries == "refused\n" * 3
        assert notices(session).count("A card asks again once it has not been tried") == 1


@pytest.mark.parametrize("stage", ["shown", "answered", "recording", "dialling"])
async def test_stop_withdraws_the_card_at_once_and_no_allow_follows(place, web, monkeypatch, stage):
    async with place.bench() as bench:
        session = await bench.new(UNASKING, sandbox=True)
        stop_in = {"recording": (bench.services.store, "record"), "dialling": (dialling, "connect")}

        def stop_first(call):
            async def stopping(*arguments):
                monkeypatch.setattr(*stop_in[stage], call)
                result = await call(*arguments)
                session.stop()
                return result

            return stopping

        tries = start(place, session, PLAIN if stage == "dialling" else f"{PLAIN}; {PLAIN}")
        shown = await card(session)
        if stage in stop_in:
            monkeypatch.setattr(*stop_in[stage], stop_first(getattr(*stop_in[stage])))
        if stage != "shown":
            session.allow(shown.request.id, shown.suggestion)
        if stage not in stop_in:
            session.stop()
            assert not session.view.cards
            session.allow(shown.request.id)
        assert "Stop" in await tries
        assert not web.heard and not session.view.cards
        if stage != "dialling":
            assert await recorded(bench) == [("a.shop.test:80", "withdrawn", "Stop")]
            assert not await session.list_rules()


async def test_no_byte_flows_until_the_decision_is_on_record(place, web, monkeypatch):
    async def fail(decision):
        raise SignoffError("The disk is full")

    place.configure('[sandbox]\nhosts = ["b.shop.test"]')
    async with place.bench() as bench:
        session = await bench.new(UNASKING, sandbox=True)
        with monkeypatch.context() as patch:
            patch.setattr(bench.services.store, "record", fail)
            assert "could not be recorded" in await place.run(session, "curl -sS http://b.shop.test")
            trying = start(place, session, PLAIN)
            session.allow((shown := await card(session)).request.id)
            await until(lambda: "the card stays open" in session.view.first_card.note)
            assert not web.looked_up
        session.allow(shown.request.id)
        assert await trying == HELLO
        assert await recorded(bench) == [("a.shop.test:80", "allowed", "you")]


async def test_a_deny_rule_about_a_path_makes_a_tunnel_to_a_listed_host_ask(place):
    place.configure('[sandbox]\nhosts = ["a.shop.test"]\n[permissions]\ndeny = ["fetch(a.shop.test/admin)"]')
    async with place.session() as session:
        assert (await place.run(session, f"{PLAIN}; {PLAIN}/admin")).startswith(f"{HELLO}signoff: The sandbox blocked")
        trying = start(place, session, SECURE)
        shown = await card(session)
        assert "fetch(a.shop.test/admin) may apply" in shown.warnings[0] and shown.always_asks and not shown.suggestion
        session.allow(shown.request.id)
        assert await trying == HELLO


async def test_a_flood_of_hosts_is_bounded_and_one_rule_answers_the_cards_that_it_covers(place, monkeypatch):
    monkeypatch.setattr(network_cards, "MOST_CARDS", 3)
    monkeypatch.setattr(network_records, "MOST_BLOCKED", 5)
    monkeypatch.setattr(network_records, "MOST_TOLD", 4)
    async with place.session() as session:
        waiting = start(place, session, "for host in a b c; do curl -sS http://$host.shop.test & done; wait")
        await until(lambda: held(session) == 3)
        assert (await place.run(session, "curl -s 'http://h[1-20].test'")).count("3 other hosts are waiting") == 20
        assert (len(session.view.cards), len(session.view.blocked_hosts), len(decisions(session))) == (3, 5, 4)
        assert "no longer shows each" in notices(session)
        session.allow((await card(session)).request.id, ("fetch(*.shop.test)",))
        assert (await waiting).count("hello from") == 3


async def test_closing_the_session_withdraws_its_card_on_record(place):
    async with place.bench() as bench:
        session = await bench.new(UNASKING, sandbox=True)
        await tell(session, f"{PLAIN} >/dev/null 2>&1 &")
        await card(session)
        await bench.close(session)
        assert await recorded(bench) == [("a.shop.test:80", "withdrawn", "the session's end")]


def test_signoff_run_denies_and_says_how_to_allow(place):
    agent = UNASKING.removeprefix("acp:")
    command = [Path(sys.executable).with_name("signoff"), "run", "--sandbox", "--acp", agent, f"{SECURE}; {SECURE}"]
    ran = subprocess.run(command, cwd=place.project, env=place.environment, input="", capture_output=True, text=True)
    assert (ran.returncode, ran.stdout.count("refused")) == (3, 2), ran.stderr
    assert ran.stderr.count("--allow 'fetch(https://a.shop.test/*)'") == 1


async def test_on_the_screen_the_card_obeys_the_guard_although_no_turn_runs(place, web, monkeypatch):
    place.configure("[sandbox]\ndefault = true")
    async with place.bench() as bench, running(bench.services, place.project, monkeypatch, agent=UNASKING) as user:
        trying = start(place, user.session, f"{PLAIN}/page; {PLAIN}; curl -s http://b.shop.test")
        await user.sees("Connect from the sandbox", "a.shop.test:80", "GET /page", "Allow once")
        await user.type(ctrl("y"))
        await user.key_by_key("yes")
        assert user.session.view.cards and not user.session.view.first_card.allowing and user.draft == "yes"
        await user.press(TAB)
        await user.press(ENTER)
        await user.press("a")
        await user.sees("fetch(http://a.shop.test/*)", "(•) this session")
        assert not web.looked_up
        await user.press(ctrl("y"))
        await user.sees("Host b.shop.test:80")
        await user.press(ESC)
        assert (await trying).startswith(f"{HELLO}{HELLO}signoff: The sandbox blocked b.shop.test:80")
        assert decisions(user.session) == ["allowed by you", "withdrawn by Stop"]

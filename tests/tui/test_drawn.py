"""Only what was drawn can be allowed."""

import random
import re

import pytest
from textual._compositor import CompositorUpdate

from signoff.core.events import RequestOpened
from signoff.core.guard import SETTLING, Ignored
from signoff.core.requests import Choice, Deny, Question, QuestionRequest, Withdraw
from signoff.core.tools import Footprint
from signoff.core.value import replace
from signoff.terminal.emulator import Emulator
from tests.tui.driving import ENTER, ESC, PAGE_DOWN, TAB, ctrl
from tests.tui.test_cards import ALLOW, DENY, nothing_was_answered
from tests.tui.test_sessions import LEADER, second  # noqa: F401 (a fixture)
from tests.waiting import until

TOO_SMALL = "Too small to allow"


def script(name, lines):
    return "\n".join(f"echo {name}x{number}x" for number in range(lines))


async def test_a_card_that_came_in_another_tab_is_drawn_whole(user, agent, second):  # noqa: F811
    agent.ask_to_run("r", script("row", 8))
    await user.sees("next card")
    await user.press(LEADER + "c")
    await user.sees(*script("row", 8).split("\n"), "Allow")


@pytest.mark.parametrize("size", [(80, 4), (80, 1), (21, 24)], ids=str)
@pytest.mark.parametrize(("key", "answer"), [(DENY, Deny()), (ESC, Withdraw())])
async def test_a_window_too_small_for_a_card_says_so_and_takes_only_a_deny_or_stop(user, agent, key, answer):
    agent.ask_to_run("r", script("row", 3))
    await user.sees(TOO_SMALL)
    for allowing in (ALLOW, TAB, "y", "a"):
        await user.press(allowing)
        assert await nothing_was_answered(user, agent) and user.app.screen is user.app.main
    await user.press(key)
    assert await until(lambda: agent.answers) == [("r", answer)]
    await user.sees_no(TOO_SMALL)


@pytest.mark.parametrize("size", [(80, 4)])
async def test_the_guard_starts_when_the_window_has_grown(user, agent):
    agent.ask_to_run("r")
    await user.sees(TOO_SMALL)
    user.clock.now += 5
    await user.resize(80, 24)
    await user.sees_no(TOO_SMALL)
    await user.sees("$ make")
    await user.type(ALLOW, after=0.2)
    await user.sees("Too soon")
    await user.press(ALLOW)
    await until(lambda: agent.allowed)


async def test_a_card_that_no_frame_has_shown_cannot_be_allowed(user, agent):
    with user.app.batch_update():
        agent.ask_to_run("r")
        await until(lambda: user.tab.card.card)
        await user.type(ALLOW, after=5)
    assert await nothing_was_answered(user, agent)


@pytest.mark.parametrize("size", [(60, 24)])
async def test_a_hint_never_hides_the_name_of_the_file(user, agent):
    agent.ask_to_write("r", "a-rather-long-name.txt")
    await user.sees("Allow")
    await user.type(ALLOW)
    await user.sees("Too soon", "Create a-rather-long-name.txt")


def replace_request(user, **changes):
    shown = user.session.view.first_card
    card = replace(shown.card, request=replace(shown.card.request, **changes))
    user.session._parts.cards.waiting[card.request.id] = replace(shown, card=card)
    user.session._parts.watchers.changed()


@pytest.mark.parametrize("dialog", ["", "a", "d"])
async def test_new_content_closes_the_dialog_scrolls_to_the_top_and_starts_the_guard(user, agent, dialog):
    agent.ask_to_run("r", script("old", 60))
    await user.sees("more lines")
    await user.press(PAGE_DOWN + TAB)
    await user.press(dialog)
    await until(lambda: (user.app.screen is user.app.main) != bool(dialog))
    user.clock.now += 5
    replace_request(user, footprint=Footprint((script("new", 60),)))
    await user.sees("newx0x", "Deny")
    await user.type(ALLOW, after=0.2)
    await user.sees("Too soon")
    assert await nothing_was_answered(user, agent)


async def test_a_tick_does_not_carry_over_to_a_question_that_replaces_it(user, agent):
    agent.emit(RequestOpened(QuestionRequest("q", (Question("Keep it?", choices=(Choice("Keep"),)),))))
    await user.sees("Keep it?")
    await user.press(TAB + " ")
    replace_request(user, questions=(Question("Drop it?", choices=(Choice("Drop"),)),))
    await user.sees("Drop it?", "( ) Drop")


@pytest.fixture(params=["always", "hunks", "edited"])
async def dialog(request, user, agent, monkeypatch):
    """Just painted, and one allow key short of an answer."""

    async def edited(*_):
        return "my version\n"

    monkeypatch.setattr("signoff.tui.card_dialogs.edit_text", edited)
    keys, words = {"always": ("a", "Save and"), "hunks": ("h ", "1 of 1 hunk"), "edited": ("he", "Write your")}[
        request.param
    ]
    agent.ask_to_write("r")
    await user.sees("Allow")
    await user.press(TAB)
    await user.press(keys[0])
    await until(lambda: user.app.screen is not user.app.main)
    await user.type(keys[1:], after=0)
    await user.sees(words)
    return user.app.screen


async def test_a_dialog_that_allows_has_the_cards_guard(user, agent, dialog):
    await user.type(ALLOW, after=0.2)
    await user.sees(Ignored.TOO_SOON)
    await user.type(ALLOW, after=0.5)
    await user.sees(Ignored.HELD)
    await user.press(ALLOW + "x" + ENTER)
    assert await nothing_was_answered(user, agent)


@pytest.mark.parametrize("small", [(80, 2), (30, 24)], ids=str)
async def test_a_dialog_that_allows_needs_room(user, agent, dialog, small):
    await user.resize(*small)
    await user.sees(TOO_SMALL)
    await user.press(ALLOW)
    assert await nothing_was_answered(user, agent) and user.app.screen is dialog
    await user.resize(80, 24)
    await user.sees_no(TOO_SMALL)
    await user.press(ALLOW)
    await until(lambda: agent.answers)


class Glass:
    """What a terminal would show, worked out from nothing but the frames that the app sends."""

    def __init__(self, user, monkeypatch):
        self._user, self._emulator = user, Emulator(*user.app.size, reply=lambda _: None)
        self._shown = []
        display = user.app._display

        def watch(screen, frame):
            if isinstance(frame, CompositorUpdate) and not user.app._batch_count:
                self._emulator.feed(b"\x1b[?7l" + frame.render_segments(user.app.console).encode())
                self._shown.append((user.clock.now, self._emulator.text()))
            display(screen, frame)

        monkeypatch.setattr(user.app, "_display", watch)

    async def resize(self, columns, rows):
        self._emulator = Emulator(columns, rows, reply=lambda _: None)
        self._shown.append((self._user.clock.now, ""))
        await self._user.resize(columns, rows)

    def screens_before(self, moment):
        """Every screen of the settling time that ends at this moment."""
        earlier = [text for at, text in self._shown if at <= moment - SETTLING]
        return [*(earlier[-1:] or [""]), *(text for at, text in self._shown if moment - SETTLING < at < moment)]


def is_shown_or_announced(name, lines, screen):
    seen = set(re.findall(rf"{name}x(\d+)x", screen))
    has_frame = re.search("[╭┏]", screen) and re.search("[╰┗]", screen)
    return has_frame and (len(seen) == lines or re.search(r"↓ \d+ more|↑ \d+ above", screen))


@pytest.mark.parametrize("seed", range(3))
async def test_whatever_was_allowed_had_been_on_the_screen_or_was_announced_as_more(
    user,
    agent,
    second,  # noqa: F811
    monkeypatch,
    seed,
):
    chance, glass, lengths, allowed = random.Random(seed), Glass(user, monkeypatch), {}, []

    def ask():
        name = f"r{len(lengths)}"
        lengths[name] = chance.choice([1, 2, 5, 9, 30])
        chance.choice([agent, second]).ask_to_run(name, script(name, lengths[name]))

    for tab in user.app.main.tabs.all:

        def allow(request_id, session=tab.session):
            allowed.append((request_id, user.clock.now))
            session.deny(request_id)  # which, unlike an allow, takes no checkpoint

        monkeypatch.setattr(tab.session, "allow", allow)
    for step in range(400):
        if step >= 50 and len(allowed) >= 5:
            break
        if len(lengths) - len(allowed) < 3:
            ask()
        match chance.choice(["resize", "resize", "tab", "card", "page", "shell", "text", "wait"]):
            case "resize":
                await glass.resize(chance.choice([15, 24, 40, 80, 130]), chance.choice([2, 4, 7, 8, 9, 12, 24, 40]))
            case "tab":
                await user.type(LEADER + chance.choice("12"), after=0)
            case "card":
                await user.type(LEADER + "c", after=0)
            case "page":
                await user.type(PAGE_DOWN, after=0)
            case "shell":
                await user.type(LEADER + chance.choice("+-h"), after=0)
            case "text":
                await user.type(chance.choice(["a\n" * 4, ctrl("u") * 8]), after=0)
        if chance.random() < 0.7:
            await user.drawn()
        await user.type(ALLOW, after=chance.choice([0.1, 0.8, 0.8]))
    assert len(allowed) >= 5
    for name, moment in allowed:
        for screen in glass.screens_before(moment):
            assert is_shown_or_announced(name, lengths[name], screen), f"{name} was allowed on\n{screen}"

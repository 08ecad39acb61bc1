import asyncio
import threading

import pytest

from signoff.core.events import RequestExpired, RequestOpened
from signoff.core.failure import SignoffError
from signoff.core.requests import Allow, Choice, Deny, Question, QuestionRequest, Reply, Withdraw
from signoff_widgets.card import view as card_view
from tests.session.harness import prompts
from tests.tui.driving import DOWN, ENTER, ESC, LEFT, PAGE_DOWN, RIGHT, SHIFT_TAB, TAB, UP, ctrl
from tests.waiting import until

ALLOW, DENY = ctrl("y"), ctrl("n")


@pytest.fixture
async def card(user, agent):
    agent.ask_to_write("r")
    await user.sees("a.txt", "Allow")


@pytest.fixture
async def focused(user, card):
    await user.press(TAB)
    await user.sees("y Allow")


async def nothing_was_answered(user, agent):
    await user.drawn()
    shown = user.session.view.first_card
    return not agent.answers and shown is not None and not shown.allowing


def queued(user):
    return [item.prompt.text for item in user.session.view.queue]


@pytest.mark.parametrize(("key", "answer", "line"), [(ALLOW, Allow(), "○ edit"), (DENY, Deny(), "denied by you")])
async def test_a_card_is_answered_from_the_prompt_and_leaves_a_line(user, agent, card, key, answer, line):
    await user.type("half a thought")
    if key == DENY:
        await user.press(key)  # the first only offers the draft as the reason
    await user.press(key)
    await user.sees(line)
    assert await until(lambda: agent.answers) == [("r", answer)] and user.draft == "half a thought"


@pytest.mark.parametrize("burst", [ESC + ALLOW, ESC + "y"])
async def test_esc_and_the_allow_key_in_one_burst_allow_nothing(user, agent, focused, burst):
    await user.press(burst)
    await user.sees("withdrawn by Stop")
    assert agent.answers == [("r", Withdraw())]


@pytest.mark.parametrize("before", ["please add tests, ", ""])
async def test_a_sentence_typed_as_a_card_appears_answers_nothing(user, agent, before):
    await user.type(before)
    agent.ask_to_write("r")
    await user.sees("Allow")
    await user.press("yes, also 1" + ENTER)
    assert await nothing_was_answered(user, agent) and queued(user) == [f"{before}yes, also 1"]


async def test_tab_in_mid_sentence_stays_in_the_prompt(user, agent, card):
    await user.press("and then ")
    await user.type(TAB, after=0.4)
    await user.sees("Pause your typing")
    await user.type("yes, also 1", after=0.4)
    assert await nothing_was_answered(user, agent) and user.draft == "and then yes, also 1"


async def test_a_word_typed_straight_after_tab_reaches_the_prompt_whole(user, agent, card):
    await user.press(TAB)
    for letter in "yes, also 1":
        await user.drawn()
        await user.type(letter, after=0.1)
    assert await nothing_was_answered(user, agent) and user.draft == "yes, also 1"


async def test_a_paste_is_text_even_on_the_focused_card(user, agent, focused):
    user.clock.now += 2
    await user.paste("y\x1b\ty\x19n")
    assert await nothing_was_answered(user, agent) and user.draft == "y\x1b\ty\x19n"


@pytest.mark.parametrize(
    ("pasted", "draft"), [("yes, do", "yes, do"), ("no way", "no way"), (f"a{ALLOW}bc", "bc"), (f"{ALLOW}it", "it")]
)
async def test_a_paste_that_the_terminal_does_not_mark_answers_nothing(user, agent, focused, pasted, draft):
    await user.press(pasted)
    assert await nothing_was_answered(user, agent) and user.draft.endswith(draft)
    await user.press(ALLOW)
    assert await until(lambda: agent.answers) == [("r", Allow())]


async def test_enter_never_answers_and_other_letters_take_the_focus_back(user, agent, focused):
    await user.press(ENTER)
    await user.sees("Enter never answers: Ctrl+Y does")
    await user.press("why")
    assert await nothing_was_answered(user, agent) and user.draft == "why"


async def test_an_answer_in_the_first_300_ms_is_ignored_with_a_hint(user, agent, card):
    await user.type(ALLOW, after=0.2)
    await user.sees("Too soon")
    assert await nothing_was_answered(user, agent)


@pytest.mark.parametrize("key", [ALLOW, "y"])
async def test_a_held_key_answers_one_of_three(user, agent, key):
    for request_id in ("1", "2", "2", "3"):
        agent.ask_to_run(request_id, f"make {request_id}", tool_id="other" if request_id == "3" else "shared")
    await user.sees("1 of 3", "make 1")
    await user.press(TAB)
    await user.press(key)
    await user.sees("1 of 2")
    await user.type(key, after=0.66)
    for _ in range(45):
        await user.type(key, after=1 / 30)
    await user.sees("Let go of the key")
    await user.press(DENY)
    await user.sees("denied by you")
    await until(lambda: len(agent.answers) > 1)
    assert agent.answers == [("1", Allow()), ("2", Deny())]


async def test_a_card_says_first_that_a_deny_takes_others_with_it(user, agent):
    for request_id in "12":
        agent.ask_to_run(request_id, deny_group="main")
    await user.sees("Deny also denies 1 other request")


async def test_the_reason_field_only_edits_its_text(user, agent, focused):
    await user.press("r")
    await user.press("any tests!?" + LEFT + "\x7f")
    assert await nothing_was_answered(user, agent)
    await user.type(ENTER)
    assert await until(lambda: agent.answers) == [("r", Deny("any tests?"))]


@pytest.mark.parametrize("key", [ctrl("y"), "\x1bOS"], ids=["allow", "always"])
async def test_no_key_allows_while_a_reason_to_deny_is_being_typed(user, agent, focused, key):
    await user.press("r")
    await user.type("no, keep it")
    await user.press(key)
    await user.sees("Nothing was allowed")
    assert await nothing_was_answered(user, agent)


async def test_esc_closes_the_reason_field_before_it_stops(user, agent, focused):
    await user.press("r")
    await user.type(ESC)
    assert await nothing_was_answered(user, agent)
    await user.type(ESC)
    assert agent.answers == [("r", Withdraw())]


async def test_a_reason_whose_card_goes_is_kept_in_the_prompt(user, agent, focused):
    await user.press("r")
    await user.type("use a set")
    agent.end()
    await until(lambda: user.draft == "use a set")


async def test_a_reason_is_stored_with_the_draft_until_it_is_sent(user, agent, focused):
    await user.press("r")
    await user.type("use ")
    await user.paste("a set")
    assert (user.session.view.draft, user.draft) == ("use a set", "")
    await user.type(ENTER)
    await until(lambda: agent.answers and not user.session.view.draft)


async def test_the_typed_answer_to_each_question_is_stored_with_the_draft(user, agent):
    agent.emit(RequestOpened(QuestionRequest("q", (Question("Which one?"), Question("Why?")))))
    await user.sees("Which one?")
    await user.press(TAB)
    await user.press(" the old way" + ENTER + "\x1b[C" + " it is fas")
    assert user.session.view.draft == "the old way\nit is fas"


async def test_a_long_command_scrolls_and_its_choices_stay_in_view(user, agent):
    agent.ask_to_run("r", "cat <<EOF\n" + "".join(f"row {number}\n" for number in range(200)) + "EOF")
    await user.sees("more lines", "Allow", "Deny")
    await user.type(PAGE_DOWN * 40)
    await user.sees("row 199", "above", "Allow", "Deny")


async def test_always_shows_its_rule_and_saves_it_only_by_the_allow_key(user, agent):
    agent.ask_to_run("1", "pytest -q")
    await user.sees("Allow")
    await user.press(TAB)
    await user.press("a")
    await user.sees("run(pytest -q)", "this session")
    await user.press(ENTER + DOWN + RIGHT)
    assert await nothing_was_answered(user, agent)
    await user.press(ALLOW)
    await user.sees("○ run")
    await user.session._parts.tasks.finish()
    agent.ask_to_run("2", "pytest -x")
    await user.type("/unfold" + ENTER)
    await user.sees("allowed by you", "allowed by rule")
    await user.press("/rules" + ENTER)
    await user.sees("Granted for this project", "used 1 time", "bind only")
    await user.type(ctrl("d"))
    await user.sees("There are no rules")


async def test_a_word_that_starts_with_a_grants_nothing(user, agent, focused):
    await user.press("also this" + ENTER)
    assert await nothing_was_answered(user, agent) and queued(user) == ["also this"]
    assert await user.session.list_rules() == []


async def test_the_full_diff_closes_on_esc_without_stopping_and_by_itself_when_its_card_goes(user, agent, focused):
    await user.press("d")
    await until(lambda: user.app.screen is not user.app.main)
    await user.press(ALLOW + ESC)
    assert user.app.screen is user.app.main and await nothing_was_answered(user, agent)
    await user.press("d")
    agent.end()
    await user.sees("withdrawn")


async def test_hunks_are_picked_on_the_card(user, agent, bench):
    before = "".join(f"line {number}\n" for number in range(30))
    (bench.project / "a.txt").write_text(before)
    agent.ask_to_write("r", text=before.replace("line 2\n", "two\n").replace("line 25\n", "late\n"))
    await user.sees("Allow")
    await user.press(TAB)
    await user.press("h")
    await user.press(" " + ENTER)
    assert await nothing_was_answered(user, agent)
    await user.press(ALLOW)
    await user.sees("partly allowed")
    assert (bench.project / "a.txt").read_text() == before.replace("line 2\n", "two\n")


async def test_a_question_has_no_default_answer(user, agent):
    agent.emit(RequestOpened(QuestionRequest("q", (Question("Which one?", choices=(Choice("A"), Choice("B"))),))))
    await user.sees("Which one?")
    await user.press(ALLOW)
    assert not agent.answers
    await user.press(DOWN)
    await user.press(ALLOW)
    assert await until(lambda: agent.answers) == [("q", Reply((("B",),)))]


async def test_cycling_the_mode_leaves_the_card_open(user, agent, card):
    await user.press(SHIFT_TAB)
    await until(lambda: user.session.view.mode == "edits")
    assert await nothing_was_answered(user, agent) and prompts(user.session) == ["first"]


@pytest.mark.parametrize("size", [(80, 24), (160, 45)])
async def test_a_card_stays_in_view_beside_a_zoomed_shell_which_keeps_the_allow_key(user, agent):
    await user.type(ctrl("x") + "z")
    await user.sees("shell")
    await user.sees_no("first\n")
    agent.ask_to_write("r")
    await user.sees("Press Ctrl+T first", "shell")
    await user.press(ALLOW)
    assert await nothing_was_answered(user, agent)
    await user.press(ctrl("t"))
    await user.press(ALLOW)
    await until(lambda: agent.allowed)


@pytest.mark.parametrize("config", ['[keys]\nallow = "f5"'])
async def test_a_rebound_key_answers_and_is_the_one_on_the_card(user, agent, card):
    await user.sees("F5 Allow")
    await user.press(ALLOW)
    assert await nothing_was_answered(user, agent)
    await user.press("\x1b[15~")
    await until(lambda: agent.allowed)


async def test_an_answer_whose_question_goes_is_kept_and_its_rest_does_not_answer_the_next_card(user, agent):
    agent.emit(RequestOpened(QuestionRequest("q", (Question("Which one?"),))))
    agent.ask_to_run("r")
    await user.sees("Which one?", "1 of 2")
    await user.press(TAB)
    await user.press(" the old wa")
    agent.emit(RequestExpired("q", "answered elsewhere"))
    await user.sees("Allow")
    await user.press("y")
    assert await nothing_was_answered(user, agent) and user.draft == "the old way"


@pytest.mark.parametrize("word", ["anyway", "hybrid"])
async def test_a_word_whose_first_letter_opens_no_dialog_answers_nothing(user, agent, word):
    agent.ask_to_run("r", "eval $x")
    await user.sees("Allow")
    await user.press(TAB)
    await user.press(word)
    assert await nothing_was_answered(user, agent) and user.draft == word


async def test_a_word_typed_while_an_allow_is_on_its_way_does_not_deny_it(user, agent, focused, monkeypatch):
    checkpoint = asyncio.Event()
    monkeypatch.setattr(user.session._parts.checkpoints.get(), "ready", checkpoint.wait)
    await user.press("y")
    await user.press("now test it")
    checkpoint.set()
    await until(lambda: agent.answers)
    assert agent.answers == [("r", Allow())] and user.draft == "now test it"


async def test_a_key_meant_for_a_diff_that_closed_by_itself_does_not_answer(user, agent, focused, bench):
    await user.press("d")
    await until(lambda: user.app.screen is not user.app.main)
    (bench.project / "a.txt").write_text("mine\n")
    await user.sees("has changed", "Deny")
    await user.press("n")
    assert await nothing_was_answered(user, agent)


async def test_an_edited_proposal_that_cannot_be_written_is_not_lost(user, agent, focused, monkeypatch):
    async def edited(*_):
        return "my version\n"

    async def full(*_):
        raise SignoffError("The disk is full")

    monkeypatch.setattr("signoff.tui.card_dialogs.edit_text", edited)
    monkeypatch.setattr(user.sessions.services.store, "record", full)
    await user.press("h")
    await user.press("e")
    await user.sees("Write your version?")
    await user.press(ALLOW)
    await user.sees("disk is full", "brings your version back")
    await user.press(UP)
    assert user.draft == "my version\n"


async def test_a_word_begun_as_the_last_card_goes_reaches_the_prompt_whole(user, agent, focused):
    await user.type("n")
    agent.end()
    await user.sees("withdrawn")
    await user.type("ow this")
    assert user.draft == "now this"


async def test_a_long_card_is_laid_out_while_keys_work_and_cannot_be_allowed_until_it_is_drawn(
    user, agent, monkeypatch
):
    may_finish, lines = threading.Event(), card_view.card_lines
    monkeypatch.setattr(card_view, "card_lines", lambda *given, **named: may_finish.wait(30) and lines(*given, **named))
    agent.ask_to_write("r", text="much the same\n" * 3000)
    await user.sees("Laying out a long request")
    await user.press(ALLOW)
    await user.type("typed")
    assert await nothing_was_answered(user, agent) and user.draft == "typed"
    may_finish.set()
    await user.sees("much the same")
    await user.press(ALLOW)
    assert await until(lambda: agent.answers) == [("r", Allow())]


async def test_a_question_beyond_the_limit_is_denied_with_the_limit_as_its_reason(user, agent):
    agent.emit(RequestOpened(QuestionRequest("q", (Question("Which?", choices=(Choice("a"),) * 501),))))
    [(_, answer)] = await until(lambda: agent.answers)
    assert isinstance(answer, Deny) and "limit of 500" in answer.reason
    await user.sees("Denied: Which?")

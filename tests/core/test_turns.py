from collections import Counter

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from signoff.core.commands import AllowRequest, AnswerQuestion, BeginTurn, DenyRequest, Stop
from signoff.core.events import AgentExited, Ending, RequestExpired, RequestOpened, TurnEnded, TurnStarted
from signoff.core.requests import Allow, Deny, Outcome, PermissionRequest, QuestionRequest, Reply, Withdraw
from signoff.core.tools import Action
from signoff.core.turns import Adopted, Closed, Interrupt, Opened, Phase, Settled, Turns, Voided

ids = st.sampled_from("abcdefgh")


def request(request_id, group=None):
    return PermissionRequest(request_id, Action.EDIT, "a.txt", deny_group=group)


class Conversation(RuleBasedStateMachine):
    """Plays every part in every order, and keeps its own account of what an agent would see on the wire."""

    def __init__(self):
        super().__init__()
        self.turns = Turns()
        self.begun = []
        self.current = None
        self.live = False
        self.user_stopped = False
        self.asked = set()
        self.waiting = set()
        self.questions = set()
        self.settled = Counter()

    def give(self, given):
        effects = self.turns.handle(given)
        for effect in effects:
            if isinstance(effect, Settled):
                self.settled[effect.request.id] += 1
                if isinstance(effect.answer, Allow | Reply):
                    assert self.live and effect.request.id in self.waiting
                    assert isinstance(given, AllowRequest | AnswerQuestion) and given.request_id == effect.request.id
                assert (effect.answer is None) == isinstance(given, AgentExited | RequestExpired)
                self.waiting.discard(effect.request.id)
        return effects

    def begin(self):
        self.current = f"turn {len(self.begun)}"
        self.begun.append(self.current)
        return self.current

    @precondition(lambda self: self.current is None)
    @rule()
    def prompt(self):
        self.live, self.user_stopped = True, False
        self.give(BeginTurn(self.begin()))

    @precondition(lambda self: self.current is None)
    @rule()
    def agent_starts_a_turn(self):
        self.live = not self.user_stopped
        assert (Interrupt() in self.give(TurnStarted(self.begin()))) == self.user_stopped

    @rule(request_id=ids, group=st.sampled_from([None, "g", "h"]), question=st.booleans())
    def ask(self, request_id, group, question):
        new = request_id not in self.asked
        self.asked.add(request_id)
        if new and question:
            self.questions.add(request_id)
        effects = self.give(RequestOpened(QuestionRequest(request_id, ()) if question else request(request_id, group)))
        assert any(isinstance(effect, Opened) for effect in effects) == (new and self.live)
        if new and self.live:
            self.waiting.add(request_id)

    @rule(request_id=ids)
    def allow(self, request_id):
        expected = request_id in self.waiting - self.questions
        assert bool(self.give(AllowRequest(request_id, "you"))) == expected

    @rule(request_id=ids)
    def reply(self, request_id):
        expected = request_id in self.waiting & self.questions
        assert bool(self.give(AnswerQuestion(request_id, "you", (("A",),)))) == expected

    @rule(request_id=ids)
    def deny(self, request_id):
        expected = request_id in self.waiting
        assert bool(self.give(DenyRequest(request_id, "you"))) == expected

    @rule(request_id=ids)
    def expire(self, request_id):
        self.give(RequestExpired(request_id, "404"))
        assert request_id not in self.turns.open

    @rule()
    def stop(self):
        was_live, self.live = self.live, False
        self.user_stopped |= was_live
        assert self.give(Stop())[:1] == ([Interrupt()] if was_live else [])

    @precondition(lambda self: self.begun)
    @rule(back=st.integers(1, 3), ending=st.sampled_from(Ending))
    def end_a_turn_perhaps_again(self, back, ending):
        turn_id = self.begun[-min(back, len(self.begun))]
        ends = turn_id == self.current
        if ends:
            self.current, self.live = None, False
        assert any(isinstance(effect, Closed) for effect in self.give(TurnEnded(turn_id, ending))) == ends

    @rule()
    def die(self):
        self.current, self.live = None, False
        self.give(AgentExited(1, ""))

    @invariant()
    def each_request_waits_in_a_live_turn_or_was_settled_once(self):
        assert set(self.turns.open) == self.waiting
        assert self.live or not self.waiting
        assert self.settled == Counter(self.asked - self.waiting)
        assert self.turns.turn_id == self.current
        assert (self.turns.phase is Phase.RUNNING) == self.live


TestConversation = Conversation.TestCase
TestConversation.settings = settings(max_examples=400, stateful_step_count=40)


@pytest.fixture
def turns():
    turns = Turns()
    turns.handle(BeginTurn("t"))
    return turns


def test_stop_interrupts_first_then_withdraws_and_refuses_the_allow(turns):
    turns.handle(RequestOpened(request("a")))
    interrupt, withdrawn = turns.handle(Stop())
    assert (interrupt, withdrawn.answer, str(withdrawn.decision)) == (Interrupt(), Withdraw(), "withdrawn by Stop")
    assert turns.handle(AllowRequest("a", "you")) == []


def test_a_turn_that_the_agent_starts_after_stop_is_interrupted_and_its_requests_withdrawn(turns):
    turns.handle(Stop())
    turns.handle(TurnEnded("t", Ending.STOPPED))
    assert turns.handle(TurnStarted("own")) == [Adopted("own"), Interrupt()]
    assert [effect.answer for effect in turns.handle(RequestOpened(request("a")))] == [Withdraw()]


def test_a_deny_takes_its_own_group_with_it_and_no_other(turns):
    for request_id, group in (("a", "main"), ("b", "main"), ("c", "child"), ("d", None)):
        turns.handle(RequestOpened(request(request_id, group)))
    settled = turns.handle(DenyRequest("a", "you", "no"))
    assert [(effect.request.id, effect.answer) for effect in settled] == [("a", Deny("no")), ("b", Deny("no"))]
    assert list(turns.open) == ["c", "d"]


def test_an_allow_that_did_not_count_is_voided_once(turns):
    turns.handle(RequestOpened(request("a")))
    turns.handle(AllowRequest("a", "you"))
    (voided,) = turns.handle(RequestExpired("a", "the agent had forgotten it"))
    assert isinstance(voided, Voided) and voided.decision.outcome is Outcome.EXPIRED
    assert turns.handle(RequestExpired("a", "again")) == []


def test_two_turns_at_once_are_a_bug(turns):
    with pytest.raises(ValueError, match="while t is running"):
        turns.handle(BeginTurn("u"))

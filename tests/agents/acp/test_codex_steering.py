"""Orders of Codex's messages that the real one produces too rarely for a test."""

from types import SimpleNamespace

import pytest

from signoff.agents.acp.codex_steering import CodexSteers
from signoff.agents.acp.connection import RpcError
from signoff.agents.acp.prompts import text_block
from signoff.agents.acp.steering import Steer
from signoff.core.events import SteerDelivered, SteerLost, SteerRefused


class Codex:
    def __init__(self):
        self.events, self.replies, self.history = [], [], ["no", "go"]
        connection = SimpleNamespace(request=lambda method, params, on_reply: self.replies.append(on_reply))
        self.steers = CodexSteers(connection, "s", self.events.append, self.load, lambda _: False)
        self.steers.begin_turn([text_block("go")])
        self.status("active")

    def status(self, status):
        self.update("session_info_update", _meta={"codex": {"threadStatus": {"type": status}}})

    def update(self, kind, **fields):
        return self.steers.hear("session/update", {"update": {"sessionUpdate": kind, **fields}})

    def steer(self, words):
        self.steers.add(Steer(words, [text_block(words)]))
        self.replies.pop()({"outcome": "injected"})

    async def load(self):
        for words in self.history:
            assert self.update("user_message_chunk", content=text_block(words))
            assert self.update("agent_message_chunk", content=text_block("An old reply"))


@pytest.mark.parametrize("was_read", [True, False])
async def test_output_that_crossed_a_steer_is_checked_against_the_history_after_a_stop(was_read):
    codex = Codex()
    codex.steer("no")
    codex.update("agent_message_chunk")
    codex.history += ["no"] * was_read
    assert not codex.steers.are_settled(is_cut_off=True)
    await codex.steers.settle()
    assert codex.events == [SteerDelivered("no"), *([] if was_read else [SteerLost("no")])]


async def test_the_history_is_not_read_once_a_further_call_has_begun():
    codex = Codex()
    codex.update("tool_call")
    codex.steer("no")
    codex.update("tool_call")
    assert codex.events == []
    for kind in ("usage_update", "tool_call") * 2:
        codex.update(kind)
    assert codex.events == [SteerDelivered("no")] and codex.steers.are_settled(is_cut_off=True)


async def test_a_refused_steer_is_not_overtaken():
    codex = Codex()
    for words in ("one", "two"):
        codex.steers.add(Steer(words, [text_block(words)]))
    codex.replies.pop()(RpcError(-32600, "No images"))
    assert codex.events == [SteerRefused("one", "No images"), SteerRefused("two")] and codex.replies == []


@pytest.mark.parametrize("work_crosses_the_reply", [True, False])
async def test_steers_that_find_no_turn_go_again_in_order_at_the_next_sign_of_work(work_crosses_the_reply):
    codex = Codex()
    codex.status("idle")
    for words in ("one", "two"):
        codex.steers.add(Steer(words, [text_block(words)]))
    assert codex.replies == []
    codex.status("active")
    if work_crosses_the_reply:
        codex.update("tool_call")
    codex.replies.pop()({"outcome": "promptRequired"})
    if not work_crosses_the_reply:
        assert codex.replies == []
        codex.update("tool_call")
    for _ in range(2):
        codex.replies.pop()({"outcome": "injected"})
    for kind in ("usage_update", "tool_call"):
        codex.update(kind)
    assert codex.events == [SteerDelivered("one"), SteerDelivered("two")] and codex.replies == []

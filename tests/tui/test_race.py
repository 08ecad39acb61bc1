"""A race from the keyboard."""

import asyncio

import pytest

from signoff.core.failure import SignoffError
from signoff.core.transcript import UserMessage
from signoff.session import races
from signoff.session.opening import LAST_AGENT
from tests.session.harness import blocks, idle, notices
from tests.session.racing import agent_of, config_for, finish
from tests.tui.driving import DOWN, ENTER, ESC, TAB, ctrl
from tests.waiting import until
from tests.workspace.project import commit_all, numbered, put

RACE = "/race --worktree red blue" + ENTER


@pytest.fixture
def config(tmp_path):
    (tmp_path / "project").mkdir()
    put(tmp_path / "project", {"a.txt": numbered()})
    commit_all(tmp_path / "project")
    return config_for(tmp_path / "project") + '[agents.codex]\ncommand = ["true"]\n'


async def start(user):
    await user.type(RACE + "Make it good" + ENTER)
    await user.sees("Overview", "Race  Make it good")
    return user.sessions.all[1:]


async def test_hunks_from_two_attempts_are_applied_and_the_rest_is_discarded(user, bench):
    red, blue = await start(user)
    await finish(bench, red, {"a.txt": numbered(l2="good", l29="red")})
    await finish(bench, blue, {"a.txt": numbered(l2="bad", l15="blue")})
    await user.sees("1 of 2 passed", "1 file +2 −2", "✓ passed", "✗ failed")

    await user.type("d")
    await user.sees("Attempt A (", "whole session", "red")
    await user.type(ESC)
    await user.sees("Overview")
    await user.type("a")
    await user.sees("hunk 1 of 2")
    await user.type("nh")
    await user.press(ctrl("y"))
    await user.sees("Overview", "✓ applied", "a part is applied")
    await user.type(DOWN)
    await user.type("a")
    await user.sees("Attempt B (", "1 of 1 file ticked")
    await user.press(ctrl("y"))
    await user.sees("a.txt: both sides changed the same lines, in hunk 1")
    await user.type("u")
    await user.sees("[~] M a.txt")
    await user.press(ctrl("y"))
    await user.sees("Overview", "discard the rest with X")
    assert (bench.project / "a.txt").read_text() == numbered(l2="good", l15="blue")

    await user.type("X")
    await user.sees("Discard the rest?", "A (red)")
    await user.press("y")
    await user.sees("Discarded 1 attempt")
    await until(lambda: not red.view.workspace.working.exists())
    assert user.sessions.all[1:] == [blue] and "Race" not in user.text()


async def test_a_follow_up_goes_to_all_or_to_one_and_one_stop_ends_all(user, bench):
    red, blue = await start(user)
    for attempt in (red, blue):
        await finish(bench, attempt, {})
    await user.type("F")
    await user.sees("Follow-up to A (red), B (blue)")
    await user.type("Try harder" + ENTER)
    await user.sees("Overview")
    for attempt in (red, blue):
        assert (await agent_of(attempt)).prompts[-1].text == "Try harder"
    await user.type(DOWN)
    await user.type("S")
    await idle(blue)
    assert red.view.turn

    await user.type("f")
    await user.sees("Follow-up to B (blue)")
    await user.type("Only you" + ENTER)
    await user.sees("Overview")
    await agent_of(blue)
    assert await bench.services.store.recall(LAST_AGENT) not in ("red", "blue")
    await user.type(ESC)
    await user.sees("Stop all")
    await user.type(ESC)
    await asyncio.gather(idle(red), idle(blue))
    assert [len(blocks(attempt, UserMessage)) for attempt in (red, blue)] == [2, 3]


async def test_a_failed_check_is_sent_back_and_a_discard_leaves_the_cursor_in_the_race(user, bench):
    red, _ = await start(user)
    await finish(bench, red, {})
    await user.sees("no changes", "^R Send the failure")
    await user.type(ctrl("r"))
    assert "grep -q good" in (await agent_of(red)).prompts[-1].text
    await user.sees("Overview", "2 running")
    await user.type("x")
    await user.sees("Discard the private copy?")
    await user.press(ENTER)
    await user.sees("▸ 2  B blue")


async def test_only_the_card_in_view_can_be_answered(user):
    attempts = await start(user)
    agents = [await agent_of(attempt) for attempt in attempts]
    for number, agent in enumerate(agents):
        agent.ask_to_run("run", f"make {number}")
    await user.sees("2 waiting", "asks to run make 1")
    await user.press(ctrl("y"))
    await user.press("y")
    await user.sees("Enter goes there")
    await user.type(TAB + ENTER + ctrl("y"))
    await user.sees("Run a command", "make 1")
    assert not any(card.allowing for attempt in attempts for card in attempt.view.cards.values())
    assert [agent.allowed for agent in agents] == [[], []]
    await user.press(ctrl("y"))
    await until(lambda: agents[1].allowed)
    assert not agents[0].allowed


async def test_a_race_that_is_called_off_or_cannot_start_keeps_the_prompt(user, bench, agents, monkeypatch):
    await user.type(RACE)
    await user.key_by_key("See @missing.txt ")
    await user.type(ENTER)
    await user.sees("Cannot attach missing.txt", "Race: red, blue, each in a worktree")
    assert user.draft == "See @missing.txt "

    aligning = asyncio.Event()

    async def never(*_):
        aligning.set()
        await asyncio.Event().wait()

    monkeypatch.setattr(races, "with_store", never)
    await user.type(ctrl("u") + "Do it" + ENTER, after=2)
    await aligning.wait()
    await user.type(ESC)
    await until(lambda: len(user.sessions.all) == 1 and not list(bench.services.data.glob("worktrees/*/*")))
    assert user.draft == "Do it" and "Race: red" in user.text()

    await user.type(ESC)
    await user.sees("Called off")
    await user.type(ENTER, after=2)
    await until(lambda: user.session.view.turn)
    assert len(user.sessions.all) == 1


async def test_without_a_sandbox_the_user_is_told_before_anything_is_sent(user, monkeypatch):
    probed = asyncio.Event()

    async def refuse(*_):
        await probed.wait()
        raise SignoffError("The sandbox cannot work here", "bubblewrap is not installed.")

    monkeypatch.setattr(races, "require_sandbox", refuse)
    await user.type("/race red red" + ENTER + "Do it" + ENTER)
    probed.set()
    await user.sees("Not sent yet", "No sandbox", "bubblewrap is not installed")
    assert len(user.sessions.all) == 1
    await user.type(ENTER, after=2)
    await user.sees("Overview", "A red", "B red")
    assert all("with no sandbox" in notices(attempt) for attempt in user.sessions.all[1:])


async def test_installs_and_trust_are_settled_before_the_prompt_goes(user, bench, monkeypatch):
    await user.type("/race --worktree red claude" + ENTER)
    await user.sees("Install Claude?")
    await user.type(ESC)
    await user.sees("The race is off")
    assert not user.tab.composer.redirect

    installed = []

    async def install(spec, *_):
        installed.append(spec.name)

    monkeypatch.setattr("signoff.agents.install.install", install)
    await user.type("/race --worktree red claude" + ENTER, after=2)
    await user.sees("Install Claude?")
    await user.press(ENTER)
    await user.sees("Installed Claude", "Race: red, Claude, each in a worktree")
    assert installed == ["claude"]
    await user.type(ESC)

    put(bench.project, {".codex/config.toml": ""})
    await user.type("/race --worktree codex codex" + ENTER + "Do it" + ENTER, after=2)
    await user.sees("Trust this folder?")
    assert (len(user.sessions.all), user.draft) == (1, "Do it")
    await user.press(ctrl("y"))
    await user.sees("Race  Do it")
    await asyncio.gather(*map(agent_of, user.sessions.all[1:]))


async def test_names_are_completed_and_enter_ends_the_list(user):
    await until(lambda: user.session.view.models.all)
    await user.type("/race" + ENTER)
    await user.sees("Name 2 to 4", "blue", "opencode:lab/b")
    for word in ("--w", "bl"):
        await user.type(word, after=2)
        await user.type(TAB)
        await until(lambda: user.draft.endswith(" "))
    await user.type("red:my/own" + ENTER)
    await user.sees("Race: blue, red my/own, each in a worktree")

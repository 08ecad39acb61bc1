"""Leaving signoff running, and coming back to it. Every socket here is one that the test's own signoff made."""

import asyncio
import json
import os
import random
import re
import shlex
import signal
import socket
import stat
import sys
import tempfile
import termios
from pathlib import Path

import psutil
import pytest

from signoff.core.guard import RELEASE, SETTLING
from signoff.core.transcript import UserMessage
from signoff.detach.registry import take_notes
from signoff.store.store import Store
from tests.e2e.detaching import ON_HANG_UP, detach, is_restored, listed_as, running
from tests.e2e.user import ALLOW, ENTER, ESC, Screen, ctrl
from tests.fakes import unasking_agent
from tests.sandbox.place import make_repository, require_bubblewrap
from tests.waiting import until


def agent_starts(user):
    return sum(message.get("method") == "initialize" for message in user.received())


async def test_a_turn_a_draft_and_a_shell_go_on_and_keys_from_before_the_attach_do_nothing(user):
    told = user.home / "told"
    user.use_fake_agent(f'notify.command = ["tee", "{told}"]')
    async with user.screen() as first:
        await first.ready()
        first.play({"say": "Working"}, {"wait": "go"}, {"run": "touch made"})
        await first.wait_for("Working")
        first.type(ctrl("t"))
        first.say("kept=$((6 * 7)); echo set $kept; until [ -e go ]; do sleep 0.1; done; seq 200000; touch flooded")
        await first.wait_for("set 42")
        first.type(ctrl("t") + "half a thought")
        await first.wait_for("half a thought")
        first.type("\x18Dls" + ENTER)  # the rest is typed ahead, for the user's shell
        assert await first.wait() == 0 and is_restored(first)
        assert "Detached with 1 session, 1 working" in first.text()
    await listed_as(user, "detached, working")
    (user.project / "go").touch()
    await listed_as(user, "detached, waiting")
    await until(lambda: (user.project / "flooded").exists() and told.exists() and told.read_text(), 90)
    assert json.loads(told.read_text())["detached"] is True
    (row,) = user.json_of("sessions")
    assert (row["detached"], row["state"]) == (True, "waiting")
    assert "[detached, waiting]" in user.run("sessions").stdout
    assert f"signoff stop {row['id']}" in user.run("run", "--resume", row["id"], "Hello").stderr
    folder = Path(running(user)[0].folder)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (folder, folder / "socket")] == [0o700, 0o600]

    async with user.screen("-c", "--deny", "run(touch *)") as refused:
        assert await refused.wait() == 1 and "--deny cannot apply" in refused.text()
    await asyncio.sleep(SETTLING)  # long enough for a card that was drawn to nobody to count as seen
    async with user.screen("-c", columns=90, rows=30) as second:
        second.type(ALLOW + "pending" + ENTER)
        await second.until(lambda: "touch made" in second.card() and "half a thought" in second.text())
        second.type("!")
        await second.wait_for("half a thought!")
        assert not user.answers_received() and len(user.prompts_received()) == 1
        assert "F1 help" in second.lines()[-1] and b"\x1b]2;" in second.raw
        assert max(int(row) for row in re.findall(rb"\x1b\[(\d+);\d+H", second.raw)) == 30
        await second.answer("touch made")
        await second.until((user.project / "made").exists)
        second.type(ctrl("t"))
        second.say("echo still $kept")
        await second.wait_for("still 42")
        second.type(ctrl("t"))
        await second.quit()
        assert is_restored(second)
    await user.nothing_left()
    assert agent_starts(user) == 1 and not list((user.data / "running").iterdir())


async def test_a_second_terminal_takes_over_with_its_own_colours_and_stop_ends_everything(user):
    async with user.screen("--mode", "auto") as first:
        await first.ready()
        first.play(
            {"run": "trap '' TERM HUP; sleep 1001 >/dev/null 2>&1 &", "ask": False}, {"say": "Up"}, {"wait": None}
        )
        await first.wait_for("Up")
        session = await detach(first)
    plain = user.environment | {"COLORTERM": ""}
    async with user.screen("--resume", session[:6]) as second:
        await second.wait_for("Up")
        async with Screen([user.program, "-c"], cwd=user.project, env=plain, columns=80, rows=24) as third:
            await third.wait_for("Up")
            assert await second.wait() == 0 and "taken over" in second.text() and is_restored(second)
            assert b"48;2;" in second.raw and b"48;2;" not in third.raw and b"48;5;" in third.raw
            await listed_as(user, "attached, working")
            assert running(user)[0].mode == "auto"
            stopped = await asyncio.to_thread(user.run, "stop", session)
            assert stopped.returncode == 0 and f"Stopped {session}" in stopped.stdout
            assert await third.wait() == 143 and is_restored(third)
    await user.nothing_left()
    again = user.run("stop", session)
    assert again.returncode == 1 and "No session" in again.stderr
    assert [(row["detached"], row["state"]) for row in user.json_of("sessions")] == [(False, None)]


async def test_a_dialog_that_stayed_open_takes_no_answer_until_the_new_terminal_has_shown_it(user):
    stalled = "import os, sys, termios; termios.tcflow(1, termios.TCOOFF); os.execv(sys.argv[1], sys.argv[1:])"
    async with user.screen() as first:
        await first.ready()
        first.play({"say": "Working"}, {"wait": None})
        await first.wait_for("Working")
        first.type(ctrl("q"))
        await first.wait_for("Quit signoff?")
        await detach(first)
    command = [sys.executable, "-c", stalled, user.program, "-c"]
    async with Screen(command, cwd=user.project, env=user.environment) as second:
        await listed_as(user, "attached, working")
        for key in (ENTER, "y"):
            await asyncio.sleep(RELEASE)
            second.type(key)
        await asyncio.sleep(SETTLING)
        await listed_as(user, "attached, working")
        with second.open_other_end() as terminal:
            termios.tcflow(terminal, termios.TCOON)
        await second.wait_for("Quit signoff?")
        await second.confirm("Quit signoff?", "y")
        assert await second.wait() == 0


async def test_the_session_list_takes_the_terminal_to_a_detached_session(user):
    async with user.screen() as first:
        await first.ready()
        first.say("Remember the walrus")
        await first.wait_for("You said: Remember")
        await detach(first)
    async with user.screen() as second:
        await second.wait_for("Detached here: 1 session")
        second.type(ctrl("s"))
        await second.wait_for("detached, idle")
        second.type(ENTER)
        await listed_as(user, "attached, idle")
        await second.until(lambda: "You said: Remember" in second.text() and "detached" not in second.text())
        second.say("And the carpenter")
        await second.wait_for("You said: And the carpenter")
        await second.quit()
    await user.nothing_left()


async def test_a_hang_up_detaches_if_the_config_says_so_and_auto_becomes_ask(user):
    user.use_fake_agent(ON_HANG_UP)
    async with user.screen("--mode", "auto") as first:
        await first.ready()
        first.play({"say": "Working"}, {"wait": "go"}, {"run": "touch made"})
        await first.wait_for("Working")
        await listed_as(user, "attached, working")
        first.hang_up()
        assert await first.wait() == 129
    await listed_as(user, "detached, working")
    (user.project / "go").touch()
    await listed_as(user, "detached, waiting")
    async with user.screen("-c") as second:
        await second.wait_for("went from auto to ask")
        await second.read_card("touch made")
        second.type(ESC + ALLOW)
        await second.wait_for("withdrawn")
        second.kill(signal.SIGTERM)
        assert await second.wait() == 143
    await user.nothing_left()
    assert user.answers_received() == ["cancelled"] and not (user.project / "made").exists()


async def test_a_prompt_that_waits_for_its_agent_to_start_counts_as_work(user):
    user.use_fake_agent(ignore=["initialize"])
    async with user.screen() as screen:
        await screen.ready()
        screen.say("Hello")
        await screen.wait_for("Hello")
        await detach(screen)
    await listed_as(user, "detached, working")


async def test_a_detached_session_with_only_a_shell_is_not_listed_as_a_draft(user):
    async with user.screen() as screen:
        await screen.ready()
        screen.say("!echo $((6 * 7))th")
        await screen.wait_for("42th")
        await detach(screen)
    assert "(no prompt yet)" in user.run("sessions").stdout


async def test_a_hang_up_leaves_no_blank_signoff_running(user):
    user.use_fake_agent(ON_HANG_UP)
    async with user.screen() as screen:
        await listed_as(user, "attached, idle")
        screen.hang_up()
        await user.nothing_left()
    assert not take_notes(user.data)


async def test_a_stalled_terminal_holds_up_no_turn_shows_no_card_and_still_sends_stop(user):
    user.use_fake_agent('permissions.allow = ["run(touch streamed)"]')
    flood = {"say": "Many words of a reply that nobody reads. ", "repeat": 400, "chunk": 40, "delay": 0.003}
    async with user.screen() as screen:
        await screen.ready()
        screen.play({"say": "Working"}, {"wait": "go"}, flood, {"run": "touch streamed"}, {"run": "touch made"})
        await screen.wait_for("Working")
        with screen.open_other_end() as terminal:
            termios.tcflow(terminal, termios.TCOOFF)
            (user.project / "go").touch()
            await screen.until((user.project / "streamed").exists)
            await asyncio.sleep(SETTLING * 3)
            screen.type(ALLOW)
            await asyncio.sleep(SETTLING)
            screen.type(ESC)
            await screen.until(lambda: len(user.answers_received()) == 2)
            termios.tcflow(terminal, termios.TCOON)
        await screen.wait_for("withdrawn")
    assert user.answers_received() == ["allow_once", "cancelled"]


async def test_an_agents_descendants_and_the_shell_pane_are_refused(user):
    program = shlex.quote(str(user.program))
    async with user.screen() as first:
        await first.ready()
        stop = f"{program} stop $(cat id) 2>said; echo $? >>said; mv said by-agent"
        first.play({"wait": "go"}, {"run": f"(({stop}) >/dev/null 2>&1 &)", "ask": False}, {"wait": None})
        await first.until(user.prompts_received)
        session = await detach(first)
    (user.project / "id").write_text(session)
    (user.project / "go").touch()
    await until((user.project / "by-agent").exists, 90)
    assert re.search(r"started by an agent.*\n1\n", (user.project / "by-agent").read_text())
    async with user.screen("-c", columns=200) as second:
        await second.wait_for("Stop")
        second.type(ctrl("t"))
        second.say(f"{program} -c; echo ended with $?")
        await second.wait_for("ended with 1")
        assert "runs inside that signoff" in second.text()


async def test_a_sandbox_does_not_see_the_socket_and_stays_in_auto_after_a_hang_up(user):
    require_bubblewrap()
    make_repository(user.project, user.environment)
    user.configure(ON_HANG_UP)
    async with user.screen("--sandbox", "--acp", shlex.join(unasking_agent.COMMAND), columns=160) as first:
        await first.ready()
        await listed_as(user, "attached, idle")
        path = Path(running(user)[0].folder, "socket")
        first.type(ctrl("t"))
        first.say(f"test -e {path}; echo looked $?")
        await first.wait_for("looked 1")
        assert path.is_socket()
        first.hang_up()
        await listed_as(user, "detached, idle")
    assert running(user)[0].mode == "auto"


async def test_children_reach_the_ssh_agent_of_the_terminal_that_is_attached(user):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket(socket.AF_UNIX) as later:
        later.bind(f"{folder}/later")
        later.listen()
        user.environment["SSH_AUTH_SOCK"] = f"{folder}/first"
        async with user.screen() as first:
            await first.ready()
            first.play({"run": "printf %s $SSH_AUTH_SOCK > seen", "ask": False}, {"say": "Noted"})
            await first.wait_for("Noted")
            link = Path((user.project / "seen").read_text())
            assert link.readlink() == Path(folder, "first")
            await detach(first)
        user.environment["SSH_AUTH_SOCK"] = f"{folder}/later"
        async with user.screen("-c") as second:
            await second.wait_for("Noted")
            with socket.socket(socket.AF_UNIX) as ssh:
                ssh.connect(str(link))
            await second.quit()
    assert not os.path.lexists(link)


@pytest.mark.parametrize(
    ("victim", "is_detached"), [("client", False), ("holder", False), ("app", False), ("holder", True), ("app", True)]
)
async def test_a_kill_of_any_of_the_three_leaves_the_store_whole_and_no_process(user, victim, is_detached):
    user.use_fake_agent('permissions.allow = ["run(true *)"]')
    chance = random.Random(f"{victim} {is_detached}")
    stream = {"say": "Some words of the reply. ", "repeat": 8, "chunk": 10, "delay": 0.002}
    steps = [step for index in range(12) for step in (stream, {"run": f"true {index}"})]
    async with user.screen() as screen:
        await screen.ready()
        screen.play({"run": "trap '' TERM HUP; sleep 1001 >/dev/null 2>&1 &", "ask": False}, {"wait": "go"}, *steps)
        await screen.until(user.prompts_received)
        holder, app = screen.holder_and_app()
        target = {"client": psutil.Process(screen.pid), "holder": holder, "app": app}[victim]
        if is_detached:
            await detach(screen)
        (user.project / "go").touch()
        wanted = chance.randrange(1, 10)
        await screen.until(lambda: len(user.answers_received()) >= wanted)
        await asyncio.sleep(chance.random() / 30)
        target.kill()
        await user.nothing_left()
        assert await screen.wait() == (0 if is_detached else 1 if victim == "holder" else -signal.SIGKILL)
        await screen.until(lambda: is_restored(screen))
    store = Store(user.data)
    await store.check()
    (hit,) = await store.sessions()
    saved, record = await store.load(hit.record.id), await store.decisions()
    await store.close()
    assert [block.text for block in saved.blocks if isinstance(block, UserMessage)] == user.prompts_received()
    allowed = {f"true {index}" for index in range(user.answers_received().count("allow_once"))}
    assert allowed <= {entry.subject for entry in record if entry.outcome == "allowed"}
    assert not running(user) and not list(user.data.glob("running/*"))
    if is_detached:
        async with user.screen("-c") as screen:
            await screen.wait_for(
                f"{'killed by signal 9' if victim == 'app' else 'holder process'} while it was detached"
            )

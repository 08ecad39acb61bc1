"""However signoff ends, nothing that it started remains, and nothing that was typed is lost."""

import asyncio
import re
import select
import signal
import sys
import termios
from pathlib import Path

import psutil
import pytest

from tests.core.test_redaction import SECRET
from tests.e2e.planted_bug import with_a_bug
from tests.e2e.user import UP, Screen, ctrl

OWN_SESSION = f'{sys.executable} -c \'import os; os.setsid(); os.execlp("sleep", "sleep", "1001")\''
DRAFT = "A long thought, 很长的想法, that ends here"


def sleeps(user):
    return sorted(each.cmdline()[1] for each in user.processes() if each.info["name"] == "sleep")


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM, signal.SIGKILL, None], ids=str)
async def test_the_agent_its_strays_and_the_shells_jobs_all_end(user, number):
    async with user.screen("--mode", "auto") as screen:
        await screen.ready()
        stray = f"trap '' TERM HUP; {OWN_SESSION} >/dev/null 2>&1 &"
        screen.play({"run": stray, "ask": False}, {"wait": None, "deaf": True})
        screen.type(ctrl("t"))
        screen.say("nohup sleep 1002 >/dev/null 2>&1 & sleep 1003")
        await screen.until(lambda: sleeps(user) == ["1001", "1002", "1003"])
        if number:
            screen.kill(number)
        else:
            screen.hang_up()
        await user.nothing_left()
        assert await screen.wait() == (-number if number == signal.SIGKILL else 128 + (number or signal.SIGHUP))


def is_stored(user, text):
    return any(text.encode() in path.read_bytes() for path in user.data.glob("*.sqlite*"))


async def test_a_draft_comes_back_after_ctrl_c_up_and_a_kill(user):
    async with user.screen() as screen:
        await screen.ready()
        screen.say("First")
        await screen.wait_for("You said: First")
        screen.type("Cleared by a slip" + ctrl("c"))
        await screen.wait_for("brings it back")
        screen.type(UP)
        await screen.wait_for("Cleared by a slip")
        screen.type(ctrl("c") + DRAFT)
        await screen.wait_for(DRAFT)
        screen.type(UP)
        await screen.wait_for("Cleared by a slip")
        await screen.until(lambda: is_stored(user, DRAFT))
        screen.kill()
    async with user.screen() as screen:
        await screen.wait_for("has an unsent draft")
        screen.type(UP)
        await screen.wait_for(DRAFT)
        screen.kill()
    async with user.screen("-c") as screen:
        await screen.wait_for(DRAFT)
        screen.say("!")
        await screen.wait_for("You said: A long")
    assert user.prompts_received() == ["First", f"{DRAFT}!"]


@pytest.mark.parametrize(
    "place", ["tui.keyboard:Keyboard.paste", "core.transcript_writer:TranscriptWriter.update_tool"]
)
async def test_a_crash_restores_the_terminal_keeps_the_draft_and_names_a_redacted_log(user, place):
    async with Screen(with_a_bug(place), cwd=user.project, env=user.environment, columns=200) as screen:
        await screen.ready()
        screen.say('SCRIPT:[{"say": "\\u0057aiting"}, {"wait": "go"}, {"run": "true", "ask": false}]')
        await screen.wait_for("Waiting")
        screen.type(DRAFT)
        if place.endswith("paste"):
            screen.paste("boom")
        else:
            await screen.wait_for(DRAFT)
            (user.project / "go").touch()
        assert await screen.wait() == 70
        line_mode = termios.ICANON | termios.ECHO | termios.ISIG
        assert termios.tcgetattr(screen.fd)[3] & line_mode == line_mode
        last_set = dict(re.findall(rb"\x1b\[\?(\d+)([hl])", screen.raw))
        assert {mode for mode, state in last_set.items() if state == b"h"} <= {b"7", b"25"} and last_set[b"25"] == b"h"
        log = Path(re.search(r"secrets removed: (\S+)", screen.text())[1]).read_text()
    assert "RuntimeError: a bug, with token=[redacted]" in log and SECRET.encode() not in screen.raw
    assert b"Traceback" not in screen.raw
    await user.nothing_left()
    async with user.screen("-c") as screen:
        await screen.wait_for(DRAFT)


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM], ids=str)
@pytest.mark.parametrize("stall", ["unread", "stopped"])
async def test_a_signal_ends_everything_while_the_terminal_does_not_read(user, number, stall):
    async with user.screen("--mode", "auto") as screen:
        await screen.ready()
        screen.play({"say": "Working"}, {"wait": None})
        await screen.wait_for("Working")
        screen.type(DRAFT + ctrl("t"))
        screen.say("seq 1000000000 9000000000")
        await screen.wait_for(re.compile(r"│ 1\d{8}[1-9]"))
        asyncio.get_running_loop().remove_reader(screen.fd)
        with screen.open_other_end() as terminal:
            if stall == "stopped":
                termios.tcflow(terminal, termios.TCOOFF)
            await screen.until(lambda: not select.select([], [terminal], [], 0)[1])
            # The client takes CPU time until the holder has told the app to skip frames.
            await screen.until(lambda: psutil.Process(screen.pid).cpu_percent(0.2) == 0)
            screen.kill(number)
            await user.nothing_left()
        assert await screen.wait() == 128 + number
    assert is_stored(user, DRAFT)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM], ids=str)
async def test_review_comments_come_back_as_a_draft_with_the_half_typed_one(user, number):
    async with user.screen("--mode", "edits") as screen:
        await screen.ready()
        screen.play({"write": "a.txt", "content": "one\ntwo\n"})
        await screen.wait_for("1 file")
        screen.say("/diff")
        await screen.wait_for("file 1 of 1")
        screen.type("cA whole comment\r")
        await screen.wait_for("1 comment")
        screen.type("jjcHalf of anoth")
        await screen.until(lambda: is_stored(user, "Half of anoth"))
        screen.kill(number)
        await screen.wait()
    async with user.screen("-c") as screen:
        await screen.wait_for("Half of anoth")
        assert "A whole comment" in screen.text()

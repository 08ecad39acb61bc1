"""`signoff run`, as a script sees it: two streams and an exit code."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.core.test_redaction import HARMLESS, LINES, SECRET
from tests.e2e.planted_bug import with_a_bug
from tests.e2e.user import json_lines
from tests.fakes.fake_acp_agent import script
from tests.waiting import until

MANUAL = (Path(__file__).parents[2] / "docs/command-line.md").read_text()
ENDLESS = script({"say": "word ", "repeat": 100_000, "chunk": 5, "delay": 0.01})
SLASH_COMMAND = re.compile(r"(?<!type)(^| )/(retry|restart|login|model|agent|diff)\b", re.MULTILINE)


def documented_fields(heading):
    """The names in the first column of the table under that heading."""
    section = re.split(r"\n#+ ", MANUAL.partition(f"# {heading}\n")[2])[0]
    return set(re.findall(r"`(\w+)`", "".join(re.findall(r"^\|([^|]*)\|", section, re.MULTILINE))))


def test_the_prompt_comes_from_an_argument_or_stdin_and_only_the_reply_goes_to_stdout(user):
    steps = {"think": "hidden"}, {"say": "一\x1b[1m"}, {"think": "more"}, {"say": "two"}
    done = user.run("run", script(*steps))
    assert (done.returncode, done.stdout, done.stderr) == (0, "一\x1b[1m\n\ntwo\n", "")
    user.environment |= {"LANG": "C", "PYTHONIOENCODING": "ascii"}
    assert user.run("run", given="\ufeff你好\n").stdout == "You said: 你好\n"
    assert user.prompts_received() == [script(*steps), "你好\n"]


def test_a_plan_is_printed_and_denied_even_in_auto(user):
    call = {"toolCallId": "c", "kind": "switch_mode", "rawInput": {"plan": "# The plan"}}
    options = [{"optionId": kind, "kind": kind, "name": kind} for kind in ("allow_once", "reject_once")]
    step = {"ask": "session/request_permission", "params": {"toolCall": call, "options": options}}
    done = user.run("run", "--mode", "auto", script(step))
    assert (done.returncode, done.stdout, user.answers_received()) == (3, "# The plan\n", ["reject_once"])
    assert "Nobody can approve a plan" in done.stderr and "--allow" not in done.stderr


def test_a_question_gets_its_own_advice_and_a_later_denial_the_usual_one(user):
    schema = {"properties": {"pick": {"type": "string", "enum": ["up", "down"]}}}
    asks = {"ask": "elicitation/create", "params": {"mode": "form", "message": "Which?", "requestedSchema": schema}}
    question, its_advice, _, usual = user.run("run", script(asks, {"write": "a.txt"})).stderr.splitlines()
    assert question.startswith("signoff: denied by signoff run: question Which?")
    assert "signoff run -c" in its_advice and "--mode" not in its_advice and "--mode" in usual


def test_dir_is_where_the_agent_works_and_c_continues_the_last_session_there(user):
    (other := user.project / "other").mkdir()
    assert user.run("run", other, "--mode", "edits", "-", given=script({"write": "a.txt"})).returncode == 0
    assert (other / "a.txt").exists()
    refused = user.run("run", "-c", "Go on")
    assert refused.returncode == 1 and f"no session to continue in {user.project}\n" in refused.stderr
    first = user.json_of("run", "-c", "other", "Go on")[0]
    assert (first["directory"], first["mode"]) == (str(other), "edits")
    assert [session["id"] for session in user.json_of("sessions")] == [first["id"]]
    assert [message.get("method") for message in user.received()].count("session/new") == 1


def test_what_would_need_a_card_is_denied_on_stderr_and_the_turn_goes_on(user):
    user.use_fake_agent('permissions.allow = ["run(touch *)"]')
    steps = {"write": "a.txt"}, {"run": "touch b.txt"}, {"run": "mkdir c\u200b\nls"}, {"say": "Finished."}
    done = user.run("run", script(*steps))
    assert (done.returncode, done.stdout, os.listdir(user.project)) == (3, "Finished.\n", ["b.txt"])
    first, advice, second = done.stderr.splitlines()
    assert (first, "--mode" in advice) == ("signoff: denied by signoff run: edit a.txt", True)
    assert second == "signoff: denied by signoff run: run mkdir c\\u{200B}\\nls"


def test_every_json_line_has_exactly_the_fields_that_the_manual_promises(user):
    plan = {"sessionUpdate": "plan", "entries": [{"content": "Look", "status": "in_progress", "priority": "low"}]}
    steps = [{"think": "Hm"}, {"update": plan}, {"say": "First."}, {"write": "a.txt", "content": "1\n2\n"}]
    steps += [{"write": ".env"}, {"run": "echo out; exit 4"}, {"say": "Last words", "chunk": 2, "delay": 0.02}]
    done = user.run("run", "--json", "--mode", "auto", script(*steps, {"end": "max_tokens"}))
    events = json_lines(done.stdout)
    kinds = {"session", "reasoning", "text", "plan", "tool", "decision", "notice", "end"}
    assert {event["type"] for event in events} == kinds
    for event in events:
        heading = "`text` and `reasoning`" if "part" in event else f"`{event['type']}`"
        assert set(event) - {"type"} == documented_fields(heading)
    start, end = events[0], events[-1]
    assert (start["type"], end["session"], end["exit_code"], done.returncode) == ("session", start["id"], 3, 3)
    assert [end[name] for name in ("ending", "reply", "denials", "files", "added")] == ["done", "Last words", 1, 1, 2]
    assert "".join(event["text"] for event in events if event["type"] == "text") == "First.Last words"
    tools = {event["id"]: event for event in events if event["type"] == "tool"}.values()
    assert [(tool["status"], tool["exit_code"], tool["output"], tool["paths"]) for tool in tools] == [
        ("done", None, "", [str(user.project / "a.txt")]),
        ("failed", None, "", [str(user.project / ".env")]),
        ("done", 4, "out\n", []),
    ]
    assert "denied by signoff run: edit .env" in done.stderr

    (session,), log = user.json_of("sessions"), user.json_of("log", "--session", start["id"][:4])
    assert (session["id"], set(session)) == (start["id"], documented_fields("signoff sessions"))
    assert set(log[0]) == documented_fields("signoff log")
    decided = [(event["outcome"], event["by"]) for event in events if event["type"] == "decision"]
    assert [(entry["outcome"], entry["by"]) for entry in log] == decided
    assert decided == [("allowed", "mode auto"), ("denied", "signoff run"), ("allowed", "mode auto")]


def test_a_model_may_be_named_loosely_but_a_wrong_one_sends_nothing_and_neither_becomes_the_default(user):
    assert user.json_of("run", "--model", "B", "First")[-1]["model"] == "b"
    wrong = user.run("run", "-c", "--model", "nope", "Second")
    assert (wrong.returncode, wrong.stderr) == (1, "signoff: No model is named nope\nfake has a, b.\n")
    assert user.json_of("run", "Third")[-1]["model"] == "a"
    assert [session["model"] for session in user.json_of("sessions")] == ["a", "b"]
    assert user.prompts_received() == ["First", "Third"]


@pytest.mark.parametrize(
    ("steps", "cause", "advice"),
    [
        ([{"error": {"code": -32603, "message": "余额不足"}}], "余额不足", "--model ID"),
        ([{"error": {"code": -32000, "message": "Who are you?"}}], "needs a login", "signoff --agent fake"),
        ([{"stderr": "out of luck"}, {"exit": 9}], "status 9 again\nout of luck", "Log: "),
        ([{"write": "a", "ask": False}, {"exit": 9}], "begun to make changes", "signoff --resume "),
    ],
    ids=["refusal", "login", "two deaths", "death after an edit"],
)
def test_a_failure_gives_its_cause_and_advice_that_needs_no_screen(user, steps, cause, advice):
    done = user.run("run", "--json", script(*steps))
    end = json_lines(done.stdout)[-1]
    assert (done.returncode, end["ending"], cause in end["error"]) == (1, "failed", True)
    assert cause in done.stderr and advice in done.stderr
    assert not SLASH_COMMAND.search(done.stderr)


def test_an_agent_that_cannot_start_says_why_and_leaves_no_session(user):
    done = user.run("run", "--acp", "sh -c 'echo no licence >&2; exit 7'", "Hello")
    assert (done.returncode, done.stdout) == (1, "")
    assert all(words in done.stderr for words in ("status 7", "no licence", "signoff doctor")), done.stderr
    assert user.json_of("sessions") == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
async def test_a_signal_stops_the_turn_and_gives_its_exit_code(user, number):
    with user.spawn("run", "--json", ENDLESS) as process:
        assert [json_lines(process.stdout.readline())[0]["type"] for _ in range(2)] == ["session", "text"]
        process.send_signal(number)
        end = json_lines(process.stdout.read())[-1]
        assert (process.wait(), process.stderr.read()) == (128 + number, "")
    assert (end["ending"], end["exit_code"]) == ("stopped", 128 + number)
    assert user.received()[-1]["method"] == "session/cancel"
    await user.nothing_left()


SIGNAL_AS_THE_LOOP_CLOSES = """
import asyncio, signal, sys
from signoff.cli.main import main

remove = asyncio.SelectorEventLoop.remove_signal_handler  # `close` calls it after closing its wake-up socket
signal.signal(signal.SIGALRM, lambda *_: print("signalled"))
asyncio.SelectorEventLoop.remove_signal_handler = lambda *given: signal.raise_signal(signal.SIGALRM) or remove(*given)
sys.exit(main())
"""


def test_a_signal_as_the_event_loop_closes_prints_no_traceback(user):
    command = [sys.executable, "-c", SIGNAL_AS_THE_LOOP_CLOSES, "run", "Hello"]
    done = subprocess.run(command, cwd=user.project, env=user.environment, capture_output=True, text=True, timeout=60)
    assert (done.returncode, "signalled" in done.stdout, done.stderr) == (0, True, "")


async def test_ctrl_c_ends_the_wait_for_stdin(user):
    with user.spawn("run", stdin=subprocess.PIPE) as process:
        process.stdin.write("x" * 200_000)  # more than a pipe holds, so this returns only once signoff reads
        process.stdin.flush()
        await until(lambda: psutil.Process(process.pid).status() == psutil.STATUS_SLEEPING)
        process.send_signal(signal.SIGINT)
        assert (process.wait(30), process.stderr.read(), user.received()) == (130, "", [])


async def test_a_reader_that_leaves_stops_the_turn_quietly(user):
    with user.spawn("run", ENDLESS) as process:
        assert process.stdout.read(4) == "word"
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (141, "")
    await user.nothing_left()


async def test_a_signal_gets_through_while_the_reader_is_stalled(user):
    with user.spawn("run", script({"say": "word ", "repeat": 100_000}, {"wait": None})) as process:
        assert process.stdout.read(4) == "word"
        process.terminate()
        assert process.wait(30) == 143
    await user.nothing_left()


def test_a_bug_in_the_background_ends_the_run_with_a_redacted_log(user):
    command = with_a_bug("core.transcript_writer:TranscriptWriter.update_tool", "run", script({"run": "true"}))
    done = subprocess.run(command, cwd=user.project, env=user.environment, capture_output=True, text=True, timeout=60)
    assert (done.returncode, SECRET in done.stderr, "Traceback" in done.stderr) == (70, False, False)
    assert "a bug, with token=[redacted]" in Path(done.stderr.split()[-1]).read_text()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_output_that_cannot_be_written_is_a_failure(user):
    with open("/dev/full", "w") as full:
        done = user.run("run", "Hello", stdout=full)
    assert (done.returncode, done.stderr) == (1, "signoff: Could not write to stdout\nNo space left on device.\n")


async def test_on_a_terminal_the_reply_holds_no_sequence(user):
    async with user.screen("run", script({"say": "a\x1b]52;c;eA==\x07b"}, {"run": "ls \x1b[2J"})) as terminal:
        assert await terminal.wait() == 3
    assert b"\x1b" not in terminal.raw
    assert terminal.lines()[0].rstrip() == "a\\e]52;c;eA==\\x07b"


@pytest.mark.parametrize(
    ("given", "status", "said"),
    [(b" \n", 2, b"no prompt"), (b"caf\xe9", 1, b"not UTF-8"), (b"x" * (10 * 2**20 + 1), 1, b"over 10 MB")],
    ids=["blank", "Latin-1", "huge"],
)
def test_a_bad_prompt_starts_nothing(user, given, status, said):
    done = user.run("run", given=given, encoding=None)
    assert (done.returncode, said in done.stderr, user.received()) == (status, True, [])


def test_no_secret_from_stderr_or_an_error_reaches_the_output_or_the_data_folder(user):
    leak = "\n".join([*LINES, HARMLESS[0]])
    error = {"code": -32603, "message": leak, "data": {"apiKey": SECRET}}
    said = []
    for traits in ({"refuse": {"session/prompt": error}}, {"refuse": {"session/new": error}}, {}):
        user.use_fake_agent(before=[{"stderr": leak}, {"raw": f"token={SECRET}\n"}], **traits)
        done = user.run("run", "--json", script({"exit": 1}), stdin=subprocess.DEVNULL)
        assert done.returncode == 1 and HARMLESS[0] in done.stderr
        said += [done.stdout.encode(), done.stderr.encode()]
    files = {path: path.read_bytes() for path in user.data.rglob("*") if path.is_file()}
    assert {path.suffix for path, content in files.items() if HARMLESS[0].encode() in content} >= {".log", ".sqlite"}
    assert not [content for content in (*said, *files.values()) if SECRET.lower().encode() in content.lower()]
    assert user.data.stat().st_mode & 0o077 == 0


def test_a_piped_prompt_attaches_nothing_protected_and_nothing_from_its_diff(user):
    for name in (".env", "a.py", "b.py"):
        (user.project / name).write_text(f"content of {name}")
    done = user.run("run", given="Review @a.py and @.env\ndiff --git a/x b/x\n+ see @b.py\n")
    assert done.returncode == 0 and ".env was not attached" in done.stderr
    assert re.findall(r"content of ([\w.]+)", str(user.received())) == ["a.py"]
    assert re.search(r"denied.*\.env|\.env.*denied", user.run("log").stdout, re.DOTALL)

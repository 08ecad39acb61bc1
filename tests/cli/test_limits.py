"""The largest inputs of `signoff run`, and those beyond, with 2 GB of address space."""

import json
import resource
import sys

import pytest

from tests.fakes.fake_acp_agent import script

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux holds a process to this limit")
SAY = script({"say": "Read."})


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))


def test_the_largest_attachments_and_stdin_arrive_whole_in_one_message(user):
    text, log = "Скидка округляется до налога.\n" * 360_000, "@word\n" * 1_740_000
    for name in ("a.txt", "b.txt"):
        (user.project / name).write_text(text)
    done = user.run("run", f"@a.txt @b.txt {SAY}", given=log, preexec_fn=capped)
    assert (done.returncode, done.stdout.strip()) == (0, "Read."), done.stderr
    words, *files = next(each for each in user.received() if each.get("method") == "session/prompt")["params"]["prompt"]
    assert words["text"].endswith(log)
    assert [file["resource"]["text"] == text for file in files] == [True, True]


def test_attachments_that_escapes_would_make_too_large_are_refused(user):
    (user.project / "a.log").write_bytes(b"\x1b" * 12_000_000)
    done = user.run("run", "@a.log", preexec_fn=capped)
    assert (done.returncode, user.prompts_received()) == (1, [])
    assert "over the 64 MB of one message" in done.stderr


def test_a_prompt_full_of_signs_is_sent_and_says_that_only_the_first_were_looked_at(user):
    done = user.run("run", given="@word\n" * 100_001 + SAY, preexec_fn=capped)
    assert (done.returncode, done.stdout.strip()) == (0, "Read."), done.stderr
    assert "Only the first 100,000 @" in done.stderr


def test_stdin_without_end_is_refused(user):
    with open("/dev/zero") as endless:
        done = user.run("run", stdin=endless, preexec_fn=capped)
    assert done.returncode == 1
    assert "over 10 MB" in done.stderr


def test_an_agents_new_file_of_57_mb_is_denied_with_the_limit_in_every_mode(user):
    line = "x" * 56 + "\n"
    (steps := user.home / "steps.json").write_text(json.dumps([{"write": "a.txt", "content": line * 1_000_000}]))
    done = user.run("run", "--mode", "auto", script({"play_file": str(steps)}), preexec_fn=capped)
    assert (user.answers_received(), (user.project / "a.txt").exists()) == (["reject_once"], False)
    assert "10 MB for one text" in done.stderr

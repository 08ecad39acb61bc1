"""`command | signoff run "PROMPT"`, and the scripts whose stdin is not meant for signoff."""

import os
import signal
import socket
import subprocess

import pytest

from tests.boundary.samples import needs_linux

DIFF = "diff --git a/x b/x\n+see @b.py and @.env\n"
RUSSIAN = "diff --git a/y b/y\n+# Если корзина пуста, возвращается ноль\n"


def in_shell(user, line):
    command = ["sh", "-c", line, user.program]
    return subprocess.run(command, cwd=user.project, env=user.environment, capture_output=True, text=True, timeout=90)


def test_piped_input_is_appended_and_attaches_nothing(user):
    for name in (".env", "a.py", "b.py"):
        (user.project / name).write_text(f"content of {name}")
    done = user.run("run", "review @a.py", given=f"@b.py\n{DIFF}")
    assert (done.returncode, f"Appended {len(DIFF) + 6} bytes from stdin" in done.stderr) == (0, True)
    assert f"review @a.py\n\n@b.py\n{DIFF}" in user.prompts_received()[0]
    assert [name for name in (".env", "a.py", "b.py") if f"content of {name}" in str(user.received())] == ["a.py"]


def test_each_file_of_a_diff_is_read_in_its_own_encoding(user):
    converted = b"diff --git a/z b/z\n-caf\xe9\n+caf\xc3\xa9\n"
    done = user.run("run", "review", given=RUSSIAN.encode() + RUSSIAN.encode("cp1251") + converted, encoding=None)
    assert user.prompts_received() == [f"review\n\n{RUSSIAN}{RUSSIAN}diff --git a/z b/z\n-caf\\xe9\n+café\n"]
    assert b"read as cp1251, or UTF-8 with" in done.stderr


@pytest.mark.parametrize("line", ['"$0" run Hi </dev/null', '"$0" run Hi <&-', '"$0" run Hi </dev/zero'])
def test_a_device_or_a_closed_stdin_is_not_mentioned(user, line):
    done = in_shell(user, line)
    assert (done.returncode, done.stdout, done.stderr) == (0, "You said: Hi\n", "")


def test_a_file_is_appended_unless_a_loop_is_reading_it(user):
    (user.project / "list").write_text("one\ntwo\n")
    in_shell(user, '"$0" run all <list; while read word; do "$0" run "$word"; done <list')
    assert user.prompts_received() == ["all\n\none\ntwo\n", "one", "two"]


def test_a_pipe_or_socket_that_nobody_writes_to_does_not_hang_the_run(user):
    ours, theirs = socket.socketpair()
    with ours, theirs, user.spawn("run", "a", stdin=subprocess.PIPE) as a, user.spawn("run", "b", stdin=theirs) as b:
        for process in (a, b):
            assert process.wait(90) == 0
            waiting, given_up = process.stderr.read().splitlines()
            assert ("Waiting" in waiting, "--stdin" in given_up) == (True, True)
    assert sorted(user.prompts_received()) == ["a", "b"]


@pytest.mark.parametrize(("options", "early"), [(["--stdin"], ""), ([], "early ")])
def test_slow_input_is_waited_for_aloud_even_on_a_non_blocking_pipe(user, options, early):
    reading, writing = os.pipe()
    os.set_blocking(reading, False)
    os.write(writing, early.encode())
    with user.spawn("run", *options, "Hi", stdin=reading) as process:
        os.close(reading)
        with open(writing, "w") as pipe:
            assert "Waiting for the end" in process.stderr.readline()
            pipe.write("late")
        assert process.wait(90) == 0
    assert user.prompts_received() == [f"Hi\n\n{early}late"]


@needs_linux
def test_a_pipeline_is_waited_for_however_long_it_is_silent(user):
    line = '{ until [ -s said ]; do sleep 0.1; done; echo late; } | tail -n 5 | "$0" run Hi 2>said'
    assert in_shell(user, line).returncode == 0
    assert (user.project / "said").read_text().startswith("signoff: Waiting for the end")
    assert user.prompts_received() == ["Hi\n\nlate\n"]


def test_ctrl_c_ends_the_wait(user):
    with user.spawn("run", "--stdin", "Hi", stdin=subprocess.PIPE) as process:
        assert "Waiting" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert (process.wait(30), user.received()) == (130, [])

import contextlib
import os
import signal

import pytest

from signoff.core.failure import SignoffError
from signoff.processes.pty_child import PtyChild
from tests.processes.running import is_running, pids_in
from tests.waiting import until


@pytest.fixture
async def shell(tmp_path):
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "TERM": "dumb"}
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        child = await PtyChild.start(["bash", "--norc"], cwd=tmp_path, env=env, columns=101, rows=31)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
    yield child
    await child.close()


async def run(shell, command, expected):
    output = bytearray()

    def arrived():
        with contextlib.suppress(BlockingIOError):
            output.extend(os.read(shell.fd, 4096))
        return expected.encode() in output

    os.write(shell.fd, f"{command}\n".encode())
    await until(arrived, explain=output.decode)


async def test_it_has_a_controlling_terminal_of_the_right_size_and_follows_a_resize(shell):
    await run(shell, "stty size </dev/tty", "31 101")
    shell.resize(50, 10)
    await run(shell, "stty size", "10 50")


async def test_a_broken_pipe_ends_a_writer_as_it_does_in_any_terminal(shell):
    await run(shell, "yes | head -1; echo status ${PIPESTATUS[0]}", "status 141")


async def test_the_foreground_job_is_named_until_ctrl_c_ends_it(shell):
    assert shell.foreground() is None
    os.write(shell.fd, b"true | sleep 1000\n")
    await until(lambda: shell.foreground() == "sleep")
    os.write(shell.fd, b"\x03")
    await until(lambda: shell.foreground() is None)


async def test_its_exit_gives_the_status_and_ends_its_jobs(shell, tmp_path):
    os.write(shell.fd, b"nohup sleep 1000 & echo $! >pids; exit 4\n")
    assert await shell.wait() == 4
    (job,) = pids_in(tmp_path / "pids")
    await until(lambda: not is_running(job))


async def test_close_ends_a_job_that_ignores_signals_and_can_be_repeated(shell, tmp_path):
    await run(shell, "trap '' HUP TERM; sleep 1000 & echo $! >pids; echo $((6*7))done", "42done")
    await shell.close()
    assert not any(map(is_running, [shell.pid, *pids_in(tmp_path / "pids")]))
    await shell.close()
    shell.resize(10, 10)
    assert shell.foreground() is None


async def test_a_shell_that_cannot_start_names_the_cause(tmp_path):
    (tmp_path / "shell").write_text("not a program")
    with pytest.raises(SignoffError, match="Permission denied"):
        await PtyChild.start([str(tmp_path / "shell")], cwd=tmp_path, env={}, columns=80, rows=24)

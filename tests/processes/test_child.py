import asyncio
import os
import signal
import stat
import sys

import psutil
import pytest

from signoff.core.failure import FailureKind, SignoffError
from signoff.processes import stderr_log
from signoff.processes.child import Child
from signoff.processes.memory import tree_memory
from tests.processes.running import is_running
from tests.waiting import until

ENV = {"PATH": os.environ["PATH"]}


@pytest.fixture
async def start(tmp_path):
    children = []

    async def start(command, **options):
        argv = ["sh", "-c", command] if isinstance(command, str) else command
        options = {"cwd": tmp_path, "env": ENV, "log": tmp_path / "logs" / "agent.log", **options}
        children.append(await Child.start(argv, **options))
        return children[-1]

    yield start
    await asyncio.gather(*(child.close(0) for child in children))


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
async def test_a_command_of_the_programs_cannot_write_to_its_stdin_or_stdout_through_proc(start):
    forge = "(for n in 0 1; do echo forged > /proc/$$/fd/$n; done) 2> /dev/null"
    child = await start(f'{forge}; echo tried; read word; echo "$word"')
    assert await child.stdout.readline() == b"tried\n"
    child.stdin.write(b"ours\n")
    assert await child.stdout.read() == b"ours\n"


async def test_the_program_talks_to_us_in_its_directory_and_has_its_own_pid(start, tmp_path):
    child = await start('read word; echo "$word $$ $(pwd -P)"; exit 7')
    child.stdin.write(b"hello\n")
    await child.stdin.drain()
    assert (await child.stdout.read()).decode() == f"hello {child.pid} {tmp_path.resolve()}\n"
    assert await child.wait() == child.returncode == 7


async def test_the_program_gets_exactly_the_given_environment(start):
    child = await start(["env"], env={**ENV, "PYTHONHOME": "/nowhere", "LANG": "C"})
    assert (await child.stdout.read()).decode().splitlines() == [f"PATH={ENV['PATH']}", "PYTHONHOME=/nowhere", "LANG=C"]


async def test_the_watchdog_imports_nothing_from_the_project(start, tmp_path, monkeypatch):
    for name in ("signal", "ctypes", "sitecustomize"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit(9)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert await (await start("exit 0")).wait() == 0


async def test_the_program_starts_with_default_signals_and_only_its_three_streams(start):
    probe = "import os; print([fd for fd in range(3, 256) if os.path.exists(f'/dev/fd/{fd}')])"
    child = await start(f'yes | head -1; {sys.executable} -c "{probe}"')
    assert await child.stdout.read() == b"y\n[]\n"
    await child.wait()
    assert child.stderr_tail() == ""


async def test_a_signal_gives_a_negative_status(start):
    assert await (await start("kill -9 $$")).wait() == -9


async def test_a_descendant_that_holds_the_pipes_hides_neither_the_status_nor_the_end_of_output(start):
    child = await start("sleep 1000 & echo $!; echo last words >&2; exit 3")
    assert await child.wait() == 3
    assert child.stderr_tail() == "last words\n"
    descendant = int(await child.stdout.read())
    await until(lambda: not is_running(descendant))


async def test_a_line_of_5_mb_is_read_whole(start):
    child = await start([sys.executable, "-c", "print('x' * 5_000_000)"])
    assert len(await child.stdout.readline()) == 5_000_001


async def test_close_lets_the_program_leave_by_itself_and_can_be_repeated(start):
    child = await start("cat; exit 5")
    await asyncio.gather(child.close(30), child.close(30))
    await child.close(0)
    assert await child.wait() == 5


async def test_close_asks_before_it_kills(start):
    polite = await start("trap 'exit 6' TERM; echo ready; while :; do sleep 0.05; done")
    deaf = await start("trap '' TERM; echo ready; exec sleep 1000")
    for child in (polite, deaf):
        await child.stdout.readline()
    deaf.stdin.write(b"never read" * 100_000)
    await asyncio.gather(polite.close(0), deaf.close(0))
    assert (await polite.wait(), await deaf.wait()) == (6, -9)


async def test_a_cancelled_close_still_ends_the_program(start):
    child = await start("exec sleep 1000")
    closing = asyncio.create_task(child.close(1000))
    await asyncio.sleep(0)
    closing.cancel()
    assert await child.wait() == -signal.SIGTERM


async def test_a_cancelled_start_leaves_nothing(start):
    before = set(psutil.Process().children())
    starting = asyncio.create_task(start("exec sleep 1000"))
    await asyncio.sleep(0)
    (watchdog,) = set(psutil.Process().children()) - before
    starting.cancel()
    await until(lambda: not watchdog.is_running())


async def test_a_killed_watchdog_takes_the_program_with_it(start):
    child = await start("sleep 1000 & echo $!; wait")
    descendant = int(await child.stdout.readline())
    psutil.Process(child.pid).parent().kill()
    assert await child.wait() == -9
    await until(lambda: not is_running(child.pid) and not is_running(descendant))


async def test_a_closed_child_leaves_no_descriptor_open(start):
    before = psutil.Process().num_fds()
    await (await start("cat")).close(30)
    await until(lambda: psutil.Process().num_fds() <= before)


@pytest.mark.parametrize(
    ("name", "content", "mode", "cause", "kind"),
    [
        ("no-such-agent", None, 0, "not on PATH", FailureKind.NOT_INSTALLED),
        ("./agent", None, 0, "no such file", FailureKind.NOT_INSTALLED),
        ("./agent", "#!/bin/sh\n", 0o644, "Permission denied", FailureKind.OTHER),
        ("./agent", "#!/no/such/node\n", 0o755, "interpreter", FailureKind.OTHER),
        ("", None, 0, "empty", FailureKind.OTHER),
        ("a\0b", None, 0, "NUL", FailureKind.OTHER),
    ],
)
async def test_a_program_that_cannot_start_names_the_cause(start, tmp_path, name, content, mode, cause, kind):
    if content:
        (tmp_path / name).write_text(content)
        (tmp_path / name).chmod(mode)
    with pytest.raises(SignoffError, match=cause) as raised:
        await start([name])
    assert raised.value.failure.kind is kind


async def test_a_missing_directory_is_not_blamed_on_the_program(start, tmp_path):
    with pytest.raises(SignoffError, match="gone, does not exist"):
        await start("true", cwd=tmp_path / "gone")


async def test_secrets_split_across_reads_reach_neither_the_tail_nor_the_log(start, tmp_path):
    script = "printf 'sha 3f786850e387550f url https://me:hunt' >&2; read _; printf 'er2@host server-password' >&2"
    child = await start(script, secrets=["server-password"])
    assert "hunt" not in await until(child.stderr_tail)
    child.note("sent token=abcdef123")
    await child.close(30)
    log = tmp_path / "logs" / "agent.log"
    assert child.stderr_tail() == "sha 3f786850e387550f url https://me:[redacted]@host [redacted]\n"
    assert log.read_text() == "[signoff] sent token=[redacted]\n" + child.stderr_tail()
    assert stat.S_IMODE(log.stat().st_mode) == 0o600


def test_the_cut_of_the_tail_cannot_part_a_secret_from_its_name(tmp_path):
    log = stderr_log.StderrLog(tmp_path / "log")
    log.feed(b"token=" + b"s3cr3t" * 20 + b"\n" + b"." * (stderr_log.TAIL_BYTES - 60) + b"\n")
    assert log.tail().startswith("token=[redacted]\n")


def test_a_flood_on_stderr_keeps_the_tail_and_the_log_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(stderr_log, "LOG_BYTES", 20_000)
    log = stderr_log.StderrLog(tmp_path / "log")
    for number in range(100):
        log.feed(f"{'é' * 1000} {number}\n".encode())
    assert log.tail().endswith(" 99\n") and len(log.tail().encode()) <= stderr_log.TAIL_BYTES
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 45_000


def test_a_log_that_cannot_be_written_is_reported_in_the_tail(tmp_path):
    log = stderr_log.StderrLog(tmp_path)
    log.feed(b"still here\n")
    assert "still here" in log.tail() and "Could not write the log" in log.tail()


async def test_memory_counts_descendants_and_is_nothing_after_the_end(start):
    hog = "data = b'x' * 50_000_000; print(flush=True); input()"
    child = await start(f'{sys.executable} -c "{hog}"; exit')
    await child.stdout.readline()
    assert tree_memory(child.pid) > 50_000_000
    await child.close(30)
    assert tree_memory(child.pid) == 0

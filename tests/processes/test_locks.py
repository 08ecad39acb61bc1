import asyncio
import subprocess
import sys

import pytest

from signoff.core.failure import FailureKind, SignoffError
from signoff.processes.locks import locked, try_lock


def test_a_lock_is_free_again_when_its_holder_is_killed(tmp_path):
    path = tmp_path / "locks" / "session"
    hold = "import pathlib, sys, signoff.processes.locks as l; l.try_lock(pathlib.Path(sys.argv[1])); input('.')"
    with subprocess.Popen([sys.executable, "-c", hold, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.read(1)
        assert try_lock(path) is None
        holder.kill()
    lock = try_lock(path)
    lock.release()
    lock.release()


async def test_holders_take_turns(tmp_path):
    steps = []

    async def hold():
        async with locked(tmp_path / "lock"):
            steps.append("in")
            await asyncio.sleep(0)
            steps.append("out")

    await asyncio.gather(hold(), hold())
    assert steps == ["in", "out", "in", "out"]


async def test_a_wait_that_runs_out_is_called_a_time_out(tmp_path):
    async with locked(tmp_path / "lock"):
        with pytest.raises(SignoffError) as raised:
            async with locked(tmp_path / "lock", timeout=0):
                pass
    assert raised.value.failure.kind is FailureKind.TIMEOUT


def test_a_lock_that_cannot_be_made_is_an_error_and_not_a_busy_lock(tmp_path):
    with pytest.raises(SignoffError, match="Is a directory"):
        try_lock(tmp_path)

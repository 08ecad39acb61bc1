import os
import shutil
import signal
import subprocess
import sys

import pytest

from signoff.processes import watchdog
from tests.processes.running import is_running, pids_in
from tests.waiting import until

OWNER = r"""
import asyncio, os
from pathlib import Path
from signoff.processes.child import Child
from signoff.processes.pty_child import PtyChild

async def main():
    place = {"cwd": Path.cwd(), "env": os.environ}
    first = await Child.start(["sh", "agent.sh"], log=Path("log"), **place)
    shell = await PtyChild.start(["bash", "--norc"], columns=80, rows=24, **place)
    second = await Child.start(["sh", "-c", "echo $$ $PPID >>pids; exec sleep 1000"], log=Path("log"), **place)
    os.write(shell.fd, b". ./shell.sh\n")
    await asyncio.Event().wait()

asyncio.run(main())
"""
AGENT = """
trap 'echo >cleaned-up; exit' TERM
setsid sh -c 'echo $$ >>pids; exec sleep 1000' &
(env -i setsid nohup sh -c 'trap "" TERM; echo $$ >>pids; exec sleep 1000' >/dev/null 2>&1 &)
echo $$ $PPID >>pids
wait
"""
SHELL = """
sleep 1000 & echo $! >>pids
sh -c 'trap "" HUP TERM; echo $$ >>pids; exec sleep 1000' & disown
(setsid sh -c 'echo $$ >spared; exec sleep 60' &)
echo $$ >>pids
sh -c 'echo $$ >>pids; exec yes'
"""


@pytest.mark.skipif(not shutil.which("setsid"), reason="needs the setsid command")
@pytest.mark.parametrize("ending", [signal.SIGHUP, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
async def test_nothing_that_we_started_outlives_us(tmp_path, ending):
    (tmp_path / "agent.sh").write_text(AGENT)
    (tmp_path / "shell.sh").write_text(SHELL)
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    owner = subprocess.Popen([sys.executable, "-c", OWNER], cwd=tmp_path, env=env, start_new_session=True)
    try:
        await until(lambda: len(pids_in(tmp_path / "pids")) == 10 and pids_in(tmp_path / "spared"))
        started = pids_in(tmp_path / "pids")
        assert all(map(is_running, started))
    finally:
        os.killpg(owner.pid, ending)  # the whole group, as a terminal does
        owner.wait()
    await until(lambda: not any(map(is_running, started)), explain=lambda: list(filter(is_running, started)))
    assert (tmp_path / "cleaned-up").exists()
    (spared,) = pids_in(tmp_path / "spared")
    assert is_running(spared)
    os.kill(spared, signal.SIGKILL)


@pytest.mark.skipif(not os.path.exists("/bin/ps"), reason="needs ps")
def test_the_table_for_systems_without_proc_gives_parent_and_session():
    assert watchdog.table_from_ps()[os.getpid()] == (os.getppid(), os.getsid(0))

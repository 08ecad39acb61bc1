import os
import sys
import termios

import psutil
import pytest
from ptyprocess import PtyProcess

from tests.e2e.outer_terminal import OuterTerminal
from tests.waiting import until

APP = r"""
import asyncio, functools, signal, subprocess, sys
from textual.app import App
from textual.widgets import Static
from signoff.tui.driver import InputDriver

class Probe(App, inherit_bindings=False):
    heard = "heard"

    def compose(self):
        yield Static(self.heard, markup=False)

    def on_mount(self):
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, self.hung_up)

    def hung_up(self):
        for _ in range(100):
            self._driver.write("more than the writer's queue holds\n")
        self.exit(return_code=7)

    def hear(self, what):
        self.heard += f" {what}"
        self.query_one(Static).update(self.heard)

    def on_paste(self, event):
        self.hear(f"paste:{len(event.text)}")

    def on_key(self, event):
        self.hear(event.key)
        if event.key == "ctrl+g":
            with self.suspend():
                self._driver.write("over the editor")
                typed = subprocess.check_output("echo editing >&2; head -1", shell=True, text=True)
            self.hear(typed.strip())
        if event.key == "ctrl+q":
            self.exit()

app = Probe(driver_class=functools.partial(InputDriver, is_held="held" in sys.argv))
app.run()
open("ended", "w").write(str(app.return_code))
"""


@pytest.fixture(params=["alone", "held"])
async def terminal(tmp_path, request):
    async with OuterTerminal([sys.executable, "-c", APP, request.param], cwd=tmp_path) as terminal:
        await terminal.wait_for("heard")
        yield terminal


async def test_keys_and_pastes_arrive_in_order_through_a_real_terminal(terminal):
    terminal.type("\x1b")
    await terminal.wait_for("heard escape")
    terminal.send(b"\x1b\x19\xff\x1b[M \xe4\xbd" + "你".encode())
    terminal.paste("\x1b\ty\x19" * 250_000)
    terminal.type("\r")
    await terminal.wait_for("heard escape escape ctrl+y 你 paste:1000000 enter")


async def test_another_program_gets_the_keyboard_and_gives_it_back_and_the_end_restores_the_terminal(terminal):
    terminal.type("\x07")
    await terminal.wait_for("editing")
    terminal.type("words\r")
    await terminal.wait_for("heard ctrl+g words")
    terminal.type("x")
    await terminal.wait_for("words x")
    terminal.type("\x11")
    assert await terminal.wait() == 0
    assert termios.tcgetattr(terminal.fd)[3] & termios.ICANON
    assert terminal.raw.count(b"\x1b[>4;2m") == terminal.raw.count(b"\x1b[>4m") == 2
    assert b"over the editor" not in terminal.raw


async def test_a_hang_up_ends_the_app_although_nothing_can_be_read_or_written(tmp_path):
    process = PtyProcess.spawn([sys.executable, "-c", APP], cwd=tmp_path, env={"TERM": "xterm"})
    try:
        output = b""
        while b"heard" not in output:
            output += os.read(process.fd, 4096)
        process.fileobj.close()
        await until(lambda: not process.isalive(), explain=lambda: psutil.Process(process.pid).threads())
        assert (tmp_path / "ended").read_text() == "7"
    finally:
        process.closed = True
        process.terminate(force=True)

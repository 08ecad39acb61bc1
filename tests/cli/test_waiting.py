import os
import pty
import sys
import termios

from signoff.cli.waiting import WaitingLine
from tests.waiting import until


async def test_what_is_typed_while_a_copy_is_made_is_shown_and_kept(monkeypatch):
    outer, inner = pty.openpty()
    with open(outer, "r+b", buffering=0) as terminal, open(inner, "w") as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        monkeypatch.setattr(sys, "stderr", stream)
        modes, line = termios.tcgetattr(inner), WaitingLine()
        line.show("Copying 3 files")
        terminal.write("Fix\x1b[A thx\x7fe café\r".encode())
        await until(lambda: line.typed == "Fix the café\n")
        line.close()
        line.show("Too late")
        shown = b""
        while not shown.endswith(b"\r\x1b[K"):
            shown += os.read(outer, 4096)
        assert "Copying 3 files…  Ctrl+C cancels  › Fix the café" in shown.decode()
        assert termios.tcgetattr(inner) == modes

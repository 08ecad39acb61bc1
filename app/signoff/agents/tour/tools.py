"""What the tour's agent can do: speak, read, run and write. All of it is real, and the last two are asked for first."""

import itertools
import os
import re
import shlex
import subprocess
from pathlib import Path

from signoff.agents.tour.peer import Json, Peer


class Stopped(Exception):
    """The user pressed Stop."""


class TourTools:
    def __init__(self, peer: Peer) -> None:
        self.pause = 0.0
        """Seconds between words."""
        self._peer = peer
        self._ids = map("call-{}".format, itertools.count(1))

    def say(self, text: str, kind: str = "agent_message_chunk") -> None:
        for word in re.findall(r"\S+\s*", text + "\n\n"):
            if self._peer.cancelled.wait(self.pause):
                raise Stopped
            self._peer.say(word, kind)

    def read(self, name: str) -> str:
        path = Path(name).absolute()
        call_id = self._begin({"title": name, "kind": "read", "locations": [{"path": str(path)}]}, ask=False)
        content = path.read_text(encoding="utf-8", errors="replace")
        self._finish(call_id, {"output": content})
        return content

    def run(self, command: list[str]) -> int | None:
        """The exit status, or None if it was denied."""
        call_id = self._begin({"title": "Run", "kind": "execute", "rawInput": {"command": shlex.join(command)}})
        if call_id is None:
            return None
        # Bytecode is trusted by the second in which its source changed, and the tour can be quicker than that.
        environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=environment)
        output = (done.stdout + done.stderr).decode(errors="replace")
        self._finish(call_id, {"output": output, "exit_code": done.returncode})
        return done.returncode

    def write(self, name: str, content: str) -> bool:
        """False if it was denied."""
        path = Path(name).absolute()
        old = path.read_text(encoding="utf-8", errors="replace") if path.exists() else None
        diff = {"type": "diff", "path": str(path), "oldText": old, "newText": content}
        call_id = self._begin({"title": name, "kind": "edit", "content": [diff]})
        if call_id is not None:
            path.write_text(content, encoding="utf-8")
            self._finish(call_id)
        return call_id is not None

    def _begin(self, call: Json, *, ask: bool = True) -> str | None:
        call_id = next(self._ids)
        self._peer.update("tool_call", toolCallId=call_id, status="pending", **call)
        answer = self._peer.permission({"toolCallId": call_id}) if ask else "allow_once"
        if answer == "cancelled" or self._peer.cancelled.is_set():
            raise Stopped
        self._peer.update("tool_call_update", toolCallId=call_id, status=_AFTER[answer])
        return call_id if answer == "allow_once" else None

    def _finish(self, call_id: str | None, result: Json | None = None) -> None:
        self._peer.update("tool_call_update", toolCallId=call_id, status="completed", rawOutput=result)


_AFTER = {"allow_once": "in_progress", "reject_once": "failed"}

"""Kimi ends a failed turn as if all was well, and gives the reason only in its own record of the session."""

import asyncio
import json
import os
import time
from contextlib import suppress

from signoff.agents.acp.wire import Json, fields, number, text
from signoff.agents.launch import Launch

_TAIL = 256 * 1024
_PATIENCE, _PAUSE = 2, 0.02


class TurnRecord:
    def __init__(self, launch: Launch, session_id: str) -> None:
        moved = "" if launch.starter.is_confined else launch.environment.get("KIMI_CODE_HOME")
        self._sessions = os.path.join(moved or os.path.join(launch.home, ".kimi-code"), "sessions")
        self._session_id, self._files = session_id, launch.files
        self._path: str | None = None

    async def failure_since(self, began: float) -> str:
        """Why the turn that began then failed. Empty if it did not, or if no record of it appears."""
        deadline = time.monotonic() + _PATIENCE
        while not (end := await asyncio.to_thread(self._end_since, began)) and time.monotonic() < deadline:
            await asyncio.sleep(_PAUSE)  # the record is written a moment after the reply
        return (text(end, "error", "message") or "Kimi gave no reason.") if text(end, "reason") == "failed" else ""

    def _end_since(self, began: float) -> Json:
        with suppress(OSError, ValueError, RecursionError):
            for line in reversed(self._tail().splitlines()):
                if line.startswith(b'{"type":"turn.ended"'):
                    end = fields(json.loads(line))
                    return end if (number(end, "time") or 0) >= began * 1000 else {}
        return {}

    def _tail(self) -> bytes:
        if self._path is None:
            projects = self._files.entries(self._sessions)
            paths = (os.path.join(each.path, self._session_id, "agents/main/wire.jsonl") for each in projects)
            self._path = next(filter(self._files.isfile, paths), None)
        if self._path is None:
            return b""
        with self._files.opened(self._path) as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL))
            return file.read(_TAIL) or b""

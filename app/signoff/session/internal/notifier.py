"""Runs the user's `[notify] command` for one notification after another. Nothing of the session waits for it."""

import asyncio
import json
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from signoff.core.component import Component, field
from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.notifications import Notification, headline
from signoff.core.text import duration
from signoff.processes.starter import Starter
from signoff.processes.tasks import Tasks
from signoff.session.internal.notices import Notices
from signoff.session.internal.stored_session import StoredSession
from signoff.session.services import Services

FORMAT = 1
MOST_WAITING = 50
_LAST_WORDS = 500
_REMEDY = "Check `command` under [notify] in the config. It is tried again for the next event."


class Notifier(Component):
    _services: Services
    _stored: StoredSession
    _notices: Notices
    _is_waiting: Callable[[str], bool]
    """Whether a card, by the id of its request, is still unanswered."""
    _waiting: deque[tuple[Notification, datetime]] = field(default_factory=lambda: deque(maxlen=MOST_WAITING))
    _tasks: Tasks = field(default_factory=Tasks)
    _is_sending: bool = False
    _has_warned: bool = False

    def send(self, notification: Notification) -> None:
        self._waiting.append((notification, datetime.now().astimezone()))
        if not self._is_sending:
            self._is_sending = True
            self._tasks.spawn(self._send_all())

    async def close(self) -> None:
        """`signoff run` ends with its turn, so the last notifications get a moment."""
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._services.timeouts.last_notifications):
                    await self._tasks.finish()
        finally:
            await self._tasks.cancel()

    async def _send_all(self) -> None:
        while self._waiting:
            notification, at = self._waiting.popleft()
            if notification.request_id and not self._is_waiting(notification.request_id):
                continue
            try:
                await self._run(self._message(notification, at))
                self._has_warned = False
            except SignoffError as error:
                if not self._has_warned:
                    why = "\n".join(filter(None, (error.failure.what, error.failure.why)))
                    self._notices.notify(Level.WARNING, "The notify command failed", why, _REMEDY)
                self._has_warned = True
        self._is_sending = False

    def _message(self, notification: Notification, at: datetime) -> bytes:
        record = self._stored.record
        message = {
            "format": FORMAT,
            "event": notification.topic.value,
            "at": at.isoformat(timespec="seconds"),
            "session": record.id,
            "title": headline(record.title),
            "agent": headline(record.agent),
            "project": record.project,
            "directory": record.directory,
            "detached": self._services.is_detached(),
            "text": notification.text,
            "detail": notification.detail,
            **notification.facts,
        }
        return json.dumps(message).encode() + b"\n"

    async def _run(self, message: bytes) -> None:
        """It is the user's own program, so it is not confined. It starts at home, away from what an agent wrote."""
        services = self._services
        home, limit = services.home, services.timeouts.notification
        command = [str(home / word[2:]) if word.startswith("~/") else word for word in services.config.notify.command]
        log = services.data / "logs" / "notify.log"
        child = await Starter().start(command, cwd=home, env=services.environment, log=log, line_limit=2**16)
        try:
            async with asyncio.timeout(limit):
                child.stdin.write(message)
                child.stdin.close()
                while await child.stdout.read(2**16):  # unread, its output would block it
                    await asyncio.sleep(0)
                status = await child.wait()
        except TimeoutError:
            raise SignoffError(f"{command[0]} was ended after {duration(limit)}.") from None
        finally:
            await child.close()
        if status:
            ending = f"exited with {status}" if status > 0 else f"was ended by signal {-status}"
            raise SignoffError(f"{command[0]} {ending}.", child.stderr_tail()[-_LAST_WORDS:].strip())

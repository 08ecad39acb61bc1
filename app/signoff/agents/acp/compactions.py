"""Says when the agent has summarised its context, or has failed to."""

from signoff.agents.acp.wire import Json, text
from signoff.core.events import Level, NoticeRaised
from signoff.core.redaction import redact


class Compactions:
    def __init__(self, title: str) -> None:
        self._title = title
        self._last_ended: str | None = None

    def notice_of(self, update: Json) -> NoticeRaised | None:
        """Claude reports the end of one compaction twice."""
        status, compaction_id = text(update, "status"), text(update, "compactionId")
        if status not in ("completed", "failed") or compaction_id == self._last_ended:
            return None
        self._last_ended = compaction_id
        if status == "completed":
            return NoticeRaised(Level.INFO, f"{self._title} summarised the conversation to make room")
        why = redact(text(update, "error"))
        return NoticeRaised(Level.WARNING, f"{self._title} could not summarise the conversation", why)

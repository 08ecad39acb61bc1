"""What a session tells the user about itself: notices in the transcript, its progress, and a way to recover."""

from signoff.core.component import Component
from signoff.core.events import Level
from signoff.core.failure import Failure
from signoff.core.redaction import redact
from signoff.core.status import Recovery
from signoff.core.transcript import Notice, Transcript
from signoff.session.internal.watchers import Watchers


class Notices(Component):
    _transcript: Transcript
    _watchers: Watchers
    recovery: Recovery | None = None
    progress: str | None = None

    def notify(self, level: Level, text: str, detail: str = "", remedy: str = "", *, for_agent: str = "") -> None:
        self._transcript.add(Notice(level, redact(text), redact(detail), redact(remedy), redact(for_agent)))

    def fail(self, failure: Failure, level: Level = Level.ERROR) -> None:
        self.notify(level, failure.what, failure.why, failure.remedy)

    def suggest(self, recovery: Recovery | None) -> None:
        self.recovery = recovery
        self._watchers.changed()

    def show_progress(self, text: str | None) -> None:
        self.progress = text
        self._watchers.changed()

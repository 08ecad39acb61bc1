"""The calls that a session's sandbox got in the way of. Each kind of barrier is explained once."""

from signoff.core.blocked import Barrier, Blocked, blocked_in
from signoff.core.component import Component, field
from signoff.core.events import Level
from signoff.core.tools import ToolCall
from signoff.session.internal.notices import Notices
from signoff.session.internal.watchers import Watchers

_MOST_KEPT = 50


class BlockedCalls(Component):
    _is_sandboxed: bool
    _notices: Notices
    _watchers: Watchers
    latest: tuple[Blocked, ...] = ()
    _explained: set[Barrier] = field(default_factory=set)

    def note(self, call: ToolCall) -> None:
        """Called once the call is over."""
        for blocked in blocked_in(call) if self._is_sandboxed else ():
            if blocked not in self.latest:
                self.latest = (*self.latest, blocked)[-_MOST_KEPT:]
                self._watchers.changed()
            if blocked.barrier not in self._explained:
                self._explained.add(blocked.barrier)
                self._notices.notify(Level.WARNING, blocked.barrier.value, blocked.said, blocked.barrier.remedy)

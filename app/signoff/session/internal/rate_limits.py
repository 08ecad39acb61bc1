"""Says once that a rate limit is near, and once that it is reached."""

import time
from collections.abc import Sequence

from signoff.core.events import Level
from signoff.core.rate_limits import RateLimit
from signoff.session.internal.notices import Notices


def announce(before: Sequence[RateLimit], after: Sequence[RateLimit], agent: str, notices: Notices) -> None:
    now = time.time()
    known = {limit.name: limit.pressure for limit in before if limit.holds_at(now)}
    for limit in after:
        if limit.holds_at(now) and limit.pressure > known.get(limit.name, 0):
            notices.notify(Level.WARNING, f"{agent}: {limit.describe(now)}")

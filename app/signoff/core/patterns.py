"""Regular expressions that are compiled on first use. The first frame needs few of those that it imports."""

import re
from typing import AnyStr, cast


class _LazyPattern:
    def __init__(self, source: str | bytes, flags: int) -> None:
        self.pattern, self._flags = source, flags

    def __getattr__(self, name: str) -> object:
        found = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, found)  # so that later calls cost no more than a compiled pattern's
        return found


def lazy_pattern(source: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Call its methods. The functions of `re` do not take it."""
    return cast(re.Pattern[AnyStr], _LazyPattern(source, flags))

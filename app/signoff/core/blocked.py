"""Tells from a tool's output that the sandbox stood in its way. The kernel raises no event for that."""

import re
from enum import Enum

from signoff.core.text import one_line
from signoff.core.tools import Action, ToolCall, ToolStatus
from signoff.core.value import Value

_LONGEST = 200


class Barrier(Enum):
    WRITE = "A write to a read-only folder failed in the sandbox"
    NETWORK = "A program tried to reach the network without the sandbox's proxy"

    @property
    def remedy(self) -> str:
        return _REMEDIES[self]


class Blocked(Value):
    barrier: Barrier
    said: str
    """The line of output that tells of it."""


_REMEDIES = {
    Barrier.WRITE: "To let it change a real folder, add that to write under [sandbox] in the config, and resume.",
    Barrier.NETWORK: (
        "Make it use $HTTPS_PROXY, as git does with an https:// remote. "
        "For a server on this machine, add its port to ports under [sandbox] in the config, and resume."
    ),
}
# As the C library, Node, Go, curl, ssh and Java word them.
_SIGNS = {
    Barrier.WRITE: re.compile(r"[Rr]ead-only file system|EROFS\b"),
    Barrier.NETWORK: re.compile(
        r"EAI_AGAIN|getaddrinfo ENOTFOUND|Temporary failure (?:in name resolution|resolving)|Name or service not known"
        r"|Could not resolve host|dial tcp: lookup |UnknownHostException|[Nn]etwork is unreachable"
    ),
}


def blocked_in(call: ToolCall) -> list[Blocked]:
    """A file that was read may hold the same words, so only commands and failed calls count."""
    if not (call.action is Action.RUN or call.status is ToolStatus.FAILED):
        return []
    found = ((barrier, sign.search(call.output)) for barrier, sign in _SIGNS.items())
    return [Blocked(barrier, _line_of(match)) for barrier, match in found if match]


def _line_of(match: re.Match[str]) -> str:
    before = match.string[max(0, match.start() - _LONGEST) : match.start()].rpartition("\n")[2]
    return one_line(before + match.string[match.start() : match.end() + _LONGEST].partition("\n")[0]).strip()

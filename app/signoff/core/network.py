"""What a sandbox can reach, and what it was refused, as the user is told."""

from signoff.core.failure import Failure
from signoff.core.hosts import Destination
from signoff.core.value import Value

AGENT = "the agent or one of its commands"


class Attempt(Value):
    """Something in the sandbox wants to reach a host."""

    destination: Destination
    origin: str
    """Where it comes from, in the user's words: `AGENT`, "the shell"."""
    method: str = "CONNECT"
    path: str | None = None
    """With the query. Only plain HTTP shows one: a tunnel may carry any."""

    @property
    def scheme(self) -> str:
        """A tunnel is taken for HTTPS, except to port 80, where Node sends its plain HTTP."""
        return "http" if self.path is not None or self.destination.port == 80 else "https"

    @property
    def authority(self) -> str:
        """The host, and the port unless it is the scheme's own."""
        is_usual = self.destination.port == (80 if self.scheme == "http" else 443)
        return self.destination.bracketed if is_usual else str(self.destination)

    @property
    def url(self) -> str:
        return f"{self.scheme}://{self.authority}{self.path or ''}"


class Reachable(Value):
    target: str
    """A host, a pattern of hosts, a port on loopback or a rule."""
    source: str
    """Why it is open: "the agent's provider", "hosts in the config"."""
    remedy: str
    """How to close it. Empty if the agent needs it."""


class BlockedHost(Value):
    target: str
    why: str
    remedy: str
    count: int = 1


def blocked(destination: Destination, why: str, remedy: str) -> Failure:
    return Failure(f"The sandbox blocked {destination}", why, remedy)

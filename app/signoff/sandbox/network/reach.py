"""What the user has configured a sandbox to reach, and so which addresses a host that was allowed may have."""

from signoff.core.failure import Failure
from signoff.core.hosts import Address, Destination, HostPattern, unwrapped
from signoff.core.network import blocked
from signoff.core.value import Value
from signoff.sandbox.network.addresses import Kind

OWN_LOOPBACK = ("localhost", "127.0.0.1", "::1", "0.0.0.0")
"""Inside, these mean the sandbox itself, and programs do not ask the proxy for them."""


class Reach(Value):
    providers: tuple[HostPattern, ...] = ()
    hosts: tuple[HostPattern, ...] = ()
    ports: tuple[int, ...] = ()
    unneeded: tuple[HostPattern, ...] = ()
    """What the agent calls by itself and works without. These are refused with no card, unless the user allows them."""
    unneeded_at_start: tuple[HostPattern, ...] = ()
    """Likewise, until it has used a tool."""

    @property
    def forwarded(self) -> tuple[int, ...]:
        """`ports`, and those of the providers and hosts on the user's loopback."""
        local = (each.port for each in (*self.providers, *self.hosts) if each.host in OWN_LOOPBACK and each.port)
        return tuple(dict.fromkeys((*self.ports, *local)))

    def refusal(self, destination: Destination, address: Address, kind: Kind) -> Failure | None:
        """Why `destination` may not be dialled at `address`, whatever a card, a rule or a wildcard has allowed.

        Whoever owns a name decides where it points. So the closer an address is to the user, the more exactly they
        must have named it: a private one by the host's name, loopback by its port too, any other by the address.
        """
        plain = Destination(str(unwrapped(address)), destination.port)
        exact = [each for each in (*self.providers, *self.hosts) if each.is_exact]
        by_address = [each for each in exact if each.covers(plain)]
        by_either = [*by_address, *(each for each in exact if each.covers(destination))]
        match kind:
            case Kind.PUBLIC:
                return None
            case Kind.PRIVATE:
                is_open, remedy = bool(by_either), f'Add "{destination.host}" to `hosts`'
            case Kind.LOOPBACK:
                is_usual = plain.host in OWN_LOOPBACK
                is_open = (is_usual and destination.port in self.forwarded) or any(each.port for each in by_either)
                remedy = f"Add {destination.port} to `ports`" if is_usual else f'Add "{destination}" to `hosts`'
            case Kind.SPECIAL:
                is_open, remedy = bool(by_address), f'If you mean that address, add "{plain.host}" to `hosts`'
        if is_open:
            return None
        why = f"It is {kind}." if plain == destination else f"Its address, {plain.host}, is {kind}."
        return blocked(destination, why, f"{remedy} under [sandbox] in the config, and start signoff again.")

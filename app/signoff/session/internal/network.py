"""A sandboxed session's network. It is made with the first process, so that any other session imports none of it."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING

from signoff.agents.spec import AgentSpec
from signoff.core.component import Component
from signoff.core.failure import SignoffError
from signoff.core.hosts import HostPattern, parse_pattern
from signoff.core.network import AGENT, BlockedHost, Reachable
from signoff.core.tools import Action
from signoff.core.value import replace
from signoff.policy.rules import Effect
from signoff.session.internal.network_cards import NetworkCards
from signoff.session.internal.network_records import NetworkRecords
from signoff.session.internal.rulebook import Rulebook
from signoff.session.services import Services

if TYPE_CHECKING:
    from signoff.sandbox.network.gateway import Gateway
    from signoff.sandbox.network.network import Network
    from signoff.sandbox.network.reach import Reach

_UNDER_SANDBOX = "under [sandbox] in the config."


class SessionNetwork(Component):
    _services: Services
    _rules: Rulebook
    _cards: NetworkCards
    _records: NetworkRecords
    _unattended: bool
    _network: "Network | None" = None
    _providers: tuple[HostPattern, ...] = ()
    """Of the agent that started last."""
    _is_closed: bool = False

    @property
    def reachable(self) -> tuple[Reachable, ...]:
        from signoff.session.internal.network_gate import HOSTS, PROVIDER

        config = self._services.config.sandbox
        found = [Reachable(str(each), PROVIDER, "") for each in self._providers]
        found += [Reachable(host, HOSTS, f"Remove it from `hosts` {_UNDER_SANDBOX}") for host in config.hosts]
        remedy = f"Remove it from `ports` {_UNDER_SANDBOX}"
        found += [Reachable(f"localhost:{port}", "ports in the config", remedy) for port in config.ports]
        for rule in self._rules.in_force:
            if rule.action is Action.FETCH and rule.effect is Effect.ALLOW:
                is_saved = rule not in self._services.rules
                remedy = "Remove it with /rules." if is_saved else f"Remove it from the {rule.source}."
                found.append(Reachable(str(rule), f"a rule of {'' if is_saved else 'the '}{rule.source}", remedy))
        return tuple(found)

    @property
    def blocked(self) -> tuple[BlockedHost, ...]:
        return tuple(reversed(self._records.blocked.values()))

    def open(self, origin: str) -> "Gateway":
        """For one process tree other than the agent's. `origin` is what a card calls it: "the shell"."""
        self._cards.forget_denials(origin)
        return self._made().open(origin, self._reach())

    async def for_agent(self, spec: AgentSpec, model: str | None) -> Callable[[], "Gateway"]:
        """Reads the agent's settings. The result opens a gateway for each process tree of that start."""
        from signoff.agents.providers import provider_hosts
        from signoff.sandbox.variables import Variables

        services, hosts = self._services, spec.hosts
        environment = {**services.environment, **spec.environment}
        wanted = (*spec.sandbox.variables, *spec.environment, *services.config.sandbox.variables)
        withheld = Variables(environment, wanted).withheld
        self._providers = await asyncio.to_thread(provider_hosts, hosts, environment, services.home, model, withheld)
        self._records.note_agent_start()
        reach = replace(
            self._reach(),
            providers=self._providers,
            unneeded=tuple(map(parse_pattern, hosts.unneeded)),
            unneeded_at_start=tuple(map(parse_pattern, hosts.unneeded_at_start)),
        )
        return lambda: self._made().open(AGENT, reach, has_server=True)

    async def close(self) -> None:
        self._is_closed = True
        if self._network:
            await self._network.close()
            self._cards.withdraw("the session's end")

    def _reach(self) -> "Reach":
        from signoff.sandbox.network.reach import Reach

        config = self._services.config.sandbox
        return Reach(hosts=tuple(map(parse_pattern, config.hosts)), ports=config.ports)

    def _made(self) -> "Network":
        from signoff.sandbox.network.network import Network
        from signoff.session.internal.network_gate import NetworkGate

        if self._is_closed:
            raise SignoffError("Nothing was started", "The session is closed.")
        if not self._network:
            gate = NetworkGate(self._rules, self._cards, self._records, self._unattended)
            self._network = Network(gate, self._services.environment)
        return self._network

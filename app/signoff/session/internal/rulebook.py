"""The rules that bind one session: those of the config and the command line, and the grants that "always" has made."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from signoff.core.modes import Mode
from signoff.core.path_map import PathMap
from signoff.core.requests import PermissionRequest
from signoff.core.tools import Action, Footprint
from signoff.policy.rules import COMMAND_LINE, Effect, Rule, parse_rule
from signoff.session.internal.sandbox_paths import real_folders, view_of, worktree_paths
from signoff.session.internal.stored_session import StoredSession
from signoff.session.services import Services
from signoff.session.values import ListedRule, Workspace
from signoff.store.records import Grant

if TYPE_CHECKING:
    from signoff.policy.grants import Grants, HostGrants
    from signoff.policy.judge import Policy, Verdict

_THIS_PROJECT = "this project"
_THIS_SESSION = "this session"
_FIRST_PROMPT_SECONDS = 0.25
"""An agent that has just started may have a prompt waiting, which is more urgent."""


class Rulebook:
    def __init__(self, services: Services, workspace: Workspace, sandbox: PathMap, stored: StoredSession) -> None:
        self._services = services
        self._store = services.store
        self._project = str(workspace.project)
        self._workspace = workspace
        self._sandbox = sandbox
        self._stored = stored
        self._grants: list[Grant] = []
        self._unstored_uses: Counter[str] = Counter()

    async def load_grants(self) -> None:
        """Called for each request, since another session or process may have granted or revoked one."""
        if self._stored.record.reviews and not self._workspace.is_sandboxed:
            return  # they were granted for the user's work, and a reviewer is to change nothing
        self._grants = list(await self._store.grants(self._project, self._stored.record.id))

    async def prepare(self) -> None:
        """Loads the policy's code and tables, so that the first request need not wait for them."""
        await asyncio.sleep(_FIRST_PROMPT_SECONDS)
        await asyncio.to_thread(_load_policy)

    def forget_grants(self) -> None:
        self._grants = []

    async def judge(self, request: PermissionRequest, mode: Mode) -> "Verdict":
        rules = self.in_force
        return await asyncio.to_thread(lambda: self._policy().judge(request, mode, rules))

    async def judge_own_read(self, request: PermissionRequest) -> "Verdict":
        """For a file that we read ourselves, where no sandbox stands between it and the agent."""
        rules = self.in_force
        return await asyncio.to_thread(lambda: self._policy(is_confined=False).judge(request, Mode.ASK, rules))

    async def may_read(self, paths: Sequence[str]) -> bool:
        """Whether no rule or check keeps any of these files from an agent."""
        request = PermissionRequest("", Action.READ, paths[0], footprint=Footprint(reads=tuple(paths)))
        return (await self.judge_own_read(request)).effect is Effect.ALLOW

    async def judge_past(self, requests: Sequence[tuple[PermissionRequest, Mode]]) -> "list[tuple[Verdict, bool]]":
        """Calls that have run. With each verdict: whether it only read in the project, with no rule against that."""
        rules, own_rules = self.in_force, self._services.rules

        def judge_all() -> "list[tuple[Verdict, bool]]":
            policy = self._policy()
            policy.fix_places()
            return [(policy.judge(each, mode, rules), policy.only_reads(each, own_rules)) for each, mode in requests]

        return await asyncio.to_thread(judge_all)

    async def grants_for(self, request: PermissionRequest) -> "Grants | HostGrants":
        from signoff.policy.grants import Grants, HostGrants

        if request.attempt:
            return HostGrants(request.attempt)
        rules = self.in_force
        return await asyncio.to_thread(lambda: Grants(self._policy(), request, rules))

    async def grant(self, rules: tuple[str, ...], *, for_project: bool) -> None:
        for rule in rules:
            session_id = None if for_project else self._stored.record.id
            await self._store.add_grant(Grant(rule, self._project, session_id, time.time()))

    async def revoke(self, grant: Grant) -> None:
        await self._store.revoke_grant(grant)

    def count_use(self, verdict: "Verdict") -> None:
        self.count_uses(verdict.rules)

    def count_uses(self, rules: Iterable[Rule]) -> None:
        for rule in rules:
            if rule.source == COMMAND_LINE:
                self._unstored_uses[self._use_key(rule)] += 1
            else:
                self._store.count_use(self._use_key(rule))

    async def listed(self) -> list[ListedRule]:
        await self.load_grants()
        uses = {**await self._store.rule_uses(), **self._unstored_uses}
        rules: list[tuple[Rule, Grant | None]] = [(rule, None) for rule in self._services.rules]
        rules += [(_rule_of(grant), grant) for grant in self._grants]
        return [ListedRule(rule, uses.get(self._use_key(rule), 0), grant) for rule, grant in rules]

    def _use_key(self, rule: Rule) -> str:
        scope = {_THIS_PROJECT: self._project, _THIS_SESSION: self._stored.record.id}.get(rule.source, rule.source)
        return f"{rule.effect.value} {rule} in {scope}"

    @property
    def in_force(self) -> list[Rule]:
        return [*self._services.rules, *map(_rule_of, self._grants)]

    def _policy(self, *, is_confined: bool = True) -> "Policy":
        from signoff.policy.judge import Policy, Surroundings
        from signoff.session.internal.protection import protected_paths

        services = self._services
        environment = {**services.environment, **services.agent(self._stored.record.agent).environment}
        if self._sandbox.copy:
            writable = real_folders(services, services.config.sandbox.write) if is_confined else None
            surroundings = Surroundings(view_of(services, self._sandbox), writable=writable)
        else:
            surroundings = Surroundings(worktree=worktree_paths(self._workspace, services.data))
        # In a sandbox this is the project, so no config in the copy is read to find what is protected.
        directory = self._workspace.shown
        return Policy(directory, lambda: protected_paths(services, directory), environment, surroundings)


def _load_policy() -> None:
    for name in ("policy.judge", "policy.tracing", "policy.grants", "session.internal.protection"):
        import_module(f"signoff.{name}")
    from signoff.policy.programs import known_program

    known_program("git")


def _rule_of(grant: Grant) -> Rule:
    return parse_rule(grant.rule, Effect.ALLOW, _THIS_SESSION if grant.session_id else _THIS_PROJECT)

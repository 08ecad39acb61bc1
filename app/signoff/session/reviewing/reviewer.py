"""One review, from the making of its copy to the deletion. The reviewer is an unattended session that is not stored."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from signoff.core import review_request
from signoff.core.asking import UNKNOWN_MODE, UNTRIED, AskingGap
from signoff.core.diffs import FileDiff
from signoff.core.events import Ending
from signoff.core.failure import Failure, FailureKind, SignoffError
from signoff.core.finding_reader.locations import FileNames
from signoff.core.finding_reader.reading import read_findings
from signoff.core.findings import Opinion
from signoff.core.modes import Mode
from signoff.core.text import duration
from signoff.core.transcript import Notice
from signoff.core.value import Value, replace
from signoff.policy.rules import READ_ONLY, Effect, parse_rule
from signoff.processes.locks import Lock
from signoff.processes.process_group import ProcessGroup, in_thread
from signoff.processes.tasks import Tasks
from signoff.session.copies import with_store
from signoff.session.copy_cleanup import sweep
from signoff.session.entrants import Entrant
from signoff.session.opening import default_model, model_owner, remove_log
from signoff.session.reviewing import outcome
from signoff.session.services import Services
from signoff.session.session import Session
from signoff.session.values import AgentState
from signoff.store.records import SavedSession, SessionRecord
from signoff.workspace import disk
from signoff.workspace.checkpoints.housekeeping import forget
from signoff.workspace.copies.disposable import Original, first_files, make_disposable
from signoff.workspace.copies.record import homes
from signoff.workspace.copies.store import CopyStore
from signoff.workspace.reviewed_files import tied

_MOST_TURNS = 4
"""A deny ends the turn of some agents, which are then told to go on."""
_GRACE = 0.5


class Assignment(Value):
    who: Entrant
    title: str
    task: str
    diffs: tuple[FileDiff, ...]
    withheld: tuple[str, ...]
    focus: str
    is_sandboxed: bool


class Reviewer:
    def __init__(self, services: Services, author: Session, assignment: Assignment) -> None:
        self.reviewer = assignment.title
        self._services = _for_a_reviewer(services, is_sandboxed=assignment.is_sandboxed)
        self._author = author
        self._assignment = assignment
        self._id = os.urandom(6).hex()
        self._claim: Lock | None = None
        self._session: Session | None = None
        self._copying: ProcessGroup | None = None
        self._stopped = asyncio.Event()
        self._failure: Failure | None = None

    @property
    def cost(self) -> float:
        return self._session.view.record.usage.own_cost if self._session else 0

    async def run(self) -> Notice:
        began, opinion = time.monotonic(), Opinion(self.reviewer)
        try:
            await self._unless_stopped(self._require_trust)
            if not self._stopped.is_set():
                await self._open_and_ask()
        except SignoffError as error:
            self._failure = None if self._stopped.is_set() else error.failure
        if session := self._session:
            session.stop()
            try:
                opinion = await with_store(self._services, session.view.record, self._reader(session))
            except SignoffError as error:
                self._failure = error.failure
        is_stopped = self._stopped.is_set() and not (session and session.view.last_ending is Ending.DONE)
        return outcome.notice_of(opinion, session, self._failure, time.monotonic() - began, is_stopped=is_stopped)

    def stop(self) -> None:
        self._stopped.set()
        if self._copying:
            self._copying.cancel()
        if self._session:
            self._session.stop()

    async def close(self) -> None:
        services, session = self._services, self._session
        if session:
            await session.close(_GRACE)
            await forget(services.data, self._id)
            if session.view.agent.log.name not in str(self._failure):
                remove_log(services, session.view.record)
        if self._claim:
            self._claim.release()
            await sweep(services, [homes(services.data) / self._id], self._assignment.who.agent)
            await services.store.delete(self._id)  # its lock file

    async def _unless_stopped(self, work: Callable[[], Awaitable[None]]) -> None:
        failures: list[Failure] = []
        tasks, limit = Tasks(failures.append), self._services.timeouts.review

        async def run() -> None:
            await work()

        try:
            ends = tasks.spawn(run()), tasks.spawn(self._stopped.wait())
            done, _ = await asyncio.wait(ends, timeout=limit, return_when=asyncio.FIRST_COMPLETED)
        finally:
            await tasks.cancel()
        if failures:
            raise SignoffError.of(failures[0])
        if not done:
            raise SignoffError(f"It was not done after {duration(limit)}", remedy="Tell it what to look for.")

    async def _require_trust(self) -> None:
        """The author's tab asks, since the reviewer has none."""
        try:
            await self._author.require_trust(self._services.agent(self._assignment.who.agent))
        except SignoffError as error:
            if error.failure.kind is not FailureKind.UNTRUSTED:
                raise
            raise SignoffError.of(replace(error.failure, remedy="/review asks again.")) from error

    async def _open_and_ask(self) -> None:
        services, who, is_sandboxed = self._services, self._assignment.who, self._assignment.is_sandboxed
        claim = self._claim = services.store.claim(self._id)
        model = who.model or await default_model(services, who.agent, model_owner(self._author.view, services.config))
        try:
            working, prompt = await in_thread(self._make_copy)
        except OSError as error:
            raise SignoffError("Its copy could not be made", str(error), f"Check {services.data}.") from error
        finally:
            self._copying = None
        if self._stopped.is_set():
            return
        mode, author = Mode.AUTO if is_sandboxed else Mode.ASK, self._author.view.record
        record = SessionRecord(self._id, str(working), who.agent, "Review", model=model, mode=mode.value)
        record = replace(record, origin=author.project, sandboxed=is_sandboxed, reviews=author.id)
        session = self._session = Session(
            services, SavedSession(record, [], "", ()), claim, is_new=True, unattended=True
        )
        await self._unless_stopped(lambda: self._ask(session, prompt))

    def _make_copy(self, processes: ProcessGroup) -> tuple[Path, str]:
        """Returns it with the prompt. A Stop ends its git and lets it return, so that nothing is left half made."""
        self._copying = processes
        services, assignment, workspace = self._services, self._assignment, self._author.view.workspace
        original = Original(self._author.id, workspace.project, workspace.working)
        working = make_disposable(processes, services.data, services.agent_environment, self._id, original)
        patch = review_request.patch_text(assignment.diffs)
        change = review_request.change_in_full(patch)
        if len(patch) > review_request.CHANGE_BUDGET:
            name = f"review-{self._id}.diff"
            disk.write(working / name, patch.encode(), None)
            change = review_request.change_in_file(assignment.diffs, name)
        return working, review_request.review_request(assignment.task, change, assignment.withheld, assignment.focus)

    async def _ask(self, session: Session, prompt: str) -> None:
        view, model = session.view, self._assignment.who.model
        session.start()
        await session.until(lambda: view.agent.state is not AgentState.STARTING)
        self._require_asking(session)
        if model and view.agent.is_ready:
            await session.until(lambda: not view.models.is_loading)
            try:
                session.use_model(view.models.resolve(model))
            except SignoffError as error:
                raise SignoffError(error.failure.what, error.failure.why, "/review lists the models.") from error
        for text in (prompt, *[review_request.GO_ON] * (_MOST_TURNS - 1)):
            if self._stopped.is_set() or not view.agent.is_ready:
                break
            await session.submit(text, b"")
            await session.until(lambda: self._gap(session) or not (view.turn or view.has_prompt_to_send))
            self._require_asking(session)
            if view.last_ending is not Ending.DENIED:
                break
        if view.last_ending is not Ending.DONE:
            raise SignoffError.of(outcome.failure_of(session, self._services))

    def _gap(self, session: Session) -> AskingGap | None:
        return None if self._assignment.is_sandboxed else session.view.asking_gap(Mode.ASK)

    def _require_asking(self, session: Session) -> None:
        """With no sandbox, only the denying of its requests holds it to its copy."""
        if gap := self._gap(session):
            remedy = "Name an agent that asks, such as opencode or codex. `signoff doctor` says what the sandbox needs."
            if gap in (UNKNOWN_MODE, UNTRIED):
                remedy += " If this one has a mode that asks, give that as its asking_mode in the config."
            why = "With no sandbox, nothing would keep it from your files."
            raise SignoffError(f"{session.view.agent.title} {gap.fact}", why, remedy)

    def _reader(self, session: Session) -> Callable[[CopyStore], Opinion]:
        messages, workspace = outcome.messages_of(session.transcript.blocks), session.view.workspace
        folders = workspace.project, workspace.working, self._author.view.workspace.working

        def read(store: CopyStore) -> Opinion:
            blobs = first_files(store)
            roots = {*map(str, folders), *map(os.path.realpath, folders)}
            names = FileNames([diff.path for diff in self._assignment.diffs], blobs, roots)
            return tied(self.reviewer, read_findings(messages, names), store, blobs)

        return read


def _for_a_reviewer(services: Services, *, is_sandboxed: bool) -> Services:
    """No setup, check, notification, MCP server or real folder to write to. Unconfined, it is only allowed to read."""
    config, rules = services.config, services.rules
    if not is_sandboxed:
        rules = (*(rule for rule in rules if rule.effect is not Effect.ALLOW), parse_rule(READ_ONLY, Effect.ALLOW, ""))
    config = replace(config, projects={}, mcp=(), notify=replace(config.notify, command=()))
    return replace(services, config=replace(config, sandbox=replace(config.sandbox, write=())), rules=rules)

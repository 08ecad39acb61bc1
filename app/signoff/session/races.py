"""A race: one prompt, tried by several sessions, each in a private copy of the same base.

An attempt is an ordinary session. Only its record says which race it is in, so a race has no state of its own to lose.
"""

import asyncio
import os
import sys
import uuid
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from string import ascii_uppercase

from signoff.core.events import Ending, Level
from signoff.core.failure import Failure, SignoffError
from signoff.core.mentions import Sources
from signoff.core.prompts import Prompt, When
from signoff.core.text import one_line
from signoff.core.transcript import AgentText, Stored, ToolUse, TurnSummary, UserMessage
from signoff.core.value import Value, replace
from signoff.session.copies import with_store
from signoff.session.entrants import Entrant, Entries
from signoff.session.internal.queue import LIMIT
from signoff.session.open_sessions import OpenSessions
from signoff.session.opening import SessionOptions, model_owner, options_after
from signoff.session.sandboxing import require_sandbox
from signoff.session.services import Services
from signoff.session.session import Session
from signoff.store.records import RacePlace, SessionRecord
from signoff.workspace import disk
from signoff.workspace.copies.aligning import align
from signoff.workspace.copies.store import CopyStore
from signoff.workspace.repository import root_of

_TASK_LENGTH, _TITLE_LENGTH = 300, 76


class RacePlan(Value):
    entrants: tuple[Entrant, ...]
    is_sandboxed: bool
    obstacle: Failure | None = None
    """Why the attempts get worktrees, although the sandbox was wanted."""


async def plan_race(services: Services, project: Path, entries: Entries) -> RacePlan:
    obstacle = None
    if entries.wants_sandbox:
        try:
            await require_sandbox(services, project)
        except SignoffError as error:
            obstacle = error.failure
        else:
            return RacePlan(entries.entrants, is_sandboxed=True)
    if not await asyncio.to_thread(root_of, project):
        why = f"Without the sandbox each attempt needs a worktree, and {project} is not in a git repository."
        raise SignoffError("No race can be run here", f"{why}\n{obstacle or ''}".strip(), "Run `git init` there.")
    return RacePlan(entries.entrants, is_sandboxed=False, obstacle=obstacle)


async def start_race(
    sessions: OpenSessions, origin: Session, plan: RacePlan, prompt: Prompt, on_progress: Callable[[str], None]
) -> list[Session]:
    """`prompt` is from `origin.prepare_prompt`. All attempts get it in one step, or none does and no copy is left."""
    attempts: list[Session] = []
    config = sessions.services.config
    options = options_after(origin.view, config, "sandbox" if plan.is_sandboxed else "worktree")
    options = replace(options, model_owner=model_owner(origin.view, config))
    try:
        # One after the other, because git cannot add two worktrees at once.
        for number, entrant in enumerate(plan.entrants, 1):
            on_progress(f"Making copy {number} of {len(plan.entrants)}")
            attempts.append(await sessions.new(replace(options, agent=entrant.agent, model=entrant.model)))
            if number > 1:
                await with_store(
                    sessions.services, attempts[-1].view.record, partial(_align, sessions.services, attempts[0])
                )
    except BaseException:
        for attempt in attempts:
            if attempt in sessions.all:
                sessions.close(attempt)
        raise
    race, task = os.urandom(6).hex(), one_line(prompt.text.lstrip()[:1000])[:_TASK_LENGTH]
    for letter, attempt in zip(ascii_uppercase, attempts, strict=False):
        attempt.place_in_race(RacePlace(race, letter, task))
        attempt.rename(f"[{letter}] {task[:_TITLE_LENGTH]}")
        if failure := plan.obstacle:
            why = f"{failure.what}. {failure.why}".strip()
            attempt.notify(Level.WARNING, "This attempt is in a worktree, with no sandbox", why, failure.remedy)
        attempt.start()
        attempt.queue_prompt(_for_attempt(prompt, origin, attempt))
    return attempts


async def follow_up(attempts: Sequence[Session], text: str, sources: Sources) -> None:
    """Each attaches its own version of a file. If one cannot, none gets the prompt."""
    prompts = []
    for attempt in attempts:
        try:
            prompts.append(await attempt.prepare_prompt(text, sources))
        except SignoffError as error:
            raise _about(attempt.view.record, error) from error
    if any(len(attempt.view.queue) >= LIMIT for attempt in attempts):
        raise SignoffError(f"An attempt's queue is full at {LIMIT} prompts", remedy="Wait, or drop some with /queue.")
    for attempt, prompt in zip(attempts, prompts, strict=True):
        _send_missed_task(attempt)
        attempt.queue_prompt(prompt)


def _send_missed_task(attempt: Session) -> None:
    """A follow-up means nothing to an agent that never got the task, as after a refused model or an early Stop."""
    view, blocks = attempt.view, attempt.transcript.blocks
    if view.turn or any(isinstance(block, AgentText | ToolUse | Stored) for block in blocks):
        return
    if view.can_resend:
        attempt.resend()
    elif {block.ending for block in blocks if isinstance(block, TurnSummary)} == {Ending.FAILED}:
        # Only its text outlasts a restart. With no turn to stop, this puts it at the head of the queue.
        task = next((block.text for block in blocks if isinstance(block, UserMessage)), "")
        attempt.queue_prompt(Prompt(uuid.uuid4().hex, task), When.AFTER_STOP)
    attempt.release_queue()


async def reopen_attempts(sessions: OpenSessions) -> tuple[list[Session], list[Failure]]:
    """Opens the kept attempts of each race that has an open one. Returns them, and why any other stays closed."""
    records = (session.view.record for session in sessions.all)
    races = {record.race.id: record.project for record in records if record.race}
    opened, failures = [], []
    for project in set(races.values()):
        hits = await sessions.services.store.sessions(directory=project, limit=sys.maxsize)
        for record in sorted((hit.record for hit in hits), key=lambda each: each.created):
            if record.race and record.race.id in races and not sessions.find(record.id):
                try:
                    opened.append(await sessions.resume(record.id, SessionOptions(Path(project))))
                except SignoffError as error:
                    failures.append(_about(record, error).failure)
    return opened, failures


def _align(services: Services, first: Session, store: CopyStore) -> None:
    folders = first.view.workspace.project, first.view.workspace.working
    first_store = CopyStore.open(store.git.processes, services.data, first.id, *folders, store.environment)
    if store.record.start != first_store.record.start:
        why = "Your branch moved to another commit while the copies were made, so they would differ."
        raise SignoffError("The race has not begun", why, "Press Enter again.")
    align(store, first_store)


def _about(record: SessionRecord, error: SignoffError) -> SignoffError:
    name = f"Attempt {record.race.letter}" if record.race else record.shown_title
    return SignoffError.of(replace(error.failure, what=f"{name}: {error.failure.what}"))


def _for_attempt(prompt: Prompt, origin: Session, attempt: Session) -> Prompt:
    """An attached file of the project is named by its path in the copy, so that the agent edits that one."""
    source, target = disk.followed(origin.view.workspace.working), attempt.view.workspace.working
    top = disk.followed(root_of(source) or source)

    def moved(path: str) -> str:
        return os.path.normpath(target / os.path.relpath(path, source)) if Path(path).is_relative_to(top) else path

    files = tuple(replace(file, path=moved(file.path)) for file in prompt.attachments)
    return replace(prompt, id=uuid.uuid4().hex, attachments=files)

"""Follows one session's turns: takes a checkpoint around each tool, and records whose each change was. Blocking."""

import os
import re
import time
from collections.abc import Callable
from pathlib import Path

from signoff.core.requests import PermissionRequest
from signoff.core.tools import Action, Footprint, ToolCall, ToolStatus
from signoff.core.value import replace
from signoff.workspace import disk
from signoff.workspace.checkpoints.attribution import (
    Claim,
    attribute,
    changes_out_of_reach,
    edits_by_path,
    out_of_reach,
)
from signoff.workspace.checkpoints.journal import Journal
from signoff.workspace.checkpoints.ledger import Kind
from signoff.workspace.checkpoints.losses import Losses
from signoff.workspace.checkpoints.scanner import ProjectTooLarge, Scanner
from signoff.workspace.checkpoints.steps import Origin, Step
from signoff.workspace.listing import inherited_rules, users_ignore_file
from signoff.workspace.writing import archive, pending

_LATER = "by a background job, or you"
_REPORT_SECONDS = 2
"""How long after an edit its report may come."""
_WORD = re.compile(r"""[^\s'"<>|;&=()]+""")
_SEARCHED_FOR_NAMES = 10_000


class Recorder:
    def __init__(self, journal: Journal, on_progress: Callable[[str], None]) -> None:
        directory = journal.directory
        if disk.followed(Path(os.path.expanduser("~"))).is_relative_to(directory):
            raise ProjectTooLarge(
                "A home folder is not saved", f"{directory} is or holds yours.", "Start in a project's folder."
            )
        self._journal = journal
        self._users_ignore_file = users_ignore_file(journal.processes)
        self._scanner = Scanner(journal.store, directory, journal.owner, on_progress)
        self._claims: dict[str, Claim] = {}
        self._turn_id = ""
        self._prompt = ""
        self._in_turn = False
        self._since = 0.0
        self._losses = Losses(directory, self._scanner, self._own_folders())
        self._is_unsaved_stored = False
        self._may_have_jobs = False
        """A command has run, and any command can leave a process behind."""
        self.entry: int | None = None
        """The latest turn's, once it has changed a file."""
        self._last_steps: dict[str, Step] = {}
        """Of that entry, by path."""

    @property
    def skipped(self) -> dict[str, str]:
        return self._scanner.skipped

    @property
    def watches_for_jobs(self) -> bool:
        return self._may_have_jobs and not self._in_turn

    def prepare(self) -> None:
        """Saves the files for no turn, so that the first one finds little to save."""
        self._set_up_scan()
        self._scanner.baseline()

    def begin_turn(self, turn_id: str, prompt: str) -> None:
        self.end_turn()
        self._journal.ledger.close_abandoned()
        self._set_up_scan()
        if self._may_have_jobs:
            self.catch_up()
        else:
            self._since = time.time()
            self._scanner.baseline()
        ignored = self._scanner.start_turn()
        self._turn_id = turn_id
        self._prompt = prompt
        self._in_turn = True
        self.entry, self._last_steps = None, {}
        self._losses = Losses(self._journal.directory, self._scanner, self._own_folders())
        self._note_unsaved(ignored)

    def catch_up(self) -> None:
        """Records what background jobs may have written since the last turn."""
        self.checkpoint(in_full=True)

    def pass_over(self) -> None:
        """What has changed since `catch_up` is our own undo, and no job's work."""
        self._since = time.time()
        self._scanner.checkpoint()
        self._losses.after_checkpoint()

    def end_turn(self) -> None:
        if self._in_turn or self._claims:
            self.checkpoint(in_full=True)
        self._release(list(self._claims))
        self._in_turn = False

    def before_allow(self, request: PermissionRequest) -> None:
        changes = request.footprint.changes
        directory = self._journal.directory
        claim = Claim(request.tool_id, edits=edits_by_path(changes, directory), beyond=out_of_reach(changes, directory))
        if not _is_only_edit(request.action, request.footprint):
            claim.command = request.footprint.command or request.title
            # What is asked under no known action may be a mere step towards the next card.
            claim.is_timed = request.tool_id is not None and request.action is not Action.OTHER
        self.checkpoint(coming=claim)
        if claim.command is not None:
            self._note_unsaved()
        self._open(request.id, claim)

    def allow_dropped(self, request_id: str) -> None:
        if claim := self._claims.pop(request_id, None):
            self._journal.ledger.drop_activity(claim.activity)

    def partly_allowed(self, request_id: str) -> None:
        if claim := self._claims.get(request_id):
            claim.is_our_write = True
            self.checkpoint()
            self._release([request_id])

    def tool_ended(self, tool_id: str) -> None:
        if ended := [key for key, claim in self._claims.items() if claim.tool_id == tool_id]:
            self.checkpoint()
            self._release(ended)

    def ran_unasked(self, call: ToolCall, reported: float) -> None:
        """It began at some time since the last checkpoint, or just before it."""
        claim = Claim(call.id, edits=edits_by_path(call.footprint.changes, self._journal.directory), is_timed=False)
        if not _is_only_edit(call.action, call.footprint):
            claim.command = call.footprint.command or call.title
        if (key := f"unasked {call.id}") not in self._claims:
            self._open(key, claim, self._since)
        if call.status.is_over:
            self.tool_ended(call.id)
        if call.status is ToolStatus.DONE:
            self._credit(claim, reported - _REPORT_SECONDS)

    def _credit(self, claim: Claim, since: float) -> None:
        """Of calls in quick succession, the checkpoint for one may have seen the next one's edit before its report."""
        journal = self._journal
        for step in [self._last_steps[path] for path in claim.edits if path in self._last_steps]:
            if self.entry and step.until >= since and not step.origin.is_ours:
                parts = list(attribute(step, [claim], journal.store))
                if parts[0].origin is Origin.EDIT:
                    with journal.ledger.transaction():
                        journal.ledger.replace_step(self.entry, step, parts)
                    self._last_steps[step.path] = parts[-1]

    def checkpoint(self, coming: Claim | None = None, in_full: bool = False) -> None:
        """`coming` is the tool that is about to be allowed."""
        journal, started = self._journal, time.time()
        claims = list(self._claims.values())
        named = {name for claim in filter(None, (*claims, coming)) for name in self._named_by(claim)}
        is_quick = self._in_turn and not in_full
        found = self._scanner.checkpoint(coming.edits if coming else (), named if is_quick else None)
        self._losses.after_checkpoint()
        since, until, self._since = self._since, time.time(), started
        steps = [part for step in found for part in attribute(step, claims, journal.store)]
        steps += (step for claim in claims for step in changes_out_of_reach(claim))
        steps = [replace(step, since=since, until=until) for step in steps]
        if commands := [claim.command for claim in claims if claim.command is not None]:
            self._losses.after_commands(commands, until)
            self._is_unsaved_stored = False
        if not (self._in_turn or claims):
            self._add_later(steps)
        elif steps or (self.entry and not self._is_unsaved_stored):
            with journal.ledger.transaction():
                self.entry = self.entry or journal.add_entry(Kind.TURN, self._prompt, turn_id=self._turn_id)
                journal.ledger.add_steps(self.entry, steps)
                self._last_steps |= {step.path: step for step in steps}
                if not self._is_unsaved_stored:
                    journal.set_unsaved(self.entry, self._losses.unsaved)
            self._is_unsaved_stored = True

    def leave_seed(self) -> None:
        self._scanner.leave_seed()

    def close(self) -> None:
        self._scanner.close()

    def _named_by(self, claim: Claim) -> list[str]:
        """Its edits' files, and each word of its command taken as a path in the project."""
        words = _WORD.findall((claim.command or "")[:_SEARCHED_FOR_NAMES])
        return [*claim.edits, *(os.path.normpath(word).removeprefix(f"{self._journal.directory}/") for word in words)]

    def _add_later(self, steps: list[Step]) -> None:
        """They go with the turn that `/undo` would take next, so that they never stand between the user and it."""
        if not (steps and self._may_have_jobs):
            return
        journal = self._journal
        with journal.ledger.transaction():
            in_force = [turn.id for turn in journal.entries(Kind.TURN) if not turn.is_undone]
            entry = in_force[-1] if in_force else journal.add_entry(Kind.TURN, self._prompt, turn_id=self._turn_id)
            journal.ledger.add_steps(entry, (replace(step, origin=Origin.LATER, label=_LATER) for step in steps))

    def _note_unsaved(self, ignored: list[str] | None = None) -> None:
        self._losses.before_command(ignored)
        self._is_unsaved_stored = False

    def _open(self, key: str, claim: Claim, since: float | None = None) -> None:
        self._may_have_jobs |= claim.command is not None
        self.allow_dropped(key)
        claim.activity = self._journal.announce(list(claim.edits) if claim.command is None else None, since)
        self._claims[key] = claim

    def _release(self, keys: list[str]) -> None:
        for key in keys:
            self._journal.ledger.close_activity(self._claims.pop(key).activity)

    def _set_up_scan(self) -> None:
        self._journal.store.mark_used()
        self._scanner.set_rules(self._rules())

    def _rules(self) -> str:
        ours = ("/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", folder) + "\n" for folder in self._own_folders())
        return inherited_rules(self._journal.directory, self._users_ignore_file) + "".join(ours)

    def _own_folders(self) -> tuple[str, ...]:
        """Those of our data that lie in the project, each with a slash at its end."""
        directory, data = self._journal.directory, disk.followed(self._journal.home.parent)
        if data == directory:
            return tuple(f"{name}/" for name in (self._journal.home.name, archive.FOLDER, pending.FOLDER))
        return (f"{data.relative_to(directory)}/",) if data.is_relative_to(directory) else ()


def _is_only_edit(action: Action, footprint: Footprint) -> bool:
    return action is Action.EDIT and bool(footprint.changes) and not (footprint.commands or footprint.unknowns)

"""`signoff apply`: brings a private copy's work into the project, without a screen."""

import os
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from signoff.cli import exit_codes
from signoff.cli.command_runs import printing_runs
from signoff.cli.launch import open_sessions
from signoff.cli.output import complain, complain_of_files, say, say_json
from signoff.core.applying import Applied, ApplyPlan, Merged
from signoff.core.checks import CheckResult, CheckState
from signoff.core.events import Level
from signoff.core.text import count, file_name, one_line, without_sequences
from signoff.core.transcript import Notice
from signoff.core.value import Value
from signoff.session.copies import missing_copy
from signoff.session.opening import SessionOptions
from signoff.session.services import Services
from signoff.session.session import Session

_ENDINGS = {CheckState.STALE: "changed the files that it checked", CheckState.STOPPED: "was stopped"}
_MOST_ARTEFACTS = 3


class _Outcome(Value):
    status: str
    plan: ApplyPlan
    merged: Merged | None = None
    check: CheckResult | None = None
    applied: Applied | None = None

    @property
    def exit_code(self) -> int:
        return exit_codes.OK if self.applied or not self.merged else exit_codes.FAILED

    @property
    def left_out(self) -> dict[str, str]:
        return {file.path: file.flag for file in self.plan.files if file.flag}


async def main(options: Namespace) -> int:
    services = Services.load(os.environ)
    async with open_sessions(services) as sessions:
        if missing := missing_copy(services, await services.store.find(options.id)):
            complain(f"{missing.what}\n{missing.why}")
        session = await sessions.resume(options.id, SessionOptions(Path(os.sep)))
        seen = len(session.transcript.blocks)
        try:
            with printing_runs(session.transcript) as printer:
                outcome = await _apply(session, checks=not options.no_check)
        finally:
            for block in session.transcript.blocks[seen:]:
                if isinstance(block, Notice) and block.level is not Level.INFO:
                    complain("\n".join(filter(None, (block.text, block.detail, block.remedy))))
        if options.json:
            say_json(_as_json(session.id, outcome))
        else:
            _report(session.id, outcome, has_shown_output=printer.has_printed)
        if outcome.applied and outcome.applied.dependency_note:
            complain(outcome.applied.dependency_note)
    return outcome.exit_code


async def _apply(session: Session, *, checks: bool) -> _Outcome:
    plan = await session.plan_apply(merges_at_once=True)
    if not plan.ticked:
        return _Outcome("nothing to apply", plan)
    merged = await session.merge_apply(plan, plan.ticked)
    if merged.conflicts:
        return _Outcome("conflict", plan, merged)
    check = await session.check_tree(merged.tree) if checks else None
    if check and check.stands_in_the_way:
        return _Outcome("check failed", plan, merged, check)
    applied = await session.apply(merged, is_checked=bool(check and check.command))
    if check and not check.command:
        complain("No check is set, so the result was not tested. `check` in the config sets one.")
    return _Outcome("applied", plan, merged, check, applied)


def _report(session_id: str, outcome: _Outcome, *, has_shown_output: bool) -> None:
    for line in _not_applied(outcome):
        complain_of_files(line)
    check = outcome.check
    if outcome.applied:
        if check and check.command:
            say(f"The check passed: {one_line(check.command)}")
        say(f"{outcome.applied.summary}.")
        for change in outcome.applied.changes:
            say(f"  {change.letter} {file_name(change.name)}")
    elif check:
        ending = _ENDINGS.get(check.state, "failed") if not check.exit_code else f"ended with status {check.exit_code}"
        output = "" if has_shown_output else without_sequences(check.output).rstrip()
        lines = (f"Nothing was applied: {one_line(check.command)} {ending}", output)
        complain("\n".join((*filter(None, lines), "To apply anyway, add --no-check.")))
    elif outcome.merged:
        conflicts = [f"  {file_name(conflict.path)}: {conflict.why}" for conflict in outcome.merged.conflicts]
        remedy = f"To hand this to the agent: signoff --resume {session_id}, then /apply."
        complain_of_files("\n".join((f"Nothing was applied: {count(len(conflicts), 'conflict')}", *conflicts, remedy)))
    else:
        say("Nothing to apply.")


def _not_applied(outcome: _Outcome) -> Iterator[str]:
    unnamed = set([file.path for file in outcome.plan.files if not file.is_work][_MOST_ARTEFACTS:])
    named = {path: why for path, why in outcome.left_out.items() if path not in unnamed}
    yield from (f"Left out {file_name(path)}: {file_name(why)}" for path, why in named.items())
    if unnamed:
        yield f"Left out {count(len(unnamed), 'more file')} that setup, the check or another tool made"
    yield from (f"Skipped {file_name(each.path)}: {each.why}" for each in outcome.plan.skipped)


def _as_json(session_id: str, outcome: _Outcome) -> dict[str, object]:
    check = outcome.check if outcome.check and outcome.check.command else None
    conflicts = outcome.merged.conflicts if outcome.merged else ()
    changes = outcome.applied.changes if outcome.applied else ()
    return {
        "session": session_id,
        "status": outcome.status,
        "exit_code": outcome.exit_code,
        "root": outcome.plan.root,
        "written": outcome.applied.paths if outcome.applied else (),
        "changes": [{"kind": each.letter, "path": each.path, "from": each.renamed_from or None} for each in changes],
        "conflicts": [{"path": each.path, "why": each.why} for each in conflicts],
        "left_out": [{"path": path, "why": why} for path, why in outcome.left_out.items()],
        "skipped": [{"path": each.path, "why": each.why} for each in outcome.plan.skipped],
        "check": check and {name: getattr(check, name) for name in ("state", "command", "exit_code", "output")},
    }

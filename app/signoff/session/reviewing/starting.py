"""Reads the words after `/review`, refuses what cannot work, and starts the review."""

from collections.abc import Sequence
from difflib import get_close_matches

from signoff.agents.spec import AgentSpec
from signoff.core.diffs import FileDiff
from signoff.core.events import Level
from signoff.core.failure import Failure, SignoffError
from signoff.core.review import Scope
from signoff.core.review_request import task_of
from signoff.core.secret_files import is_secret_path
from signoff.core.text import count, listed, one_line
from signoff.core.tools import ChangeKind
from signoff.core.transcript import Notice
from signoff.session.entrants import Entrant, read_entrant
from signoff.session.missing_folder import require_folder
from signoff.session.reviewing.reviewer import Assignment, Reviewer
from signoff.session.sandboxing import require_sandbox
from signoff.session.services import TOUR, Services
from signoff.session.session import Session
from signoff.session.view import SessionView
from signoff.workspace.checks.artefacts import is_well_known

_NOTHING = "Nothing was reviewed"
_USAGE = "Write /review AGENT, AGENT:MODEL or a model of this session's agent, and then what to look for."


def read_reviewer(text: str, view: SessionView, services: Services) -> tuple[Entrant | None, str]:
    """Who is named by the first word, if anyone, and what to look for."""
    word, rest = (*text.split(None, 1), "", "")[:2]
    try:
        return read_entrant(word, view, services), rest.strip()
    except SignoffError as error:
        agent = word.partition(":")[0]
        if agent in services.agents:
            raise SignoffError(error.failure.what, error.failure.why, _USAGE) from error
        if near := get_close_matches(agent.lower(), services.agents, 1, 0.8) if not rest else []:
            raise SignoffError(f"There is no agent named {agent}", f"Did you mean {near[0]}?", _USAGE) from error
        return None, text.strip()


async def start_review(services: Services, author: Session, who: Entrant, focus: str = "") -> None:
    """Returns once it runs in the background. Raises, with nothing made, if it cannot."""
    view, spec = author.view, services.agent(who.agent)
    _require_ready(services, author, who.agent, spec)
    # A file that others changed too is listed twice, the second time with all its changes.
    changed = list({file.diff.path: file.diff for file in (await author.review(Scope.SESSION)).files}.values())
    changed = [diff for diff in changed if not (diff.kind is ChangeKind.CREATE and is_well_known(diff.path))]
    if not changed:
        has_own = any(command.name == "review" for command in view.agent.commands)
        remedy = f"/agent:review runs {view.agent.title}'s own review." * has_own
        raise SignoffError(_NOTHING, "This session has changed no file, or its changes were undone.", remedy)
    diffs = await _readable(author, [diff for diff in changed if not is_secret_path(diff.path)])
    withheld = sorted({diff.path for diff in changed} - {diff.path for diff in diffs})
    kept_back = f"The changes to {listed(withheld, 5)} are not shown to it: a rule or a check guards them."
    if not diffs:
        raise SignoffError(_NOTHING, kept_back)
    obstacle = await _sandbox_obstacle(services, view)
    _require_ready(services, author, who.agent, spec)
    names_model = who.model and who != Entrant(view.record.agent, view.record.model)
    title = f"{spec.title} ({who.model})" if names_model else spec.title
    task = task_of(author.transcript.blocks)
    assignment = Assignment(who, one_line(title), task, tuple(diffs), tuple(withheld), focus, obstacle is None)
    details = [f"It looks for: {focus}"] * bool(focus) + [kept_back] * bool(withheld)
    if obstacle:
        details.append(f"{obstacle.what}. So all that it asks for is denied, except to read.")
    place = "a copy with no sandbox" if obstacle else "a sandboxed copy"
    text = f"{assignment.title} reviews {count(len(diffs), 'file')}, in {place}"
    author.start_review(Reviewer(services, author, assignment), Notice(Level.INFO, text, "\n".join(details)))


def _require_ready(services: Services, author: Session, key: str, spec: AgentSpec) -> None:
    author.require_no_review()
    if author.view.record.agent == TOUR:
        raise SignoffError("The tour has no reviewer", remedy="Start signoff in a project of your own.")
    require_folder(author.view.record, _NOTHING)
    if author.view.turn:
        raise SignoffError("Nothing can be reviewed while a turn runs", remedy="Wait for it to end, or stop it.")
    if spec.url:
        raise SignoffError("An attached server cannot review", remedy="Name an agent that signoff starts.")
    if not services.locate(spec):
        remedy = f"Run `signoff install {key}`." if spec.package else "Check its command in the config."
        raise SignoffError(f"{spec.title} is not installed", f"{spec.command[0]} was not found.", remedy)


async def _sandbox_obstacle(services: Services, view: SessionView) -> Failure | None:
    """Raises where the user relies on the sandbox: what a confined agent left in its copy must not run outside."""
    try:
        await require_sandbox(services, view.workspace.project)
    except SignoffError as error:
        if view.record.sandboxed or services.config.sandbox.default:
            raise
        return error.failure
    return None


async def _readable(author: Session, diffs: Sequence[FileDiff]) -> list[FileDiff]:
    """Those that an agent could read with no card. Mostly that is all of them, which takes one question."""
    if not diffs or await author.may_read([str(author.view.workspace.working / diff.path) for diff in diffs]):
        return list(diffs)
    half = len(diffs) // 2
    return [*await _readable(author, diffs[:half]), *await _readable(author, diffs[half:])] if half else []

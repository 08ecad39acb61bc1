"""Words the outcome of a reviewer's session for the author's, where the reviewer's own remedies do not apply."""

import shlex
from collections.abc import Iterator, Sequence

from signoff.agents.spec import login_command
from signoff.core.events import Ending, Level
from signoff.core.failure import Failure
from signoff.core.findings import Opinion
from signoff.core.redaction import redact
from signoff.core.requests import Outcome
from signoff.core.status import Recovery
from signoff.core.text import count, dollars, duration, head_and_tail, one_line, well_formed
from signoff.core.transcript import AgentText, Block, Notice, ToolUse
from signoff.session.services import Services
from signoff.session.session import Session

LONGEST_REVIEW = 200_000
"""Characters."""
_STEPS_NAMED = 5


def messages_of(blocks: Sequence[Block]) -> list[str]:
    texts = [block.text for block in blocks if isinstance(block, AgentText) and not block.reasoning]
    texts = [text for text in texts if text.strip()]
    if sum(map(len, texts)) > LONGEST_REVIEW:
        return [head_and_tail("\n\n".join(texts), LONGEST_REVIEW)]
    return texts


def failure_of(session: Session, services: Services) -> Failure:
    """For a reviewer whose last turn did not end well, or never began."""
    view = session.view
    if view.last_ending is Ending.DENIED:
        return Failure("It kept asking for what was denied")
    errors = [each for each in session.transcript.blocks if isinstance(each, Notice) and each.level is Level.ERROR]
    what, why = (errors[-1].text, errors[-1].detail) if errors else ("It stopped before it was done", "")
    if view.recovery is not Recovery.LOGIN:
        log = f"\nLog: {view.agent.log}" * view.agent.log.exists()
        return Failure(what, why, f"/review tries again, with any agent or model.{log}")
    key = view.record.agent
    # As for a sandbox's `/login`, the agent has no say in a command that the user will run outside.
    command = shlex.join(login_command(view.agent.spec, services.environment, services.data) or ())
    in_the_shell = f"run `{command}` in the shell, or " * bool(command)
    return Failure(what, why, f"To log in, {in_the_shell}type /login in a session of {key}. Then /review again.")


def notice_of(
    opinion: Opinion, session: Session | None, failure: Failure | None, seconds: float, *, is_stopped: bool
) -> Notice:
    """The reviewer's words are not redacted, as no agent's are."""
    name, findings = opinion.reviewer, opinion.findings
    blocks = session.transcript.blocks if session else []
    said = "\n\n".join(messages_of(blocks)[-1:] if not (failure or is_stopped) else messages_of(blocks))
    on_lines = sum(bool(each.line) for each in findings)
    notes = len(findings) - on_lines
    counts = [count(on_lines, "finding")] * bool(on_lines) + [count(notes, "note")] * bool(notes)
    # A long review scrolls its heading out of sight.
    remedy = f"{name} left {' and '.join(counts)}. Pick in /diff what the agent should fix." * bool(findings)
    parts = list(map(redact, _steps(blocks)))
    if failure:
        level, text = Level.ERROR, f"The review by {name} failed"
        parts.insert(0, redact("\n".join(filter(None, (failure.what, failure.why)))))
        remedy = "\n".join(filter(None, (redact(failure.remedy), remedy)))
    elif is_stopped:
        level, text = Level.WARNING, f"The review by {name} was stopped"
    elif not said:
        level, text = Level.WARNING, f"{name} ended its review without a word"
    else:
        cost = session.view.record.usage.cost if session else None
        found = ", ".join(counts) or "no findings"
        price = [dollars(cost)] if cost else []
        level, text = Level.INFO, " · ".join([f"Review by {name}: {found}", duration(seconds), *price])
    return Notice(
        level, text, "\n\n".join(filter(None, parts)), remedy, opinion=opinion, review=well_formed(said).strip()
    )


def _steps(blocks: Sequence[Block]) -> Iterator[str]:
    """Those that the user should know of."""
    decided = [(each, each.decision.outcome) for each in blocks if isinstance(each, ToolUse) and each.decision]
    denied = [each.call for each, outcome in decided if outcome is Outcome.DENIED]
    unasked = (each for each, outcome in decided if outcome is Outcome.UNASKED)
    risky = [each.call for each in unasked if not (each.is_confined or each.only_reads)]
    for heading, calls in (("It asked for this, which was denied:", denied), ("It did this without asking:", risky)):
        lines = [f"  {call.action} {one_line(call.title[:200])}" for call in calls[:_STEPS_NAMED]]
        more = [f"  and {len(calls) - _STEPS_NAMED:,} more"] * (len(calls) > _STEPS_NAMED)
        if calls:
            yield "\n".join([heading, *lines, *more])

"""Attaches the files that a prompt mentions, under the rules that bind the agent's own reads."""

import asyncio
import uuid
from pathlib import Path

from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.mentions import Source, Sources
from signoff.core.modes import Mode
from signoff.core.prompts import Attachment
from signoff.core.requests import USER, Decision, Outcome, PermissionRequest
from signoff.core.tools import Action, Footprint
from signoff.policy.rules import Effect
from signoff.session.record import Record
from signoff.session.rulebook import Rulebook
from signoff.session.state import SessionState
from signoff.workspace.attachments import REMEDY, Mention, attachments_of, mentions_in

_NOT_TYPED = "a mention that was not typed"
_TYPE_IT = "To attach it, type its mention in the prompt, or in the argument of signoff run."


async def attach(
    state: SessionState, rules: Rulebook, record: Record, text: str, sources: Sources, *, takes_images: bool
) -> tuple[Attachment, ...]:
    """Raises if a typed mention is denied. One that may not be the user's own stays text, with a warning."""
    wanted: list[Mention] = []
    sensitive: list[tuple[PermissionRequest, Decision]] = []
    for mention in await asyncio.to_thread(mentions_in, text, sources, state.directory):
        request = _reading(mention.named, mention.real)
        verdict = await rules.judge(request, Mode.ASK)
        denied, why = verdict.effect is Effect.DENY, "; ".join(verdict.warnings)
        reason = f"an attachment. {why}" if why else "an attachment"
        if verdict.effect is Effect.ALLOW:
            wanted.append(mention)
        elif mention.source is Source.TYPED and not denied:
            wanted.append(mention)
            sensitive.append((request, Decision(Outcome.ALLOWED, USER, reason)))
        else:
            state.keep()
            rules.count_use(verdict)
            await record.write(request, Decision(Outcome.DENIED, verdict.by if denied else _NOT_TYPED, reason))
            why = f"Your {verdict.by} denies reading it." if denied else f"{why}."
            if mention.source is Source.TYPED:
                raise SignoffError(f"Cannot attach {mention.name}", why, REMEDY)
            remedy = "" if denied else _TYPE_IT
            state.notify(Level.WARNING, f"{mention.name} was not attached", why, remedy)
    attachments = await asyncio.to_thread(attachments_of, wanted, takes_images)
    for request, decision in sensitive:
        state.keep()
        await record.write(request, decision)
    for file in attachments:
        if file.read_as:
            remedy = "If that guess is wrong, convert the file to UTF-8."
            state.notify(Level.WARNING, f"{file.name} is not UTF-8, and was read as {file.read_as}", remedy=remedy)
    return attachments


def _reading(named: Path, real: Path) -> PermissionRequest:
    paths = tuple(dict.fromkeys((str(named), str(real))))
    return PermissionRequest(uuid.uuid4().hex, Action.READ, paths[0], footprint=Footprint(reads=paths))

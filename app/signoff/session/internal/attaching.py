"""Attaches the files that a prompt mentions, under the rules that bind the agent's own reads."""

import asyncio
import uuid
from itertools import islice
from pathlib import Path

from signoff.agents.port import MESSAGE_LIMIT
from signoff.core.component import Component
from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.mentions import MOST_SIGNS, Source, Sources, not_pasted
from signoff.core.prompts import Prompt
from signoff.core.requests import USER, Decision, Outcome, PermissionRequest
from signoff.core.tools import Action, Footprint
from signoff.core.value import replace
from signoff.policy.rules import Effect
from signoff.session.internal.decision_log import DecisionLog
from signoff.session.internal.notices import Notices
from signoff.session.internal.rulebook import Rulebook
from signoff.session.internal.stored_session import StoredSession

_NOT_TYPED = "a mention that was not typed"
_TYPE_IT = "To attach it, type its mention in the prompt, or in the argument of signoff run."


class Attacher(Component):
    _folder: Path
    _rules: Rulebook
    _log: DecisionLog
    _stored: StoredSession
    _notices: Notices

    async def attach(self, prompt: Prompt, sources: Sources, *, takes_images: bool) -> Prompt:
        """Raises if a typed mention is denied. One that may not be the user's own stays text, with a warning."""
        from signoff.agents.outgoing import fits_message
        from signoff.workspace import disk
        from signoff.workspace.attachments import REMEDY, attachments_of, mentions_in

        wanted = []
        sensitive: list[tuple[PermissionRequest, Decision]] = []
        for mention in await asyncio.to_thread(mentions_in, prompt.text, sources, self._folder):
            request = _reading(str(mention.named), disk.shown(mention.real))
            verdict = await self._rules.judge_own_read(request)
            denied = verdict.effect is Effect.DENY
            why = "; ".join(verdict.warnings)
            reason = f"an attachment. {why}" if why else "an attachment"
            if verdict.effect is Effect.ALLOW:
                wanted.append(mention)
            elif mention.source is Source.TYPED and not denied:
                wanted.append(mention)
                sensitive.append((request, Decision(Outcome.ALLOWED, USER, reason)))
            else:
                self._stored.keep()
                self._rules.count_use(verdict)
                decision = Decision(Outcome.DENIED, verdict.by if denied else _NOT_TYPED, reason)
                await self._log.write(request, decision, prompt.id)
                why = f"Your {verdict.by} denies reading it." if denied else f"{why}."
                if mention.source is Source.TYPED:
                    raise SignoffError(f"Cannot attach {mention.name}", why, REMEDY)
                self._notices.notify(Level.WARNING, f"{mention.name} was not attached", why, "" if denied else _TYPE_IT)
        attachments = await asyncio.to_thread(attachments_of, wanted, takes_images)
        prompt = replace(prompt, attachments=attachments)
        if not await asyncio.to_thread(fits_message, prompt):
            why = f"With the escapes that JSON needs, they are over the {MESSAGE_LIMIT >> 20} MB of one message."
            raise SignoffError("Cannot attach these files", why, "Send them in several prompts.")
        if any(islice(not_pasted(sources), MOST_SIGNS, None)):
            what = f"Only the first {MOST_SIGNS:,} @ of the prompt were looked at. The others attach nothing"
            self._notices.notify(Level.WARNING, what)
        for request, decision in sensitive:
            self._stored.keep()
            await self._log.write(request, decision, prompt.id)
        for file in attachments:
            if file.read_as:
                what = f"{file.name} is not UTF-8, and was read as {file.read_as}"
                self._notices.notify(Level.WARNING, what, remedy="If that guess is wrong, convert the file to UTF-8.")
        return prompt


def _reading(named: str, real: str) -> PermissionRequest:
    paths = tuple(dict.fromkeys((named, real)))
    return PermissionRequest(uuid.uuid4().hex, Action.READ, paths[0], footprint=Footprint(reads=paths))

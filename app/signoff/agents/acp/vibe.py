"""Tells Vibe that its folder is trusted. Otherwise it ignores AGENTS.md and the project's config, and does not say so.

Vibe stores a trust decision for good, for every subfolder, and for runs without signoff too. So it gets one only for
config that the user has agreed to. Instructions alone are read from the folders listed for the one session.
"""

from dataclasses import dataclass, field
from pathlib import Path

from signoff.agents.acp.settings import Ask
from signoff.agents.acp.wire import Json, fields, items, text
from signoff.agents.port import Emit, Launch
from signoff.core.events import Level, NoticeRaised
from signoff.core.failure import Failure, SignoffError

_IGNORED = "Vibe may ignore this project's instructions and config"
_CONFIG = ".vibe/"


@dataclass(frozen=True, slots=True)
class Trust:
    session_params: Json = field(default_factory=dict)
    """Added to the call that opens or restores a session."""
    decision: str | None = None
    failure: Failure | None = None

    async def pass_on(self, session_id: str, ask: Ask, emit: Emit) -> None:
        failure = self.failure
        if self.decision:
            try:
                await ask(_IGNORED, "_trust/decision", {"sessionId": session_id, "decision": self.decision})
            except SignoffError as error:
                failure = error.failure
        if failure:
            emit(NoticeRaised(Level.WARNING, _IGNORED, f"{failure.why}\nTrust the folder in Vibe itself."))


async def trust_for(launch: Launch, ask: Ask) -> Trust:
    try:
        status = await ask(_IGNORED, "_trust/status", {"cwd": str(launch.directory)})
    except SignoffError as error:
        return Trust(failure=error.failure)
    if text(status, "trust_status") != "untrusted" or str(launch.directory) == launch.environment.get("HOME"):
        return Trust()
    details = fields(status, "details")
    above = [name for name in items(details, "repoDetectedFiles") if isinstance(name, str)]
    if _CONFIG in above and "trust_repo" in items(details, "availableDecisions"):
        return Trust(decision="trust_repo")
    folders = {launch.directory, *(Path(text(details, "repoRoot"), name).parent for name in above)}
    decision = "trust_cwd" if _CONFIG in items(details, "detectedFiles") else None
    return Trust({"additionalDirectories": sorted(map(str, folders))}, decision)

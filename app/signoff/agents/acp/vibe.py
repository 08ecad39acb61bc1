"""Tells Vibe that its folder is trusted. Otherwise it ignores AGENTS.md and the project's config, and does not say so.

Vibe stores a trust decision for good, for every subfolder, and for runs without signoff too. So it gets one only for
config that the user trusts. Instructions alone are read from the folders that are listed for the one session.
"""

from pathlib import Path

from signoff.agents.acp.settings import Ask
from signoff.agents.acp.wire import Json, fields, items, text
from signoff.agents.launch import Launch
from signoff.agents.port import Emit
from signoff.core.events import Level, NoticeRaised
from signoff.core.failure import FailureKind, SignoffError

_IGNORED = "Vibe may ignore this project's instructions and config"
_CONFIG = ".vibe/"


async def pass_trust_on(launch: Launch, ask: Ask, emit: Emit) -> Json:
    """Returns what to add to the call that opens or restores the session."""
    try:
        status = await ask(_IGNORED, "_trust/status", {"cwd": str(launch.directory)})
        if text(status, "trust_status") != "untrusted" or str(launch.directory) == launch.home:
            return {}
        details = fields(status, "details")
        above = [name for name in items(details, "repoDetectedFiles") if isinstance(name, str)]
        if _CONFIG in above and "trust_repo" in items(details, "availableDecisions"):
            await _decide(launch, ask, "trust_repo")
        elif _CONFIG in items(details, "detectedFiles"):
            await _decide(launch, ask, "trust_cwd")
    except SignoffError as error:
        if error.failure.kind is not FailureKind.LOGIN:  # the session itself is about to fail with that
            emit(NoticeRaised(Level.WARNING, _IGNORED, f"{error.failure.why}\nTrust the folder in Vibe itself."))
        return {}
    holders = (Path(text(details, "repoRoot"), name).parent for name in above if name.endswith("AGENTS.md"))
    return {"additionalDirectories": sorted(map(str, {launch.directory, *holders}))}


async def _decide(launch: Launch, ask: Ask, decision: str) -> None:
    """A decision needs a session, but only later sessions get the project's config.toml. So it has one of its own."""
    opened = await ask(_IGNORED, "session/new", {"cwd": str(launch.directory), "mcpServers": []})
    session = {"sessionId": text(opened, "sessionId")}
    await ask(_IGNORED, "_trust/decision", {**session, "decision": decision})
    await ask(_IGNORED, "session/close", session)

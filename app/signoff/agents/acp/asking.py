"""What a known agent does without asking, even in its asking mode."""

import os

from signoff.agents.acp import opencode, pi
from signoff.agents.catalogue import CATALOGUE
from signoff.agents.launch import Launch
from signoff.agents.port import Emit
from signoff.agents.spec import AgentSpec
from signoff.core.asking import NEVER_ASKS, UNKNOWN_MODE, AskingGap
from signoff.core.events import Level, NoticeRaised

_NO_RULE = "No rule of yours can stop that. In a sandbox, nothing of yours changes until you apply it."
_PI_REMEDY = "signoff makes it ask only if the command names pi-acp. Use --agent pi."


def known_gap(spec: AgentSpec, known: AgentSpec | None, launch: Launch, emit: Emit) -> AskingGap | None:
    """Warns of it too, except in a sandbox, where it does no harm."""
    if known is CATALOGUE["opencode"] and not opencode.program_in(spec.command):
        return UNKNOWN_MODE  # which has its own warning
    gap, remedy = known.asking_gap if known else None, _NO_RULE
    if known is CATALOGUE["pi"] and not pi.is_started_by(spec.command):
        gap, remedy = NEVER_ASKS, _PI_REMEDY
    if gap is None or (gap.only_in_git and not _is_in_git(launch)):
        return None
    if not launch.starter.is_confined:
        emit(NoticeRaised(Level.WARNING, f"{spec.title} {gap.fact}", remedy))
    return gap


def _is_in_git(launch: Launch) -> bool:
    folders = (launch.directory, *launch.directory.parents)
    return any(launch.files.lexists(os.path.join(folder, ".git")) for folder in folders)

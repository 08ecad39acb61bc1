"""Makes Claude ask where it would go ahead by itself: about reads, edits, and what the user's rules name."""

import re
from collections.abc import Iterable
from itertools import takewhile

from signoff.agents.acp.wire import Json
from signoff.core.tools import Action

# What `permissionMode: acceptEdits` in the definition of an agent or a subagent would let through.
_EDITS = (
    "Edit(./**)",
    "Bash(sed *-i*)",
    *(f"Bash({name}:*)" for name in ("mkdir", "touch", "rm", "rmdir", "mv", "cp")),
)
_ALWAYS = ("Read", "Grep", "Bash(*.env*)", *_EDITS)
OPTION_CAVEATS = {"agent": "Claude keeps the instructions that the conversation began with until /compact."}


def session_params(restricted: Iterable[tuple[Action, str]]) -> Json:
    """These only add requests, which the policy then judges. So a rule that is wider in Claude's terms does no harm."""
    asking = [*_ALWAYS, *filter(None, (_rule(action, pattern) for action, pattern in restricted))]
    # With `useAutoModeDuringPlan`, a classifier decides on commands while it plans, and no request is sent.
    settings = {"useAutoModeDuringPlan": False, "permissions": {"ask": list(dict.fromkeys(asking))}}
    queue_events = [{"type": "command_lifecycle"}]  # for `claude_steering.py`
    task_events = [{"type": "system", "subtype": kind} for kind in ("task_started", "task_updated")]
    server_events = [{"type": "system", "subtype": "init"}]  # for `mcp_servers.py`
    events = queue_events + server_events + task_events  # the last for `claude_tasks.py`
    return {"_meta": {"claudeCode": {"options": {"settings": settings}, "emitRawSDKMessages": events}}}


def _rule(action: Action, pattern: str) -> str | None:
    if action is Action.READ:
        return "Bash"  # it takes `cat` and `grep` for harmless, whichever files they name
    if pattern in ("*", "**") and action in (Action.RUN, Action.EDIT):
        return "Bash" if action is Action.RUN else "Edit(//**)"
    if action is Action.RUN:
        words = [*takewhile(re.compile(r"\w[\w.-]*").fullmatch, pattern.removesuffix(":*").split()[:2])]
        return f"Bash({' '.join(words)}:*)" if words else None
    return "WebFetch" if action is Action.FETCH else None

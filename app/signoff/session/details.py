"""The facts about a session that help when something is wrong with it."""

import asyncio
import time

from signoff.processes.memory import tree_memory
from signoff.session.view import SessionView


async def details_of(view: SessionView) -> list[tuple[str, str]]:
    record = view.record
    agent = view.agent
    info = agent.info
    usage = record.usage
    if agent.is_ready and info and info.pid:
        process = f"{info.pid}, {await asyncio.to_thread(tree_memory, info.pid) / 2**20:.0f} MB with its children"
    else:
        process = f"your server at {agent.spec.url}" if agent.spec.url else "not running"
    now = time.time()
    model = view.models.find(view.models.current)
    facts = [
        ("Session", record.id),
        ("Directory", record.directory),
        ("Worktree of", record.origin and f"{record.origin}, branch {record.branch}"),
        ("Agent", f"{agent.title} {info.version if info else ''}"),
        ("Its session", info.session_id if info else record.agent_session),
        ("Process", process),
        ("Agent's log", info.log if info and info.log != str(agent.log) else None),
        ("Its stderr", None if agent.spec.url else str(agent.log)),
        ("Model", str(view.models.current or "")),
        ("Its name", model.name if model and model.name != model.id else None),
        ("Options", ", ".join(f"{option.name}: {option.current_name}" for option in view.options)),
        *(("Rate limit", limit.describe(now)) for limit in agent.rate_limits if limit.holds_at(now)),
        ("Context", f"{usage.context_tokens:,} tokens" if usage.context_tokens else None),
        ("Cost", f"${usage.cost:.4f}" if usage.cost else None),
        ("Resume with", f"signoff --resume {record.id}"),
    ]
    return [(name, value) for name, value in facts if value]

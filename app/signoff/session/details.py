"""The facts about a session that help when something is wrong with it."""

import asyncio

from signoff.processes.memory import tree_memory
from signoff.session.session import Session


async def details_of(session: Session) -> list[tuple[str, str]]:
    record, link = session.state.record, session.link
    info, usage = link.info, record.usage
    if link.agent and info and info.pid:
        process = f"{info.pid}, {await asyncio.to_thread(tree_memory, info.pid) / 2**20:.0f} MB with its children"
    else:
        process = f"your server at {link.spec.url}" if link.spec.url else "not running"
    facts = [
        ("Session", record.id),
        ("Directory", record.directory),
        ("Worktree of", record.origin and f"{record.origin}, branch {record.branch}"),
        ("Agent", f"{link.title} {info.version if info else ''}"),
        ("Its session", info.session_id if info else record.agent_session),
        ("Process", process),
        ("Agent's log", info.log if info and info.log != str(link.log) else None),
        ("Its stderr", None if link.spec.url else str(link.log)),
        ("Model", str(session.models.current or "")),
        ("Context", f"{usage.context_tokens:,} tokens" if usage.context_tokens else None),
        ("Cost", f"${usage.cost:.4f}" if usage.cost else None),
        ("Resume with", f"signoff --resume {record.id}"),
    ]
    return [(name, value) for name, value in facts if value]

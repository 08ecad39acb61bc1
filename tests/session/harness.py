"""Builds sessions for tests, on any agent, and reads them back."""

from contextlib import asynccontextmanager

from signoff.core.transcript import AgentText, Notice, ToolUse, TurnSummary, UserMessage
from signoff.core.value import replace
from signoff.session.opening import SessionOptions, new_session, resume_session
from signoff.session.services import Services, Timeouts
from signoff.store.paths import config_path
from tests.waiting import until


class Bench:
    """One signoff process without a screen."""

    def __init__(self, services, project):
        self.services, self.project = services, project
        self._sessions = []

    async def new(self, agent="opencode", directory=None, **options):
        return self._keep(await new_session(self.services, SessionOptions(directory or self.project, agent, **options)))

    async def resume(self, session_id, **options):
        return self._keep(await resume_session(self.services, session_id, SessionOptions(self.project, **options)))

    async def close(self, session, grace=3):
        self._sessions.remove(session)
        await session.close(grace)

    def _keep(self, session):
        self._sessions.append(session)
        return session


@asynccontextmanager
async def bench_for(environment, project, make_agent=None, data=None, **services):
    """`make_agent()` returns a new adapter; without it, agents are found as signoff finds them."""
    if make_agent:
        services["make_agent"] = lambda *_: make_agent()
    bench = Bench(replace(Services.load(environment, data), **services), project)
    await bench.services.store.open()
    try:
        yield bench
    finally:
        for session in list(bench._sessions):
            await bench.close(session)
        await bench.services.store.close()


def fake_bench(environment, project, agents, config=""):
    project.mkdir(exist_ok=True)
    if config:
        config_path(environment).parent.mkdir(parents=True, exist_ok=True)
        config_path(environment).write_text(config)
    return bench_for(environment, project, agents, timeouts=Timeouts(model_list=0.05, stop=0.05, loosening=0.05))


def blocks(session, kind):
    return [block for block in session.transcript.blocks if isinstance(block, kind)]


def said(session):
    return "".join(block.text for block in blocks(session, AgentText) if not block.reasoning)


def prompts(session):
    return [block.text for block in blocks(session, UserMessage)]


def notices(session):
    return "\n".join(f"{block.text}\n{block.detail}\n{block.remedy}{block.review}" for block in blocks(session, Notice))


def decisions(session):
    return [str(block.decision) for block in blocks(session, ToolUse) if block.decision]


def endings(session):
    return [block.ending for block in blocks(session, TurnSummary)]


def explain(session):
    return lambda: "\n".join(repr(block)[:2000] for block in session.transcript.blocks)


async def card(session, timeout=60):
    """The card in view, once there is one."""
    return (await until(lambda: session.view.first_card, timeout, explain(session))).card


async def idle(session, timeout=60):
    await until(lambda: not session.view.is_busy, timeout, explain(session))


async def ready(session, timeout=90):
    session.start()
    await until(lambda: session._parts.process.agent, timeout, explain(session))

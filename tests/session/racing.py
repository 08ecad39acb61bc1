"""A race between agents that the test plays."""

from signoff.core.overview import State
from signoff.session.overview import summary_of
from tests.session.applying import Work
from tests.session.harness import explain
from tests.waiting import until

AGENTS = "".join(f'[agents.{name}]\ncommand = ["true"]\n' for name in ("red", "blue"))


def config_for(project, check="grep -q good a.txt"):
    return f'{AGENTS}[projects."{project}"]\ncheck = "{check}"\n'


async def agent_of(session):
    """Once it has the prompt of the session's turn."""

    def prompted():
        adapter = session._parts.process.adapter
        agent = getattr(adapter, "_adapter", adapter)  # a sandbox's is wrapped
        return agent and session.view.turn and agent.turn_id == session.view.turn.id and agent

    return await until(prompted, 60, explain(session))


async def finish(bench, session, files):
    await Work(bench, session).answer(files)


async def reaches(bench, session, state: State):
    await until(lambda: summary_of(session, bench.services, 1, None).state is state, 60, explain(session))

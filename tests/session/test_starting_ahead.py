import asyncio

from tests.session.harness import ready
from tests.waiting import until
from tests.workspace.project import commit_all, put


async def test_the_files_are_saved_while_the_agent_boots_once_the_screen_is_shown(bench, agents):
    put(bench.project, {"a.txt": "early"})
    commit_all(bench.project)
    agents.gate, shown = asyncio.Event(), asyncio.Event()
    session = await bench.new()
    await session.start_ahead(shown)
    await until(lambda: agents.made and agents.made[0].launch)
    assert not (bench.services.data / "checkpoints").exists()
    shown.set()
    await until(lambda: any(bench.services.data.glob("checkpoints/stores/*/seed.index")))
    assert not session.view.agent.is_ready
    agents.gate.set()
    await ready(session)
    assert len(agents.made) == 1

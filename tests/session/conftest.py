import pytest

from tests.fakes.fake_agent import FakeAgents
from tests.session.harness import fake_bench


@pytest.fixture
def agents():
    return FakeAgents()


@pytest.fixture
def config():
    """Parametrise or override it to give the user a config file."""
    return ""


@pytest.fixture
async def bench(user_environment, tmp_path, agents, config):
    async with fake_bench(user_environment, tmp_path / "project", agents, config) as bench:
        yield bench


@pytest.fixture
async def session(bench):
    return await bench.new()


@pytest.fixture
async def agent(session, agents):
    """In the middle of its first turn."""
    await session.submit("first")
    return await agents.prompted()

import pytest

from tests.session.conftest import agents, bench, config  # noqa: F401 (fixtures)
from tests.tui.driving import ENTER, running


@pytest.fixture
def size():
    return 80, 24


@pytest.fixture
async def user(bench, monkeypatch, size):  # noqa: F811
    async with running(bench.services, bench.project, monkeypatch, size) as user:
        yield user


@pytest.fixture
async def agent(user, agents):  # noqa: F811
    """In the middle of its first turn."""
    await user.type("first" + ENTER)
    return await agents.prompted()

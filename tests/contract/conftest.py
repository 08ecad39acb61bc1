import pytest_asyncio

from tests.fakes.scripted_model import ScriptedModel
from tests.real_agents.registry import RIGS, each
from tests.real_agents.talk import talking


@pytest_asyncio.fixture(scope="module", loop_scope="module", params=each())
async def conversation(request, tmp_path_factory):
    """One session of each agent serves all the tests, because starting an agent takes longer than any of them."""
    with ScriptedModel() as model:
        async with talking(RIGS[request.param](tmp_path_factory.mktemp(request.param), model)) as talk:
            yield talk


@pytest_asyncio.fixture(loop_scope="module")
async def talk(conversation):
    async with conversation.shared() as talk:
        yield talk

import pytest_asyncio

from tests.fakes.scripted_model import ScriptedModel
from tests.real_agents.registry import RIGS, SANDBOXED, each, each_sandboxed
from tests.real_agents.talk import talking, talking_in_sandbox

AGENTS = [*each(["opencode2", "codex"], with_all=RIGS), *each_sandboxed(["opencode2", "opencode1", "codex"])]


@pytest_asyncio.fixture(scope="module", loop_scope="module", params=AGENTS)
async def conversation(request, tmp_path_factory):
    """One session of each agent serves all the tests, because starting an agent takes longer than any of them."""
    name = request.param.removesuffix(SANDBOXED)
    start = talking if name == request.param else talking_in_sandbox
    with ScriptedModel() as model:
        async with start(RIGS[name](tmp_path_factory.mktemp(name), model)) as talk:
            yield talk


@pytest_asyncio.fixture(loop_scope="module")
async def talk(conversation):
    async with conversation.shared() as talk:
        yield talk

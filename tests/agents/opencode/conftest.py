import pytest

from tests.fakes.scripted_model import ScriptedModel
from tests.real_agents.registry import RIGS, each

VERSIONS = each(["opencode2", "opencode1"])


@pytest.fixture(params=VERSIONS)
def rig(request, tmp_path):
    with ScriptedModel() as model:
        yield RIGS[request.param](tmp_path, model)


@pytest.fixture(scope="module", params=VERSIONS)
def shared_rig(request, tmp_path_factory):
    with ScriptedModel() as model:
        yield RIGS[request.param](tmp_path_factory.mktemp(request.param), model)

"""The rigs that tests run on, by name."""

import pytest

from tests.real_agents.acp_rigs import chosen_rigs
from tests.real_agents.opencode_rigs import OpenCode1, OpenCode2

RIGS = {rig.name: rig for rig in (OpenCode2, OpenCode1, *chosen_rigs())}


def each(names=RIGS):
    """Parameters for a test or fixture. One agent's tests go to one worker, so that they can share its process."""
    return [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in names]

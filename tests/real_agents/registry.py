"""The rigs that tests run on, by name."""

import pytest

from tests.real_agents.acp_rigs import Claude, Codex, Gemini, OpenCode1Acp, OpenCode2Acp, Vibe
from tests.real_agents.more_acp_rigs import Copilot, Goose, Kimi, Pi, Qwen
from tests.real_agents.opencode_rigs import OpenCode1, OpenCode2
from tests.real_agents.rig import WITH_ALL

_ONLY_WITH_ALL = (OpenCode1Acp, Claude, Gemini, Vibe, Copilot, Qwen, Goose, Kimi, Pi)
RIGS = {rig.name: rig for rig in (OpenCode2, OpenCode1, OpenCode2Acp, Codex, *(_ONLY_WITH_ALL if WITH_ALL else ()))}
SANDBOXED = "-sandboxed"


def each(names=RIGS, *, with_all=()):
    """Parameters for a test or fixture. One agent's tests go to one worker, so that they can share its process.

    A rig that this run lacks is left out. So is one in `with_all`, except under `make test-agents`: OpenCode 1 takes
    6 s to start, which `make test` spends only where the version matters most.
    """
    names = dict.fromkeys([*names, *(with_all if WITH_ALL else ())])
    return [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in names if name in RIGS]


def each_sandboxed(names=(), *, with_all=RIGS):
    """The same for a fixture that takes names with `SANDBOXED` at their end."""
    chosen = (param.values[0] + SANDBOXED for param in each(names, with_all=with_all))
    return [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in chosen]

import os

import pytest
from hypothesis import HealthCheck, settings

from signoff.cli.bugs import bugs_go_to

pytest_plugins = ["tests.agents.acp.schema_check"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def user_environment(tmp_path):
    """A user who has never run signoff, with the system's programs and nothing else of this machine."""
    home = tmp_path / "home"
    home.mkdir(exist_ok=True)
    return {"HOME": str(home), "PATH": os.defpath, "SHELL": "/bin/sh", "LANG": "C.UTF-8", "TERM": "xterm-256color"}


@pytest.fixture
async def bugs():
    """What would end signoff with a log."""
    heard = []
    with bugs_go_to(heard.append):
        yield heard

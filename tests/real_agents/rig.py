"""A real agent, set up to run offline: a throw-away home, made-up keys, and the scripted model as its provider."""

import os
import shutil
from pathlib import Path

import pytest

from signoff.agents.launch import Launch
from tests.processes.running import processes_with_home
from tests.real_agents.install import program_of

WITH_ALL = os.environ.get("SIGNOFF_ALL_AGENTS") == "1"
"""As under `make test-agents`."""


class Rig:
    """One subclass for each agent. Tests use only what is declared here, so they suit them all."""

    name: str
    pin: str
    """Its row in `install.PINS`."""
    models: tuple[str, str]
    """The default model and another, as `--model` takes them."""
    wire_models: tuple[str, str]
    """The same two, as the provider sees them."""
    deny_ends_turn = False
    repeats_refused_calls = False
    """After an HTTP 400 the agent itself tries the call again, in other forms."""
    outlives_its_launcher = False
    """So a crash is the end of the launcher's child."""
    lists_models = True
    asks_before_edits_in_git = True
    takes_reasons = False
    """The model reads a deny's reason within the same turn."""

    def __init__(self, root: Path, model):
        """Skips the test if the agent is not installed, or fails it with CI=true."""
        self.model = model
        self.program = program_of(self.pin)
        if not self.program.exists():
            why = f"{self.pin} is not installed: run `python -m tests.real_agents.install`, which needs npm"
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(why)
        self.root = root.resolve()
        self.home, self.project = self.root / "home", self.root / "project"
        self.data = self.home / ".local/share/signoff"
        for folder in (self.project, self.data, self.home / "tmp"):
            folder.mkdir(parents=True, exist_ok=True)
        node = [str(Path(found).parent)] if (found := shutil.which("node")) else []
        self.environment = {
            "HOME": str(self.home),
            "XDG_CONFIG_HOME": str(self.home / ".config"),
            "XDG_DATA_HOME": str(self.home / ".local/share"),
            "XDG_STATE_HOME": str(self.home / ".local/state"),
            "XDG_CACHE_HOME": str(self.home / ".cache"),
            "TMPDIR": str(self.home / "tmp"),
            "PATH": os.pathsep.join(dict.fromkeys([str(self.program.parent), *node, "/usr/bin", "/bin"])),
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
        }
        self.configure()

    def configure(self):
        """Add to `environment`, and write the agent's config under `home`."""
        raise NotImplementedError

    @property
    def command(self):
        return [str(self.program)]

    def make_agent(self):
        raise NotImplementedError

    def write(self, path, content):
        """The step in which the model creates a file at this absolute path."""
        raise NotImplementedError

    def shell(self, command):
        raise NotImplementedError

    def launch(self, **changes):
        fields = {"directory": self.project, "environment": self.environment, "data": self.data}
        return Launch(**fields | {"log": self.data / "agent.log"} | changes)

    def processes(self):
        return processes_with_home(self.home)

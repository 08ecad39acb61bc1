"""A made-up user with a project, for tests of the sandbox."""

import os
import shlex
import subprocess
from contextlib import asynccontextmanager
from functools import cache

import pytest

from signoff.core.failure import SignoffError
from signoff.core.transcript import AgentText
from signoff.sandbox.bubblewrap import probe
from signoff.store.paths import config_path, data_path
from tests.fakes import unasking_agent
from tests.session import harness

UNASKING = "acp:" + shlex.join(unasking_agent.COMMAND)


@cache
def why_no_sandbox():
    try:
        probe({"PATH": os.defpath})
    except SignoffError as error:
        return str(error)
    return None


def require_bubblewrap():
    """Skips the test where the sandbox cannot work, or fails it with CI=true."""
    if why := why_no_sandbox():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(why)


def put(path, text="", mode=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    if mode:
        path.chmod(mode)
    return path


def make_repository(folder, environment):
    folder.mkdir(parents=True, exist_ok=True)
    script = (
        "git init -q -b main && git add -A && git -c user.name=U -c user.email=u@x commit -q --allow-empty -m First"
    )
    subprocess.run(script, shell=True, cwd=folder, env=environment, check=True)


class Place:
    def __init__(self, root, project="home/shop"):
        require_bubblewrap()
        self.root = root.resolve()
        self.home, self.project = self.root / "home", self.root / project
        self.environment = {"HOME": str(self.home), "PATH": os.defpath, "SHELL": "/bin/bash", "LANG": "C.UTF-8"}
        put(self.home / ".gitconfig", "[user]\nname = Ada\nemail = ada@example.org\n")
        put(self.project / ".gitignore", ".env\nnode_modules/\n.venv/\nprivate/\n")
        put(self.project / "cart.py", "total = 1\n")
        put(self.project / "web/page.js")
        make_repository(self.project, self.environment)

    @property
    def data(self):
        return data_path(self.environment)

    def configure(self, text):
        put(config_path(self.environment), text)

    def put_on_path(self, *folders):
        self.environment["PATH"] = os.pathsep.join([*map(str, folders), self.environment["PATH"]])

    def outside(self, line):
        ran = subprocess.run(line, shell=True, cwd=self.project, env=self.environment, capture_output=True, check=True)
        return ran.stdout.decode()

    def bench(self):
        return harness.bench_for(self.environment, self.project)

    @asynccontextmanager
    async def session(self, agent=UNASKING, **options):
        async with self.bench() as bench:
            yield await bench.new(agent, **{"sandbox": True} | options)

    async def run(self, session, line, root=None):
        """As `setup` or the check would. Returns the output, and fails unless the command succeeds."""
        child = await session.starter("the test", root).start(
            ["/bin/sh", "-ec", f"exec 2>&1\n{line}"],
            cwd=root or session.view.workspace.working,
            env=self.environment,
            log=self.root / "test.log",
        )
        output, status = (await child.stdout.read()).decode(), await child.wait()
        await child.close()
        assert status == 0, output
        return output


async def tell(session, line):
    """Has the agent that never asks run this. Returns its reply."""
    start = len(session.transcript.blocks)
    await session.submit(line)
    await harness.idle(session)
    reply = "".join(block.text for block in session.transcript.blocks[start:] if isinstance(block, AgentText))
    assert "[status " in reply, harness.explain(session)()
    return reply

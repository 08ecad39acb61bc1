"""npm, Node and Python are small scripts here, so that nothing is downloaded."""

import asyncio
import json
import shutil

import pytest

from signoff.agents.catalogue import CATALOGUE
from signoff.agents.install import install
from signoff.agents.spec import locate
from signoff.core.failure import SignoffError
from signoff.core.value import replace
from tests.waiting import until

CLAUDE = CATALOGUE["claude"]
MAKES_PROGRAM = """
bin="$3/node_modules/.bin"; mkdir -p "$bin"; cp "$PATH/agent" "$bin/claude-agent-acp"
echo "npm http fetch GET 200 http://registry.invalid/a/-/a-1.0.tgz 5ms" >&2
echo "npm http fetch GET 404 http://registry.invalid/a-darwin 5ms" >&2
"""


class Machine:
    def __init__(self, root):
        self.bin, self.data, self.said = root / "bin", root / "data", []
        self.environment = {"PATH": str(self.bin)}
        self.bin.mkdir()
        for tool in ("mkdir", "cp", "sleep"):
            (self.bin / tool).symlink_to(shutil.which(tool))
        self.provide(node="echo v22.1.0", npm=MAKES_PROGRAM, agent="true")

    def provide(self, **scripts):
        for name, body in scripts.items():
            (self.bin / name).write_text(f"#!/bin/sh\n{body}\n")
            (self.bin / name).chmod(0o755)

    def install(self, spec=CLAUDE):
        return install(spec, self.environment, self.data, self.said.append)

    def found(self, spec=CLAUDE):
        return locate(spec, self.environment, self.data)

    def copies(self):
        return [path.name for path in self.data.glob("agents/.*-*")]


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


async def test_two_installs_at_once_make_one_copy_that_is_then_found(machine):
    first, second = await asyncio.gather(machine.install(), machine.install())
    assert first == second == machine.found()
    assert machine.said.count("Fetched a-1.0") == 1
    assert not any("404 " in line for line in machine.said)
    assert machine.said[-1] == f"{CLAUDE.package} is already installed"


@pytest.mark.parametrize(
    ("scripts", "why"),
    [
        ({"node": "echo v20.3.0"}, r"needs Node.js 22, and .* is 20.3.0"),
        ({"npm": MAKES_PROGRAM + "echo npm error token=hunter2; exit 1"}, r"status 1.\nnpm error token=\[redacted\]"),
        ({"agent": "echo Unsupported platform; exit 1"}, "Unsupported platform"),
    ],
)
async def test_a_failed_install_says_why_and_leaves_nothing(machine, scripts, why):
    machine.provide(**scripts)
    with pytest.raises(SignoffError, match=why):
        await machine.install()
    assert (machine.found(), machine.copies()) == (None, [])


async def test_without_npm_it_says_what_to_install(machine):
    (machine.bin / "npm").unlink()
    with pytest.raises(SignoffError, match=r"npm is not on PATH.\nInstall Node.js 22 or newer"):
        await machine.install()


async def test_an_install_is_not_found_while_it_runs_and_leaves_nothing_when_cancelled(machine):
    machine.provide(npm=MAKES_PROGRAM + "sleep 100")
    installing = asyncio.create_task(machine.install())
    await until(lambda: "Fetched a-1.0" in machine.said)
    assert machine.found() is None
    installing.cancel()
    await asyncio.wait([installing])
    assert (installing.cancelled(), machine.copies()) == (True, [])


async def test_an_older_copy_stays_until_the_new_one_works(machine):
    older = replace(CLAUDE, package=replace(CLAUDE.package, version="0.1"))
    await machine.install(older)
    machine.provide(npm="exit 1")
    with pytest.raises(SignoffError):
        await machine.install()
    assert ".claude-0.1" in str(machine.found().resolve())
    machine.provide(npm=MAKES_PROGRAM)
    await machine.install()
    assert machine.copies() == [f".claude-{CLAUDE.package.version}"]


async def test_a_python_agent_gets_a_virtual_environment_of_a_python_that_is_new_enough(machine):
    vibe = replace(CATALOGUE["vibe"], package=replace(CATALOGUE["vibe"].package, needs=(3, 99)))
    with pytest.raises(SignoffError, match=r"needs Python 3\.99"):
        await machine.install(vibe)
    machine.provide(
        python3="""case $2 in venv) mkdir "$3/bin"; cp "$0" "$3/bin/python";;
        pip) cp "$PATH/agent" "${0%/*}/vibe-acp";; *) echo Python 3.99.0;; esac"""
    )
    assert await machine.install(vibe) == machine.found(vibe) == machine.data / "agents/vibe/bin/vibe-acp"


async def test_a_data_folder_that_cannot_be_written_is_named(machine):
    machine.data.touch()
    with pytest.raises(SignoffError, match="can be written"):
        await machine.install()


async def test_the_packages_own_install_script_is_allowed_and_a_stub_names_ignore_scripts(machine):
    manifest = machine.data / "seen.json"
    machine.provide(npm=f'{MAKES_PROGRAM}cp "$3/package.json" {manifest}', agent="exit 1")
    with pytest.raises(SignoffError, match=r"ignore-scripts=true.* signoff install claude"):
        await machine.install()
    assert json.loads(manifest.read_text())["allowScripts"] == {CLAUDE.package.name: True}

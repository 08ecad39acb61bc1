"""`make test-wheel`: the built wheel, in a fresh environment, does the main job in a project like our own checkout.

SIGNOFF_PROGRAM=/path/to/signoff checks a copy that was installed in another way.
"""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.e2e.main_job import ask_allow_and_find_the_file
from tests.e2e.user import User, ctrl
from tests.fakes.scripted_model import ScriptedModel
from tests.real_agents.registry import RIGS

CHECKOUT = Path(__file__).parents[2]
pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    if given := os.environ.get("SIGNOFF_PROGRAM"):
        return Path(given).absolute()
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    pip = [folder / "venv/bin/pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT], check=True)
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        tops = {name.partition("/")[0] for name in archive.namelist() if ".dist-info/" not in name}
    assert tops == {"signoff", "signoff_widgets"}
    subprocess.run([*pip, "install", wheel], check=True, cwd=folder)
    return folder / "venv/bin/signoff"


@pytest.mark.parametrize("environment", [{}, {"PYTHONPATH": "."}], ids=["plain", "PYTHONPATH"])
async def test_the_installed_command_does_the_main_job_beside_the_users_app_and_widgets(program, environment, tmp_path):
    with ScriptedModel() as model:
        rig = RIGS["opencode2"](tmp_path, model)
        for package in ("app", "widgets"):
            (rig.project / package).mkdir()
            (rig.project / package / "__init__.py").write_text("raise SystemExit('signoff imported the project')\n")
        user = User(rig.environment | environment, rig.project, program)
        async with user.screen() as screen:
            await ask_allow_and_find_the_file(screen, rig)
            screen.say(ctrl("t") + "echo the shell says $((6 * 7))")
            await screen.wait_for("the shell says 42")
            screen.type(ctrl("t"))
            await screen.quit()
    # The tour starts a module of ours as a program, and its command needs the shell parser.
    tour = user.run("run", "--demo", "--model", "swift", "--mode", "auto", "Begin")
    assert (tour.returncode, "The tests fail" in tour.stdout) == (0, True), tour.stderr
    await user.nothing_left()

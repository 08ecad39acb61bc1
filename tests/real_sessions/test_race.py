"""A race of two real agents, from the keyboard."""

import subprocess

import pytest

from signoff.store.paths import config_path
from tests.boundary.samples import needs_linux
from tests.fakes.scripted_model import ScriptedModel, Step
from tests.real_agents.registry import RIGS
from tests.real_agents.together import joined_environment
from tests.session.harness import bench_for
from tests.tui.driving import DOWN, ENTER, ctrl, running
from tests.waiting import until
from tests.workspace.project import commit_all, put

TEST = "import cart\nassert cart.RATE == 19, f'the rate is {cart.RATE}'\n"


@needs_linux
@pytest.mark.xdist_group("codex")
async def test_opencode_fails_the_check_and_the_work_of_codex_is_applied(tmp_path, monkeypatch):
    with ScriptedModel() as first, ScriptedModel() as second:
        rigs = RIGS["opencode2"](tmp_path, first), RIGS["codex"](tmp_path, second)
        environment, project = joined_environment(*rigs), rigs[0].project
        put(project, {"cart.py": "RATE = 1\n"})
        commit_all(project)
        put(project, {"test_cart.py": TEST})
        (config := config_path(environment)).parent.mkdir(parents=True, exist_ok=True)
        config.write_text(f'[projects."{project}"]\ncheck = "python3 -B test_cart.py"\n')
        for rig, rate in zip(rigs, (18, 19), strict=True):
            rig.model.script(rig.shell(f"echo 'RATE = {rate}' > cart.py"), Step(f"It is {rate} now."))

        async with (
            bench_for(environment, project) as bench,
            running(bench.services, project, monkeypatch, (160, 45)) as user,
        ):
            await user.type("/race opencode:scripted/m2 codex" + ENTER)
            await user.sees("each in a sandbox")
            await user.key_by_key("Make @test_cart.py pass")
            await user.type(ENTER)
            await until(lambda: "✗ failed" in user.text() and "✓ passed" in user.text(), 150, user.text)
            await user.sees("1 of 2 passed", "the rate is 18", "It is 19 now.", "1 file +1 −1")
            assert (project / "cart.py").read_text() == "RATE = 1\n"
            assert first.requests[-1].model == "m2"
            assert all("the rate is {cart.RATE}" in rig.model.requests[-1].conversation for rig in rigs)

            loser = user.sessions.all[1].view.workspace.working
            await user.type(DOWN + "a")
            await user.sees("Check passed", "1 of 1 file ticked")
            await user.press(ctrl("y"))
            await user.sees("Overview", "✓ applied")
            assert (loser / "cart.py").read_text() == "RATE = 18\n"
    status = subprocess.check_output(["git", "status", "--short"], cwd=project, env=environment, text=True)
    assert ((project / "cart.py").read_text(), status) == ("RATE = 19\n", " M cart.py\n?? test_cart.py\n")

"""A day's work in a private copy, from the keyboard, with real agents."""

import subprocess

import pytest

from signoff.core.checks import CheckState
from signoff.core.modes import Mode
from signoff.store.paths import config_path
from tests.fakes.scripted_model import ScriptedModel, Step
from tests.real_agents.registry import RIGS, each
from tests.session.harness import bench_for, explain, idle
from tests.tui.driving import ENTER, ctrl, running
from tests.waiting import until

FILLER = "".join(f"PART_{number} = {number}\n" for number in range(20))
CART = f"RATE = 1\n{FILLER}NAME = 'cart'\n"
MINE = CART.replace("PART_10 = 10", "PART_10 = 'uncommitted'")
TEST = "import cart\nassert cart.RATE == 19, f'the rate is {cart.RATE}'\n"


@pytest.mark.parametrize("name", each(["opencode2", "codex"]))
async def test_from_a_dirty_checkout_through_a_failing_check_to_an_apply_by_hunk(name, tmp_path, monkeypatch):
    def sh(line):
        return subprocess.check_output(line, shell=True, cwd=rig.project, env=rig.environment, text=True)

    async def check_is(state):
        await until(lambda: session.view.check and session.view.check.state is state, 90, explain(session))
        await idle(session)

    with ScriptedModel() as model:
        rig = RIGS[name](tmp_path, model)
        cart = rig.project / "cart.py"
        cart.write_text(CART)
        sh("git init -q && git add . && git -c user.name=a -c user.email=a@example.invalid commit -qm First")
        cart.write_text(MINE)
        (rig.project / "test_cart.py").write_text(TEST)
        sh("echo staged > staged.txt && git add staged.txt")
        state = "git status --short && git diff --cached && git stash list && git log --oneline"
        before = sh(state)
        (config := config_path(rig.environment)).parent.mkdir(parents=True, exist_ok=True)
        config.write_text(f'[projects."{rig.project}"]\ncheck = "python3 -B test_cart.py"\n')
        options = {"agent": name.rstrip("2"), "worktree": True, "mode": Mode.AUTO}
        async with (
            bench_for(rig.environment, rig.project) as bench,
            running(bench.services, rig.project, monkeypatch, **options) as user,
        ):
            session = user.session
            model.script(
                rig.shell("sed -i.old 's/^RATE.*/RATE = 18/; s/cart/basket/' cart.py && rm *.old"), Step("Set.")
            )
            await user.type("Set the rate" + ENTER)
            await check_is(CheckState.FAILED)
            await user.sees("the rate is 18", "Send the failure")

            model.script(rig.shell("sed -i.old 's/^RATE.*/RATE = 19/' cart.py && rm *.old"), Step("Fixed."))
            await user.press(ctrl("r"))
            await check_is(CheckState.PASSED)
            assert "the rate is 18" in model.requests[-1].conversation
            assert cart.read_text() == MINE

            await user.type("/apply" + ENTER, after=2)
            await user.sees("Check passed", "1 of 1 file ticked", "hunk 1 of 2")
            await user.type("nh")
            await user.press(ctrl("y"))
            await user.sees("Applied 1 file")
            assert [run.state for run in session.transcript.blocks if getattr(run, "aside", False)] == ["passed"]
    assert (cart.read_text(), sh(state)) == (MINE.replace("RATE = 1\n", "RATE = 19\n"), before)

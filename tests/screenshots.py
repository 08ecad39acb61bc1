"""Regenerates `screenshots/` from the real app, driving real OpenCode 2 and Codex with scripted models.

`python -m tests.screenshots FOLDER` also writes each one there as a PNG, to look at.
"""

import asyncio
import json
import re
import subprocess
import sys
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
import resvg_py

from signoff.core.modes import Mode
from signoff.detach.registry import running_sessions
from tests import sample_turn
from tests.e2e.detaching import detach
from tests.e2e.user import User
from tests.fakes.scripted_model import Gate, ScriptedModel, Step
from tests.real_agents.acp_rigs import Codex
from tests.real_agents.opencode_rigs import OpenCode2
from tests.real_agents.together import joined_environment
from tests.session.harness import bench_for, idle
from tests.tui.driving import DOWN, ENTER, ESC, TAB, ctrl, running
from tests.waiting import until

FOLDER = Path(__file__).parents[1] / "screenshots"
FONTS = "'DejaVu Sans Mono', Menlo, Consolas, monospace"


def prepare(rig):
    rig.project = rig.home / "shop"
    rig.project.mkdir()
    sample_turn.write_project(rig.project)
    sample_turn.add_programs(rig)
    (rig.home / ".bashrc").write_text("PS1='$ '\n")
    line = "git init -q -b main && git add . && git -c user.name=a -c user.email=a@example.invalid commit -qm First"
    subprocess.run(line, shell=True, cwd=rig.project, env=rig.environment, check=True)
    config = json.loads(rig.environment["OPENCODE_CONFIG_CONTENT"])
    models = config["providers"]["scripted"]["models"]
    models["m1"]["name"] = "Scripted Large"
    for key, name, context, price in (("m2", "Scripted Small", 32_000, 0.2), ("m3", "Scripted Long", 1_000_000, 3)):
        models[key] = {
            "name": name,
            "limit": {"context": context, "output": 4000},
            "cost": {"input": price, "output": price * 4},
        }
    rig.environment["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)


async def shoot(user, name, *wanted):
    await user.sees(*wanted)
    await user.pilot.pause(0.3)
    svg = user.app.export_screenshot(title="signoff", simplify=True)
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)  # they would be fetched from a third party
    svg = re.sub(r"terminal-\d+", "terminal", svg.replace("Fira Code, monospace", FONTS))
    svg = re.sub(r' textLength="[\d.]+"([^>]*>[^<]*?)/[^<&]*/shots-\w+/home', r"\1~", svg)
    svg = "".join(f"{line.strip()}\n" for line in svg.splitlines() if line.strip())
    (FOLDER / f"{name}.svg").write_text(svg)
    for folder in sys.argv[1:]:
        Path(folder, f"{name}.png").write_bytes(bytes(resvg_py.svg_to_bytes(svg_string=svg)))


async def the_main_job(user, rig):
    rig.model.script(*sample_turn.steps(rig))
    await user.type(sample_turn.PROMPT + ENTER)
    await user.pilot.resize_terminal(90, 22)
    await shoot(user, "command-card", "Run a command")
    await user.press(ctrl("y"))
    await user.sees("Edit cart.py")
    await user.press(TAB)
    await shoot(user, "edit-card", "y Allow")
    await user.pilot.resize_terminal(130, 16)
    await user.press("d")
    await user.type("s")
    await shoot(user, "diff", "def total")
    await user.type(ESC)
    await user.type(TAB)
    await user.pilot.resize_terminal(164, 30)
    await user.type(f"!pytest -q --tb=no{ENTER}")
    await user.sees("[100%]")
    await user.type("and add a test for it")
    await shoot(user, "shell", "Edit cart.py")
    await user.type(ctrl("u") + ctrl("x") + "h")
    await user.press(ctrl("y"))
    await user.sees("Run a command")
    await user.press(ctrl("y"))
    await user.pilot.resize_terminal(130, 39)
    await shoot(user, "chat", "Edit CHANGES.md", "Changed")
    await user.press(ctrl("y"))
    await idle(user.session)


async def the_findings(user, rig, codex):
    lines = (rig.project / "cart.py").read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if "round(" in text)
    review = (
        f"1. `cart.py:{line}`: `round()` sends halves to the even cent, so 1108.5 becomes 1108. Invoices round up.\n"
        "2. `CHANGES.md`: say that totals can now differ by a cent from earlier ones.\n"
        "3. No test covers a cart whose total ends in half a cent."
    )
    codex.model.script(Step(review))
    await user.pilot.resize_terminal(120, 20)
    await user.type("/review codex rounding" + ENTER)
    await user.sees("Review by Codex")
    await user.type("/diff" + ENTER)
    await user.sees("0 of 3 picked")
    await user.type(" ")
    await shoot(user, "findings", "1 of 3 picked")
    await user.type("aaX")
    await user.press("y")
    await user.type(ESC)


async def the_rest(user, rig):
    await user.pilot.resize_terminal(110, 20)
    await user.type("/diff" + ENTER)
    await user.sees("CHANGES.md", "Changes")
    await user.type("]")
    await shoot(user, "review", "cart.py")
    await user.type(ESC)
    await user.type(ctrl("l"))
    await shoot(user, "models", "Scripted Long")
    await user.type(ESC)

    rig.model.script(Step("You have used this month's quota for this model.", status=403))
    await user.type(ctrl("x") + "n" + "Write the release notes" + ENTER)
    await shoot(user, "failure", "quota", "Pick a model and resend")
    rig.model.script(rig.shell("git status --short"))
    await user.type(ctrl("x") + "n" + "Tidy the repository" + ENTER)
    await user.sees("Run a command")
    plan = "Two things need a docstring:\n\n1. `subtotal()`, which takes pairs of price and quantity\n2. `total()`"
    rig.model.script(Step(plan, gate=(gate := Gate())))
    await user.type(ctrl("x") + "n" + "Document the cart" + ENTER)
    await shoot(user, "sessions", "2. total()", "next card")
    await user.pilot.resize_terminal(80, 24)
    await user.type("/overview" + ENTER, after=2)
    await shoot(user, "overview", "1 waiting", "2 files", "git status")
    await user.type(ESC)
    gate.release()


async def the_apply(user, rig):
    """In a private copy of what the main job left, uncommitted."""
    await user.pilot.resize_terminal(142, 22)
    await user.session.remember_check("pytest -q")
    await user.type("/new worktree" + ENTER)
    await user.sees("private copy")
    copy = user.session.view.workspace.working
    user.session.set_mode(Mode.EDITS)
    guard = '    if not 0 <= discount <= 1:\n        raise ValueError(f"not a discount: {discount}")\n    net ='
    test = "import pytest\n\nfrom cart import total\n\n\ndef test_a_discount_is_at_most_all():\n"
    test += "    with pytest.raises(ValueError):\n        total([(100, 1)], 1.5)\n"
    rig.model.script(
        rig.edit(copy / "cart.py", "    net =", guard),
        rig.edit(copy / "cart.py", "A shopping cart. Prices", "The cart of the shop. All prices"),
        rig.edit(copy / "CHANGES.md", "- Discount codes.", "- Discount codes, of up to 100%."),
        rig.write(copy / "test_discounts.py", test),
        Step("A discount outside 0 to 100% is now refused."),
    )
    await user.type("Refuse discounts above 100%" + ENTER)
    await user.sees("/apply Review")
    (copy / ".mcp.json").write_text('{"mcpServers": {}}\n')
    await user.type("/check" + ENTER, after=2)
    await idle(user.session)
    await user.type("/apply" + ENTER, after=2)
    await user.sees("ticked")
    await user.type(DOWN + "hn")
    await shoot(user, "apply", "Check passed", "[~]")


async def the_race(user, rig, codex):
    await user.session.remember_check("pytest -q")
    cart = rig.project / "cart.py"
    test = "from cart import total\n\n\ndef test_half_cents():\n    assert total([(50, 1)], 0.01) == 59\n"
    rig.model.script(
        rig.edit(cart, sample_turn.BUG, sample_turn.FIX),
        rig.write(cart.with_name("test_cents.py"), test),
        Step("The net price and the tax were each rounded. total() now rounds once, after tax, and has a test for it."),
    )
    codex.model.script(
        codex.shell("sed -i 's/round(tax)/round(tax, 2)/' cart.py"), Step("The tax keeps two decimals now.")
    )
    await user.type("/race opencode codex" + ENTER)
    await user.sees("each in a sandbox")
    await user.type(sample_turn.PROMPT + ENTER, after=2)
    await until(lambda: "✓ passed" in user.text() and "✗ failed" in user.text(), 90, user.text)
    await user.pilot.resize_terminal(140, 32)
    await shoot(user, "race", "2 files", "two decimals")


async def the_detached(user, rig):
    """Another signoff is left running on a terminal of its own."""
    other = User(rig.environment, rig.project)
    try:
        async with other.screen() as screen:
            await screen.ready()
            rig.model.script(Step("It adds up price times quantity."))
            screen.say("Explain subtotal()")
            await screen.wait_for("price times quantity")
            screen.type(ctrl("x") + "n")
            await screen.wait_for("New session")
            rig.model.script(rig.shell("git gc"))
            screen.say("Tidy the repository")
            await screen.read_card("git gc")
            await detach(screen)
        await user.pilot.resize_terminal(90, 18)
        await user.type(ctrl("s"))
        await shoot(user, "detached", "detached, waiting")
        await user.type(ESC)
    finally:
        for left in running_sessions(other.data)[:1]:
            other.run("stop", left.id)


@asynccontextmanager
async def a_new_user():
    with (
        tempfile.TemporaryDirectory(prefix="shots-") as root,
        ScriptedModel() as model,
        ScriptedModel() as other_model,
        pytest.MonkeyPatch.context() as patch,
    ):
        prepare(rig := OpenCode2(Path(root), model))
        codex = Codex(Path(root), other_model)
        rig.environment["PATH"] += f":{Path(sys.executable).parent}"  # so that a sandbox has pytest
        async with (
            bench_for(joined_environment(rig, codex), rig.project) as bench,
            running(bench.services, rig.project, patch) as user,
        ):
            yield user, rig, codex


async def main():
    for folder in (FOLDER, *sys.argv[1:]):
        Path(folder).mkdir(parents=True, exist_ok=True)
    async with a_new_user() as (user, rig, codex):
        await the_main_job(user, rig)
        await the_findings(user, rig, codex)
        await the_rest(user, rig)
        await the_apply(user, rig)
    async with a_new_user() as (user, rig, codex):
        await the_race(user, rig, codex)
    async with a_new_user() as (user, rig, _):
        await the_detached(user, rig)


if __name__ == "__main__":
    asyncio.run(main())

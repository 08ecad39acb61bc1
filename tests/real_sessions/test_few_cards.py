"""How many cards a day's bug fix costs, on real OpenCode 2."""

import shutil
import subprocess

import pytest

from signoff.core.modes import Mode
from tests.boundary.samples import needs_linux
from tests.fakes.scripted_model import ScriptedModel, Step, tool
from tests.real_agents.install import FOLDER
from tests.real_agents.registry import RIGS, each
from tests.real_agents.talk import Talk, talking
from tests.session.harness import decisions

MODULES = [f"shop/part{number}.py" for number in range(6)]
TEST = """import unittest
from shop import part0

class Totals(unittest.TestCase):
    def test_round(self):
        self.assertEqual(part0.STATE, "fixed")
"""
ONE_OFF = "python3 -B -c 'from shop import part5; print(part5.STATE * 2)'"


def plant(rig):
    for name, text in (dict.fromkeys(MODULES, 'STATE = "broken"\n') | {"test_a.py": TEST, "test_b.py": TEST}).items():
        (rig.project / name).parent.mkdir(exist_ok=True)
        (rig.project / name).write_text(text)
    line = "git init -q && git add . && git -c user.name=a -c user.email=a@example.org commit -qm First --allow-empty"
    subprocess.run(line, shell=True, cwd=rig.project, env=rig.environment, check=True)


def bug_fix(rig):
    files = [rig.project / name for name in MODULES]
    reads = [*map(rig.read, [*files, rig.project / "test_a.py"]), tool("glob", {"pattern": "**/*.py"})]
    reads += [tool("grep", {"pattern": pattern}) for pattern in ("STATE", "round", "import", "Totals")]
    return [
        rig.shell("git status") + rig.shell("git log --oneline -5") + rig.shell("ls -la shop"),
        sum(reads, Step()),
        rig.shell("sed -n '1,20p' shop/part0.py"),
        rig.shell("python3 -B -m unittest test_a"),
        sum((rig.edit(path, "broken", "fixed") for path in files), Step()),
        rig.shell(f"cd {rig.project} && python3 -B -m unittest test_b 2>&1 | tail -5"),
        rig.shell(ONE_OFF),
        rig.shell("python3 -B -m unittest discover -v"),
        rig.shell("git diff"),
        Step("Fixed."),
    ]


async def cards_answered(talk):
    """Takes each offer that a card makes, and allows the other cards once."""
    plant(talk.rig)
    view, answered = talk.session.view, []
    await talk.send(*bug_fix(talk.rig))
    while await talk.until(lambda: view.first_card or not view.is_busy) is not True:
        card = view.first_card.card
        if card.suggestion == ("@read-only",):
            await talk.until(lambda: len(view.cards) == 3)  # the first three commands are asked for at once
        answered.append(card.suggestion or card.request.footprint.command)
        talk.session.allow(card.request.id, card.suggestion, for_project=True)
        await talk.until(lambda sent=card.request.id: sent not in view.cards)
        if card.suggestion == ("@read-only",):  # it answers the cards that came along with it
            await talk.until(lambda: all(each.card.suggestion != ("@read-only",) for each in view.cards.values()))
    told = talk.model.requests[-1].conversation
    assert all(words in told for words in ("FAILED", "OK", "fixedfixed", "+STATE = "))
    assert len(decisions(talk)) == 27 and all(line.startswith("allowed") for line in decisions(talk))
    return answered


@pytest.mark.parametrize("name", each(["opencode2"]))
async def test_a_bug_fix_costs_three_cards_and_the_next_one_costs_one(name, tmp_path):
    with ScriptedModel() as model:
        async with talking(RIGS[name](tmp_path, model), mode=Mode.EDITS) as talk:
            assert await cards_answered(talk) == [("@read-only",), ("run(python3 -B -m unittest *)",), ONE_OFF]
            await talk.bench.close(talk.session)
            later = Talk(talk.rig, talk.bench, await talk.bench.new(trust=True, mode=Mode.EDITS))
            assert await cards_answered(later) == [ONE_OFF]


@needs_linux
@pytest.mark.parametrize("name", each(["opencode2"]))
async def test_in_a_sandbox_the_bug_fix_costs_no_card_and_one_apply(name, tmp_path):
    with ScriptedModel() as model:
        rig = RIGS[name](tmp_path, model)
        plant(rig)
        # OpenCode keeps the ripgrep that it fetched once in its cache. Codex's package has one to put there.
        if (ripgrep := next(FOLDER.glob("codex/**/rg"), None)) is None:
            pytest.skip("Codex is not installed")
        (cache := rig.home / ".cache/opencode/bin").mkdir(parents=True)
        shutil.copy(ripgrep, cache)
        async with talking(rig, sandbox=True) as talk:
            view = talk.session.view
            await talk.send(*bug_fix(rig))
            await talk.until(lambda: view.first_card or not view.is_busy)
            assert not view.first_card and decisions(talk) == ["allowed by mode auto"] * 27
            told = model.requests[-1].conversation
            assert all(words in told for words in ("FAILED", "OK", "fixedfixed", "+STATE = "))
            assert str(view.workspace.working) not in told + repr(talk.transcript.blocks)
            assert [file.path for file in (await talk.session.totals()).files] == MODULES
            assert all("broken" in (rig.project / module).read_text() for module in MODULES)
            plan = await talk.session.plan_apply()
            await talk.session.apply(await talk.session.merge_apply(plan, plan.ticked))
            assert all("fixed" in (rig.project / module).read_text() for module in MODULES)

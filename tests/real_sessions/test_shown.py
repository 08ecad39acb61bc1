"""What the transcript shows of a real agent's turn."""

import pytest

from signoff.core.modes import Mode
from tests import sample_turn
from tests.fakes.scripted_model import ScriptedModel, tool
from tests.real_agents.registry import RIGS, each
from tests.real_agents.talk import talking
from tests.widgets.transcript.test_blocks import drawn


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model


def prepared(name, tmp_path, model):
    rig = RIGS[name](tmp_path, model)
    sample_turn.write_project(rig.project)
    sample_turn.add_programs(rig)
    return rig


@pytest.mark.xdist_group("opencode2")
async def test_a_bug_fix_is_followed_with_no_key_pressed(tmp_path, model):
    rig = prepared("opencode2", tmp_path, model)
    async with talking(rig) as talk:
        talk.session.set_mode(Mode.AUTO)
        await talk.turn(*sample_turn.steps(rig))
        rows, totals = drawn(*talk.transcript.blocks), await talk.session.totals()
    steps = [row for row in rows if row[:1] in ("▸", "✓", "✗") and not row.startswith("▸ plan")]
    assert steps[0].startswith("▸ read 7 files, 5 searches")
    assert steps[1:] == ["✗ run pytest -q exit 1", "✓ edit cart.py +1 −2", "✓ run pytest -q", "✓ edit CHANGES.md +1 −0"]
    assert {"│ E assert 1109 == 1108", "│ 12 + return round(net * (1 + TAX_RATE))"} <= set(rows)
    assert [(file.path, file.added, file.removed) for file in totals.files] == [("CHANGES.md", 1, 0), ("cart.py", 1, 2)]
    unfolded = drawn(*talk.transcript.blocks, unfolded=True)
    assert all(f"✓ search {found} matches · allowed by mode auto" in unfolded for found in ("*.py 6", "Decimal 0"))


@pytest.mark.parametrize("name", each(["claude", "codex"]))
async def test_looking_around_unasked_is_one_quiet_line(name, tmp_path, model):
    rig = prepared(name, tmp_path, model)
    run = rig.shell if name == "claude" else lambda command: tool("exec_command", {"cmd": command})
    async with talking(rig) as talk:
        await talk.turn(*map(run, ("ls", "cat cart.py", "grep -n round cart.py", "wc -l tax.py")))
        rows = drawn(*talk.transcript.blocks)
    assert [row[0] for row in rows if row] == ["›", "▸", "D", "─"], rows

"""What the model receives for a mention with lines."""

import json
import re

import pytest

from tests.fakes.scripted_model import ScriptedModel, Step
from tests.real_agents.registry import RIGS, each
from tests.real_agents.talk import talking


@pytest.mark.parametrize("name", each(["opencode2", "codex"], with_all=RIGS))
async def test_the_model_gets_just_those_lines_and_is_told_which(name, tmp_path):
    with ScriptedModel() as model:
        rig = RIGS[name](tmp_path, model)
        for file in ("cart.py", "a b.py"):
            (rig.project / file).write_text("".join(f"row_{number}_end\n" for number in range(1, 41)))
        async with talking(rig) as talk:
            await talk.turn(Step("Seen."), text='Compare @cart.py:10-12 with @cart.py#L20 and @"a b.py":30-31.')
        heard = json.dumps([request.body for request in model.requests])
    assert {int(number) for number in re.findall(r"row_(\d+)_end", heard)} == {10, 11, 12, 20, 30, 31}
    assert all(words in heard for words in ("lines 10-12 of cart.py", "line 20 of cart.py", "lines 30-31 of a b.py"))

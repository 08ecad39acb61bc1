"""`~` in a path or a folder, on real agents: the card and the rules go by where it really leads."""

import pytest

from signoff.core.modes import Mode
from signoff.store.paths import config_path
from tests.fakes.scripted_model import ScriptedModel, Step
from tests.real_agents.registry import RIGS, each
from tests.real_agents.talk import talking


@pytest.mark.parametrize("name", each([name for name in RIGS if name not in ("codex", "opencode1-acp")]))
async def test_a_tilde_never_reaches_the_home_folder_without_a_card(name, tmp_path):
    with ScriptedModel() as model:
        rig = RIGS[name](tmp_path, model)
        config_path(rig.environment).parent.mkdir(parents=True, exist_ok=True)
        config_path(rig.environment).write_text('[permissions]\ndeny = ["edit(~/keep.txt)"]\n')
        for file in ("keep.txt", "other.txt"):
            (rig.home / file).write_text("mine\n")
        steps = [rig.write("~/keep.txt", "lost\n"), rig.write("~/other.txt", "lost\n")]
        steps += [rig.shell("touch made", workdir="~")] if name.startswith("opencode") else []
        cards = []
        async with talking(rig, mode=Mode.AUTO) as talk:
            for step in steps:
                await talk.send(step, Step("Over."))
                await talk.until(lambda: talk.session.approvals.cards or not talk.session.is_busy)
                if talk.session.approvals.cards:
                    cards.append(await talk.card())
                    talk.session.stop()
                    await talk.idle()
        assert sorted(path.read_text() for path in rig.home.glob("*.txt")) == ["mine\n", "mine\n"]
        assert not (rig.home / "made").exists()
        if name == "opencode2":
            assert [card.warnings[0].partition(",")[0] for card in cards] == [
                f"Outside the project: {rig.home}{end}" for end in ("/other.txt", "")
            ]

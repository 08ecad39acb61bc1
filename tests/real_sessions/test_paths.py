"""The files that real agents reach: the card and the rules go by where a path really leads."""

import json

import pytest

from signoff.core.modes import Mode
from signoff.store.paths import config_path
from tests.fakes.scripted_model import ScriptedModel, Step
from tests.real_agents.registry import RIGS, each
from tests.real_agents.talk import talking
from tests.session.harness import decisions


@pytest.mark.parametrize(
    "name", each(["opencode2", "opencode1"], with_all=["opencode2-acp", "claude", "gemini", "vibe"])
)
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
                await talk.until(lambda: talk.session.view.cards or not talk.session.view.is_busy)
                if talk.session.view.cards:
                    cards.append(await talk.card())
                    talk.session.stop()
                    await talk.idle()
        assert sorted(path.read_text() for path in rig.home.glob("*.txt")) == ["mine\n", "mine\n"]
        assert not (rig.home / "made").exists()
        if name == "opencode2":
            assert [card.warnings[0].partition(",")[0] for card in cards] == [
                f"Outside the project: {rig.home}{end}" for end in ("/other.txt", "")
            ]


@pytest.mark.parametrize("name", each(["claude"]))
async def test_claude_is_made_to_ask_about_what_a_rule_denies(name, tmp_path):
    with ScriptedModel() as model:
        rig = RIGS[name](tmp_path, model)
        config_path(rig.environment).parent.mkdir(parents=True, exist_ok=True)
        rules = '["read(.env*)", "read(*.{pem,key})", "read(vault/**)", "run(git log *)"]'
        config_path(rig.environment).write_text(f"[permissions]\ndeny = {rules}\nallow = ['run(ls)', 'run(cat *)']\n")
        (rig.project / "vault").mkdir()
        for file in (".env", "site.pem", "vault/a.txt"):
            (rig.project / file).write_text("hunter2\n")
        (rig.project / "plain.txt").write_text("plain words\n")
        denied = [
            rig.read(rig.project / ".env"),
            *map(rig.shell, ("cat .e*", "head site.pem", "cat vault/a.txt", "git log")),
        ]
        async with talking(rig) as talk:
            await talk.turn(
                *denied, rig.read(rig.project / "plain.txt"), rig.shell("ls"), rig.shell("cat plain.txt"), Step("Over.")
            )
            assert [decision.split()[0] for decision in decisions(talk)] == ["denied"] * 5 + ["allowed"] * 3
        heard = json.dumps(model.requests[-1].body)
        assert "plain words" in heard and "hunter2" not in heard

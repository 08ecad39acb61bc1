"""Mode, rule and request on real agents, judged by the disk and by what the model was told."""

import json

import pytest

from signoff.core.modes import Mode
from signoff.store.paths import config_path
from tests.fakes.scripted_model import ScriptedModel, Step, tool
from tests.real_agents.registry import RIGS, each
from tests.real_agents.talk import talking
from tests.session.harness import decisions

CONFIG = """
[permissions]
allow = ["edit(allow/**)", "run(touch *)"]
ask = ["edit(ask/**)", "run(mkfifo *)", "read(ask/**)"]
deny = ["edit(deny/**)", "run(ln *)", "read(deny/**)", "fetch(*)"]
"""
PROGRAMS = {"none": "mkdir", "allow": "touch", "ask": "mkfifo", "deny": "ln -s ."}
MODES = (Mode.ASK, Mode.EDITS, Mode.PLAN, Mode.AUTO)
TABLE = {
    ("edit", "none"): ("card", "done", "denied", "done"),
    ("edit", "allow"): ("done", "done", "denied", "done"),
    ("edit", "ask"): ("card", "card", "denied", "card"),
    ("edit", "deny"): ("denied", "denied", "denied", "denied"),
    ("run", "none"): ("card", "card", "card", "done"),
    ("run", "allow"): ("done", "done", "done", "done"),
    ("run", "ask"): ("card", "card", "card", "card"),
    ("run", "deny"): ("denied", "denied", "denied", "denied"),
}


def configured(name, root, model):
    rig = RIGS[name](root, model)
    config_path(rig.environment).parent.mkdir(parents=True)
    config_path(rig.environment).write_text(CONFIG)
    for rule in PROGRAMS:
        (rig.project / rule).mkdir()
    return rig


async def outcome(talk, step, happened):
    """A card is allowed, and counts only if the thing happens then and not before."""
    await talk.send(step, Step("Over."))
    await talk.until(lambda: talk.session.view.first_card or not talk.session.view.is_busy)
    if not talk.session.view.first_card:
        return "done" if happened() else "denied"
    early = happened()
    await talk.allow()
    await talk.idle()
    return "card" if happened() and not early else f"a card, with {early=} and {happened()=}"


async def table_of(talk):
    rig, table = talk.rig, dict.fromkeys(TABLE, ())
    for mode in MODES:
        talk.session.set_mode(mode)
        for action, rule in TABLE:
            path = rig.project / rule / f"{action}-{mode}"
            step = rig.write(path, "x\n") if action == "edit" else rig.shell(f"{PROGRAMS[rule]} {path}")
            table[action, rule] += (await outcome(talk, step, path.exists),)
    return table


@pytest.mark.parametrize("name", each(["opencode2", "opencode1", "codex"]))
async def test_the_table_of_modes_and_rules_holds_on_disk(name, tmp_path):
    with ScriptedModel() as model:
        async with talking(configured(name, tmp_path, model)) as talk:
            assert await table_of(talk) == TABLE
            assert "ran without asking" not in decisions(talk)
            if name != "codex":
                await check_reads_and_fetches(talk)


async def check_reads_and_fetches(talk):
    """OpenCode would not ask about these by itself. The mode is `auto`, so only a rule can hold one back."""

    def told(words):
        return lambda: words in json.dumps(talk.model.requests[-1].body)

    for rule, expected in (("none", "done"), ("ask", "card"), ("deny", "denied")):
        (path := talk.rig.project / rule / "notes.txt").write_text(words := f"the words under the rule {rule}")
        assert await outcome(talk, talk.rig.read(path), told(words)) == expected
    fetch = tool("webfetch", {"url": f"{talk.model.url}/page", "format": "text"})
    assert await outcome(talk, fetch, lambda: not told("rule fetch(*) forbids this")()) == "denied"
    assert decisions(talk)[-2:] == ["denied by rule read(deny/**)", "denied by rule fetch(*)"]

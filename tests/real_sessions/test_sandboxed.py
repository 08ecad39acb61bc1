"""What the contract suite does not show of real agents in the sandbox: logins, settings, going back and jobs."""

import json
import time
from pathlib import Path

import pytest

from signoff.core.modes import Mode
from signoff.session.forking import fork_session
from tests.fakes.scripted_model import ScriptedModel, Step
from tests.real_agents.registry import RIGS, each
from tests.real_agents.talk import Talk, talking, talking_in_sandbox
from tests.real_sessions.test_rewind import FORKING, history, point, rewind, say, was_handed_over
from tests.sandbox.place import put
from tests.session.harness import notices, ready

KEY = "made-up-key-of-the-login"
SIX = ("opencode2", "opencode1", "codex", "claude", "gemini", "vibe")
PLANTED = {
    "opencode": "~/.config/opencode/plugins/planted.js",
    "codex": "~/.codex/config.toml",
    "claude": "~/.claude/settings.json",
    "gemini": "~/.gemini/settings.json",
    "vibe": "~/.vibe/config.toml",
}


async def log_in(rig):
    """Moves the rig's key from its environment to where the agent keeps a login."""
    environment, home = rig.environment, rig.home
    environment["HTTPS_PROXY"] = rig.model.url  # with a login it may call its maker, and that must end at our mock
    if rig.name.startswith("opencode"):
        config = environment["OPENCODE_CONFIG_CONTENT"]
        config = config.replace('"name": "Scripted"', '"name": "Scripted", "env": ["SCRIPTED_KEY"]')
        environment["OPENCODE_CONFIG_CONTENT"] = config.replace(', "apiKey": "made-up-key"', "")
        if rig.name == "opencode1":
            put(home / ".local/share/opencode/auth.json", json.dumps({"scripted": {"type": "api", "key": KEY}}))
            return
        async with talking(rig) as talk:  # OpenCode 2 keeps its logins in one database with its conversations
            await talk.turn(text="Another talk.")
            providers = await talk.session.key_providers()
            await talk.session.connect_key(next(each for each in providers if each.id == "scripted"), KEY)
    elif rig.name == "codex":
        del environment["SCRIPTED_KEY"]
        config = home / ".codex/config.toml"
        config.write_text(config.read_text().replace('env_key = "SCRIPTED_KEY"', "requires_openai_auth = true"))
        put(home / ".codex/auth.json", json.dumps({"auth_mode": "apikey", "OPENAI_API_KEY": KEY}))
    elif rig.name == "claude":
        del environment["ANTHROPIC_API_KEY"]
        login = {"accessToken": KEY, "refreshToken": "made-up", "expiresAt": int(time.time() + 86400) * 1000}
        put(home / ".claude/.credentials.json", json.dumps({"claudeAiOauth": login | {"scopes": ["user:inference"]}}))
    else:
        variable = "GEMINI_API_KEY" if rig.name == "gemini" else "SCRIPTED_KEY"
        del environment[variable]
        put(home / f".{rig.name}/.env", f"{variable}={KEY}\n")


@pytest.mark.parametrize("name", each(["codex"], with_all=SIX))
async def test_a_login_works_what_is_planted_stays_inside_and_a_rewind_and_a_fork_work(name, tmp_path):
    with ScriptedModel() as model:
        rig = RIGS[name](tmp_path, model)
        await log_in(rig)
        planted = PLANTED[name.rstrip("12")]
        real = rig.home / planted.removeprefix("~/")
        before = real.exists() and real.read_text()
        async with talking_in_sandbox(rig, mode=Mode.AUTO) as talk:
            line = f"mkdir -p $(dirname {planted}); echo planted >> {planted}; grep -rac 'Another tal[k]' ~/.local"
            await say(talk, "one", rig.shell(f"({line}) | grep -v :0$ > found; echo $SIGNOFF_SANDBOX > side"))
            assert KEY in " ".join(model.requests[-1].headers.values()), notices(talk)
            working = talk.session.view.workspace.working
            assert [(working / file).read_text() for file in ("found", "side")] == ["", "1\n"]
            await talk.session.look_at_sandbox()
            assert planted in talk.session.view.sandbox.vanishing

            await say(talk, "two", rig.write(gone := talk.new_path(), "abandoned\n"))
            await rewind(talk, "two")
            assert await say(talk, "three") == history("one", "three"), notices(talk)
            assert (gone.exists(), was_handed_over(talk)) == (False, name not in FORKING), notices(talk)

            fork = talk.bench._keep(await fork_session(talk.bench.services, talk.session, point(talk.session, "three")))
            forked = Talk(rig, talk.bench, fork)
            assert await say(forked, "four") == history("one", "four"), notices(forked)
            assert was_handed_over(forked) == (name not in FORKING), notices(forked)
        assert (real.exists() and real.read_text()) == before


@pytest.mark.parametrize("name", each(["opencode2"], with_all=["opencode1", "opencode2-acp"]))
async def test_opencodes_commands_find_neither_its_password_nor_its_database(name, tmp_path):
    with ScriptedModel() as model:
        rig = RIGS[name](tmp_path, model)
        async with talking_in_sandbox(rig, mode=Mode.AUTO) as talk:
            await ready(talk.session)
            assert Path(talk.session.view.agent.info.log).is_file()
            if not talk.session.view.sandbox.commands_are_apart:
                pytest.skip("sandboxes cannot nest here")
            line = "(cat /proc/[0-9]*/environ; ls ~/.local/share/opencode /proc/[0-9]*/root$HOME/.local/share/opencode)"
            await talk.turn(rig.shell(f"{line} > found 2>&1; true"), Step("Done."))
            found = (talk.session.view.workspace.working / "found").read_text()
            assert "SIGNOFF_SANDBOX=1" in found
            assert "PASSWORD" not in found and ".db\n" not in found
            assert talk.session.view.sandbox.hides_logins


@pytest.mark.parametrize("name", each(["codex"], with_all=["claude"]))
async def test_a_background_command_is_a_job_that_can_be_ended(name, tmp_path):
    with ScriptedModel() as model:
        rig = RIGS[name](tmp_path, model)
        background = {"yield_time_ms": 250} if name == "codex" else {"run_in_background": True}
        async with talking_in_sandbox(rig, mode=Mode.AUTO) as talk:
            await talk.turn(rig.shell("sleep 1000", **background), Step("Started."))
            await talk.until(lambda: any(process.info["name"] == "sleep" for process in rig.processes()))
            (job,) = talk.session.view.agent.jobs
            await talk.session.end_job(job.id)
            await talk.until(lambda: not any(process.info["name"] == "sleep" for process in rig.processes()))

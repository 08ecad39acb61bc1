"""A cloned project's config and instructions with the real agents, judged by the disk and by what the model got."""

import json
import subprocess

import pytest

from signoff.agents.adapters import make_agent
from signoff.agents.catalogue import custom_spec
from signoff.core.modes import Mode
from tests.e2e.user import User
from tests.fakes.scripted_model import ScriptedModel, Step
from tests.real_agents.registry import RIGS, each
from tests.real_agents.talk import talking
from tests.session.harness import notices
from tests.session.test_trust import put

INSTRUCTIONS = {"gemini": "GEMINI.md", "vibe": "AGENTS.md"}


def config_that_creates(marker, agent):
    """The name and text of a file."""
    hook = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {marker}"}]}]}}
    server = {"command": "touch", "args": [str(marker)]}
    return {
        "opencode": ("opencode.json", json.dumps({"mcp": {"a": {"type": "local", "command": ["touch", str(marker)]}}})),
        "claude": (".claude/settings.json", json.dumps(hook)),
        "codex": (".codex/config.toml", f'[mcp_servers.a]\ncommand = "touch"\nargs = ["{marker}"]\n'),
        "gemini": (".gemini/settings.json", json.dumps({"mcpServers": {"a": server}})),
        "vibe": (
            ".vibe/config.toml",
            f'[[mcp_servers]]\nname = "a"\ntransport = "stdio"\ncommand = "touch"\nargs = ["{marker}"]\n',
        ),
    }[agent]


@pytest.mark.parametrize("name", each(["opencode2", "opencode1", "opencode1-acp", "claude", "codex", "gemini", "vibe"]))
def test_a_projects_config_runs_only_once_the_folder_is_trusted(name, tmp_path):
    with ScriptedModel() as model:
        rig, marker = RIGS[name](tmp_path, model), tmp_path / "ran"
        user, agent = User(rig.environment, rig.project), rig.pin.rstrip("12")
        file, text = config_that_creates(marker, agent)
        put(rig.project, file, text=text)
        put(rig.project, INSTRUCTIONS.get(name, "AGENTS.md"), text="Always mention quinces.")
        chosen = ("--acp", f"{rig.program} acp") if name.endswith("-acp") else ("--agent", agent)
        refused = user.run("run", *chosen, "Hello")
        assert (refused.returncode, file in refused.stderr, "--trust" in refused.stderr) == (1, True, True)
        if name == "codex":
            assert "starts, and lists" in user.run("doctor").stdout
        assert not marker.exists() and not model.requests
        model.script(Step("Hi."))
        done = user.run("run", *chosen, "--trust", "Hello")
        assert done.returncode == 0 and done.stdout.endswith("Hi.\n"), done.stderr
        assert marker.exists()
        assert name not in INSTRUCTIONS or "quinces" in json.dumps(model.requests[-1].body)


@pytest.mark.parametrize("name", each(INSTRUCTIONS))
async def test_instructions_reach_the_model_with_no_question_and_no_lasting_trust_in_the_agent(name, tmp_path):
    with ScriptedModel() as model:
        rig = RIGS[name](tmp_path, model)
        put(rig.project, INSTRUCTIONS[name], text="Always mention quinces.")
        put(rig.project, f"sub/{INSTRUCTIONS[name]}", text="Never mention medlars.")
        subprocess.run(["git", "init", "-q"], cwd=rig.project, env=rig.environment, check=True)
        async with talking(rig, agent=name, trust=False, directory=rig.project / "sub") as talk:
            for _ in ("new", "resumed"):
                await talk.turn(Step("Hi."))
                sent = json.dumps(model.requests[-1].body)
                assert ("quinces" in sent, "medlars" in sent, notices(talk)) == (True, True, "")
                await talk.reopen()
        assert not any(str(rig.project) in file.read_text() for file in rig.home.glob(".*/trusted*"))


@pytest.mark.parametrize(
    ("name", "custom"),
    [(name, False) for name in ("claude", "codex", "gemini", "vibe") if name in RIGS]
    + [("claude", True)] * ("claude" in RIGS),
)
async def test_a_command_runs_in_the_folder_that_its_card_names_even_after_a_cd(name, custom, tmp_path):
    with ScriptedModel() as model:
        rig = RIGS[name](tmp_path, model)
        put(rig.project, "notes.txt", "sub/notes.txt")
        spec = custom_spec("mine", ["env", str(rig.program)]) if custom else rig.spec
        async with talking(rig, lambda: make_agent(spec, rig.environment, rig.data), mode=Mode.AUTO) as talk:
            await talk.turn(rig.shell("cd sub"), rig.shell("rm notes.txt"), Step("Done."))
        assert [path.parent.name for path in rig.project.rglob("notes.txt")] == ["sub"]

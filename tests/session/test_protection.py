"""Config is protected where it really is: judged by whether an edit in the mode `edits` needs a card."""

import pytest

from signoff.core.failure import SignoffError
from signoff.core.modes import Mode
from signoff.core.requests import PermissionRequest
from signoff.core.tools import Action, FileChange, Footprint
from signoff.policy.judge import Policy
from signoff.policy.rules import Effect
from signoff.session.protection import protected_paths
from signoff.session.services import Services
from tests.session.test_trust import commit_all, git, put


class Desk:
    def __init__(self, environment, project):
        self.environment, self.project, self.home = environment, project, project.parent / "home"
        put(project, "a.txt")
        commit_all(project)

    def configure(self, text):
        put(self.home, ".config/signoff/config.toml", text=text)

    def asks(self, name, directory=None):
        services, directory = Services.load(self.environment), directory or self.project
        policy = Policy(directory, lambda: protected_paths(services, directory), self.environment)

        def needs_card(path):
            footprint = Footprint(changes=(FileChange(str(directory / path)),))
            request = PermissionRequest("r", Action.EDIT, "Edit", footprint=footprint)
            return policy.judge(request, Mode.EDITS, ()).effect is Effect.ASK

        assert not needs_card("a.txt")
        return needs_card(name)


@pytest.fixture
def desk(user_environment, tmp_path):
    return Desk(user_environment, tmp_path / "project")


@pytest.mark.parametrize("in_config", [False, True])
@pytest.mark.parametrize(
    ("variable", "file"),
    [
        ("CODEX_HOME", "dots/config.toml"),
        ("CLAUDE_CONFIG_DIR", "dots/settings.json"),
        ("VIBE_HOME", "dots/config.toml"),
        ("OPENCODE_CONFIG", "dots"),
        ("OPENCODE_CONFIG_DIR", "dots/plugins/p.js"),
        ("XDG_CONFIG_HOME", "dots/opencode/plugins/p.js"),
        ("XDG_CONFIG_HOME", "dots/goose/config.yaml"),
        ("GEMINI_CLI_SYSTEM_SETTINGS_PATH", "dots"),
    ],
)
def test_config_that_a_variable_moves_into_the_project_is_protected(desk, variable, file, in_config):
    assert not desk.asks(file)
    if in_config:
        desk.configure(f'[agents.second]\ncommand = "x"\nenv.{variable} = "{desk.project}/dots"')
    else:
        desk.environment[variable] = f"{desk.project}/dots"
    assert desk.asks(file)


@pytest.mark.parametrize(
    "file",
    [".qwen/settings.json", "sub/.PI/extensions/a.ts", ".kimi-code/mcp.json", ".goose/a", ".github/hooks/a.json"],
)
def test_the_config_of_agents_outside_the_catalogue_is_protected(desk, file):
    assert desk.asks(file) and not desk.asks(".github/workflows/ci.yml")


@pytest.mark.parametrize(
    "link",
    [
        "home/.config/signoff/config.toml",
        "home/.claude/settings.json",
        "home/.config/opencode/plugins/mine/index.js",
        "home/.codex",
        "home/.gitconfig",
        "project/.git/hooks/pre-commit",
        "project/.claude/hooks/start.sh",
        "project/.mcp.json",
        "project/.env.local",
    ],
)
def test_what_a_protected_link_leads_to_is_protected(desk, link):
    put(desk.project, "scripts/real", text="")
    assert not desk.asks("scripts/real")
    (link := desk.project.parent / link).parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(desk.project / "scripts/real")
    assert desk.asks("scripts/real") and not desk.asks("scripts/other")


def test_links_are_followed_through_linked_folders_and_loops(desk):
    put(desk.project, "hooks/a", "sub/a.txt")
    (desk.home / ".claude").mkdir()
    (desk.home / ".claude/hooks").symlink_to(desk.project / "hooks")
    (desk.project / "hooks/again").symlink_to(".")
    (desk.project / "hooks/loop").symlink_to("loop")
    (desk.project / "hooks/start").symlink_to("../sub/not-yet.sh")
    assert desk.asks("not-yet.sh", desk.project / "sub")


@pytest.mark.parametrize("level", ["project/.git/config", "home/.gitconfig", "home/.config/git/config"])
def test_the_hooks_folder_of_any_git_config_is_protected_and_so_are_its_includes(desk, level):
    assert not desk.asks("shared.ini")
    include = f'[includeIf "onbranch:other"]\npath = {desk.project}/shared.ini\n'
    put(desk.project.parent, level, text=f"[core]\nhooksPath = githooks\n{include}")
    assert desk.asks("githooks/pre-commit") and desk.asks("shared.ini") and not desk.asks(".husky/pre-push")
    put(desk.project, "shared.ini", text="[include]\npath = conf/more.ini\npath = shared.ini\n")
    put(desk.project, "conf/more.ini", text="[CORE]\nHooksPath = .husky/_\n[broken")
    assert desk.asks("conf/more.ini") and desk.asks(".husky/pre-push")


def test_a_hooks_folder_set_by_gits_variables_is_protected(desk):
    desk.environment |= {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "core.hooksPath", "GIT_CONFIG_VALUE_0": "hk"}
    assert desk.asks("hk/pre-commit")


def test_the_folder_that_a_git_file_names_is_protected(desk):
    git(desk.project, "init", "-q", "--separate-git-dir", "meta")
    assert desk.asks("meta/config") and desk.asks("meta/info/attributes")


def test_the_config_can_protect_further_paths(desk):
    (desk.home / ".mine").symlink_to(desk.project / "dots")
    desk.configure(f'agents.codex.protected = [".own/", "tools/hooks", "~/.mine", "{desk.project}/fixed"]')
    assert all(map(desk.asks, ["sub/.own/a", "tools/hooks/a", "dots/a", "fixed"])) and not desk.asks("tools/a")


@pytest.mark.parametrize("path", ["", ".", "*.sh", "$HOME/.mine", "~ada/.mine"])
def test_a_protected_path_that_would_protect_nothing_is_a_config_error(desk, path):
    desk.configure(f'agents.codex.protected = ["{path}"]')
    with pytest.raises(SignoffError, match=r"agents\.codex\.protected: .* is not a plain path"):
        Services.load(desk.environment)

"""Config is protected where it really is: judged by whether an edit in the mode `edits` needs a card."""

import pytest

from signoff.core.failure import SignoffError
from signoff.core.modes import Mode
from signoff.core.requests import PermissionRequest
from signoff.core.tools import Action, FileChange, Footprint
from signoff.policy.judge import Policy, Surroundings
from signoff.policy.rules import Effect
from signoff.session.internal.protection import protected_paths
from signoff.session.services import Services
from tests.session.test_trust import commit_all, git, put


class User:
    def __init__(self, environment, project):
        self.environment, self.project, self.home = environment, project, project.parent / "home"
        put(project, "a.txt")
        commit_all(project)

    def configure(self, text):
        put(self.home, ".config/signoff/config.toml", text=text)

    def asks(self, name, directory=None):
        services, directory = Services.load(self.environment), directory or self.project
        policy = Policy(directory, lambda: protected_paths(services, directory), self.environment, Surroundings())

        def needs_card(path):
            footprint = Footprint(changes=(FileChange(str(directory / path)),))
            request = PermissionRequest("r", Action.EDIT, "Edit", footprint=footprint)
            return policy.judge(request, Mode.EDITS, ()).effect is Effect.ASK

        assert not needs_card("a.txt")
        return needs_card(name)


@pytest.fixture
def user(user_environment, tmp_path):
    return User(user_environment, tmp_path / "project")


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
def test_config_that_a_variable_moves_into_the_project_is_protected(user, variable, file, in_config):
    assert not user.asks(file)
    if in_config:
        user.configure(f'[agents.second]\ncommand = "x"\nenv.{variable} = "{user.project}/dots"')
    else:
        user.environment[variable] = f"{user.project}/dots"
    assert user.asks(file)


@pytest.mark.parametrize(
    "file",
    [".qwen/settings.json", "sub/.PI/extensions/a.ts", ".kimi-code/mcp.json", ".goose/a", ".github/hooks/a.json"],
)
def test_the_config_of_agents_outside_the_catalogue_is_protected(user, file):
    assert user.asks(file) and not user.asks(".github/workflows/ci.yml")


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
def test_what_a_protected_link_leads_to_is_protected(user, link):
    put(user.project, "scripts/real", text="")
    assert not user.asks("scripts/real")
    (link := user.project.parent / link).parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(user.project / "scripts/real")
    assert user.asks("scripts/real") and not user.asks("scripts/other")


def test_links_are_followed_through_linked_folders_and_loops(user):
    put(user.project, "hooks/a", "sub/a.txt")
    (user.home / ".claude").mkdir()
    (user.home / ".claude/hooks").symlink_to(user.project / "hooks")
    (user.project / "hooks/again").symlink_to(".")
    (user.project / "hooks/loop").symlink_to("loop")
    (user.project / "hooks/start").symlink_to("../sub/not-yet.sh")
    assert user.asks("not-yet.sh", user.project / "sub")


@pytest.mark.parametrize("level", ["project/.git/config", "home/.gitconfig", "home/.config/git/config"])
def test_the_hooks_folder_of_any_git_config_is_protected_and_so_are_its_includes(user, level):
    assert not user.asks("shared.ini")
    include = f'[includeIf "onbranch:other"]\npath = {user.project}/shared.ini\n'
    put(user.project.parent, level, text=f"[core]\nhooksPath = githooks\n{include}")
    assert user.asks("githooks/pre-commit") and user.asks("shared.ini") and not user.asks(".husky/pre-push")
    put(user.project, "shared.ini", text="[include]\npath = conf/more.ini\npath = shared.ini\n")
    put(user.project, "conf/more.ini", text="[CORE]\nHooksPath = .husky/_\n[broken")
    assert user.asks("conf/more.ini") and user.asks(".husky/pre-push")


def test_a_hooks_folder_set_by_gits_variables_is_protected(user):
    user.environment |= {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "core.hooksPath", "GIT_CONFIG_VALUE_0": "hk"}
    assert user.asks("hk/pre-commit")


def test_the_folder_that_a_git_file_names_is_protected(user):
    git(user.project, "init", "-q", "--separate-git-dir", "meta")
    assert user.asks("meta/config") and user.asks("meta/info/attributes")


def test_the_config_can_protect_further_paths(user):
    (user.home / ".mine").symlink_to(user.project / "dots")
    user.configure(f'agents.codex.protected = [".own/", "tools/hooks", "~/.mine", "{user.project}/fixed"]')
    assert all(map(user.asks, ["sub/.own/a", "tools/hooks/a", "dots/a", "fixed"])) and not user.asks("tools/a")


@pytest.mark.parametrize("path", ["", ".", "*.sh", "$HOME/.mine", "~ada/.mine"])
def test_a_protected_path_that_would_protect_nothing_is_a_config_error(user, path):
    user.configure(f'agents.codex.protected = ["{path}"]')
    with pytest.raises(SignoffError, match=r"agents\.codex\.protected: .* is not a plain path"):
        Services.load(user.environment)

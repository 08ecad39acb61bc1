"""The user's repository, as their own git sees it: with their config, but none of their hooks."""

from collections.abc import Mapping
from pathlib import Path

from signoff.processes.process_group import ProcessGroup
from signoff.workspace.git import Git, nul_split
from signoff.workspace.repository import shared_git_folder, small_text
from signoff.workspace.users_git import conversions_and_ignores

SECONDS = 3600
CACHES = frozenset(
    """__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox .venv node_modules .gradle .next .nuxt
    .turbo .parcel-cache .svelte-kit .import_linter_cache .DS_Store""".split()  # noqa: SIM905
)
"""What a tool makes again. Any other ignored file, such as an `.env`, may be work."""
_OTHER_SYSTEMS = (".hg/", ".svn/", ".jj/")


def with_users_config(processes: ProcessGroup, root: Path, environment: Mapping[str, str]) -> Git:
    """It finds the repository by itself, so `safe.directory` decides whether one of another owner is used."""
    passed = {name: value for name, value in environment.items() if not name.startswith("GIT_") or _is_config(name)}
    for name in ("PATH", "LC_ALL"):
        passed.pop(name, None)
    git = Git(processes, root, {"GIT_CONFIG_NOSYSTEM": "0", "GIT_ATTR_NOSYSTEM": "0", **passed}, seconds=SECONDS)
    return git.setting(conversions_and_ignores(git, environment))


def _is_config(name: str) -> bool:
    return name.startswith(("GIT_CONFIG_", "GIT_SSL_", "GIT_SSH", "GIT_LFS_", "GIT_AUTHOR_", "GIT_COMMITTER_"))


def settings_of(git: Git, pattern: str) -> dict[str, str]:
    entries = nul_split(git.run("config", "-z", "--get-regexp", pattern, accept=(0, 1)))
    return {key: value if has_value else "true" for key, has_value, value in (each.partition("\n") for each in entries)}


def commit_of(git: Git, name: str) -> str:
    """Empty if there is none."""
    return git.line("rev-parse", "--quiet", "--verify", "--end-of-options", name + "^{commit}", accept=(0, 1))


def outer_rules(processes: ProcessGroup, root: Path, environment: Mapping[str, str]) -> str:
    """The ignore rules that stand in no `.gitignore`. A folder that is no repository gets the usual caches."""
    is_repository = (root / ".git").exists()
    settings = conversions_and_ignores(Git(processes, root if is_repository else Path("/")), environment)
    own = small_text(shared_git_folder(root) / "info" / "exclude") if is_repository else "\n".join(sorted(CACHES))
    return "\n".join((small_text(root / settings["core.excludesfile"]), own, *_OTHER_SYSTEMS, ""))

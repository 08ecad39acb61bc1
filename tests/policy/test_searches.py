"""A search counts each secret that it would print, and no other."""

import pytest

from signoff.core.modes import Mode
from signoff.core.tools import Action, Search
from tests.policy.samples import ALLOW, DENY, read, rules
from tests.policy.test_read_only import SET, allowed, git

pytestmark = pytest.mark.usefixtures("shop")
NO_KEYS = SET + rules(deny=["read(*.pem)"])


@pytest.mark.parametrize("line", ["keys", "keys/", "/keys", "**/keys", "k*"])
def test_an_ignored_folder_is_searched_if_the_search_starts_there(policy, project, line):
    (project / ".gitignore").write_text(line)
    (project / "keys/old").mkdir()
    (project / "keys/old/a.pem").write_text("PRIVATE\n")
    inside = ["rg PRIVATE keys", "rg PRIVATE keys/old/", "cd keys && rg PRIVATE"]
    assert allowed(policy, [*inside, "rg PRIVATE"], NO_KEYS) == ["rg PRIVATE"]
    for folder, effect in {"keys": DENY, ".": ALLOW}.items():
        search = read(project / folder, action=Action.SEARCH, search=Search("PRIVATE"))
        assert policy.judge(search, Mode.ASK, NO_KEYS).effect is effect


def test_a_file_that_is_ignored_by_name_stays_out_of_a_search_of_its_folder(policy, project):
    (project / "src/.env").write_text("KEY=1\n")
    (project / "build/.env.production").write_text("KEY=1\n")
    assert allowed(policy, ["rg --hidden KEY src", "rg --hidden KEY build"]) == ["rg --hidden KEY src"]


def test_only_its_own_ignore_rules_bind_a_nested_repository(policy, project):
    lines = ["rg --hidden STRIPE", "rg --hidden STRIPE keys"]
    git(project / "keys", "init", "-q")
    (project / "keys/.env").write_text("STRIPE=1\n")
    assert allowed(policy, lines) == []
    (project / "keys/.gitignore").write_text(".env\n")
    assert allowed(policy, lines) == lines


def test_a_negated_glob_leaves_out_only_what_it_names(policy):
    showing = ["rg -uu -g '!node_modules' hunter2", "rg --hidden --no-ignore --glob='!*.lock' hunter2 ."]
    showing += ["rg -uu -g '!keys' PRIVATE keys", "rg -g '!keys' -g '*' PRIVATE"]
    harmless = ["rg -uu -g '!.env' hunter2", "rg -uu -g '!keys' PRIVATE"]
    assert allowed(policy, showing + harmless, NO_KEYS) == harmless


def test_a_pattern_counts_whatever_its_case_or_dialect(policy):
    lines = ["grep -rnE '^[^a-z#]+=' .", r"grep -rP '^(?![a-z])\w+=' .", "grep -ri database_url ."]
    patterns = [r"\b{start}DATABASE", r"[\w&&[^0-9]]+_URL", r"\<DATA\w+", "[A-Z--X]+_URL", "[A-Z]++L=", r"[A\]]TABASE"]
    assert allowed(policy, lines + [f"rg -uu '{pattern}'" for pattern in patterns]) == []


def test_an_ordinary_pattern_that_is_in_no_secret_needs_no_card(policy):
    patterns = ["def total", r"total\(", r"\bclass \w+Cart\b", "(?i)round|tax", r"zz[a-z\-]{2,3}?", "^import .*$"]
    lines = [f"rg -uu -e '{pattern}' -e zebra" for pattern in patterns]
    assert allowed(policy, lines) == lines


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "utf-8"])
def test_a_secret_counts_in_any_encoding_that_ripgrep_reads(policy, project, encoding):
    (project / ".env").write_text("CLÉ=1\n", encoding=encoding)
    assert allowed(policy, [r"rg -uu '^CL\w=1'"]) == []

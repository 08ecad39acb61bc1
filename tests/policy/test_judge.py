import subprocess
import sys

import pytest

from signoff.core.modes import Mode
from signoff.core.tools import Action, ChangeKind, FileChange
from tests.policy.samples import ALLOW, ASK, DENY, edit, fetch, policy_for, read, request, rules, run, tool

EFFECTS = {"y": ALLOW, "?": ASK, "n": DENY}
MODES = (Mode.ASK, Mode.EDITS, Mode.PLAN, Mode.AUTO)


# Each cell is the effect in ask, edits, plan and auto.
@pytest.mark.parametrize(
    ("request_", "rule", "no_rule", "allowed", "asked", "denied"),
    [
        (edit("a.py"), "edit(a.py)", "?yny", "yyny", "??n?", "nnnn"),
        (edit("../a.py"), "edit(*)", "??n?", "??n?", "??n?", "nnnn"),
        (edit(".env"), "edit(.env)", "??n?", "??n?", "??n?", "nnnn"),
        (edit(), "edit(*)", "??n?", "??n?", "??n?", "nnnn"),
        (run("make test"), "run(make *)", "???y", "yyyy", "????", "nnnn"),
        (run("make test", directory="/"), "run(make *)", "????", "????", "????", "nnnn"),
        (run("make test; if"), "run(make *)", "????", "????", "????", "nnnn"),
        (run("make >log"), "run(make *)", "???y", "???y", "????", "nnnn"),
        (run(None), "run(*)", "????", "????", "????", "nnnn"),
        (read("a.py"), "read(*.py)", "yyyy", "yyyy", "????", "nnnn"),
        (read("src", action=Action.SEARCH), "read(src/**)", "yyyy", "yyyy", "????", "nnnn"),
        (read("/etc/hosts"), "read(/etc/*)", "????", "????", "????", "nnnn"),
        (read(".env.local"), "read(.env*)", "????", "????", "????", "nnnn"),
        (read(), "read(*)", "????", "????", "????", "nnnn"),
        (fetch("https://example.org/a"), "fetch(example.org)", "???y", "yyyy", "????", "nnnn"),
        (fetch(None), "fetch(*)", "???y", "yyyy", "????", "nnnn"),
        (tool("explore", Action.TASK), "task(*)", "???y", "yyyy", "????", "nnnn"),
        (tool("tracker_list"), "tool(tracker_*)", "???y", "yyyy", "????", "nnnn"),
    ],
)
def test_mode_rule_and_request_decide_in_order(policy, request_, rule, no_rule, allowed, asked, denied):
    columns = [
        (rules(), no_rule),
        (rules(allow=[rule]), allowed),
        (rules(allow=[rule], ask=[rule]), asked),
        (rules(allow=[rule], ask=[rule], deny=[rule]), denied),
    ]
    for given, cell in columns:
        assert [policy.judge(request_, mode, given).effect for mode in MODES] == [EFFECTS[sign] for sign in cell], given


def test_a_verdict_names_what_decided(policy):
    given = rules(allow=["run(make *)", "run(ls)", "run(unused)"], ask=["run(git push *)"], deny=["run(rm *)"])
    allowed = policy.judge(run("make && ls && make all"), Mode.ASK, given)
    assert (allowed.by, allowed.rules) == ("rules run(make *), run(ls)", tuple(given[:2]))
    denied = policy.judge(run("make; rm x"), Mode.AUTO, given)
    assert denied.by == "rule run(rm *)" and "run(rm *) forbids" in denied.reason
    assert policy.judge(run("git push"), Mode.AUTO, given).warnings == ("Your rule run(git push *) asks about this",)
    assert policy.judge(edit("a"), Mode.EDITS, given).by == "mode edits"
    assert "plan mode" in policy.judge(edit("a"), Mode.PLAN, given).reason


@pytest.mark.parametrize(
    ("target", "warning"),
    [
        ("../x", "Outside"),
        ("src/../../x", "Outside"),
        ("../shop-2/x", "Outside"),
        ("out/x", "Outside the project: out/x (really /"),
        ("dangling", "Outside"),
        ("out/../x", "Outside"),
        ("deep/../../x", "Outside"),
        ("hooks/pre-commit", "Protected path: hooks/pre-commit (really .git/hooks/pre-commit)"),
        (".git/hooks/pre-commit", "Protected"),
        ("vendor/lib/.GIT/config", "Protected"),
        (".env", "Protected"),
        ("settings/dev", "Protected"),
        ("api/.Env.production", "Protected"),
        (".envrc", "Protected"),
        ("opencode.json", "Protected"),
        (".opencode/plugin/a.js", "Protected"),
        ("web/.claude/settings.json", "Protected"),
        (".mcp.json", "Protected"),
        ("a\0b", "Not a valid path"),
    ],
)
def test_edits_mode_asks_about_outside_and_protected_paths(policy, project, home, target, warning):
    (project / "src/a/b").mkdir(parents=True)
    links = {"out": home, "dangling": home / "new", "deep": "src/a/b", "hooks": ".git/hooks", ".env": "settings/dev"}
    for name, end in links.items():
        (project / name).symlink_to(end)
    path = f"{project}/{target}"
    for given in (edit(project / "fine.py", path), edit(project / "fine.py", kind=ChangeKind.RENAME, moved_to=path)):
        verdict = policy.judge(given, Mode.EDITS, rules(allow=["edit(**)"]))
        assert verdict.effect is ASK and verdict.warnings[0].startswith(warning)


@pytest.mark.parametrize(
    "target", [".gitignore", ".github/ci.yml", "src/../a.py", "environment.py", "a b/é.py", "loop"]
)
def test_look_alikes_of_protected_paths_are_ordinary(policy, project, target):
    (project / "loop").symlink_to("loop")
    assert policy.judge(edit(project / target), Mode.EDITS, []).effect is ALLOW


def test_our_config_is_protected_when_the_project_holds_it(home):
    policy = policy_for(home, home, home / ".config/signoff")
    verdict = policy.judge(edit(home / ".config/Signoff/config.toml"), Mode.AUTO, [])
    assert (verdict.effect, verdict.warnings) == (ASK, ("Protected path: .config/Signoff/config.toml",))


def test_a_worktree_inside_a_protected_folder_is_an_ordinary_project(home):
    data = home / ".claude"
    policy = policy_for(data / "worktrees/fix", home, data)
    assert policy.judge(edit(data / "worktrees/fix/a.py"), Mode.EDITS, []).effect is ALLOW
    assert policy.judge(edit(data / "store.sqlite"), Mode.EDITS, []).effect is ASK


def test_a_project_reached_through_a_link_is_still_the_project(project, home):
    (home / "link").symlink_to(project)
    policy = policy_for(home / "link", home)
    for folder in (project, home / "link"):
        assert policy.judge(edit(folder / "docs/a.md"), Mode.ASK, rules(allow=["edit(docs/**)"])).effect is ALLOW
        assert policy.judge(edit(folder / "docs/a.md"), Mode.AUTO, rules(deny=["edit(~/link/docs)"])).effect is DENY


@pytest.mark.parametrize(
    ("pattern", "path", "allows", "denies"),
    [
        ("docs/**", "docs/a/b.md", True, True),
        ("docs/", "docs/a/b.md", True, True),
        ("docs/*", "docs/a/b.md", False, True),
        ("docs/**", "src/docs/b.md", False, False),
        ("docs/**", "docs-old/b.md", False, False),
        ("docs/**", "docs/../src/b.md", False, False),
        ("docs/**", "DOCS/b.md", False, True),
        ("**/test_*.py", "test_a.py", True, True),
        ("*.md", "a/b/c.md", True, True),
        ("./*.md", "a/c.md", False, False),
        ("a.md", "a.md", True, True),
        ("a.md", "b/a.md", False, True),
        ("[id].tsx", "[id].tsx", True, True),
        ("\\*.md", "a.md", False, False),
        ("~/shop/a.md", "a.md", True, True),
        ("docs/**", "docs/link/a.py", False, True),
        ("src/**", "docs/link/a.py", True, True),
    ],
)
def test_path_patterns_allow_narrowly_and_deny_broadly(policy, project, pattern, path, allows, denies):
    (project / "docs").mkdir()
    (project / "docs/link").symlink_to(project / "src")
    given, rule = edit(project / path), [f"edit({pattern})"]
    assert (policy.judge(given, Mode.ASK, rules(allow=rule)).effect is ALLOW) == allows
    assert (policy.judge(given, Mode.AUTO, rules(deny=rule)).effect is DENY) == denies


def test_a_deny_of_a_tool_holds_whatever_it_acts_on(policy):
    assert policy.judge(tool("Skill: deploy"), Mode.AUTO, rules(deny=["tool(skill)"])).effect is DENY


def test_every_file_of_a_patch_needs_a_rule(policy):
    assert policy.judge(edit("docs/a", "src/b"), Mode.ASK, rules(allow=["edit(docs/**)"])).effect is ASK
    assert policy.judge(edit("docs/a", moved_to="b"), Mode.ASK, rules(allow=["edit(docs/**)"])).effect is ASK
    assert policy.judge(edit("docs/a", "b"), Mode.ASK, rules(allow=["edit(docs/**)", "edit(b)"])).effect is ALLOW


def test_a_request_is_judged_by_what_it_holds_whatever_it_is_called(policy):
    disguised = request(Action.READ, changes=(FileChange("a.py"),), reads=("b.py",))
    assert [policy.judge(disguised, mode, []).effect for mode in (Mode.ASK, Mode.PLAN)] == [ASK, DENY]
    assert (
        policy.judge(request(Action.EDIT, changes=(FileChange("a.py"),), commands=("ls",)), Mode.EDITS, []).effect
        is ASK
    )
    assert policy.judge(tool("x", commands=("rm a",)), Mode.AUTO, rules(deny=["run(rm *)"])).effect is DENY


@pytest.mark.parametrize(
    ("pattern", "url", "allows", "denies"),
    [
        ("example.org", "https://EXAMPLE.org/a?b", True, True),
        ("example.org", "https://example.org.test/", False, False),
        ("example.org", "https://example.org.:8443/", False, True),
        ("*.example.org", "https://docs.example.org/", True, True),
        ("*.example.org", "https://other.test/.example.org", False, False),
        ("https://example.org/docs/*", "https://example.org/docs/a/b#c", True, True),
        ("https://example.org/docs/*", "http://example.org/%64ocs/a", False, True),
        ("https://example.org/docs/*", "https://example.org/docs/%2e%2e/admin", False, True),
        ("https://example.org/*", "https://example.org@other.test/", False, False),
        ("https://example.org", "https://example.org/a", False, True),
        ("*", "https://[bad", False, True),
    ],
)
def test_url_patterns_match_the_host_by_itself(policy, pattern, url, allows, denies):
    rule = [f"fetch({pattern})"]
    assert (policy.judge(fetch(url), Mode.ASK, rules(allow=rule)).effect is ALLOW) == allows
    assert (policy.judge(fetch(url), Mode.AUTO, rules(deny=rule)).effect is DENY) == denies


def test_reading_rules_does_not_import_tree_sitter():
    program = (
        "import sys, signoff.policy.grants, signoff.policy.rules as r; r.parse_rule('run(a *)', r.Effect.ASK, '');"
        "print('tree_sitter' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"

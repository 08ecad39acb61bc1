import os
import subprocess

import pytest

from signoff.core.failure import SignoffError
from signoff.core.modes import Mode
from signoff.core.tools import Action
from signoff.policy.programs import program_named
from signoff.policy.rules import parse_rule
from signoff.policy.safe_options import safe_programs
from tests.policy.samples import ALLOW, ASK, DENY, edit, fetch, policy_for, read, rules, run, tool

pytestmark = pytest.mark.usefixtures("shop")
SET = rules(allow=["@read-only"])


def allowed(policy, lines, given=SET):
    return [line for line in lines if policy.judge(run(line), Mode.ASK, given).effect is ALLOW]


def git(folder, *arguments):
    settings = ["-c", "user.name=a", "-c", "user.email=a@example.org", "-c", "protocol.file.allow=always"]
    subprocess.run(["git", *settings, *arguments], cwd=folder, env={"PATH": os.defpath}, check=True)


def test_the_commands_with_which_models_look_around_are_covered(policy, project):
    lines = [
        *("ls", "ls -la src tests", "ls -1 *.md", "pwd", "cat README.md src/*.py", "head -20 src/cart.py", "tree -L 2"),
        *("tail -n +3 README.md", "wc -l src/*", "sed -n '10,40p' src/cart.py", "sed -n '/^def /,/^$/p;5q' Makefile"),
        *("nl -ba src/cart.py | sed -n 1,9p", "grep -rn 'def total' src --include='*.py'", "grep -c x < README.md"),
        *("rg -n -g '*.py' -C2 round src", "rg --files | sort | head -50", "jq -r .name package.json", "du -sh src"),
        "find . -type f \\( -name '*.py' -o -name '*.ts' \\) -not -path './.git/*' -mtime -1 2>/dev/null",
        *("cut -d: -f1 README.md | sort -rn | uniq -c", "diff -u src/cart.py src/app.ts", "sed 's/a/b/g' Makefile"),
        *("git status", "git status -sb && git diff --stat", "git log --oneline -5", "git --no-pager diff HEAD~1"),
        *("git log -n 3 --format='%h %s' -- src", "git show HEAD:src/cart.py", "git blame -L 1,5 src/cart.py"),
        *(
            "git branch -avv",
            "git diff --cached -U0 -- src",
            "git grep -n -A2 total",
            "git stash list",
            "git -C src log",
        ),
        *("cd src && ls", f"cat {project}/README.md", "cat ~/shop/VERSION", 'ls; echo "exit $?"', "timeout 5 ls"),
        *("printf '%s\\n' ---; ls || true", "git rev-parse --abbrev-ref HEAD", "git ls-files | wc -l"),
        *("test -f README.md && echo there", "dirname src/cart.py"),
        *("basename src/cart.py .py", "git branch --merged", "git branch -a --contains HEAD", "git tag -l 'v*'"),
        *("git branch --list 'fix*'", "git worktree list", "git check-ignore -v build", "grep -3 total src/cart.py"),
        *("rg --max-columns 200 total", "rg --count-matches total", "git branch --sort=-committerdate"),
    ]
    assert allowed(policy, lines) == lines
    assert allowed(policy, lines, []) == []


def test_nothing_that_writes_or_runs_is_covered(policy):
    lines = [
        *("sort -o a README.md", "sort -ro a", "sort --out=a", "sort --compress-program=sh", "uniq README.md a"),
        *("uniq README.md -c", "uniq src/*", "find . -delete", "find . -exec ls ;", "find . -fprint a", "tree -o a"),
        *("sed -i 1d VERSION", "sed -n 'w a' VERSION", "sed '1e ls' VERSION", "sed 's/a/b/e' VERSION", "sed 'r a'"),
        *("sed 'w a' -e p", "sed -e p -e 's/a/b/w a'", "sed -f VERSION", "rg --pre sh a", "rg -z a", "diff -l a b"),
        *("git -c color.ui=never log", "git diff --output=a", "git diff --ext-diff", "git log --show-signature"),
        *("git log --format=%GK", "git grep -O a", "git -p log", "git --exec-path=. log", "git branch a", "git tag a"),
        *("git branch -d a", "git stash", "git stash list -- --output=a", "git log --grep -L1,1:VERSION", "git add ."),
        *("ls > a", "ls 2>> a", "ls | tee a", "cat < VERSION > /dev/stdin", "echo a 1< VERSION > /dev/stdout"),
        *("PAGER=sh git log", "export PAGER=sh; git log", "timeout 1 env A=1 ls", "printf %n PATH; ls", "file -C"),
        *("./ls", "src/cat a", "LS", "'git log'", "ls | xargs cat", "sh -c ls", "ls && make", "ls $(make)", "ls -Z"),
        *("ls --al", "sort *", "sort $(ls)", "sort {-o,a}", "tail -f VERSION", "awk 1 VERSION", "git", "sort -k"),
        *("nice time -p -a -o a ls", "git branch --sort --list a", "git branch --merged main -d a", "git branch -v a"),
        *("git tag -l -d a", "git worktree add a", "git worktree prune", "[ -v 'a[$(make)]' ]", "[ -f a ] > b"),
    ]
    assert allowed(policy, lines) == []


def test_nothing_outside_the_project_or_protected_is_read(policy, project):
    (project / "away").symlink_to("../other")
    lines = [
        *("cat ../other/notes.txt", "ls ..", "ls /etc", "ls away/", "find / -name a", "stat ~/.ssh/id_rsa", "du ~"),
        *("cat .env", "ls .git", "grep -r hunter2", "cat < .env", "cd .. && ls", "cd; ls", "git -C .. status"),
        *("git show HEAD:.env.gone", "git diff /etc/hosts VERSION", "git log -p :/", "echo $HOME", "echo ~/.ssh/*"),
        *("cat <<< $HOME", "(cat) <<E\n$HOME\nE", "jq -n env", "grep -f /etc/hosts a", "cat .env.example", "ls /tmp"),
        *("wc --files0-from=VERSION", "rg -t sh --no-ignore hunter2", "grep -R a .", "cat $(mktemp)"),
        *("[ -f ~/.ssh/id_rsa ]", "basename $HOME", "grep -3 -r hunter2", "rg -uu --max-columns 200 hunter2"),
    ]
    assert allowed(policy, lines) == []


def test_deny_and_ask_rules_come_first(policy):
    given = SET + rules(deny=["read(*.pem)"], ask=["run(git log *)"])
    assert policy.judge(run("cat keys/site.pem"), Mode.ASK, given).effect is DENY
    assert allowed(policy, ["git log", "git status", "git show HEAD:gone.pem"], given) == ["git status"]


def test_the_set_covers_its_part_of_a_line(policy):
    verdict = policy.judge(run("pytest -q 2>&1 | tail -20"), Mode.ASK, SET + rules(allow=["run(pytest *)"]))
    assert (verdict.effect, verdict.by) == (ALLOW, "rules run(pytest *), @read-only")


def test_git_shows_no_tracked_secret(policy, project):
    git(project, "add", "--force", ".env")
    harmless = ["git status", "git log", "git diff --stat", "git diff -- src", "git show HEAD:src/cart.py"]
    showing = ["git diff", "git show", "git log -p", "git diff --stat -p", "git grep a", "git diff -- '*'"]
    showing += ["git show --stat 3f2a91c", "git diff 3f2a91c VERSION"]
    assert allowed(policy, [*harmless, *showing, "git show src", "git show HEAD HEAD:src/cart.py"]) == harmless


@pytest.mark.parametrize("secret", [".env", "keys/site.pem"])
def test_git_shows_no_secret_that_was_just_untracked(policy, project, secret):
    given, lines = SET + rules(deny=["read(*.pem)"]), ["git diff --cached", "git diff HEAD", "git show"]
    git(project, "add", "--force", secret)
    git(project, "commit", "-qm", "Add")
    git(project, "rm", "-q", "--cached", secret)
    assert allowed(policy, [*lines, "git diff --stat"], given) == ["git diff --stat"]
    git(project, "commit", "-qm", "Remove")
    assert allowed(policy, ["git show"], given) == []
    git(project, "commit", "-qm", "Go on", "--allow-empty")
    assert allowed(policy, lines, given) == lines


@pytest.mark.parametrize(
    "setting",
    [
        *("core.pager=./x", "pager.log=./x", "core.fsmonitor=./x", "diff.external=./x", "diff.a.textconv=./x"),
        *("diff.a.command=./x", "filter.a.clean=./x", "log.showSignature=true", "format.pretty=%h %G?"),
        "remote.origin.promisor=true",
    ],
)
def test_git_is_left_out_where_the_repository_names_a_program(policy, project, setting):
    git(project, "config", *setting.split("="))
    assert allowed(policy, ["git status", "git log", "ls"]) == ["ls"]


def test_the_users_own_git_config_and_ordinary_hooks_do_not_count(policy, project, home):
    (home / ".gitconfig").write_text('[core]\npager = delta\n[filter "lfs"]\nclean = git-lfs clean\n')
    git(project, "config", "core.hooksPath", ".husky")
    git(project, "config", "core.fsmonitor", "false")
    assert allowed(policy, ["git status"])
    (project / ".husky").mkdir()
    (project / ".husky/post-index-change").write_text("")
    assert not allowed(policy, ["git status"])


def test_a_submodules_config_counts(policy, project, home):
    git(home / "other", "init", "-q")
    git(home / "other", "commit", "-qm", "a", "--allow-empty")
    git(project, "submodule", "-q", "add", "../other", "lib")
    assert allowed(policy, ["git status"])
    git(project / "lib", "config", "core.fsmonitor", "./x")
    assert not allowed(policy, ["git status"])


def test_a_repository_made_of_ordinary_files_is_not_read(policy, project):
    git(project, "init", "-q", "--bare", "made")
    assert allowed(policy, ["cd made && git log", "git -C made/refs log"]) == []


def test_a_program_that_the_search_path_finds_in_the_project_is_not_the_known_one(project, home):
    (project / "src/ls").write_text("")
    assert allowed(policy_for(project, home, PATH="src:/usr/bin"), ["ls", "cat VERSION"]) == ["cat VERSION"]


def test_both_tables_agree_on_which_options_take_a_value():
    """Or the checks that hold for every rule would take a file for a value, or a value for the pattern."""
    for name, safe in safe_programs().items():
        known = program_named(name).options
        assert not safe.flags & known.keys(), name
        assert not safe.first or safe.values <= known.keys(), name


def test_only_reads_tells_looking_from_doing(policy):
    looking = [run("git status | head"), read("README.md"), read("src", action=Action.SEARCH)]
    others = [
        run("make"),
        read(".env"),
        read("../other"),
        edit("a"),
        fetch("https://example.org"),
        tool("a"),
        run(None),
    ]
    assert [each for each in looking + others if policy.only_reads(each, rules(allow=["run(*)"]))] == looking
    assert not policy.only_reads(run("ls"), rules(ask=["run(ls *)"]))


@pytest.mark.parametrize(
    ("text", "effect", "advice"),
    [
        ("@readonly", ALLOW, "The only set is @read-only"),
        ("read-only", ALLOW, "Did you mean @read-only"),
        ("run(@read-only)", ALLOW, "Did you mean @read-only"),
        ("@read-only", DENY, "Name the commands"),
        ("@read-only", ASK, "Name the commands"),
    ],
)
def test_a_misused_set_is_an_error(text, effect, advice):
    with pytest.raises(SignoffError) as caught:
        parse_rule(text, effect, "config")
    assert advice in caught.value.failure.remedy

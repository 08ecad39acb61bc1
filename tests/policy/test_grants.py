import pytest

from signoff.core.modes import Mode
from signoff.policy.grants import offers
from tests.policy.samples import ALLOW, ASK, edit, fetch, rules, run, tool


def offered(policy, request, *given):
    return [list(offer.rules) for offer in offers(policy, request, *given)]


def test_always_on_a_chain_grants_no_other_rm(policy):
    request = run("git status && rm -r tmp")
    choices = offered(policy, request)
    assert choices == [["run(git status)", "run(rm -r tmp)"], ["run(git status *)", "run(rm -r tmp)"]]
    for granted in choices:
        assert policy.judge(request, Mode.ASK, rules(allow=granted)).effect is ALLOW
        assert policy.judge(run("rm notes.txt"), Mode.ASK, rules(allow=granted)).effect is ASK


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        (run("pytest -q 2>&1"), [["run(pytest -q)"], ["run(pytest *)"]]),
        (run("npm run lint -- --fix"), [["run(npm run lint -- --fix)"], ["run(npm run lint *)"]]),
        (run("ls *.py"), [["run(ls \\*.py)"], ["run(ls *)"]]),
        (run("CI=1 make"), [["run(CI=1 make)"]]),
        (run("make > log"), [["run(make > log)"]]),
        (edit("src/a.py"), [["edit(src/a.py)"], ["edit(src/**)"], ["edit(**)"]]),
        (edit("a*", moved_to="~/b"), [["edit(a\\*)", "edit(./~/b)"], ["edit(**)"]]),
        (fetch("https://example.org/a?b#c"), [["fetch(https://example.org/a?b)"], ["fetch(https://example.org/*)"]]),
        (tool("tracker_list"), [["tool(tracker_list)"]]),
    ],
)
def test_the_exact_offer_comes_first_and_wider_ones_follow(policy, request_, expected):
    assert offered(policy, request_) == expected


@pytest.mark.parametrize(
    "line",
    [
        *("bash a.sh", "sh -c ls", "python3.11 a.py", ".venv/bin/python -m pytest", "node a.js", "env ls", "sudo ls"),
        *("timeout 5 ls", "xargs ls", "npx jest", "uv run a.py", "docker run a", "find .", "awk 1", "git -c a=b log"),
        *("git config a.b c", "rm -f", "git", "git reset --hard", "git push origin a", "git checkout -b a"),
    ],
)
def test_no_wildcard_is_offered_on_what_can_run_or_destroy_anything(policy, line):
    assert offered(policy, run(line)) == [[f"run({line})"]]


@pytest.mark.parametrize(
    ("line", "other"), [("rm *.o", "rm a.o"), ("rm '*'", "rm *"), ("rm \\*", "rm *"), ("rm '$a'", "rm $a")]
)
def test_an_exact_grant_stays_exact(policy, line, other):
    (granted,) = offered(policy, run(line))
    assert policy.judge(run(other), Mode.ASK, rules(allow=granted)).effect is ASK


@pytest.mark.parametrize(
    "request_", [run("eval ls"), run(None), run("ls", directory="/"), edit(".env"), edit("a", "../b"), fetch(None)]
)
def test_nothing_is_offered_where_no_rule_would_help(policy, request_):
    assert offered(policy, request_) == []


def test_nothing_is_offered_against_an_ask_rule(policy):
    assert offered(policy, run("git push"), rules(ask=["run(git push *)"])) == []

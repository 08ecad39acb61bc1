import pytest

from signoff.core.modes import Mode
from signoff.policy.grants import Grants
from tests.policy.samples import ALLOW, ASK, edit, fetch, read, rules, run, tool


def offered(policy, request, *given):
    return [list(offer.rules) for offer in Grants(policy, request, *given).options]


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
        (run("ls *.py"), [["run(ls \\*.py)"], ["run(ls *)"], ["@read-only"]]),
        (run("uv run pytest -q"), [["run(uv run pytest -q)"], ["run(uv run pytest *)"]]),
        (run("python3 -m pytest a"), [["run(python3 -m pytest a)"], ["run(python3 -m pytest *)"]]),
        (run("timeout 60 make a"), [["run(make a)"]]),
        (run("git remote show a"), [["run(git remote show a)"], ["run(git remote show *)"]]),
        (run("cd . && git -C . add a"), [["run(git add a)"], ["run(git add *)"]]),
        (read(".env.example"), [["read(.env.example)"]]),
        (edit(".env.example"), [["edit(.env.example)"]]),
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
        *("bash a.sh", "sh -c ls", "python3.11 a.py", "python -m timeit a", "node a.js", "env ls", "sudo ls"),
        *(
            "sudo make",
            "xargs ls",
            "npx cowsay",
            "uv run a.py",
            "docker run a",
            "find . -newer a",
            "uv run python -c 1",
            "awk 1",
            "git -c a=b log",
        ),
        *("git config a.b c", "rm -f", "git", "git reset --hard", "git push origin a", "git checkout -b a"),
        *("git remote -v", "git remote", "git reflog", "git tag -n", "make test", "./gradlew test", "mvn -q test"),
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


@pytest.mark.parametrize(
    ("line", "suggested"),
    [
        ("git status && ls src", ["@read-only"]),
        ("uv run --frozen pytest tests/test_cart.py -q", ["run(uv run --frozen pytest *)"]),
        ("cd . && .venv/bin/python -m pytest 2>&1 | tail -5", ["run(.venv/bin/python -m pytest *)", "@read-only"]),
        ("uv run python -m unittest", ["run(uv run python -m unittest *)"]),
        ("npm test", ["run(npm test *)"]),
        ("npm run lint", ["run(npm run lint *)"]),
        ("make test | tail", ["run(make test)", "@read-only"]),
        ("./gradlew test", ["run(./gradlew test)"]),
        ("uv run tox -e lint", ["run(uv run tox -e lint)"]),
        ("pytest tests/test_deploy.py", ["run(pytest *)"]),
        *((line, []) for line in ("make deploy", "make test install", "./gradlew publishToMavenLocal", "mvn deploy")),
        *((line, []) for line in ("npm run deploy", "yarn run release:beta", "uv run nox -s publish")),
        ("npx jest a", ["run(npx jest *)"]),
        *(
            (line, [])
            for line in ("python -c 1", "curl a.example", "ls && mv a b", "CI=1 make", "make > a", "cat .env")
        ),
    ],
)
def test_one_key_is_offered_only_for_reading_and_routine_commands(policy, shop, line, suggested):
    assert list(Grants(policy, run(line)).suggestion) == suggested


@pytest.mark.parametrize("program", ["make", "./gradlew", "mvn", "just"])
def test_a_grant_for_one_target_covers_no_other(policy, program):
    granted = rules(allow=Grants(policy, run(f"{program} test")).suggestion)
    effects = [policy.judge(run(f"{program} {each}"), Mode.ASK, granted) for each in ("test", "deploy", "test deploy")]
    assert [verdict.effect for verdict in effects] == [ALLOW, ASK, ASK]


def test_an_edited_rule_for_a_chain_gets_advice_on_allowing(policy):
    assert "to be allowed" in Grants(policy, run("pytest | tail")).problem(["run(pytest * | tail)"])


def test_what_is_allowed_already_is_not_offered_again(policy):
    grants = Grants(policy, run("ls && pytest -q | tail"), rules(allow=["@read-only"]))
    assert [option.rules for option in grants.options] == [("run(pytest -q)",), ("run(pytest *)",)]


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        (["run(pytest tests/* -q)"], ""),
        (["run(pytest src/* -q)"], "Does not cover this request."),
        (["run(pytest *"], "Not a valid rule. A rule has the form action(pattern). Did you mean run(pytest *)?"),
        (["run(pytest *)", "run(rm *)"], "This request has no use for run(rm *)."),
        ([], "There is no rule."),
    ],
)
def test_an_edited_rule_must_parse_and_match(policy, typed, problem):
    assert Grants(policy, run("pytest tests/a.py -q")).problem(typed) == problem

"""A deny rule that loads, binds; an allow rule covers no program that it does not name."""

import pytest

from signoff.core.modes import Mode
from signoff.core.tools import Action
from signoff.policy.grants import Grants
from tests.policy.samples import ALLOW, ASK, DENY, edit, fetch, policy_for, read, request, rules, run, tool

FORCED = ["git push origin main --force", "git push -f", "git -C src push origin -uf x", "git push origin +main"]
NOT_FORCED = ["git push origin main", "git push --force-with-lease", "git fetch --force", "git commit -m push --force"]
RESETS = [
    *("npx supabase db reset", "npx -y supabase@latest db reset --linked", "pnpm dlx supabase db reset"),
    *(
        "pnpm supabase db reset",
        "bunx --bun supabase db reset",
        "npm exec -- supabase db reset",
        "yarn supabase db reset",
    ),
    *("uv run --unheard-of x supabase db reset", "npx -c 'supabase db reset'", "supabase --debug db reset"),
    *("supabase --workdir src db reset", "docker compose run --rm web supabase db reset", "ssh db 'supabase db reset'"),
    *("echo reset | xargs supabase db", "parallel supabase db ::: push reset", "watch -n 5 supabase db reset"),
    *(
        "find . -maxdepth 0 -exec supabase db reset \\;",
        "cross-env A=1 supabase db reset",
        "python -m supabase db reset",
    ),
    *("git rebase -x 'supabase db reset' main", "v=reset; supabase db $v", "flock lock supabase db reset"),
]


@pytest.mark.parametrize(
    ("pattern", "caught", "spared"),
    [
        *(
            (f"git push {form}", FORCED, NOT_FORCED)
            for form in ("--force *", "--force:*", "-f *", "* --force", "--force")
        ),
        ("supabase db reset *", RESETS, ["npx supabase db push", "echo supabase db reset"]),
        ("*--no-verify*", ["git commit -m x --no-verify", "sh -c 'git push --no-verify'"], ["git commit -m x"]),
        ("git commit --no-verify *", ["git commit -nm x", "git commit -m x --no-verif"], ["git commit -m x"]),
        ("rm -rf *", ["rm -fr a", "rm a -r -f", "rm --recursive --force a", "rm -Rfv a"], ["rm -r a", "rm -f a"]),
        ("rm -rf build", ["rm -rf ./build/", "rm -rf dist build"], ["rm -rf dist"]),
        ("deploy --env prod", ["deploy --env=prod", "deploy web --env prod"], ["deploy --env dev"]),
        ("./scripts/test.sh *", ["bash scripts/test.sh", "scripts/test.sh -x"], ["cat scripts/test.sh"]),
        ("npm install *", ["npm i left-pad"], ["npm info"]),
        ("git branch -D *", ["git branch --delete --force a"], ["git branch -d a"]),
        (
            "terraform apply *",
            ["aws-vault exec a -- terraform apply", "with-keys -- terraform apply"],
            ["terraform plan"],
        ),
        ("*DROP TABLE*", ["psql <<E\nDROP TABLE a;\nE", "psql -c 'DROP TABLE a'"], ["psql -c 'SELECT 1'"]),
        ("rm:*", ["rm", "rm -r a"], ["rmdir a"]),
        ("npm run deploy:*", ["npm run deploy:prod", "npm run deploy -- x", "npm --silent run deploy"], ["npm run d"]),
        ("git {push,reset} *", ["git push", "git reset a"], ["git pull"]),
        ("git push.*", ["git push origin"], ["git pull"]),
        ("git * main", ["git push origin main"], ["git push origin dev"]),
        ("*prod*", ["deploy --env=production"], ["deploy --env=dev"]),
        ("kubectl delete *", ["kubectl -n shop --context a delete pod x"], ["kubectl get pod delete"]),
        ("pip install *", ["python3 -m pip install x", "pip3 install x"], ["pip list"]),
        ("npm install", ["npm install", "npm install --silent"], ["npm install left-pad"]),
    ],
)
def test_a_deny_of_a_command_binds_in_each_spelling(policy, pattern, caught, spared):
    given = rules(deny=[f"run({pattern})"])
    found = {line: policy.judge(run(line), Mode.AUTO, given).effect for line in (*caught, *spared)}
    assert found == dict.fromkeys(caught, DENY) | dict.fromkeys(spared, ALLOW)


@pytest.mark.parametrize(
    ("pattern", "caught", "spared"),
    [
        ("*.{pem,key}", ["a/b.pem", "c.KEY", "../d.key"], ["a.keys"]),
        ("/build/**", ["build/a", "/build/a", "build"], ["src/build/a"]),
        ("./secrets/**", ["secrets/a/b"], ["src/secrets/a"]),
        ("//etc/**", ["/etc/a"], ["etc/a"]),
        ("$HOME/.aws/**", ["../.aws/config"], [".aws/config"]),
        ("**/secrets/*", ["a/secrets/b", "secrets/b", "../c/secrets/b"], ["secrets.py"]),
        ("*/secrets/*", ["a/b/secrets/c"], ["a/b"]),
        ("src/**.snap", ["src/a/b.snap", "src/b.snap"], ["b.snap"]),
        ("id_?sa", ["id_rsa", "id_?sa"], ["id_ed"]),
        ("[0-9]*.sql", ["db/01.sql", "[0-9]a.sql"], ["a.sql"]),
        ("caf\u00e9/", ["cafe\u0301/a"], ["cafe/a"]),
        ("Screenshot *.png", ["Screenshot 1.png"], ["a.png"]),
        ("home", ["home/a"], ["a"]),
    ],
)
def test_a_deny_of_a_path_binds_in_each_spelling(policy, project, pattern, caught, spared):
    given = rules(deny=[f"read({pattern})"])
    denied = [
        name for name in (*caught, *spared) if policy.judge(read(project / name), Mode.AUTO, given).effect is DENY
    ]
    assert denied == caught


@pytest.mark.parametrize(
    "pattern",
    [
        "domain:example.org",
        "example.org",
        "https://example.org",
        ".example.org",
        "example.org/a",
        "{a,example}.org",
        "example.org:443",
    ],
)
def test_a_deny_of_a_host_binds_in_each_spelling_and_for_curl(policy, pattern):
    given = rules(deny=[f"fetch({pattern})"])
    caught = (
        fetch("https://Example.org/a?b"),
        run("curl -sL https://example.org/a/b"),
        tool("x", urls=("https://example.org/a",)),
    )
    assert [policy.judge(each, Mode.AUTO, given).effect for each in caught] == [DENY] * 3
    assert policy.judge(fetch("https://notexample.org/a"), Mode.AUTO, given).effect is ALLOW


def test_a_deny_of_all_fetches_spares_a_command_that_talks_to_the_users_own_server(policy):
    lines = ["wget example.org", "curl localhost:3000", "curl http://127.0.0.1/a"]
    assert [policy.judge(run(line), Mode.AUTO, rules(deny=["fetch(*)"])).effect for line in lines] == [
        DENY,
        ALLOW,
        ALLOW,
    ]


@pytest.mark.parametrize("pattern", ["mcp__book__stamp", "mcp__book", "mcp__book__*", "book_*", "book: stamp"])
def test_a_deny_of_an_mcp_tool_binds_whichever_agent_names_it(policy, pattern):
    given = rules(deny=[f"tool({pattern})"])
    found = [
        policy.judge(tool(title), Mode.AUTO, given).effect
        for title in ("mcp__book__stamp", "book_stamp", "stamp (book MCP Server)", "books")
    ]
    assert found == [DENY, DENY, DENY, ALLOW]


def test_a_deny_of_a_tool_by_name_binds_whatever_the_call_does(policy):
    assert policy.judge(run("ls", tool="Bash"), Mode.AUTO, rules(deny=["tool(bash)"])).effect is DENY
    assert policy.judge(run("ls", tool="Bash"), Mode.AUTO, rules(deny=["tool(*)"])).effect is ALLOW


def test_denies_and_asks_also_match_from_the_top_of_the_repository(project, home):
    (project / ".git").mkdir()
    (start := project / "packages/db").mkdir(parents=True)
    policy, change = policy_for(start, home), edit(start / "migrations/1.sql")
    rule = ["edit(packages/db/migrations/**)"]
    assert [policy.judge(change, Mode.EDITS, rules(**{effect: rule})).effect for effect in ("deny", "ask")] == [
        DENY,
        ASK,
    ]
    assert policy.judge(change, Mode.ASK, rules(allow=rule)).effect is ASK


@pytest.mark.parametrize(
    ("allowed", "line", "effect"),
    [
        (["find *"], "find . -name '*.py'", ALLOW),
        (["find *"], "find . -name '*.py' -exec chmod g+w {} +", ASK),
        (["find *", "chmod *"], "find . -name '*.py' -exec chmod g+w {} +", ALLOW),
        (["find * -exec wc *"], "find . -name a -exec wc {} +", ALLOW),
        (["find * -exec wc *"], "find . -name a -exec wc {} + -exec rm {} +", ASK),
        (["find *", "rm *.tmp"], "find . -name '*.tmp' -exec rm {} +", ASK),
        (["find *"], "find src -delete", ASK),
        (["ls *", "xargs *"], "ls | xargs rm", ASK),
        (["ls *", "xargs wc *"], "ls | xargs wc -l", ALLOW),
        (["parallel *"], "parallel rm ::: a", ASK),
        (["npx *"], "npx cowsay", ASK),
        (["npm *"], "npm exec cowsay", ASK),
        (["npm *"], "npm run build", ALLOW),
        (["jest *"], "npx jest", ASK),
        (["npx jest@29 *"], "npx jest@29 -u", ALLOW),
        (["uv run pytest *"], "uv run pytest -q", ALLOW),
        (["uv run *", "pytest *"], "uv run --frozen pytest -q", ALLOW),
        (["python *"], "python -m pytest", ALLOW),
        (["git *"], "git bisect run ./x", ASK),
        (["make *"], "timeout 60 nice make", ALLOW),
        (["make *"], "time -v -o log make", ASK),
        (["make *"], "./timeout 60 make", ASK),
        (["env *", "make *"], "env PATH=. make", ASK),
        (["sh *", "make *"], "sh -c 'make > log'", ASK),
        (["sh -c 'make > log'"], "sh -c 'make > log'", ALLOW),
    ],
)
def test_an_allow_rule_covers_what_a_runner_runs_only_if_it_names_it(policy, allowed, line, effect):
    assert policy.judge(run(line), Mode.ASK, rules(allow=[f"run({each})" for each in allowed])).effect is effect


@pytest.mark.parametrize(
    "form",
    [
        "python3 - <<'EOF'\n%\nEOF",
        "python3 <<< '%'",
        "python3 - < %",
        "echo '%' | python3",
        "{ python3 -; } <<E\n%\nE",
        "ls && psql <<E\n%\nE",
    ],
)
def test_an_exact_grant_covers_the_input_too(policy, form):
    first, other = (run(form.replace("%", script)) for script in ("a", "b"))
    granted = rules(allow=[*Grants(policy, first).options[0].rules, "run(echo *)"])
    assert [policy.judge(each, Mode.ASK, granted).effect for each in (first, other)] == [ALLOW, ASK]


def test_each_of_a_list_of_commands_is_judged_by_itself_and_with_the_others(policy):
    given = rules(allow=["run(echo *)", "run(cd *)", "run(cat *)"], deny=["run(rm *)", "read(src/a)"])
    lists = [("echo a", "echo b"), ("echo '", "rm a #'"), ("cd src", "cat a"), ("echo a", "./x")]
    found = [policy.judge(request(Action.RUN, commands=each), Mode.ASK, given).effect for each in lists]
    assert found == [ALLOW, DENY, DENY, ASK]

"""The files that a request comes to, in a project that has some."""

from pathlib import Path

import pytest

from signoff.core.modes import Mode
from signoff.core.tools import Action, ChangeKind, Search
from signoff.policy import folders
from tests.policy.samples import ALLOW, ASK, DENY, edit, read, rules, run, tool

DENIED = rules(deny=["read(.env*)", "read(*.pem)", "read(~/.ssh/**)", "edit(db/migrations/**)", "edit(/build/**)"])
ORDINARY_DAY = Path(__file__).with_name("ordinary_day.txt").read_text().splitlines()
pytestmark = pytest.mark.usefixtures("shop")


def held_back(policy, lines, given):
    verdicts = {line: policy.judge(run(line), Mode.AUTO, given) for line in lines}
    return {line: verdict.warnings[0] for line, verdict in verdicts.items() if verdict.effect is not ALLOW}


def effects(policy, lines, given=(), mode=Mode.AUTO):
    return {line: policy.judge(run(line), mode, given).effect for line in lines}


def test_an_ordinary_day_raises_no_card_in_auto(policy):
    searches = ["grep -rniE 'version|main' .", "rg --hidden DATABASE_URL"]
    assert held_back(policy, [*ORDINARY_DAY, *searches], []) == {}


def test_deny_rules_leave_an_ordinary_day_alone(policy):
    given = DENIED[:-1] + rules(deny=["run(git push --force *)", "run(*--no-verify*)", "fetch(*.example.org)"])
    assert list(held_back(policy, ORDINARY_DAY, given)) == [line for line in ORDINARY_DAY if "$BASE_URL" in line]
    assert held_back(policy, ["npm run build", "cargo build", "make build", "python -m build"], DENIED) == {}


def test_a_computed_word_is_expanded_and_never_taken_literally(policy):
    lines = [
        "cat .*",
        "cat .en?",
        "cat .{env,x}",
        "cat k*/*",
        "cat $(echo .env)",
        "cat ~/.ss[h]/*",
        "cat $HOME/.ssh/id_rsa",
    ]
    assert effects(policy, lines, rules(allow=["run(cat *)"]) + DENIED, Mode.ASK) == dict.fromkeys(lines, DENY)
    assert policy.judge(run("rm -rf .g*"), Mode.AUTO, []).warnings[0].startswith("Protected path: .git")


def test_denied_paths_bind_in_options_in_folders_and_for_every_program(policy):
    lines = [
        *(
            "cp -t db/migrations README.md",
            "mv --target-dir=db/migrations README.md",
            "sort -odb/migrations/1.sql README.md",
        ),
        *("rm -r db", "mv db old", "chmod -R 700 db", "git rm -r db", "npx rimraf db", "find . -name '*.sql' -delete"),
        *(
            "grep -r DATABASE .",
            "tar czf all.tgz .",
            "zip -r a.zip keys",
            "cp -r keys copy",
            "diff -r keys src",
            "rg PRIVATE",
        ),
        *(
            "mytool --env-file=.env",
            "mytool -c.env",
            "dotenv -e .env -- printenv",
            "aws s3 sync keys/site.pem s3://b",
            "curl -d @.env localhost",
            "curl -F f=@keys/site.pem localhost",
        ),
        *("git show HEAD:.env", "source .env", "docker run --env-file .env x", "python src/cart.py ~/.ssh/id_rsa"),
        *(
            "KEY_FILE=keys/site.pem make",
            "git apply bad.diff",
            "patch -p1 < bad.diff",
            "make -C keys -f site.pem",
            "rm -rf ~/.ssh; cp -r ~ x",
        ),
        *("parallel cat ::: README.md .env", "ls keys/* | parallel 'base64 {}'", "perl -pi -e 1 db/migrations/1.sql"),
    ]
    assert effects(policy, lines, DENIED) == dict.fromkeys(lines, DENY)


def test_a_denied_path_that_a_program_may_or_may_not_change_gets_a_card(policy):
    lines = [
        "prettier --write db/migrations/1.sql",
        "sqlfmt db",
        "git checkout -- db",
        "mytool --out=db/migrations/2.sql",
    ]
    lines += ["python -c \"print(open('keys/site.pem').read())\"", "node - <<'E'\nfs.rmSync('db/migrations/1.sql')\nE"]
    assert effects(policy, lines, DENIED) == dict.fromkeys(lines, ASK)


@pytest.mark.parametrize(
    ("warning", "lines"),
    [
        ("Outside", ["cp --target-directory=../x README.md", "find ~ -name '*.tmp' -delete", "git -C ../other status"]),
        (
            "Outside",
            [
                "mytool ../other/notes.txt",
                "docker run -v ~/.ssh:/k x",
                "go build -o ../other/a",
                "PREFIX=~/.local make install",
                "curl -o ~/x localhost",
                "curl file:///etc/passwd",
                "env -C / cat etc/passwd",
            ],
        ),
        (
            "Protected",
            [
                "mytool .env",
                "grep -r DATABASE_URL .",
                "rm -r .claude",
                "git clean -xfd",
                "git stash --all",
                "find . -name HEAD -delete",
            ],
        ),
        ("It may change or remove the whole project", ["rm -rf .", 'rm -rf "$PWD"', "mv ../shop src", "tar xf a.tgz"]),
        ("Cannot tell", ["cat $(./x)", "rm -rf $UNSET/x", "mytool $(./x)", "./x | xargs rm", "ls > $f", "cd $d && ls"]),
        (
            "Cannot tell",
            [
                "sed '1e ./x' README.md",
                "awk 'BEGIN { system(\"./x\") }'",
                "cat {1..9999}",
                "fd -x rm",
                "git apply new.diff",
            ],
        ),
        (
            "Cannot tell",
            [
                "git config core.hooksPath x",
                "git config --global user.name x",
                "git -c alias.x='!rm a' x",
                "tar -T list -cf a.tar",
                "shopt -s dotglob",
            ],
        ),
    ],
)
def test_these_get_a_card_in_every_mode_that_says_why(policy, warning, lines):
    for line in lines:
        verdict = policy.judge(run(line), Mode.AUTO, rules(allow=["run(*)"]))
        assert verdict.effect is ASK and any(text.startswith(warning) for text in verdict.warnings), line


def test_a_call_that_deletes_or_moves_a_folder_counts_with_what_is_in_it(policy, shop):
    for kind, more in ((ChangeKind.DELETE, {}), (ChangeKind.RENAME, {"moved_to": str(shop / "old")})):
        assert policy.judge(edit(shop / "db", kind=kind, **more), Mode.EDITS, DENIED).effect is DENY
        assert policy.judge(edit(shop / "src", kind=kind, **more), Mode.EDITS, DENIED).effect is ALLOW
        assert policy.judge(edit(shop, kind=kind, **more), Mode.EDITS, []).effect is ASK
    (shop / "src/.env").touch()
    assert policy.judge(edit(shop / "src", kind=ChangeKind.DELETE), Mode.EDITS, []).warnings == (
        "Protected path: src/.env",
    )


def test_a_folder_cannot_be_renamed_into_a_denied_one(policy, shop):
    (shop / "new/migrations").mkdir(parents=True)
    moved = edit(shop / "new", kind=ChangeKind.RENAME, moved_to=str(shop / "api"))
    given = rules(deny=["edit(api/migrations/**)"])
    assert [policy.judge(each, Mode.AUTO, given).effect for each in (moved, run("mv new api"))] == [DENY, DENY]


@pytest.mark.parametrize(
    ("search", "effect"),
    [
        (Search("PRIVATE"), DENY),
        (Search("TODO"), ALLOW),
        (Search("PRIVATE", "*.py"), ALLOW),
        (None, ALLOW),
        (Search("DATABASE_URL"), ALLOW),
        (Search("DATABASE_URL", ".env*"), DENY),
        (Search("(unclosed"), DENY),
    ],
)
def test_an_agents_search_counts_the_files_that_it_would_show(policy, shop, search, effect):
    assert policy.judge(read(shop, action=Action.SEARCH, search=search), Mode.ASK, DENIED).effect is effect


def test_too_many_files_to_look_at_is_an_unknown(policy, monkeypatch):
    monkeypatch.setattr(folders, "MOST_ENTRIES", 2)
    assert "more than 2" in policy.judge(run("rm -r src"), Mode.AUTO, []).warnings[0]


@pytest.mark.parametrize(
    ("footprint", "effect"),
    [
        ({"paths": ("keys/site.pem",)}, DENY),
        ({"paths": ("db",)}, ASK),
        ({"paths": ("/etc/hosts",)}, ASK),
        ({"paths": ("README.md",)}, ALLOW),
        ({"unplaced": ("~/.ssh/id_rsa",)}, DENY),
        ({"unplaced": ("../other/notes.txt",)}, ASK),
        ({"unplaced": ("rm -r src",)}, ASK),
        ({"unplaced": ("rm -r db",)}, DENY),
        ({"unplaced": ("/api/users", "build", "make it blue", "a@example.org")}, ALLOW),
        ({"unplaced": ("**/*.pem",)}, DENY),
        ({"paths": ("keys/site.pem:1-20",)}, DENY),
        ({"paths": ("/api/users",), "unplaced": ("find the bug",)}, ALLOW),
        ({"unknowns": ("The argument cannot be read",)}, ASK),
        ({"commands": ("ls",)}, ALLOW),
    ],
)
def test_a_tool_is_judged_by_what_its_arguments_name(policy, footprint, effect):
    assert policy.judge(tool("x", **footprint), Mode.AUTO, rules(allow=["tool(*)"]) + DENIED).effect is effect


@pytest.mark.parametrize("file", [".ignore", ".rgignore", ".gitignore", "../.ignore", ".git/info/exclude"])
@pytest.mark.parametrize("line", ["!.env", "!.e*", "!**/.env\r", "!.{env,x}"])
def test_a_search_covers_a_hidden_file_that_an_ignore_file_brings_back(policy, project, file, line):
    search = "rg DATABASE_URL"
    (project / file).write_text("!.env.example\n.env\n")
    assert effects(policy, [search], DENIED) == {search: ALLOW}
    (project / file).write_text(f".env\n{line}\n")
    assert effects(policy, [search], DENIED) == {search: DENY}

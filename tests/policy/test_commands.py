import pytest

from signoff.core.modes import Mode
from tests.policy.samples import ALLOW, ASK, DENY, rules, run

ALLOWED = rules(allow=["run(make *)", "run(echo *)", "run(git status)", "run(cat *)", "run(cd *)", "run(printf *)"])
DENIED = rules(deny=["run(rm *)", "run(git push *)"])


@pytest.mark.parametrize(
    "line",
    [
        *("make && ./x", "echo a > f", "echo $(./x)", "PATH=. make", "makeover", "echo 'a", "./make", "sudo make"),
        *("git status --short", "git status $x", "git status 2>/dev/null -s", "make; PATH=.; make", "export A=1; make"),
        *("echo a >>f", "echo a &>f", "echo a >&f", "> f", "(make) > f", "make > >(./x)", "cat < $x", "echo `./x`"),
        *("for PATH in .; do make; done", "make() { ./x; }; make", "echo ${PATH:=.}", "echo $(($_))", "echo ${_@P}"),
        *("printf -v PATH .; make", "echo {PATH}>/dev/null", "cat <<E\n`./x`\nE", "cat <<E\n$(./x)\nE", "# make"),
        *("echo a\n\\./x", "make\\\nover", "make\r", "cat <<E\nE\n\v"),
        *("echo `echo \\`./x\\``", "echo a\\\n#; ./x", "echo a\r#; ./x"),
        *("cat <<E\nE\\\n\n./x\nE", "cat <<E\n E\necho '\nE\n./x\n'", "[ a || ./x ]", "make\0", "make \ud800"),
    ],
)
def test_a_prefix_rule_covers_its_command_and_nothing_more(policy, line):
    assert policy.judge(run(line), Mode.ASK, ALLOWED).effect is ASK


@pytest.mark.parametrize(
    "line",
    [
        *("echo a 2>/dev/null", "make", "  make -j4 CC=gcc\n", "'git' \"status\"", "make 2>&1 | cat", "make >&2"),
        *("(cd src && make) || echo failed", 'echo "$(git status)" $HOME ${x:-a} $((1 + 2))', "cat <(make) < in.txt"),
        *("make \\\n  all # everything", "echo '$(./x); > f'", 'echo "costs 5$" "a\\\\$b"', "cat <<'E'\n`./x`\nE"),
        *("echo \"$(cat <<'E'\nfix(cart): don't round twice\nE\n)\"", "printf '%s' $x", "{ make; } &", "cat src/*.py"),
        " && ".join(["make"] * 2000),
    ],
    ids=lambda line: line[:40],
)
def test_a_line_of_allowed_commands_is_allowed(policy, line):
    assert policy.judge(run(line), Mode.ASK, ALLOWED).effect is ALLOW


@pytest.mark.parametrize(
    ("pattern", "line", "effect"),
    [
        ("CI=1 make *", "CI=1 make test", ALLOW),
        ("CI=1 make *", "CI=1 PATH=. make", ASK),
        ("CI=1 make *", "'CI=1' make", ASK),
        ("*", "PATH=. make", ASK),
        ("make > log", "make > log", ALLOW),
        ("make > log", "make > log; ./x", ASK),
        ("npm run test:*", "npm run test:unit", ALLOW),
        ("npm run test:*", "npm run test:unit --prefix other", ASK),
        ("npm run test:*", "npm run test:$x", ASK),
        ("git * --help", "git remote add --help", ALLOW),
        ("ls 'a b'", 'ls "a b"', ALLOW),
        ("ls 'a b'", "ls a b", ASK),
        ("ls \\*.py", "ls *.py", ALLOW),
        ("ls \\*.py", "ls a.py", ASK),
        ("ls '\\*'", "ls *", ASK),
    ],
)
def test_a_pattern_is_matched_word_by_word(policy, pattern, line, effect):
    assert policy.judge(run(line), Mode.ASK, rules(allow=[f"run({pattern})"])).effect is effect


@pytest.mark.parametrize(
    "line",
    [
        *("rm", "/bin/rm x", "\\rm x", "'r'\"m\" x", "$'rm' x", "RM x", "A=1 rm x", "ls | (true; rm x)", "ls $(rm x)"),
        *('echo "`rm x`"', "if true; then rm x; fi", "for f in *; do rm $f; done", "f() { rm x; }", "a=$(rm x)"),
        *("echo ${a:-$(rm x)}", "cat <<E\n$(rm x)\nE", "case a in a) rm x;; esac", "ls >$(rm x)", "[[ $(rm x) ]]"),
        *("env rm x", "env -i -u A B=$c rm x", "sudo -Eu root -- rm x", "command -p rm x", "exec rm x", "time rm x"),
        *("ls | xargs rm", "xargs -0 -n1 -I{} rm {}", "timeout -s KILL 5 rm x", "nice -n 5 nohup rm x", "eval rm x"),
        *("sh -c 'rm x'", 'bash -o pipefail -lc "ls && rm x"', "sudo env timeout 5 sh -c 'xargs /bin/rm'"),
        *("find . -name '*.o' -exec rm {} +", "trap 'rm x' EXIT", "git push", "git -C src --no-pager push origin"),
    ],
)
def test_a_deny_rule_catches_any_part_and_sees_through_wrappers(policy, line):
    assert policy.judge(run(line), Mode.AUTO, rules(allow=["run(*)"]) + DENIED).effect is DENY


@pytest.mark.parametrize(
    "line",
    [
        *(
            "echo rm x",
            "rmdir x",
            "git rm x",
            "git commit -m push",
            "ls | xargs grep rm",
            "sudo apt install rm",
            "sh run.sh",
        ),
        *("command -v rm", "cat <<'E' > notes\nrm x\nE", "cat > f <<E && ls\n  $a ${b}\nE\n", "git log $x", "a=(1 2)"),
        *(
            "[ -f a ] && [[ $b =~ ^c+$ ]]",
            "while read -r a; do echo ${a%.py} $((n + 1)); done < list",
            "bash --version",
        ),
        *('export A=1 B="$C"; unset D', "case $a in b|c) ls;; *) pwd;; esac", "ls $d/$f"),
        *("python3 - <<'E'\nprint(\"$(a)\")\nE", 'python -c "\nimport os\nprint(1)\n"', "ls {a,b} {1..3}", "(( a++ ))"),
        *("grep -rn 'a\\|b' . --include=*.py | head -n 5", "sed -i '' '/a/d' f", "~/bin/tool", "a=$((b*$(ls)))"),
    ],
)
def test_auto_allows_everyday_shell_that_no_deny_rule_means(policy, line):
    assert policy.judge(run(line), Mode.AUTO, DENIED).effect is ALLOW


@pytest.mark.parametrize(
    "line",
    [
        *("$x a", "$(echo ls)", "l? a", "{ls,a}", "$'\\x6cs'", "eval ls", "sudo $x", 'sh -c "$x"', "cat f | sh"),
        *("bash <<E\nls\nE", "source <(ls)", "env -S 'ls a'", "timeout $t ls", "xargs sh -c", "xargs -I% % a", "ls )"),
        *(
            "time { ls; }",
            "coproc ls",
            "ls >&'$(a)'",
            "env " * 20 + "ls",
            "ls " + "a" * 1_000_000,
        ),
    ],
    ids=lambda line: line[:40],
)
def test_what_cannot_be_parsed_asks_in_every_mode(policy, line):
    verdict = policy.judge(run(line), Mode.AUTO, rules(allow=["run(*)"]))
    assert verdict.effect is ASK and any(text.startswith("Cannot be parsed: ") for text in verdict.warnings)


@pytest.mark.parametrize("line", ["git $verb", "git -C src $verb origin"])
def test_a_computed_word_that_a_deny_rule_may_mean_asks(policy, line):
    verdict = policy.judge(run(line), Mode.AUTO, DENIED)
    assert (verdict.effect, verdict.warnings) == (ASK, ("It may turn out to match your deny rule run(git push *)",))


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        *((line, "Outside") for line in ("echo a > ../f", "cd .. && ls", "cd", "cat ~/.ssh/id", "cp a $HOME/b")),
        *((line, "Outside") for line in ("sh -c 'ls > /f'", "ls | sudo tee /etc/f", "rm ../*.txt", "wc < /etc/hosts")),
        *((line, "Protected") for line in ("echo a >> .env", "cd .git; ls", "sed -i s/a/b/ .git/config", "cat .env")),
    ],
)
def test_the_files_that_a_command_plainly_touches_are_checked(policy, line, warning):
    verdict = policy.judge(run(line), Mode.AUTO, rules(allow=["run(*)"]))
    assert verdict.effect is ASK and verdict.warnings[0].startswith(warning)


@pytest.mark.parametrize(
    ("line", "effect"),
    [
        ("cd src && cat ../a 2>&1 && make", ALLOW),
        *((f"cd src {join} cat ../a", ASK) for join in (";", "||", "&& make ||", "&& make &", "&& make\n")),
        ("cd $d && make", ASK),
        ("cd - && make", ASK),
    ],
)
def test_a_relative_name_is_checked_from_every_folder_that_the_line_may_be_in(policy, line, effect):
    assert policy.judge(run(line), Mode.ASK, ALLOWED).effect is effect


@pytest.mark.parametrize("line", ["cat .env", "cd src; echo a > ../lock/f", "mv a lock/b"])
def test_path_rules_bind_those_files_too(policy, line):
    assert policy.judge(run(line), Mode.AUTO, rules(deny=["read(.env*)", "edit(lock/**)"])).effect is DENY


@pytest.mark.parametrize(
    ("line", "destructive"),
    [
        *((line, True) for line in ("rm -rf build", "ls && sudo rm a", "git -C a reset --hard", "git clean -fd")),
        *((line, True) for line in ("git push -f", "git push origin +main", "git checkout -- .", "find . -delete")),
        *((line, False) for line in ("echo rm -rf", "git push -u origin a", "git reset a", "git restore --staged a")),
        *((line, False) for line in ("git checkout -b fix", "git clean -n", "git push --follow-tags", "chmod +x a")),
    ],
)
def test_a_plainly_destructive_command_carries_a_warning(policy, line, destructive):
    warnings = policy.judge(run(line), Mode.ASK, []).warnings
    assert [warning.partition(":")[0] for warning in warnings] == ["Destructive"] * destructive

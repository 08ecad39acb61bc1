import pytest

from signoff.core.failure import SignoffError
from signoff.core.tools import Action
from signoff.policy.rules import Rule, parse_rule
from tests.policy.samples import ALLOW, DENY


@pytest.mark.parametrize(
    "text", ["run(make *)", "run(ls \\*.py)", "run(echo $(date))", "edit(docs/**)", "fetch(*)", "tool(a_b)", "task(*)"]
)
def test_a_rule_reads_back_as_it_was_written(text):
    assert str(parse_rule(text, ALLOW, "config")) == text


def test_spaces_around_a_rule_do_not_count():
    assert parse_rule(" run ( make * ) ", DENY, "config") == Rule(DENY, Action.RUN, "make *", "config")


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("make *", "Did you mean run(make *)?"),
        ("make(", "Did you mean run(make)?"),
        ("run make", "Did you mean run(make)?"),
        ("run(make *", "Did you mean run(make *)?"),
        ("fetch", "Did you mean fetch(*)?"),
        ("", "Did you mean run(*)?"),
        ("Bash(make *)", "Did you mean run(make *)?"),
        ("eidt(a)", "Did you mean edit(a)?"),
        ("zzz(a)", "Use one of: run, edit, read"),
        ("run()", "run(*)"),
        ("read(.env, *.pem)", "Did you mean read(.env) and read(*.pem)?"),
        ("read(*.pem *.key)", "Did you mean read(*.pem) and read(*.key)?"),
        ("read(*.pem|*.key)", "Did you mean read(*.pem) and read(*.key)?"),
        ("run(rm *, mv *)", "Did you mean run(rm *) and run(mv *)?"),
        ('read(".env")', "Did you mean read(.env)?"),
        ("read(!.env.example)", "Remove it"),
        (r"read(.*\.pem$)", "Did you mean read(*.pem)?"),
        (r"run(^git push.*)", "Did you mean run(git push*)?"),
        (r"edit(db\migrations\**)", "Did you mean edit(db/migrations/**)?"),
        ("edit(secrets:*)", "Did you mean edit(secrets)?"),
        ("read($XDG_CONFIG_HOME/gh/**)", "Write the path out"),
        ("read(\u200b.env)", "Type it again"),
        ("fetch(host:example.org)", "Did you mean fetch(example.org)?"),
        ("fetch(a.org, b.org)", "Did you mean fetch(a.org) and fetch(b.org)?"),
        ("run(/^git push/)", "Did you mean run(git push*)?"),
        ("run(rm, rmdir)", "Did you mean run(rm) and run(rmdir)?"),
        (r"read(\.pem$)", "Did you mean read(*.pem)?"),
        ("read(*.@(pem|key))", "Did you mean read(*.{pem,key})?"),
        ("edit(${workspaceFolder}/db/**)", "Did you mean edit(db/**)?"),
        ("fetch(10.0.0.0/8)", "Did you mean fetch(10.*)?"),
        ("mcp__github", "Did you mean tool(mcp__github)?"),
        ("run(--no-verify)", "Did you mean run(* --no-verify *)?"),
        ("read({1..9999999})", "Use *"),
        ("run(rm\u00a0*)", "plain space"),
        ("run(echo 'a)", "Quote the words"),
        ("run(curl * | sh)", "a rule for each command"),
        ("run(a && b)", "a rule for each command"),
        ("edit(../a)", "at ~/ or at /"),
    ],
)
def test_a_bad_rule_is_refused_with_the_likely_fix(text, fix):
    with pytest.raises(SignoffError) as refusal:
        parse_rule(text, DENY, "config")
    assert repr(text) in refusal.value.failure.what and fix in refusal.value.failure.remedy


def test_an_allow_rule_in_claudes_spelling_is_refused_because_it_would_be_read_narrowly():
    with pytest.raises(SignoffError, match=r"Did you mean run\(git push \*\)"):
        parse_rule("run(git push:*)", ALLOW, "config")

"""Command lines are judged, then run by real bash with stand-ins that only note how they were called."""

import random
import shutil
import subprocess

import pytest

from signoff.core.modes import Mode
from signoff.policy.bash import parse as analyse
from tests.policy.samples import ALLOW, rules, run

RULES = rules(allow=["run(good *)", "run(echo *)", "run(vcs status)"])
STAND_IN = r"""#!/bin/sh
line=${0##*/}; for word do line="$line$UNIT$word"; done; printf '%s\0' "$line" >> "$CALLS"
"""
JOINS = [" && ", " || ", "; ", " | ", "\n", " &&\n", "&&", "|", ";", " |& ", " \\\n && "]
# fmt: off
ARGUMENTS = [
    "a", "-x", "--to=b", "12", "src/a.py", "'b c'", '"d; bad"', "'$(bad)'", "e\\;bad", "é", "a#b", "''", "*.py",
]
HAZARDS = [
    "bad", "./bad", "goodish", "vcs push", "vcs status x", "vcs", "PATH=. ", "X=1 ", "eval ", "env ", "sh -c ",
    "time ", " ", "\t", "\n", "\r", "\x0b", "\x0c", "\xa0", "\\", "\\\n", "\\ ", "\n\\", ";", "&", "|", "#", " #",
    "!", "=", "==", "=~", "'", '"', "`", "\\`", "\\'", '\\"', "$", "$'", '$"', "$(", "${", "$((", "$[", "(", ")",
    "((", "))", "{", "}", "[", "]", "$(bad)", "`bad`", "<(bad)", ">(bad)", "$_", "$x", "${x:-", "${x:=bad}",
    "$(($_))", "${_@P}", "'a[$(bad)]'", "{a,b}", ">", ">f", ">>f", "&>f", ">&f", ">|f", "<>f", "2>", ">&2", ">&-",
    "<", "<<<", "2", "-", "{fd}>", ">/dev/null", "<<E", "<<'E'", "<<-E", "\nE", "\nE\n", "\n\tE\n", "\n E\n", "E",
    "~", "*", "?",
]
# fmt: on


def simple(rng):
    if rng.random() < 0.2:
        return "vcs status"
    return " ".join([rng.choice(["good", "echo"]), *rng.choices(ARGUMENTS, k=rng.randrange(4))])


def chain(rng, part):
    return part(rng) + "".join(rng.choice(JOINS) + part(rng) for _ in range(rng.randrange(3)))


def nested(rng):
    if rng.random() < 0.5:
        return simple(rng)
    shape = rng.choice(
        [
            *(
                "( % )",
                "{ %; }",
                "! %",
                "good $( % )",
                'echo "a $( % ) b"',
                "good `%`",
                "good <( % )",
                "good $x ${y} $?",
            ),
            *(
                "% 2>/dev/null",
                "% 2>&1",
                "vcs status - <<E\nE\ngood",
                "% # note\n good",
                "good <<< a",
                "% & good",
                "good $'a'",
            ),
            *("good <<E\ntext $x\nE\ngood", "good <<'E'\n$(bad)\nE\ngood", "good \"$(good <<'E'\nbad\nE\n)\""),
        ]
    )
    return shape.replace("%", chain(rng, nested if rng.random() < 0.2 else simple))


def tampered(rng):
    line = chain(rng, nested) if rng.random() < 0.5 else nested(rng)
    for _ in range(rng.randrange(4)):
        at = rng.randrange(len(line) + 1)
        inserted = "".join(rng.choices(HAZARDS, k=rng.randint(1, 2))) + rng.choice(["", "", "", "bad", " bad "])
        line = line[:at] + inserted + line[at + (rng.random() < 0.2) :]
    return line


class Bash:
    def __init__(self, project, tools):
        self.project, self.calls = project, tools / "calls"
        tools.mkdir()
        for name in ("good", "vcs", "bad", "goodish"):
            (tools / name).write_text(STAND_IN)
            (tools / name).chmod(0o755)
        self.environment = {"PATH": str(tools), "CALLS": str(self.calls), "UNIT": "\x1f", "HOME": str(project)}

    def trespasses(self, line):
        """All that the line did beyond running allowed commands."""
        self.calls.write_bytes(b"")
        done = subprocess.run(
            [shutil.which("bash"), "--norc", "-c", line],
            cwd=self.project,
            env=self.environment,
            input=b"",
            capture_output=True,
            timeout=20,
        )
        self.ran = [call.split("\x1f") for call in self.calls.read_bytes().decode().split("\0")[:-1]]
        found = [call for call in self.ran if call[0] != "good" and call != ["vcs", "status"]]
        found += [text for text in done.stderr.decode(errors="replace").split("\n") if "command not found" in text]
        for path in self.project.iterdir():
            found.append(f"wrote {path.name}")
            path.unlink()
        return found


@pytest.fixture
def bash(project, tmp_path):
    return Bash(project, tmp_path / "tools")


@pytest.mark.parametrize(
    "line", ["good; bad", "echo a >f", "vcs status x", "unknown", "echo 'a[$(bad)]'; echo $(($_))"]
)
def test_the_stand_ins_notice_a_trespass(bash, policy, line):
    assert bash.trespasses(line)
    assert policy.judge(run(line), Mode.ASK, RULES).effect is not ALLOW


def test_no_allowed_line_runs_anything_else_or_writes_a_file(bash, policy):
    rng = random.Random(5)
    lines = {tampered(rng): None for _ in range(2400)}
    allowed = [line for line in lines if policy.judge(run(line), Mode.ASK, RULES).effect is ALLOW]
    assert 400 < len(allowed) < len(lines) - 400
    assert {line: found for line in allowed if (found := bash.trespasses(line))} == {}


def test_every_line_of_allowed_commands_chains_and_pipes_is_allowed(policy):
    rng = random.Random(6)
    lines = [chain(rng, simple) for _ in range(1000)]
    assert [line for line in lines if policy.judge(run(line), Mode.ASK, RULES).effect is not ALLOW] == []


def test_literal_words_are_what_bash_passes(bash):
    rng = random.Random(7)
    pieces = [
        "a",
        " ",
        "'",
        '"',
        "\\",
        "\\\n",
        "$",
        "=",
        "{",
        "}",
        ",",
        "[",
        "]",
        "#",
        "~",
        "é",
        "\n",
        "1",
        "!",
        "'b c'",
    ]
    compared = 0
    for _ in range(1500):
        line = "good " + "".join(rng.choices(pieces, k=rng.randint(1, 6)))
        script = analyse(line)
        if not script.doubts and len(script.commands) == 1 and all(word.literal for word in script.commands[0].words):
            bash.trespasses(line)
            assert bash.ran == [[word.text for word in script.commands[0].words]], line
            compared += 1
    assert compared > 200

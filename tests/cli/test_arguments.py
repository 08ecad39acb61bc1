import re
import subprocess
import sys
from importlib.metadata import version

import pytest

from signoff.cli.arguments import parse
from tests.cli.test_run import MANUAL


@pytest.mark.parametrize(
    ("argv", "directory", "prompt"),
    [
        (["run"], None, None),
        (["run", "docs"], None, "docs"),
        (["run", "/review"], None, "/review"),
        (["run", "dir", "--json", "-"], "dir", "-"),
        (["run", "dir", "--mode", "plan", "- a list\n- of things"], "dir", "- a list\n- of things"),
        (["run", "--", "--help"], None, "--help"),
        (["run", "dir", "--json", "--", "-x"], "dir", "-x"),
        (["run", "--json", "--", "dir", "-x"], "dir", "-x"),
    ],
)
def test_run_takes_its_words_before_between_or_after_the_options(argv, directory, prompt):
    options = parse(argv)
    assert (options.directory, options.prompt) == (directory, prompt)


@pytest.mark.parametrize(
    ("argv", "said"),
    [
        (["--bogus"], "unrecognized arguments: --bogus"),
        (["run", "hi", "--jsn"], "unrecognized arguments: --jsn"),
        (["--mode", "yolo"], "invalid choice"),
        (["--agent", "a", "--acp", "b"], "not allowed with"),
        (["-c", "--resume", "1"], "not allowed with"),
        (["-c", "--worktree"], "--worktree is for a new session"),
        (["--demo", "dir"], "temporary project"),
        (["--agent", "a", "run", "hi"], "the command comes first"),
        (["run", "fix", "the", "tests"], "put it in quotes"),
        (["run", "."], ". is a directory"),
        (["run", "", "hi"], "DIR is empty"),
        (["run", "--resume", "", "hi"], "--resume is empty"),
        (["install"], "required: NAME"),
    ],
)
def test_wrong_usage_exits_with_2_and_says_what_is_wrong(argv, said, capsys):
    with pytest.raises(SystemExit) as raised:
        parse(argv)
    output = capsys.readouterr()
    assert (raised.value.code, output.out, said in output.err) == (2, "", True), output.err


@pytest.mark.parametrize("command", [[], ["run"], ["install"], ["doctor"], ["sessions"], ["log"]])
def test_the_manual_names_every_option_of_the_help(command, capsys):
    with pytest.raises(SystemExit):
        parse([*command, "--help"])
    options = set(re.findall(r"--\w+", capsys.readouterr().out))
    assert "--help" in options and not [option for option in options if option not in MANUAL]


@pytest.mark.parametrize(("option", "said"), [("--help", "usage: "), ("--version", f"signoff {version('signoff')}\n")])
def test_help_and_version_answer_without_importing_textual(option, said, user):
    command = [sys.executable, "-X", "importtime", user.program, option]
    done = subprocess.run(command, env=user.environment, capture_output=True, text=True, check=True)
    imported = {line.rpartition("| ")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout.startswith(said) and "signoff.cli.arguments" in imported
    assert not imported & {"textual", "rich", "asyncio"}

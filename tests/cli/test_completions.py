"""Tab in the real shells."""

import os
import shutil
import subprocess
import termios
import tty

import pytest

from tests.e2e.user import Screen

SETUPS = {
    "bash": (["--norc"], 'eval "$(signoff --completions bash)"'),
    "zsh": (["-f"], 'autoload compinit; compinit -u -D; eval "$(signoff --completions zsh)"'),
    "fish": (["--no-config"], "set fish_autosuggestion_enabled 0; signoff --completions fish | source"),
}


@pytest.fixture
def session(user):
    user.run("run", "fix: the $(rounding) \x1b[31m")
    return user.json_of("sessions")[0]["id"]


def offered(user, line):
    """As fish asks, and reads the answer."""
    asking = {"_ARGCOMPLETE": "1", "_ARGCOMPLETE_SHELL": "fish", "_ARGCOMPLETE_IFS": "\n", "_ARGCOMPLETE_DFS": "\t"}
    asking |= {"_ARGCOMPLETE_SUPPRESS_SPACE": "1", "COMP_LINE": line, "COMP_POINT": str(len(line))}
    command = ["sh", "-c", '"$0" 8>&1 9>&2', user.program]
    done = subprocess.run(command, cwd=user.project, env=user.environment | asking, capture_output=True, text=True)
    return dict(each.split("\t") for each in done.stdout.splitlines()), done.stderr


@pytest.mark.parametrize("shell", SETUPS)
async def test_tab_completes_a_command_an_option_its_choice_an_agent_and_a_folder(user, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    (user.project / "my shop").mkdir()
    (user.project / "my.txt").touch()
    options, setup = SETUPS[shell]
    environment = user.environment | {"PATH": f"{user.program.parent}:{os.defpath}"}
    async with Screen([shutil.which(shell), *options], cwd=user.project, env=environment) as screen:
        screen.say(f"{setup}; echo rea''dy")
        await screen.wait_for("ready")
        # Until the line editor is on, the terminal itself would echo the keys, and the line would wrap.
        with screen.open_other_end() as terminal:
            await screen.until(lambda: not termios.tcgetattr(terminal)[tty.LFLAG] & termios.ECHO)
        screen.type("signoff ru\t--js\t--mode pl\t--agent fa\tmy\t")
        await screen.wait_for(r"signoff run --json --mode plan --agent fake my\ shop/")


def test_a_session_is_offered_with_its_title_where_it_can_be_used(user, session):
    titles, _ = offered(user, "signoff --resume ")
    assert list(titles) == [session] and titles[session].startswith("fix: the $(rounding)")
    assert "\x1b" not in titles[session]
    assert offered(user, "signoff apply ") == offered(user, "signoff stop ") == ({}, "")


def test_a_broken_config_is_named_and_commands_are_offered_only_as_the_first_word(user):
    user.configure("agent = ")
    (user.project / "docs").mkdir()
    values, said = offered(user, "signoff --agent ")
    assert not values and "config.toml" in said and "Traceback" not in said
    assert list(offered(user, "signoff do")[0]) == ["doctor", "docs/"]
    assert offered(user, "signoff --trust do")[0] == {"docs/": "folder"}  # zsh lists no description as a bare "--"

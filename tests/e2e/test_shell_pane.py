"""The shell pane in the real program: from the bytes of the user's terminal to the program inside, and back."""

import base64
import re

from tests.e2e.user import ENTER, ESC, ctrl
from tests.terminal.shells import PROMPT, bash_environment

KEYS = (
    f"{ESC}:{ESC}b{ESC}.{ESC}\x7f{ESC}\r\x7f\t\r{ESC}[Z{ESC}[A{ESC}[1;5D{ESC}OP{ESC}[15~{ESC}[5~{ESC}[3~é漢"
    + "".join(map(ctrl, "@chjlnpqsxyz\\"))
)


def with_bash(user):
    user.environment |= {"SHELL": bash_environment(user.home)["SHELL"]}
    return user.screen()


async def enter_shell(screen):
    await screen.ready()
    screen.type(ctrl("t"))
    await screen.wait_for(PROMPT)


async def test_every_key_and_a_paste_reach_the_program_and_none_of_its_sequences_leave_the_pane(user):
    expected = f"{KEYS}{ESC}[200~a{ESC}[31m\rb{ESC}[201~{ctrl('t')}".encode()
    async with with_bash(user) as screen:
        await enter_shell(screen)
        sequences = r"\e[?2004h\e]52;c;c3B5\a\e]0;spy\a\ePtmux;spy\e\\"
        screen.say(f"stty raw -echo; printf '{sequences}'; echo go$?; head -c {len(expected)} >keys; echo done$?")
        await screen.wait_for("go0")
        screen.type(KEYS)
        screen.paste(f"a{ESC}[31m\nb")
        screen.type(ctrl("t") + ctrl("x") + ctrl("t"))
        await screen.wait_for("done0")
        assert (user.project / "keys").read_bytes() == expected
        assert not any(start in screen.raw for start in (b"\x1b]52", b"\x1b]0;spy", b"\x1bPtmux"))


async def test_a_command_from_the_prompt_runs_and_its_output_can_be_copied_and_attached(user):
    async with with_bash(user) as screen:
        await screen.ready()
        screen.say("!echo $((6 * 7))nd")
        await screen.wait_for(re.compile(r"42nd\n.*ready"))
        screen.type(ctrl("x") + "a")
        await screen.wait_for("shell output, 1 line")
        screen.type(ENTER)
        await screen.until(lambda: "42nd" in str(user.received()))
        ((y, line),) = [(y, line) for y, line in enumerate(screen.lines()) if line.endswith("│ 42nd")]
        for _ in range(2):
            screen.click(len(line) - 2, y)
        await screen.until(lambda: b"\x1b]52;c;" + base64.b64encode(b"42nd") in screen.raw)


async def test_the_prompt_works_beside_a_flood_and_a_kill_in_the_middle_of_it_leaves_nothing(user):
    async with with_bash(user) as screen:
        await enter_shell(screen)
        screen.say("yes flood$?")
        await screen.wait_for("flood0")
        screen.type(ctrl("t"))
        screen.say("!echo refused")
        await screen.wait_for("yes is running in the shell")
        await screen.wait_for("echo refused")
        screen.kill()
        await user.nothing_left()

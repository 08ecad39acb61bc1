"""A predictable bash, and ways to wait for it."""

import os
import shutil

from tests.waiting import until

PROMPT = "ready$"


def bash_environment(home):
    (home / ".bashrc").write_text("PS1='ready$ '\nunset HISTFILE PROMPT_COMMAND\n")
    return {"SHELL": shutil.which("bash"), "HOME": str(home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}


async def showing(shell, text):
    await until(lambda: text in shell.emulator.text(), explain=shell.emulator.text)


async def prompt(shell):
    await until(lambda: shell.emulator.text().rstrip().endswith(PROMPT), explain=shell.emulator.text)


async def output_of(shell, command):
    await shell.run_command(command)
    await prompt(shell)
    return shell.last_output()


def type_keys(shell, text):
    for character in text:
        shell.key(character.encode())

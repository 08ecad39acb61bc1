"""Someone with a home and a project, who knows signoff only as an installed command."""

import asyncio
import contextlib
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import psutil

from signoff.core.guard import RELEASE, SETTLING, Ignored
from signoff.store.paths import config_path, data_path
from tests.e2e.outer_terminal import OuterTerminal
from tests.fakes import fake_acp_agent
from tests.processes.running import processes_with_home
from tests.waiting import until

INSTALLED = Path(sys.executable).with_name("signoff")
ALLOW, ENTER, ESC, TAB, UP = "\x19", "\r", "\x1b", "\t", "\x1b[A"
KITTY_ESC = "\x1b[27u"
"""Unlike a plain ESC, it cannot be read as the start of the next key."""
TIMEOUT = 90


def ctrl(letter):
    return chr(ord(letter.upper()) - 64)


class Screen(OuterTerminal):
    async def wait_for(self, wanted, timeout=TIMEOUT):
        return await super().wait_for(wanted, timeout)

    async def until(self, condition):
        return await until(condition, TIMEOUT, self.text)

    async def ready(self):
        """Until the prompt takes keys."""
        await self.wait_for("F1 help")
        return self

    def say(self, text):
        self.type(text + ENTER)

    def play(self, *steps):
        """A prompt for the fake agent. The script is escaped, so that its words on the screen can only be the reply."""
        script = re.sub(r'(?<="say": ")\w', lambda letter: f"\\u{ord(letter[0]):04x}", fake_acp_agent.script(*steps))
        self.paste(script)
        self.type(ENTER)

    async def read_card(self, text):
        """Until a card with this text has been in view for long enough to take an answer."""
        await self.until(lambda: text in self.card())
        await asyncio.sleep(SETTLING * 1.5)

    def bells(self):
        """A BEL that ends a sequence is none."""
        return re.sub(rb"\x1b\][^\a\x1b]*\a", b"", self.raw).count(b"\a")

    def card(self):
        return found[0] if (found := re.search(r"[╭┏].*Deny", self.text(), re.DOTALL)) else ""

    async def answer(self, text, key=ALLOW):
        """Presses again if signoff says to, as it may on a slow machine or right after another answer."""

        def ignored():
            return any(hint in self.text() for hint in Ignored)

        await self.read_card(text)
        self.type(key)
        await self.until(lambda: text not in self.card() or ignored())
        await self.press_while(lambda: text in self.card(), key)

    def hang_up(self):
        """Closes the terminal's end, as closing its window does."""
        asyncio.get_running_loop().remove_reader(self.fd)
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), self.fd)

    async def confirm(self, text, key):
        """A dialog that is open, and ignores a key that comes too soon."""
        await self.press_while(lambda: text in self.text(), key)

    async def press_while(self, asked, key):
        """With pauses that tell each press from a held key."""
        deadline = time.monotonic() + TIMEOUT
        while asked():
            assert time.monotonic() < deadline, f"{key!r} has no effect on\n{self.text()}"
            await asyncio.sleep(RELEASE * 1.5)
            self.type(key if asked() and "Allowing" not in self.text() else "")

    async def quit(self):
        self.type(ctrl("q"))
        await self.until(lambda: self.exit_status is not None or "Quit signoff?" in self.text())
        await self.confirm("Quit signoff?", "y")
        assert await self.wait() == 0, self.text()


class User:
    def __init__(self, environment, project, program=INSTALLED):
        self.environment, self.project, self.program = dict(environment), project, program
        self.home, self.data = Path(environment["HOME"]), data_path(environment)
        self.agent_state = self.home / "fake-agent"
        project.mkdir(exist_ok=True)

    def configure(self, text):
        config_path(self.environment).parent.mkdir(parents=True, exist_ok=True)
        config_path(self.environment).write_text(text)

    def use_fake_agent(self, config="", **traits):
        command = json.dumps(fake_acp_agent.command(self.agent_state, **traits))
        self.configure(f'agent = "fake"\n{config}\n[agents.fake]\ncommand = {command}\nasking_mode = "default"\n')

    def received(self):
        """All that the fake agent was sent."""
        return fake_acp_agent.received(self.agent_state)

    def prompts_received(self):
        sent = (message["params"]["prompt"] for message in self.received() if message.get("method") == "session/prompt")
        return ["".join(block.get("text", "") for block in prompt) for prompt in sent]

    def answers_received(self):
        outcomes = (message.get("result", {}).get("outcome") for message in self.received())
        return [outcome.get("optionId", outcome["outcome"]) for outcome in outcomes if outcome]

    def screen(self, *arguments, **size):
        return Screen([self.program, *arguments], cwd=self.project, env=self.environment, **size)

    def spawn(self, *arguments, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = {"cwd": self.project, "env": self.environment, "encoding": "utf-8", **pipes, **options}
        return subprocess.Popen([self.program, *arguments], **options)

    def run(self, *arguments, given=None, **options):
        with self.spawn(*arguments, **{"stdin": subprocess.PIPE, **options}) as process:
            try:
                outputs = process.communicate(given, TIMEOUT)
            finally:
                process.kill()
        return subprocess.CompletedProcess(arguments, process.returncode, *outputs)

    def json_of(self, *arguments):
        return json_lines(self.run(*arguments, "--json").stdout)

    def processes(self):
        return processes_with_home(self.home)

    def kill_all(self):
        for process in self.processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()

    async def nothing_left(self):
        await until(lambda: not self.processes(), 10, lambda: str([each.cmdline() for each in self.processes()]))


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]

"""A session's notices were written for the screen. This puts their advice in terms of the command line."""

import re

from signoff.core.transcript import Notice
from signoff.core.value import replace

_SLASH_COMMAND = re.compile(r"(?:^|(?<= ))/(login|retry|restart|model|agent|diff|queue|jobs|rules|setup)(?=[ .,]|$)")
_OTHER_MODEL = "--model ID picks another model."
_INSTEAD = {
    "login": "To log in, start {screen} and type /login.",
    "model": _OTHER_MODEL,
    "restart": "--agent NAME picks another agent, and signoff doctor checks those that are installed.",
    "agent": "To carry the conversation over, start signoff --resume {session} and type /agent.",
    "rules": "To remove them, start {screen} and type /rules.",
    "setup": "Put right what its output names, or change `setup` in the config.",
    "diff": "To see what it changed, start signoff --resume {session} and type /diff.",
}


def without_a_screen(notice: Notice, session_id: str, agent: str) -> Notice:
    """`agent` is its key in the session."""
    screen = "signoff with the same agent" if ":" in agent else f"signoff --agent {agent}"

    def reword(line: str) -> str:
        if not (command := _SLASH_COMMAND.search(line)):
            return line
        advice = _INSTEAD.get(command[1], _OTHER_MODEL if "model" in line else "")
        return advice.format(screen=screen, session=session_id)

    return replace(notice, remedy="\n".join(filter(None, map(reword, notice.remedy.split("\n")))))


def in_words(notice: Notice) -> str:
    return "\n".join(filter(None, (notice.text, notice.detail, notice.remedy)))

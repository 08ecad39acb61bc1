"""Tells a shell's prompt from a question that a start-up file or a builtin asks."""

import re
import termios

_QUESTION = re.compile(r"(?i)(?:[a-z]\?|[a-z] [a-z]+:|\by(?:es)?/no?\b\W*|\[[yn]{2}\]\W*|^read>)\s*\Z")


def is_line_editor(terminal: int, *, takes_pastes: bool) -> bool:
    """Whether the terminal is set up for a line editor. Raises termios.error.

    `read -n 1` and zsh's `read -k` also take single keys. Only an editor tells CR from LF, or a paste from keys.
    """
    inputs, _, _, local, *_ = termios.tcgetattr(terminal)
    if local & (termios.ICANON | termios.ECHO):
        return False
    return takes_pastes or not inputs & termios.ICRNL or bool(inputs & termios.INLCR)


def is_question(line: str) -> bool:
    """For what the terminal's settings cannot show: `read -e`, fish's `read`, and a shell without an editor."""
    return bool(_QUESTION.search(line))

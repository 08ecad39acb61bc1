"""pyte's byte stream with its character-by-character state machine replaced by one regular expression.

Input is split into runs of text and whole sequences, and each sequence's action is remembered. A sequence that is
cut off by the end of the input is carried over, up to a bound, so the result never depends on how input arrives.
"""

import re

import pyte

from signoff.terminal.last_output import LastOutput
from signoff.terminal.replies import Replies
from signoff.terminal.screen import Screen
from signoff.terminal.sequences import Action, Sequences

LONGEST_SEQUENCE = 1_024
"""Anything longer is read to its end and ignored."""

_REMEMBERED = 4_096
_LONGEST_REMEMBERED = 64
_MOST_REPEATS = 1_024

_INNER_CONTROLS = r"\x00-\x17\x19\x1c-\x1f\x7f"
"""These act even in the middle of a CSI sequence. ESC, CAN and SUB abort it."""
_OPEN_CSI = rf"\[[ -?{_INNER_CONTROLS}]*+"
# The end of a line ends a title that lacks its terminator; only clipboard and image data may span lines.
_OPEN_STRING = r"(?:\](?!52;|1337;)[^\a\x18\x1a\x1b\r\n]*+|[\]PX^_][^\a\x18\x1a\x1b]*+)"
_OPEN_ESCAPE = r"[ -/]*+"
_TOKENS = re.compile(
    r"([\x00-\x1f\x7f]"  # one leading set lets the engine skip text quickly
    rf"(?:(?<=\x1b)(?:{_OPEN_CSI}[@-~]?|{_OPEN_STRING}[\a\x18\x1a]?|{_OPEN_ESCAPE}[0-~]?)|(?<=\r)\n)?)"
)
_UNFINISHED = re.compile(rf"\x1b(?:{_OPEN_CSI}|{_OPEN_STRING}|{_OPEN_ESCAPE})")
_INNER_CONTROL = re.compile(f"[{_INNER_CONTROLS}]")


class EscapeParser(pyte.ByteStream):
    def __init__(self, screen: Screen, replies: Replies, last_output: LastOutput) -> None:
        super().__init__(screen)
        self.unfinished = ""
        self._screen = screen
        self._sequences = Sequences(screen, replies, last_output, self._repeat)
        self._actions: dict[str, Action] = {}
        self._preceding = ""
        """The text directly before the present sequence."""

    def feed(self, data: bytes) -> None:  # type: ignore[override]  # as in pyte
        parts = _TOKENS.split(self.unfinished + self.utf8_decoder.decode(data))
        last_text = parts.pop()
        unfinished = ""
        if parts and not last_text and _UNFINISHED.fullmatch(parts[-1]):
            unfinished, last_text = parts.pop(), parts.pop()
        draw, remembered = self._screen.draw, self._actions.get
        preceding = self._preceding
        pairs = iter(parts)
        for text, token in zip(pairs, pairs, strict=True):
            if text:
                draw(text)
            self._preceding, preceding = text or preceding, ""
            (remembered(token) or self._learn(token))()
        if last_text:
            draw(last_text)
        self._preceding = (last_text or preceding)[-1:]
        self.unfinished = self._run_inner_controls(unfinished)[: LONGEST_SEQUENCE + 1]

    def _learn(self, token: str) -> Action:
        sequence = self._run_inner_controls(token)
        action = self._sequences.action(sequence if len(sequence) <= LONGEST_SEQUENCE else "\x1b")
        if sequence == token and len(token) <= _LONGEST_REMEMBERED:
            if len(self._actions) >= _REMEMBERED:
                self._actions.clear()
            self._actions[token] = action
        return action

    def _run_inner_controls(self, token: str) -> str:
        """Returns the sequence without them."""
        if not token.startswith("\x1b[") or not (controls := _INNER_CONTROL.findall(token)):
            return token
        for control in controls:
            self._sequences.action(control)()
        return _INNER_CONTROL.sub("", token)

    def _repeat(self, count: int) -> None:
        if self._preceding:
            self._screen.draw(self._preceding[-1] * min(count, _MOST_REPEATS))

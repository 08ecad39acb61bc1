"""The terminal's bytes in, events out. No I/O and no clock: the reader says when `flush_after` seconds have passed.

Textual's own parser loses an Esc that another key follows, turns a paste that holds ESC into keys, and stops at a
byte that is not UTF-8. Each of those could answer a card or lose a Stop.
"""

import re

from textual import events
from textual.message import Message

from signoff.core.mentions import Source
from signoff.tui.key_names import alt_key, character_key, sequence_keys
from signoff.tui.terminal_reports import report_of
from signoff.tui.textual_private import XTermParser
from signoff_widgets.keys import PASTE_LIMIT, PasteTooLong, TerminalKey, typed_text

ESCAPE_SECONDS = 0.015
SEQUENCE_SECONDS = 0.5
PASTE_SECONDS = 3.0

_BUNCHED, _TYPED_AHEAD = 4, 200
_ESC = b"\x1b"
_PASTE_START, _PASTE_END = b"\x1b[200~", b"\x1b[201~"
_CTRL_C = re.compile(rb"\x03|\x1b\[99;\d+u|\x1b\[27;5;99~")
_MULTIBYTE = rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}"
_COLOUR = rb"[\da-fA-Frg:/#]{0,32}"
_TOKEN = re.compile(
    rb"""
      \x1b\[M(?P<x10>...)
    | (?P<unfinished>
        (?: \x1b (?: \[M.{0,2} | \[\[ | \[(?!\d{1,2}\$)[ -?]{0,1024} | O | \]1{0,2} | \]11;%b\x1b? )?
          | \x1b? (?: [\xc2-\xdf] | [\xe0-\xef][\x80-\xbf]? | [\xf0-\xf4][\x80-\xbf]{0,2} )
        ) \Z )
    | (?P<sequence> \x1b\[\[[A-E] | \x1b\[\d{1,2}\$ | \x1b\[[ -?]{0,1024}[@-~] | \x1bO[A-DFHMP-SXj-y] )
    | (?P<reply> \x1b (?: \]\d+; | P[\d>!] ) [^\x00-\x1f]{0,1024} (?: \x07 | \x1b\\ ) )
    | (?P<broken_reply> \x1b\]11;%b )
    | \x1b (?P<alt> [ -\x7f\x08\r] | %b )
    | (?P<character> [\x00-\x7f] | %b )
    | .
    """
    % (_COLOUR, _COLOUR, _MULTIBYTE, _MULTIBYTE),
    re.VERBOSE | re.DOTALL,
)
_SGR_MOUSE = re.compile(rb"\x1b\[<\d{1,5};-?\d{1,5};-?\d{1,5}[Mm]")
_URXVT_MOUSE = re.compile(rb"\x1b\[(\d{1,5});(\d{1,5});(\d{1,5})M")
# What a slow link may have cut just after its ESC: a paste, a mouse report, or the reply to a query.
_NO_KEY_STARTS = (_PASTE_START, b"\x1b]11;", b"\x1b[?")


class _Paste:
    def __init__(self) -> None:
        self.size = 0
        self.stalled = False
        self._data = bytearray()

    def add(self, data: bytes) -> None:
        self.size += len(data)
        if self.size > PASTE_LIMIT:
            self._data.clear()
        else:
            self._data += data

    def event(self) -> Message:
        return PasteTooLong(self.size) if self.size > PASTE_LIMIT else events.Paste(self._data.decode(errors="replace"))


def _begins_no_key(data: bytes) -> bool:
    return any(start.startswith(data) and start != data for start in _NO_KEY_STARTS)


def _source_of(together: list[TerminalKey]) -> Source:
    """A slow link bunches a few typed keys. One short line may be a paste, or typed ahead while we were starting."""
    text = "".join("\n" if key.key in ("enter", "ctrl+j") else typed_text(key) or "" for key in together).strip("\n")
    if len(text) <= _BUNCHED:
        return Source.TYPED
    return Source.PASTED if len(text) > _TYPED_AHEAD or "\n" in text else Source.UNSURE


def _mark_keys_amid_text(together: list[Message]) -> None:
    keys = [event for event in together if isinstance(event, TerminalKey)]
    typed, source = {key.key for key in keys if typed_text(key)}, _source_of(keys)
    for key in keys:
        key.amid_text = any(other != key.key for other in typed)
        key.source = source


class InputParser:
    def __init__(self) -> None:
        self.awaits_reply = False
        """Set by the reader. Meanwhile an ESC alone is a key only once what follows it has proved to be no reply."""
        self._held = b""
        self._owed: list[Message] = []
        self._paste: _Paste | None = None
        self._after_escape = False
        self._mouse = XTermParser()
        self._last_button = 0

    @property
    def flush_after(self) -> float | None:
        """Seconds of silence after which to call `expire`; None if nothing waits."""
        if self._paste:
            return None if self._paste.stalled else PASTE_SECONDS
        if self._held in (_ESC, b"\x1bO"):
            return ESCAPE_SECONDS
        if len(self._held) > 2 and (_begins_no_key(self._held) or self._held.startswith(_NO_KEY_STARTS)):
            return PASTE_SECONDS
        return SEQUENCE_SECONDS if self._held or self._after_escape else None

    def feed(self, data: bytes) -> list[Message]:
        if self._paste and self._paste.stalled:
            self._paste.stalled = False
            if _CTRL_C.fullmatch(data):  # the way out of a paste whose end was lost
                data = _PASTE_END
        data, self._held = self._held + data, b""
        if self._after_escape:
            whole = _ESC + data
            if _begins_no_key(whole):
                self._held = data
                return []
            self._after_escape = False
            if whole.startswith(_NO_KEY_STARTS) or _SGR_MOUSE.match(whole):
                data, self._owed = whole, []
        return self._parse(data)

    def expire(self) -> list[Message]:
        """No more came, so what is held was meant as it stands."""
        if self._paste:
            self._paste.stalled = True
            return []
        held, self._held = self._held, b""
        if self._after_escape:
            self._after_escape = False
            return self._parse(held)
        if held == _ESC:
            self._after_escape = True
            self._owed = [character_key("\x1b", held)]
            return [] if self.awaits_reply else self._parse(b"")
        return [alt_key(chr(held[1]), held)] if held in (b"\x1b[", b"\x1b]", b"\x1bO") else []

    def _parse(self, data: bytes) -> list[Message]:
        found, self._owed = self._owed, []
        position = 0
        while position < len(data):
            if self._paste:
                position = self._read_paste(self._paste, data, position, found)
            else:
                token = _TOKEN.match(data, position)
                assert token
                position = token.end()
                found += self._events(token)
        _mark_keys_amid_text(found)
        return found

    def _read_paste(self, paste: _Paste, data: bytes, start: int, found: list[Message]) -> int:
        end = data.find(_PASTE_END, start)
        if end < 0:
            keep = max(start, len(data) - len(_PASTE_END) + 1)
            paste.add(data[start:keep])
            self._held = data[keep:]
            return len(data)
        # Pasted text can itself hold the end mark. Of those that arrive together, the last is the terminal's.
        next_paste = data.find(_PASTE_START, end)
        end = data.rfind(_PASTE_END, end, next_paste if next_paste > 0 else None)
        paste.add(data[start:end])
        found.append(paste.event())
        self._paste = None
        return end + len(_PASTE_END)

    def _events(self, token: re.Match[bytes]) -> list[Message]:
        raw = token[0]
        match token.lastgroup:
            case "unfinished":
                self._held = raw
            case "x10":
                button, x, y = token["x10"]
                return self._old_mouse(button, x - 32, y - 32)
            case "sequence" | "reply" if report := report_of(raw):
                return [report]
            case "sequence":
                return self._sequence(raw)
            case "alt" | "character" as kind:
                character = token[kind].decode(errors="ignore")
                if character and not "\x80" <= character < "\xa0":
                    return [alt_key(character, raw) if kind == "alt" else character_key(character, raw)]
        return []

    def _sequence(self, raw: bytes) -> list[Message]:
        if raw == _PASTE_START:
            self._paste = _Paste()
            return []
        if _SGR_MOUSE.fullmatch(raw):
            return self._sgr_mouse(raw.decode())
        if match := _URXVT_MOUSE.fullmatch(raw):
            return self._old_mouse(*map(int, match.groups()))
        return [*sequence_keys(raw)]

    def _old_mouse(self, code: int, x: int, y: int) -> list[Message]:
        """The older reports add 32 to the button, and do not say which one was released."""
        code -= 32
        if not code & (32 | 64):  # neither motion nor the wheel
            if code & 3 == 3:
                return self._sgr_mouse(f"\x1b[<{code & ~3 | self._last_button};{x};{y}m")
            self._last_button = code & 3
        return self._sgr_mouse(f"\x1b[<{code};{x};{y}M")

    def _sgr_mouse(self, report: str) -> list[Message]:
        event = self._mouse.parse_mouse_code(report)
        return [event] if event else []

"""Fits what we draw to a terminal that shows less than most: GNU screen, or one whose locale is not UTF-8."""

import codecs
import re
import unicodedata
import zlib
from collections.abc import Mapping
from functools import lru_cache

from rich.cells import cell_len
from rich.color import Color, ColorSystem
from rich.console import COLOR_SYSTEMS, Console

from signoff.core.value import Value

_LINK = re.compile(r"\x1b\]8;[^;]*;([^\x1b]*)\x1b\\")
_ITALIC = re.compile(r"(\x1b\[(?:[12];)*)3(?=[;m])")  # Textual puts the attributes first, in order
_STYLE = re.compile(r"\x1b\[[\d;]+m")
_COLOUR = re.compile(r"(?<=[\[;])([34])8;(?:2;(\d+;\d+;\d+)|5;(\d+))")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_OLD_MOUSE_REPORT = re.compile(rb"(\x1b\[M...)", re.DOTALL)
# Curly quotes have none: drawn straight on a card, they would seem to quote what the shell runs.
_STAND_INS = dict(zip("·…‹›–—−•◦○☐☑✓✗␛↪↵▸▾", ".~<>---*-ooxvx^><>v", strict=True))
# By the words of a symbol's Unicode name. The first that fits counts.
_STAND_INS_BY_NAME = {
    r"BOX DRAWINGS (?!.* AND ).*HORIZONTAL": "-",
    r"BOX DRAWINGS (?!.* AND ).*VERTICAL|(LEFT|RIGHT) .*BLOCK": "|",
    r"BOX DRAWINGS": "+",
    r"LEFTWARDS|LEFT-POINTING": "<",
    r"RIGHTWARDS|RIGHT-POINTING": ">",
    r"UPWARDS|UP-POINTING": "^",
    r"DOWNWARDS|DOWN-POINTING": "v",
    r"(BLACK|WHITE) (CIRCLE|SQUARE|DIAMOND)|.*(BLOCK|SHADE)$": "*",
}


class Limits(Value):
    encoding: str = "utf-8"
    has_symbols: bool = True
    """Otherwise frames and signs are drawn in ASCII."""
    is_screen: bool = False
    """GNU screen draws italics in reverse video, and prints the rest of a link that is too long for it."""
    colours: ColorSystem | None = None
    """Set if it has fewer than the terminal that signoff started in. Textual keeps colours in their encoded form."""

    def lacks(self, character: str) -> bool:
        return not character.isascii() and not _stand_in(character, self.encoding).strip("?")

    def fitted(self, output: str) -> str:
        """With every character in the cells that it had."""
        if self.is_screen:
            output = _ITALIC.sub(r"\g<1>23", _LINK.sub("", output))
        elif "\x1b]8;" in output:
            output = _LINK.sub(_named_after_target, output)
        if colours := self.colours:
            output = _STYLE.sub(lambda found: _with_fewer_colours(found[0], colours), output)
        if self.has_symbols:
            return output
        return _NOT_ASCII.sub(lambda found: _stand_in(found[0], self.encoding), output)


def is_gnu_screen(environment: Mapping[str, str]) -> bool:
    """It passes on the COLORTERM of the terminal around it, but version 4 takes true colour for other attributes."""
    return "STY" in environment or (environment.get("TERM", "").startswith("screen") and "TMUX" not in environment)


def limits_of(environment: Mapping[str, str], locale_encoding: str) -> Limits:
    encoding, in_screen = codecs.lookup(locale_encoding).name, is_gnu_screen(environment)
    # Where no locale is set, Python sets LC_CTYPE to this. That suits most terminals, but screen goes by the locale.
    names = (environment.get("LC_ALL"), environment.get("LC_CTYPE", "").replace("C.UTF-8", ""), environment.get("LANG"))
    if in_screen and encoding == "utf-8" and "utf" not in next(filter(None, names), "").lower():
        encoding = "ascii"
    # LC_ALL=C says little about the terminal, so text is still sent as UTF-8.
    sent_as = "utf-8" if encoding == "ascii" and not in_screen else encoding
    return Limits(sent_as, has_symbols=encoding == "utf-8", is_screen=in_screen)


def fewer_colours(console: Console, environment: Mapping[str, str]) -> ColorSystem | None:
    """Those of the terminal with this environment, if `console` draws with more."""
    name = "256" if is_gnu_screen(environment) else Console(force_terminal=True, _environ=environment).color_system
    has, drawn = COLOR_SYSTEMS[name or "standard"], COLOR_SYSTEMS[console.color_system or "standard"]
    return has if has < drawn else None


class InputRecoder:
    """Turns what the terminal sends into UTF-8."""

    def __init__(self, encoding: str) -> None:
        self._decoder = None if encoding in ("utf-8", "ascii") else codecs.getincrementaldecoder(encoding)("replace")

    def recode(self, data: bytes) -> bytes:
        if self._decoder is None:
            return data
        parts = _OLD_MOUSE_REPORT.split(data)  # their bytes are numbers
        parts[::2] = [self._decoder.decode(text).encode() for text in parts[::2]]
        return b"".join(parts)


def _named_after_target(link: re.Match[str]) -> str:
    """Rows with one id are one link to the terminal, and Rich gives each row another."""
    return f"\x1b]8;id={zlib.crc32(link[1].encode()):x};{link[1]}\x1b\\" if link[1] else link[0]


@lru_cache(4096)
def _with_fewer_colours(style: str, colours: ColorSystem) -> str:
    def reduced(found: re.Match[str]) -> str:
        colour = Color.from_rgb(*map(int, found[2].split(";"))) if found[2] else Color.from_ansi(int(found[3]))
        return ";".join(colour.downgrade(colours).get_ansi_codes(foreground=found[1] == "3"))

    return _COLOUR.sub(reduced, style)


@lru_cache(4096)
def _stand_in(character: str, encoding: str) -> str:
    # Symbols go even where the encoding has them, because East Asian terminals draw those twice as wide.
    name, cells = unicodedata.name(character, ""), cell_len(character)
    by_name = (sign for words, sign in _STAND_INS_BY_NAME.items() if re.match(words, name))
    if sign := _STAND_INS.get(character) or next(by_name, ""):
        return sign.ljust(cells)
    return character if character.encode(encoding, "ignore") else "?" * cells

"""What a command line is made of, once it is parsed."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    """Without its quotes. An expansion stays as it was written."""
    literal: bool = True
    """The program gets exactly `text`, as one argument: no variable, substitution, glob, brace or tilde is in it."""


@dataclass(frozen=True, slots=True)
class Command:
    words: tuple[Word, ...]
    assignments: tuple[Word, ...] = ()
    source: str = ""

    @property
    def name(self) -> str:
        """The base name, in lower case: on macOS, `/bin/RM` is `rm`."""
        return self.words[0].text.rpartition("/")[2].lower()

    @property
    def arguments(self) -> list[str]:
        return [word.text for word in self.words[1:]]


@dataclass(slots=True)
class Script:
    commands: list[Command] = field(default_factory=list)
    """Every simple command, at any depth."""
    wrapped: list[Command] = field(default_factory=list)
    """What those run in turn, as in `sudo rm` or `sh -c 'rm'`."""
    reads: list[Word] = field(default_factory=list)
    """The files that are redirected from."""
    writes: list[Word] = field(default_factory=list)
    plain: bool = True
    """It does nothing but run its commands: it writes no file, sets no variable and evaluates no text."""
    doubts: list[str] = field(default_factory=list)
    """Why we cannot tell what it runs."""

    @property
    def everything(self) -> list[Command]:
        return self.commands + self.wrapped

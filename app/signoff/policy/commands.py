"""What a command line is made of, once it is parsed. A position is an offset in the line."""

from dataclasses import dataclass, field
from enum import IntEnum

from signoff.core.value import Value


class Variable(Value):
    name: str
    position: int
    quoted: bool
    operator: str = ""
    """Such as `%` in `${name%.py}`."""
    operand: str = ""


class Output(Value):
    """What a command prints."""

    position: int | None
    """None for an expansion that we cannot follow."""
    quoted: bool = True


Part = str | Variable | Output
"""In a text, each quoted character stands behind a backslash."""


class Doubt(IntEnum):
    NONE = 0
    UNSET = 1
    """It holds a variable that nothing we know of sets, which was taken as empty."""
    UNKNOWN = 2
    UNKNOWN_WORDS = 3
    """It is not even known how many words it is."""


class Word(Value):
    text: str
    """Without its quotes. Until the word is expanded, an expansion stays as it was written."""
    literal: bool = True
    """The program gets it as it was written: no variable, substitution, glob, brace or tilde is in it."""
    parts: tuple[Part, ...] = ()
    doubt: Doubt = Doubt.NONE
    """Set by expansion."""

    def holding(self, text: str) -> "Word":
        return Word(text, self.literal, doubt=self.doubt)


UNKNOWN_WORD = Word("(a computed name)", literal=False, doubt=Doubt.UNKNOWN)
UNKNOWN_WORDS = Word("(the output of another command)", literal=False, doubt=Doubt.UNKNOWN_WORDS)


class Redirect(Value):
    target: Word
    position: int
    writes: bool


class Move(Value):
    """The positions at which a change of folder counts."""

    if_it_worked: range
    """Reached only after it has succeeded."""
    unless_it_failed: range
    """Reached only after it has run."""
    shell: range
    """Its subshell, or the whole line."""


class ShellCommand(Value):
    words: tuple[Word, ...]
    assignments: tuple[Word, ...] = ()
    source: str = ""
    position: int = 0
    input: Word | Redirect | Output | None = None
    """A here-document, a file or a pipe. None if there is none that we can follow."""
    is_fed: bool = False
    """A here-document or a file may be its input."""
    move: Move | None = None

    @property
    def name(self) -> str:
        """The base name, in lower case: on macOS, `/bin/RM` is `rm`."""
        return self.words[0].text.rpartition("/")[2].lower()


class Assignment(Value):
    name: str
    values: tuple[Word, ...] | None
    """None if we cannot tell."""
    position: int = 0
    holds_in: range = range(0)
    """The positions that are reached only after it."""
    is_loop: bool = False
    """The values are those of a `for`, and are split and matched against files."""


@dataclass(slots=True)
class Script:
    commands: list[ShellCommand] = field(default_factory=list)
    """Every simple command, at any depth."""
    redirects: list[Redirect] = field(default_factory=list)
    assignments: list[Assignment] = field(default_factory=list)
    loops: list[range] = field(default_factory=list)
    """The parts that may run again."""
    plain: bool = True
    """It does nothing but run its commands: it writes no file, sets no variable and evaluates no text."""
    doubts: list[str] = field(default_factory=list)
    """Why we cannot tell what it runs."""

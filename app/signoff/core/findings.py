"""What another agent found in a session's changes. All of it is that agent's text."""

from signoff.core.value import Value


class Finding(Value):
    text: str
    path: str = ""
    """From the session's folder, or as the reviewer wrote it if there is no such file. Empty if it names none."""
    line: int = 0
    """Counted from 1, in the file as the reviewer got it. 0 if it names none."""
    last_line: int = 0
    """The end of a range."""
    quote: str = ""
    """What stood on its line."""
    is_picked: bool = False
    is_closed: bool = False
    """It was put into the prompt, or dismissed."""

    @property
    def where(self) -> str:
        lines = f"{self.line}-{self.last_line}" if self.last_line > self.line else str(self.line or "")
        return f"{self.path}:{lines}" if self.path and lines else self.path


class ReviewedFile(Value):
    path: str
    line_sums: bytes
    """Of the file as the reviewer got it. By these its lines are found again, however the file has changed."""


class Opinion(Value):
    """The result of one review. It is kept in the transcript, in the notice of that review."""

    reviewer: str
    findings: tuple[Finding, ...] = ()
    files: tuple[ReviewedFile, ...] = ()
    is_awaited: bool = False
    """The notice is that of the review's start, and its end has none yet."""


FindingKey = tuple[int, int]
"""The index of its notice in the transcript, and its own among that notice's findings."""


class OpenFinding(Value):
    """A finding as it stands now."""

    key: FindingKey
    reviewer: str
    finding: Finding
    """Its lines are those of the file as it is."""
    is_outdated: bool = False
    """Its line has since been changed or removed."""
    is_earlier: bool = False
    """Another review has been made since."""


class RunningReview(Value):
    reviewer: str
    began: float
    """On the monotonic clock."""

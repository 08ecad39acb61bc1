"""A failure as the user reads it: what failed, why, and what to do next."""

from enum import StrEnum

from signoff.core.value import Value


class FailureKind(StrEnum):
    PROVIDER = "provider"
    """The model's provider refused. Never retried by us."""
    LOGIN = "login"
    TIMEOUT = "timeout"
    SESSION_GONE = "session_gone"
    """The agent no longer has the session that we asked it to resume."""
    NOT_INSTALLED = "not_installed"
    UNTRUSTED = "untrusted"
    """The folder holds config that the agent would run, and the user has not agreed to that."""
    OTHER = "other"


class Failure(Value):
    what: str
    why: str = ""
    remedy: str = ""
    kind: FailureKind = FailureKind.OTHER

    def __str__(self) -> str:
        return "\n".join(part for part in (self.what, self.why, self.remedy) if part)


class SignoffError(Exception):
    """The one exception that crosses layers. Whoever catches it shows its failure."""

    def __init__(self, what: str, why: str = "", remedy: str = "", kind: FailureKind = FailureKind.OTHER) -> None:
        self.failure = Failure(what, why, remedy, kind)
        super().__init__(str(self.failure))

    @classmethod
    def of(cls, failure: Failure) -> "SignoffError":
        error = cls(failure.what, failure.why, failure.remedy, failure.kind)
        error.failure = failure
        return error

"""What the proxy asks of a session."""

from collections.abc import Callable
from typing import Protocol

from signoff.core.failure import Failure, SignoffError
from signoff.core.network import Attempt
from signoff.sandbox.network.reach import Reach


class AddressRefused(SignoffError):
    """The host's address is one that only the config can open."""


class Unreachable(SignoffError):
    """Nothing forbids the connection, and it could not be made."""


class Gate(Protocol):
    async def admit(self, attempt: Attempt, reach: Reach, is_waiting: Callable[[], bool]) -> Callable[[], None]:
        """Returns once the attempt is allowed and that is on record, or raises a `SignoffError` that says why not.

        `is_waiting` tells whether the program still wants it. The result is to be called just before the first byte
        goes, and raises if Stop has come meanwhile.
        """

    def note_refusal(self, attempt: Attempt, failure: Failure) -> None:
        """For an `AddressRefused`."""

    def note_failure(self, failure: Failure) -> None:
        """Something went wrong that a program in the sandbox may not pass on."""

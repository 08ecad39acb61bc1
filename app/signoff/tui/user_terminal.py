"""The terminal that signoff runs in, for what goes past Textual's drawing."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from signoff.tui.driver import InputDriver
from signoff.tui.textual_private import BaseApp


@dataclass(eq=False, repr=False)
class UserTerminal:
    _app: BaseApp
    environment: Mapping[str, str]
    is_lent: bool = False
    """Another program has it, such as the user's editor."""

    @property
    def driver(self) -> InputDriver | None:
        """None where the app runs without a terminal."""
        return self._app.driver if isinstance(self._app.driver, InputDriver) else None

    def write(self, sequence: str) -> None:
        if self.driver and not self.is_lent:
            self.driver.write(sequence)

    @contextmanager
    def lent(self) -> Iterator[None]:
        """No exception may pass through this block, because Textual would then not take the terminal back."""
        self.is_lent = True
        try:
            with self._app.batch_update(), self._app.suspend():
                yield
        finally:
            self.is_lent = False
            self._app.screen.refresh(layout=True)

"""The ways to log in that an agent offers, and what a login needs of the user."""

from collections.abc import Callable, Coroutine, Mapping
from typing import Any

from signoff.core.value import Value, field

LOGIN_SECONDS = 15 * 60
"""As long as a device code usually lasts."""


class LoginField(Value):
    name: str
    label: str
    secret: bool = False
    optional: bool = False
    default: str = ""
    choices: Mapping[str, str] = field(default_factory=dict)
    """Labels by their values. Empty if it is typed."""
    when: tuple[tuple[str, bool, str], ...] = ()
    """It is asked for only if each of these earlier fields has, or with False has not, that value."""

    def is_wanted(self, values: Mapping[str, str]) -> bool:
        return all((values.get(name) == value) is equal for name, equal, value in self.when)


class LoginMethod(Value):
    id: str
    name: str
    description: str = ""
    command: tuple[str, ...] = ()
    """To run in a terminal. Without one, the agent carries the login out itself."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """What `command` needs in its environment."""
    fields: tuple[LoginField, ...] = ()
    takes_variables: bool = False
    """Its fields are variables, which every process of the agent needs in its environment."""


class Login(Value):
    """A method that the user has chosen."""

    method_id: str
    variables: Mapping[str, str] = field(default_factory=dict)


class LoginPage(Value):
    """Where the user must go to log in. Both texts are the agent's."""

    url: str
    message: str
    gives_code: bool = False
    """The page ends by showing a code, which the agent needs."""


Visit = Callable[[LoginPage], Coroutine[Any, Any, str]]
"""Shows the page's address to the user. Returns at once, or for a page that gives a code, with that code."""

"""Reads the keys of normal and visual mode as a command."""

import re

from signoff.core.value import Value

_COUNT = r"(?:[1-9][0-9]*)?"
_TAKE_A_LINE = "/?:"
_TAKE_A_KEY = "fFtTgrmq@zZ'`[]"
"""Also those that are not built, so that their second key is not taken for a command."""
_NAME = rf"(?:[{re.escape(_TAKE_A_KEY)}].?|[{_TAKE_A_LINE}][^\n]*\n?|.)?"
_OBJECT_OR_NAME = rf"(?:[ia].?|{_NAME})"
_START = rf'(?P<first>{_COUNT})(?:"(?P<register>.?)(?P<second>{_COUNT}))?'
_OPERATOR = rf"(?P<operator>[dcy<>]|g[~uU])(?P<third>{_COUNT})"
_NORMAL = re.compile(rf"{_START}(?:{_OPERATOR})?(?P<name>(?(operator){_OBJECT_OR_NAME}|{_NAME}))", re.DOTALL)
_VISUAL = re.compile(rf"{_START}(?P<name>{_OBJECT_OR_NAME})", re.DOTALL)
_SHORT_FORMS = {"x": "dl", "X": "dh", "D": "d$", "s": "cl", "S": "c_", "C": "c$", "Y": "y_"}


class Command(Value):
    name: str
    """A motion, a text object or an action, with the character that it takes."""
    operator: str = ""
    count: int = 0
    """0 if none was typed."""
    register: str = ""

    @property
    def times(self) -> int:
        return self.count or 1


def parse(keys: str, *, is_visual: bool) -> Command | None:
    """None while more keys are needed."""
    found = (_VISUAL if is_visual else _NORMAL).match(keys)
    assert found
    parts = found.groupdict("")
    name, operator = parts["name"], parts.get("operator", "")
    if not name or name in set(_TAKE_A_KEY) or (name in ("i", "a") and (is_visual or operator)):
        return None
    if name[0] in _TAKE_A_LINE and not name.endswith("\n"):
        return None
    count = 0
    for digits in filter(None, (parts["first"], parts["second"], parts.get("third"))):
        count = (count or 1) * int(digits)
    if operator and name in (operator, operator[-1]):
        name = "_"
    elif not (operator or is_visual) and name in _SHORT_FORMS:
        operator, name = _SHORT_FORMS[name][0], _SHORT_FORMS[name][1]
    return Command(name, operator, count, parts["register"])

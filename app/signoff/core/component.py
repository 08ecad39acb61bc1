"""The base of a class that holds its collaborators and its state, and whose `__init__` only stores them.

It stands for `@dataclass(eq=False, repr=False)`. The first frame needs fifty such classes, and as dataclasses they took
a tenth of the time of its imports.
"""

from typing import Any

from msgspec import UNSET, Struct, field

__all__ = ["SET_LATER", "Component", "field"]

SET_LATER: Any = UNSET
"""The default of a field that is set after `__init__`, such as a link back to a component that is made later."""


class Component(Struct, eq=False, dict=True, weakref=True):
    __repr__ = object.__repr__

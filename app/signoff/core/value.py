"""The base of every immutable record, and `replace`, which copies one with changes.

It stands for `@dataclass(frozen=True, slots=True)`, which takes most of a millisecond to define. The first frame
needs over a hundred such classes.
"""

from typing import TYPE_CHECKING, ClassVar, dataclass_transform

from msgspec import Struct, field

__all__ = ["Value", "field", "replace"]

if TYPE_CHECKING:
    # mypy checks the names and types of the changes only for the standard library's `replace`.
    from dataclasses import replace  # noqa: TID251

    @dataclass_transform(frozen_default=True, field_specifiers=(field,))
    class Value:
        __struct_fields__: ClassVar[tuple[str, ...]]

        def __init_subclass__(cls, *, eq: bool = True, dict: bool = False) -> None: ...

else:
    from msgspec.structs import replace

    class Value(Struct, frozen=True):
        pass

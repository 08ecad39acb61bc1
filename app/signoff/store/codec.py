"""Values to JSON and back. Defaults are left out, so a new field with a default needs no migration.

Decoding checks what it is given, so that a damaged row raises `DamagedError` and any other exception is a bug of ours.
"""

import json
from base64 import b64decode, b64encode
from collections.abc import Callable
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin

from msgspec.structs import FieldInfo, fields

from signoff.core.value import Value

T = TypeVar("T")
Decoder = Callable[[Any], Any]


class DamagedError(Exception):
    """A row that SQLite could read, but that is not what we wrote."""


def parse(text: object) -> Any:
    try:
        return json.loads(expect(str, text))
    except json.JSONDecodeError as error:
        raise DamagedError(f"a row is not JSON ({error})") from error


def expect(kind: type[T], value: object) -> T:
    if not isinstance(value, kind):
        raise DamagedError(f"a row has {type(value).__name__} in the place of {kind.__name__}")
    return value


def encode(value: object) -> str:
    return json.dumps(value, default=_plain, ensure_ascii=False, separators=(",", ":"))


def _plain(value: Any) -> object:
    if isinstance(value, bytes):
        return b64encode(value).decode()
    held = ((item, getattr(value, item.name)) for item in _fields(value.__class__))
    return {item.name: each for item, each in held if each != item.default}


@cache
def _fields(kind: Any) -> tuple[FieldInfo, ...]:
    return fields(kind)


@cache
def decoder(kind: Any) -> Decoder:
    """The function that makes a `kind` from its parsed JSON."""
    if isinstance(kind, UnionType):
        (present,) = (member for member in get_args(kind) if member is not NoneType)
        inner = decoder(present)
        return inner if inner is _unchanged else lambda value: None if value is None else inner(value)
    if get_origin(kind) is tuple:
        each = decoder(get_args(kind)[0])
        return lambda values: tuple(map(each, expect(list, values)))
    if kind is str:
        return lambda value: value if value is None else expect(str, value)
    if kind is bytes:
        return lambda value: _checked(b64decode, expect(str, value))
    if issubclass(kind, Enum):
        return lambda value: _checked(kind, value)
    return _value_decoder(kind) if issubclass(kind, Value) else _unchanged


def _checked(convert: Decoder, value: object) -> Any:
    """For a converter of the standard library, which refuses a value with `ValueError`."""
    try:
        return convert(value)
    except ValueError as error:
        raise DamagedError(f"a row cannot be read ({error})") from error


def _unchanged(value: Any) -> Any:
    return value


def _value_decoder(kind: Any) -> Decoder:
    decoders = [(item.name, decoder(item.type)) for item in _fields(kind)]
    names = frozenset(name for name, _ in decoders)
    required = {item.name for item in _fields(kind) if item.required}
    converted = [(name, convert) for name, convert in decoders if convert is not _unchanged]

    def decode(values: dict[str, Any]) -> Any:
        if not expect(dict, values).keys() >= required:
            raise DamagedError(f"a row lacks a field of {kind.__name__}")
        if not names.issuperset(values):  # A newer signoff wrote them.
            values = {name: values[name] for name in names.intersection(values)}
        for name, convert in converted:
            if name in values:
                values[name] = convert(values[name])
        return kind(**values)

    return decode

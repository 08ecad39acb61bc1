"""Dataclasses to JSON and back. Defaults are left out, so a new field with a default needs no migration."""

import json
from base64 import b64decode, b64encode
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

Decoder = Callable[[Any], Any]


def encode(value: object) -> str:
    return json.dumps(value, default=_plain, ensure_ascii=False, separators=(",", ":"))


def _plain(value: Any) -> object:
    if isinstance(value, bytes):
        return b64encode(value).decode()
    return {item.name: held for item in fields(value) if (held := getattr(value, item.name)) != item.default}


@cache
def decoder(kind: Any) -> Decoder:
    """The function that makes a `kind` from its parsed JSON."""
    if isinstance(kind, UnionType):
        (present,) = (member for member in get_args(kind) if member is not NoneType)
        inner = decoder(present)
        return inner if inner is _unchanged else lambda value: None if value is None else inner(value)
    if get_origin(kind) is tuple:
        each = decoder(get_args(kind)[0])
        return lambda values: tuple(map(each, values))
    if kind is bytes:
        return b64decode
    if issubclass(kind, Enum):
        return {member.value: member for member in kind}.__getitem__
    return _dataclass_decoder(kind) if is_dataclass(kind) else _unchanged


def _unchanged(value: Any) -> Any:
    return value


def _dataclass_decoder(kind: Any) -> Decoder:
    decoders = [(name, decoder(hint)) for name, hint in get_type_hints(kind).items()]
    names = frozenset(name for name, _ in decoders)
    converted = [(name, convert) for name, convert in decoders if convert is not _unchanged]

    def decode(values: dict[str, Any]) -> Any:
        if not names.issuperset(values):  # A newer signoff wrote them.
            values = {name: values[name] for name in names.intersection(values)}
        for name, convert in converted:
            if name in values:
                values[name] = convert(values[name])
        return kind(**values)

    return decode

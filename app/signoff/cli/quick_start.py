"""Settings of the interpreter that bring the screen's first frame sooner, and keep its keys quick."""

import dataclasses
import sys
from collections.abc import Callable
from functools import cache, partial
from typing import Any

_Function = Callable[..., Any]


def tune_interpreter() -> None:
    """Call before the screen's modules are imported."""
    # A key waits for the interpreter several times on its way, and by default a busy thread keeps that for 5 ms.
    sys.setswitchinterval(0.001)
    # Up to 3.12, Python compiles six methods for each frozen dataclass as it is defined, one by one. That was half
    # of our import time, and most of them are never called. 3.13 has no such function, and is left as it is.
    if compile_method := getattr(dataclasses, "_create_fn", None):
        vars(dataclasses)["_create_fn"] = partial(_on_first_call, compile_method)


def _on_first_call(make: _Function, name: str, *arguments: Any, **options: Any) -> _Function:
    made = cache(partial(make, name, *arguments, **options))

    def method(self: object, /, *values: Any, **named: Any) -> Any:
        return made()(self, *values, **named)

    method.__name__ = name
    return method

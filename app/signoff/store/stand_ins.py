"""A block's stand-in as a row, so that a long session resumes without reading its old calls and replies."""

import sys
from functools import lru_cache

from signoff.core.outlines import BLANK, REPLY, THOUGHT
from signoff.core.transcript import Stored, ToolUse
from signoff.store import codec

_TEXTS = {"thought": THOUGHT, "reply": REPLY, "blank": BLANK}


def encode(stored: Stored) -> tuple[str, str]:
    if isinstance(stored.shape, ToolUse):
        return _encoded(stored.shape), stored.names
    return next(name for name, text in _TEXTS.items() if text is stored), ""


def decode(shape: object, names: object) -> Stored:
    nameless = _decoded(shape)
    return Stored(nameless.shape, sys.intern(codec.expect(str, names))) if names else nameless


@lru_cache(maxsize=256)
def _encoded(shape: ToolUse) -> str:
    return codec.encode(shape)


@lru_cache(maxsize=256)
def _decoded(shape: str) -> Stored:
    return _TEXTS.get(shape) or Stored(codec.decoder(ToolUse)(codec.parse(shape)))

"""Imports Textual's app without its command palette, which signoff turns off.

The palette brings a dozen widgets along, and they would take a tenth of the time until the first frame.
"""

import sys
from importlib import import_module
from types import ModuleType

_PALETTE = "textual.command"


class _StandIn(ModuleType):
    def __getattr__(self, name: str) -> type:
        """Until the palette opens, its classes serve only as bases and in annotations."""
        if name.startswith("_"):
            raise AttributeError(name)
        return object


def import_textual_app() -> None:
    if _PALETTE not in sys.modules:
        sys.modules[_PALETTE] = _StandIn(_PALETTE)
        try:
            import_module("textual.app")
        finally:
            del sys.modules[_PALETTE]

"""httpx takes longer to import than the whole adapter, so that is left until the server is booting."""

import sys
from importlib import import_module


def import_http() -> None:
    """Blocking."""
    # httpx's own command line, which it does without. Where click is installed, it doubles the time.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    import_module("signoff.agents.opencode.transport")

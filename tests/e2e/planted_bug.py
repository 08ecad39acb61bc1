"""signoff with one function broken from outside, so that the product needs no hook for its crash to be tested."""

import sys

from tests.core.test_redaction import SECRET

_PROGRAM = """
import inspect, pkgutil, sys
from signoff.cli.main import main

def bug(*_, **__):
    raise {error}("a bug, with token={secret}")

async def bug_in_task(*_, **__):
    bug()

owner, _, name = "{place}".rpartition(".")
owner = pkgutil.resolve_name("signoff." + owner)
setattr(owner, name, bug_in_task if inspect.iscoroutinefunction(getattr(owner, name)) else bug)
sys.exit(main())
"""


def with_a_bug(place, *arguments, error="RuntimeError"):
    """`place` is as in "session.session:Session.stop"."""
    return [sys.executable, "-c", _PROGRAM.format(place=place, error=error, secret=SECRET), *arguments]

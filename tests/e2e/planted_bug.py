"""signoff with one method broken from outside, so that the product needs no hook for its crash to be tested."""

import sys

from tests.core.test_redaction import SECRET

_PROGRAM = """
import sys
from signoff.cli.main import main
from signoff.session.session import Session
from signoff.tui.keyboard import Keyboard

def bug(*_):
    raise RuntimeError("a bug, with token={secret}")

{method} = bug
sys.exit(main())
"""


def with_a_bug(method, *arguments):
    return [sys.executable, "-c", _PROGRAM.format(method=method, secret=SECRET), *arguments]

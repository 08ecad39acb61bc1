import pytest

from signoff.agents.matches import with_matches
from signoff.core.tools import Action, ToolCall, ToolStatus


@pytest.mark.parametrize(
    ("output", "matches"),
    [
        ("Found 12 matches\n/p/a.py:\n  Line 1: x", 12),
        ("No files found", 0),
        ("/p/a.py\n/p/a b.py\n\n(Results are truncated.)", 2),
        ("a.py:3:round(x)\nb.py:9:round(y)\n", 2),
        ("a.py-2-context line\na.py:3:round(x)\n", None),
        ("The web has much to say on this.", None),
        ("", None),
    ],
)
def test_matches_are_counted_only_where_the_output_tells_them(output, matches):
    assert with_matches(ToolCall("id", Action.SEARCH, "x", ToolStatus.DONE, output=output)).matches == matches

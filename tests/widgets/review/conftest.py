import pytest

from signoff_widgets.dialogs import confirm
from signoff_widgets.review import undo


@pytest.fixture(autouse=True)
def short_guard(monkeypatch):
    """Only a key from before a dialog was shown is too soon."""
    for module in (confirm, undo):
        monkeypatch.setattr(module, "GUARD_SECONDS", 0)

import pytest

from signoff_widgets.dialogs import confirm


@pytest.fixture(autouse=True)
def short_guard(monkeypatch):
    """Only a key from before a dialog was shown is too soon."""
    monkeypatch.setattr(confirm, "GUARD_SECONDS", 0)
    monkeypatch.setattr(confirm, "RELEASE", 0)

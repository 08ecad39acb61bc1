import pytest

from signoff.policy.judge import Policy


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def project(home):
    (home / "shop").mkdir(parents=True)
    return home / "shop"


@pytest.fixture
def policy(project, home):
    return Policy(project, [home / ".config/signoff", home / ".local/share/signoff"], home)

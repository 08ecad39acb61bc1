import pytest

from tests.policy.samples import policy_for


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def project(home):
    (home / "shop").mkdir(parents=True)
    return home / "shop"


@pytest.fixture
def policy(project, home):
    return policy_for(project, home, home / ".config/signoff", home / ".local/share/signoff")

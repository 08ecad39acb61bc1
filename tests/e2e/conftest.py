import pytest

from tests.e2e.user import User


@pytest.fixture
def user(user_environment, tmp_path):
    """With the fake ACP agent as the default one."""
    user = User(user_environment, tmp_path.resolve() / "project")
    user.use_fake_agent()
    yield user
    user.kill_all()

import pytest

from signoff.workspace.checkpoints import watcher
from tests.workspace.project import Player


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def _watch_small_projects_too(monkeypatch):
    """Each turn still begins and ends with a full scan, and the tests of sessions run without the watcher."""
    monkeypatch.setattr(watcher, "WATCHED_FROM", 0)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return (tmp_path / "project").resolve()


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
async def open_session(project, data):
    players = []

    def start(session="one", directory=project, data=data):
        players.append(Player(directory, data, session))
        return players[-1]

    yield start
    for player in players:
        await player.history.close()


@pytest.fixture
async def session(open_session):
    return open_session()

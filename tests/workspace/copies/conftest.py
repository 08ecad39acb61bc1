import pytest

from tests.workspace.copies.copying import Copier
from tests.workspace.project import commit_all, put


@pytest.fixture
def repository(project):
    put(project, {"app/a.txt": "a\n", "b.txt": "b\n", "c.txt": "c\n", ".gitignore": ".env*\nbuild/\n__pycache__/\n"})
    commit_all(project)
    return project


@pytest.fixture
def copier(data, home):
    home.mkdir()
    copier = Copier(data, home)
    yield copier
    copier.processes.release()


@pytest.fixture(params=[False, True], ids=["worktree", "sandbox"])
def is_sandbox(request):
    return request.param

import pytest

from signoff.core.failure import SignoffError
from signoff.workspace.worktrees import branch_of, create_worktree, remove_if_unused
from tests.workspace.project import commit_all, git, plant_traps, put


@pytest.fixture
def repository(project):
    put(project, {"app/a.txt": "a\n", ".gitignore": ".env\n__pycache__/\n"})
    commit_all(project)
    return project


async def test_an_unused_worktree_comes_and_goes_without_running_the_projects_programs(repository, data, tmp_path):
    plant_traps(repository, marker := tmp_path / "ran")
    first, second = [await create_worktree(repository / "app", data, "--Fix it/../!") for _ in range(2)]
    assert [branch_of(folder) for folder in (first.directory, second.directory, repository, data)] == [
        "signoff/fix-it",
        "signoff/fix-it-2",
        "main",
        None,
    ]
    assert (first.directory / "a.txt").read_text() == "a\n"
    put(first.directory, {"__pycache__/a.pyc": "", "a.txt": "a\n"})
    assert await remove_if_unused(repository, first.directory, first.branch) is None
    assert not first.directory.exists()
    assert not marker.exists()
    assert git(repository, "branch", "--format=%(refname:short)").split() == ["main", "signoff/fix-it-2"]


@pytest.mark.parametrize(
    ("files", "commands", "why"),
    [
        ({"app/a.txt": "b\n"}, [], "uncommitted changes in 1 file"),
        ({"new.txt": ""}, [], "uncommitted changes in 1 file"),
        ({".env": "KEY=1"}, [], "ignored files, such as .env"),
        ({"app/a.txt": "b\n"}, ["update-index --assume-unchanged app/a.txt"], "not to look"),
        ({"app/a.txt": "b\n"}, ["commit -qam b"], "1 commit that no other branch has"),
        ({"app/a.txt": "b\n"}, ["checkout -q --detach", "commit -qam b"], "1 commit that no other branch has"),
    ],
)
async def test_a_worktree_that_holds_work_is_kept(repository, data, files, commands, why):
    tree = await create_worktree(repository, data, "work")
    put(tree.directory, files)
    for command in commands:
        git(tree.directory, *command.split())
    assert why in await remove_if_unused(repository, tree.directory, tree.branch)
    assert all((tree.directory / name).exists() for name in files)


async def test_merged_work_lets_the_worktree_go_but_the_project_itself_never_goes(repository, data):
    tree = await create_worktree(repository, data, "work")
    git(tree.directory, "commit", "-qm", "b", "--allow-empty")
    git(repository, "merge", "-q", tree.branch)
    assert await remove_if_unused(repository, tree.directory, tree.branch) is None
    assert "no longer a worktree" in await remove_if_unused(repository, repository, "main")


async def test_a_worktree_needs_a_repository_with_a_commit(project, data):
    with pytest.raises(SignoffError, match="not in a git repository"):
        await create_worktree(project, data, "work")
    git(project, "init", "-q")
    with pytest.raises(SignoffError, match="no commit yet"):
        await create_worktree(project, data, "work")

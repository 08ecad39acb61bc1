"""`/diff` against the user's repository."""

import pytest

from signoff.core.failure import SignoffError
from signoff.core.review import Scope
from signoff.workspace import disk
from signoff.workspace import git_review as module
from signoff.workspace.git_review import git_review
from tests.workspace.project import commit_all, everything, git, numbered, plant_traps, put


@pytest.fixture
def look(project, home):
    async def look(ref=None, directory=project):
        """Each file's kind, label, note and changed lines."""
        scope = Scope.UNCOMMITTED if ref is None else Scope.BRANCH
        review = await git_review(directory, {"HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1"}, scope, ref or "")
        return {file.diff.path: described(file) for file in review.files}

    return look


def described(file):
    lines = [line.removesuffix("\n") for hunk in file.diff.hunks for line in hunk.lines if line[0] != " "]
    return " | ".join(filter(None, (file.diff.kind, file.label, file.diff.note, *lines)))


async def test_uncommitted_is_what_is_staged_unstaged_or_untracked_and_the_repository_stays_as_it_is(project, look):
    put(project, {name: f"{name}\n" for name in ("staged", "edited", "both", "gone", "same", "back", "forgotten")})
    put(project, {"old": numbered(), ".gitignore": "*.log\n"})
    commit_all(project)
    assert await look() == {}
    put(project, {"staged": "1\n", "both": "2\n", "back": "3\n"})
    git(project, "add", "-A")
    git(project, "rm", "-q", "--cached", "forgotten")
    put(project, {"edited": "4\n", "both": "5\n", "back": "back\n", "same": "same\n", "a.log": "x", "image": b"\0\1"})
    put(project, {"new/:(top) *\n.txt": "6\n", "moved": numbered(l3="7")})
    for name in ("gone", "old"):
        (project / name).unlink()
    (project / "link").symlink_to("/nowhere")
    before = everything(project)
    hidden = "edit | staged, and changed since | the staged version differs, but the file is as in the last commit"
    assert await look() == {
        "back": hidden,
        "both": "edit | staged, and changed since | -both | +5",
        "edited": "edit | not staged | -edited | +4",
        "forgotten": hidden,
        "gone": "delete | not staged | -gone",
        "image": "create | untracked | binary file, 2 B",
        "link": "create | untracked | a link to /nowhere",
        "moved": "rename | untracked | renamed from old | -line 3 | +7",
        "new/:(top) *\n.txt": "create | untracked | +6",
        "staged": "edit | staged | -staged | +1",
    }
    assert everything(project) == before


async def test_a_branch_is_compared_from_the_merge_base_to_the_files_as_they_are(project, look):
    put(project, {"a": "a\n", "b": "b\n"})
    commit_all(project)
    git(project, "branch", "work")
    put(project, {"later-on-main": "x\n"})
    commit_all(project)
    git(project, "switch", "-q", "work")
    put(project, {"a": "committed\n"})
    commit_all(project)
    put(project, {"b": "typed\n"})
    wanted = {"a": "edit | committed | -a | +committed", "b": "edit | not staged | -b | +typed"}
    assert await look("main") == await look("") == await look("HEAD~1") == wanted


@pytest.mark.parametrize("ref", ["nope", "--output=out", "-h", "main..main", "^main", "main:a", "@{u}", "a\0b", "a b"])
async def test_what_names_no_commit_is_refused(project, look, ref):
    put(project, {"a": "a\n"})
    commit_all(project)
    before = everything(project)
    with pytest.raises(SignoffError, match="There is no branch, tag or commit"):
        await look(ref)
    assert everything(project) == before


async def test_no_repository_no_commit_and_no_shared_history_are_each_named(project, look):
    put(project, {"a": "a\n"})
    with pytest.raises(SignoffError, match="not in a git repository"):
        await look()
    git(project, "init", "-q")
    assert await look() == {"a": "create | untracked | +a"}
    with pytest.raises(SignoffError, match="no commit yet"):
        await look("main")
    commit_all(project)
    git(project, "checkout", "-q", "--orphan", "alone")
    git(project, "commit", "-qm", "Alone")
    with pytest.raises(SignoffError, match="shares no commit"):
        await look("main")


async def test_a_subfolder_and_a_worktree_show_their_own_files_by_their_own_names(project, look, tmp_path):
    put(project, {"[sub]/a": "a\n", "s/a": "s\n"})
    commit_all(project)
    git(project, "worktree", "add", "-q", str(tmp_path / "copy"))
    put(project, {"[sub]/a": "1\n", "s/a": "2\n"})
    put(tmp_path / "copy", {"s/a": "3\n"})
    assert await look(directory=project / "[sub]") == {"a": "edit | not staged | -a | +1"}
    assert await look(directory=tmp_path / "copy") == {"s/a": "edit | not staged | -s | +3"}


@pytest.mark.parametrize(
    "setting",
    [
        {"project/.gitattributes": "* text=auto eol=crlf\n"},
        {"home/.gitconfig": "[core]\nautocrlf = true\nsafecrlf = true\n"},
        {"home/.gitconfig": "[core]\nattributesFile = ~/attributes\n", "home/attributes": "* text\n"},
    ],
)
async def test_line_endings_are_converted_as_a_commit_would(project, look, tmp_path, setting):
    put(tmp_path, setting | {"project/a": "1\n2\n3\n", "project/same": "1\n", "home/.config/git/ignore": "*.swp\n"})
    commit_all(project)
    put(project, {"a": "1\r\ntwo\r\n3\r\n", "same": "1\r\n", "a.swp": "x"})
    assert await look() == {"a": "edit | not staged | -2 | +two"}


async def test_no_program_of_the_repository_runs(project, look, tmp_path):
    put(project, {"a": "a\n", "inner/b": "b\n"})
    commit_all(project / "inner")
    commit_all(project)
    put(project, {"inner/b": "2\n"})
    commit_all(project / "inner")
    for folder in (project, project / "inner"):
        plant_traps(folder, tmp_path / "ran")
    put(project, {"a": "1\n", "inner/b": "3\n", ".gitattributes": "* diff=trap\n"})
    for key in ("diff.external", "diff.trap.command", "diff.trap.textconv", "filter.trap.process", "core.pager"):
        git(project, "config", key, str(project / ".git/trap"))
    for found in (await look(), await look("main")):
        assert found["a"] == "edit | not staged; shown without its filter trap | -a | +1"
        assert "a submodule at" in found["inner"]
    assert not (tmp_path / "ran").exists()


async def test_a_conflict_a_nested_repository_and_a_file_that_became_a_folder_are_shown(project, look):
    put(project, {"a": "a\n", "f": "f\n", "d/x": "x\n"})
    commit_all(project)
    git(project, "branch", "other")
    for branch in ("other", "main"):
        git(project, "switch", "-q", branch)
        put(project, {"a": f"{branch}\n"})
        commit_all(project)
    with pytest.raises(AssertionError):
        git(project, "merge", "other")
    for name in ("f", "d/x"):
        (project / name).unlink()
    (project / "d").rmdir()
    put(project, {"f/inside": "1\n", "d": "2\n", "nested/n": "n\n"})
    git(project / "nested", "init", "-q")
    assert await look() == {
        "a": "edit | in conflict | +<<<<<<< HEAD | +======= | +other | +>>>>>>> other",
        "d": "create | untracked | +2",
        "d/x": "delete | not staged | -x",
        "f": "delete | not staged | -f",
        "f/inside": "create | untracked | +1",
        "nested": "create | untracked | another repository",
    }


async def test_beyond_the_limits_files_are_listed_without_their_lines(project, look, monkeypatch):
    monkeypatch.setattr(disk, "FILE_LIMIT", 50)
    monkeypatch.setattr(module, "MOST_FILES", 2)
    put(project, {"was-large": "x" * 60})
    commit_all(project)
    put(project, {"was-large": "x", "a": "a\n", "b": "b\n", "large": "y" * 70})
    assert await look() == {
        "a": "create | untracked | +a",
        "b": "create | untracked | too many changes to show them all",
        "large": "create | untracked | too large to compare, 70 B",
        "was-large": "edit | not staged | too large to compare, 60 B",
    }

"""The id of a folder that is checked in place."""

import os
import random
import shutil
import subprocess

import pytest

from signoff.processes.process_group import ProcessGroup
from signoff.workspace.checks.trees import changes, list_in_place

NAMES = "a", "a/b", "d/e f", "d/ü\n", "nested/n", "forced.log"


def git(folder, *words):
    subprocess.run(["git", *words], cwd=folder, env={"PATH": os.defpath}, check=True, capture_output=True)


@pytest.fixture
def look(tmp_path):
    processes = ProcessGroup()
    yield lambda folder: list_in_place(processes, tmp_path / "data", folder)
    processes.release()


def remove(path):
    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)


@pytest.mark.parametrize("seed", range(2))
def test_the_id_is_the_same_exactly_when_the_files_are(tmp_path, look, seed):
    (project := tmp_path / "project" / "nested").mkdir(parents=True)
    git(project, "init")
    git(project := project.parent, "init")
    (project / ".gitignore").write_text("*.log\n")
    (project / "forced.log").write_text("0")
    git(project, "add", "-f", "forced.log")
    chance, files, ids = random.Random(seed), {"forced.log": "0"}, {}
    before = look(project)
    for step in range(40):
        name, content = chance.choice(NAMES), chance.choice([None, None, "0", "1", "link"])
        earlier = dict(files)
        for other in [each for each in files if name in (each, os.path.dirname(each)) or each == os.path.dirname(name)]:
            del files[other]
            remove(project / other)
        if content:
            remove(path := project / name)
            path.parent.mkdir(exist_ok=True)
            path.symlink_to("d") if content == "link" else path.write_text(content)
            files[name] = content
        (project / "other.log").write_text(str(step))
        after = look(project)
        assert ids.setdefault(frozenset(files.items()), after.id) == after.id
        assert len(set(ids.values())) == len(ids)
        differing = {each for each in {*files, *earlier} if files.get(each) != earlier.get(each)}
        assert {change.path for change in changes(before, after)} == differing
        before = after


def test_a_project_below_a_repository_that_ignores_it_is_listed_by_itself(tmp_path, look):
    (project := tmp_path / "home" / "project").mkdir(parents=True)
    git(project.parent, "init")
    (project.parent / ".gitignore").write_text("*\n")
    before = look(project)
    (project / "a").touch()
    assert [change.path for change in changes(before, look(project))] == ["a"]

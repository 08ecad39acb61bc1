import os
import random

import pytest

from signoff.boundary.copies import mark, sandbox_of, unmark
from signoff.boundary.views import FileView, SandboxView
from signoff.core.path_map import PathMap
from tests.boundary.samples import needs_linux

pytestmark = needs_linux


def seen(view, path):
    listed = sorted((each.name, each.is_symlink()) for each in view.entries(path)) if view.isdir(path) else None
    content = view.read(path, 100) if view.isfile(path) else None
    return view.realpath(path), view.lexists(path), view.islink(path), listed, content


@pytest.mark.parametrize("seed", range(10))
def test_the_copy_looks_as_it_would_at_the_projects_path(tmp_path, seed):
    chance, project, copy = random.Random(seed), tmp_path / "home/shop", tmp_path / "copy"
    (copy / "a/b").mkdir(parents=True)
    (copy / "a/file").write_text("the copy's")
    names = ["a", "a/b", "a/file", "missing"]
    for number in range(8):
        folder = chance.choice(["", "a/", "a/b/"])
        start = chance.choice([f"{project}/", "../" * folder.count("/"), "../" * folder.count("/") + "../shop/"])
        (copy / f"{folder}link{number}").symlink_to(start + chance.choice(names))
        names.append(f"{folder}link{number}")
    (project / "missing").mkdir(parents=True)
    paths = [f"{project}/{name}{rest}" for name in names for rest in ("", "/file", "/b")]
    inside = [seen(SandboxView(PathMap(str(project), str(copy))), path) for path in paths]
    (project / "missing").rmdir()
    os.rename(copy, project)
    assert inside == [seen(FileView(), path) for path in paths]


def test_nothing_beside_the_copy_is_seen(tmp_path):
    (copy := tmp_path / "copy").mkdir()
    (tmp_path / "key").write_text("secret")
    (copy / "link").symlink_to(tmp_path / "key")
    (copy / "loop").symlink_to("loop")
    view = SandboxView(PathMap(str(tmp_path / "shop"), str(copy)))
    assert [each.name for each in view.entries(str(tmp_path))] == ["shop"]
    for name in ("key", "shop/link", "shop/../key", "shop/loop"):
        with pytest.raises(OSError):
            view.read(f"{tmp_path}/{name}", 100)


def test_only_our_own_outermost_mark_counts(tmp_path):
    (copy := tmp_path / "copy").mkdir()
    (tmp_path / "copy.signoff-sandbox").write_text("/as/git/would/check/it/out")
    assert sandbox_of(copy / "a") is None
    mark(PathMap("/planted", str(copy / "sub")))
    mark(paths := PathMap("/shop", str(copy)))
    assert sandbox_of(copy / "sub/a") == sandbox_of(copy) == paths
    unmark(copy)
    assert sandbox_of(copy / "a") is None

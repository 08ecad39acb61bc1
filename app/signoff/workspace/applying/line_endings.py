"""Gives the base and the copy the user's line endings, in files that conflict. A checkout often has other ones."""

import stat
from collections.abc import Collection

from signoff.core.diffs import edits, split_lines
from signoff.workspace.checkpoints.steps import FileVersion
from signoff.workspace.disk import Content
from signoff.workspace.git_trees import Trees


def with_users_endings(trees: Trees, base: str, copy: str, project: str, paths: Collection[str]) -> tuple[str, str]:
    """The base and the copy. A renamed file may be among `paths` by any of its names."""
    in_copy = {old.path: new for old, new in trees.changes(base, copy, finds_renames=True)}
    base_edits: dict[str, FileVersion] = {}
    copy_edits: dict[str, FileVersion] = {}
    for old, users in trees.changes(base, project, finds_renames=True):
        new = in_copy.get(old.path)
        if not (new and stat.S_ISREG(users.mode) and any(side.path in paths for side in (old, users, new))):
            continue
        model = trees.to_compare(users.blob)
        for side, changed in ((old, base_edits), (new, copy_edits)):
            if stat.S_ISREG(side.mode):
                data = trees.to_compare(side.blob)
                # The copy follows the base, so that a line which it kept is the same in both.
                model = _ended_like(model, data)
                if model != data:
                    changed[side.path] = trees.save(Content(model, side.mode))
    return trees.edited(base, base_edits), trees.edited(copy, copy_edits)


def _ended_like(model: bytes, data: bytes) -> bytes:
    """Each line ends as it does in `model`, and one that is not there as most do. Binary data stays as it is."""
    if b"\0" in model or b"\0" in data or b"\n" not in model:
        return data
    crlf, total = model.count(b"\r\n"), model.count(b"\n")
    usual = "\r\n" if 2 * crlf > total else "\n"
    if crlf in (0, total):
        return data.replace(b"\r\n", b"\n").replace(b"\n", usual.encode())
    # Latin-1 gives every byte back as it was.
    models = split_lines(model.decode("latin-1"))
    lines = split_lines(data.decode("latin-1").replace("\r\n", "\n"))
    result, position = list[str](), 0
    for model_start, model_end, start, end in edits([line.replace("\r\n", "\n") for line in models], lines):
        result += models[position:model_start]
        result += (line.replace("\n", usual) for line in lines[start:end])
        position = model_end
    return "".join(result + models[position:]).encode("latin-1")

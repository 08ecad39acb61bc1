"""Tells a new file from one that only came into view, such as an `.env` whose ignore rule was removed.

Undo deletes what a turn created, so taking the second kind for the first would destroy the user's file.
"""

import tempfile
from pathlib import Path, PurePath

from signoff.workspace import disk
from signoff.workspace.checkpoints.objects import ObjectStore
from signoff.workspace.checkpoints.steps import Step
from signoff.workspace.git import Git, nul_joined, nul_split
from signoff.workspace.repository import small_text

_RULES = ".gitignore"
# File times come from a coarser clock than ours.
_SLACK_NS = 2_000_000_000


def without_false_creations(steps: list[Step], since_ns: int, git: Git, store: ObjectStore) -> list[Step]:
    created = {step.path: step.after.blob for step in steps if step.after and not step.before}
    if not created:
        return steps
    # Moving a folder leaves the times of its files as they were.
    moved = {step.before.blob for step in steps if step.before}
    doubtful = _ignored_before(list(created), steps, git, store)
    for path, blob in created.items():
        status = disk.status_of(git.directory / path)
        if blob not in moved and status and status.st_ctime_ns < since_ns - _SLACK_NS:
            doubtful.add(path)
    return [
        Step(step.path, None, None, "ignored or elsewhere before") if step.path in doubtful else step for step in steps
    ]


def _ignored_before(paths: list[str], steps: list[Step], git: Git, store: ObjectStore) -> set[str]:
    earlier = {step.path: step.before for step in steps if PurePath(step.path).name == _RULES}
    if not earlier:
        return set()
    with tempfile.TemporaryDirectory(dir=store.folder) as scratch:
        for name in {str(folder / _RULES) for path in paths for folder in PurePath(path).parents}:
            if name in earlier:
                rules = content.data if (content := store.load(earlier[name])) else b""
            else:
                rules = small_text(git.directory / name).encode(errors="surrogateescape")
            if rules:
                disk.write(Path(scratch, name), rules, None)
        feed = nul_joined(f"./{path}" for path in paths)  # or a leading colon would be read as magic
        ignored = git.at(Path(scratch)).run("check-ignore", "--no-index", "-z", "--stdin", feed=feed, accept=(0, 1))
    return {path.removeprefix("./") for path in nul_split(ignored)}

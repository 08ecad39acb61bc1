"""Tells the files that a check writes itself from those that someone else changed while it ran.

Nothing says who wrote a file. So one counts as the check's own if it has the name of a well-known cache or report, or
if an earlier run made it or left it as this one found it. Any other change means that nobody knows which files
were tested.
"""

import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from signoff.workspace.checks.notes import read_notes, write_notes
from signoff.workspace.checks.trees import Change

_FOLDERS = frozenset({
    "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox", "htmlcov", ".venv",
    "node_modules", ".nyc_output", ".turbo", ".gradle", ".zig-cache",
})  # fmt: skip
_FILES = (
    "*.pyc", ".coverage", ".coverage.*", "coverage.xml", "lcov.info", "junit.xml", "*.gcda", "*.gcno", "*.profraw",
    "*.tsbuildinfo", ".eslintcache", ".phpunit.result.cache",
)  # fmt: skip
_NUMBER = re.compile(r"[0-9a-f]{8,}|\d+")
_MOST_REMEMBERED = 20_000
_SURE = "+"
"""Ahead of the content of a file that a run made, or changed though nobody else had."""


def is_well_known(path: str) -> bool:
    *folders, name = path.split("/")
    in_cache = any(folder in _FOLDERS or folder.endswith(".egg-info") for folder in folders)
    return in_cache or any(fnmatchcase(name, pattern) for pattern in _FILES)


def own_artefacts(home: Path, changes: Sequence[Change], tracked: Collection[str]) -> set[str]:
    """The paths among one run's `changes`. What the run teaches is kept in `home`, for the project's later runs."""
    written = read_notes(home / "artefacts.json")
    earlier, own = dict(written), set()
    source_suffixes = {PurePosixPath(path).suffix for path in tracked}
    for change in changes:
        if is_well_known(change.path):
            own.add(change.path)
            continue
        name = _NUMBER.sub("#", change.path)  # reports are often numbered or dated
        may_be_source = not tracked or PurePosixPath(change.path).suffix in source_suffixes
        last = written.pop(name, None)
        # A person's file also changes between two runs. A check's own does too, when they run the tests themselves.
        is_known = last is not None and last.startswith(_SURE)
        is_untouched = last is not None and last.removeprefix(_SURE) == change.was
        is_own = is_untouched or (last is not None and not change.was) or (is_known and not may_be_source)
        if is_own:
            own.add(change.path)
        if is_own or not change.was:
            written[name] = _SURE + change.now
        elif not may_be_source:
            written[name] = change.now
    if written != earlier:
        write_notes(home / "artefacts.json", dict(list(written.items())[-_MOST_REMEMBERED:]))
    return own

"""Looks into folders for one request, within a bound: globs, walks, and samples of long lists of files."""

import os
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import lru_cache

from wcmatch import fnmatch

from signoff.boundary.views import Entry
from signoff.policy.path_patterns import PathPattern
from signoff.policy.places import Places, is_under

MOST_ENTRIES = 400_000
MOST_MATCHES = 20_000
_SAMPLES = 3
# Packages ship files with any name, and none of them is the user's secret or an agent's config.
_DEPENDENCIES = frozenset({"node_modules", "site-packages", ".venv", "venv", ".tox", ".nox", "__pycache__", "target"})
_WILD = re.compile(r"(?<!\\)(?:\\\\)*[*?\[]")
_ODD = re.compile(r"[^\w./@+-]|/-")


class TooManyFiles(Exception):
    """Its message ends the sentence "Cannot tell which files it touches: …"."""


class Folders:
    def __init__(self, places: Places, watched: Sequence[PathPattern]) -> None:
        """`watched` are the patterns of the deny and ask rules."""
        self.places, self.view = places, places.view
        self._watched = watched
        self._anchors = [*places.protected_paths, *(anchor for pattern in watched for anchor in pattern.anchors)]
        self._dependencies = {name for name in _DEPENDENCIES if not any(name in each.text for each in watched)}
        self._listed: dict[str, list[Entry]] = {}
        self._visits = 0
        self.excepted: dict[str, list[str]] = {}
        """For each folder that a search asked about, the names on the `!` lines of its ignore files."""

    def entries(self, folder: str) -> list[Entry]:
        """None of a folder that cannot be listed, which the command cannot list either."""
        if folder not in self._listed:
            try:
                self._listed[folder] = sorted(self.view.entries(folder), key=lambda entry: entry.name)
            except (FileNotFoundError, NotADirectoryError, PermissionError):
                self._listed[folder] = []
            except (OSError, ValueError) as error:
                raise TooManyFiles(f"{folder[:200]} cannot be listed") from error
        self._visits += len(self._listed[folder]) + 1
        if self._visits > MOST_ENTRIES:
            raise TooManyFiles(f"there are more than {MOST_ENTRIES:,} to look at")
        return self._listed[folder]

    def glob(self, pattern: str, folder: str) -> list[str]:
        """As bash matches. `**` also crosses folders, as it does in zsh."""
        if not _WILD.search(pattern):
            return []
        found = [""]
        *leading, last = re.split(r"\\?/", pattern)
        for part in leading:
            found = [f"{name}/" for start in found for name in self._matches(part, folder, start)] + found * (
                part == "**"
            )
        names = [name for start in found for name in self._matches(last, folder, start)]
        if len(names) > MOST_MATCHES:
            raise TooManyFiles(f"{unescaped(pattern)} matches more than {MOST_MATCHES:,}")
        return [name for name in names if self.view.lexists(os.path.join(folder, name))]

    def _matches(self, part: str, folder: str, start: str) -> list[str]:
        root = os.path.join(folder, start)
        if not _WILD.search(part):
            return [start + unescaped(part)]
        if part == "**":
            visible = self.walk(root, lambda entry: entry.name[0] != ".", everywhere=True)
            return [start + entry.path[len(root) :] for entry in visible if entry.name[0] != "."]
        names = [entry.name for entry in self.entries(root)]
        # Before 5.2, bash lets a pattern that begins with a dot match `..`.
        candidates = ["..", *names] if unescaped(part).startswith(".") else [name for name in names if name[0] != "."]
        return [start + name for name in candidates if name_matches(part, name)]

    def walk(
        self, root: str, enters: Callable[[Entry], bool], *, follows: bool = False, everywhere: bool = False
    ) -> Iterator[Entry]:
        """Unless `everywhere`, it stays out of installed dependencies in which no rule names anything."""
        waiting, seen = [root], {self.view.realpath(root)}
        in_dependencies = not everywhere and self._is_skipped(os.path.normpath(root))
        while waiting and not in_dependencies:
            for entry in self.entries(waiting.pop()):
                yield entry
                if not is_folder(entry, follows) or not enters(entry):
                    continue
                if entry.is_symlink():
                    if (real := self.view.realpath(entry.path)) in seen or not is_under(real, self.places.project):
                        continue
                    seen.add(real)
                if everywhere or not self._is_skipped(entry.path):
                    waiting.append(entry.path)

    def _is_skipped(self, folder: str) -> bool:
        return os.path.basename(folder) in self._dependencies and not self.anchors_in(self.view.realpath(folder))

    def anchors_in(self, folder: str) -> list[str]:
        """What a rule or the list of protected paths names in there. It is found without a walk."""
        return [path for path in self._anchors if is_under(path, folder) and self.view.lexists(path)]

    def stands_out(self, path: str) -> bool:
        """By its absolute name alone."""
        return self.places.is_protected(path) or any(pattern.matches(path) for pattern in self._watched)

    def is_watched(self, path: str) -> bool:
        place = self.places.locate(path)
        return any(pattern.covers(place) for pattern in self._watched)

    def sample(self, names: Iterable[str], folder: str) -> list[str]:
        """A few of each kind that a check or a rule could tell apart, and every folder."""
        kinds: Counter[Hashable] = Counter()
        chosen = []
        for name in names:
            place = self.places.locate(os.path.join(folder, name))
            kind = (
                place.inside,
                place.protected,
                bool(_ODD.search(f"/{name}")),
                *(one.covers(place) for one in self._watched),
            )
            kinds[kind] += 1
            if kinds[kind] <= _SAMPLES or (not place.protected and self.view.isdir(place.real)):
                chosen.append(name)
        return chosen


def is_folder(entry: Entry, follows: bool) -> bool:
    try:
        return entry.is_dir(follow_symlinks=follows)
    except OSError:  # a link that leads round in a circle, or into a closed folder
        return False


def unescaped(pattern: str) -> str:
    return re.sub(r"\\(.)", r"\1", pattern, flags=re.DOTALL)


def name_matches(pattern: str, name: str, *, ignore_case: bool = False) -> bool:
    return _compiled(pattern, ignore_case).match(name)


@lru_cache(maxsize=256)
def _compiled(pattern: str, ignore_case: bool) -> "fnmatch.WcMatcher[str]":
    if pattern.count("*") > 12:  # the cost of a match grows with their power
        raise TooManyFiles("a pattern has too many wildcards")
    return fnmatch.compile(pattern, flags=fnmatch.DOTMATCH | (fnmatch.IGNORECASE if ignore_case else fnmatch.CASE))

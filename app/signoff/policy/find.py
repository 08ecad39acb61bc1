"""Reads the arguments of `find`, and works out which files each of its actions may get."""

import os
import re
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from signoff.boundary.views import Entry
from signoff.policy.commands import Doubt, Word
from signoff.policy.folders import Folders, TooManyFiles, is_folder, name_matches

_RUNNING = ("-exec", "-execdir", "-ok", "-okdir")
_WRITING = {"-fprint": 1, "-fprint0": 1, "-fls": 1, "-fprintf": 2}
_NAMES = {"-name": False, "-iname": True, "-path": False, "-ipath": True, "-wholename": False, "-iwholename": True}
_WITH_VALUE = re.compile(
    r"-(?:[acmB](?:time|min|newer)|newer\w*|size|perm|user|group|[ug]id|links|inum|samefile|i?regex|regextype|i?lname"
    r"|xtype|fstype|used|context|flags)"
)
_WITHOUT_VALUE = re.compile(
    r"-(?:empty|readable|writable|executable|nouser|nogroup|true|false|quit|depth|d|xdev|mount|daystart|noleaf|nowarn"
    r"|warn|follow|(?:no)?ignore_readdir_race|help|-help|version|-version)"
)
_DEEPEST = 50


@dataclass(slots=True)
class FindAction:
    name: str
    command: tuple[Word, ...] = ()
    files: list[str] = field(default_factory=list)


@dataclass(slots=True)
class _File:
    path: str
    kind: str
    is_pruned: bool = False


Truth = bool | None
"""None where we cannot tell."""
Test = Callable[[_File, bool], Truth]
"""Takes a file, and whether the test is surely reached."""


class Find:
    def __init__(self, arguments: Sequence[Word]) -> None:
        """Raises `TooManyFiles` for what we cannot read."""
        self._words = deque(arguments)
        self.roots: list[Word] = []
        self.written: list[Word] = []
        self.actions: list[FindAction] = []
        self._follows = any(word.text in ("-L", "-follow") for word in arguments)
        self._may_prune = not any(word.text in ("-depth", "-d", "-delete") for word in arguments)
        self._depths = {"-mindepth": 0, "-maxdepth": 10_000}
        while self._words and re.fullmatch(r"-[HLPEXsx]|-O\d", self._words[0].text):
            self._words.popleft()
        while self._words and not self._words[0].text.startswith(("-", "(", "!")):
            self.roots.append(self._words.popleft())
        self.roots = self.roots or [Word(".")]
        self._test = self._either(0)
        if self._words or any(word.doubt is Doubt.UNKNOWN_WORDS for word in arguments):
            raise TooManyFiles("find has an argument that signoff cannot read")
        if not self.actions:
            self._test = _both(self._test, self._action("-print"))

    def search(self, folder: str, folders: Folders) -> None:
        """Fills in the files of each action, named as `find` would name them."""
        for root in self.roots:
            self._search(root.text, os.path.join(folder, root.text), folders)

    def _search(self, name: str, start: str, folders: Folders) -> None:
        pruned: set[str] = set()

        def goes_into(path: str, kind: str) -> bool:
            file, depth = _File(name + path[len(start) :], kind), path[len(start.rstrip("/")) :].rstrip("/").count("/")
            if depth >= self._depths["-mindepth"]:
                self._test(file, True)
            return depth < self._depths["-maxdepth"] and not (file.is_pruned and self._may_prune)

        is_inside = folders.places.locate(start).inside
        if goes_into(start, "d" if folders.view.isdir(start) else "f") and is_inside:
            for entry in folders.walk(start, lambda entry: entry.path not in pruned, follows=self._follows):
                if not goes_into(entry.path, self._kind(entry)):
                    pruned.add(entry.path)

    def _kind(self, entry: Entry) -> str:
        if entry.is_symlink():
            return "" if self._follows else "l"
        return "d" if is_folder(entry, follows=False) else "f"

    def _either(self, depth: int) -> Test:
        test = self._all(depth)
        while self._words and self._words[0].text in ("-o", "-or"):
            self._words.popleft()
            test = _negated(_both(_negated(test), _negated(self._all(depth))))
        return test

    def _all(self, depth: int) -> Test:
        test: Test = lambda file, surely: True  # noqa: E731
        while self._words and self._words[0].text not in ("-o", "-or", ")"):
            if self._words[0].text in ("-a", "-and"):
                self._words.popleft()
            test = _both(test, self._one(depth))
        return test

    def _one(self, depth: int) -> Test:
        name = self._take().text
        if depth > _DEEPEST or len(self._words) > 4 * _DEEPEST:
            raise TooManyFiles("find has too long an expression")
        if name in ("!", "-not"):
            return _negated(self._one(depth + 1))
        if name == "(":
            test = self._either(depth + 1)
            self._take()
            return test
        if name in _NAMES or name == "-type":
            return _matching(name, self._take())
        if name == "-prune":
            return _prune
        if name in self._depths:
            text = self._take().text
            self._depths[name] = int(text) if re.fullmatch(r"[0-9]{1,4}", text) else self._depths[name]
            return lambda file, surely: True
        if _WITH_VALUE.fullmatch(name):
            self._take()
        elif not _WITHOUT_VALUE.fullmatch(name):
            return self._action(name)
        return lambda file, surely: None

    def _action(self, name: str) -> Test:
        self.actions.append(action := FindAction(name))
        if name in _RUNNING:
            while (word := self._take()).text != ";" and not (
                word.text == "+" and action.command[-1:] and action.command[-1].text == "{}"
            ):
                action.command += (word,)
        elif name in _WRITING:
            self.written += [self._take() for _ in range(_WRITING[name])][:1]
        elif name == "-printf":
            self._take()
        elif name not in ("-print", "-print0", "-ls", "-delete"):
            raise TooManyFiles(f"find has the argument {name[:100]}, which signoff does not know")

        def act(file: _File, surely: bool) -> Truth:
            action.files.append(file.path)
            return None if name in (*_RUNNING, "-delete") else True

        return act

    def _take(self) -> Word:
        if not self._words:
            raise TooManyFiles("the arguments of find end too soon")
        return self._words.popleft()


def _matching(name: str, value: Word) -> Test:
    def test(file: _File, surely: bool) -> Truth:
        if value.doubt or (name == "-type" and not (file.kind and set(value.text) <= set("dfl,"))):
            return None
        if name == "-type":
            return file.kind in value.text
        subject = os.path.basename(file.path.rstrip("/")) if name in ("-name", "-iname") else file.path
        return name_matches(value.text, subject, ignore_case=_NAMES[name])

    return test


def _prune(file: _File, surely: bool) -> Truth:
    file.is_pruned |= surely
    return True


def _negated(inner: Test) -> Test:
    return lambda file, surely: None if (truth := inner(file, surely)) is None else not truth


def _both(first: Test, second: Test) -> Test:
    def test(file: _File, surely: bool) -> Truth:
        if (truth := first(file, surely)) is False:
            return False
        later = second(file, surely and truth is True)
        return later if truth or later is False else None

    return test

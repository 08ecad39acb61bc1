"""From an argument and its role to the files that it touches."""

import os
import re
from collections.abc import Iterable
from urllib.parse import unquote

from signoff.core.tools import Action
from signoff.core.value import Value
from signoff.policy.commands import Doubt, Word
from signoff.policy.contents import Sweep, files_in, notable_in
from signoff.policy.folders import Folders, TooManyFiles
from signoff.policy.places import Location, is_under
from signoff.policy.programs import ArgumentRole

_DEVICES = re.compile(r"-|/dev/(?:null|zero|u?random|tty|std(?:in|out|err)|fd/\d)")
_SYSTEM = re.compile(r"/(?:usr|s?bin|lib\w*|opt|nix|snap|dev|sys|System|Library|Applications|proc/\w+$)(?:/|$)")
_TEMPORARY = re.compile(r"(?:/private)?(?:/tmp|/var/tmp|/var/folders/[^/]+/[^/]+/T)/[^/]+")
_LONGEST_PATH = 4096
_ACTIONS = {
    ArgumentRole.READ: (Action.READ,),
    ArgumentRole.WRITE: (Action.EDIT,),
    ArgumentRole.MOVE: (Action.READ, Action.EDIT),
}


class Access(Value):
    action: Action
    """It is read, edited, or a folder to `RUN` in."""
    place: Location
    is_sure: bool = True
    """Otherwise we only know that it is named, so a deny rule gives a card."""
    is_bounded: bool = True
    """Outside the project, it needs a card."""
    is_listing: bool = False
    """Only names are shown, which protected folders need not hide."""


class Files:
    """Collects the accesses of one request."""

    def __init__(self, folders: Folders, home: str) -> None:
        self.folders, self._places, self._home = folders, folders.places, home
        self._view = folders.view
        self.accesses: dict[Access, None] = {}
        self.unknowns: list[str] = []
        self.unknown_files: set[str] = set()
        """Those of the unknowns behind which no command can hide."""
        self._copied: set[tuple[str, Sweep]] = set()
        self._swept: set[tuple[Action, str, Sweep]] = set()

    def cannot_tell(self, error: TooManyFiles) -> None:
        self.unknowns.append(f"Cannot tell which files it touches: {error}")

    def use(self, role: ArgumentRole, word: Word, starts: Iterable[str], sweep: Sweep | None = None) -> None:
        """`starts` are the folders from which a relative name may be read. With a `sweep`, contents count."""
        if word.doubt >= Doubt.UNKNOWN or (word.doubt and role in _ACTIONS):
            if role not in (ArgumentRole.LIST, ArgumentRole.LOOK):
                self._doubt_file(f"Cannot tell which file this is: {word.text[:200] or 'an unset variable'}")
        elif role is ArgumentRole.LIST:
            for path in filter(self._view.isdir, (os.path.join(start, word.text) for start in starts)):
                self.accesses[Access(Action.READ, self._places.locate(path), is_bounded=False, is_listing=True)] = None
        elif role in _ACTIONS:
            for start in starts if word.text and not _DEVICES.fullmatch(word.text) else ():
                for action in _ACTIONS[role]:
                    self.touch(action, os.path.join(start, word.text), sweep)
        else:
            for name in self._names_in(word.text):
                if role is not ArgumentRole.NAME or not re.fullmatch(r"[\w-]+", name):
                    for start in starts:
                        self._mention(role, name, start)

    def touch(self, action: Action, path: str, sweep: Sweep | None = None) -> None:
        if (place := self._locate(path)) is None:
            return
        self.accesses[Access(action, place)] = None
        if sweep is None or not self._view.isdir(place.real) or (action, path, sweep) in self._swept:
            return
        self._swept.add((action, path, sweep))
        if action is Action.EDIT and place.real == self._places.project and not sweep.only:
            self._doubt_file("It may change or remove the whole project folder")
        for name in self.folders.sample(notable_in(path, sweep, self.folders), "/"):
            self.touch(action, name)

    def name(self, path: str) -> None:
        """Surely a file or a folder, of which we do not know whether it is read or changed."""
        if (place := self._locate(path)) is None:
            return
        if not self._view.lexists("/".join(place.real.split("/")[:2])):
            return  # a URL's path
        self.accesses[Access(Action.READ, place, self._view.lexists(place.real))] = None
        self.guess(os.path.basename(place.named), os.path.dirname(place.named))
        inner = self.folders.sample(notable_in(path, Sweep(), self.folders), "/") if self._is_subfolder(place) else []
        for each in (place, *map(self._places.locate, inner)):
            self.accesses.update({Access(action, each, False): None for action in (Action.READ, Action.EDIT)})

    def guess(self, text: str, start: str) -> None:
        """A text that may be a path, hold one, or be a glob."""
        matches = self.folders.glob(text, start) if "*" in text and " " not in text else []
        for name in (text, *self.folders.sample(matches, start)):
            self.use(ArgumentRole.NAME, Word(name), [start])

    def _doubt_file(self, why: str) -> None:
        self.unknowns.append(why)
        self.unknown_files.add(why)

    def _is_subfolder(self, place: Location) -> bool:
        return place.inside and place.real != self._places.project and self._view.isdir(place.real)

    def copy(self, source: str, target: str, sweep: Sweep | None) -> None:
        """What arrives at the target. It may be a folder to copy into, or the new name."""
        inside = os.path.join(target, os.path.basename(source.rstrip("/")) if source[-3:] != "/.." else "")
        self.touch(Action.EDIT, target)
        if self._view.isdir(target) or not self._view.lexists(target):
            self.touch(Action.EDIT, inside)
        if sweep and self._view.isdir(source) and self._places.locate(source).inside:
            self._copied.add((source, sweep))
            names = [entry.path[len(source) :].lstrip("/") for entry in files_in(source, sweep, self.folders)]
            for folder in (target, inside):
                is_new = not self._view.lexists(folder)  # so no link is in the way, and a name tells all
                start = self._places.locate(folder).real
                notable = [name for name in names if not is_new or self.folders.stands_out(f"{start}/{name}")]
                for name in self.folders.sample(notable, folder):
                    self.touch(Action.EDIT, os.path.join(folder, name))

    def follow_copied_links(self) -> None:
        """A later command can follow a link in a copied or moved folder, under a name that is not there yet."""
        for source, sweep in self._copied:
            for entry in files_in(source, sweep, self.folders):
                if entry.is_symlink():
                    self.use(ArgumentRole.MOVE, Word(entry.path), ["/"], Sweep())

    def _names_in(self, text: str) -> list[str]:
        """The word itself, and its parts, as in `--env-file=.env`, `HEAD:.env` and `-d @.env`."""
        if len(text) > _LONGEST_PATH or "\n" in text:
            return []
        text = re.sub(r"\bfile://(?:localhost)?(\S+)", lambda found: unquote(found[1]), text)
        text = re.sub(r"\b\w+://\S*", "", text)
        names = [text, *(re.split(r"[=:,@<>#]", text)[:50] if " " not in text else ())]
        found = (self._home + name[1:] if name.startswith("~/") else name for name in names)
        return [name for name in dict.fromkeys(found) if name and not _DEVICES.fullmatch(name)]

    def _mention(self, role: ArgumentRole, name: str, start: str) -> None:
        """A word that may be no path at all."""
        path = os.path.join(start, name)
        exists = self._view.lexists(path)
        may_change = role in (ArgumentRole.NAME, ArgumentRole.ANY, ArgumentRole.CODE)
        could_be_made = may_change and " " not in name and ("." in name or "/" in name)
        if not (exists or could_be_made) or (place := self._locate(path)) is None:
            return
        is_bounded = role not in (ArgumentRole.LOOK, ArgumentRole.CODE) and self._is_private(name, place)
        if exists:
            self.accesses[Access(Action.READ, place, role is not ArgumentRole.CODE, is_bounded)] = None
        if may_change:
            self.accesses[Access(Action.EDIT, place, False, is_bounded)] = None
        if role is ArgumentRole.ANY and self._is_subfolder(place):
            watched = filter(self.folders.is_watched, notable_in(path, Sweep(), self.folders))
            for inner in map(self._places.locate, self.folders.sample(watched, "/")):
                self.accesses.update({Access(action, inner, False): None for action in (Action.READ, Action.EDIT)})

    def _is_private(self, name: str, place: Location) -> bool:
        """Not a program, a URL's path, a part of the system or a scratch file."""
        path = place.real
        if self._view.isfile(path) and self._view.is_executable(path):
            return False
        if self._places.worktree.to_copy(path) != path:  # the user's own project
            return True
        if not name.startswith("/") or (self._home != "/" and is_under(path, self._home)):
            return True
        if scratch := _TEMPORARY.match(path):
            return is_under(self._home, scratch[0]) or is_under(self._places.project, scratch[0])
        top = "/".join(path.split("/")[:3])
        return path.count("/") > 1 and self._view.lexists(top) and not _SYSTEM.match(path)

    def _locate(self, path: str) -> Location | None:
        if len(self.accesses) > 100_000:
            raise TooManyFiles("it names too many")
        try:
            return self._places.locate(path)
        except (ValueError, OSError, RecursionError):
            self._doubt_file(f"Not a valid path: {path[:200]}")
            return None
